"""The long stretches of even depth and alleles, which are what tells the scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from depthcall.bulk.alleles.sites import Sites
from depthcall.bulk.signal.blocks import running_total
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.signal.windows import Windows, partition
from depthcall.errors import InputError
from depthcall.genome.axis import Floats, Ints, weighted_median
from depthcall.model.scale import votes

# Cost of a breakpoint, in nats. Chance gains this much about once in ten genomes.
_BREAKPOINT_PENALTY = 12.0
# Windows whose mean is compared with that of as many more, so that short waves count as noise.
_NOISE_WINDOWS = 4
# The median of a squared normal deviate.
_CHI2_MEDIAN = 0.455
# Least standard deviation of a window, as a share of the typical depth. It keeps noiseless depth finite.
_LEAST_NOISE = 0.002
# Depth, as a share of the typical one, below which a window may be a gap in the assembly.
_EMPTY_LEVEL = 0.05
# Depth, in medians, up to which a stretch counts in the mean. An amplicon should not move the ploidy.
_HIGHEST_IN_MEAN = 4
# Levels that are scored, the longest first. The rest have next to no vote.
_MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Levels:
    """Stretches of even depth.

    Attributes
    ----------
    depth, variance, length
        The mean depth, the variance of that mean, and the bases spanned.
    normal
        The copies in a normal cell: 2, or 1 on a male's X.
    alleles
        Stretches × minor allele fractions: the likelihoods, with a mean of 1 in each row. None without alleles.
    cuts
        The breakpoints on the axis, on any contig.
    """

    depth: Floats
    variance: Floats
    length: Floats
    normal: Ints
    alleles: Floats | None
    cuts: Ints

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> Self:
        """Return the levels of ``depth variance length``."""
        depth, variance, length = frame.select("depth", "variance", "length").cast(pl.Float64).to_numpy().T
        return cls(depth, variance, length, np.full(len(depth), 2), None, np.empty(0, np.int64))

    def frame(self) -> pl.DataFrame:
        """Return ``depth variance length`` of the autosomes."""
        columns = {"depth": self.depth, "variance": self.variance, "length": self.length}
        return pl.DataFrame(columns).filter(self.normal == 2)

    @property
    def shares(self) -> Floats:
        """Each stretch's share of the autosomes."""
        length = self.length * (self.normal == 2)
        return np.asarray(length / length.sum())

    @property
    def votes(self) -> Floats:
        return votes(self.length)

    @property
    def mean(self) -> float:
        """The mean depth of the autosomes."""
        median = weighted_median(self.depth, self.shares * (self.depth > 0))
        return float(np.minimum(self.depth, _HIGHEST_IN_MEAN * median) @ self.shares)

    def rows(self) -> tuple[Floats, list[Floats] | None]:
        """Return the longest levels and their alleles, as `log_likelihoods` takes them."""
        kept, mean = np.argsort(-self.length, kind="stable")[:_MOST_LEVELS], self.mean
        rows = np.column_stack([self.depth / mean, self.variance / mean**2, self.votes, self.normal])
        return rows[kept], None if self.alleles is None else [self.alleles[kept]]


def find_levels(sample: Sample, sites: Sites | None = None) -> Levels:
    """Return the levels of the autosomes and X, by the best partition of about 3,000 windows.

    Raises
    ------
    InputError
        If no stretch has reads.
    """
    windows = Windows.of(sample.blocks)
    typical = sample.first_pass.depth
    # Without a reference, a stretch with no reads may be a gap.
    is_gap = (windows.depth <= _EMPTY_LEVEL * typical) & ~sample.has_known_gaps(windows.start)
    windows = windows.where(~is_gap)
    if not windows.depth.any():
        raise InputError(
            f"{sample.depth.source} has too few reads to call.", "check what was left out of it."
        )

    # On the square root, sampling noise is the same at every level.
    root, precision = np.sqrt(windows.depth), _precision(windows, typical)
    curves = None if sites is None else sites.log_likelihoods(windows.start, windows.end)
    bounds = partition(windows.runs, _BREAKPOINT_PENALTY, root, precision, curves)
    first, start = bounds[:-1], windows.start[bounds[:-1]]
    total = np.add.reduceat(precision, first)
    depth = np.add.reduceat(precision * windows.depth, first) / total
    variance = 4 * np.maximum(depth, _EMPTY_LEVEL * typical) / total
    length = np.add.reduceat(windows.end - windows.start, first).astype(np.float64)

    normal = sample.normal_copies(start)
    is_used = sample.is_ordinary(start)
    if not (is_used & (normal == 2) & (depth > 0)).any():
        depth, is_used, normal = depth * 2 / np.maximum(normal, 1), depth > 0, np.full_like(normal, 2)
    alleles = None
    if sites is not None and curves is not None:
        alleles = sites.tempered(np.add.reduceat(curves, first), length, tail=3)[is_used]
        alleles = np.where(normal[is_used, None] == 2, alleles / alleles.mean(axis=1, keepdims=True), 1)
    cuts = windows.start[np.setdiff1d(bounds, windows.runs)]
    return Levels(depth[is_used], variance[is_used], length[is_used], normal[is_used], alleles, cuts)


def _precision(windows: Windows, typical: float) -> Floats:
    """One over the variance of each window's square root, for the mean of several."""
    # Waves do not average out, so a window that has more reads than most is hardly more precise.
    weight = np.minimum(windows.weight / weighted_median(windows.weight, windows.weight), 1)
    totals, weights = running_total(weight * np.sqrt(windows.depth)), running_total(weight)
    run = np.repeat(np.arange(len(windows.runs) - 1), np.diff(windows.runs))
    variance = _LEAST_NOISE**2 * typical / 4
    for count in (1, _NOISE_WINDOWS):
        middle = np.arange(count, len(run) - count + 1)
        # Contigs that are too short for a pair are compared with the next.
        if (is_within := run[middle - count] == run[middle + count - 1]).any():
            middle = middle[is_within]
        if len(middle) > 4 * (count - 1):
            left, right = weights[middle] - weights[middle - count], weights[middle + count] - weights[middle]
            step = (totals[middle + count] - totals[middle]) / right
            step -= (totals[middle] - totals[middle - count]) / left
            variance = max(variance, float(np.median(step**2 * left * right / (left + right))) / _CHI2_MEDIAN)
    return np.asarray(weight / variance)
