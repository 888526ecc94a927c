"""Calls the cells of a run again, from its own counts."""

import inspect
import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import polars as pl

from depthcall.cells.calling import call_cells
from depthcall.errors import InputError, UsageError
from depthcall.inputs.counts.merging import select_cells
from depthcall.inputs.format_names import ALLELES_SUFFIX
from depthcall.inputs.loading import load_counts
from depthcall.inputs.tables.lists import read_barcodes
from depthcall.runs.cells import CellRun
from depthcall.runs.opening import open_run
from depthcall.staging import PathLike, guards_inputs

_logger = logging.getLogger(__name__)

# What the run holds in its tables, so that the files it came from may be gone.
_STORED = ("exclude", "snps", "genes", "metadata", "name")
# What `run.json` has for an option that was a frame.
_IN_MEMORY = "given in memory"


@guards_inputs()
def recall_cells(
    run: CellRun | PathLike,
    *,
    barcodes: PathLike | Sequence[str] | None = None,
    drop_flagged: bool = False,
    **options: Any,
) -> CellRun:
    """Return a new call of some of a run's cells. It keeps their samples, metadata and genes.

    Parameters
    ----------
    barcodes
        The cells to keep: their names, or a list in a file.
    drop_flagged
        Leave out the noisy cells.
    **options
        Those of `call_cells`. What is not given is as in `run`.
    """
    source = str(run) if isinstance(run, str | OsPath) else "the run"
    earlier = open_run(run) if isinstance(run, str | OsPath) else run
    if not isinstance(earlier, CellRun):
        raise UsageError(f"{source} is a bulk run.", "give a run of cells.")
    counts = replace(earlier.counts, cell_samples=earlier.cells["sample"].to_list())
    if isinstance(run, str | OsPath) and "snps" not in options:
        stored = Path(run, f"counts.parquet{ALLELES_SUFFIX}")
        counts = load_counts(counts, snps=stored) if stored.exists() else counts
    if barcodes is not None:
        listed = read_barcodes(barcodes) if isinstance(barcodes, str | OsPath) else barcodes
        counts = select_cells(counts, listed, source=source)
    if drop_flagged:
        flagged = set(earlier.cells.filter("is_noisy")["cell"])
        if not (kept := [cell for cell in counts.cells if cell not in flagged]):
            raise InputError(f"every chosen cell of {source} is flagged.", "leave out --drop-flagged.")
        counts = select_cells(counts, kept, source=source)

    metadata = options.pop("metadata", None)
    later = call_cells(counts, **_inherited(earlier, options) | options)
    columns = earlier.metadata_columns
    # Cells that are named for the run follow its new name.
    sample = pl.col("sample").replace(earlier.info["sample"], later.info["sample"])
    carried = later.cells.select("cell").join(earlier.cells, on="cell", how="left", maintain_order="left")
    return replace(
        later,
        info=later.info | {"inputs": [source] * (source != "the run"), "metadata_columns": columns},
        cells=later.cells.with_columns(carried.select(sample.fill_null(later.info["sample"]), *columns)),
        annotation=earlier.annotation if later.annotation is None else later.annotation,
    ).with_metadata(metadata)


def _inherited(run: CellRun, given: dict[str, Any]) -> dict[str, Any]:
    """Return the run's options, less those that say how to read its input."""
    own = set(inspect.signature(call_cells).parameters) - {*_STORED, *given}
    if given.keys() & {"ploidy", "as_published"}:
        own.discard("ploidy_range")
    options = {
        name: value for name, value in run.info["options"].items() if name in own and value is not None
    }
    for name in [name for name, value in options.items() if value == _IN_MEMORY]:
        _logger.warning("the run's %s was a frame, so it is not used unless you give it again.", name)
        del options[name]
    if run.info["options"].get("snps") and "snps" not in given and run.counts.alleles is None:
        _logger.warning("the run's counts hold no alleles, so none are used unless you give --snps again.")
    excluded = run.bins.filter("is_excluded").select("chrom", "start", "end")
    return options | {"name": run.info["sample"]} | ({"exclude": excluded} if len(excluded) else {})
