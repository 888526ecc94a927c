//! The variance function: how far the mean of a stretch strays from its level.
//!
//! At level `m`, a stretch of weight `w` has the variance `dispersion × (m + stray) / w + m² × wave(w)`. The
//! first term is the sampling of reads, and the second is slow bias that nothing has corrected.

use super::{Piece, Signal};

/// The least relative size of waves. No real library is more even, even over chromosomes.
const LEAST_WAVE: f64 = 0.002;
/// The relative size of waves over whole chromosomes, until a sample shows its own.
const USUAL_WAVE: f64 = 0.01;
/// Pairs of windows that a length needs before its variance is measured. Whole contigs need as many.
const FEWEST_PAIRS: usize = 6;
/// Pairs of windows sampled at each length, which measures a variance to about 4%.
const MOST_PAIRS: usize = 2000;
/// The median of a squared normal deviate.
const CHI2_MEDIAN: f64 = 0.455;
/// Squared deviates above this are breakpoints or spikes: three standard deviations.
const CHI2_CUT: f64 = 9.0;
/// The mean of a squared normal deviate below [`CHI2_CUT`].
const CHI2_CUT_MEAN: f64 = 0.973;
/// Degrees of freedom of the heaviest and the lightest tails. What looks heavier still is made of
/// small true events and artefacts, which have states of their own.
const TAIL_RANGE: (f64, f64) = (15.0, 127.0);

/// The noise of one sample or cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The variance of a stretch's mean, times its weight, over its level. It is 1 for Poisson counts.
    pub dispersion: f64,
    /// The weight over which bins share their reads: 0 for counts, and a read's length for depth.
    pub read_length: f64,
    /// The level of misaligned reads, which give even a lost region some noise.
    pub stray: f64,
    /// The weight of the shortest measured stretch.
    pub shortest: f64,
    /// The relative variance that waves add to a stretch of `shortest` weight, and at each doubling.
    pub waves: Vec<f64>,
    /// Degrees of freedom of the Student t that the means follow.
    pub tail: f64,
}

impl Noise {
    /// Measures the noise from pairs of neighbouring windows, of `window` bins and of each doubling.
    ///
    /// A window's variance is that of its half-difference from the next, plus that of the two together. So
    /// the variance at each length is a sum over all longer ones, and neither subclones nor a wrong scale
    /// enter it. `fitted` has running totals of weight × level from a first call, which takes the breakpoints
    /// out of the differences. Without it they pass for waves, so limit the `doublings`.
    pub fn measure(
        signal: Signal<'_>,
        fitted: Option<&[f64]>,
        window: usize,
        doublings: usize,
        read_length: f64,
        stray: f64,
    ) -> Self {
        let (mut squares, mut pooled) = (Vec::new(), Vec::new());
        // Each length's dispersion, and its typical weight × level.
        let mut measured: Vec<(f64, f64)> = Vec::new();
        let window = window.max(1);
        let mut shortest = 0.0;
        for count in std::iter::successors(Some(window), |count| count.checked_mul(2)).take(doublings + 1) {
            if !measured.is_empty() && 2 * count * FEWEST_PAIRS > signal.bins() {
                break;
            }
            let Some((weight, level)) = pair_squares(signal, fitted, count, stray, &mut squares) else {
                break;
            };
            let mean = robust_mean(&squares);
            if mean > 0.0 {
                let independent = signal.bins() / (2 * count);
                pooled.extend(
                    squares.iter().step_by(squares.len().div_ceil(independent.max(1))).map(|x| x / mean),
                );
            }
            if measured.is_empty() {
                shortest = weight;
            }
            // Neighbouring windows share the reads that cross their border, which hides some of the noise.
            measured.push((mean / (1.0 - read_length / (2.0 * weight)).max(0.5), weight * level));
        }
        let dispersion = measured.first().map_or(0.0, |first| first.0);
        let mut waves: Vec<f64> = measured.iter().map(|(own, reads)| (own - dispersion) / reads).collect();
        // Past the longest length, waves are taken to average out as sampling noise does.
        let mut longer = waves.last().map_or(0.0, |last| last / 2.0).max(USUAL_WAVE.powi(2));
        if let Some(fitted) = fitted {
            longer = contig_wave(signal, fitted, dispersion, stray, longer);
        }
        for wave in waves.iter_mut().rev() {
            longer = (longer + *wave / 2.0).max(0.0);
            *wave = longer;
        }
        Self { dispersion, read_length, stray, shortest: shortest.max(1e-9), waves, tail: tail(&pooled) }
    }

    /// The relative variance that waves add to the mean of a stretch of this `weight`.
    pub fn wave(&self, weight: f64) -> f64 {
        let Some(last) = self.waves.len().checked_sub(1) else { return LEAST_WAVE.powi(2) };
        let at = (weight / self.shortest).max(1.0).log2().min(last as f64);
        let (low, high) = (self.waves[at as usize], self.waves[(at as usize + 1).min(last)]);
        (low + at.fract() * (high - low)).max(LEAST_WAVE.powi(2))
    }

    /// The variance that sampling gives the mean of a stretch of this `weight`, over its level.
    pub fn sampling(&self, weight: f64) -> f64 {
        // A stretch shorter than a read still sees all the reads that cross it.
        let span = if self.read_length > 0.0 {
            (weight.powf(1.5) + self.read_length.powf(1.5)).powf(2.0 / 3.0)
        } else {
            weight
        };
        self.dispersion / (span + 1e-9)
    }

    /// The variance of the mean of a stretch of this `weight` at this `level`.
    pub fn variance(&self, level: f64, weight: f64) -> f64 {
        self.sampling(weight) * (level + self.stray) + level * level * self.wave(weight)
    }

    /// Sets the variances and tails of the `pieces` from their weights.
    pub fn describe(&self, pieces: &mut [Piece]) {
        let (mut before, mut wave_before) = (0.0, 0.0);
        for piece in pieces {
            let (weight, wave) = (piece.weight, self.wave(piece.weight));
            (piece.sampling, piece.wave) = (self.sampling(weight), wave);
            (piece.stray, piece.tail) = (self.stray, self.tail);
            // What the two together vary by, beyond what each does alone.
            let both = before + weight;
            let shared =
                both * both * self.wave(both) - before * before * wave_before - weight * weight * wave;
            piece.covariance = (shared / (2.0 * before * weight + 1e-30)).clamp(0.0, wave.min(wave_before));
            (before, wave_before) = (weight, wave);
        }
    }
}

/// Fills `squares` with the dispersion that each pair of windows implies. Returns their mean weight and level.
fn pair_squares<'a>(
    signal: Signal<'a>,
    fitted: Option<&'a [f64]>,
    count: usize,
    stray: f64,
    squares: &mut Vec<f64>,
) -> Option<(f64, f64)> {
    let stride = (signal.bins() / MOST_PAIRS).max(count / 2).max(1);
    let (mut weights, mut reads) = (0.0, 0.0);
    squares.clear();
    for run in signal.runs.windows(2) {
        let starts = (run[1] + 1 - run[0]).saturating_sub(2 * count);
        if starts == 0 {
            continue;
        }
        // Slices of one length, which need no checks of their bounds.
        let shifted = |totals: &'a [f64]| {
            let from = |shift: usize| &totals[run[0] + shift..][..starts];
            [from(0), from(count), from(2 * count)]
        };
        let (weight_totals, observed) = (shifted(signal.weights), shifted(signal.observed));
        let expected = shifted(fitted.unwrap_or(signal.observed));
        let mut first = 0;
        while first < starts {
            let sides = |[a, b, c]: [&[f64]; 3]| [b[first] - a[first], c[first] - b[first]];
            let ([left, right], observed) = (sides(weight_totals), sides(observed));
            let expected = if fitted.is_some() { sides(expected) } else { [0.0; 2] };
            first += stride;
            let own = if fitted.is_some() { expected } else { observed };
            let (own, weight) = (own[0] + own[1], left + right);
            // Lost regions hold only stray reads.
            if left > 0.0 && right > 0.0 && own > 2.0 * stray * weight {
                // The levels' squared difference over its variance, brought to one division.
                let difference = (observed[0] - expected[0]) * right - (observed[1] - expected[1]) * left;
                squares.push(difference * difference / (left * right * (own + stray * weight)));
                (weights, reads) = (weights + weight, reads + own);
            }
        }
    }
    (!squares.is_empty()).then(|| (weights / (2 * squares.len()) as f64, reads / weights))
}

/// The relative variance of whole contigs about their `fitted` levels, shrunk towards the `prior` one.
fn contig_wave(signal: Signal<'_>, fitted: &[f64], dispersion: f64, stray: f64, prior: f64) -> f64 {
    let longest = signal.runs.windows(2).map(|run| run[1] - run[0]).max().unwrap_or(0);
    let (mut squares, mut sampling) = (Vec::new(), 0.0);
    for run in signal.runs.windows(2).filter(|run| 8 * (run[1] - run[0]) > longest) {
        let [observed, weight, expected] =
            [signal.observed, signal.weights, fitted].map(|sum| sum[run[1]] - sum[run[0]]);
        if expected > 2.0 * stray * weight {
            squares.push((observed / expected - 1.0).powi(2));
            sampling += dispersion / expected;
        }
    }
    // The scale was fitted to the contigs, so a few of them say nothing.
    if squares.len() < FEWEST_PAIRS {
        return prior;
    }
    let (count, prior_count) = (squares.len() as f64, FEWEST_PAIRS as f64 / 2.0);
    ((count * robust_mean(&squares) - sampling).max(0.0) + prior_count * prior) / (count + prior_count)
}

/// The mean of squared deviates, without the outliers that breakpoints and spikes make.
fn robust_mean(squares: &[f64]) -> f64 {
    let mut estimate = quantile(squares, 0.5) / CHI2_MEDIAN;
    for _ in 0..3 {
        // Sums that grow side by side, so that no addition waits for the one before.
        let (mut totals, mut counts, cut) = ([0.0; 8], [0.0; 8], CHI2_CUT * estimate);
        let mut add = |squares: &[f64]| {
            for ((total, count), &square) in totals.iter_mut().zip(&mut counts).zip(squares) {
                *total += if square <= cut { square } else { 0.0 };
                *count += if square <= cut { 1.0 } else { 0.0 };
            }
        };
        let (whole, rest) = squares.as_chunks::<8>();
        whole.iter().for_each(|squares| add(squares));
        add(rest);
        estimate = totals.iter().sum::<f64>() / counts.iter().sum::<f64>() / CHI2_CUT_MEAN;
    }
    estimate
}

/// The degrees of freedom of the Student t whose 99th percentile is that of these standardised `squares`.
fn tail(squares: &[f64]) -> f64 {
    // A normal deviate's is 2.576. At this scale a t's is larger by about 1.1 over its degrees of freedom.
    let ratio = if squares.is_empty() { 1.0 } else { quantile(squares, 0.99).sqrt() / 2.576 };
    // Only what lies beyond two standard errors of the percentile counts.
    let excess = ratio - 1.0 - 2.7 / (squares.len() as f64).sqrt();
    (1.1 / excess.max(1e-9)).clamp(TAIL_RANGE.0, TAIL_RANGE.1)
}

/// A histogram finds the few `squares` near the quantile, which is quicker than partitioning them all.
fn quantile(squares: &[f64], share: f64) -> f64 {
    /// Eight bars to each doubling, from 2⁻³² to 2³².
    const BARS: usize = 512;
    // The bits of floats that are not negative sort as the floats do.
    let bar = |square: f64| ((square.to_bits() >> 49) as usize).saturating_sub(8 * (1023 - 32)).min(BARS - 1);
    let mut heights = [0u32; BARS];
    squares.iter().for_each(|&square| heights[bar(square)] += 1);
    let (mut rank, mut chosen) = ((squares.len() as f64 * share) as usize, 0);
    while let Some(rest) = rank.checked_sub(heights[chosen] as usize) {
        (rank, chosen) = (rest, chosen + 1);
    }
    // Every square is written, and only those of the bar are kept, so that no branch has to be guessed.
    let (mut near, mut kept) = (vec![0; heights[chosen] as usize + 1], 0);
    for &square in squares {
        near[kept] = square.to_bits();
        kept += usize::from(bar(square) == chosen);
    }
    f64::from_bits(*near[..kept].select_nth_unstable(rank).1)
}
