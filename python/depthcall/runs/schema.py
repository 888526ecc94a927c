"""The columns and fitted values that a run may lack. They are then null, so that readers see one schema."""

import polars as pl

Columns = dict[str, type[pl.DataType]]

_SEGMENTS: Columns = {
    "event_confidence": pl.UInt8,
    "copy_number_low": pl.Int32,
    "copy_number_high": pl.Int32,
    "major_copy_number": pl.Int32,
    "minor_copy_number": pl.Int32,
    "filter": pl.String,
}
_CELL_SEGMENTS: Columns = {**_SEGMENTS, "a_copy_number": pl.Int32, "b_copy_number": pl.Int32}

NULLABLE_COLUMNS: dict[str, dict[str, Columns]] = {
    "bulk": {
        "segments": {**_SEGMENTS, "subclonal_fraction": pl.Float64, "allele_fraction": pl.Float64},
        "depth": {"log2_ratio": pl.Float32},
    },
    "cells": {
        "segments": _CELL_SEGMENTS,
        "clones": _CELL_SEGMENTS,
        "cells": {"sample": pl.String, "is_normal": pl.Boolean, "heatmap_row": pl.Int64},
    },
}
"""For each kind of run, and each of its tables."""

NULLABLE_FITTED: dict[str, tuple[str, ...]] = {
    "bulk": (
        *("tumour_fraction", "detection_limit", "baseline", "is_doubled", "is_poor_fit", "plasmid_copies"),
        *("normal_sex", "panel_share", "replication_ratio", "replication_origin"),
    ),
    "cells": ("baseline",),
}


def with_nulls(table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Return `table` with each of `columns` that it lacks."""
    missing = {name: pl.lit(None, dtype) for name, dtype in columns.items() if name not in table}
    return table.with_columns(**missing) if missing else table
