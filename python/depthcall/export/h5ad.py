"""AnnData as scgenome lays it out: cells × bins, with reads in X and the layers ``copy`` and ``state``."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from depthcall.cells.profiles import NO_CALL, corrected_counts
from depthcall.errors import UsageError
from depthcall.export.bins import batches, cell_states, on_baseline
from depthcall.export.hdf5 import RowWriter, new_hdf5
from depthcall.genome.contigs import match_names
from depthcall.runs.cells import CellRun

# The builds that scgenome can draw, by the length of chromosome 1, and the prefix that it needs for each.
_BUILDS = {249_250_621: ("hg19", ""), 248_956_422: ("grch38", "chr"), 195_471_971: ("mm10", "")}
_MATRICES = ("X", "layers/copy", "layers/state")


def write(run: CellRun, path: Path) -> None:
    """Write the cells of `run`. A no-call is NaN."""
    bins, cells = on_baseline(run), range(len(run.cells))
    columns = bins["index"].to_numpy()
    with new_hdf5(path) as file:
        _write_annotations(run, bins, file)
        # anndata would need the matrices whole, so they are added a batch at a time.
        reads, copies, states = (RowWriter(file, {name: len(bins)}, len(cells), "f4") for name in _MATRICES)
        for name in _MATRICES:
            file[name].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for batch in batches(cells, width=len(run.bins), description="Writing cells"):
            reads.write(batch, run.counts.matrix(batch).take(columns, axis=1))
            copies.write(batch, corrected_counts(run, batch).take(columns, axis=1))
            states.write(
                batch, (np.where(row == NO_CALL, np.nan, row) for row in cell_states(run, batch, bins))
            )


def _write_annotations(run: CellRun, bins: pl.DataFrame, file: Any) -> None:
    try:
        import anndata
    except ImportError as error:
        raise UsageError(
            "the h5ad export needs the anndata package.", "install it with: pip install 'depthcall[anndata]'"
        ) from error

    first = match_names(["1"], run.contigs["chrom"]).get("1")
    build, prefix = _BUILDS.get(dict(run.contigs.select("chrom", "length").rows()).get(first, 0), (None, ""))
    chrom = prefix + pl.col("chrom").str.strip_prefix("chr") if build else pl.col("chrom")
    variables = bins.select(
        chrom.alias("chr"), pl.col("start") + 1, pl.exclude("index", "chrom", "start")
    ).with_columns(bin=pl.format("{}:{}-{}", "chr", "start", "end"))
    annotations = anndata.AnnData(
        obs=_indexed_by(run.cells.rename({"cell": "cell_id"}), "cell_id"),
        var=_indexed_by(variables, "bin"),
        uns={"genome": build} if build else {},
    )
    anndata.io.write_elem(file, "/", annotations)


def _indexed_by(table: pl.DataFrame, index: str) -> Any:
    """Convert to pandas, which Polars itself does only through PyArrow."""
    import pandas as pd

    def converted(column: pl.Series) -> Any:
        if column.dtype == pl.String:
            categories = pd.Index(column.drop_nulls().unique(maintain_order=True).to_list(), dtype=object)
            return pd.Categorical(column.to_list(), categories)
        if column.dtype == pl.Boolean and column.has_nulls():
            return pd.array(column.to_list(), "boolean")
        return column.to_numpy()

    return pd.DataFrame(
        {column.name: converted(column) for column in table.drop(index)},
        pd.Index(table[index].to_list(), dtype=object, name=index),
    )
