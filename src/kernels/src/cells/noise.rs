//! How much noisier a cell is than Poisson, and spikes that no noise model explains.

use super::{Cell, Sums};
use crate::simd::vectorised;
use crate::{Error, require};

/// More pairs than this add time but no precision.
const MOST_PAIRS: usize = 4096;
/// The share of the pairs that count. The largest differences may be changes of copy number.
const KEPT: f64 = 0.9;
/// The mean of that share of a χ² with one degree of freedom.
const KEPT_MEAN: f64 = 0.623;
/// With fewer pairs there is no estimate.
const FEWEST_PAIRS: usize = 10;

/// The variance over the mean of the counts, summed over each of `windows` bins. NaN if there are too few.
///
/// Two neighbouring windows of one stretch split their reads binomially, whatever their copy number. The
/// result is the trimmed mean of that split's squared z-score.
///
/// # Errors
/// If a window is 0, or the edges do not tile the bins.
pub fn dispersions(cell: Cell<'_>, edges: &[usize], windows: &[usize]) -> Result<Vec<f64>, Error> {
    require(!windows.contains(&0), "a window must be positive")?;
    let mut squares = vec![Vec::new(); windows.len()];
    let mut sums = Sums::default();
    for (_, stretch) in cell.split(edges)? {
        sums.fill(stretch);
        let (x, e) = (&sums.counts, &sums.expected);
        for (&window, squares) in windows.iter().zip(&mut squares) {
            let step = (window / 4).max(cell.counts.len() / MOST_PAIRS).max(1);
            for cut in (window..x.len().saturating_sub(window)).step_by(step) {
                let (x0, x1) = (x[cut] - x[cut - window], x[cut + window] - x[cut]);
                let (e0, e1) = (e[cut] - e[cut - window], e[cut + window] - e[cut]);
                let variance = (x0 + x1) * e0 * e1;
                if variance > 0.0 {
                    squares.push((x0 * e1 - x1 * e0).powi(2) / variance);
                }
            }
        }
    }
    Ok(squares.into_iter().map(trimmed_mean).collect())
}

fn trimmed_mean(mut squares: Vec<f64>) -> f64 {
    if squares.len() < FEWEST_PAIRS {
        return f64::NAN;
    }
    let kept = (squares.len() as f64 * KEPT) as usize;
    squares.select_nth_unstable_by_key(kept, |square| square.to_bits()).0.iter().sum::<f64>()
        / kept as f64
        / KEPT_MEAN
}

/// Lowers each count that towers over both neighbours and over its `expected` count, which has to be on the
/// scale of the counts. With `m` the most that those three predict, the limit is `2m + 4√(dispersion × m)`.
pub fn clip_spikes(counts: &mut [f32], expected: &[f32], dispersion: f32) {
    vectorised(
        #[inline(always)]
        || {
            let mut levels = vec![1.0; counts.len() + 2];
            for ((level, count), expected) in levels[1..].iter_mut().zip(&*counts).zip(expected) {
                *level = (count / expected).max(1.0);
            }
            for ((count, expected), (left, right)) in
                counts.iter_mut().zip(expected).zip(levels.iter().zip(&levels[2..]))
            {
                let mean = expected * left.max(*right);
                *count = count.min(2.0 * mean + 4.0 * (dispersion * mean.max(1.0)).sqrt());
            }
        },
    );
}
