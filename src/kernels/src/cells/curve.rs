//! A cell's response to GC and other properties of the bins, as a log-linear Poisson model.

use std::array;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::Cell;
use super::math::{LANES, Lanes, exp, sum, total};
use crate::simd::{Aligned, dispatch, vectorised};
use crate::{Error, require};

/// The properties of a bin that a curve responds to.
pub const TERMS: usize = 8;
/// The most that one step moves the coefficients in all. A longer one overshoots an exponential.
const LONGEST_STEP: f64 = 1.0;
/// Vectors of bins worked on at once, so that all their terms stay in the fastest cache.
const PIECE: usize = 32;
/// Sums that grow side by side, so that no addition waits for the one before.
const AT_ONCE: usize = 4;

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

/// A curve's response to each term.
pub type Coefficients = [f64; TERMS];

/// Writes `exposure × exp(coefficients · terms)` for the bins from `first` on.
#[inline(always)]
pub fn expect(
    exposure: &[f32],
    terms: &Terms<'_>,
    coefficients: &Coefficients,
    first: usize,
    row: &mut [f32],
) {
    let slopes = coefficients.map(|slope| slope as f32);
    vectorised(
        #[inline(always)]
        || {
            let bins = row.len();
            let terms: [&[f32]; TERMS] = array::from_fn(|term| &terms.0[term][first..][..bins]);
            let exposure = &exposure[first..][..bins];
            for bin in 0..bins {
                // In pairs, so that no addition waits long for another.
                let pair = |at: usize| slopes[at] * terms[at][bin] + slopes[at + 1] * terms[at + 1][bin];
                row[bin] = exposure[bin] * exp((pair(0) + pair(2)) + (pair(4) + pair(6)));
            }
        },
    );
}

/// Moves the `coefficients` behind the cell's expected counts by a Newton step, and returns the step's size.
///
/// Each of the `stretches` has a free level, and the prior on the coefficients is normal with these
/// `precisions`.
pub fn improve(
    cell: Cell<'_>,
    terms: &Terms<'_>,
    stretches: &[Range<usize>],
    precisions: &Coefficients,
    coefficients: &mut Coefficients,
) -> f64 {
    let (mut step, mut information) = derivatives(cell, terms, stretches);
    for term in 0..TERMS {
        step[term] -= precisions[term] * coefficients[term];
        information[term][term] = information[term][term].max(0.0) + precisions[term];
    }
    // Gauss-Jordan elimination, which needs no pivoting as the matrix is positive definite.
    for pivot in 0..TERMS {
        for row in (0..TERMS).filter(|&row| row != pivot) {
            let factor = information[row][pivot] / information[pivot][pivot];
            information[row] = array::from_fn(|at| information[row][at] - factor * information[pivot][at]);
            step[row] -= factor * step[pivot];
        }
    }
    let step: Coefficients = array::from_fn(|term| step[term] / information[term][term]);
    let size: f64 = step.iter().map(|part| part.abs()).sum();
    if size.is_finite() {
        let share = (LONGEST_STEP / size).min(1.0);
        coefficients.iter_mut().zip(step).for_each(|(value, part)| *value += share * part);
    }
    size
}

/// The gradient of the log-likelihood in the coefficients, and its information as terms × terms.
///
/// Each stretch has a level of its own, which is profiled out. So a change of copy number between two cannot
/// pass for an effect of GC. Takes O(bins × terms²) time.
fn derivatives(
    cell: Cell<'_>,
    terms: &Terms<'_>,
    stretches: &[Range<usize>],
) -> (Coefficients, [Coefficients; TERMS]) {
    let (mut gradient, mut between) = ([0.0; TERMS], [[0.0; TERMS]; TERMS]);
    let mut squares = [[[0.0; LANES]; TERMS]; TERMS];
    let mut pieces = Aligned([[[0.0; LANES]; PIECE]; 3 + TERMS]);
    let [counts, means, weighted, values @ ..] = &mut pieces.0;
    vectorised(
        #[inline(always)]
        || {
            for bins in stretches {
                let (first, stretch) = (bins.start, cell.slice(bins.clone()));
                let reads = sum(stretch.counts);
                if reads <= 0.0 {
                    continue;
                }
                let level = (reads / sum(stretch.expected)) as f32;
                let (mut observed, mut fitted) = ([[0.0; LANES]; TERMS], [[0.0; LANES]; TERMS]);
                for start in (0..stretch.counts.len()).step_by(PIECE * LANES) {
                    let end = stretch.counts.len().min(start + PIECE * LANES);
                    let size = load(counts, &stretch.counts[start..end]);
                    load(means, &stretch.expected[start..end]);
                    means[..size].as_flattened_mut().iter_mut().for_each(|mean| *mean *= level);
                    for (piece, term) in values.iter_mut().zip(terms.0) {
                        load(piece, &term[first + start..first + end]);
                    }
                    add_products(&mut observed, &counts[..size], values);
                    add_products(&mut fitted, &means[..size], values);
                    for row in 0..TERMS {
                        let factors = means[..size].as_flattened().iter().zip(values[row].as_flattened());
                        for (product, (mean, value)) in weighted.as_flattened_mut().iter_mut().zip(factors) {
                            *product = mean * value;
                        }
                        let columns = (row + 1).next_multiple_of(AT_ONCE);
                        add_products(&mut squares[row][..columns], &weighted[..size], values);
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
    let lower = |row: usize, column: usize| total(squares[row][column]) - between[row][column];
    (gradient, array::from_fn(|row| array::from_fn(|column| lower(row.max(column), row.min(column)))))
}

/// Copies `values` into `piece`, padded with zeros to whole vectors, and returns how many those are.
#[inline(always)]
fn load(piece: &mut [Lanes; PIECE], values: &[f32]) -> usize {
    let size = values.len().div_ceil(LANES);
    piece[size - 1] = [0.0; LANES];
    piece.as_flattened_mut()[..values.len()].copy_from_slice(values);
    size
}

/// Adds to each of `sums` the products of `left` with that term's values.
#[inline(always)]
fn add_products(sums: &mut [Lanes], left: &[Lanes], terms: &[[Lanes; PIECE]]) {
    dispatch(Products { sums, left, terms });
}

struct Products<'a> {
    sums: &'a mut [Lanes],
    left: &'a [Lanes],
    terms: &'a [[Lanes; PIECE]],
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let groups = self.sums.as_chunks_mut::<AT_ONCE>().0.iter_mut();
        for (sums, terms) in groups.zip(self.terms.as_chunks::<AT_ONCE>().0) {
            for part in 0..LANES / S::F32_LANES {
                let vector = |lanes: &Lanes| S::as_simd_f32s(lanes).0[part];
                let mut results = sums.each_ref().map(vector);
                for (index, left) in self.left.iter().enumerate().take(PIECE) {
                    for (result, term) in results.iter_mut().zip(terms) {
                        *result = simd.add_f32s(*result, simd.mul_f32s(vector(left), vector(&term[index])));
                    }
                }
                for (sum, result) in sums.iter_mut().zip(results) {
                    S::as_mut_simd_f32s(sum).0[part] = result;
                }
            }
        }
    }
}
