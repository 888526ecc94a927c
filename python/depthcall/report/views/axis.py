"""The horizontal axis of every genome-wide picture: the contigs that have data, end to end."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from depthcall.cells.arrays import divided, lumped
from depthcall.errors import UsageError
from depthcall.genome.contigs import list_names, match_names
from depthcall.inputs.sizes import parse_region
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

_CHROMOSOME_NUMBER = r"^(?i:chr)?([0-9]{1,3})[A-Za-z]?$"


@dataclass(frozen=True, eq=False)
class GenomeAxis:
    """`spans` is ``chrom label start end offset``: base ``start`` of the contig lies at ``offset``."""

    spans: pl.DataFrame

    @classmethod
    def of(cls, run: CellRun | BulkRun, region: str | None = None) -> "GenomeAxis":
        """Return the axis of a run, or of a region such as ``chr1`` or ``chr1:1,000-2,000`` (1-based)."""
        spans = _spans_with_data(run)
        if region is not None:
            spans = _region_span(region, spans)
        size = pl.col("end") - pl.col("start")
        label = pl.col("chrom").str.replace(r"^(?i:chr)(\w{1,5})$", "$1")
        return cls(spans.with_columns(label=label, offset=size.cum_sum() - size))

    @property
    def edges(self) -> NDArray[np.int64]:
        """Where each contig starts, and where the last ends."""
        return np.concatenate([[0], (self.spans["end"] - self.spans["start"]).cum_sum()])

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
        return placed.filter(pl.col("left") < pl.col("right")).drop("offset", "first", "last")

    def probes(self, count: int) -> pl.DataFrame:
        """Return ``chrom start end`` of single bases, at the centres of `count` equal columns."""
        positions = ((np.arange(count) + 0.5) * self.length / count).astype(np.int64)
        spans = self.spans[np.searchsorted(self.edges, positions, "right") - 1]
        start = pl.col("start") - pl.col("offset") + pl.Series(positions)
        return spans.select("chrom", start=start, end=start + 1)

    def windows(self, centres: ArrayLike, count: int, cuts: ArrayLike = ()) -> NDArray[np.int64]:
        """Return the window of each centre, numbered from 0.

        There are at most `count` windows before the further `cuts`, and only small contigs share one.
        """
        edges, width = self.edges, self.length / count
        while len(bounds := divided(lumped(edges, width), width)) > count + 1:
            width *= 1.05
        slots = np.searchsorted(np.union1d(bounds, cuts), centres, "right")
        return np.unique(slots, return_inverse=True)[1]


def _spans_with_data(run: CellRun | BulkRun) -> pl.DataFrame:
    if isinstance(run, CellRun):
        parts = [run.bins.filter(pl.col("is_usable").any().over("chrom"))]
    else:
        parts = [run.depth, run.segments.drop_nulls("copy_number")]
    rows = pl.concat(part.select("chrom", pl.col("start", "end").cast(pl.Int64)) for part in parts)
    spans = rows.group_by("chrom").agg(pl.col("start").min(), pl.col("end").max())
    # Files are often sorted as text, with chr10 before chr2.
    number = pl.col("chrom").str.extract(_CHROMOSOME_NUMBER).cast(pl.Int32)
    in_order = run.contigs.select("chrom").join(spans, on="chrom", maintain_order="left")
    return in_order.sort(number, nulls_last=True, maintain_order=True)


def _region_span(region: str, spans: pl.DataFrame) -> pl.DataFrame:
    names = spans["chrom"].to_list()
    # A contig's own name may look like a region.
    parts = None if region in names else parse_region(region)
    asked = parts[0] if parts else region.strip()
    chrom = match_names([asked], names).get(asked)
    if chrom is None:
        raise UsageError(
            f'the region "{region}" is on no contig that has data; those are {list_names(names)}.',
            f"give a contig, or a part of one as in {names[0]}:1,000-2,000.",
        )
    span = spans.filter(pl.col("chrom") == chrom)
    if parts is None:
        return span
    _, first, last = parts
    if first > last or last <= span["start"][0] or first > span["end"][0]:
        raise UsageError(
            f'the region "{region}" holds no data.',
            f"give a start and then an end, within {chrom}:{span['start'][0] + 1:,}-{span['end'][0]:,}.",
        )
    return span.with_columns(
        pl.col("start").clip(lower_bound=first - 1), pl.col("end").clip(upper_bound=last)
    )
