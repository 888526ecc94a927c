//! The forward pass, with one state in each vector lane.
//!
//! `best[q]` is the score of the best path that is in state `q` now. It either stayed, or jumped
//! `min_length` positions ago from the path that led then. So a position needs only that one past score
//! (the offer) and the sum of the last `min_length` rows (the window).

use std::array;
use std::collections::VecDeque;
use std::hint::cold_path;

use pulp::{Simd, WithSimd};

use super::chunks::{CHUNK_ROWS, for_each_chunk};
use super::history::{History, Tag, tag};
use super::{Jumps, Scores, Segment, to_fixed_point};
use crate::simd::dispatch;

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

pub(super) fn walk<const LANES: usize>(
    scores: &impl Scores,
    jumps: &impl Jumps,
    min_length: usize,
) -> Vec<Segment> {
    if scores.positions() == 0 {
        return Vec::new();
    }
    let min_length = min_length.min(scores.positions());
    let mut walk = Walk::<LANES>::new(scores.states(), jumps.sites(), min_length);
    for_each_chunk(scores, min_length, |first, rows, windows| {
        let end = first + rows.len();
        while walk.position < end {
            let span = walk.position - first..walk.pass_sites(jumps).min(end) - first;
            walk.advance(jumps, &rows[span.clone()], &windows[span]);
        }
    });
    walk.history.trace(walk.last_segment(walk.leader))
}

struct Walk<'a, const LANES: usize> {
    /// The next position.
    position: usize,
    states: usize,
    best: [f64; LANES],
    /// Where the last segment of each state's best path starts.
    starts: [f64; LANES],
    /// The state with the best path of all, and its score.
    leader: usize,
    top: f64,
    min_length: usize,
    /// A ring of past positions' offers. Its size is a power of two, so that a mask finds the slot.
    offers: Vec<f64>,
    sites_ahead: &'a [usize],
    /// The jumps from sites that are under way: where they land, and each state's offer.
    site_offers: VecDeque<(usize, [f64; LANES])>,
    /// Those offers, if a jump from a site lands at this position.
    landing: Option<[f64; LANES]>,
    history: History<'a>,
    /// Room for the changes of the leading segment within one chunk.
    changes: [(usize, Tag); CHUNK_ROWS],
}

impl<'a, const LANES: usize> Walk<'a, LANES> {
    fn new(states: usize, sites: &'a [usize], min_length: usize) -> Self {
        Self {
            position: 0,
            states,
            best: array::from_fn(|state| if state < states { 0.0 } else { IMPOSSIBLE }),
            starts: [0.0; LANES],
            leader: 0,
            top: IMPOSSIBLE,
            min_length,
            offers: vec![IMPOSSIBLE; min_length.next_power_of_two()],
            sites_ahead: sites,
            site_offers: VecDeque::new(),
            landing: None,
            history: History::new(sites, states),
            changes: [(0, 0); CHUNK_ROWS],
        }
    }

    fn last_segment(&self, state: usize) -> Tag {
        tag(self.starts[state] as usize, state)
    }

    /// Starts and lands the jumps of sites at this position. Returns the position where it is due again.
    fn pass_sites(&mut self, jumps: &impl Jumps) -> usize {
        if let Some(later) = self.sites_ahead.strip_prefix(&[self.position]) {
            let site = jumps.sites().len() - self.sites_ahead.len();
            let (mut offers, mut origins) = ([IMPOSSIBLE; LANES], [0; LANES]);
            for from in (0..self.states).filter(|_| self.position > 0) {
                for to in (0..self.states).filter(|&to| to != from) {
                    let score = self.best[from] + to_fixed_point(jumps.at_site(site, from, to));
                    if score > offers[to] {
                        (offers[to], origins[to]) = (score, self.last_segment(from));
                    }
                }
            }
            self.history.push_site(&origins);
            self.site_offers.push_back((self.position + self.min_length - 1, offers));
            self.sites_ahead = later;
        }
        let next_landing = self.site_offers.front().map_or(usize::MAX, |&(position, _)| position);
        if next_landing == self.position {
            self.landing = self.site_offers.pop_front().map(|(_, offers)| offers);
            return self.position + 1;
        }
        self.landing = None;
        next_landing.min(self.sites_ahead.first().copied().unwrap_or(usize::MAX))
    }

    fn advance(&mut self, jumps: &impl Jumps, rows: &[&[f64; LANES]], windows: &[[f64; LANES]]) {
        let changes = dispatch(Advance { walk: self, jumps, rows, windows });
        self.history.push_leaders(&self.changes[..changes]);
        let open = (0..self.states).map(|state| tag(self.starts[state] as usize, state));
        self.history.prune_if_due(open, self.position.saturating_sub(self.min_length));
    }
}

/// Walks some positions, and returns how often the leading segment changed.
struct Advance<'a, 'b, J, const LANES: usize> {
    walk: &'b mut Walk<'a, LANES>,
    jumps: &'b J,
    rows: &'b [&'b [f64; LANES]],
    windows: &'b [[f64; LANES]],
}

impl<J: Jumps, const LANES: usize> WithSimd for Advance<'_, '_, J, LANES> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        // Two loops, so that the usual one keeps no registers for a landing.
        match self.walk.landing {
            Some(offers) => self.run(simd, |_| offers),
            None => self.run(simd, |offer| [offer; LANES]),
        }
    }
}

impl<J: Jumps, const LANES: usize> Advance<'_, '_, J, LANES> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, for_each_state: impl Fn(f64) -> [f64; LANES]) -> usize {
        let Self { walk, jumps, rows, windows } = self;
        // Local copies, which stay in registers.
        let (mut best, mut starts) = (walk.best, walk.starts);
        let (mut leader, mut top, mut position, mut changes) = (walk.leader, walk.top, walk.position, 0);
        let (offers, lag) = (&mut walk.offers[..], walk.min_length - 1);
        let Some(mask) = offers.len().checked_sub(1) else { return 0 };
        let mut start = simd.splat_f64s(position as f64 - lag as f64);

        for step in 0..rows.len().min(windows.len()) {
            offers[position & mask] = top + to_fixed_point(jumps.at(position));
            let offer = for_each_state(offers[position.wrapping_sub(lag) & mask]);
            let (row, window) = (rows[step], &windows[step]);
            let mut tops = simd.splat_f64s(IMPOSSIBLE);
            for index in 0..LANES / S::F64_LANES {
                let stayed = simd.add_f64s(get::<S>(&best, index), get::<S>(row, index));
                let jumped = simd.add_f64s(get::<S>(&offer, index), get::<S>(window, index));
                let is_better = simd.greater_than_f64s(jumped, stayed);
                let since = simd.select_f64s(is_better, start, get::<S>(&starts, index));
                let better = simd.max_f64s(jumped, stayed);
                tops = if index == 0 { better } else { simd.max_f64s(tops, better) };
                set::<S>(&mut starts, index, since);
                set::<S>(&mut best, index, better);
            }
            start = simd.add_f64s(start, simd.splat_f64s(1.0));
            position += 1;

            // Mostly the leader just stays, which one comparison shows.
            top += row[leader % LANES];
            if any_above(simd, tops, top) {
                cold_path();
                (walk.best, walk.starts, top) = (best, starts, simd.reduce_max_f64s(tops));
                if walk.best[leader % LANES] != top {
                    leader = walk.best.iter().position(|&score| score == top).unwrap_or(0);
                }
                walk.changes[changes % CHUNK_ROWS] =
                    (position, tag(walk.starts[leader % LANES] as usize, leader));
                changes += 1;
            }
        }
        (walk.best, walk.starts) = (best, starts);
        (walk.leader, walk.top, walk.position) = (leader, top, position);
        changes
    }
}

#[inline(always)]
fn any_above<S: Simd>(simd: S, scores: S::f64s, bar: f64) -> bool {
    simd.first_true_m64s(simd.greater_than_f64s(scores, simd.splat_f64s(bar))) < S::F64_LANES
}

#[inline(always)]
fn get<S: Simd>(values: &[f64], index: usize) -> S::f64s {
    S::as_simd_f64s(values).0[index]
}

#[inline(always)]
fn set<S: Simd>(values: &mut [f64], index: usize, vector: S::f64s) {
    S::as_mut_simd_f64s(values).0[index] = vector;
}
