"""Mean depth in blocks: what the default model works on between reading and placing breakpoints."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from depthcall import _core
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Flags, Floats, Ints, Stretches, contig_of, expand, weighted_median
from depthcall.inputs.depth.values import BinnedDepth

# More blocks than this only slow an estimate of a few parameters.
_SAMPLE_SIZE = 16_000
# A block with more than this share in a masked region has a depth that is visibly off.
_MASKED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks in the order of the axis. There are none where no call can be made.

    Attributes
    ----------
    depth
        The mean depth.
    bias
        The factor that GC and a control explain. With 0, a block is masked.
    runs
        The first block of each part of the callable regions that has any, and then the number of blocks.
    lift
        Added to the corrected depth where normal cells have fewer copies, so that all levels agree.
    reliability
        The usual variance over each block's own, from 0 to 1. It multiplies the block's weight.
    is_variable
        Where normals differ in copy number, or are erratic. None without normals.
    """

    start: Ints
    end: Ints
    depth: Floats
    bias: Floats
    runs: Ints
    lift: Floats | float = 0.0
    reliability: Floats | float = 1.0
    is_variable: Flags | None = None

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def corrected(self) -> Floats:
        """The depth without its bias."""
        return self.depth / np.where(self.bias > 0, self.bias, np.inf) + self.lift

    @cached_property
    def weight(self) -> Floats:
        """The bases, counting more where more reads are expected."""
        return (self.end - self.start).astype(np.float32) * self.bias * self.reliability

    @cached_property
    def size(self) -> int:
        """The usual number of bases in a block."""
        sample = self.sample()
        widths = self.end[sample] - self.start[sample]
        return round(weighted_median(widths.astype(float), widths))

    @cached_property
    def totals(self) -> tuple[Floats, Floats]:
        """The running totals of the weighted corrected depth, and of the weight."""
        return running_total(self.weight * self.corrected), running_total(self.weight)

    def means(self, first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """Return the mean corrected depth and the weight of the blocks from each `first` up to `last`."""
        total, weight = (totals[last] - totals[first] for totals in self.totals)
        return np.maximum(total, 0) / np.maximum(weight, 1e-9), weight

    def within(self, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Return the range of blocks that each interval holds whole, or else of those that it touches."""
        first, last = np.searchsorted(self.start, start), np.searchsorted(self.end, end, "right")
        is_short = first >= last
        first[is_short] = np.searchsorted(self.end, start[is_short], "right")
        last[is_short] = np.searchsorted(self.start, end[is_short])
        return first, last

    def sample(self) -> Ints:
        """Return the indices of evenly spread blocks, enough to fit a few parameters."""
        return np.arange(0, len(self), 1 + len(self) // _SAMPLE_SIZE)

    def run_of(self, indices: Ints) -> Ints:
        return np.searchsorted(self.runs, indices, "right") - 1

    def groups(self, count: int) -> Ints:
        """Return the first block of every group of `count` within a run, and then the number of blocks."""
        run, index = expand(np.zeros(len(self.runs) - 1, np.int64), -(-np.diff(self.runs) // count))
        return np.append(self.runs[run] + index * count, len(self))

    def pooled(self, count: int) -> tuple[Ints, Floats]:
        """Return the bounds of `groups`, split at every no-call, and each group's raw mean depth."""
        is_bound = np.concatenate([[True], self.start[1:] != self.end[:-1], [True]])
        is_bound[self.groups(count)] = True
        bounds = np.flatnonzero(is_bound)
        reads = np.add.reduceat(self.depth * (self.end - self.start), bounds[:-1])
        return bounds, (reads / (self.end[bounds[1:] - 1] - self.start[bounds[:-1]])).astype(np.float32)

    def merged(self, count: int) -> Self:
        """Return blocks `count` times as long, with no bias."""
        if count <= 1:
            return self
        bounds, depth = self.pooled(count)
        start, end = self.start[bounds[:-1]], self.end[bounds[1:] - 1]
        return type(self)(start, end, depth, np.ones_like(depth), np.searchsorted(bounds, self.runs))

    def masked(self, is_masked: Flags | Ints) -> Self:
        bias = self.bias.copy()
        bias[is_masked] = 0
        return replace(self, bias=bias)

    def masked_in(self, regions: Stretches) -> Self:
        """Return the blocks with those masked that `regions` reach into."""
        first = np.searchsorted(self.end, regions.start, "right")
        touched = expand(first, np.searchsorted(self.start, regions.end) - first)[1]
        start, end = self.start[touched], self.end[touched]
        return self.masked(touched[regions.overlap(start, end) > _MASKED_SHARE * (end - start)])


def running_total(values: Floats) -> Floats:
    """Return the sum before each index, and then the whole sum."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=np.float64, out=totals[1:])
    return totals


def mean_depths(track: _core.Track, regions: CallableRegions, start: Ints, end: Ints) -> Floats:
    """Return the mean depth of each stretch. Before a contig's first read and after its last, it is 0."""
    if regions.read is regions.covered:
        return _core.mean_depths(track, start, end)
    contig = contig_of(start)
    first, last = np.maximum(start, regions.read.start[contig]), np.minimum(end, regions.read.end[contig])
    depth, is_read = np.zeros(len(start), np.float32), first < last
    depth[is_read] = _core.mean_depths(track, first[is_read], last[is_read])
    return np.asarray(depth * ((last - first).clip(0) / (end - start)), np.float32)


def base_blocks(track: _core.Track, regions: CallableRegions, size: int) -> Blocks:
    """Return blocks of `size` bases over all that is callable."""
    tiles = regions.callable.cut(regions.parts.start).tiled(size)
    return _assemble(tiles.start, tiles.end, mean_depths(track, regions, tiles.start, tiles.end), regions)


def bin_blocks(depth: BinnedDepth, regions: CallableRegions) -> Blocks:
    """Return a block for each bin that has a callable base."""
    start, end = regions.axis.positions(depth.bins)
    is_kept = regions.callable.overlap(start, end) > 0
    values = depth.bins["depth"].to_numpy().astype(np.float32)
    return _assemble(start[is_kept], end[is_kept], values[is_kept], regions)


def _assemble(start: Ints, end: Ints, depth: Floats, regions: CallableRegions) -> Blocks:
    runs = np.unique(np.append(np.searchsorted(start, regions.parts.start), len(start)))
    return Blocks(start, end, depth, np.ones_like(depth), runs)
