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
    medians = (
        segments.drop_nulls("copy_number")
        .sort("copy_number")
        .group_by("owner")
        .agg(median=copies.filter(2 * length.cum_sum() >= length.sum()).first().clip(1))
    )
    level = pl.when(copies.is_not_null()).then(pl.col("fractional_copy_number").cast(pl.Float64).clip(0))
    ratio = (level / pl.col("median")).log(2).clip(_FLOOR).round(4)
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
    write_table(
        path, [segments.join(medians, on="owner", how="left", maintain_order="left").select(**columns)]
    )
