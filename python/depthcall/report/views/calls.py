"""Segments as every picture takes them: on the axis, with one set of columns whatever their source."""

import polars as pl

from depthcall.report.views.axis import GenomeAxis
from depthcall.runs.changes import is_passing
from depthcall.runs.schema import Columns, with_nulls

STATE_COLUMNS: Columns = {
    "copy_number": pl.Int32,
    "baseline": pl.Int32,
    "major_copy_number": pl.Int32,
    "minor_copy_number": pl.Int32,
    "a_copy_number": pl.Int32,
    "b_copy_number": pl.Int32,
    "call": pl.String,
    "filter": pl.String,
    "is_filtered": pl.Boolean,
    "is_subclonal": pl.Boolean,
}
"""What decides how a call looks. Many calls share these values."""

_DETAIL_COLUMNS: Columns = {
    "fractional_copy_number": pl.Float64,
    "log2_ratio": pl.Float64,
    "confidence": pl.UInt8,
    "event_confidence": pl.UInt8,
    "copy_number_low": pl.Int32,
    "copy_number_high": pl.Int32,
    "subclonal_fraction": pl.Float64,
    "allele_fraction": pl.Float64,
    "expected_fraction": pl.Float64,
    "targets": pl.Int64,
}


def placed_calls(segments: pl.DataFrame, axis: GenomeAxis) -> pl.DataFrame:
    """Return ``row left right`` and the columns above, of the called segments in view, in order.

    ``row`` is 0 unless `segments` has one.
    """
    columns = STATE_COLUMNS | _DETAIL_COLUMNS
    called = with_nulls(axis.place(segments.drop_nulls("copy_number")), columns | {"row": pl.Int64})
    return (
        called.select(pl.col("row").fill_null(0), "left", "right", *columns)
        .with_columns(
            pl.col("is_subclonal").fill_null(False),
            pl.col("call").cast(pl.String),
            is_filtered=~is_passing(),
        )
        .sort("row", "left")
    )


def in_rows(segments: pl.DataFrame, owners: pl.Series) -> pl.DataFrame:
    """Return the segments of `owners`, which is named as their column, with the ``row`` of each there."""
    return segments.join(owners.to_frame().with_row_index("row"), on=owners.name)
