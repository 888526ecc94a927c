//! What each owner's reads say of its imbalance, under the phase that the others give.

use std::array;
use std::f32::consts::LN_2;
use std::ops::Range;

use rayon::prelude::*;

use super::Reads;
use super::phase::{Chances, Genotypes, Phaser, Posterior, normalised};
use super::reads::worth;
use crate::cells::math::{exp, ln_single};
use crate::model::alleles::Model;
use crate::simd::vectorised;
use crate::{Error, require};

/// The imbalances at which a curve is taken.
pub const TRIED: usize = 16;
/// The numbers in a curve: its log-likelihoods, and then the reads of A and of B.
pub const CURVE_WIDTH: usize = TRIED + 2;
/// The numbers that [`Reads::moments`] gives for each owner in each stretch.
pub const MOMENTS: usize = 4;

/// Ranges of sites, in each of which an owner has one imbalance.
#[derive(Clone, Copy)]
pub struct Stretches<'a> {
    /// The first site of each, and the one after its last.
    pub ranges: &'a [[usize; 2]],
    /// The imbalances that phase the sites, as stretches × owners.
    pub imbalances: &'a [f32],
}

impl Reads {
    /// Stretches × owners × [`MOMENTS`]. The first over the second estimates the owner's imbalance, with the
    /// second as its precision. The third over the fourth estimates the overdispersion, if it is balanced.
    ///
    /// # Errors
    /// If the stretches are not of these reads, or the model is out of range.
    pub fn moments(&self, model: &Model, stretches: Stretches<'_>) -> Result<Vec<f32>, Error> {
        let (error, overdispersion) = (model.error as f32, model.overdispersion as f32);
        let even = error + (1.0 - 2.0 * error) * (model.bias / (1.0 + model.bias)) as f32;
        self.each_stretch::<MOMENTS>(
            model,
            stretches,
            #[inline(always)]
            |phaser, sites, posteriors, steps, sums| {
                for (site, posterior) in sites.zip(posteriors) {
                    let genotypes = posterior.genotypes();
                    for &row in self.rows(site) {
                        let (owner, counts) = self.packing.unpack(row);
                        let inverses = phaser.vote(counts, steps[owner]).inverses;
                        let [on_a, on_b, neither, both] =
                            normalised(array::from_fn(|at| genotypes[at] * inverses[at])).0;
                        let share = (on_a + on_b) * even + neither * error + both * (1.0 - error);
                        let (reads, alternative) = ((counts.0 + counts.1) as f32, counts.1 as f32);
                        let (slope, sums) = ((on_a - on_b) / 2.0, &mut sums[owner]);
                        let mut weight = slope / (share * (1.0 - share));
                        if reads > 1.0 {
                            weight *= worth(reads, overdispersion);
                            let excess = (2.0 * alternative - reads).powi(2) / reads - 1.0;
                            sums[2] += excess - (reads - 1.0) * (neither + both);
                            sums[3] += (reads - 1.0) * (on_a + on_b);
                        }
                        sums[0] += weight * (alternative - reads * share);
                        sums[1] += weight * reads * slope;
                    }
                }
            },
        )
    }

    /// Stretches × owners × [`CURVE_WIDTH`]. A log-likelihood is that of all the reads if this owner alone had
    /// one of the `tried` imbalances in place of its own. It sums over every phase, exactly.
    ///
    /// # Errors
    /// As for [`Reads::moments`], or if an imbalance is not within ±1.
    pub fn curves(
        &self,
        model: &Model,
        stretches: Stretches<'_>,
        tried: [f64; TRIED],
    ) -> Result<Vec<f32>, Error> {
        require(tried.iter().all(|own| own.abs() <= 1.0), "an imbalance is out of range")?;
        let fraction = |at: usize| (1.0 + if at < TRIED { tried[at] } else { -tried[at - TRIED] }) / 2.0;
        let chances = Chances::<{ 2 * TRIED }>::new(model, array::from_fn(fraction), self);
        self.each_stretch::<CURVE_WIDTH>(
            model,
            stretches,
            #[inline(always)]
            |phaser, sites, posteriors, steps, sums| {
                let (mut trails, mut scratch) = (vec![Trail::START; self.owners], [0.0; 2 * TRIED]);
                for (site, posterior) in sites.zip(posteriors) {
                    let genotypes = posterior.genotypes();
                    for &row in self.rows(site) {
                        let (owner, counts) = self.packing.unpack(row);
                        let inverses = phaser.vote(counts, steps[owner]).inverses;
                        trails[owner].add_row(posterior, inverses, chances.get(counts, &mut scratch));
                        let reads = &mut sums[owner][TRIED..];
                        let [on_a, on_b, neither, both]: [f32; 4] =
                            array::from_fn(|at| genotypes[at] * inverses[at]);
                        // The margin keeps rounding from deciding a site that no other owner has phased.
                        let is_on_a = usize::from(on_a > 1.001 * on_b);
                        let is_counted = f32::from(on_a + on_b > neither + both);
                        reads[is_on_a] += is_counted * counts.0 as f32;
                        reads[1 - is_on_a] += is_counted * counts.1 as f32;
                    }
                }
                for (logs, trail) in sums.iter_mut().zip(&trails) {
                    for (at, log) in logs[..TRIED].iter_mut().enumerate() {
                        *log = ln_single(trail.mantissas[at]) + trail.exponents[at] as f32 * LN_2;
                    }
                }
            },
        )
    }

    fn each_stretch<const N: usize>(
        &self,
        model: &Model,
        Stretches { ranges, imbalances }: Stretches<'_>,
        score: impl Fn(&Phaser<'_>, Range<usize>, &[Posterior], &[u8], &mut [[f32; N]]) + Sync,
    ) -> Result<Vec<f32>, Error> {
        require(ranges.iter().all(|&[first, last]| self.has(&(first..last))), "a range is off the sites")?;
        require(
            imbalances.len() == ranges.len() * self.owners,
            "each owner needs an imbalance in each stretch",
        )?;
        let shares = [
            model.error,
            model.switch,
            1.0 - model.overdispersion,
            1.0 - model.homozygous.iter().sum::<f64>(),
        ];
        require(shares.iter().all(|&share| 0.0 < share && share <= 1.0), "the allele model is out of range")?;
        let (phaser, mut sums) = (Phaser::new(self, model), vec![0.0; imbalances.len() * N]);
        let stretches = ranges.par_iter().zip(imbalances.par_chunks(self.owners));
        sums.par_chunks_mut(N * self.owners).zip(stretches).for_each(
            |(sums, (&[first, last], imbalances))| {
                vectorised(
                    #[inline(always)]
                    || {
                        let steps = Phaser::steps(imbalances);
                        let posteriors = phaser.posteriors(first..last, &steps);
                        score(&phaser, first..last, &posteriors, &steps, sums.as_chunks_mut().0);
                    },
                );
            },
        );
        Ok(sums)
    }
}

/// The forward algorithm along an owner's rows. The posterior of the phase is itself a Markov chain, under
/// which this takes the mean of the rows' chances over those that they had.
#[derive(Clone)]
struct Trail {
    /// How its reads so far have moved the chance that the phase is right.
    moved: [f32; TRIED],
    /// [`Posterior::log_carried`] at its last row.
    log_carried: f64,
    /// The likelihoods, as mantissas and powers of two. So they never underflow, and no row takes a logarithm.
    mantissas: [f32; TRIED],
    exponents: [i32; TRIED],
}

impl Trail {
    const START: Self =
        Self { moved: [0.0; TRIED], log_carried: 0.0, mantissas: [1.0; TRIED], exponents: [0; TRIED] };

    #[inline(always)]
    fn add_row(&mut self, site: &Posterior, inverses: [f32; 4], chances: &[f32; 2 * TRIED]) {
        let weighted = |own: &Genotypes| [own[0] * inverses[0], own[1] * inverses[1], own[2] + own[3]];
        let ratio = |own: [f32; 3], at: usize| own[0] * chances[at] + own[1] * chances[TRIED + at] + own[2];
        let (right, mut totals) = (weighted(&site.given[0]), [0.0; TRIED]);
        if site.log_carried.is_nan() {
            for (at, total) in totals.iter_mut().enumerate() {
                *total = ratio(right, at);
            }
            return self.multiply(totals);
        }
        let (switched, carried) =
            (weighted(&site.given[1]), exp((site.log_carried - self.log_carried) as f32));
        for (at, (total, moved)) in totals.iter_mut().zip(&mut self.moved).enumerate() {
            let is_right = (site.is_right + carried * *moved).clamp(0.0, 1.0);
            let if_right = is_right * ratio(right, at);
            *total = if_right + (1.0 - is_right) * ratio(switched, at);
            *moved = if_right / *total - site.is_right;
        }
        self.log_carried = site.log_carried;
        self.multiply(totals);
    }

    #[inline(always)]
    fn multiply(&mut self, factors: [f32; TRIED]) {
        for (at, factor) in factors.iter().enumerate() {
            let bits = (self.mantissas[at] * factor).to_bits();
            self.exponents[at] += (bits >> 23) as i32 - 127;
            self.mantissas[at] = f32::from_bits(bits & 0x7f_ffff | 1f32.to_bits());
        }
    }
}
