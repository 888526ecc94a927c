"""One axis for all contigs, so that work on 100,000 of them is a few array operations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall._core import CONTIG_BITS

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]


def contig_of(positions: Ints) -> Ints:
    """Return the index of each position's contig."""
    return positions >> CONTIG_BITS


def base_of(positions: Ints) -> Ints:
    """Return each position within its contig."""
    return positions & ((1 << CONTIG_BITS) - 1)


def expand(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Join the ranges ``first[i]`` to ``first[i] + counts[i]``. Return each value's `i`, and the values."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def weighted_median(values: Floats, weights: Floats | Ints) -> float:
    """Return the value with half of the weight on each side."""
    order = np.argsort(values)
    total = np.cumsum(weights[order], dtype=np.float64)
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])


@dataclass(frozen=True)
class Stretches:
    """Sorted, disjoint, half-open intervals of the axis."""

    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.start)

    @property
    def lengths(self) -> Ints:
        return self.end - self.start

    @classmethod
    def merged(cls, start: Ints, end: Ints) -> Self:
        """Return the union of any intervals."""
        order = np.flatnonzero(start < end)
        order = order[np.argsort(start[order], kind="stable")]
        start, reach = start[order], np.maximum.accumulate(end[order])
        is_first = np.ones(len(start), bool)
        is_first[1:] = start[1:] > reach[:-1]
        return cls(start[is_first], reach[np.roll(is_first, -1)])

    def __or__(self, other: Self) -> Self:
        return self.merged(np.append(self.start, other.start), np.append(self.end, other.end))

    def __sub__(self, other: Self) -> Self:
        pieces = self.cut(np.append(other.start, other.end))
        return pieces.where(~other.holds(pieces.start))

    def where(self, is_kept: Flags) -> Self:
        return type(self)(self.start[is_kept], self.end[is_kept])

    def holds(self, positions: Ints) -> Flags:
        """Return whether each position lies in a stretch."""
        return np.searchsorted(self.start, positions, "right") > np.searchsorted(self.end, positions, "right")

    def overlap(self, start: Ints, end: Ints) -> Ints:
        """Return how many bases of each interval lie in the stretches."""
        total, next_start = (
            np.append(0, np.cumsum(self.lengths)),
            np.append(self.start, np.iinfo(np.int64).max),
        )

        def bases_before(positions: Ints) -> Ints:
            passed = np.searchsorted(self.end, positions, "right")
            return np.asarray(total[passed] + np.maximum(positions - next_start[passed], 0))

        return bases_before(end) - bases_before(start)

    def cut(self, positions: Ints) -> Self:
        """Return the stretches split at each of `positions`."""
        cuts = np.setdiff1d(positions[self.holds(positions)], self.start)
        return type(self)(np.sort(np.append(self.start, cuts)), np.sort(np.append(self.end, cuts)))

    def tiled(self, size: int) -> Self:
        """Return the stretches split every `size` bases from their starts."""
        owner, index = expand(np.zeros(len(self), np.int64), -(-self.lengths // size))
        start = self.start[owner] + index * size
        return type(self)(start, np.minimum(start + size, self.end[owner]))


class Axis:
    """Converts between ``chrom`` with a base, and a position on the axis."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = pl.Series("chrom", names, pl.String)

    def positions(self, frame: pl.DataFrame) -> tuple[Ints, Ints]:
        """Return the ``start`` and ``end`` of each row. Rows on other contigs get negative positions."""
        chrom = frame["chrom"].cast(pl.String).cast(pl.Enum(self.names), strict=False)
        origin = chrom.to_physical().cast(pl.Int64).fill_null(-1).to_numpy() << CONTIG_BITS
        start, end = (frame[name].cast(pl.Int64).clip(0, (1 << CONTIG_BITS) - 1) for name in ("start", "end"))
        return origin + start.to_numpy(), origin + end.to_numpy()

    def stretches(self, frame: pl.DataFrame | None) -> Stretches:
        """Return the union of the rows of ``chrom start end`` that lie on the axis."""
        start, end = (np.empty(0, np.int64),) * 2 if frame is None else self.positions(frame)
        return Stretches.merged(start[start >= 0], end[start >= 0])

    def frame(self, start: Ints, end: Ints) -> pl.DataFrame:
        """Return ``chrom start end``."""
        chrom = self.names.gather(contig_of(start))
        return pl.DataFrame({"chrom": chrom, "start": base_of(start), "end": base_of(end)})
