//! The forward pass, with one state in each vector lane.
//!
//! `best[q]` is the score of the best path that is in state `q` now. It either stayed, or jumped
//! `min_length` positions ago from the path that led then. So a position needs only that one past score
//! (the offer) and the sum of the last `min_length` rows (the window).

use std::cell::Cell;
use std::collections::VecDeque;
use std::hint::cold_path;

use pulp::{Simd, WithSimd};

use super::chunks::{CHUNK_ROWS, empty_window};
use super::history::{History, Tag, tag};
use super::{Jumps, Reader, Rows, Scores, Segment, to_fixed_point};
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
    scores.reader().read(
        scores.positions(),
        (min_length > 1).then_some(min_length),
        |first, entering, leaving| {
            let end = first + entering.len();
            while walk.position < end {
                let span =
                    walk.position - first..walk.pass_sites(jumps).min(end).min(walk.next_wrap()) - first;
                walk.advance(jumps, &entering[span.clone()], &leaving[span]);
            }
        },
    );
    walk.history.trace(walk.last_segment(walk.leader))
}

struct Walk<'a, const LANES: usize> {
    /// The next position.
    position: usize,
    states: usize,
    best: [f64; LANES],
    /// The sums of the last `min_length` rows. It stays empty if that is 1.
    window: [f64; LANES],
    /// Where the last segment of each state's best path starts.
    starts: [f64; LANES],
    /// The state with the best path of all, and its score.
    leader: usize,
    top: f64,
    min_length: usize,
    /// A ring of past positions' offers, with a chunk to spare for the priors of those to come.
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
            best: empty_window(states),
            window: empty_window(states),
            starts: [0.0; LANES],
            leader: 0,
            top: IMPOSSIBLE,
            min_length,
            offers: vec![IMPOSSIBLE; (min_length + CHUNK_ROWS).next_multiple_of(CHUNK_ROWS)],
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

    /// The slot of the offer that lands at this position.
    fn landing_slot(&self) -> usize {
        (self.position + 1 + self.offers.len() - self.min_length) % self.offers.len()
    }

    /// The position at which that slot is the ring's first again. Those of new offers wrap between chunks.
    fn next_wrap(&self) -> usize {
        self.position + self.offers.len() - self.landing_slot()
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

    fn advance(&mut self, jumps: &impl Jumps, entering: Rows<LANES>, leaving: Rows<LANES>) {
        let changes = dispatch(Advance { walk: self, jumps, entering, leaving });
        self.history.push_leaders(&self.changes[..changes]);
        let open = (0..self.states).map(|state| tag(self.starts[state] as usize, state));
        self.history.prune_if_due(open, self.position.saturating_sub(self.min_length));
    }
}

/// Walks some positions, and returns how often the leading segment changed.
struct Advance<'a, 'b, J, const LANES: usize> {
    walk: &'b mut Walk<'a, LANES>,
    jumps: &'b J,
    entering: Rows<'b, LANES>,
    leaving: Rows<'b, LANES>,
}

impl<J: Jumps, const LANES: usize> WithSimd for Advance<'_, '_, J, LANES> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        // A loop for each case, so that none keeps registers for another.
        match (self.walk.landing, self.walk.min_length > 1) {
            (Some(offers), slides) => self.run(simd, slides, |_| offers),
            (None, true) => self.run(simd, true, |offer| [offer; LANES]),
            (None, false) => self.run(simd, false, |offer| [offer; LANES]),
        }
    }
}

impl<J: Jumps, const LANES: usize> Advance<'_, '_, J, LANES> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, slides: bool, for_each_state: impl Fn(f64) -> [f64; LANES]) -> usize {
        let Self { walk, jumps, entering, leaving } = self;
        let (first, size, mut changes) = (walk.position, entering.len(), 0);
        let slots = [first % walk.offers.len(), walk.landing_slot()];
        let ring = Cell::from_mut(&mut walk.offers[..]).as_slice_of_cells();
        let (made, landing, leaving) =
            (&ring[slots[0]..][..size], &ring[slots[1]..][..size], &leaving[..size]);
        for (step, offer) in made.iter().enumerate() {
            offer.set(to_fixed_point(jumps.at(first + step)));
        }

        // Local copies, which stay in registers.
        let (mut best, mut starts, mut window) = (walk.best, walk.starts, walk.window);
        let (mut leader, mut top) = (walk.leader % LANES, walk.top);
        let mut start = simd.splat_f64s((first + 1) as f64 - walk.min_length as f64);
        for step in 0..size {
            made[step].set(made[step].get() + top);
            let (offer, new, old) = (for_each_state(landing[step].get()), entering[step], leaving[step]);
            let mut tops = simd.splat_f64s(IMPOSSIBLE);
            for index in 0..LANES / S::F64_LANES {
                let row = get::<S>(new, index);
                let change = if slides { simd.sub_f64s(row, get::<S>(old, index)) } else { row };
                let sums = simd.add_f64s(get::<S>(&window, index), change);
                if slides {
                    set::<S>(&mut window, index, sums);
                }
                let stayed = simd.add_f64s(get::<S>(&best, index), row);
                let jumped = simd.add_f64s(get::<S>(&offer, index), sums);
                let is_better = simd.greater_than_f64s(jumped, stayed);
                let since = simd.select_f64s(is_better, start, get::<S>(&starts, index));
                let better = simd.max_f64s(jumped, stayed);
                tops = if index == 0 { better } else { simd.max_f64s(tops, better) };
                set::<S>(&mut starts, index, since);
                set::<S>(&mut best, index, better);
            }
            start = simd.add_f64s(start, simd.splat_f64s(1.0));

            // Mostly the leader just stays, which one comparison shows.
            top += new[leader];
            if any_above(simd, tops, top) {
                cold_path();
                (walk.best, walk.starts, top) = (best, starts, simd.reduce_max_f64s(tops));
                if walk.best[leader] != top {
                    leader = walk.best.iter().position(|&score| score == top).unwrap_or(0) % LANES;
                }
                walk.changes[changes % CHUNK_ROWS] =
                    (first + step + 1, tag(walk.starts[leader] as usize, leader));
                changes += 1;
            }
        }
        (walk.best, walk.starts, walk.window) = (best, starts, window);
        (walk.leader, walk.top, walk.position) = (leader, top, first + size);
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
