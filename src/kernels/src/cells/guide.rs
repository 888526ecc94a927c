//! A clone as the prior of a cell: which clone it follows, and what that means for the core's states and odds.

use super::candidates::{ANCHOR, Profile, follow_odds};
use super::{Sums, math, sorted, stretches};
use crate::model::{self, Choices, CopyScale, Hints, Kind, Noise, Piece, State};

/// The most that one chromosome counts against a clone, in nats: an event of the cell's own explains it.
const EVENT_COST: f64 = 6.0;
/// The odds, at each end of a clone's amplicon, that a cell has it at some other high level.
const OWN_LEVEL_ODDS: f64 = 0.2;

/// A clone's call, as the prior of a cell.
#[derive(Clone, Default)]
pub struct Template {
    /// Its copy numbers.
    pub profile: Profile,
    /// For each segment, whether its copies differ from cell to cell.
    pub is_variable: Vec<bool>,
    /// The log of its share of the cells.
    pub log_share: f64,
}

impl Template {
    /// The prior of a cell that has no clone: the `baseline`, at the cell's `ploidy`.
    pub(super) fn without_events(baseline: &Profile, ploidy: f64) -> Self {
        let factor = ploidy.round().max(1.0) / baseline.copies.iter().fold(1.0, |a: f64, &b| a.max(b));
        let copies: Vec<f64> = baseline.copies.iter().map(|copies| (copies * factor).ceil()).collect();
        let is_variable = vec![false; copies.len()];
        Self { profile: Profile { edges: baseline.edges.clone(), copies }, is_variable, log_share: 0.0 }
    }

    /// This clone in groups of bins, whose `edges` include its own.
    pub(super) fn in_groups(&self, edges: &[usize]) -> Self {
        let own = self.profile.edges.iter().map(|own| edges.partition_point(|edge| edge < own));
        Self {
            profile: Profile { edges: own.collect(), copies: self.profile.copies.clone() },
            ..self.clone()
        }
    }
}

/// The index of the one of `clones` that fits a cell best. They and the `contigs` are in the bins of `sums`.
pub(super) fn likeliest(
    sums: &Sums,
    contigs: &[usize],
    clones: &[Template],
    ploidy: f64,
    noise: &Noise,
) -> usize {
    let gain = |other: &Template| {
        let (pair, mut gain, mut in_contig) = ([&clones[0], other], other.log_share, 0.0);
        for bins in stretches(&sorted([contigs, &pair[0].profile.edges, &other.profile.edges].concat())) {
            let segments = pair.map(|clone| (clone, clone.profile.segment_at(bins.start)));
            let levels = segments.map(|(clone, at)| clone.profile.copies[at] / ploidy);
            if levels[0] != levels[1] && segments.iter().all(|&(clone, at)| !clone.is_variable[at]) {
                let [reads, weight] = sums.within(&bins);
                let [first, second] = levels.map(|level| {
                    let variance = noise.variance(level.midpoint(reads / weight), weight);
                    math::ln(1.0 + (reads / weight - level).powi(2) / variance / noise.tail)
                });
                in_contig += (first - second) * (noise.tail + 1.0) / 2.0;
            }
            if contigs.binary_search(&bins.end).is_ok() {
                gain += std::mem::take(&mut in_contig).clamp(-EVENT_COST, EVENT_COST);
            }
        }
        gain
    };
    clones.iter().map(gain).enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
}

/// A clone's copy numbers at the pieces of a cell, and the states that the cell may take.
pub(super) struct Guide {
    pub states: Vec<State>,
    /// For each piece: the clone's copy number, whether it ends a contig, and whether only some cells have it.
    pieces: Vec<(f64, bool, bool)>,
    /// Copy numbers above this are amplicons.
    highest: f64,
}

impl Guide {
    /// Lists the core's states, and the copy numbers of those amplicons that the clone's cells agree on.
    pub fn new(clone: &Template, pieces: &[Piece], edges: &[usize], scale: CopyScale, highest: f64) -> Self {
        let choices = Choices { highest_clonal: highest as usize, highest_subclonal: 0, has_alleles: false };
        let mut states = model::state_table(pieces, scale, choices);
        for (&copies, &is_variable) in clone.profile.copies.iter().zip(&clone.is_variable) {
            if !is_variable
                && !states.iter().any(|state| state.kind == Kind::Clonal && state.copies == copies)
            {
                states.push(State { copies, level: scale.level(copies), ..states[0] });
            }
        }
        let is_last = pieces[1..].iter().map(|next| next.is_first).chain([true]);
        let own = pieces.iter().zip(is_last).zip(edges).map(|((piece, is_last), &first)| {
            let is_variable = clone.is_variable[clone.profile.segment_at(first)];
            (piece.usual, is_last, is_variable && piece.usual <= highest)
        });
        Self { states, pieces: own.collect(), highest }
    }

    /// A state's copies as the clone sees them, and the odds of that. Any high level stands for its amplicon.
    #[inline(always)]
    fn seen(&self, piece: usize, state: usize) -> (f64, f64) {
        let (own, state) = (self.pieces[piece].0, &self.states[state]);
        let is_other_level = own > self.highest && 2.0 * state.copies > self.highest && state.copies != own;
        if is_other_level { (own, OWN_LEVEL_ODDS) } else { (state.copies, 1.0) }
    }
}

impl Hints for Guide {
    fn add_evidence(&self, piece: usize, scores: &mut [f64]) {
        if let (own, true, _) = self.pieces[piece] {
            (0..scores.len()).filter(|&at| self.seen(piece, at).0 == own).for_each(|at| scores[at] += ANCHOR);
        }
    }

    #[inline(always)]
    fn jump_odds(&self, piece: usize, from: usize, to: usize) -> f64 {
        let own = [self.pieces[piece - 1].0, self.pieces[piece].0];
        if own[0] == own[1] {
            return 0.0;
        }
        let (from, to) = (self.seen(piece - 1, from), self.seen(piece, to));
        // An event that only part of the clone has is as likely as not.
        let trust = if self.pieces[piece - 1].2 || self.pieces[piece].2 { 0.0 } else { 1.0 };
        let odds = follow_odds(own, [from.0, to.0]).map_or(0.0, |odds| math::exp((trust * odds) as f32));
        f64::from(odds) * from.1 * to.1
    }
}
