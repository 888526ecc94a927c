//! Deforester's greedy search.

use std::array;

use crate::network::{Jumps, MAX_STATES, Reader, Scores, Segment, empty_window, with_lanes};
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
    with_lanes!(scores.states(), scan_lanes(scores, jumps, length))
}

fn scan_lanes<const LANES: usize>(scores: &impl Scores, jumps: &impl Jumps, length: usize) -> Vec<Segment> {
    let length = length.min(scores.positions());
    let mut path: Vec<Segment> = Vec::new();
    let (mut current, mut next_test) = (0, length.saturating_sub(1));
    let mut window = empty_window::<LANES>(scores.states());
    scores.reader::<LANES>().read(scores.positions(), Some(length), |first, entering, leaving| {
        vectorised(
            #[inline(always)]
            || {
                let mut sums = window;
                for (step, (new, old)) in entering.iter().zip(leaving).enumerate() {
                    sums = array::from_fn(|lane| sums[lane] + (new[lane] - old[lane]));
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
                window = sums;
            },
        );
    });
    path
}
