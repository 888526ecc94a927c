//! The work on each bin of a single cell. Every function takes one cell; [`Batch`] spreads cells over threads.
//!
//! A cell is its read `counts` and the `expected` counts at a constant copy number. `edges` cut its bins into
//! stretches: they start at 0, rise strictly, and end at the number of bins.

pub mod breakpoints;
pub mod curve;
pub mod decode;
pub mod distance;
pub mod entropy;
pub(crate) mod math;
pub mod noise;
pub mod scale;

use rayon::prelude::*;

use crate::{Error, require};

/// One cell's bins.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    counts: &'a [f32],
    expected: &'a [f32],
}

impl<'a> Cell<'a> {
    /// # Errors
    /// If the slices differ in length.
    pub fn new(counts: &'a [f32], expected: &'a [f32]) -> Result<Self, Error> {
        require(counts.len() == expected.len(), "counts and expected counts must have one shape")?;
        Ok(Self { counts, expected })
    }

    /// The cell's stretches, each with its first bin.
    fn split(self, edges: &[usize]) -> Result<impl Iterator<Item = (usize, Self)>, Error> {
        let spans_bins = edges.first() == Some(&0) && edges.last() == Some(&self.counts.len());
        require(spans_bins && edges.is_sorted_by(|a, b| a < b), "edges must rise from 0 to the last bin")?;
        Ok(edges.windows(2).map(move |pair| {
            let bins = pair[0]..pair[1];
            (pair[0], Self { counts: &self.counts[bins.clone()], expected: &self.expected[bins] })
        }))
    }
}

/// A contig's counts and expected counts before each bin, and after the last.
#[derive(Default)]
struct Sums {
    counts: Vec<f64>,
    expected: Vec<f64>,
}

impl Sums {
    #[inline(always)]
    fn fill(&mut self, contig: Cell<'_>) {
        self.counts.resize(contig.counts.len() + 1, 0.0);
        self.expected.resize(contig.counts.len() + 1, 0.0);
        let (mut counts, mut expected) = (0.0, 0.0);
        let totals = self.counts[1..].iter_mut().zip(&mut self.expected[1..]);
        for (totals, (&x, &e)) in totals.zip(contig.counts.iter().zip(contig.expected)) {
            (counts, expected) = (counts + f64::from(x), expected + f64::from(e));
            (*totals.0, *totals.1) = (counts, expected);
        }
    }
}

/// Cells that have the same bins.
pub struct Batch<'a>(Vec<Cell<'a>>);

impl<'a> Batch<'a> {
    /// Takes both matrices as cells × `bins`.
    ///
    /// # Errors
    /// If they differ in shape, or have no bins.
    pub fn new(counts: &'a [f32], expected: &'a [f32], bins: usize) -> Result<Self, Error> {
        require(bins > 0, "a cell needs at least one bin")?;
        Cell::new(counts, expected)?;
        let rows = counts.chunks_exact(bins).zip(expected.chunks_exact(bins));
        Ok(Self(rows.map(|(counts, expected)| Cell { counts, expected }).collect()))
    }

    /// Applies `work` to each cell and its own argument, in parallel.
    ///
    /// # Errors
    /// If there is not one argument for each cell, or `work` fails.
    pub fn map<A: Sync, T: Send>(
        &self,
        arguments: &[A],
        work: impl Fn(Cell<'a>, &A) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        require(arguments.len() == self.0.len(), "each cell needs its own argument")?;
        self.0.par_iter().zip(arguments).map(|(&cell, argument)| work(cell, argument)).collect()
    }
}
