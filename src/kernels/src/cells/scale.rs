//! The likelihood of each ploidy, from how near to integers it puts a cell's segments.

use std::f32::consts::TAU;

use super::math::{exp, ln, round};
use crate::simd::vectorised;

/// A segment's `[level, variance, weight]`, with the level relative to the cell's mean.
pub type Level = [f32; 3];

/// What a segment's copy number may look like, other than through counting noise.
#[derive(Clone, Copy)]
pub struct Lattice {
    /// The relative standard deviation of a level.
    pub unevenness: f32,
    /// The share of segments that lie anywhere.
    pub outliers: f32,
    /// The share of segments with an odd copy number: a half, unless the genome has just doubled.
    pub odd: f32,
}

/// For each ploidy, the weighted log-likelihood ratio of the `levels` against lying anywhere.
///
/// At ploidy `P`, level `r` lies about an integer with variance `P²(variance + unevenness² max(r, ½)²)`.
pub fn log_likelihoods(levels: &[Level], ploidies: &[f32], lattice: Lattice) -> Vec<f64> {
    let Lattice { unevenness, outliers, odd } = lattice;
    let mut sums = vec![0.0; ploidies.len()];
    vectorised(
        #[inline(always)]
        || {
            for &[level, variance, weight] in levels {
                let spread = (variance + (unevenness * level.max(0.5)).powi(2)).sqrt();
                for (sum, &ploidy) in sums.iter_mut().zip(ploidies) {
                    // At this width the peaks have merged, and wider ones would need more of them.
                    let sharpness = 1.0 / (ploidy * spread).min(0.8);
                    let from_even = (level * ploidy - 2.0 * round(0.5 * level * ploidy)).abs();
                    let evens = peak(from_even * sharpness) + peak((2.0 - from_even) * sharpness);
                    let odds = peak((1.0 - from_even) * sharpness) + peak((1.0 + from_even) * sharpness);
                    let density = ((1.0 - odd) * evens + odd * odds) * sharpness * (2.0 / TAU.sqrt());
                    *sum += f64::from(weight) * ln(f64::from((1.0 - outliers) * density + outliers));
                }
            }
        },
    );
    sums
}

#[inline(always)]
fn peak(z: f32) -> f32 {
    exp(-0.5 * z * z)
}
