//! The likelihood of allele counts, for a bulk sample or a cell.
//!
//! A heterozygous site's reads are beta-binomial about the share of its alternative allele. Which haplotype
//! has that allele is hidden. It is a fair coin at an unphased site, and otherwise a Markov chain along the
//! sites, since a statistical phase switches now and then.

use rayon::prelude::*;

use crate::cells::math::{exp, ln, ln_single};
use crate::simd::vectorised;
use crate::{Error, require};

/// The most reads that a site counts as. Overdispersion hides what more would tell.
pub const MOST_READS: u32 = 1000;
/// Share of the sites whose counts may be anything, as in a collapsed repeat.
const OUTLIER_SHARE: f64 = 1e-3;
/// Sites that are summed in single precision before their sum is carried over.
const SITES_PER_CARRY: usize = 256;
/// Reads of either allele below which sites often have the same counts.
const COMMON_READS: usize = 100;
/// Sites beyond which it pays to look for those.
const MANY_SITES: usize = 2000;

/// How reads stray from the true allele fraction.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// The odds that a read of the alternative allele is counted, against one of the reference.
    pub bias: f64,
    /// The correlation of two reads at one site. It is 0 for binomial counts.
    pub overdispersion: f64,
    /// The share of reads that show the allele which their molecule lacks.
    pub error: f64,
    /// The shares of the sites that have only the reference allele, and only the alternative one.
    pub homozygous: [f64; 2],
    /// The chance that the phase switches from one phased site to the next.
    pub switch: f64,
}

/// The reads at one site, or of two haplotypes in a bin.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Reads of the reference allele.
    pub reference: u32,
    /// Reads of the alternative allele.
    pub alternative: u32,
    /// The haplotype, 0 or 1, with the alternative allele. It is negative if unknown.
    pub phase: i8,
}

impl Site {
    /// The counts, scaled down to at most [`MOST_READS`].
    fn counts(self) -> (usize, usize) {
        let (alternative, total) =
            (u64::from(self.alternative), u64::from(self.reference) + u64::from(self.alternative));
        let kept = total.min(MOST_READS.into());
        let alternative = (alternative * kept + total / 2) / total.max(1);
        ((kept - alternative) as usize, alternative as usize)
    }
}

/// The beta-binomial at each of some allele fractions, from tables of rising factorials.
pub struct Emissions {
    width: usize,
    /// Logs of the rising factorials of the two shapes, as counts × fractions.
    shapes: [Vec<f32>; 2],
    /// Log of `n!`.
    factorials: Vec<f64>,
    /// Log of the rising factorial of the shapes' sum.
    totals: Vec<f64>,
}

impl Emissions {
    /// The tables for these true shares of the alternative allele, and sites of up to `most` reads.
    pub fn new(model: &Model, fractions: &[f64], most: usize) -> Self {
        let concentration = 1.0 / model.overdispersion.max(1e-6) - 1.0;
        let seen = fractions.iter().map(|fraction| {
            let share = model.bias * fraction / (model.bias * fraction + 1.0 - fraction);
            model.error + (1.0 - 2.0 * model.error) * share
        });
        let seen: Vec<f64> = seen.collect();
        // Each factor is divided by the concentration, which keeps the logs small enough for an `f32`.
        let rising = |shares: &[f64]| {
            let mut table = vec![0.0; shares.len() * (most + 1)];
            vectorised(
                #[inline(always)]
                || {
                    for count in 0..most {
                        let (before, row) = table[count * shares.len()..].split_at_mut(shares.len());
                        for ((own, before), share) in row.iter_mut().zip(&*before).zip(shares) {
                            *own = before + ln(share + count as f64 / concentration);
                        }
                    }
                },
            );
            table
        };
        let single = |table: Vec<f64>| table.into_iter().map(|value| value as f32).collect();
        let shapes =
            [rising(&seen.iter().map(|share| 1.0 - share).collect::<Vec<_>>()), rising(&seen)].map(single);
        let factorials = (0..=most).map(|count| libm::lgamma(count as f64 + 1.0)).collect();
        Self { width: fractions.len(), shapes, factorials, totals: rising(&[1.0]) }
    }

    /// Sets `chances` to the probability of these counts at each fraction. It is never below e⁻⁶⁰.
    #[inline(always)]
    pub fn fill(&self, (reference, alternative): (usize, usize), chances: &mut [f32]) {
        let total = reference + alternative;
        let ways = self.factorials[total] - self.factorials[reference] - self.factorials[alternative];
        let shared = (ways - self.totals[total]) as f32;
        let first = &self.shapes[0][reference * self.width..][..self.width];
        let second = &self.shapes[1][alternative * self.width..][..self.width];
        for ((chance, first), second) in chances.iter_mut().zip(first).zip(second) {
            *chance = exp(shared + first + second);
        }
    }
}

/// The log-likelihood of each range of `sites` at each of the `fractions` of one haplotype, as ranges ×
/// fractions. It takes O(sites × fractions) time.
///
/// # Errors
/// If a range is not within the sites, or the model's values are not probabilities.
pub fn log_likelihoods(
    model: &Model,
    sites: &[Site],
    ranges: &[[usize; 2]],
    fractions: &[f64],
) -> Result<Vec<f64>, Error> {
    require(
        ranges.iter().all(|&[first, last]| first <= last && last <= sites.len()),
        "a range is off the sites",
    )?;
    let [reference, alternative] = model.homozygous;
    let shares =
        [model.overdispersion, model.error, model.switch, reference, alternative, reference + alternative];
    let is_valid = shares.iter().chain(fractions).all(|share| (0.0..=1.0).contains(share));
    require(
        is_valid && model.bias > 0.0 && model.error > 0.0 && model.overdispersion < 1.0,
        "the allele model is out of range",
    )?;
    require(!fractions.is_empty(), "at least one fraction is needed")?;

    // The haplotype has the alternative allele, or the other has; and then the two homozygous genotypes.
    let width = fractions.len();
    let mirrored = fractions.iter().map(|fraction| 1.0 - fraction);
    let all: Vec<f64> = fractions.iter().copied().chain(mirrored).chain([0.0, 1.0]).collect();
    let scored = || ranges.iter().flat_map(|&[first, last]| &sites[first..last]);
    let most = scored().map(|site| site.reference.saturating_add(site.alternative)).max().unwrap_or(0);
    let emissions = Emissions::new(model, &all, most.min(MOST_READS) as usize);
    let is_many = scored().nth(MANY_SITES).is_some();
    let common = if is_many {
        CommonCounts::among(scored(), model, &emissions, width)
    } else {
        CommonCounts::default()
    };
    let mut sums = vec![0.0; ranges.len() * width];
    sums.par_chunks_mut(width)
        .zip(ranges)
        .with_min_len(if is_many { 1 } else { ranges.len() })
        .for_each_init(
            || vec![0.0; 4 * width + 2],
            |scratch, (sums, &[first, last])| {
                vectorised(
                    #[inline(always)]
                    || forward(model, &emissions, &common, &sites[first..last], scratch, sums),
                );
            },
        );
    Ok(sums)
}

/// The log-likelihoods of the pairs of counts that several unphased sites have, so that each is scored once.
#[derive(Default)]
struct CommonCounts {
    /// For each pair, at `reference * COMMON_READS + alternative`, its row or else nothing.
    rows: Vec<Vec<f32>>,
}

impl CommonCounts {
    fn among<'a>(
        sites: impl Iterator<Item = &'a Site>,
        model: &Model,
        emissions: &Emissions,
        width: usize,
    ) -> Self {
        let mut tallies = vec![0_u8; COMMON_READS * COMMON_READS];
        for at in sites.filter_map(Self::place) {
            tallies[at] = tallies[at].saturating_add(1);
        }
        let rows = tallies.par_iter().enumerate().with_min_len(COMMON_READS).map(|(at, &tally)| {
            if tally < 2 {
                return Vec::new();
            }
            let (reference, alternative) = ((at / COMMON_READS) as u32, (at % COMMON_READS) as u32);
            let (site, mut sums) = (Site { reference, alternative, phase: -1 }, vec![0.0; width]);
            vectorised(
                #[inline(always)]
                || {
                    forward(
                        model,
                        emissions,
                        &Self::default(),
                        &[site],
                        &mut vec![0.0; 4 * width + 2],
                        &mut sums,
                    )
                },
            );
            sums.into_iter().map(|sum| sum as f32).collect()
        });
        Self { rows: rows.collect() }
    }

    #[inline(always)]
    fn place(site: &Site) -> Option<usize> {
        let (reference, alternative) = (site.reference as usize, site.alternative as usize);
        (site.phase < 0 && reference.max(alternative) < COMMON_READS)
            .then(|| reference * COMMON_READS + alternative)
    }

    #[inline(always)]
    fn row(&self, site: &Site) -> Option<&Vec<f32>> {
        self.rows.get(Self::place(site)?).filter(|row| !row.is_empty())
    }
}

/// The forward algorithm over the phase, at every fraction at once.
#[inline(always)]
fn forward(
    model: &Model,
    emissions: &Emissions,
    common: &CommonCounts,
    sites: &[Site],
    scratch: &mut [f32],
    sums: &mut [f64],
) {
    let width = sums.len();
    let (chances, rest) = scratch.split_at_mut(2 * width + 2);
    // `is_first` is the chance that the fraction is that of haplotype 0.
    let (is_first, partial) = rest.split_at_mut(width);
    is_first.fill(0.5);
    let [reference, alternative] = model.homozygous.map(|share| (share * (1.0 - OUTLIER_SHARE)) as f32);
    let (heterozygous, switch) =
        ((1.0 - OUTLIER_SHARE as f32 - reference - alternative).max(0.0), model.switch as f32);
    for sites in sites.chunks(SITES_PER_CARRY) {
        partial.fill(0.0);
        for site in sites {
            if let Some(row) = common.row(site) {
                partial.iter_mut().zip(row).for_each(|(sum, own)| *sum += own);
                continue;
            }
            let counts = site.counts();
            emissions.fill(counts, chances);
            let outlier = OUTLIER_SHARE as f32 / (counts.0 + counts.1 + 1) as f32;
            let other = outlier + reference * chances[2 * width] + alternative * chances[2 * width + 1];
            let (same, opposite) = chances[..2 * width].split_at(width);
            let (same, opposite) = if site.phase == 1 { (opposite, same) } else { (same, opposite) };
            let pairs = partial.iter_mut().zip(same.iter().zip(opposite));
            if site.phase < 0 {
                for (sum, (same, opposite)) in pairs {
                    *sum += ln_single(0.5 * heterozygous * (same + opposite) + other);
                }
            } else {
                for ((sum, (same, opposite)), is_first) in pairs.zip(is_first.iter_mut()) {
                    let prior = *is_first + switch * (1.0 - 2.0 * *is_first);
                    let first = prior * (heterozygous * same + other);
                    let total = first + (1.0 - prior) * (heterozygous * opposite + other);
                    *is_first = first / total;
                    *sum += ln_single(total);
                }
            }
        }
        sums.iter_mut().zip(&*partial).for_each(|(sum, partial)| *sum += f64::from(*partial));
    }
}
