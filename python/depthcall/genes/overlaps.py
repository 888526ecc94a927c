"""Finds which segments overlap which regions, for every owner of segments at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]


class Axis:
    """Lays contigs end to end, so that a place is one number."""

    def __init__(self, *frames: pl.DataFrame) -> None:
        """Make room for every row of `frames`, which are ``chrom start end``."""
        ends = pl.concat(frame.select("chrom", pl.col("end").cast(pl.Int64)) for frame in frames)
        sizes = ends.group_by("chrom", maintain_order=True).agg(pl.col("end").max() + 1)
        self._names, self._offsets = sizes["chrom"], sizes["end"].cum_sum() - sizes["end"]
        self.length = int(sizes["end"].sum())

    def place(self, frame: pl.DataFrame) -> tuple[Ints, Ints]:
        """Return the starts and ends of the rows."""
        if frame.is_empty():
            return np.empty(0, np.int64), np.empty(0, np.int64)
        offset = pl.col("chrom").replace_strict(self._names, self._offsets, return_dtype=pl.Int64)
        placed = frame.select(pl.col("start", "end").cast(pl.Int64) + offset)
        return placed["start"].to_numpy(), placed["end"].to_numpy()


@dataclass(frozen=True)
class Overlaps:
    """Each overlap's `region` and `segment`, as row numbers, and its `start` and `end` on the axis.

    They are sorted by region, and then by position.
    """

    region: Ints
    segment: Ints
    start: Ints
    end: Ints

    @classmethod
    def of(cls, regions: tuple[Ints, Ints], segments: tuple[Ints, Ints]) -> "Overlaps":
        """Take the starts and ends of regions, and of segments that do not overlap each other."""
        order = np.argsort(segments[0], kind="stable")
        starts, ends = segments[0][order], segments[1][order]
        first = np.searchsorted(ends, regions[0], "right")
        counts = np.maximum(np.searchsorted(starts, regions[1], "left") - first, 0)
        region = np.repeat(np.arange(len(counts)), counts)
        rank = np.arange(len(region)) + (first - (np.cumsum(counts) - counts))[region]
        return cls(
            region,
            order[rank],
            np.maximum(starts[rank], regions[0][region]),
            np.minimum(ends[rank], regions[1][region]),
        )

    @classmethod
    def between(cls, regions: pl.DataFrame, segments: pl.DataFrame) -> "Overlaps":
        """Take two frames of ``chrom start end``."""
        axis = Axis(regions, segments)
        return cls.of(axis.place(regions), axis.place(segments))

    @property
    def bases(self) -> Ints:
        return self.end - self.start

    @property
    def firsts(self) -> Ints:
        """The first overlap of each region that has any."""
        return np.flatnonzero(np.diff(self.region, prepend=-1))

    def best(self, scores: Ints) -> Ints:
        """Return the first overlap with the highest score, for each region that has any."""
        firsts = self.firsts
        if len(firsts) == len(scores):
            return firsts
        highest = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(scores)))
        winners = np.flatnonzero(scores == highest)
        return winners[np.diff(self.region[winners], prepend=-1) > 0]

    def total(self, values: NDArray[np.float64 | np.bool_], regions: int) -> NDArray[np.float64]:
        """Return, for each region, the sum over its bases of `values`, which has one for each segment."""
        return np.bincount(self.region, values[self.segment] * self.bases, regions).astype(np.float64)

    def mean(self, values: NDArray[np.float64], regions: int) -> NDArray[np.float64]:
        """Return each region's mean of `values` over the bases that have one, or NaN."""
        with np.errstate(invalid="ignore"):
            return self.total(np.nan_to_num(values), regions) / self.total(~np.isnan(values), regions)
