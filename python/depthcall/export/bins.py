"""What the exports over bins share: the grid, and batches that keep memory level."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import progress
from depthcall.cells.profiles import copy_number_matrix
from depthcall.errors import UsageError
from depthcall.runs.cells import CellRun

T = TypeVar("T")

ROW_COST = 8
"""A row of a table takes about this many times the memory of a value in a matrix."""

# Large enough to spread the set-up of each library call, and about 30 MB a matrix.
_BATCH_VALUES = 1 << 23


def batches(items: Sequence[T], *, width: int, description: str) -> Iterator[Sequence[T]]:
    """Yield slices of `items`, each of which has `width` values, and show the progress."""
    size = max(1, _BATCH_VALUES // max(1, width))
    with progress.task(description, len(items)) as advance:
        for first in range(0, len(items), size):
            yield (batch := items[first : first + size])
            advance(len(batch))


def check_wider(run: CellRun, bin_size: int | None) -> None:
    """Raise if `bin_size` is given, and the run's bins cannot be merged to it."""
    own_size = run.info["fitted"]["bin_size"]
    if bin_size is not None and not own_size <= bin_size < 2**40:
        raise UsageError(
            f"--bin-size is {bin_size:,}, and the run's bins have {own_size:,.0f} bases.",
            "give a size from theirs to a chromosome's.",
        )


def grid_size(bins: pl.DataFrame) -> int | None:
    """Return the bins' size if they lie on an even grid. Some may be missing, and a contig's last short."""
    size = bins.select((pl.col("end") - pl.col("start")).max()).item()
    is_on_grid = pl.col("start") % size == 0
    is_full = (pl.col("end") - pl.col("start") == size) | pl.col("chrom").is_last_distinct()
    return int(size) if bins.select((is_on_grid & is_full).all()).item() else None


def on_baseline(run: CellRun) -> pl.DataFrame:
    """Return the bins of the called contigs, with their ``index`` among all bins."""
    called = run.contigs.filter("is_baseline")["chrom"]
    return run.bins.with_row_index().filter(pl.col("chrom").is_in(called.implode()))


def cell_states(
    run: CellRun, cells: Sequence[int], bins: pl.DataFrame, column: str = "copy_number"
) -> NDArray[np.int32]:
    """Return that column of the segments of the cells at those indices, in each of `bins`."""
    return column_matrix(
        run.segments, column, bins, run.cells["cell"].gather(list(cells)).to_list(), by="cell"
    )


def column_matrix(
    segments: pl.DataFrame, column: str, bins: pl.DataFrame, owners: Sequence[object], *, by: str
) -> NDArray[np.int32]:
    """Return `copy_number_matrix` of any column of copies."""
    return copy_number_matrix(
        segments.select(by, "chrom", "start", "end", copy_number=column), bins, owners, by=by
    )
