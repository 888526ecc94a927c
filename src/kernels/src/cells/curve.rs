//! A cell's response to GC and other properties of the bins, as a log-linear Poisson model.

use rayon::prelude::*;

use super::Cell;
use super::math::{dot, exp};
use crate::simd::vectorised;
use crate::{Error, require};

/// Bins worked on at once, so that all their terms stay in the fastest cache.
const PIECE: usize = 768;
const ONES: [f32; PIECE] = [1.0; PIECE];

/// Writes `exposure × exp(coefficients · terms)` for each cell.
///
/// `terms` is terms × bins, `coefficients` cells × terms, and `expected` cells × bins.
///
/// # Errors
/// If the shapes do not fit.
pub fn expect(
    exposure: &[f32],
    terms: &[f32],
    coefficients: &[f64],
    expected: &mut [f32],
) -> Result<(), Error> {
    let bins = exposure.len();
    require(bins > 0 && !terms.is_empty() && terms.len().is_multiple_of(bins), "each term needs every bin")?;
    let width = terms.len() / bins;
    require(coefficients.len() * bins == expected.len() * width, "each term needs a coefficient")?;
    expected.par_chunks_mut(bins).zip(coefficients.par_chunks(width)).for_each(|(row, coefficients)| {
        vectorised(
            #[inline(always)]
            || {
                for (start, piece) in (0..).step_by(PIECE).zip(row.chunks_mut(PIECE)) {
                    piece.fill(0.0);
                    for (term, &coefficient) in terms.chunks(bins).zip(coefficients) {
                        for (sum, value) in piece.iter_mut().zip(&term[start..]) {
                            *sum += coefficient as f32 * value;
                        }
                    }
                    for (value, exposure) in piece.iter_mut().zip(&exposure[start..]) {
                        *value = exposure * exp(*value);
                    }
                }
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
pub fn derivatives(cell: Cell<'_>, terms: &[f32], edges: &[usize]) -> Result<(Vec<f64>, Vec<f64>), Error> {
    let bins = cell.counts.len();
    require(bins > 0 && terms.len().is_multiple_of(bins), "each term needs every bin")?;
    let terms: Vec<&[f32]> = terms.chunks(bins).collect();
    let width = terms.len();
    let (mut gradient, mut information) = (vec![0.0; width], vec![0.0; width * width]);
    let mut moments = Moments::new(width);
    for (start, stretch) in cell.split(edges)? {
        vectorised(
            #[inline(always)]
            || moments.measure(stretch, &terms, start),
        );
        let Moments { reads, exposure, observed, first, second } = &moments;
        let level = reads / exposure;
        for row in 0..width {
            gradient[row] += observed[row] - level * first[row];
            for column in 0..=row {
                let centred = second[row * width + column] - first[row] * first[column] / exposure;
                information[row * width + column] += level * centred;
                information[column * width + row] = information[row * width + column];
            }
        }
    }
    Ok((gradient, information))
}

/// Sums over one stretch: of the terms weighted by the counts, and by the expected counts.
struct Moments {
    reads: f64,
    exposure: f64,
    observed: Vec<f64>,
    first: Vec<f64>,
    second: Vec<f64>,
}

impl Moments {
    fn new(width: usize) -> Self {
        let zeros = |length| vec![0.0; length];
        Self {
            reads: 0.0,
            exposure: 0.0,
            observed: zeros(width),
            first: zeros(width),
            second: zeros(width * width),
        }
    }

    #[inline(always)]
    fn measure(&mut self, stretch: Cell<'_>, terms: &[&[f32]], start: usize) {
        (self.reads, self.exposure) = (0.0, f64::MIN_POSITIVE);
        for sums in [&mut self.observed, &mut self.first, &mut self.second] {
            sums.fill(0.0);
        }
        let mut weighted = [0.0; PIECE];
        let pieces = stretch.counts.chunks(PIECE).zip(stretch.expected.chunks(PIECE));
        for (start, (counts, expected)) in (start..).step_by(PIECE).zip(pieces) {
            let size = counts.len();
            self.reads += dot(counts, &ONES[..size]);
            self.exposure += dot(expected, &ONES[..size]);
            for (row, term) in terms.iter().enumerate() {
                let term = &term[start..start + size];
                self.observed[row] += dot(counts, term);
                self.first[row] += dot(expected, term);
                for ((product, expected), value) in weighted.iter_mut().zip(expected).zip(term) {
                    *product = expected * value;
                }
                for (column, other) in terms[..=row].iter().enumerate() {
                    self.second[row * terms.len() + column] +=
                        dot(&weighted[..size], &other[start..start + size]);
                }
            }
        }
    }
}
