//! Cell Ranger DNA's search for breakpoints, by a Poisson log-likelihood ratio (LLR).
//!
//! With `X` the counts and `E` the expected counts of a stretch, `f = X ln(X / E)`. The LLR of cutting a
//! stretch is `f(left) + f(right) - f(whole)`, which prefix sums give in O(1) time.

use std::collections::BTreeSet;
use std::ops::Range;

use super::math::ln;
use super::{Cell, Sums};
use crate::simd::vectorised;
use crate::{Error, require};

/// The edges of the cell's segments, which include those of the `contigs`.
///
/// Peaks of the LLR within `window` bins are proposed. The weakest are dropped until all reach `threshold`
/// between their neighbours. Then each segment is cut at its best bin for as long as that passes it.
///
/// # Errors
/// If `window` is 0, `threshold` is not positive, or the contigs do not tile the bins.
pub fn segment(
    cell: Cell<'_>,
    contigs: &[usize],
    window: usize,
    threshold: f64,
) -> Result<Vec<usize>, Error> {
    require(window > 0 && threshold > 0.0, "the window and the threshold must be positive")?;
    let (mut sums, mut ratios, mut edges) = (Sums::default(), Vec::new(), vec![0]);
    for (start, contig) in cell.split(contigs)? {
        vectorised(
            #[inline(always)]
            || {
                sums.fill(contig);
                sums.windowed(window, threshold, &mut ratios);
                let mut left = 0;
                let mut ends = prune(&sums, &peaks(&ratios, threshold), threshold);
                ends.reverse();
                while let Some(&right) = ends.last() {
                    if let Some(cut) = sums.best_cut(left, right, threshold, &mut ratios) {
                        ends.push(cut);
                    } else {
                        edges.push(start + right);
                        left = right;
                        ends.pop();
                    }
                }
            },
        );
    }
    Ok(edges)
}

/// The LLR of a cut before each bin and after the last, within `window` bins on either side.
pub fn windowed_ratios(cell: Cell<'_>, window: usize) -> Vec<f64> {
    let mut ratios = Vec::new();
    Sums::of(cell).windowed(window, 0.0, &mut ratios);
    ratios
}

#[inline(always)]
fn fit(counts: f64, expected: f64) -> f64 {
    // The floor makes 0 ln 0 come out as 0, with no branch.
    const FLOOR: f64 = 1e-100;
    counts * ln((counts + FLOOR) / (expected + FLOOR))
}

/// The LLR of a cut, from the counts and the expected counts to its left, then to its right.
#[inline(always)]
fn ratio([x0, e0, x1, e1]: [f64; 4]) -> f64 {
    fit(x0, e0) + fit(x1, e1) - fit(x0 + x1, e0 + e1)
}

impl Sums {
    #[inline(always)]
    fn ratio(&self, left: usize, cut: usize, right: usize) -> f64 {
        let (x, e) = (&self.counts, &self.expected);
        ratio([x[cut] - x[left], e[cut] - e[left], x[right] - x[cut], e[right] - e[cut]])
    }

    #[inline(always)]
    fn windowed(&self, window: usize, threshold: f64, ratios: &mut Vec<f64>) {
        let bins = self.counts.len() - 1;
        let window = window.min(bins);
        ratios.clear();
        ratios.resize(bins + 1, 0.0);
        let whole = (bins + 1).saturating_sub(2 * window);
        for cut in (0..window).chain(window + whole..=bins) {
            ratios[cut] = self.ratio(cut.saturating_sub(window), cut, bins.min(cut + window));
        }
        if whole > 0 {
            let [x0, x1, x2] = [0, window, 2 * window].map(|shift| &self.counts[shift..][..whole]);
            let [e0, e1, e2] = [0, window, 2 * window].map(|shift| &self.expected[shift..][..whole]);
            fill_ratios(&mut ratios[window..][..whole], threshold, |cuts| {
                let [x0, x1, x2, e0, e1, e2] = [x0, x1, x2, e0, e1, e2].map(|sums| &sums[cuts.clone()]);
                #[inline(always)]
                move |i| [x1[i] - x0[i], e1[i] - e0[i], x2[i] - x1[i], e2[i] - e1[i]]
            });
        }
    }

    #[inline(always)]
    fn best_cut(&self, left: usize, right: usize, threshold: f64, ratios: &mut [f64]) -> Option<usize> {
        let (counts, expected) = (&self.counts[left + 1..right], &self.expected[left + 1..right]);
        let (x0, x1, e0, e1) =
            (self.counts[left], self.counts[right], self.expected[left], self.expected[right]);
        let ratios = &mut ratios[..counts.len()];
        let is_open = fill_ratios(ratios, threshold, |cuts| {
            let (x, e) = (&counts[cuts.clone()], &expected[cuts]);
            #[inline(always)]
            move |i| [x[i] - x0, e[i] - e0, x1 - x[i], e1 - e[i]]
        });
        if !is_open {
            return None;
        }
        let (mut best, mut top) = (None, threshold);
        for (cut, &ratio) in (left + 1..).zip(&*ratios) {
            if ratio > top {
                std::hint::cold_path();
                (best, top) = (Some(cut), ratio);
            }
        }
        best
    }
}

/// Writes each cut's LLR, or 0 for a group of cuts that cannot reach `threshold`. Returns whether any can.
///
/// `sides(cuts)(i)` is what [`ratio`] takes for the `i`th of `cuts`. Pearson's χ² bounds the LLR from above,
/// and needs no logarithm.
#[inline(always)]
fn fill_ratios<Sides: Fn(usize) -> [f64; 4]>(
    ratios: &mut [f64],
    threshold: f64,
    sides: impl Fn(Range<usize>) -> Sides,
) -> bool {
    const GROUP: usize = 64;
    let mut is_any_open = false;
    for (first, group) in (0..).step_by(GROUP).zip(ratios.chunks_mut(GROUP)) {
        let (sides, mut is_open) = (sides(first..first + group.len()), false);
        for i in 0..group.len() {
            let [x0, e0, x1, e1] = sides(i);
            is_open |= (x0 * e1 - x1 * e0).powi(2) >= threshold * (x0 + x1) * e0 * e1;
        }
        if is_open {
            is_any_open = true;
            for (i, value) in group.iter_mut().enumerate() {
                *value = ratio(sides(i));
            }
        } else {
            group.fill(0.0);
        }
    }
    is_any_open
}

/// The local maxima above `threshold`, between the first and the last position.
fn peaks(ratios: &[f64], threshold: f64) -> Vec<usize> {
    let last = ratios.len() - 1;
    let is_peak =
        |&at: &usize| ratios[at] > threshold && ratios[at] > ratios[at - 1] && ratios[at] >= ratios[at + 1];
    [0].into_iter().chain((1..last).filter(is_peak)).chain([last]).collect()
}

/// The ends of the segments that are left once the weak `cuts` are dropped, weakest first.
fn prune(sums: &Sums, cuts: &[usize], threshold: f64) -> Vec<usize> {
    let last = cuts.len() - 1;
    let mut before: Vec<usize> = (0..=last).map(|index| index.saturating_sub(1)).collect();
    let mut after: Vec<usize> = (1..=last + 1).collect();
    // The bits of floats that are not negative sort as the floats do.
    let strength = |left: usize, at: usize, right: usize| {
        sums.ratio(cuts[left], cuts[at], cuts[right]).max(0.0).to_bits()
    };
    let mut queue: BTreeSet<(u64, usize)> = (1..last).map(|at| (strength(at - 1, at, at + 1), at)).collect();
    while let Some((_, weakest)) = queue.pop_first().filter(|&(bits, _)| f64::from_bits(bits) < threshold) {
        let (left, right) = (before[weakest], after[weakest]);
        if left > 0 {
            queue.remove(&(strength(before[left], left, weakest), left));
            queue.insert((strength(before[left], left, right), left));
        }
        if right < last {
            queue.remove(&(strength(weakest, right, after[right]), right));
            queue.insert((strength(left, right, after[right]), right));
        }
        (after[left], before[right]) = (right, left);
    }
    std::iter::successors(Some(after[0]), |&at| (at < last).then(|| after[at])).map(|at| cuts[at]).collect()
}
