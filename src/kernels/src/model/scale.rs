//! Purity and ploidy: how well the segments of a genome lie on whole copy numbers. A cell has purity 1.
//!
//! With the mean depth as 1, `q` copies lie at `spacing × (q + normal × (1 − purity) / purity)`, where
//! `spacing = purity / (purity × ploidy + 2 × (1 − purity))`. A segment's copy number is drawn around the
//! ploidy, and each copy further off is rarer by a factor that depends on how altered the genome is. So a
//! doubled lattice pays for its wider choice, and an even segment is no evidence against it.

// Rows are indexed in step, in loops of a fixed length, which is what vectorises.
#![expect(clippy::needless_range_loop)]

use std::array::from_fn;

use crate::cells::math::{exp, ln_single, round};
use crate::simd::vectorised;
use crate::{Error, require};

/// Genomes are quiet, altered or chaotic: each copy off the ploidy costs 4, 2 or 1 times [`CHAOTIC_COST`].
pub const CLASSES: usize = 3;
/// Nats for each copy off the ploidy in a chaotic genome. The classes then have 98%, 83% and 54% at one level.
const CHAOTIC_COST: f32 = 1.2;

/// The minor allele fractions at which a segment's alleles are scored, evenly from 0 to ½.
pub const FRACTIONS: usize = 101;

/// A segment's `[level, variance, vote, normal copies]`. The level is relative to the autosomes' mean, the
/// vote is at most 1, and normal cells have 2 copies, or 1 of a male's X.
pub type Level = [f32; 4];

/// Factor on the prior of no copy at all. It gives 1% of tumours a long such loss, as in TCGA.
const HOMOZYGOUS_LOSS: f32 = 0.03;
/// Density, per unit of level, of artefacts and amplicons, which may lie anywhere.
const ARTEFACT_DENSITY: f32 = 1e-3;
/// Highest copy number whose alleles count. Above it, some pair of haplotypes fits any fraction.
const MOST_PHASED_COPIES: f32 = 12.0;
/// Densities at 0 of Student's t with 3 and with 7 degrees of freedom.
const STUDENT_PEAKS: [f32; 2] = [0.367_552_6, 0.384_991_45];
/// Points of the grid that are scored at once, so that their terms stay in the nearest cache.
const CHUNK: usize = 32;

/// Log-normal parts of the prior, as `(ploidy, standard deviation of its logarithm, share in each class)`.
///
/// In ASCAT's fits of TCGA, 55% of tumours are not doubled, 41% are doubled once and 4% more often.
/// Doubled genomes soon lose much, so nearly all of them are chaotic.
const COMPONENTS: [(f64, f64, [f64; CLASSES]); 8] = [
    (2.0, 0.02, [0.13, 0.0, 0.0]),     // Diploid, with few events.
    (2.02, 0.06, [0.0, 0.297, 0.0]),   // Diploid, with many.
    (2.1, 0.14, [0.0, 0.0, 0.12]),     // Not doubled, but chaotic.
    (3.95, 0.06, [0.001, 0.001, 0.0]), // Just doubled.
    (3.3, 0.16, [0.0, 0.0, 0.395]),    // Doubled, with the losses that follow.
    (5.4, 0.2, [0.0, 0.0, 0.04]),      // Doubled twice.
    (1.2, 0.09, [0.001, 0.003, 0.0]),  // Near-haploid.
    (3.0, 0.5, [0.001, 0.001, 0.01]),  // Anything else.
];

/// The log of the joint density of the ploidy's logarithm and each class.
pub fn log_prior(ploidy: f64) -> [f64; CLASSES] {
    let densities = COMPONENTS.map(|(centre, spread, shares)| {
        let deviate = libm::log(ploidy / centre) / spread;
        let density = libm::exp(-0.5 * deviate * deviate) / (spread * std::f64::consts::TAU.sqrt());
        shares.map(|share| share * density)
    });
    from_fn(|class| libm::log(densities.iter().map(|density| density[class]).sum()))
}

/// One way in which segments may stray from the lattice.
#[derive(Clone, Copy, Debug)]
pub struct Straying {
    /// The scale of a long segment's error, as a share of its level.
    pub unevenness: f32,
    /// The share of segments that lie between two copy numbers.
    pub subclonal: f32,
    /// Whether errors follow a Student t with 3 degrees of freedom, as uncorrected bias does, or one with 7.
    pub has_heavy_tails: bool,
}

/// The points to score, as pairs of a ploidy and a purity.
#[derive(Clone, Copy, Debug)]
pub struct Lattice<'a> {
    /// Mean copy numbers of the autosomes.
    pub ploidies: &'a [f32],
    /// Shares of tumour cells.
    pub purities: &'a [f32],
    /// How the segments may stray. The likelihood is the mean over these.
    pub strayings: &'a [Straying],
}

type Row = [f32; CHUNK];

impl Lattice<'_> {
    /// The log-density of the `levels` at each point and in each class, in O(points × levels × strayings).
    ///
    /// A level is put on the copy numbers just below and above it, so a lattice that is finer than the noise
    /// scores less than a flat genome. `alleles` is empty, or has [`FRACTIONS`] likelihoods for each level,
    /// scaled to a mean of 1.
    ///
    /// # Errors
    /// If the lengths disagree, there is no straying, or a point is not positive.
    pub fn log_likelihoods(&self, levels: &[Level], alleles: &[f32]) -> Result<Vec<[f64; CLASSES]>, Error> {
        require(self.ploidies.len() == self.purities.len(), "each ploidy needs a purity")?;
        require(self.ploidies.iter().chain(self.purities).all(|&x| x > 0.0), "points must be positive")?;
        require(!self.strayings.is_empty(), "at least one straying is needed")?;
        require([0, levels.len() * FRACTIONS].contains(&alleles.len()), "each level needs its alleles")?;
        let curves = alleles.as_chunks::<FRACTIONS>().0;
        let mut scores = Vec::with_capacity(self.ploidies.len());
        let mut sums = vec![[[0.0; CHUNK]; CLASSES]; self.strayings.len()];
        for (ploidies, purities) in self.ploidies.chunks(CHUNK).zip(self.purities.chunks(CHUNK)) {
            sums.fill([[0.0; CHUNK]; CLASSES]);
            vectorised(
                #[inline(always)]
                || {
                    let points = Points::new(ploidies, purities);
                    for (index, level) in levels.iter().enumerate() {
                        let mut neighbours = points.neighbours(level);
                        if let Some(curve) = curves.get(index) {
                            neighbours.weigh_alleles(&points, curve);
                        }
                        for (straying, sums) in self.strayings.iter().zip(&mut sums) {
                            neighbours.add_votes(level, *straying, sums);
                        }
                    }
                },
            );
            let means = vectorised(
                #[inline(always)]
                || log_means(&sums),
            );
            scores.extend((0..ploidies.len()).map(|at| from_fn(|class| f64::from(means[class][at]))));
        }
        Ok(scores)
    }
}

/// A chunk of the grid.
struct Points {
    ploidy: Row,
    spacing: Row,
    /// Normal cells for each tumour cell.
    dilution: Row,
    /// What makes the copy numbers' priors sum to 1, where normal cells have one copy and two.
    normalisers: [[Row; CLASSES]; 2],
}

/// The copy numbers below and above one level, at each point of a chunk.
struct Neighbours {
    lower: Row,
    /// The level less theirs.
    distances: [Row; 2],
    priors: [[Row; CLASSES]; 2],
    /// The density of a subclone at this level.
    between: [Row; CLASSES],
}

impl Points {
    #[inline(always)]
    fn new(ploidies: &[f32], purities: &[f32]) -> Self {
        let (mut ploidy, mut purity) = ([2.0; CHUNK], [1.0; CHUNK]);
        ploidy[..ploidies.len()].copy_from_slice(ploidies);
        purity[..purities.len()].copy_from_slice(purities);
        let (mut spacing, mut dilution) = ([0.0; CHUNK], [0.0; CHUNK]);
        for at in 0..CHUNK {
            dilution[at] = (1.0 - purity[at]) / purity[at];
            spacing[at] = 1.0 / (ploidy[at] + 2.0 * dilution[at]);
        }
        let mut normalisers = [[[0.0; CHUNK]; CLASSES]; 2];
        for (share, normalisers) in [0.5, 1.0].into_iter().zip(&mut normalisers) {
            for at in 0..CHUNK {
                // Two geometric series, less the terms below one copy.
                let centre = share * ploidy[at];
                let rest = centre - floor(centre);
                let (below, above, none, step) =
                    (rarity(rest), rarity(1.0 - rest), rarity(centre), rarity(1.0));
                for class in 0..CLASSES {
                    normalisers[class][at] =
                        (1.0 - step[class]) / (below[class] - none[class] + above[class]);
                }
            }
        }
        Self { ploidy, spacing, dilution, normalisers }
    }

    #[inline(always)]
    fn neighbours(&self, &[level, _, _, normal]: &Level) -> Neighbours {
        let normalisers = &self.normalisers[usize::from(normal > 1.5)];
        let rows = [[0.0; CHUNK]; CLASSES];
        let mut found =
            Neighbours { lower: rows[0], distances: [rows[0]; 2], priors: [rows; 2], between: rows };
        for at in 0..CHUNK {
            let (spacing, centre) = (self.spacing[at], 0.5 * normal * self.ploidy[at]);
            let copies = level / spacing - normal * self.dilution[at];
            let lower = floor(copies.clamp(0.0, 1e6));
            let rest = copies - lower;
            found.lower[at] = lower;
            found.distances[0][at] = rest * spacing;
            found.distances[1][at] = (rest - 1.0) * spacing;
            let (below, above) = (rarity((lower - centre).abs()), rarity((lower + 1.0 - centre).abs()));
            let survival = if lower == 0.0 { HOMOZYGOUS_LOSS } else { 1.0 };
            let per_level = if rest < 0.0 { 0.0 } else { 1.0 / spacing };
            for class in 0..CLASSES {
                let normaliser = normalisers[class][at];
                let (below, above) = (below[class] * normaliser * survival, above[class] * normaliser);
                (found.priors[0][class][at], found.priors[1][class][at]) = (below, above);
                found.between[class][at] = (below + (above - below) * rest) * per_level;
            }
        }
        found
    }
}

impl Neighbours {
    /// Multiplies each prior by the alleles' likelihood, as a mean over the minor copy numbers. Each step
    /// from the most balanced is as rare as a copy off the ploidy.
    #[inline(always)]
    fn weigh_alleles(&mut self, points: &Points, curve: &[f32; FRACTIONS]) {
        let step = rarity(1.0);
        for (offset, priors) in [0.0, 1.0].into_iter().zip(&mut self.priors) {
            let (mut most, mut per_copy) = ([0.0; CHUNK], [0.0; CHUNK]);
            for at in 0..CHUNK {
                let (copies, dilution) = (self.lower[at] + offset, points.dilution[at]);
                let is_phased = copies <= MOST_PHASED_COPIES && copies + dilution > 0.0;
                most[at] = if is_phased { copies / 2.0 } else { -1.0 };
                per_copy[at] = (2 * (FRACTIONS - 1)) as f32 / (copies + 2.0 * dilution).max(1e-6);
            }
            let (mut likelihoods, mut totals) = ([[0.0; CHUNK]; CLASSES], [[0.0; CHUNK]; CLASSES]);
            for minor in (0..=most.into_iter().fold(0.0, f32::max) as usize).map(|minor| minor as f32) {
                let (mut lefts, mut rests, mut values) = ([0.0; CHUNK], [0.0; CHUNK], [0.0; CHUNK]);
                for at in 0..CHUNK {
                    let place = (minor + points.dilution[at]) * per_copy[at];
                    lefts[at] = floor(place.min((FRACTIONS - 2) as f32));
                    rests[at] = (place - lefts[at]).min(1.0);
                }
                for at in 0..CHUNK {
                    let left = (lefts[at] as i32 as usize).min(FRACTIONS - 2);
                    values[at] = curve[left] + (curve[left + 1] - curve[left]) * rests[at];
                }
                for class in 0..CLASSES {
                    let (likelihood, total) = (&mut likelihoods[class], &mut totals[class]);
                    for at in 0..CHUNK {
                        let (factor, weight) =
                            if minor <= most[at] { (step[class], 1.0) } else { (1.0, 0.0) };
                        likelihood[at] = likelihood[at] * factor + weight * values[at];
                        total[at] = total[at] * factor + weight;
                    }
                }
            }
            for class in 0..CLASSES {
                for at in 0..CHUNK {
                    let total = totals[class][at];
                    priors[class][at] *= if total > 0.0 { likelihoods[class][at] / total } else { 1.0 };
                }
            }
        }
    }

    #[inline(always)]
    fn add_votes(&self, &[level, variance, vote, _]: &Level, straying: Straying, sums: &mut [Row; CLASSES]) {
        let variance = (variance + (straying.unevenness * level.max(0.5)).powi(2)).max(1e-12);
        let (freedom, peak) =
            if straying.has_heavy_tails { (3.0, STUDENT_PEAKS[0]) } else { (7.0, STUDENT_PEAKS[1]) };
        let (peak, sharpness) =
            ((1.0 - straying.subclonal) * peak / variance.sqrt(), 1.0 / (freedom * variance));
        let mut densities = [[0.0; CHUNK]; 2];
        for (densities, distances) in densities.iter_mut().zip(&self.distances) {
            for at in 0..CHUNK {
                let square = (1.0 + distances[at] * distances[at] * sharpness).min(1e6).powi(2);
                densities[at] = peak / if straying.has_heavy_tails { square } else { square * square };
            }
        }
        for class in 0..CLASSES {
            for at in 0..CHUNK {
                let clonal = self.priors[0][class][at] * densities[0][at]
                    + self.priors[1][class][at] * densities[1][at];
                let other = straying.subclonal * self.between[class][at] + ARTEFACT_DENSITY;
                sums[class][at] += vote * ln_single(clonal + other);
            }
        }
    }
}

/// The log of the mean likelihood over the strayings.
#[inline(always)]
fn log_means(sums: &[[Row; CLASSES]]) -> [Row; CLASSES] {
    let mut means = sums[0];
    for (class, top) in means.iter_mut().enumerate() {
        let mut total = [0.0; CHUNK];
        for sum in sums {
            for at in 0..CHUNK {
                top[at] = top[at].max(sum[class][at]);
            }
        }
        for sum in sums {
            for at in 0..CHUNK {
                total[at] += exp(sum[class][at] - top[at]);
            }
        }
        for at in 0..CHUNK {
            top[at] += ln_single(total[at] / sums.len() as f32);
        }
    }
    means
}

/// How much rarer a copy number is at this `distance` from the ploidy, in each class.
#[inline(always)]
fn rarity(distance: f32) -> [f32; CLASSES] {
    // The bound keeps the fourth power clear of subnormal numbers, which are slow.
    let chaotic = exp(-CHAOTIC_COST * distance.min(12.0));
    let altered = chaotic * chaotic;
    [altered * altered, altered, chaotic]
}

#[inline(always)]
fn floor(value: f32) -> f32 {
    let nearest = round(value);
    if nearest > value { nearest - 1.0 } else { nearest }
}
