"""Chooses whose segments an export holds: the sample's, each cell's, or each clone's."""

import polars as pl

from depthcall.errors import InputError
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun


def owned_segments(run: CellRun | BulkRun, by: str) -> pl.DataFrame:
    """Return the segments with the name of their ``owner``. `by` is ``"cells"`` or ``"clones"``."""
    if isinstance(run, BulkRun):
        return run.segments.with_columns(owner=pl.lit(run.info["sample"]))
    if by == "cells":
        return within_contigs(run.segments, run.contigs).rename({"cell": "owner"})
    if run.clones.is_empty():
        raise InputError("the run has no clones.", "export its cells, with --by cells.")
    return within_contigs(run.clones, run.contigs).with_columns(owner=pl.format("clone{}", "clone"))


def within_contigs(table: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """End each row with its contig at the latest. A table of counts may let the last bin hang over."""
    length = pl.col("chrom").replace_strict(contigs["chrom"], contigs["length"], default=None)
    return table.with_columns(end=pl.min_horizontal("end", length))


def has_values(table: pl.DataFrame, column: str) -> bool:
    """Return whether the column is there, and was measured in some row."""
    return column in table and table[column].null_count() < len(table)
