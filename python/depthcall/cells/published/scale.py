"""The published choice of scale, by the minima of a sin² objective."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints
from depthcall.cells.signal.fitting import Segments

PUBLISHED_RANGE = (1.0, 8.0)
# Levels that lie anywhere score 0.5. A poor fit is one that is less than halfway from there to perfect.
_POOR_FIT = 0.25
# "Most of the genome": a normal male, whose X and Y differ from the rest, still counts as flat.
FLAT_SHARE = 0.9
# Relative. A level of 8 copies then misses its integer by at most 0.02.
_GRID_STEP = 0.005


@dataclass(frozen=True, eq=False)
class Solutions:
    """A cell's candidate ploidies, best first. As published, the probabilities are NaN."""

    ploidies: Floats
    probabilities: Floats
    is_assumed: bool


def ploidy_grid(bounds: tuple[float, float]) -> Floats:
    """Return the ploidies to try. They are even in the logarithm, and include both bounds."""
    return np.geomspace(*bounds, 2 + int(np.log(bounds[1] / bounds[0]) / _GRID_STEP))


def is_peak(values: Floats) -> Flags:
    """Return where `values` have a local maximum, the ends included."""
    return np.asarray((values > np.r_[-np.inf, values[:-1]]) & (values >= np.r_[values[1:], -np.inf]))


def sine_objective(levels: Floats, lengths: Floats, ploidies: Floats) -> Floats:
    """Return the mean of ``sin²(π level × ploidy)`` over the genome, for each ploidy.

    This is the published ``O(S)`` over the genome's length, since ``S`` is the mean count over the ploidy.
    """
    sines = np.sin(np.outer(np.pi * ploidies, levels).astype(np.float32))
    return np.asarray(np.einsum("ps,s->p", sines * sines, lengths / lengths.sum()))


def modal_share(copies: Floats | Ints, lengths: Floats) -> float:
    """Return the share of the genome at its commonest copy number."""
    return float(
        np.bincount(np.unique(np.rint(copies), return_inverse=True)[1], lengths).max() / lengths.sum()
    )


def published_solutions(segments: Segments, grid: Floats, given: float) -> Solutions:
    """Rank the minima: by nearness to the `given` ploidy, or to 2 in a flat cell, else by depth."""
    lengths = np.diff(segments.edges).astype(np.float64)
    objective = sine_objective(segments.levels, lengths, grid)
    minima = np.flatnonzero(is_peak(-objective))
    minima = minima[objective[minima] <= max(_POOR_FIT, objective.min())]
    by_nearness = minima[np.argsort(np.abs(grid[minima] - (2 if np.isnan(given) else given)), kind="stable")]
    is_flat = modal_share(segments.levels * grid[by_nearness[0]], lengths) >= FLAT_SHARE
    by_depth = minima[np.argsort(objective[minima], kind="stable")]
    ranked = by_nearness if is_flat or not np.isnan(given) else by_depth
    return Solutions(grid[ranked], np.full(len(ranked), np.nan), is_flat and bool(np.isnan(given)))
