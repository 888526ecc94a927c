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
    return [mean * reads / sum(means) for mean in means]


def curve_derivatives(counts, expected, terms, edges):
    """Given its total, a stretch's reads are multinomial: these are its score and covariance."""
    gradient, information = np.zeros(len(terms)), np.zeros((len(terms), len(terms)))
    for start, end in pairwise(edges):
        shares = expected[start:end] / sum(expected[start:end])
        centred = terms[:, start:end].T - terms[:, start:end] @ shares
        for count, share, values in zip(counts[start:end], shares, centred, strict=True):
            gradient += count * values
            information += sum(counts[start:end]) * share * np.outer(values, values)
    return gradient, information


def dispersion(counts, expected, edges, window):
    squares = []
    for start, end in pairwise(edges):
        for cut in range(start + window, end - window + 1, max(1, window // 4)):
            left, both = sum(counts[cut - window : cut]), sum(counts[cut - window : cut + window])
            share = sum(expected[cut - window : cut]) / sum(expected[cut - window : cut + window])
            if both:
                squares.append((left - both * share) ** 2 / (both * share * (1 - share)))
    return np.mean(sorted(squares)[: int(0.9 * len(squares))]) / 0.623 if len(squares) >= 10 else math.nan


def clip_spikes(counts, expected, dispersion):
    clipped = []
    for at, count in enumerate(counts):
        around = [counts[j] / expected[j] for j in (at - 1, at + 1) if 0 <= j < len(counts)]
        mean = expected[at] * max([1, *around])
        clipped.append(min(count, 2 * mean + 4 * math.sqrt(dispersion * max(mean, 1))))
    return clipped


def ploidy_likelihood(levels, ploidy, unevenness, outliers):
    total = 0
    for level, variance, weight in levels:
        spread = min(0.6, ploidy * math.sqrt(variance + (unevenness * max(level, 0.5)) ** 2))
        peaks = sum(math.exp(-0.5 * ((level * ploidy - copies) / spread) ** 2) for copies in range(-9, 60))
        total += weight * math.log((1 - outliers) * peaks / (spread * math.sqrt(math.tau)) + outliers)
    return total


def path_score(states, counts, expected, model):
    """The score of one contig's state in each bin, or minus infinity if it jumps where it may not."""
    copies, guide = model["copies"], dict(model["guide"])
    guided = [guide[max(start for start in guide if start <= at)] for at in range(len(states))]
    score = model["anchor"] * sum(states[end] == guided[end] for end in (0, -1))
    for at, state in enumerate(states):
        score += counts[at] * model["gains"][state] - expected[at] * model["costs"][state]
        before = states[at - 1] if at else state
        if state == before:
            continue
        if at not in guide:
            score += model["jump"] if at % model["step"] == 0 or at in model["cuts"] else -math.inf
        elif (before, state) == (guided[at - 1], guided[at]):
            score += model["follow"]
        elif copies[state] - copies[before] == copies[guided[at]] - copies[guided[at - 1]]:
            score += model["follow"] / 2
        else:
            score += model["jump"] / 2
    return score
