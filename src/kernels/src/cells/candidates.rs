//! The Viterbi path through whole copy numbers, with another profile as its prior. It proposes breakpoints.

use std::array;

use rayon::prelude::*;

use super::{Cell, STRAY, math, require_tiling};
use crate::network::{Jumps, Reader, Scores, best_path, computed};
use crate::{Error, require};

/// The log-odds that a cell has a breakpoint of its clone. An event has two, so 1 in 1,000 cells lacks it.
pub const FOLLOW: f64 = 3.5;
/// The log-odds that a contig ends as the prior's does, against one copy higher.
pub const ANCHOR: f64 = 2.8;
/// The level above which noise is mostly bias, whose variance grows with the square of the level.
pub const HIGH_LEVEL: f64 = 2.0;
/// Bins from which a path takes about a millisecond, as that of a pseudobulk does.
const SHARED_BINS: usize = 50_000;

/// Copy numbers along the bins: `copies[i]` holds from `edges[i]` to `edges[i + 1]`.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// They tile the bins.
    pub edges: Vec<usize>,
    /// One fewer than the edges.
    pub copies: Vec<f64>,
}

impl Profile {
    /// The same copy number in all `bins`.
    pub fn flat(copies: f64, bins: usize) -> Self {
        Self { edges: vec![0, bins], copies: vec![copies] }
    }

    /// The profile with these copy numbers in each bin.
    pub fn of_bins(copies: &[u8]) -> Self {
        let mut profile = Self { edges: vec![0], copies: Vec::new() };
        for run in copies.chunk_by(|a, b| a == b) {
            profile.edges.push(profile.edges[profile.copies.len()] + run.len());
            profile.copies.push(f64::from(run[0]));
        }
        profile
    }

    /// # Errors
    /// If it does not give a copy number for each of so many `bins`.
    pub fn check(&self, bins: usize) -> Result<(), Error> {
        require(self.copies.len() + 1 == self.edges.len(), "each segment needs a copy number")?;
        require_tiling(&self.edges, bins)
    }

    /// The index of the segment that holds `bin`.
    pub fn segment_at(&self, bin: usize) -> usize {
        self.edges.partition_point(|&edge| edge <= bin) - 1
    }

    /// The copy number of `bin`.
    pub fn at(&self, bin: usize) -> f64 {
        self.copies[self.segment_at(bin)]
    }
}

/// The states of a path, and what it pays for a breakpoint.
pub struct Network {
    /// Each state's copy number.
    pub copies: Vec<f64>,
    /// A bin scores `count × gain - expected × cost`, and this has each state's `[gain, cost]`.
    pub scores: Vec<[f32; 2]>,
    /// The cost of a breakpoint, in nats. At one of the prior's it is halved.
    pub penalty: f64,
}

impl Network {
    /// For reads whose variance is `dispersion` times their mean, and which are as expected at `ploidy` copies.
    pub fn poisson(copies: Vec<f64>, ploidy: f64, dispersion: f64, penalty: f64) -> Self {
        let levels = copies.iter().map(|copies| (copies / ploidy).max(STRAY));
        // The quasi-likelihood: the integrals of 1 and of the level, each over the variance.
        let scores = levels.map(|level| {
            let (low, excess) = (level.min(HIGH_LEVEL), (level / HIGH_LEVEL).max(1.0));
            let both = [math::ln(low) + 1.0 - 1.0 / excess, low + HIGH_LEVEL * math::ln(excess)];
            both.map(|score| (score / dispersion) as f32)
        });
        Self { scores: scores.collect(), copies, penalty }
    }

    /// The best path, whose edges include those of the `contigs`.
    ///
    /// # Errors
    /// If there are too many states, or the contigs or the `prior` do not tile the bins.
    pub fn best_profile(&self, cell: Cell<'_>, contigs: &[usize], prior: &Profile) -> Result<Profile, Error> {
        prior.check(cell.counts.len())?;
        let contigs: Vec<_> = cell.split(contigs)?.collect();
        // Threads share the contigs, if there are bins enough to repay waking them.
        let least = if cell.counts.len() < SHARED_BINS { contigs.len() } else { 1 };
        let paths = contigs.par_iter().with_min_len(least).map(|&(start, bins)| {
            let (first, last) = (prior.segment_at(start), prior.segment_at(start + bins.counts.len() - 1));
            let sites = prior.edges[first + 1..=last].iter().map(|edge| edge - start).collect();
            let prior = prior.copies[first..=last].iter().map(|&copies| self.nearest(copies)).collect();
            let contig = Contig { bins, network: self, prior, sites };
            Ok((start, best_path(&contig, &contig, 1)?))
        });
        let mut profile = Profile::default();
        for (start, path) in paths.collect::<Result<Vec<_>, Error>>()? {
            profile.edges.extend(path.iter().map(|segment| start + segment.start));
            profile.copies.extend(path.iter().map(|segment| self.copies[segment.state]));
        }
        profile.edges.push(cell.counts.len());
        Ok(profile)
    }

    fn nearest(&self, copies: f64) -> usize {
        let distance = |state: &usize| (self.copies[*state] - copies).abs();
        (0..self.copies.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }
}

/// The log-odds, against no change, of a `step` between two copy numbers where the prior takes its `own`.
#[inline(always)]
pub fn follow_odds(own: [f64; 2], step: [f64; 2]) -> Option<f64> {
    // Within an event of the cell's own, which may have taken the changed haplotype, it is half as sure.
    (step[1] - step[0] == own[1] - own[0]).then(|| if step == own { FOLLOW } else { FOLLOW / 2.0 })
}

struct Contig<'a> {
    bins: Cell<'a>,
    network: &'a Network,
    /// The prior's states, which change at the `sites`.
    prior: Vec<usize>,
    sites: Vec<usize>,
}

impl Scores for Contig<'_> {
    fn positions(&self) -> usize {
        self.bins.counts.len()
    }

    fn states(&self) -> usize {
        self.network.copies.len()
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        let [gains, costs]: [[f32; LANES]; 2] = array::from_fn(|side| {
            array::from_fn(|lane| self.network.scores.get(lane).map_or(0.0, |pair| pair[side]))
        });
        let ends = [(0, self.prior[0]), (self.positions() - 1, self.prior[self.sites.len()])];
        computed(
            #[inline(always)]
            move |first, rows| {
                let (gains, costs) = (gains, costs);
                let bins = self.bins.counts[first..].iter().zip(&self.bins.expected[first..]);
                for (row, (&count, &expected)) in rows.iter_mut().zip(bins) {
                    // Otherwise the compiler takes its vectors across the rows, and then has to transpose them.
                    let row = std::hint::black_box(row);
                    for lane in 0..LANES {
                        row[lane] = f64::from(count * gains[lane] - expected * costs[lane]);
                    }
                }
                for (bin, state) in ends {
                    if let Some(row) = rows.get_mut(bin.wrapping_sub(first)) {
                        row[state] += ANCHOR;
                    }
                }
            },
        )
    }
}

impl Jumps for Contig<'_> {
    #[inline(always)]
    fn at(&self, _position: usize) -> f64 {
        -self.network.penalty
    }

    fn sites(&self) -> &[usize] {
        &self.sites
    }

    #[inline(always)]
    fn at_site(&self, site: usize, from: usize, to: usize) -> f64 {
        let copies = &self.network.copies;
        follow_odds([copies[self.prior[site]], copies[self.prior[site + 1]]], [copies[from], copies[to]])
            .unwrap_or(-self.network.penalty / 2.0)
    }
}
