//! Reads a source of scores a chunk at a time, as a window slides over it.

use std::array;

use super::{Reader, Rows, to_fixed_point};
use crate::simd::{Aligned, vectorised};

/// The rows that enter and leave the window stay in the first-level cache.
pub const CHUNK_ROWS: usize = 128;

/// The sums of a window with no rows yet. Its lanes past the states are negative infinity.
pub fn empty_window<const LANES: usize>(states: usize) -> [f64; LANES] {
    array::from_fn(|lane| if lane < states { 0.0 } else { f64::NEG_INFINITY })
}

/// A reader whose rows are worked out by `write(first, rows)`, which may skip the lanes past the states.
///
/// A row is worked out again when it leaves the window, so that none is stored. Mark the closure
/// `#[inline(always)]`, and it is vectorised.
pub fn computed<const LANES: usize>(write: impl Fn(usize, &mut [[f64; LANES]])) -> impl Reader<LANES> {
    Computed(write)
}

struct Computed<Write>(Write);

impl<Write: Fn(usize, &mut [[f64; LANES]]), const LANES: usize> Reader<LANES> for Computed<Write> {
    fn read(
        self,
        positions: usize,
        lag: Option<usize>,
        mut visit: impl FnMut(usize, Rows<LANES>, Rows<LANES>),
    ) {
        let (mut new, mut old) = (Aligned([[0.0; LANES]; CHUNK_ROWS]), Aligned([[0.0; LANES]; CHUNK_ROWS]));
        for first in (0..positions).step_by(CHUNK_ROWS) {
            let (size, lag) = (CHUNK_ROWS.min(positions - first), lag.unwrap_or(positions));
            let unfilled = lag.saturating_sub(first);
            vectorised(
                #[inline(always)]
                || {
                    self.fill(first, &mut new.0[..size]);
                    if unfilled < size {
                        self.fill(first + unfilled - lag, &mut old.0[unfilled..size]);
                    }
                    visit(first, &new.0.each_ref()[..size], &old.0.each_ref()[..size]);
                },
            );
        }
    }
}

impl<Write> Computed<Write> {
    #[inline(always)]
    fn fill<const LANES: usize>(&self, first: usize, rows: &mut [[f64; LANES]])
    where
        Write: Fn(usize, &mut [[f64; LANES]]),
    {
        (self.0)(first, rows);
        for score in rows.as_flattened_mut() {
            *score = to_fixed_point(*score);
        }
    }
}
