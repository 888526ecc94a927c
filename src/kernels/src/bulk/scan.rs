//! Deforester's greedy search.

use crate::network::{Jumps, MAX_STATES, Scores, Segment, for_each_chunk};
use crate::simd::vectorised;
use crate::{Error, require};

/// Slides a window of `length` positions, and switches state where another beats the jump's prior in it.
///
/// It starts in the first window's best state, and moves on a whole window after each switch. Of equal
/// states the first wins. Takes O(positions × states) time.
///
/// # Errors
/// If `length` is 0, or there are no states or more than [`MAX_STATES`].
pub fn scan(scores: &impl Scores, jumps: &impl Jumps, length: usize) -> Result<Vec<Segment>, Error> {
    require(length > 0, "the minimum length must be at least 1")?;
    match scores.states() {
        1..=16 => Ok(scan_lanes::<16>(scores, jumps, length)),
        17..=32 => Ok(scan_lanes::<32>(scores, jumps, length)),
        33..=MAX_STATES => Ok(scan_lanes::<MAX_STATES>(scores, jumps, length)),
        states => Err(Error(format!("a scan has 1 to {MAX_STATES} states, not {states}"))),
    }
}

fn scan_lanes<const LANES: usize>(scores: &impl Scores, jumps: &impl Jumps, length: usize) -> Vec<Segment> {
    let (length, states) = (length.min(scores.positions()), scores.states());
    let mut window: [f64; LANES] =
        std::array::from_fn(|state| if state < states { 0.0 } else { f64::NEG_INFINITY });
    let mut path: Vec<Segment> = Vec::new();
    let (mut current, mut next_test) = (0, length.saturating_sub(1));
    for_each_chunk::<LANES>(scores, length, |first, newest, oldest| {
        vectorised(
            #[inline(always)]
            || {
                for step in 0..newest.len().min(oldest.len()) {
                    let mut sums = window;
                    for state in 0..LANES {
                        sums[state] += f64::from(newest[step][state]);
                        window[state] = sums[state] - f64::from(oldest[step][state]);
                    }
                    if first + step < next_test {
                        continue;
                    }
                    let start = first + step + 1 - length;
                    let bar = sums[current % LANES] - jumps.at(start);
                    if start == 0 || sums.iter().fold(false, |any, &sum| any | (sum > bar)) {
                        current =
                            (0..LANES).fold(0, |best, at| if sums[at] > sums[best] { at } else { best });
                        path.push(Segment { start, state: current });
                        next_test = first + step + if start == 0 { 1 } else { length };
                    }
                }
            },
        );
    });
    path
}
