"""MultiQC's custom content: one row for the run. The rows of several runs merge into one table."""

import html
import json
import logging
from pathlib import Path
from typing import Any

import polars as pl

from depthcall.export.text import inert_name
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.changes import change, is_passing

_logger = logging.getLogger(__name__)

_SUFFIX = "_mqc.json"
_ANSWERS = {True: "yes", False: "no"}

Metrics = dict[str, tuple[Any, int, str]]
"""For each title: the value, its decimals, and what it means."""


def write(run: CellRun | BulkRun, path: Path) -> None:
    """Write the summary of `run`. What was not measured is left out."""
    if not path.name.endswith(_SUFFIX):
        _logger.warning("MultiQC finds the file only if its name ends in %s.", _SUFFIX)
    metrics = _bulk_metrics(run) if isinstance(run, BulkRun) else _cell_metrics(run)
    # MultiQC puts a sample's name into its page and its tables as it stands.
    sample = html.escape(inert_name(run.info["sample"]), quote=False)
    measured = {title: value for title, (value, *_) in metrics.items() if value is not None}
    section = {
        "id": f"depthcall_{run.kind}",
        "section_name": f"depthcall {run.kind}",
        "description": "Integer copy number from sequencing depth.",
        "plot_type": "table",
        "pconfig": {"id": f"depthcall_{run.kind}_table", "title": f"depthcall: {run.kind}"},
        "headers": {
            title: {"title": title, "description": meaning, "format": f"{{:,.{decimals}f}}"}
            for title, (_, decimals, meaning) in metrics.items()
        },
        "data": {sample: measured},
    }
    path.write_text(json.dumps(section, indent=2, allow_nan=False) + "\n", "utf-8")


def _cell_metrics(run: CellRun) -> Metrics:
    cells, good = run.cells, run.cells.filter(~pl.col("is_noisy"))
    return {
        "Cells": (len(cells), 0, "Cells in the input"),
        "% noisy": (100 * (1 - len(good) / len(cells)), 1, "Cells flagged as noisy"),
        "% normal": (cells.select(100 * pl.col("is_normal").mean()).item(), 1, "Flat diploid cells"),
        "Clones": (run.clones["clone"].n_unique(), 0, "Groups of cells with one profile"),
        "Reads": (cells["reads"].median(), 0, "Median reads of a cell in usable bins"),
        "Ploidy": (good["ploidy"].median(), 2, "Median ploidy of the cells that are not noisy"),
        "DIMAPD": (cells["dimapd"].median(), 2, "Median noise of a cell; 1 is that of counting alone"),
        "Breakpoints": (
            good["breakpoints"].median(),
            0,
            "Median breakpoints of the cells that are not noisy",
        ),
    }


def _bulk_metrics(run: BulkRun) -> Metrics:
    fitted, length = run.info["fitted"], pl.col("end") - pl.col("start")
    changes, shares = run.events.filter(is_passing()).select(change())["change"], run.shares()
    bases, called = (
        table.select(length.sum()).item() for table in (run.segments, run.segments.drop_nulls("copy_number"))
    )
    return {
        "Depth": (fitted["median_depth"], 1, "Median depth"),
        "Ploidy": (fitted["ploidy"], 2, "Mean copy number"),
        "Purity": (fitted["purity"], 2, "Share of tumour cells"),
        "Tumour fraction": (fitted["tumour_fraction"], 3, "The purity of a tumour that is seen, or else 0"),
        "Detection limit": (fitted["detection_limit"], 3, "The lowest tumour fraction that would show"),
        "Doubled": (_ANSWERS.get(fitted["is_doubled"]), 0, "The whole genome has doubled"),
        "Ambiguous": (_ANSWERS[fitted["is_ambiguous"]], 0, "Another ploidy and purity fit as well"),
        "Sex": (fitted["sex"], 0, "As stated or inferred"),
        "Gains": ((changes == "gain").sum(), 0, "Events above the baseline that pass the filters"),
        "Losses": ((changes == "loss").sum(), 0, "Events below the baseline that pass the filters"),
        "% altered": (100 * shares.altered, 1, "Called bases that are gained or lost"),
        "% LOH": (shares.loh and 100 * shares.loh, 1, "Called bases that have lost one haplotype"),
        "% no-call": (100 * (1 - called / bases), 1, "Bases with no call"),
    }
