//! A cell's response to GC and other properties of the bins, as a log-linear Poisson model.

use std::array;

use rayon::prelude::*;

use super::Cell;
use super::math::{LANES, Lanes, exp, sum, total};
use crate::simd::vectorised;
use crate::{Error, require};

/// The properties of a bin that a curve responds to.
pub const TERMS: usize = 8;
/// Vectors of bins worked on at once, so that all their terms stay in the fastest cache.
const PIECE: usize = 32;

/// Each term's value in every bin.
pub struct Terms<'a>([&'a [f32]; TERMS]);

impl<'a> Terms<'a> {
    /// Takes a matrix of [`TERMS`] × `bins`.
    ///
    /// # Errors
    /// If it has another shape, or no bins.
    pub fn new(values: &'a [f32], bins: usize) -> Result<Self, Error> {
        require(bins > 0 && values.len() == TERMS * bins, "a curve needs 8 terms for each bin")?;
        Ok(Self(array::from_fn(|term| &values[term * bins..][..bins])))
    }
}

/// Writes each cell's `exposure × exp(coefficients · terms)`, scaled to sum to its `reads`.
///
/// `coefficients` is cells × terms, and `expected` cells × bins.
///
/// # Errors
/// If the shapes do not fit.
pub fn expect(
    exposure: &[f32],
    terms: &Terms<'_>,
    coefficients: &[f64],
    reads: &[f64],
    expected: &mut [f32],
) -> Result<(), Error> {
    let bins = terms.0[0].len();
    let fits = exposure.len() == bins && expected.len() == reads.len() * bins;
    require(fits && coefficients.len() == reads.len() * TERMS, "each cell needs its reads and coefficients")?;
    let cells = expected.par_chunks_mut(bins).zip(coefficients.par_chunks(TERMS)).zip(reads);
    cells.for_each(|((row, coefficients), reads)| {
        let slopes: [f32; TERMS] = array::from_fn(|term| coefficients[term] as f32);
        vectorised(
            #[inline(always)]
            || {
                for (start, piece) in (0..).step_by(PIECE * LANES).zip(row.chunks_mut(PIECE * LANES)) {
                    piece.fill(0.0);
                    for (term, slope) in terms.0.iter().zip(slopes) {
                        for (sum, value) in piece.iter_mut().zip(&term[start..]) {
                            *sum += slope * value;
                        }
                    }
                    for (value, exposure) in piece.iter_mut().zip(&exposure[start..]) {
                        *value = exposure * exp(*value);
                    }
                }
                let scale = (reads / sum(row)) as f32;
                row.iter_mut().for_each(|value| *value *= scale);
            },
        );
    });
    Ok(())
}

/// The gradient of the log-likelihood in the coefficients, and its information as terms × terms.
///
/// Each stretch between `edges` has a level of its own, which is profiled out. So a change of copy number
/// at an edge cannot pass for an effect of GC. Takes O(bins × terms²) time.
///
/// # Errors
/// If the shapes or the edges do not fit.
pub fn derivatives(
    cell: Cell<'_>,
    terms: &Terms<'_>,
    edges: &[usize],
) -> Result<(Vec<f64>, Vec<f64>), Error> {
    require(terms.0[0].len() == cell.counts.len(), "each term needs every bin")?;
    let stretches = cell.split(edges)?;
    let (mut gradient, mut between) = (vec![0.0; TERMS], [[0.0; TERMS]; TERMS]);
    let mut squares = [[[0.0; LANES]; TERMS]; TERMS];
    let [mut counts, mut means, mut weighted] = [[[0.0; LANES]; PIECE]; 3];
    let mut values = [[[0.0; LANES]; PIECE]; TERMS];
    vectorised(
        #[inline(always)]
        || {
            for (first, stretch) in stretches {
                let reads = sum(stretch.counts);
                if reads <= 0.0 {
                    continue;
                }
                let level = (reads / sum(stretch.expected)) as f32;
                let (mut observed, mut fitted) = ([[0.0; LANES]; TERMS], [[0.0; LANES]; TERMS]);
                for start in (0..stretch.counts.len()).step_by(PIECE * LANES) {
                    let end = stretch.counts.len().min(start + PIECE * LANES);
                    let size = load(&mut counts, &stretch.counts[start..end]);
                    load(&mut means, &stretch.expected[start..end]);
                    means[..size].as_flattened_mut().iter_mut().for_each(|mean| *mean *= level);
                    for row in 0..TERMS {
                        load(&mut values[row], &terms.0[row][first + start..first + end]);
                        add_products(&mut observed[row], &counts[..size], &values[row]);
                        add_products(&mut fitted[row], &means[..size], &values[row]);
                        let factors = means[..size].as_flattened().iter().zip(values[row].as_flattened());
                        for (product, (mean, value)) in weighted.as_flattened_mut().iter_mut().zip(factors) {
                            *product = mean * value;
                        }
                        for column in 0..=row {
                            add_products(&mut squares[row][column], &weighted[..size], &values[column]);
                        }
                    }
                }
                let fitted = fitted.map(total);
                for row in 0..TERMS {
                    gradient[row] += total(observed[row]) - fitted[row];
                    for column in 0..=row {
                        between[row][column] += fitted[row] * fitted[column] / reads;
                    }
                }
            }
        },
    );
    let information = (0..TERMS * TERMS).map(|index| {
        let (row, column) = ((index / TERMS).max(index % TERMS), (index / TERMS).min(index % TERMS));
        total(squares[row][column]) - between[row][column]
    });
    Ok((gradient, information.collect()))
}

/// Copies `values` into `piece`, padded with zeros to whole vectors, and returns how many those are.
#[inline(always)]
fn load(piece: &mut [Lanes; PIECE], values: &[f32]) -> usize {
    let size = values.len().div_ceil(LANES);
    piece[size - 1] = [0.0; LANES];
    piece.as_flattened_mut()[..values.len()].copy_from_slice(values);
    size
}

#[inline(always)]
fn add_products(sums: &mut Lanes, left: &[Lanes], right: &[Lanes]) {
    let mut result = *sums;
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            result[lane] += left[lane] * right[lane];
        }
    }
    *sums = result;
}
