//! Measures of how evenly a cell's reads lie.

use super::{Cell, Sums, math, require_tiling, stretches};
use crate::Error;

/// The MAPD of Poisson counts with a mean of 1: √2 times the normal distribution's median deviation.
const POISSON_MAPD: f64 = 0.6745 * std::f64::consts::SQRT_2;
/// Reads that a window needs. With fewer, most steps are equal and their median says nothing.
const FEWEST_READS: f64 = 3.0;

/// The relative noise from one `window` of bins to the next that is surely beyond Poisson.
///
/// # Errors
/// If the contigs do not tile the bins.
pub fn unevenness(cell: Cell<'_>, contigs: &[usize], window: usize) -> Result<f64, Error> {
    require_tiling(contigs, cell.counts.len())?;
    let noise = Sums::of(cell).noise(contigs, None, window, 0);
    // Four standard errors of a dispersion measured in that many windows.
    let chance = 1.0 + 4.0 * (noise.shortest / math::sum(cell.expected)).sqrt();
    Ok(((noise.dispersion - chance).max(0.0) / noise.shortest).sqrt())
}

/// `[raw_mapd, mapd, raw_dimapd, dimapd]`, before and after correction, or NaN with too few windows or reads.
///
/// MAPD is the median absolute deviation of the differences between neighbouring `windows`, over their mean.
/// DIMAPD is that over the MAPD of Poisson counts. `bases` has those before each bin.
///
/// # Errors
/// If the windows do not tile the bins.
pub fn mapds(cell: Cell<'_>, windows: &[usize], bases: &[i64]) -> Result<[f64; 4], Error> {
    require_tiling(windows, cell.counts.len().min(bases.len().saturating_sub(1)))?;
    let grouped = cell.grouped(windows);
    let reads = math::sum(&grouped.counts) / grouped.counts.len() as f64;
    if windows.len() < 3 || reads < FEWEST_READS {
        return Ok([f64::NAN; 4]);
    }
    let sizes: Vec<f32> =
        stretches(windows).map(|bins| (bases[bins.end] - bases[bins.start]) as f32).collect();
    let [raw, corrected] = [&sizes, &grouped.expected].map(|weights| {
        let levels: Vec<f32> =
            grouped.counts.iter().zip(weights).map(|(count, weight)| count / weight).collect();
        let mut steps: Vec<f32> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let middle = median(&mut steps);
        steps.iter_mut().for_each(|step| *step = (*step - middle).abs());
        f64::from(median(&mut steps)) * levels.len() as f64 / math::sum(&levels)
    });
    let scale = reads.sqrt() / POISSON_MAPD;
    Ok([raw, corrected, raw * scale, corrected * scale])
}

fn median(values: &mut [f32]) -> f32 {
    let is_odd = values.len() % 2 == 1;
    let (lower, middle, _) = values.select_nth_unstable_by(values.len() / 2, f32::total_cmp);
    if is_odd { *middle } else { lower.iter().fold(f32::MIN, |a, &b| a.max(b)).midpoint(*middle) }
}
