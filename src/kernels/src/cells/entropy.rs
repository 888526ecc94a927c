//! Cell Ranger DNA's objective for the GC curve: the entropy of the corrected coverage.

use super::Cell;
use super::math::ln;
use crate::{Error, require};

/// The lowest value of the published curve.
pub const CURVE_FLOOR: f32 = 0.05;
/// Bars in the histogram for each multiple of the median: narrower than the noise of a 200-read window.
const BARS_PER_MEDIAN: f32 = 25.0;
/// The last bar, at six medians, takes everything higher.
const BARS: usize = 150;

/// For each `[l, q]`, the entropy of the histogram of the windows' corrected coverage over its median.
///
/// The curve is `1 + l·offset + q·offset²`, where `offsets` has each bin's GC less the curve's centre. A
/// window is `window` consecutive bins.
///
/// # Errors
/// If `window` is 0, or there is not one offset for each bin.
pub fn entropies(
    cell: Cell<'_>,
    offsets: &[f32],
    window: usize,
    curves: &[[f32; 2]],
) -> Result<Vec<f64>, Error> {
    require(
        window > 0 && offsets.len() == cell.counts.len(),
        "the entropy needs a window and each bin's GC",
    )?;
    let windows: Vec<[f32; 3]> = (cell.counts.chunks(window).zip(cell.expected.chunks(window)))
        .zip(offsets.chunks(window))
        .map(|((counts, expected), offsets)| {
            let exposure: f32 = expected.iter().sum();
            let moment = |power| expected.iter().zip(offsets).map(|(e, g)| e * g.powi(power)).sum::<f32>();
            [counts.iter().sum(), moment(1), moment(2)].map(|sum| sum / exposure)
        })
        .collect();
    let mut corrected = Vec::new();
    let entropies = curves.iter().map(|[linear, quadratic]| {
        corrected.clear();
        corrected.extend(windows.iter().map(|[coverage, first, second]| {
            coverage / (1.0 + linear * first + quadratic * second).max(CURVE_FLOOR)
        }));
        entropy(&mut corrected)
    });
    Ok(entropies.collect())
}

fn entropy(values: &mut [f32]) -> f64 {
    let total = values.len();
    let median = *values.select_nth_unstable_by_key(total / 2, |value| value.to_bits()).1;
    let mut bars = [0u32; BARS + 1];
    for value in values {
        bars[((*value / median * BARS_PER_MEDIAN + 0.5) as usize).min(BARS)] += 1;
    }
    let shares = bars.iter().filter(|&&bar| bar > 0).map(|&bar| f64::from(bar) / total as f64);
    -shares.map(|share| share * ln(share)).sum::<f64>()
}
