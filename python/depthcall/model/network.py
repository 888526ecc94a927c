"""The layered network, over any scores."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from depthcall import _core
from depthcall.errors import UsageError


def best_path(
    scores: ArrayLike,
    *,
    min_length: int = 1,
    jump_prior: ArrayLike = -4.0,
    sites: Mapping[int, ArrayLike] | None = None,
) -> pl.DataFrame:
    """Return the path with the highest score as ``start end state``, in O(positions × states) time.

    Parameters
    ----------
    scores
        Finite log-probabilities, as positions × states.
    min_length
        The fewest positions in a segment, other than the first.
    jump_prior
        The log-prior, at most 0, of starting a segment: one number, or one for each position.
    sites
        For some positions, log-priors as states left × states entered, in place of `jump_prior`.
    """
    matrix = np.ascontiguousarray(scores, np.float32)
    if matrix.ndim != 2 or min_length < 1:
        raise UsageError("the network needs scores as positions × states, and a min_length of at least 1.")
    positions, states = matrix.shape
    ordered = sorted((sites or {}).items())
    path = _core.best_path(
        matrix,
        np.full(positions, jump_prior, np.float64),
        [position for position, _ in ordered],
        np.array([priors for _, priors in ordered], np.float64).reshape(len(ordered), states, states),
        min_length,
    )
    return pl.DataFrame(path, schema={"start": pl.Int64, "state": pl.Int64}, orient="row").select(
        "start", pl.col("start").shift(-1, fill_value=positions).alias("end"), "state"
    )
