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
    /// Writes the reads in the bins from `row` on into `counts`, and returns whether the cell has them all.
    #[inline(always)]
    fn convert(self, row: usize, counts: &mut [f32]) -> bool {
        match self {
            Self::U8(all) => convert(all, row, counts, f32::from),
            Self::U16(all) => convert(all, row, counts, f32::from),
            Self::U32(all) => convert(all, row, counts, |value| value as f32),
            Self::F32(all) => convert(all, row, counts, |value| value),
            Self::F64(all) => convert(all, row, counts, |value| value as f32),
        }
    }
}

#[inline(always)]
fn convert<T: Copy>(all: &[T], row: usize, counts: &mut [f32], single: impl Fn(T) -> f32) -> bool {
    let Some(values) = all.get(row..row + counts.len()) else { return false };
    for (count, &value) in counts.iter_mut().zip(values) {
        *count = single(value);
    }
    true
}

/// Where some bins lie among all bins. Most follow the one before, so they are kept as runs.
pub struct Rows {
    /// The edges of the runs, among these bins.
    edges: Vec<usize>,
    /// Each run's first row.
    firsts: Vec<usize>,
}

impl Rows {
    /// Takes each bin's row.
    pub fn new(rows: &[u32]) -> Self {
        let mut runs = Self { edges: vec![0], firsts: Vec::new() };
        for run in rows.chunk_by(|&row, &next| row.checked_add(1) == Some(next)) {
            runs.edges.push(runs.bins() + run.len());
            runs.firsts.push(run[0] as usize);
        }
        runs
    }

    /// All of so many `bins`.
    pub fn all(bins: usize) -> Self {
        Self { edges: vec![0, bins], firsts: vec![0] }
    }

    /// The number of these bins.
    pub fn bins(&self) -> usize {
        self.edges[self.firsts.len()]
    }

    /// Fills `counts` with the `reads` in these bins, from the `first` on.
    ///
    /// # Errors
    /// If the cell lacks one of the rows.
    pub fn gather(&self, reads: Reads<'_>, first: usize, counts: &mut [f32]) -> Result<(), Error> {
        let end = first + counts.len();
        let runs = self.edges.partition_point(|&edge| edge <= first) - 1
            ..self.edges.partition_point(|&edge| edge < end);
        let mut is_whole = true;
        vectorised(
            #[inline(always)]
            || {
                for run in runs {
                    let (start, stop) = (self.edges[run].max(first), self.edges[run + 1].min(end));
                    let row = self.firsts[run] + start - self.edges[run];
                    is_whole &= reads.convert(row, &mut counts[start - first..stop - first]);
                }
            },
        );
        require(is_whole, "a cell needs a count for each bin")
    }
}

/// The usable bins.
pub struct Genome<'a> {
    /// Each one's row among all bins.
    pub rows: &'a Rows,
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
        let bins = self.rows.bins();
        require(self.exposure.len() == bins && self.bases.len() == bins + 1, "each bin needs every field")?;
        require_tiling(self.contigs, bins)?;
        Ok(self)
    }

    /// The mean bases in a bin.
    pub(super) fn bin_size(&self) -> f64 {
        self.bases[self.rows.bins()] as f64 / self.rows.bins() as f64
    }

    /// Fills `cell` with the usable `reads`. Its expected counts are yet to be written.
    ///
    /// # Errors
    /// If the cell lacks a bin.
    pub fn gather(&self, reads: Reads<'_>, cell: &mut Grouped) -> Result<(), Error> {
        cell.counts.resize(self.rows.bins(), 0.0);
        cell.expected.resize(self.rows.bins(), 0.0);
        self.rows.gather(reads, 0, &mut cell.counts)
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
