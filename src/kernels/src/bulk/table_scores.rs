//! The likelihood table as the network's source of scores, for each base or for bins.

use std::ops::Range;

use depthcall_track::{PAGE_BASES, PackedDepth};

use super::cursor::Cursor;
use crate::network::{CHUNK_ROWS, Reader, Rows, Scores, computed, lanes, to_fixed_point};
use crate::simd::vectorised;
use crate::{Error, require};

const CACHE_LINE: usize = 64;

/// Scores for each depth and state.
pub struct Table {
    /// Row by row from `first`, which starts a cache line. Each row is padded to the [`lanes`] of the states.
    values: Vec<f64>,
    first: usize,
    states: usize,
    shift: u32,
}

impl Table {
    /// Takes depths × states, row by row. A depth uses row `depth >> shift`, or the last if that is past it.
    ///
    /// # Errors
    /// If the values are not whole rows of finite numbers.
    pub fn new(values: &[f32], states: usize, shift: u32) -> Result<Self, Error> {
        let is_whole = states > 0 && !values.is_empty() && values.len().is_multiple_of(states);
        require(is_whole && values.iter().all(|value| value.is_finite()), "a table needs rows of numbers")?;
        require(shift < u32::BITS, "the shift must be below 32")?;
        let size = values.len() / states * lanes(states);
        let mut padded = vec![0.0; size + CACHE_LINE / size_of::<f64>()];
        let first = padded.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        padded.truncate(first + size);
        for (row, scores) in padded[first..].chunks_mut(lanes(states)).zip(values.chunks(states)) {
            row.iter_mut().zip(scores).for_each(|(lane, &score)| *lane = to_fixed_point(score.into()));
        }
        Ok(Self { values: padded, first, states, shift })
    }

    #[inline(always)]
    fn rows<const LANES: usize>(&self, depths: &[u32]) -> impl Iterator<Item = &[f64; LANES]> {
        let (rows, shift) = (self.values[self.first..].as_chunks().0, self.shift);
        assert!(LANES == lanes(self.states) && !rows.is_empty());
        let last = (rows.len() - 1).min(u32::MAX as usize) as u32;
        depths.iter().map(move |depth| &rows[(depth >> shift).min(last) as usize])
    }
}

/// The table's row for each of some bases, unpacked a page at a time.
pub struct PackedScores<'a> {
    /// The scores of each depth.
    pub table: &'a Table,
    /// One contig.
    pub depth: &'a PackedDepth,
    /// The bases to walk, within `depth`.
    pub bases: Range<usize>,
}

impl Scores for PackedScores<'_> {
    fn positions(&self) -> usize {
        self.bases.len()
    }

    fn states(&self) -> usize {
        self.table.states
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        self
    }
}

impl<const LANES: usize> Reader<LANES> for &PackedScores<'_> {
    fn read(
        self,
        positions: usize,
        lag: Option<usize>,
        mut visit: impl FnMut(usize, Rows<LANES>, Rows<LANES>),
    ) {
        let (PackedScores { table, depth, bases }, mut cursor) = (self, Cursor::default());
        // Rows stay in a ring until they leave the window, so that a base is unpacked once. Its first chunk is
        // repeated at its end, so that no chunk of leaving rows wraps.
        let lag = lag.unwrap_or(0);
        let slots = (lag + CHUNK_ROWS).next_multiple_of(CHUNK_ROWS);
        let mut ring = vec![&[0.0; LANES]; slots + CHUNK_ROWS];
        for first in (0..positions).step_by(CHUNK_ROWS) {
            let (size, slot) = (CHUNK_ROWS.min(positions - first), first % slots);
            let (rows, cursor, mut done) = (&mut ring[slot..slot + size], &mut cursor, 0);
            vectorised(
                #[inline(always)]
                move || {
                    while done < size {
                        let base = bases.start + first + done;
                        let page = cursor.page(depth, base / PAGE_BASES);
                        for (row, scores) in
                            rows[done..].iter_mut().zip(table.rows(&page[base % PAGE_BASES..]))
                        {
                            *row = scores;
                        }
                        done += PAGE_BASES - base % PAGE_BASES;
                    }
                },
            );
            if slot == 0 {
                ring.copy_within(..CHUNK_ROWS, slots);
            }
            visit(first, &ring[slot..][..size], &ring[(slot + slots - lag) % slots..][..size]);
        }
    }
}

/// The table's row for each bin, times the bases that the bin spans.
pub struct BinScores<'a> {
    /// The scores of each depth.
    pub table: &'a Table,
    /// The rounded depth of each bin.
    pub depths: &'a [u32],
    /// The bases in each bin.
    pub widths: &'a [f32],
}

impl Scores for BinScores<'_> {
    fn positions(&self) -> usize {
        self.depths.len().min(self.widths.len())
    }

    fn states(&self) -> usize {
        self.table.states
    }

    fn reader<const LANES: usize>(&self) -> impl Reader<LANES> {
        computed(
            #[inline(always)]
            |first, rows| {
                let bins = self.table.rows(&self.depths[first..]).zip(&self.widths[first..]);
                for (row, (scores, &width)) in rows.iter_mut().zip(bins) {
                    *row = scores.map(|score| score * f64::from(width));
                }
            },
        )
    }
}
