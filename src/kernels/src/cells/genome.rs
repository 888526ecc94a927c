//! What all cells share: the usable bins, and where their counts lie among all bins.

use super::curve::{self, Coefficients, Terms};
use super::{Grouped, math, require_tiling};
use crate::simd::vectorised;
use crate::{Error, require};

/// A cell's reads in all bins, in whichever type holds them.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Reads<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

impl Reads<'_> {
    /// Writes the reads in these `rows` into `counts`.
    ///
    /// # Errors
    /// If the cell lacks one of the rows.
    pub fn gather(self, rows: &[u32], counts: &mut [f32]) -> Result<(), Error> {
        macro_rules! copy {
            ($($variant:ident),*) => {
                match self {
                    $(Self::$variant(all) => counts.iter_mut().zip(rows).all(|(count, &row)| {
                        all.get(row as usize).map(|&value| *count = value as f32).is_some()
                    }),)*
                }
            };
        }
        require(copy!(U8, U16, U32, F32, F64), "a cell needs a count for each bin")
    }
}

/// The usable bins.
pub struct Genome<'a> {
    /// Each one's row among all bins.
    pub rows: &'a [u32],
    /// The reads that it gets for each copy, up to a cell's own curve and depth.
    pub exposure: &'a [f32],
    /// What a cell's curve responds to.
    pub terms: Terms<'a>,
    /// The usable bases before each, and after the last.
    pub bases: &'a [i64],
    /// The edges of the contigs.
    pub contigs: &'a [usize],
}

impl Genome<'_> {
    /// # Errors
    /// If the fields are of different bins.
    pub fn checked(self) -> Result<Self, Error> {
        let bins = self.rows.len();
        require(self.exposure.len() == bins && self.bases.len() == bins + 1, "each bin needs every field")?;
        require_tiling(self.contigs, bins)?;
        Ok(self)
    }

    /// The mean bases in a bin.
    pub(super) fn bin_size(&self) -> f64 {
        self.bases[self.rows.len()] as f64 / self.rows.len() as f64
    }

    /// Fills `cell` with the usable `reads`. Its expected counts are yet to be written.
    ///
    /// # Errors
    /// If the cell lacks a bin.
    pub fn gather(&self, reads: Reads<'_>, cell: &mut Grouped) -> Result<(), Error> {
        cell.counts.resize(self.rows.len(), 0.0);
        cell.expected.resize(self.rows.len(), 0.0);
        reads.gather(self.rows, &mut cell.counts)
    }

    /// Spreads the reads of `cell` by this curve, and returns the factor that the curve needs for that.
    pub fn spread(&self, coefficients: &Coefficients, cell: &mut Grouped) -> f32 {
        curve::expect(self.exposure, &self.terms, coefficients, 0, &mut cell.expected);
        vectorised(
            #[inline(always)]
            || {
                let depth = (math::sum(&cell.counts).max(1e-3) / math::sum(&cell.expected)) as f32;
                cell.expected.iter_mut().for_each(|value| *value *= depth);
                depth
            },
        )
    }
}
