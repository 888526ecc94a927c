"""Calls sums of cells afresh, with the bins and the bias of a run."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from depthcall.cells.arrays import Ints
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
    layout, settings = Layout.of(run.bins), Settings.of(run.info["options"])
    karyotype = Karyotype.of(
        run.contigs, run.info["options"].get("sex"), run.info["fitted"].get("baseline") or 2
    )
    method = method_for(settings)(settings, karyotype)

    def work(batch: Ints) -> pl.DataFrame:
        counts = matrix[batch].astype(np.float32, copy=False)
        reads = counts.take(layout.index, axis=1).sum(axis=1)
        called = np.flatnonzero((means[batch] > 0) & (reads >= FEWEST_READS))
        calls = method.call_alone(counts[called], means[batch[called]], layout) if len(called) else NO_CALLS
        calls = calls.with_columns(owner=called[calls["owner"].to_numpy()])
        return on_genome(calls, pl.Series("pool", batch), layout, settings.max_imputed)

    parts = map_batches(work, np.arange(len(means)), bins=len(layout), description="Calling pools")
    return pl.concat(list(parts) or [on_genome(NO_CALLS, pl.Series("pool", [], pl.Int64), layout, 0)])
