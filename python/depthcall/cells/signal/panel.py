"""The bias that a panel of normals shows, as far as it predicts these cells."""

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats
from depthcall.cells.signal.bias import BIAS_LIMITS
from depthcall.normals.expectation import expect
from depthcall.normals.fitting import covariates
from depthcall.normals.matching import match_panel
from depthcall.normals.panel import Panel
from depthcall.normals.pooling import known_contigs


def with_panel(
    bins: pl.DataFrame, contigs: pl.DataFrame, totals: Floats, panel: Panel, source: str
) -> pl.DataFrame:
    """Return `bins` with the panel's ``bias`` and ``is_variable``. `totals` has their reads over all cells."""
    matched, is_usable = (
        match_panel(panel, bins, known_contigs(bins, contigs), source),
        bins["is_usable"].to_numpy(),
    )
    known = covariates(bins)
    # Each cell has a GC curve of its own, so only what the panel adds to one is kept.
    depth = (totals / known.size)[is_usable]
    alone, informed = (expect(depth, own.where(is_usable)).bias for own in (known, matched.added_to(known)))
    bias = np.ones(len(bins))
    bias[is_usable] = np.clip(informed / alone, *BIAS_LIMITS)
    return bins.with_columns(bias=bias, is_variable=matched.column("is_variable", 0) > 0)
