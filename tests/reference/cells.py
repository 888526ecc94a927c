"""The single-cell kernels, each written from its definition."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np


def poisson_log(count, mean):
    return (count * math.log(mean) if count else 0) - mean - math.lgamma(count + 1)


def log_likelihood_ratio(counts, expected, left, cut, right):
    """The sum over the bins of the log-ratio of two Poisson probabilities."""

    def level(start, end):
        return sum(counts[start:end]) / sum(expected[start:end])

    return sum(
        poisson_log(counts[j], level(start, end) * expected[j])
        - poisson_log(counts[j], level(left, right) * expected[j])
        for start, end in ((left, cut), (cut, right))
        for j in range(start, end)
    )


def windowed_ratios(counts, expected, window):
    bins = len(counts)
    return [
        log_likelihood_ratio(counts, expected, max(0, cut - window), cut, min(bins, cut + window))
        for cut in range(bins + 1)
    ]


def segment(counts, expected, window, threshold):
    """The edges of one contig, by the three published steps."""

    def ratio(left, cut, right):
        return log_likelihood_ratio(counts, expected, left, cut, right)

    def split(left, right):
        best = max(range(left + 1, right), key=lambda cut: ratio(left, cut, right), default=None)
        if best is None or ratio(left, best, right) <= threshold:
            return [right]
        return split(left, best) + split(best, right)

    scan, bins = windowed_ratios(counts, expected, window), len(counts)
    peaks = [i for i in range(1, bins) if scan[i] > max(threshold, scan[i - 1]) and scan[i] >= scan[i + 1]]
    edges = [0, *peaks, bins]
    while len(edges) > 2:
        strength, weakest = min((ratio(*edges[i - 1 : i + 2]), i) for i in range(1, len(edges) - 1))
        if strength >= threshold:
            break
        del edges[weakest]
    return [0, *(edge for left, right in pairwise(edges) for edge in split(left, right))]


def entropy(counts, exposure, offsets, window, linear, quadratic):
    corrected = []
    for start in range(0, len(counts), window):
        part = slice(start, start + window)
        fitted = sum(
            m * (1 + linear * g + quadratic * g * g)
            for m, g in zip(exposure[part], offsets[part], strict=True)
        )
        corrected.append(sum(counts[part]) / max(fitted, 0.05 * sum(exposure[part])))
    median = sorted(corrected)[len(corrected) // 2]
    bars = Counter(min(math.floor(25 * value / median + 0.5), 150) for value in corrected)
    return -sum(n / len(corrected) * math.log(n / len(corrected)) for n in bars.values())


def expected_counts(exposure, terms, coefficients, reads):
    means = [m * math.exp(np.dot(coefficients, column)) for m, column in zip(exposure, terms.T, strict=True)]
    return np.array(means) * reads / sum(means)


def curve_derivatives(counts, expected, terms, edges):
    """Given its total, a stretch's reads are multinomial: these are its score and covariance."""
    gradient, information = np.zeros(len(terms)), np.zeros((len(terms), len(terms)))
    for start, end in pairwise(edges):
        shares, reads = expected[start:end] / sum(expected[start:end]), sum(counts[start:end])
        centred = terms[:, start:end].T - terms[:, start:end] @ shares
        for count, share, values in zip(counts[start:end], shares, centred, strict=True):
            gradient += count * values
            information += reads * share * np.outer(values, values)
    return gradient, information


def pseudobulks(cells, rows, exposure, terms, curves, groups, factors, blocks):
    """Groups × reads and expected reads × usable bins."""
    sums = np.zeros((max(groups) + 1, 2, len(rows)))
    for counts, curve, group, own in zip(cells, curves, groups, factors, strict=True):
        for (start, end), (weight, scale) in zip(pairwise(blocks), own, strict=True):
            sums[group, 0, start:end] += weight * counts[rows[start:end]].astype(float)
            sums[group, 1, start:end] += scale * exposure[start:end] * np.exp(curve @ terms[:, start:end])
    return sums


def mapd(counts, weights, windows):
    levels = [sum(counts[start:end]) / sum(weights[start:end]) for start, end in pairwise(windows)]
    steps = np.diff(levels) / np.mean(levels)
    return np.median(np.abs(steps - np.median(steps)))


def misfit(levels, precisions, weighted):
    """Minus the normal log-likelihood of those levels, for measures of ``weighted / precisions``."""
    return sum(p * (level - w / p) ** 2 / 2 for level, p, w in zip(levels, precisions, weighted, strict=True))


def step_score(before, state, prior_before, prior_state, penalty=4.8, follow=3.5):
    """The log-odds of a step between two blocks, where the prior profile takes its own."""
    if before == state:
        return 0
    if prior_before == prior_state:
        return -penalty
    if state - before != prior_state - prior_before:
        return -penalty / 2
    return follow if state == prior_state else follow / 2


def best_score(allowed, precisions, weighted, prior, anchor=2.8):
    """The score of one contig's best path, where each block has its list of `allowed` copy numbers."""
    scores = {}
    for at, states in enumerate(allowed):
        ends = (at == 0) + (at == len(allowed) - 1)
        scores = {
            state: anchor * ends * (state == prior[at])
            - misfit([state], [precisions[at]], [weighted[at]])
            + max(
                (s + step_score(old, state, prior[at - 1], prior[at]) for old, s in scores.items()), default=0
            )
            for state in states
        }
    return max(scores.values())


def clone_worth(gains, fewest):
    most = sorted(gains, reverse=True)[:fewest][-1]
    return max(
        sum(np.logaddexp(math.log(1 - share), math.log(share) + min(gain, most)) for gain in gains)
        for share in (2 ** -(0.5 + step) for step in range(16))
    )


def bias_bands(tally, widths):
    """Bands × values and their Poisson variances × bins."""
    smooth = []
    for width in widths:
        around = [slice(max(0, at - width // 2), at + width // 2 + 1) for at in range(tally.shape[1])]
        observed, expected = np.array([tally[:, bins].sum(axis=1) + 1 for bins in around]).T
        smooth.append([observed / expected, 1 / expected])
    return [(fine[0] - wide[0], np.maximum(fine[1] - wide[1], 1e-12)) for fine, wide in pairwise(smooth)]


def bias_priors(first, second, widths):
    def variance(values):
        return np.mean(sorted(values**2)[: max(1, int(0.98 * len(values)))]) / 0.874

    return [
        [max(0, (variance(a + b) - variance(a - b)) / 4), max(1, variance((a - b) / np.sqrt(one + other)))]
        for (a, one), (b, other) in zip(bias_bands(first, widths), bias_bands(second, widths), strict=True)
    ]


def shrunk_bias(tally, widths, priors):
    bias = 1
    for (values, poisson), (variance, dispersion) in zip(bias_bands(tally, widths), priors, strict=True):
        own = np.maximum(values**2 - 3.5**2 * dispersion * poisson, variance)
        bias += values * own / (own + dispersion * poisson)
    return bias
