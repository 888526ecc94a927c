//! The likelihood table as the network's source of scores, for each base or for bins.

use std::ops::Range;

use depthcall_track::{PAGE_BASES, PackedDepth};

use crate::network::{MAX_STATES, Scores};
use crate::{Error, require};

/// Scores for each depth and state.
pub struct Table {
    /// Row by row, and padded so that any number of lanes can be read from the start of any row.
    values: Vec<f32>,
    states: usize,
    last_row: usize,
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
        let last_row = values.len() / states - 1;
        Ok(Self { values: [values, &[0.0; MAX_STATES]].concat(), states, last_row, shift })
    }

    #[inline(always)]
    fn look_up<const LANES: usize>(&self, depths: &[u32], rows: &mut [[f32; LANES]]) {
        let (values, states, last_row, shift) = (&self.values[..], self.states, self.last_row, self.shift);
        for (row, &depth) in rows.iter_mut().zip(depths) {
            row.copy_from_slice(&values[((depth >> shift) as usize).min(last_row) * states..][..LANES]);
        }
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

    fn reader<const LANES: usize>(&self) -> impl FnMut(usize, &mut [[f32; LANES]]) {
        let (mut page, mut unpacked) = (Box::new([0; PAGE_BASES]), None);
        #[inline(always)]
        move |first, rows| {
            let mut done = 0;
            while done < rows.len() {
                let base = self.bases.start + first + done;
                if unpacked.replace(base / PAGE_BASES) != Some(base / PAGE_BASES) {
                    self.depth.unpack_page(base / PAGE_BASES, &mut page);
                }
                self.table.look_up(&page[base % PAGE_BASES..], &mut rows[done..]);
                done += PAGE_BASES - base % PAGE_BASES;
            }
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

    fn reader<const LANES: usize>(&self) -> impl FnMut(usize, &mut [[f32; LANES]]) {
        #[inline(always)]
        |first, rows| {
            self.table.look_up(&self.depths[first..], rows);
            for (row, width) in rows.iter_mut().zip(&self.widths[first..]) {
                row.iter_mut().for_each(|score| *score *= width);
            }
        }
    }
}
