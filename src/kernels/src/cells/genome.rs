//! What all cells share: the usable bins, and where their counts lie among all bins.

use super::curve::{self, Coefficients, Terms};
use super::math::LANES;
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
        let is_whole = match self {
            Self::U8(all) => gather(all, rows, counts, f32::from),
            Self::U16(all) => gather(all, rows, counts, f32::from),
            Self::U32(all) => gather(all, rows, counts, |value| value as f32),
            Self::F32(all) => gather(all, rows, counts, |value| value),
            Self::F64(all) => gather(all, rows, counts, |value| value as f32),
        };
        require(is_whole, "a cell needs a count for each bin")
    }
}

/// Returns whether `all` has every one of the `rows`.
fn gather<T: Copy>(all: &[T], rows: &[u32], counts: &mut [f32], convert: impl Fn(T) -> f32) -> bool {
    vectorised(
        #[inline(always)]
        || {
            rows.chunks(LANES).zip(counts.chunks_mut(LANES)).all(|(rows, counts)| {
                // Most usable bins follow the one before, and such a run converts as a vector.
                let run = all.get(rows[0] as usize..).and_then(<[T]>::first_chunk::<LANES>);
                if let (Some(run), Ok(rows)) = (run, <&[u32; LANES]>::try_from(rows))
                    && *rows == std::array::from_fn(|at| rows[0].wrapping_add(at as u32))
                    && let Ok(counts) = <&mut [f32; LANES]>::try_from(&mut *counts)
                {
                    *counts = run.map(&convert);
                    return true;
                }
                let mut pairs = counts.iter_mut().zip(rows);
                pairs.all(|(count, &row)| {
                    all.get(row as usize).map(|&value| *count = convert(value)).is_some()
                })
            })
        },
    )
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
