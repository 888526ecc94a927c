"""Reads per cell and bin."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.staging import PathLike, staged_file

BIN_COLUMNS = ("chrom", "start", "end", "gc", "mappability", "n_fraction")


@dataclass(frozen=True)
class Counts:
    """Reads per cell and bin. Cells load on demand, so a large table never has to fit in memory.

    Attributes
    ----------
    bins
        ``chrom start end gc mappability n_fraction``, grouped by contig and sorted within each.
    cells
        The cells' names.
    contigs
        ``chrom length``, in the order of the bins.
    tallies
        ``cell total_reads unmapped_reads low_mapq_reads duplicate_reads mean_read_length``, if the counts
        were made from reads.
    """

    bins: pl.DataFrame
    cells: list[str]
    contigs: pl.DataFrame
    tallies: pl.DataFrame | None
    _columns: pl.LazyFrame

    @property
    def table(self) -> pl.DataFrame:
        """The bins' columns, then one column for each cell."""
        return self.bins.hstack(self._columns.collect())

    def matrix(self, cells: Sequence[int]) -> NDArray[np.float32]:
        """Return the counts of the cells at those indices, as a C-ordered array of cells × bins."""
        columns = self._columns.select(pl.nth(cells).cast(pl.Float32)).collect()
        return columns.to_numpy(order="fortran").T

    def write(self, path: PathLike, *, force: bool = False) -> None:
        """Write the counts as Parquet."""
        with staged_file(path, force=force) as scratch:
            self.table.write_parquet(scratch)


def read_counts(source: Counts | pl.DataFrame | pl.LazyFrame | PathLike) -> Counts:
    """Return the counts in a frame or a Parquet file."""
    if isinstance(source, Counts):
        return source
    table = (
        source.lazy() if isinstance(source, pl.DataFrame | pl.LazyFrame) else pl.scan_parquet(Path(source))
    )
    cells = [name for name in table.collect_schema() if name not in BIN_COLUMNS]
    bins = table.drop(cells).collect()
    bins = bins.select(
        pl.col("chrom").cast(pl.String),
        pl.col("start", "end").cast(pl.Int64),
        pl.col("gc", "mappability").cast(pl.Float64),
        n_fraction=bins.get_column("n_fraction", default=0.0),
    )
    contigs = bins.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max())
    return Counts(
        bins,
        cells,
        contigs,
        None,
        table.select(pl.nth(table.collect_schema().names().index(c) for c in cells)),
    )
