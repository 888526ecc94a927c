"""The published choice of scale, by the minima of a sin² objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, sums

PUBLISHED_RANGE = (1.0, 8.0)
"""The mean copy numbers that are searched."""
GRID_STEP = 0.005
"""The relative step between them. A level of 8 copies then misses its integer by at most 0.02."""

# The objective of a poor fit: halfway from the 0.5 of levels that lie anywhere to a perfect one.
_POOR_FIT = 0.25
# The share that is "most of the genome". A normal male, whose X and Y differ, still counts as flat.
_FLAT_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Segments:
    """Stretches of one cell. `expected` sums to the cell's reads, so `levels` average 1."""

    edges: Ints
    observed: Floats
    expected: Floats

    @classmethod
    def between(cls, counts: Matrix, expected: Matrix, edges: Ints) -> "Segments":
        """Return the sums of one cell's bins between `edges`."""
        return cls(edges, sums(counts, edges), sums(expected, edges))

    @cached_property
    def levels(self) -> Floats:
        """Each segment's mean, relative to the cell's."""
        return self.observed / np.maximum(self.expected, 1e-30)

    def joined(self, edges: Ints) -> "Segments":
        """Return the sums between `edges`, which are some of these segments' own."""
        kept = self.edges.searchsorted(edges)
        return Segments(edges, sums(self.observed, kept), sums(self.expected, kept))


def sine_objective(levels: Floats, lengths: Floats, ploidies: Floats) -> Floats:
    """Return the mean of ``sin²(π level × ploidy)`` over the genome, for each ploidy.

    This is the published ``O(S)`` over the genome's length, since ``S`` is the mean count over the ploidy.
    """
    sines = np.sin(np.outer(np.pi * ploidies, levels).astype(np.float32))
    return np.asarray(np.einsum("ps,s->p", sines * sines, lengths / lengths.sum()))


def ranked_ploidies(segments: Segments, grid: Floats, given: float) -> tuple[Floats, bool]:
    """Return the minima, and whether the first is only assumed.

    They are ranked by nearness to the `given` ploidy, or to 2 in a flat cell, and else by depth.
    """
    lengths = np.diff(segments.edges).astype(np.float64)
    objective = sine_objective(segments.levels, lengths, grid)
    is_minimum = (objective < np.r_[np.inf, objective[:-1]]) & (objective <= np.r_[objective[1:], np.inf])
    minima = np.flatnonzero(is_minimum & (objective <= max(_POOR_FIT, objective.min())))
    by_nearness = minima[np.argsort(np.abs(grid[minima] - (2 if np.isnan(given) else given)), kind="stable")]
    states = np.unique(np.rint(segments.levels * grid[by_nearness[0]]), return_inverse=True)[1]
    is_flat = np.bincount(states, lengths).max() / lengths.sum() >= _FLAT_SHARE
    by_depth = minima[np.argsort(objective[minima], kind="stable")]
    return grid[by_nearness if is_flat or not np.isnan(given) else by_depth], bool(
        is_flat and np.isnan(given)
    )
