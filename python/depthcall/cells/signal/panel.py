"""The bias that a panel of normals shows, as far as it predicts these cells."""

from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, exact
from depthcall.cells.layout import Layout
from depthcall.cells.signal.bias import BIAS_LIMITS
from depthcall.normals.expectation import expect
from depthcall.normals.fitting import covariates
from depthcall.normals.matching import match_panel
from depthcall.normals.panel import Panel
from depthcall.normals.pooling import known_contigs


def with_panel(layout: Layout, contigs: pl.DataFrame, totals: Floats, panel: Panel, source: str) -> Layout:
    """Return `layout` with the panel's bias and ``is_variable``. `totals` has the reads in each bin."""
    bins, is_usable = layout.bins, layout.bins["is_usable"].to_numpy()
    matched = match_panel(panel, bins, known_contigs(bins, contigs), source)
    known, logs = matched.added_to(covariates(bins)), np.zeros(len(bins))
    logs[is_usable] = np.log(expect((totals / known.size)[is_usable], known.where(is_usable)).bias)
    # Each cell has a curve of its own, so only what such a curve leaves is kept.
    terms, logs = np.vstack([np.ones(len(layout)), layout.terms]), logs[layout.index]
    logs -= np.linalg.lstsq(terms.T, logs)[0] @ terms
    marked = replace(layout, bins=bins.with_columns(is_variable=matched.column("is_variable", 0) > 0))
    return marked.with_bias(np.clip(np.exp(exact(logs, 2**-16)), *BIAS_LIMITS))
