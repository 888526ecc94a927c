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
        return run.segments.rename({"cell": "owner"})
    if run.clones.is_empty():
        raise InputError("the run has no clones.", "export its cells, with --by cells.")
    return run.clones.with_columns(owner=pl.format("clone{}", "clone"))
