//! Reads a source of scores a chunk at a time, as a window slides over it.

use std::array;

use super::{Reader, Scores, to_fixed_point};
use crate::simd::{Aligned, vectorised};

/// A chunk and its sums stay in the first-level cache.
pub(super) const CHUNK_ROWS: usize = 128;

/// Calls `visit(first, rows, sums)` on consecutive chunks of positions, each starting at `first`.
///
/// For each position, `sums` has the sum of the last `length` rows, or of all so far. Its lanes past the
/// states are negative infinity.
pub fn for_each_chunk<const LANES: usize>(
    scores: &impl Scores,
    length: usize,
    mut visit: impl FnMut(usize, &[&[f64; LANES]], &[[f64; LANES]]),
) {
    let (mut leading, mut trailing) = (scores.reader::<LANES>(), scores.reader::<LANES>());
    let empty = array::from_fn(|lane| if lane < scores.states() { 0.0 } else { f64::NEG_INFINITY });
    let (mut window, mut chunk) = (empty, Aligned([empty; CHUNK_ROWS]));
    for first in (0..scores.positions()).step_by(CHUNK_ROWS) {
        let size = CHUNK_ROWS.min(scores.positions() - first);
        let (leading, trailing, sums) = (&mut leading, &mut trailing, &mut chunk.0[..size]);
        let mut entering = [&[0.0; LANES]; CHUNK_ROWS];
        let (rows, window) = (&mut entering[..size], &mut window);
        vectorised(
            #[inline(always)]
            move || {
                leading.read(first, rows);
                if length == 1 {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = array::from_fn(|lane| empty[lane] + row[lane]);
                    }
                    return;
                }
                let (mut leaving, unfilled) = ([&[0.0; LANES]; CHUNK_ROWS], length.saturating_sub(first));
                if unfilled < size {
                    trailing.read(first + unfilled - length, &mut leaving[unfilled..size]);
                }
                let mut running = *window;
                for ((sum, new), old) in sums.iter_mut().zip(rows).zip(&leaving) {
                    for lane in 0..LANES {
                        running[lane] += new[lane] - old[lane];
                    }
                    *sum = running;
                }
                *window = running;
            },
        );
        visit(first, &entering[..size], &chunk.0[..size]);
    }
}

/// A reader whose rows are worked out by `write(first, rows)`, which may skip the lanes past the states.
///
/// Mark the closure `#[inline(always)]`, and it is vectorised.
pub fn computed<const LANES: usize>(write: impl FnMut(usize, &mut [[f64; LANES]])) -> impl Reader<LANES> {
    Computed { chunk: Aligned([[0.0; LANES]; CHUNK_ROWS]), write }
}

struct Computed<Write, const LANES: usize> {
    chunk: Aligned<[[f64; LANES]; CHUNK_ROWS]>,
    write: Write,
}

impl<Write: FnMut(usize, &mut [[f64; LANES]]), const LANES: usize> Reader<LANES> for Computed<Write, LANES> {
    #[inline(always)]
    fn read<'a>(&'a mut self, first: usize, rows: &mut [&'a [f64; LANES]]) {
        let chunk = &mut self.chunk.0[..rows.len()];
        (self.write)(first, chunk);
        for score in chunk.as_flattened_mut() {
            *score = to_fixed_point(*score);
        }
        for (row, scores) in rows.iter_mut().zip(&*chunk) {
            *row = scores;
        }
    }
}
