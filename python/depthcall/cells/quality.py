"""Measures of a cell's quality, and the reasons to call it noisy."""

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Matrix, divided, sums
from depthcall.cells.layout import Layout
from depthcall.cells.signal.fitting import Fit, Segments
from depthcall.cells.signal.noise import Noise, dispersions, windows_of

TOO_FEW_READS, UNEVEN, REPLICATING, POOR_FIT = "too few reads", "uneven", "replicating", "poor integer fit"

DOUBLET = "doublet"

FEWEST_READS = 15
"""With fewer reads than this a cell gets no calls at all."""

# A cell has too few reads if the loss of a small chromosome would not fill one window.
_SMALL_CHROMOSOME, _WINDOW_READS = 50_000_000, 200
# Replication domains are about this long.
_WAVE_BASES = 1_000_000
# A cell is noisy at this many times its sample's median, but never below and always above the limits.
_OUTLIER_RATIO = 2.5
_UNEVEN_LIMITS = (0.08, 0.3)
# Levels that lie anywhere are this far from an integer 40% of the time.
_OFF_INTEGER, _POOR_LIMITS = 0.3, (0.2, 0.35)
_MAPD_BASES, _MAPD_READS = 500_000, 3


def has_too_few_reads(reads: Floats, layout: Layout) -> Flags:
    """Return whether cells with that many reads are too thin to judge."""
    return reads * min(_SMALL_CHROMOSOME / layout.bases[-1], 0.25) < _WINDOW_READS


def unevenness(fit: Fit, layout: Layout) -> Floats:
    """Return the relative noise from one megabase to the next that is surely beyond Poisson."""
    counts, expected, mean_counts = fit.counts, fit.expected, fit.reads / len(layout)
    windows = np.maximum(windows_of(_WINDOW_READS / 4, mean_counts, len(layout)), layout.bins_in(_WAVE_BASES))
    dispersion = dispersions(counts, expected, [layout.contig_edges] * len(counts), windows[:, None])[:, 0]
    chance = 1 + 4 * np.sqrt(windows / len(layout))
    return np.asarray(np.sqrt(np.maximum(dispersion - chance, 0) / (windows * mean_counts)))


def is_uneven(values: Floats) -> Flags:
    """Return which cells' `unevenness` stands out."""
    return _stands_out(values, 0.05, _UNEVEN_LIMITS)


def off_integer_share(segments: Segments, ploidy: float, noise: Noise) -> float:
    """Return the share of a cell that surely lies between integers, as in a doublet or at the wrong scale."""
    copies = segments.levels * ploidy
    error = ploidy * np.sqrt(noise.dispersion * segments.levels / segments.expected)
    is_off = np.abs(copies - np.rint(copies)) > np.maximum(_OFF_INTEGER, 2.5 * error)
    return float(np.average(is_off, weights=np.diff(segments.edges)))


def is_poor_fit(shares: Floats) -> Flags:
    """Return which cells' `off_integer_share` stands out."""
    return _stands_out(shares, 0.05, _POOR_LIMITS)


def _stands_out(values: Floats, ordinary: float, limits: tuple[float, float]) -> Flags:
    # A few cells are no standard for each other, so some ordinary ones join the median.
    return np.asarray(values > np.clip(_OUTLIER_RATIO * np.median([*values, *[ordinary] * 4]), *limits))


def mapds(counts: Matrix, expected: Matrix, layout: Layout) -> Floats:
    """Return cells × ``raw_mapd mapd raw_dimapd dimapd``, before and after correction.

    MAPD is the median absolute deviation of the differences between neighbouring windows of 500 kb, over
    their mean. DIMAPD is that over the MAPD of Poisson counts, so it is near 1 at any depth.
    """
    edges = divided(np.array([0, len(layout)]), layout.bins_in(_MAPD_BASES))
    if len(edges) < 3:
        return np.full((len(counts), 4), np.nan)
    observed = sums(counts, edges)
    ratios = np.stack([observed / np.diff(layout.bases[edges]), observed / sums(expected, edges)], axis=1)
    steps = np.diff(ratios, axis=2) / np.maximum(ratios.mean(axis=2, keepdims=True), 1e-30)
    mapd = np.median(np.abs(steps - np.median(steps, axis=2, keepdims=True)), axis=2)
    # With a read or two in a window, most steps are equal and the median says nothing.
    mapd[observed.mean(axis=1) < _MAPD_READS] = np.nan
    return np.hstack([mapd, mapd * np.sqrt(observed.mean(axis=1, keepdims=True)) / (0.6745 * np.sqrt(2))])
