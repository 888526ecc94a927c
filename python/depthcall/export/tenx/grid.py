"""The even grid that ``cnv_data.h5`` has over each contig, including bins that the run's input lacked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from depthcall.cells.arrays import Ints, Matrix
from depthcall.errors import InputError
from depthcall.export.bins import grid_size, on_baseline
from depthcall.genome.bins import MAX_BINS
from depthcall.runs.cells import CellRun


@dataclass(frozen=True, eq=False)
class Grid:
    """Bins of `size` bases over the baseline contigs.

    Attributes
    ----------
    bins
        The columns of the run's bins. Those that it lacks are unusable.
    sources
        For each bin its row among the run's bins, or their number if it has none.
    """

    size: int
    bins: pl.DataFrame
    sources: Ints

    @classmethod
    def of(cls, run: CellRun) -> "Grid":
        """Lay the grid over `run`, or raise if its bins lie on none."""
        own = on_baseline(run)
        size = grid_size(own)
        ends = own.group_by("chrom", maintain_order=True).agg(pl.col("end").max())
        if size is None or int(ends["end"].sum()) // size > MAX_BINS:
            raise InputError(
                "cnv_data.h5 can only hold an even grid, and the run's bins lie on none.",
                "export it as h5ad, or count the reads again in bins of one size.",
            )
        if unfit := [name for name in ends["chrom"] if "/" in name or name == "."]:
            raise InputError(
                f'the contig "{unfit[0]}" cannot name a dataset in HDF5.', "export the run as h5ad."
            )
        bins = (
            ends.with_columns(start=pl.int_ranges(0, "end", size))
            .explode("start")
            .with_columns(end=pl.min_horizontal("end", pl.col("start") + size))
            .join(own.drop("end"), on=["chrom", "start"], how="left", maintain_order="left")
            .with_columns(pl.col("is_usable").fill_null(False))
        )
        return cls(size, bins, bins["index"].fill_null(len(run.bins)).cast(pl.Int64).to_numpy())

    def place(self, values: Matrix, *, missing: float = 0) -> Matrix:
        """Return `values`, which has one for each bin of the run, on the grid."""
        if self._slice:
            return values[self._slice]
        return np.append(values, np.float32(missing)).take(self.sources)

    @cached_property
    def _slice(self) -> slice | None:
        """The run's bins that are the grid, if they follow each other, as they usually do."""
        is_whole = not self.bins["index"].has_nulls() and (np.diff(self.sources) == 1).all()
        return slice(self.sources[0], self.sources[-1] + 1) if is_whole else None
