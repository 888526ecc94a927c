"""SEG for IGV: the log2 ratio of each segment's measured level to its owner's median copy number."""

from pathlib import Path

import polars as pl

from depthcall.export.owners import has_values, owned_segments
from depthcall.export.text import write_table
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

# Stands for log2(0), well below one copy in any ploidy.
_FLOOR = -8.0
# IGV takes the values for linear copy numbers unless one is negative.
_NEGATIVE_ZERO = -0.0001


def write(run: CellRun | BulkRun, path: Path, *, by: str = "cells") -> None:
    """Write the segments of `run`. A no-call is NA, which IGV leaves blank."""
    copies, length = pl.col("copy_number"), pl.col("end") - pl.col("start")
    segments = owned_segments(run, by)
    if isinstance(run, BulkRun):
        # A female's Y is absent, not lost.
        segments = segments.with_columns(pl.when(copies + pl.col("baseline").fill_null(1) > 0).then(copies))
    ratio = pl.col("log2_ratio")
    bin_size = 1 if isinstance(run, BulkRun) else run.info["fitted"]["bin_size"]
    marks = pl.col("targets") if has_values(segments, "targets") else (length / bin_size).ceil()
    columns = {
        "ID": pl.col("owner"),
        "chrom": pl.col("chrom"),
        "loc.start": pl.col("start") + 1,
        "loc.end": pl.col("end"),
        "num.mark": marks.cast(pl.Int64),
        "seg.mean": pl.when(ratio.min() < 0).then(ratio).otherwise(ratio.replace(0, _NEGATIVE_ZERO)),
    }
    write_table(path, [with_ratios(segments, "owner", pl.lit(1)).select(**columns)])


def with_ratios(segments: pl.DataFrame, owner: str, share: pl.Expr) -> pl.DataFrame:
    """Add ``log2_ratio``: the measured level over that `share` of the owner's median copy number."""
    copies, length = pl.col("copy_number") / share, pl.col("end") - pl.col("start")
    medians = (
        segments.select(owner, copies=copies, length=length)
        .drop_nulls()
        .sort("copies")
        .group_by(owner)
        .agg(
            median=pl.col("copies").filter(2 * pl.col("length").cum_sum() >= pl.sum("length")).first().clip(1)
        )
    )
    level = pl.when(copies.is_not_null()).then(pl.col("fractional_copy_number").cast(pl.Float64).clip(0))
    ratio = (level / (share * pl.col("median"))).log(2).clip(_FLOOR).round(4)
    return segments.join(medians, on=owner, how="left", maintain_order="left").with_columns(log2_ratio=ratio)
