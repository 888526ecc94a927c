"""Fits bias to a sample whose copy number is unknown, from the contrasts between neighbouring windows.

Bins are paired, the pairs are paired, and so on, as in a Haar transform. The two halves of a window share
their copy number unless a breakpoint lies in it, so their ratio shows bias alone. That leaves each segment's
level free with no need to find the segments: the few windows with a breakpoint are outliers. Each window
size counts by its own scatter, so neither waves nor a tumour's many events pass for precise evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

import numpy as np

from depthcall import _core
from depthcall.genome.axis import Floats, Ints
from depthcall.model.noise import CHI2_MEDIAN

# Degrees of freedom of the contrasts' t distribution: few, so that a breakpoint has next to no pull.
_TAIL_DOF = 5
# Fewest contrasts of one window size from which their scatter can be measured.
_FEWEST_CONTRASTS = 12
# Most contrasts of one window size that are used. More only slow the fit of a few dozen coefficients.
_MOST_CONTRASTS = 16_000
# Most Newton steps. Strong GC bias takes about five.
_MOST_STEPS = 10
# Change of the fitted log bias, as a standard deviation, below which a further step changes no call.
_CONVERGED = 2e-3
# A squared deviate counts up to this (three standard deviations), so that outliers do not set a variance.
CHI2_CAP = 9.0
# The mean of a squared normal deviate with that cap.
CHI2_CAPPED_MEAN = 0.995
# Share of the bins, the deepest, that have no say in how the variance is made up.
_DEEPEST_SHARE = 0.1
# The least relative variance, which keeps the weights of noiseless depth finite.
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True)
class Terms:
    """What may explain bias: terms × bins, and the prior standard deviation of each term's coefficient."""

    values: Floats
    spreads: Floats

    @classmethod
    def of(cls, values: Floats | Sequence[Floats], spread: float | Floats) -> "Terms":
        return cls(np.asarray(values, np.float32), np.broadcast_to(spread, len(values)).astype(float))

    @classmethod
    def joined(cls, parts: "list[Terms]") -> "Terms":
        return cls(np.vstack([part.values for part in parts]), np.hstack([part.spreads for part in parts]))

    def __len__(self) -> int:
        return len(self.spreads)

    def at(self, bins: Ints) -> "Terms":
        return Terms(self.values.take(bins, axis=1), self.spreads)

    def factor(self, coefficients: Floats) -> Floats:
        """Return the bias of each bin."""
        return np.asarray(np.exp(np.clip(coefficients.astype(np.float32) @ self.values, -20, 20)))


def fit_bias(observed: Floats, expected: Floats, terms: Terms, start: Floats | None = None) -> Floats:
    """Return the coefficients with which ``expected × terms.factor(coefficients)`` best predicts `observed`.

    The bins are in the genome's order, and `expected` is above 0. Both arrays are in reads, up to any factor.
    To make a bin count for less, scale both down.
    """
    coefficients = np.zeros(len(terms)) if start is None else start
    precision, some_terms = np.diag(terms.spreads**-2.0), terms.values[:, :: 1 + len(observed) // 2000]
    for _ in range(_MOST_STEPS):
        residuals, slopes = _contrasts(observed, expected * terms.factor(coefficients), terms)
        gradient, information = slopes @ residuals - precision @ coefficients, slopes @ slopes.T + precision
        step = np.linalg.solve(information, gradient)
        change = float((step @ some_terms).std())
        # Far from the mode a full step overshoots, since the bias is an exponential.
        coefficients = coefficients + step / max(1, change)
        if change < _CONVERGED:
            break
    return coefficients


def fit_variance(observed: Floats, expected: Floats, sources: Sequence[Floats]) -> tuple[float, Floats]:
    """Return how a bin's relative variance is made up: ``dispersion / reads + shares @ sources``.

    It is measured on neighbouring bins, so it leaves out waves. `sources` are variances that bins may have
    beside sampling, each up to a factor. `reads` are those that a bin expects at its copy number.
    """
    left = np.arange(0, len(observed) - 1, 1 + len(observed) // (2 * _MOST_CONTRASTS))
    left = left[observed[left] + observed[left + 1] > 0]
    if len(left) < _FEWEST_CONTRASTS:
        return 1.0, np.zeros(len(sources))
    residual, reads = _contrast(observed[left], observed[left + 1], expected[left], expected[left + 1])
    parts = np.array([1 / reads, *(source[left] + source[left + 1] for source in sources)])
    shares = variance_shares(residual**2, parts)
    return float(shares[0]), shares[1:]


def variance_shares(squares: Floats, parts: Floats) -> Floats:
    """Return the factors, none negative, with which the rows of `parts` add up to the mean of `squares`.

    The first row is the variance of sampling. The deepest bins are left out, as they are collapsed repeats
    whose noise would pass for that of all bins.
    """
    is_kept = parts[0] >= np.quantile(parts[0], _DEEPEST_SHARE)
    squares, parts = np.maximum(squares[is_kept], _LEAST_VARIANCE), parts.compress(is_kept, axis=1)
    sizes = np.maximum(parts.mean(axis=1), 1e-30)
    shares = np.median(squares) / CHI2_MEDIAN / len(parts) / sizes
    # Fisher scoring of a gamma regression, one factor at a time.
    for _ in range(8):
        variance = shares @ parts + _LEAST_VARIANCE
        scaled = parts / variance
        target = scaled @ (np.minimum(squares / variance, CHI2_CAP) / CHI2_CAPPED_MEAN)
        rows = list(enumerate(zip(target.tolist(), (scaled @ scaled.T).tolist(), strict=True)))
        factors = shares.tolist()
        for index, (wanted, information) in 20 * rows:
            if information[index] > 0:
                step = (wanted - sum(map(mul, information, factors))) / information[index]
                factors[index] = max(factors[index] + step, 1e-3 * factors[index])
        shares = np.array(factors)
    return np.asarray(shares)


def moving_mean(values: Floats, weights: Floats, runs: Ints, reach: int) -> Floats:
    """Return the weighted mean of the values within `reach` bins of each bin, along the last axis.

    `runs` has the first bin of each contig and then the number of bins. No mean crosses those bounds.
    """
    index, sizes = np.arange(runs[-1]), np.diff(runs)
    first = np.maximum(index - reach, np.repeat(runs[:-1], sizes))
    last = np.minimum(index + reach + 1, np.repeat(runs[1:], sizes))

    def sums(row: Floats) -> Floats:
        totals = np.zeros(len(row) + 1)
        np.cumsum(row, dtype=np.float64, out=totals[1:])
        return np.asarray(totals[last] - totals[first])

    total, means = np.maximum(sums(weights), 1e-30), np.empty(values.shape, np.float32)
    for row, mean in zip(np.atleast_2d(values), np.atleast_2d(means), strict=True):
        mean[:] = sums(row * weights) / total
    return means


def _contrast(left: Floats, right: Floats, left_due: Floats, right_due: Floats) -> tuple[Floats, Floats]:
    """The log ratio of two halves over what is due, to first order, and the reads that inform it.

    Given their sum, the left half's reads are binomial, which holds at any depth and any copy number.
    """
    total, share = left + right, left_due / (left_due + right_due)
    reads = np.maximum(total * share * (right_due / (left_due + right_due)), 1e-30)
    return (left - total * share) / reads, reads


def _contrasts(observed: Floats, expected: Floats, terms: Terms) -> tuple[Floats, Floats]:
    """The `_contrast` of the halves of windows of every size, and how much each term differs between them.

    Both are times the root of the contrast's weight, which is low for an outlier.
    """
    sizes, residuals = [], [np.empty(0)]
    while len(observed) >= 2 * _FEWEST_CONTRASTS:
        left, right = slice(0, len(observed) - 1, 2), slice(1, None, 2)
        total, due = observed[left] + observed[right], expected[left] + expected[right]
        used, factors = np.flatnonzero(total > 0), np.empty(0)
        used = used[:: 1 + len(used) // _MOST_CONTRASTS] if len(used) >= _FEWEST_CONTRASTS else used[:0]
        if len(used):
            halves = (array[side][used] for array in (observed, expected) for side in (left, right))
            residual, reads = _contrast(*halves)
            scatter = float(np.median(residual**2 * reads)) / CHI2_MEDIAN + _LEAST_VARIANCE * reads.mean()
            factors = np.sqrt((_TAIL_DOF + 1) / (_TAIL_DOF * scatter / reads + residual**2))
            residuals.append(residual * factors)
        shares = (expected[left] / due).astype(np.float32)
        sizes.append((shares, used.astype(np.uintp), factors.astype(np.float32)))
        observed, expected = total, due
    weighted = np.concatenate(residuals, dtype=np.float32)
    slopes = _core.term_contrasts(np.ascontiguousarray(terms.values), sizes)
    return weighted, slopes.reshape(len(terms), len(weighted))
