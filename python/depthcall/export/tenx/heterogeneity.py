"""How much the cells of a group disagree, counted once for each stretch in which no cell has a breakpoint."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Matrix
from depthcall.cells.profiles import NO_CALL, bin_spans

Tally = NDArray[np.unsignedinteger]
"""Classes × stretches: the cells of a node with that copy number there."""

# The copy numbers that are told apart. The last stands for all higher ones too.
_CLASSES = 6


class Tallies:
    """Tallies over `bins`, from the called `segments` of that many `cells`, sorted by their ``id``."""

    def __init__(self, segments: pl.DataFrame, bins: pl.DataFrame, cells: int) -> None:
        spans = bin_spans(segments, bins)
        ends = spans.select("first", "last").to_numpy()
        edges = np.union1d(ends, [0, len(bins)])
        self._widths = np.diff(edges)
        self._spans = np.c_[spans["copy_number"].clip(upper_bound=_CLASSES - 1), edges.searchsorted(ends)]
        self._firsts = spans["id"].to_numpy().searchsorted(np.arange(cells + 1))
        self._dtype = np.min_scalar_type(cells)

    def of_cell(self, cell: int) -> Tally:
        """Return the tally of one cell. That of a group is the sum of its cells'."""
        tally = np.zeros((_CLASSES, len(self._widths)), self._dtype)
        for copies, first, last in self._spans[self._firsts[cell] : self._firsts[cell + 1]].tolist():
            tally[copies, first:last] = 1
        return tally

    def heterogeneity(self, tally: Tally) -> Matrix:
        """Return, for each bin, the share of the called cells that are off the commonest class, or -1."""
        called = tally.sum(axis=0, dtype=tally.dtype)
        shares = np.full(len(called), NO_CALL, np.float32)
        np.divide(called - tally.max(axis=0), called, out=shares, where=called > 0, dtype=np.float32)
        return shares.repeat(self._widths)
