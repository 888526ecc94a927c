//! Reads a source of scores a chunk at a time, as a window slides over it.

use super::Scores;
use crate::simd::vectorised;

/// Both chunks stay in the first-level cache.
pub(super) const CHUNK_ROWS: usize = 128;

/// A vector store that straddles two cache lines takes twice as long.
#[repr(align(64))]
struct Chunk<const LANES: usize>([[f32; LANES]; CHUNK_ROWS]);

/// Calls `visit(first, newest, oldest)` on consecutive chunks of positions, each starting at `first`.
///
/// For each position, `newest` has its row. `oldest` has the first row of the window of `length` positions
/// that ends there, or zeros until that window is whole.
pub fn for_each_chunk<const LANES: usize>(
    scores: &impl Scores,
    length: usize,
    mut visit: impl FnMut(usize, &[[f32; LANES]], &[[f32; LANES]]),
) {
    let (mut leading, mut trailing) = (scores.reader::<LANES>(), scores.reader::<LANES>());
    let [mut newest, mut oldest] = [(); 2].map(|()| Chunk([[0.0; LANES]; CHUNK_ROWS]));
    for first in (0..scores.positions()).step_by(CHUNK_ROWS) {
        let size = CHUNK_ROWS.min(scores.positions() - first);
        let (newest, oldest) = (&mut newest.0[..size], &mut oldest.0[..size]);
        read(&mut leading, first, newest);
        let unfilled = length.saturating_sub(first + 1);
        if length > 1 && unfilled < size {
            read(&mut trailing, first + unfilled + 1 - length, &mut oldest[unfilled..]);
        }
        visit(first, newest, if length > 1 { oldest } else { newest });
    }
}

fn read<Row>(reader: &mut impl FnMut(usize, &mut [Row]), first: usize, rows: &mut [Row]) {
    vectorised(
        #[inline(always)]
        || reader(first, rows),
    );
}
