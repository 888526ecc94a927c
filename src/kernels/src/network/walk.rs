//! The forward pass, with one state in each vector lane.
//!
//! `best[q]` is the score of the best path that is in state `q` now. It either stayed, or jumped
//! `min_length` positions ago from the path that led then. So a position needs only that one past score
//! (the offer) and the sum of the last `min_length` rows (the window).

use std::array;
use std::collections::VecDeque;

use super::history::{History, Tag, tag};
use super::{Jumps, Scores, Segment};

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

#[inline(always)]
pub(super) fn walk<const LANES: usize>(
    scores: &impl Scores,
    jumps: &impl Jumps,
    min_length: usize,
) -> Vec<Segment> {
    let (positions, states, sites) = (scores.positions(), scores.states(), jumps.sites());
    if positions == 0 {
        return Vec::new();
    }
    let min_length = min_length.min(positions);
    let mut best: [f64; LANES] = array::from_fn(|state| if state < states { 0.0 } else { IMPOSSIBLE });
    let mut window = best;
    let mut tags: [Tag; LANES] = array::from_fn(|state| tag(0, state));

    let mut offers = vec![IMPOSSIBLE; min_length];
    let mut site_offers: VecDeque<[f64; LANES]> = VecDeque::new();
    let site_at = |index: usize| sites.get(index).copied().unwrap_or(usize::MAX);
    let (mut sites_left, mut sites_landed) = (0, 0);

    let mut history = History::new(sites, states);
    let (mut leader, mut leader_tag, mut top) = (0, tag(0, 0), IMPOSSIBLE);
    history.push_leader(0, leader_tag);

    let mut trailing = scores.rows::<LANES>();
    let mut slot = 0;
    for (position, row) in (0..positions).zip(scores.rows::<LANES>()) {
        offers[slot] = top + to_fixed_point(jumps.at(position));
        slot = if slot + 1 == min_length { 0 } else { slot + 1 };
        if position == site_at(sites_left) {
            let (offer, origins) = leave_site(jumps, sites_left, states, best, tags);
            site_offers.push_back(if position > 0 { offer } else { [IMPOSSIBLE; LANES] });
            history.push_site(&origins);
            sites_left += 1;
        }

        for state in 0..LANES {
            let score = to_fixed_point(row[state].into());
            best[state] += score;
            window[state] += score;
        }

        if let Some(start) = (position + 1).checked_sub(min_length) {
            let mut offer = [offers[slot]; LANES];
            if start == site_at(sites_landed) {
                offer = site_offers.pop_front().unwrap_or(offer);
                sites_landed += 1;
            }
            let oldest = trailing.next().unwrap_or([0.0; LANES]);
            for state in 0..LANES {
                let jumped = offer[state] + window[state];
                let is_better = jumped > best[state];
                tags[state] = if is_better { tag(start, state) } else { tags[state] };
                best[state] = if is_better { jumped } else { best[state] };
                window[state] -= to_fixed_point(oldest[state].into());
            }
        }

        top = highest(best);
        // Copies are indexed, so that the arrays themselves can stay in registers.
        let (best_now, tags_now) = (best, tags);
        if best_now[leader % LANES] != top {
            leader = best_now.iter().position(|&score| score == top).unwrap_or(0);
        }
        if tags_now[leader % LANES] != leader_tag {
            leader_tag = tags_now[leader % LANES];
            if history.push_leader(position + 1, leader_tag) {
                history.prune(&tags_now[..states], (position + 1).saturating_sub(min_length));
            }
        }
    }
    history.trace(leader_tag)
}

/// For each state, the best score with which a jump at `site` can enter it, and the segment left.
#[inline(always)]
fn leave_site<const LANES: usize>(
    jumps: &impl Jumps,
    site: usize,
    states: usize,
    best: [f64; LANES],
    tags: [Tag; LANES],
) -> ([f64; LANES], [Tag; LANES]) {
    let (mut offer, mut origins) = ([IMPOSSIBLE; LANES], [0; LANES]);
    for from in 0..states {
        for to in (0..states).filter(|&to| to != from) {
            let score = best[from] + to_fixed_point(jumps.at_site(site, from, to));
            if score > offer[to] {
                (offer[to], origins[to]) = (score, tags[from]);
            }
        }
    }
    (offer, origins)
}

/// Rounds to a multiple of 2⁻¹⁶, which is the last bit of an `f64` as large as the shift.
#[inline(always)]
fn to_fixed_point(score: f64) -> f64 {
    const SHIFT: f64 = (3u64 << 35) as f64;
    (score + SHIFT) - SHIFT
}

/// The maximum, taken by halves so that it vectorises.
#[inline(always)]
fn highest<const LANES: usize>(scores: [f64; LANES]) -> f64 {
    #[inline(always)]
    fn higher<const N: usize>(a: &[f64], b: &[f64]) -> [f64; N] {
        array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] })
    }
    let eight = scores.as_chunks::<8>().0.iter().copied().reduce(|a, b| higher(&a, &b)).unwrap_or_default();
    let four: [f64; 4] = higher(&eight[..4], &eight[4..]);
    let two: [f64; 2] = higher(&four[..2], &four[2..]);
    higher::<1>(&two[..1], &two[1..])[0]
}
