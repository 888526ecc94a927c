"""The horizontal axis of every genome-wide picture: the contigs that have data, end to end."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from depthcall.cells.arrays import divided, lumped
from depthcall.errors import UsageError
from depthcall.genes.regions import find_region
from depthcall.genome.contigs import list_names
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

TARGET_WIDTH = 1000
"""The length that each target of a gene panel takes on its axis."""

GENE_GAP = 200_000
"""Bases between two targets from which they are taken to be of different genes."""

# Equal parts of the genome, of which a gene panel has data in fewer than half.
_PARTS = 500
_CHROMOSOME_NUMBER = r"^(?i:chr)?([0-9]{1,3})[A-Za-z]?$"
_PLACE = (pl.col("chrom"), pl.col("start", "end").cast(pl.Int64))


@dataclass(frozen=True, eq=False)
class GenomeAxis:
    """`spans` is ``chrom label start end offset``: base ``start`` of the contig lies at ``offset``.

    A gene panel would be a few specks, so its axis gives each target the same width and shrinks the gaps.
    `knots` then has the offsets at which the scale changes, and below them where those are drawn.
    """

    spans: pl.DataFrame
    knots: NDArray[np.int64] | None = None

    @classmethod
    def of(cls, run: CellRun | BulkRun, region: str | None = None) -> Self:
        """Return the axis of a run, or of a region as `find_region` takes it."""
        if isinstance(run, CellRun):
            data = run.bins.filter(pl.col("is_usable").any().over("chrom"))
        else:
            called = run.segments.drop_nulls("copy_number")
            data = pl.concat(part.select(_PLACE) for part in (run.depth, called))
            # A woman's Y is called, at no copies, whether or not the file reaches it.
            seen = called.filter(pl.max_horizontal("copy_number", "baseline") > 0)
            present = data.join(seen, on="chrom", how="semi")
            data = present if region is None and len(present) else data
        axis = cls.over(data, run.contigs, run.annotation, region)
        if isinstance(run, BulkRun) and run.targets is not None and len(axis.spans) > 1:
            return axis._by_target(run.depth)
        return axis

    @classmethod
    def over(
        cls, data: pl.DataFrame, contigs: pl.DataFrame, annotation: pl.DataFrame | None, region: str | None
    ) -> Self:
        """Return the axis that holds the ``chrom start end`` of `data`, or its part in a region."""
        spans = data.select(_PLACE).group_by("chrom").agg(pl.col("start").min(), pl.col("end").max())
        # Files are often sorted as text, with chr10 before chr2.
        number = pl.col("chrom").str.extract(_CHROMOSOME_NUMBER).cast(pl.Int32)
        spans = contigs.select("chrom").join(spans, on="chrom", maintain_order="left")
        spans = spans.sort(number, nulls_last=True, maintain_order=True)
        if region is not None:
            spans = _part_of(spans, region, *find_region(region, contigs, annotation))
        size = pl.col("end") - pl.col("start")
        label = pl.col("chrom").str.replace(r"^(?i:chr)(\w{1,5})$", "$1")
        return cls(spans.with_columns(label=label, offset=size.cum_sum() - size))

    @property
    def edges(self) -> NDArray[np.int64]:
        """Where each contig starts, and where the last ends."""
        return self._drawn(np.concatenate([[0], (self.spans["end"] - self.spans["start"]).cum_sum()]))

    @property
    def length(self) -> int:
        return int(self.edges[-1])

    def place(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of ``chrom start end`` that are in view, with their ``left right`` on the axis."""
        spans = self.spans.select("chrom", "offset", first="start", last="end")
        left, right = (
            pl.col(edge).cast(pl.Int64).clip("first", "last") - pl.col("first") + pl.col("offset")
            for edge in ("start", "end")
        )
        placed = frame.join(spans, on="chrom", maintain_order="left").with_columns(left=left, right=right)
        if self.knots is not None:
            placed = placed.with_columns(
                pl.Series(edge, self._drawn(placed[edge].to_numpy())) for edge in ("left", "right")
            )
        return placed.filter(pl.col("left") < pl.col("right")).drop("offset", "first", "last")

    def windows(self, centres: ArrayLike, count: int, cuts: ArrayLike = ()) -> NDArray[np.int64]:
        """Return the window of each centre, numbered from 0.

        There are at most `count` windows before the further `cuts`, and only small contigs share one.
        """
        edges, width = self.edges, self.length / count
        while len(bounds := divided(lumped(edges, width), width)) > count + 1:
            width *= 1.05
        slots = np.searchsorted(np.sort(np.append(bounds, cuts)), centres, "right")
        return np.asarray((np.cumsum(np.bincount(slots) > 0) - 1)[slots])

    def _by_target(self, bins: pl.DataFrame) -> Self:
        """Return the axis with knots, unless the `bins` are spread as an exome's or off-target ones are."""
        left, right = (self.place(bins).sort("left")[edge].to_numpy() for edge in ("left", "right"))
        if len(np.unique(left * _PARTS // self.length)) > _PARTS / 2:
            return self
        offsets = np.unique(np.concatenate([self.edges, left, right]))
        is_target = np.isin(offsets[:-1], left)
        gaps = np.where(np.diff(offsets) < GENE_GAP, TARGET_WIDTH // 4, 2 * TARGET_WIDTH)
        drawn = np.append(0, np.cumsum(np.where(is_target, TARGET_WIDTH, gaps)))
        return replace(self, knots=np.array([offsets, drawn]))

    def _drawn(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        return offsets if self.knots is None else np.rint(np.interp(offsets, *self.knots)).astype(np.int64)


def _part_of(spans: pl.DataFrame, region: str, chrom: str, start: int, end: int) -> pl.DataFrame:
    span = spans.filter(chrom=chrom)
    if span.is_empty():
        raise UsageError(
            f'the region "{region}" is on no contig that has data.',
            f"those are {list_names(spans['chrom'].to_list())}.",
        )
    if end <= span["start"][0] or start >= span["end"][0]:
        raise UsageError(
            f'the region "{region}" holds no data.',
            f"give a start and then an end, within {chrom}:{span['start'][0] + 1:,}-{span['end'][0]:,}.",
        )
    return span.with_columns(pl.col("start").clip(lower_bound=start), pl.col("end").clip(upper_bound=end))
