"""Calls sums of cells afresh, with the bins and the bias of a run."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from depthcall.cells.arrays import Ints
from depthcall.cells.batches import map_batches
from depthcall.cells.calls.imputation import Imputer
from depthcall.cells.calls.integers import Call, call_fitted
from depthcall.cells.layout import Layout
from depthcall.cells.quality import FEWEST_READS
from depthcall.cells.settings import Settings
from depthcall.cells.signal.fitting import fit_cells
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
    imputer = Imputer(layout, settings.max_imputed)

    def work(batch: Ints) -> pl.DataFrame:
        counts = matrix[batch].take(layout.index, axis=1).astype(np.float32, copy=False)
        called = np.flatnonzero((means[batch] > 0) & (counts.sum(axis=1) >= FEWEST_READS))
        calls: dict[int, Call] = {}
        if len(called):
            fit = fit_cells(counts[called], layout, settings)
            found = call_fitted(fit, means[batch[called]].tolist(), layout, settings, is_pooled=True)
            calls = dict(zip(called.tolist(), found, strict=True))
        return imputer.table(pl.Series("pool", batch), [calls.get(row) for row in range(len(batch))])

    parts = map_batches(work, np.arange(len(means)), bins=len(layout), description="Calling pools")
    return pl.concat([imputer.table(pl.Series("pool", [], pl.Int64), []), *parts])
