//! The best partition of windows by depth and alleles together, with no regard to copy numbers.

use rayon::prelude::*;

use crate::simd::vectorised;
use crate::{Error, require};

/// Each window's normal value with its precision, and its row of log-likelihoods, which may be empty.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    /// The values.
    pub values: &'a [f64],
    /// One over their variances.
    pub precisions: &'a [f64],
    /// Windows × columns.
    pub curves: &'a [f64],
}

/// The first window of each of the likeliest segments, at `penalty` nats each. None crosses the `runs`.
///
/// A segment has its own mean and its own column of the curves. It takes O(windows × longest run) time.
///
/// # Errors
/// If the lengths disagree, or the runs do not tile the windows.
pub fn partition(windows: Windows, runs: &[usize], penalty: f64) -> Result<Vec<usize>, Error> {
    let count = windows.values.len();
    let width = windows.curves.len() / count.max(1);
    let is_whole = windows.precisions.len() == count && windows.curves.len() == count * width;
    require(is_whole, "each window needs its precision and its curve")?;
    require(runs.is_sorted() && runs.last() == Some(&count), "the runs must tile the windows")?;
    let starts = runs.par_windows(2).flat_map_iter(|run| {
        let own = Windows {
            values: &windows.values[run[0]..run[1]],
            precisions: &windows.precisions[run[0]..run[1]],
            curves: &windows.curves[run[0] * width..run[1] * width],
        };
        let starts = vectorised(
            #[inline(always)]
            || best_starts(own, width, penalty),
        );
        starts.into_iter().rev().map(|start| run[0] + start)
    });
    Ok(starts.collect())
}

/// A segment that is still open, with the best score before it and its sums so far.
struct Open {
    start: usize,
    before: f64,
    total: f64,
    precision: f64,
    curve: Vec<f64>,
    score: f64,
}

/// The starts within one run, the last first.
#[inline(always)]
fn best_starts(windows: Windows, width: usize, penalty: f64) -> Vec<usize> {
    let (mut open, mut sources, mut best) = (Vec::new(), Vec::new(), 0.0);
    for (at, (value, precision)) in windows.values.iter().zip(windows.precisions).enumerate() {
        let curve = vec![0.0; width];
        open.push(Open { start: at, before: best, total: 0.0, precision: 0.0, curve, score: 0.0 });
        let (mut top, mut source) = (f64::NEG_INFINITY, at);
        for segment in &mut open {
            segment.total += value * precision;
            segment.precision += precision;
            let alleles = add_and_peak(&mut segment.curve, &windows.curves[at * width..][..width]);
            segment.score =
                segment.before + segment.total.powi(2) / (2.0 * segment.precision + 1e-30) + alleles;
            if segment.score > top {
                (top, source) = (segment.score, segment.start);
            }
        }
        best = top - penalty;
        sources.push(source);
        // A start that is over a penalty behind can never win again.
        open.retain(|segment| segment.score >= best);
    }
    let before = |&end: &usize| Some(sources[end.checked_sub(1)?]);
    std::iter::successors(before(&sources.len()), before).collect()
}

/// Adds `row` to `sums`, and returns the highest of them, or 0 if there is none.
#[inline(always)]
fn add_and_peak(sums: &mut [f64], row: &[f64]) -> f64 {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    let mut peaks = [sums.first().copied().unwrap_or(0.0); 8];
    let (chunks, rest) = sums.as_chunks::<8>();
    for chunk in chunks {
        peaks.iter_mut().zip(chunk).for_each(|(peak, &sum)| *peak = if sum > *peak { sum } else { *peak });
    }
    peaks.iter().chain(rest).copied().fold(f64::NEG_INFINITY, f64::max)
}
