"""Puts the folder together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from depthcall.export.tenx import beds
from depthcall.export.tenx.cnv_data import write_cnv_data
from depthcall.export.tenx.grid import Grid
from depthcall.export.tenx.metrics import cell_metrics
from depthcall.export.tenx.tree import Tree
from depthcall.export.text import write_table
from depthcall.runs.cells import CellRun

_CNV_DATA, _METRICS = "cnv_data.h5", "per_cell_summary_metrics.csv"


def write(run: CellRun, folder: Path) -> None:
    """Write the five files of `run` into `folder`."""
    grid = Grid.of(run)
    # The tree visits the cells out of order, which a Parquet file is slow to serve.
    run, tree = replace(run, counts=run.counts.loaded()), Tree.of(run)
    metrics = cell_metrics(run, tree)
    write_table(folder / _METRICS, [metrics], separator=",", null="")
    calls = write_cnv_data(run, tree, grid, metrics, folder / _CNV_DATA)
    beds.write_beds(calls, grid.bins, run.info["options"].get("reference") or "", folder)


def own_files(folder: Path) -> Sequence[str] | None:
    """Return the files of an earlier export. Cell Ranger DNA's own output is none, and is never replaced."""
    if not (folder / beds.MAPPABLE).is_file():
        return None
    with (folder / beds.MAPPABLE).open("rb") as file:
        is_ours = file.read(len(beds.SIGNATURE)) == beds.SIGNATURE.encode()
    return (*beds.NAMES, _CNV_DATA, _METRICS) if is_ours else None
