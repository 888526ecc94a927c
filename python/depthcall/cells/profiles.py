"""A run's calls and counts as matrices over its bins."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Ints, Matrix
from depthcall.cells.batches import map_batches
from depthcall.cells.layout import Layout
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import Curves

NO_CALL = -1


def copy_number_matrix(
    segments: pl.DataFrame, bins: pl.DataFrame, owners: Sequence[object] | None = None, *, by: str = "cell"
) -> NDArray[np.int32]:
    """Return owners × bins: the copy number at the centre of each bin, or -1 for a no-call.

    Parameters
    ----------
    segments
        The column `by`, and ``chrom start end copy_number``.
    bins
        ``chrom start end``, grouped by contig and sorted within each. They need not be the run's.
    owners
        The values of `by` to give a row each. By default all, in order of appearance.
    """
    keys = (
        segments[by].unique(maintain_order=True)
        if owners is None
        else pl.Series(by, owners, segments[by].dtype)
    )
    called = segments.drop_nulls("copy_number").join(keys.to_frame().with_row_index("row"), on=by)
    rows = bin_spans(called, bins)
    firsts, lasts = rows["first"].to_numpy(), rows["last"].to_numpy()

    # Each segment is a step up and a step down, and a running sum fills the bins between.
    steps = np.zeros((len(keys), len(bins) + 1), np.int32)
    row, height = rows["row"].to_numpy(), rows["copy_number"].cast(pl.Int32).to_numpy() - NO_CALL
    steps[:, 0] = NO_CALL
    np.add.at(steps, (row, firsts), height)
    np.subtract.at(steps, (row, lasts), height)
    return np.cumsum(steps[:, :-1], axis=1, dtype=np.int32)


def bin_spans(segments: pl.DataFrame, bins: pl.DataFrame) -> pl.DataFrame:
    """Return the segments that hold the centre of a bin, with those bins as ``first`` to before ``last``."""
    contigs = bins["chrom"].unique(maintain_order=True)
    stride = 1 + max(bins["end"].to_numpy().max(initial=0), segments["end"].to_numpy().max(initial=0))
    contig = pl.col("chrom").cast(pl.Enum(contigs.cast(pl.String)), strict=False).to_physical()
    shift = contig.cast(pl.Int64) * int(stride)
    centres = bins.select(shift + (pl.col("start") + pl.col("end")) // 2).to_series().to_numpy()
    # A segment on another contig lies before every bin.
    firsts, lasts = (
        pl.Series(centres.searchsorted(segments.select((shift + pl.col(edge)).fill_null(-1)).to_series()))
        for edge in ("start", "end")
    )
    return segments.with_columns(first=firsts, last=lasts).filter(pl.col("first") < pl.col("last"))


def corrected_counts(run: CellRun, cell_indices: Sequence[int]) -> Matrix:
    """Return cells × bins: the counts freed of GC, mappability and bias, on the scale of copy number.

    Unusable bins and uncalled cells are NaN.
    """
    curves, chosen = Curves.of(run), np.asarray(cell_indices, np.int64)
    ploidies = run.cells["ploidy"].to_numpy()[chosen]
    corrected = np.full((len(chosen), len(run.bins)), np.nan, np.float32)

    def work(batch: Ints) -> None:
        for row, counts in zip(batch, run.counts.arrays(chosen[batch].tolist()), strict=True):
            corrected[row, curves.usable] = curves.corrected(int(chosen[row]), counts)

    called = np.flatnonzero(~np.isnan(ploidies))
    list(map_batches(work, called, bins=len(curves.usable), description="Correcting counts"))
    return corrected


def counts_and_expected(run: CellRun, layout: Layout, cells: Ints) -> tuple[Matrix, Matrix]:
    """Return called cells × usable bins of counts, and of what they would be at a constant copy number."""
    return Curves.of(run, layout.index).counts_and_expected(cells)
