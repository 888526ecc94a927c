"""The slope of depth along a growing bacterium's chromosome, from the origin of replication to the terminus.

Forks leave the origin in both directions at an even speed, so log depth falls in a straight line along each
half of the circle.
"""

from dataclasses import dataclass

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Floats, base_of, contig_of

# Bases in the shortest chromosome that is tried. Below it, a contig is a plasmid or a window.
_SHORTEST = 400_000
# Bases in the longest bacterial chromosome known.
_LONGEST = 16_000_000
# Windows along the chromosome. Events that are shorter than half of one leave its median alone.
_WINDOWS = 96
# Windows between the two whose depths are compared. A breakpoint spoils this many comparisons.
_LAG = 6
# Windows by which the terminus may lie off the point opposite the origin.
_MOST_SKEW = 12
# Nats by which a slope has to beat a level line. Choosing the origin and the terminus gains about 8.
_LEAST_EVIDENCE = 12.0
# Standard deviations at which a comparison counts as spoilt by a breakpoint.
_SPOILT = 3.0


@dataclass(frozen=True)
class Replication:
    """A chromosome's slope: `ratio` is the depth at the `origin` over that at the `terminus`."""

    chrom: str
    origin: int
    terminus: int
    ratio: float


def replication_bias(blocks: Blocks, regions: CallableRegions) -> tuple[Floats | float, Replication | None]:
    """Return each block's bias and the slope, if the longest contig is a bacterium's chromosome with one.

    The bias has a mean of 1, so a plasmid's copies are those for each chromosome, as without a slope.
    """
    chrom, length = regions.contigs.sort("length", descending=True).select("chrom", "length").row(0)
    if not _SHORTEST <= length <= _LONGEST or 2 * length < regions.contigs["length"].sum():
        return 1.0, None
    inside = np.flatnonzero(contig_of(blocks.start) == regions.axis.names.index_of(chrom))
    place = (base_of(blocks.start[inside]) + base_of(blocks.end[inside])) * (_WINDOWS / 2 / length)
    is_used = (blocks.bias[inside] > 0) & (blocks.depth[inside] > 0)
    windows = np.split(blocks.corrected[inside][is_used], np.searchsorted(place[is_used], range(1, _WINDOWS)))
    logs = np.log([float(np.median(window)) if len(window) else np.nan for window in windows])
    rises = np.roll(logs, -_LAG) - logs
    if (is_seen := ~np.isnan(rises)).mean() < 0.75:
        return 1.0, None

    origin, skew = (axis.ravel() for axis in np.mgrid[:_WINDOWS, -_MOST_SKEW : _MOST_SKEW + 1])
    height = _height(np.arange(_WINDOWS) + 0.5, origin[:, None], skew[:, None])
    shapes, rises = (np.roll(height, -_LAG, axis=1) - height)[:, is_seen], rises[is_seen]
    # The median is not moved by the comparisons that a breakpoint spoils. Least squares then refines it.
    slopes = np.median(rises / np.where(shapes == 0, np.inf, shapes), axis=1, keepdims=True)
    spread = max(float(np.median(np.abs(rises - slopes * shapes), axis=1).min()) / 0.675, 1e-4)
    clean = shapes * (np.abs(rises - slopes * shapes) < _SPOILT * spread)
    slopes = np.maximum(clean @ rises / np.maximum((clean * shapes).sum(axis=1), 1e-30), 0)[:, None]
    misfits = np.minimum(((rises - slopes * shapes) / spread) ** 2, _SPOILT**2).sum(axis=1)
    best = int(misfits.argmin())
    level_misfit = np.minimum((rises / spread) ** 2, _SPOILT**2).sum()
    # Overlapping comparisons share their waves, so only one in `_LAG` counts.
    if (level_misfit - misfits[best]) / (2 * _LAG) < _LEAST_EVIDENCE:
        return 1.0, None
    bias = np.ones(len(blocks), np.float32)
    bias[inside] = np.exp(slopes[best, 0] * _height(place, origin[best], skew[best]))
    bias[inside] /= bias[inside].mean()
    ends = (origin[best], (origin[best] + _WINDOWS // 2 + skew[best]) % _WINDOWS)
    first, last = (int(window * length // _WINDOWS) for window in ends)
    return bias, Replication(chrom, first, last, float(np.exp(slopes[best, 0])))


def _height(place: Floats, origin: Floats, skew: Floats) -> Floats:
    """From 1 at the origin down to 0 at the terminus, for places counted in windows."""
    past, arm = (place - origin) % _WINDOWS, _WINDOWS / 2 + skew
    return np.where(past < arm, 1 - past / arm, (past - arm) / (_WINDOWS - arm))
