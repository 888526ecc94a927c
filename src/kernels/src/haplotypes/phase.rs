//! The posterior of each site's genotype, given every owner's imbalance.
//!
//! The genotypes are: the alternative allele on A, on B, on neither, and on both. A statistical phase is right
//! or switched, as a Markov chain along the sites of a stretch.

use std::ops::Range;

use rayon::prelude::*;

use super::Reads;
use crate::cells::math::{exp, ln_single};
use crate::model::alleles::{Emissions, Model};

/// Imbalances are rounded to so many steps on each side of 0.
const STEPS: usize = 32;
/// Rows with fewer reads than this of each allele are looked up, and the rest computed.
const LISTED: usize = 24;
/// Share of the rows whose counts may be anything. It bounds what one owner can say of a site.
const OUTLIER_SHARE: f32 = 1e-3;
/// Share of the phased sites whose phase is wrong alone, as that of rare variants often is.
const FLIPPED_SHARE: f32 = 0.02;

pub type Genotypes = [f32; 4];

/// The chances of a row's counts at some shares of the alternative allele.
pub struct Chances<const N: usize> {
    emissions: Emissions,
    listed: Vec<[f32; N]>,
}

impl<const N: usize> Chances<N> {
    pub fn new(model: &Model, fractions: [f64; N], reads: &Reads) -> Self {
        let most = (reads.packing.most() as usize).max(2 * LISTED);
        let mut chances = Self { emissions: Emissions::new(model, &fractions, most), listed: Vec::new() };
        chances.listed =
            (0..LISTED * LISTED).map(|at| chances.computed((at / LISTED, at % LISTED))).collect();
        chances
    }

    #[inline(always)]
    fn computed(&self, counts: (usize, usize)) -> [f32; N] {
        let mut chances = [0.0; N];
        self.emissions.fill(counts, &mut chances);
        let outlier = OUTLIER_SHARE / (counts.0 + counts.1 + 1) as f32;
        chances.map(|chance| (1.0 - OUTLIER_SHARE) * chance + outlier)
    }

    #[inline(always)]
    pub fn get<'a>(&'a self, counts: (usize, usize), scratch: &'a mut [f32; N]) -> &'a [f32; N] {
        if counts.0 < LISTED && counts.1 < LISTED {
            return &self.listed[counts.0 * LISTED + counts.1];
        }
        *scratch = self.computed(counts);
        scratch
    }
}

/// What a row says of each genotype: the log of its chance, and one over that chance.
#[derive(Clone, Copy)]
pub struct Vote {
    logs: Genotypes,
    pub inverses: Genotypes,
}

impl Vote {
    #[inline(always)]
    fn new(chances: &[f32; 2 * STEPS + 1], step: usize) -> Self {
        let chances = [chances[step], chances[2 * STEPS - step], chances[0], chances[2 * STEPS]];
        Self { logs: chances.map(ln_single), inverses: chances.map(|chance| 1.0 / chance) }
    }
}

/// One site, in the light of all the reads in its stretch.
#[derive(Clone, Copy, Default)]
pub struct Posterior {
    /// The chance of each genotype if the statistical phase is right here, and if it is switched.
    pub given: [Genotypes; 2],
    /// The chance that it is right.
    pub is_right: f32,
    /// The running sum of the log of how much of a doubt about that carries on to the next site.
    pub log_carried: f64,
    /// The chance of being right, from this site's reads alone and then with those after it.
    ahead: f32,
}

impl Posterior {
    /// The chance of each genotype.
    #[inline(always)]
    pub fn genotypes(&self) -> Genotypes {
        std::array::from_fn(|at| {
            self.is_right * self.given[0][at] + (1.0 - self.is_right) * self.given[1][at]
        })
    }
}

/// Phases stretches of sites.
pub struct Phaser<'a> {
    reads: &'a Reads,
    model: &'a Model,
    chances: Chances<{ 2 * STEPS + 1 }>,
    votes: Vec<Vote>,
}

impl<'a> Phaser<'a> {
    pub fn new(reads: &'a Reads, model: &'a Model) -> Self {
        let chances = Chances::new(model, std::array::from_fn(|at| at as f64 / (2 * STEPS) as f64), reads);
        let votes =
            chances.listed.par_iter().flat_map_iter(|row| (0..=2 * STEPS).map(|step| Vote::new(row, step)));
        let votes = votes.collect();
        Self { reads, model, chances, votes }
    }

    /// The step that stands for each of the `imbalances`.
    pub fn steps(imbalances: &[f32]) -> Vec<u8> {
        imbalances.iter().map(|own| ((own.clamp(-1.0, 1.0) + 1.0) * STEPS as f32 + 0.5) as u8).collect()
    }

    #[inline(always)]
    pub fn vote(&self, counts: (usize, usize), step: u8) -> Vote {
        if counts.0 < LISTED && counts.1 < LISTED {
            return self.votes[(counts.0 * LISTED + counts.1) * (2 * STEPS + 1) + usize::from(step)];
        }
        Vote::new(&self.chances.computed(counts), step.into())
    }

    /// The posterior of the `sites`, where each owner's imbalance is its one of the `steps`.
    #[inline(always)]
    pub fn posteriors(&self, sites: Range<usize>, steps: &[u8]) -> Vec<Posterior> {
        let mut posteriors = Vec::with_capacity(sites.len());
        for site in sites.clone() {
            posteriors.push(self.alone(site, steps));
        }
        if self.reads.phases[sites].iter().any(|&phase| phase >= 0) {
            link(&mut posteriors, self.model.switch as f32);
        }
        posteriors
    }

    #[inline(always)]
    fn alone(&self, site: usize, steps: &[u8]) -> Posterior {
        let mut logs = [0.0; 4];
        for &row in self.reads.rows(site) {
            let (owner, counts) = self.reads.packing.unpack(row);
            let vote = self.vote(counts, steps[owner]);
            logs = std::array::from_fn(|at| logs[at] + vote.logs[at]);
        }
        let [neither, both] = self.model.homozygous.map(|share| share as f32);
        // A genotype that the model rules out must not set the scale of the others.
        let top =
            logs[0].max(logs[1]).max(if neither + both > 0.0 { logs[2].max(logs[3]) } else { f32::MIN });
        let mut chances = logs;
        for chance in &mut chances {
            *chance = exp((*chance - top).min(0.0));
        }
        let on_a = [0.5, 1.0 - FLIPPED_SHARE, FLIPPED_SHARE][(self.reads.phases[site] + 1) as usize];
        let [right, switched] = [on_a, 1.0 - on_a].map(|on_a| {
            let priors =
                [on_a * (1.0 - neither - both), (1.0 - on_a) * (1.0 - neither - both), neither, both];
            normalised(std::array::from_fn(|at| priors[at] * chances[at]))
        });
        let is_right = right.1 / (right.1 + switched.1);
        Posterior { given: [right.0, switched.0], is_right, log_carried: f64::NAN, ahead: is_right }
    }
}

/// The `weights` over their sum, and that sum.
#[inline(always)]
pub fn normalised(weights: Genotypes) -> (Genotypes, f32) {
    let total = (weights[0] + weights[2]) + (weights[1] + weights[3]);
    let scale = 1.0 / total;
    (weights.map(|weight| weight * scale), total)
}

/// Joins the sites by the chain of the statistical phase: backwards for the evidence, and then forwards.
#[inline(always)]
fn link(posteriors: &mut [Posterior], switch: f32) {
    let combined =
        |first: f32, second: f32| first * second / (first * second + (1.0 - first) * (1.0 - second));
    let mut after = 0.5;
    for site in posteriors.iter_mut().rev() {
        site.ahead = combined(site.ahead, after);
        after = switch + (1.0 - 2.0 * switch) * site.ahead;
    }
    let (mut is_right, mut log_carried) = (None, 0.0);
    for site in posteriors {
        let (if_right, if_switched) = (combined(site.ahead, 1.0 - switch), combined(site.ahead, switch));
        let carried = if_right - if_switched;
        site.is_right = is_right.map_or(site.ahead, |before: f32| if_switched + carried * before);
        log_carried += f64::from(carried.max(1e-30).ln());
        (is_right, site.log_carried) = (Some(site.is_right), log_carried);
    }
}
