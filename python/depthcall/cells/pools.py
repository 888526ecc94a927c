"""Calls sums of cells afresh, with the bins and the bias of a run."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.batches import map_batches
from depthcall.cells.calls.caller import NO_CALLS
from depthcall.cells.calls.imputation import on_genome
from depthcall.cells.layout import Layout
from depthcall.cells.methods import method_for
from depthcall.cells.quality import FEWEST_READS
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Karyotype
from depthcall.errors import UsageError
from depthcall.runs.cells import CellRun


def call_pools(
    run: CellRun, pooled_counts: ArrayLike, ploidies: Sequence[float | None] | ArrayLike
) -> pl.DataFrame:
    """Return the segments of each pool: ``pool``, its row's index, then the columns of a run's segments.

    Parameters
    ----------
    pooled_counts
        Pools × all bins of the run.
    ploidies
        Each pool's mean copy number. A pool with None or NaN, or with almost no reads, gets no-calls.
    """
    matrix, means = np.asarray(pooled_counts), np.asarray(ploidies, np.float64)
    if matrix.shape != (len(means), len(run.bins)):
        raise UsageError(
            f"the pooled counts have shape {matrix.shape}.", "give a row of all bins for each ploidy."
        )
    return PoolCaller(run).call(matrix, means)


class PoolCaller:
    """Lays out the bins of `run` once, for many batches of pools."""

    def __init__(self, run: CellRun) -> None:
        self._layout, self._settings = Layout.of(run.bins), Settings.of(run.info["options"])
        karyotype = Karyotype.of(
            run.contigs, run.info["options"].get("sex"), run.info["fitted"].get("baseline") or 2
        )
        self._method = method_for(self._settings)(self._settings, karyotype)

    def call(self, rows: Sequence[Matrix] | Matrix, ploidies: Floats) -> pl.DataFrame:
        """Return what `call_pools` does, for `rows` of the right size."""
        layout, max_imputed = self._layout, self._settings.max_imputed

        def has_reads(pool: int) -> bool:
            return bool(rows[pool].take(layout.index).sum(dtype=np.float32) >= FEWEST_READS)

        def work(batch: Ints) -> pl.DataFrame:
            called = np.flatnonzero([ploidies[pool] > 0 and has_reads(pool) for pool in batch])
            counts = np.array([rows[pool] for pool in batch[called]], np.float32)
            calls = (
                self._method.call_alone(counts, ploidies[batch[called]], layout) if len(called) else NO_CALLS
            )
            calls = calls.with_columns(owner=called[calls["owner"].to_numpy()])
            return on_genome(calls, pl.Series("pool", batch), layout, max_imputed)

        parts = map_batches(work, np.arange(len(rows)), bins=len(layout), description="Calling pools")
        return pl.concat(list(parts) or [on_genome(NO_CALLS, pl.Series("pool", [], pl.Int64), layout, 0)])
