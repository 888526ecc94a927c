"""AnnData as scgenome lays it out: cells × bins, with reads in X and the layers ``copy`` and ``state``."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from depthcall.cells.profiles import NO_CALL, corrected_counts
from depthcall.errors import UsageError
from depthcall.export.bins import batches, cell_states, on_baseline
from depthcall.export.hdf5 import RowWriter, new_hdf5
from depthcall.export.owners import has_values, within_contigs
from depthcall.genome.bins import usual_width
from depthcall.genome.builds import recognise_build, with_true_lengths
from depthcall.runs.cells import CellRun

# The builds that scgenome can draw, with its name for each and the prefix that it needs.
_SCGENOME_BUILDS = {"GRCh37": ("hg19", ""), "GRCh38": ("grch38", "chr"), "GRCm38": ("mm10", "")}
_HAPLOTYPE_LAYERS = {"A": "a_copy_number", "B": "b_copy_number", "minor": "minor_copy_number"}


def write(run: CellRun, path: Path) -> None:
    """Write the cells of `run`. A no-call is NaN."""
    bins, cells = on_baseline(run), range(len(run.cells))
    columns = bins["index"].to_numpy()
    calls = {"state": "copy_number"} | {
        layer: column for layer, column in _HAPLOTYPE_LAYERS.items() if has_values(run.segments, column)
    }
    with new_hdf5(path) as file:
        _write_annotations(run, bins, file)
        # anndata would need the matrices whole, so they are added a batch at a time.
        names = ["X", "layers/copy", *(f"layers/{layer}" for layer in calls)]
        reads, copies, *layers = (RowWriter(file, {name: len(bins)}, len(cells), "f4") for name in names)
        for name in names:
            file[name].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for batch in batches(cells, width=len(run.bins), description="Writing cells"):
            reads.write(batch, run.counts.matrix(batch).take(columns, axis=1))
            copies.write(batch, corrected_counts(run, batch).take(columns, axis=1))
            for layer, column in zip(layers, calls.values(), strict=True):
                rows = cell_states(run, batch, bins, column)
                layer.write(batch, (np.where(row == NO_CALL, np.nan, row) for row in rows))


def _write_annotations(run: CellRun, bins: pl.DataFrame, file: Any) -> None:
    try:
        import anndata
    except ImportError as error:
        raise UsageError(
            "the h5ad export needs the anndata package.", "install it with: pip install 'depthcall[anndata]'"
        ) from error

    # In a run of format 1, a contig may end with its last bin.
    contigs = with_true_lengths(run.contigs, bin_size=usual_width(run.bins)).select("chrom", "length")
    build = recognise_build(contigs)
    genome, prefix = _SCGENOME_BUILDS.get(build.name if build else "", (None, ""))
    chrom = pl.col("chrom")
    if build and genome:
        chrom = prefix + chrom.replace(build.chromosomes).str.strip_prefix("chr")
    variables = (
        within_contigs(bins, contigs)
        .select(chrom.alias("chr"), pl.col("start") + 1, pl.exclude("index", "chrom", "start"))
        .with_columns(bin=pl.format("{}:{}-{}", "chr", "start", "end"))
    )
    facts = {
        "genome": genome,
        "build": build and build.name,
        "contigs": _indexed_by(contigs.select(chrom.alias("chr"), "length"), "chr"),
    }
    annotations = anndata.AnnData(
        obs=_indexed_by(run.cells.rename({"cell": "cell_id"}), "cell_id"),
        var=_indexed_by(variables, "bin"),
        uns={key: value for key, value in facts.items() if value is not None},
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
