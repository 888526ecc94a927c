//! The bias that cells share, in bands of length. A band is the difference of two moving means.

use rayon::prelude::*;

use crate::simd::vectorised;
use crate::{Error, require};

/// Standard deviations of noise beyond which a bias is no ordinary one, and is hardly shrunk.
const OUTLIER_DEVIATIONS: f64 = 3.5;
/// Bins that a thread takes at once, so that all their bands stay in its cache.
const TILE: usize = 1024;

/// Reads and those expected, as running totals that stay level for `margin` bins beyond each end.
pub struct Tally<'a> {
    totals: [Vec<f64>; 2],
    margin: usize,
    widths: &'a [usize],
}

impl<'a> Tally<'a> {
    /// Each band lies between two of the odd `widths`.
    ///
    /// # Errors
    /// If there are no bins or no band, or the slices differ in length.
    pub fn new(observed: &[f64], expected: &[f64], widths: &'a [usize]) -> Result<Self, Error> {
        let is_whole = !observed.is_empty() && observed.len() == expected.len() && widths.len() > 1;
        require(is_whole, "a tally needs two widths, and both numbers for each bin")?;
        let margin = widths.iter().fold(0, |most, width| most.max(width / 2)).min(observed.len());
        let running = |values: &[f64]| {
            let (mut totals, mut total) = (Vec::with_capacity(values.len() + 2 * margin + 1), 0.0);
            totals.resize(margin + 1, 0.0);
            totals.extend(values.iter().map(|value| {
                total += value;
                total
            }));
            totals.resize(totals.len() + margin, total);
            totals
        };
        Ok(Self { totals: rayon::join(|| running(observed), || running(expected)).into(), margin, widths })
    }

    fn bins(&self) -> usize {
        self.totals[0].len() - 2 * self.margin - 1
    }

    /// Observed over expected in the `width` bins around each of a tile's, and its Poisson variance.
    #[inline(always)]
    fn smoothed(&self, first: usize, bins: usize, width: usize) -> [Vec<f64>; 2] {
        let reach = (width / 2).min(self.margin);
        let [observed, expected] = self.totals.each_ref().map(|totals| {
            [self.margin - reach, self.margin + reach + 1].map(|shift| &totals[first + shift..][..bins])
        });
        let (mut ratios, mut variances) = (vec![0.0; bins], vec![0.0; bins]);
        for bin in 0..bins {
            // One read of padding makes the ratio 1 where nothing is expected.
            variances[bin] = 1.0 / ((expected[1][bin] - expected[0][bin]).max(0.0) + 1.0);
            ratios[bin] = ((observed[1][bin] - observed[0][bin]).max(0.0) + 1.0) * variances[bin];
        }
        [ratios, variances]
    }

    /// The values of one `band` in a tile, and their Poisson variance. `fine` moves on to the next width.
    #[inline(always)]
    fn band(&self, first: usize, band: usize, fine: &mut [Vec<f64>; 2]) -> [Vec<f64>; 2] {
        let wide = self.smoothed(first, fine[0].len(), self.widths[band + 1]);
        let [mut values, mut variances] = std::mem::replace(fine, wide);
        for (value, wide) in values.iter_mut().zip(&fine[0]) {
            *value -= wide;
        }
        for (variance, wide) in variances.iter_mut().zip(&fine[1]) {
            *variance = (*variance - wide).max(1e-12);
        }
        [values, variances]
    }

    /// For each band, the variance of the bias and the dispersion of the noise.
    ///
    /// What this tally and that of `other` cells agree on is bias, and the rest is noise.
    ///
    /// # Errors
    /// If the two differ in their bins or widths.
    pub fn compared(&self, other: &Self) -> Result<Vec<[f64; 2]>, Error> {
        require(self.bins() == other.bins() && self.widths == other.widths, "the tallies must match")?;
        let compare = |band: usize| {
            let mut squares = [(); 3].map(|()| Vec::with_capacity(self.bins()));
            for first in (0..self.bins()).step_by(TILE) {
                let bins = TILE.min(self.bins() - first);
                let [[a, noise_a], [b, noise_b]] = [self, other]
                    .map(|own| own.band(first, band, &mut own.smoothed(first, bins, own.widths[band])));
                squares[0].extend(a.iter().zip(&b).map(|(a, b)| (a + b).powi(2)));
                squares[1].extend(a.iter().zip(&b).map(|(a, b)| (a - b).powi(2)));
                let ([_, gaps, scaled], noises) = (&mut squares, noise_a.iter().zip(&noise_b));
                scaled.extend(gaps[first..].iter().zip(noises).map(|(gap, (a, b))| gap / (a + b)));
            }
            let [sums, gaps, scaled] = squares.map(robust_variance);
            [((sums - gaps) / 4.0).max(0.0), scaled.max(1.0)]
        };
        Ok((0..self.widths.len() - 1).into_par_iter().map(compare).collect())
    }

    /// The bias of each bin, where each band is shrunk by the share of noise that its one of `priors` implies.
    ///
    /// # Errors
    /// If a band has no prior.
    pub fn shrunk(&self, priors: &[[f64; 2]]) -> Result<Vec<f64>, Error> {
        require(priors.len() + 1 == self.widths.len(), "each band needs its prior")?;
        let mut biases = vec![1.0; self.bins()];
        biases.par_chunks_mut(TILE).enumerate().for_each(|(tile, biases)| {
            vectorised(
                #[inline(always)]
                || {
                    let mut fine = self.smoothed(tile * TILE, biases.len(), self.widths[0]);
                    for (band, &[variance, dispersion]) in priors.iter().enumerate() {
                        let [values, poisson] = self.band(tile * TILE, band, &mut fine);
                        for ((bias, value), poisson) in biases.iter_mut().zip(values).zip(poisson) {
                            let noise = dispersion * poisson;
                            // Bias has heavy tails: a value that noise cannot explain has its own variance.
                            let own = (value * value - OUTLIER_DEVIATIONS.powi(2) * noise).max(variance);
                            *bias += value * own / (own + noise);
                        }
                    }
                },
            );
        });
        Ok(biases)
    }
}

/// The mean of the `squares` without the largest 2%, scaled to suit a normal distribution.
fn robust_variance(mut squares: Vec<f64>) -> f64 {
    let kept = ((0.98 * squares.len() as f64) as usize).max(1);
    squares.select_nth_unstable_by_key(kept - 1, |square| square.to_bits());
    squares[..kept].iter().sum::<f64>() / kept as f64 / 0.874
}
