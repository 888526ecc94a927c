//! The likelihood of each ploidy, from how near to integers it puts a cell's segments.

use std::f32::consts::TAU;

use super::math::{exp, ln, round};
use crate::simd::vectorised;

/// A segment's `[level, variance, weight]`, with the level relative to the cell's mean.
pub type Level = [f32; 3];

/// For each ploidy, the weighted log-likelihood ratio of the `levels` against lying anywhere.
///
/// At ploidy `P`, level `r` lies about an integer with variance `P²(variance + unevenness² max(r, ½)²)`, unless
/// it is among the share of `outliers`, which lie anywhere.
pub fn log_likelihoods(levels: &[Level], ploidies: &[f32], unevenness: f32, outliers: f32) -> Vec<f64> {
    let mut sums = vec![0.0; ploidies.len()];
    vectorised(
        #[inline(always)]
        || {
            for &[level, variance, weight] in levels {
                let spread = (variance + (unevenness * level.max(0.5)).powi(2)).sqrt();
                for (sum, &ploidy) in sums.iter_mut().zip(ploidies) {
                    // At this width the peaks have merged, and wider ones would need more of them.
                    let sharpness = 1.0 / (ploidy * spread).min(0.6);
                    let offset = (level * ploidy - round(level * ploidy)).abs();
                    let near = peak(offset * sharpness) + peak((1.0 - offset) * sharpness);
                    let far = peak((1.0 + offset) * sharpness) + peak((2.0 - offset) * sharpness);
                    let density = (near + far) * sharpness / TAU.sqrt();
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
