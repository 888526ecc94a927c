//! The single-cell caller's work on bins and blocks. Each function takes one cell, unless it says otherwise.
//!
//! ```text
//! first_pass -> clones -> pseudobulk -> call (candidates, then the core in `model`) -> tree
//! ```
//!
//! A cell is its read `counts` and the `expected` counts at a constant copy number. `edges` cut its bins into
//! stretches: they start at 0, rise strictly, and end at the number of bins.

pub mod bias;
pub mod breakpoints;
pub mod call;
pub mod candidates;
pub mod clones;
pub mod curve;
pub mod entropy;
pub mod first_pass;
pub mod genome;
pub mod guide;
pub(crate) mod math;
pub mod pseudobulk;
pub mod quality;
pub mod tree;

use std::ops::Range;

use rayon::prelude::*;

use crate::model::{Noise, Signal};
use crate::{Error, require};

/// The level of misplaced reads, relative to a cell's mean.
const STRAY: f64 = 0.04;
/// Reads in the shortest window whose noise is measured. Fewer are too far from normal.
const WINDOW_READS: f64 = 16.0;

/// Checks that `edges` cut so many `bins` into stretches.
fn require_tiling(edges: &[usize], bins: usize) -> Result<(), Error> {
    let spans_bins = edges.first() == Some(&0) && edges.last() == Some(&bins);
    require(spans_bins && edges.is_sorted_by(|a, b| a < b), "edges must rise from 0 to the last bin")
}

/// The stretches between `edges`.
fn stretches(edges: &[usize]) -> impl Iterator<Item = Range<usize>> + Clone {
    edges.windows(2).map(|pair| pair[0]..pair[1])
}

/// The distinct `edges`, rising.
fn sorted(mut edges: Vec<usize>) -> Vec<usize> {
    edges.sort();
    edges.dedup();
    edges
}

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

    fn slice(self, bins: Range<usize>) -> Self {
        Self { counts: &self.counts[bins.clone()], expected: &self.expected[bins] }
    }

    /// The cell's stretches, each with its first bin.
    fn split(self, edges: &[usize]) -> Result<impl Iterator<Item = (usize, Self)>, Error> {
        require_tiling(edges, self.counts.len())?;
        Ok(stretches(edges).map(move |bins| (bins.start, self.slice(bins))))
    }

    /// The reads, and those expected.
    #[inline(always)]
    fn totals(self) -> [f64; 2] {
        [math::sum(self.counts), math::sum(self.expected)]
    }

    /// Reads over those expected in each of so many `windows`. A bin is in its one of `places`, if any.
    ///
    /// # Errors
    /// If a bin has no place.
    pub fn levels(self, places: &[usize], windows: usize) -> Result<Vec<f64>, Error> {
        require(places.len() == self.counts.len(), "each bin needs its window")?;
        let mut sums = vec![[0.0; 2]; windows];
        for ((&count, &expected), &place) in self.counts.iter().zip(self.expected).zip(places) {
            if let Some(sum) = sums.get_mut(place) {
                *sum = [sum[0] + f64::from(count), sum[1] + f64::from(expected)];
            }
        }
        Ok(sums.iter().map(|[reads, expected]| reads / expected.max(1e-30)).collect())
    }

    /// The cell in larger bins, which lie between `edges`.
    fn grouped(self, edges: &[usize]) -> Grouped {
        let (mut counts, mut expected) = (vec![0.0; edges.len() - 1], vec![0.0; edges.len() - 1]);
        for ((count, total), bins) in counts.iter_mut().zip(&mut expected).zip(stretches(edges)) {
            (*count, *total) =
                (math::short_sum(&self.counts[bins.clone()]), math::short_sum(&self.expected[bins]));
        }
        Grouped { counts, expected }
    }
}

/// A cell that owns its bins.
#[derive(Default)]
pub struct Grouped {
    /// Its reads.
    pub counts: Vec<f32>,
    /// Those expected at a constant copy number.
    pub expected: Vec<f32>,
}

impl Grouped {
    /// The same bins, borrowed.
    pub fn cell(&self) -> Cell<'_> {
        Cell { counts: &self.counts, expected: &self.expected }
    }
}

/// The counts and expected counts before each bin, and after the last.
#[derive(Default)]
struct Sums {
    counts: Vec<f64>,
    expected: Vec<f64>,
}

impl Sums {
    fn of(cell: Cell<'_>) -> Self {
        let mut sums = Self::default();
        sums.fill(cell);
        sums
    }

    /// The reads in these `bins`, and those expected.
    fn within(&self, bins: &Range<usize>) -> [f64; 2] {
        [&self.counts, &self.expected].map(|totals| totals[bins.end] - totals[bins.start])
    }

    /// The bins that hold about so many `reads`, and at least one.
    fn window(&self, reads: f64) -> usize {
        let bins = self.counts.len() - 1;
        ((reads * bins as f64 / self.counts[bins]).round() as usize).clamp(1, bins)
    }

    /// The variance function, as [`Noise::measure`] gives it. No library is more even than Poisson.
    fn noise(&self, contigs: &[usize], fitted: Option<&[f64]>, window: usize, doublings: usize) -> Noise {
        let signal = Signal { observed: &self.counts, weights: &self.expected, runs: contigs };
        let window = window.max(self.window(WINDOW_READS));
        let noise = Noise::measure(signal, fitted, window, doublings, 0.0, STRAY);
        Noise { dispersion: noise.dispersion.max(1.0), ..noise }
    }

    /// The running total of the reads that a `profile` predicts, at so much level `per_copy`.
    fn fitted(&self, profile: &candidates::Profile, per_copy: f64) -> Vec<f64> {
        let mut fitted = vec![0.0; self.expected.len()];
        for (bins, copies) in stretches(&profile.edges).zip(&profile.copies) {
            let (before, expected) = (fitted[bins.start], self.expected[bins.start]);
            for bin in bins {
                fitted[bin + 1] = before + (self.expected[bin + 1] - expected) * copies * per_copy;
            }
        }
        fitted
    }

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
