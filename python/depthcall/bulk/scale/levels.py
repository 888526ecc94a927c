"""The long stretches of even depth and alleles, which are what tells the scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from depthcall.bulk.alleles.sites import Sites
from depthcall.bulk.signal.blocks import running_total
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.signal.windows import Windows, partition
from depthcall.errors import InputError
from depthcall.genome.axis import Floats, Ints, contig_of, weighted_median
from depthcall.genome.sex import sex_chromosomes
from depthcall.model.noise import CHI2_MEDIAN
from depthcall.model.scale import votes

# Cost of a breakpoint, in nats. A false one costs the scale little, and a missed one blends two levels.
_BREAKPOINT_PENALTY = 7.0
# Windows, about 4 Mb in a human, at which waves are measured. Longer ones cannot be told from events.
_WAVE_WINDOWS = 4
# How much shorter a full vote is in a small genome that is known to be a tumour's, where no wave has to
# be kept from passing for one. A human genome's votes stay as they are.
_TUMOUR_FINENESS = 4
# Size of the waves over whole chromosomes, as a multiple of the measured ones, where no panel removes them.
_LONGER_WAVES = 1.5
# Relative bias of whole chromosomes that may show in no shorter wave: with a panel of normals, and without.
_PANEL_BIAS, _UNKNOWN_BIAS = 0.0015, 0.01
# Least standard deviation of a window, as a share of the typical depth. It keeps noiseless depth finite.
_LEAST_NOISE = 0.002
# Depth, as a share of the typical one, below which a window may be a gap in the assembly.
_EMPTY_LEVEL = 0.05
# Depth, in medians, up to which a stretch counts in the mean. An amplicon should not move the ploidy.
_HIGHEST_IN_MEAN = 4
# Share of long stretches that are homozygous from birth, over all people. A child of cousins has 6%.
_AUTOZYGOUS_SHARE = 0.005
# Levels that are scored, the longest first. The rest have next to no vote.
_MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Levels:
    """Stretches of even depth.

    Attributes
    ----------
    depth, variance, length
        The mean depth, the variance of that mean, and the bases spanned.
    contig
        The index of the contig.
    normal
        The copies in a normal cell: 2, or 1 on a male's X.
    alleles
        Stretches × minor allele fractions: likelihoods with a mean of 1 in each row, or None.
    cuts
        The breakpoints on the axis, on any contig.
    unevenness
        How far a long stretch may stray by bias, as a share of its level, by what the sample shows elsewhere.
    has_panel
        Whether a panel has taken out the bias that normals share, and with it the largest errors.
    fineness
        How many times more votes than usual a small genome has room for.
    """

    depth: Floats
    variance: Floats
    length: Floats
    contig: Ints
    normal: Ints
    alleles: Floats | None
    cuts: Ints
    unevenness: float
    has_panel: bool
    fineness: float = 1

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> Self:
        """Return the levels of ``depth variance length``."""
        depth, variance, length = frame.select("depth", "variance", "length").cast(pl.Float64).to_numpy().T
        return cls(
            depth,
            variance,
            length,
            np.arange(len(depth)),
            np.full(len(depth), 2),
            None,
            np.empty(0, np.int64),
            _UNKNOWN_BIAS,
            False,
        )

    def frame(self) -> pl.DataFrame:
        """Return ``depth variance length`` of the autosomes."""
        columns = {"depth": self.depth, "variance": self.variance, "length": self.length}
        return pl.DataFrame(columns).filter(self.normal == 2)

    @property
    def shares(self) -> Floats:
        """Each stretch's share of the autosomes."""
        length = self.length * (self.normal == 2)
        return np.asarray(length / length.sum())

    @cached_property
    def votes(self) -> Floats:
        """Each stretch's share of a vote. Those of one contig and one level are one event, and share one."""
        reach = 2 * np.sqrt(2 * self.variance) + self.unevenness * self.depth
        place = self.depth + self.contig * 2 * (self.depth + reach).max()
        order = np.argsort(place)
        totals = np.append(0, np.cumsum(self.length[order]))
        first, last = (
            np.searchsorted(place[order], place - reach),
            np.searchsorted(place[order], place + reach, "right"),
        )
        bases = totals[last] - totals[first]
        # Short events are often inherited, or artefacts, so they count for less than in a cell.
        return np.asarray(votes(bases, self.length.sum() / self.fineness) ** 2 * self.length / bases)

    @cached_property
    def mean(self) -> float:
        """The mean depth of the autosomes."""
        median = weighted_median(self.depth, self.shares * (self.depth > 0))
        return float(np.minimum(self.depth, _HIGHEST_IN_MEAN * median) @ self.shares)

    @cached_property
    def rows(self) -> tuple[Floats, list[Floats] | None]:
        """The longest levels and their alleles, as `log_likelihoods` takes them."""
        kept, mean = np.argsort(-self.length, kind="stable")[:_MOST_LEVELS], self.mean
        rows = np.column_stack([self.depth / mean, self.variance / mean**2, self.votes, self.normal])
        return rows[kept], None if self.alleles is None else [self.alleles[kept]]


def find_levels(
    sample: Sample, sites: Sites | None = None, *, has_panel: bool = False, is_tumour: bool = False
) -> Levels:
    """Return the levels of the autosomes and X, by the best partition of about 3,000 windows.

    Raises
    ------
    InputError
        If no stretch has reads.
    """
    windows, typical = sample.windows, sample.first_pass.depth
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
    # A window across a centromere is long, but holds no more of the genome than another.
    span = windows.end - windows.start
    length = np.add.reduceat(np.minimum(span, 2 * np.median(span)) * _weights(windows), first)

    normal = sample.normal_copies(start)
    is_x = sample.regions.whole(sex_chromosomes(sample.regions.contigs)[0]).holds(start)
    is_used = sample.is_ordinary(start) | (is_x & (normal == 1) & (depth > 0))
    if not (is_used & (normal == 2) & (depth > 0)).any():
        depth, is_used, normal = depth * 2 / np.maximum(normal, 1), depth > 0, np.full_like(normal, 2)
    alleles = None
    if sites is not None:
        alleles = sites.tempered(start, windows.end[bounds[1:] - 1], tail=3, autozygous=_AUTOZYGOUS_SHARE)[
            is_used
        ]
        alleles = np.where(normal[is_used, None] == 2, alleles / alleles.mean(axis=1, keepdims=True), 1)
    cuts = windows.start[np.setdiff1d(bounds, windows.runs)]
    if sites is not None:
        cuts = np.union1d(cuts, _allele_breakpoints(sites, windows, bounds))
    waves = _waves(windows, bounds)
    unevenness = float(
        np.hypot(waves, _PANEL_BIAS) if has_panel else np.hypot(_LONGER_WAVES * waves, _UNKNOWN_BIAS)
    )
    fineness = _TUMOUR_FINENESS if is_tumour else 1
    # Bias averages out over a long stretch, and less over a short one.
    variance += (1 / votes(length, length.sum() / fineness).clip(1e-3) - 1) * (unevenness * depth) ** 2
    # The bias of X is measured on fewer normals, and may differ with its copies.
    variance += is_x * (2 * unevenness * depth) ** 2
    depth, variance, length, contig, normal = (
        column[is_used] for column in (depth, variance, length, contig_of(start), normal)
    )
    return Levels(depth, variance, length, contig, normal, alleles, cuts, unevenness, has_panel, fineness)


def _allele_breakpoints(sites: Sites, windows: Windows, bounds: Ints) -> Ints:
    """Each breakpoint at which the allele fraction changes, moved to its likeliest site."""
    at = 1 + np.flatnonzero(~np.isin(bounds[1:-1], windows.runs))
    start, guess, end = (
        windows.start[bounds[at - 1]],
        windows.start[bounds[at]],
        windows.end[bounds[at + 1] - 1],
    )
    return np.asarray(sites.breakpoints(start, guess, end)[1][0])


def _precision(windows: Windows, typical: float) -> Floats:
    """One over the variance of each window's square root, for the mean of several."""
    measured = [_window_variance(windows, windows.runs, count) for count in (1, _WAVE_WINDOWS)]
    return np.asarray(_weights(windows) / max(*measured, _LEAST_NOISE**2 * typical / 4))


def _waves(windows: Windows, bounds: Ints) -> float:
    """The relative size of the waves within segments."""
    short, long = (_window_variance(windows, bounds, count) for count in (1, _WAVE_WINDOWS))
    # Only what exceeds two standard errors of the measure counts.
    excess = long - short * (1 + 4 * np.sqrt(_WAVE_WINDOWS / len(windows.depth)))
    return float(2 * np.sqrt(max(excess, 0) / _WAVE_WINDOWS / np.median(windows.depth[windows.depth > 0])))


def _weights(windows: Windows) -> Floats:
    # Waves do not average out, so a window that has more reads than most is hardly more precise.
    return np.asarray(np.minimum(windows.weight / weighted_median(windows.weight, windows.weight), 1))


def _window_variance(windows: Windows, bounds: Ints, count: int) -> float:
    """The variance of a window's square root that neighbouring means of `count` within `bounds` imply."""
    weight = _weights(windows)
    totals, weights = running_total(weight * np.sqrt(windows.depth)), running_total(weight)
    part = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    middle = np.arange(count, len(part) - count + 1)
    # Contigs that are too short for a pair are compared with the next.
    if (is_within := part[middle - count] == part[middle + count - 1]).any():
        middle = middle[is_within]
    if len(middle) <= 4 * (count - 1):
        return 0.0
    left, right = weights[middle] - weights[middle - count], weights[middle + count] - weights[middle]
    step = (totals[middle + count] - totals[middle]) / right - (
        totals[middle] - totals[middle - count]
    ) / left
    return float(np.median(step**2 * left * right / (left + right))) / CHI2_MEDIAN
