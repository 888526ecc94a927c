"""A coarse view of a sample, and its best partition by depth and alleles together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from depthcall import _core
from depthcall.bulk.signal.blocks import Blocks
from depthcall.genome.axis import Flags, Floats, Ints

# Windows in a genome: about 1 Mb each in a human.
_WINDOWS = 3000
# Parts of a window. One that strays far from the others is an inherited variant or a spike.
_PARTS = 8
# Median absolute deviations, about three standard deviations, at which a part's depth is capped.
_FURTHEST_PART = 4.5


@dataclass(frozen=True, eq=False)
class Windows:
    """Groups of blocks that have weight, with their robust mean depth, and the run that each is in."""

    start: Ints
    end: Ints
    depth: Floats
    weight: Floats
    run: Ints

    @classmethod
    def of(cls, blocks: Blocks) -> Self:
        parts = int(np.clip(round(len(blocks) / _WINDOWS), 1, _PARTS))
        count = max(1, round(len(blocks) / (_WINDOWS * parts)))
        bounds, fine = blocks.groups(count * parts), blocks.groups(count)
        depth, weight = blocks.means(fine[:-1], fine[1:])
        depth[weight > 0] = _without_spikes(depth[weight > 0])
        first = np.searchsorted(fine, bounds[:-1])
        total, weight = np.add.reduceat(depth * weight, first), np.add.reduceat(weight, first)
        start, end = blocks.start[bounds[:-1]], blocks.end[bounds[1:] - 1]
        windows = cls(start, end, total / np.maximum(weight, 1e-9), weight, blocks.run_of(bounds[:-1]))
        return windows.where(weight > 0)

    @property
    def runs(self) -> Ints:
        """The first window of each run, and then the number of windows."""
        return np.append(np.flatnonzero(np.diff(self.run, prepend=-1)), len(self.run))

    def where(self, is_kept: Flags) -> Self:
        return type(self)(*(getattr(self, name)[is_kept] for name in self.__dataclass_fields__))


def _without_spikes(depth: Floats) -> Floats:
    if len(depth) <= 2 * _PARTS:
        return depth
    padded = np.pad(depth, _PARTS, "reflect")
    middle = np.sort(np.lib.stride_tricks.sliding_window_view(padded, 2 * _PARTS + 1))[:, _PARTS]
    reach = _FURTHEST_PART * np.median(np.abs(depth - middle) / np.sqrt(middle + 1e-9)) * np.sqrt(middle)
    return np.asarray(np.clip(depth, middle - reach, middle + reach)) if reach.any() else depth


def partition(runs: Ints, penalty: float, values: Floats, precision: Floats, curves: Floats | None) -> Ints:
    """Return the bounds of the likeliest segments, at `penalty` nats each, in O(windows × longest run) time.

    Each segment has its own mean of the normal `values`, and its own column of the log-likelihood `curves`.
    """
    columns = values, precision, np.empty(0) if curves is None else curves
    windows = [np.ascontiguousarray(column, np.float64).ravel() for column in columns]
    return np.array([*_core.partition(windows, runs.tolist(), penalty), len(values)])
