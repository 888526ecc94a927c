"""A run is called again from its own counts."""

import polars as pl
import pytest

from depthcall import InputError, UsageError, call_cells, open_run, recall_cells
from support.running import depthcall
from support.runs import EMPTY_CELL, bulk_run, cell_counts, cell_run


def test_the_command_drops_cells_and_keeps_all_else(tmp_path):
    region = pl.DataFrame({"chrom": ["chr2"], "start": 0, "end": 3_000_000, "gene": "A"})
    names = cell_run().cells.select("cell")
    metadata = names.with_columns(
        row=pl.int_range(pl.len()), sample=pl.format("s{}", pl.int_range(pl.len()) % 2)
    )
    first = call_cells(
        cell_counts(), exclude=region, genes=region, metadata=metadata, sex="male", name="mine"
    )
    first.write(tmp_path / "first")
    (tmp_path / "list").write_text("\n".join(names["cell"][10:]))
    depthcall(
        "cells", "first", "--barcodes", "list", "--drop-flagged", "--no-report", "-o", "second", cwd=tmp_path
    )

    second, kept = open_run(tmp_path / "second"), first.cells[10:].filter(~pl.col("is_noisy"))
    assert EMPTY_CELL not in second.cells["cell"]
    assert second.cells["cell", "sample", "row", "sex"].equals(kept["cell", "sample", "row", "sex"])
    assert second.bins["is_excluded"].equals(first.bins["is_excluded"])
    assert second.annotation.equals(first.annotation)
    assert (second.info["sample"], second.metadata_columns) == ("mine", ["row"])
    assert "is an input" in depthcall("cells", "first", "-o", "first", "-f", cwd=tmp_path, status=1).stderr


def test_all_cells_give_the_same_calls_unless_an_option_changes():
    assert recall_cells(cell_run()).segments.equals(cell_run().segments)
    doubled = recall_cells(cell_run(), ploidy=2 * cell_run().cells["ploidy"].median(), name="twice")
    assert doubled.cells["ploidy"].median() > 1.8 * cell_run().cells["ploidy"].median()
    assert doubled.cells["sample"].unique().to_list() == ["twice"]


def test_what_leaves_no_cells_is_refused():
    with pytest.raises(InputError, match="every chosen cell of the run is flagged"):
        recall_cells(cell_run(), barcodes=[EMPTY_CELL], drop_flagged=True)
    with pytest.raises(UsageError, match="is a bulk run"):
        recall_cells(bulk_run())
