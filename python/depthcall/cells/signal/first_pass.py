"""The first pass over the cells: each one's GC curve, and its reads in coarse blocks."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix, sums
from depthcall.cells.batches import count_batches
from depthcall.cells.layout import Layout
from depthcall.cells.settings import Settings
from depthcall.inputs.counts.matrix import Counts


@dataclass(frozen=True, eq=False)
class FirstPass:
    """Each array has a row for each cell.

    Attributes
    ----------
    curves, depths
        The coefficients of its curve, and what that is multiplied by to give its expected reads.
    fullest
        The reads in its fullest bin.
    observed, expected
        Its reads in each of the layout's blocks, and those expected at a constant copy number.
    """

    curves: Floats
    depths: Floats
    fullest: Floats
    observed: Matrix
    expected: Matrix

    @cached_property
    def reads(self) -> Floats:
        """Each cell's reads in the usable bins."""
        return np.asarray(self.observed.sum(axis=1, dtype=np.float64))

    def take(self, cells: Ints) -> "FirstPass":
        """Return the rows of those cells."""
        return FirstPass(*(getattr(self, field.name)[cells] for field in fields(self)))

    def levels(self, blocks: Ints, edges: Ints) -> Floats:
        """Return cells × windows of reads over those expected. The windows' `edges` lie among `blocks`."""
        windows = len(edges) - 1
        places = np.full(self.observed.shape[1], windows)
        places[blocks] = np.repeat(np.arange(windows), np.diff(edges))
        return _core.window_levels(self.observed, self.expected, places.tolist(), windows).reshape(
            -1, windows
        )

    def with_bias(self, bias: Floats) -> "FirstPass":
        """Return these cells with each block's expected reads multiplied by its `bias`."""
        expected = self.expected * bias.astype(np.float32)
        expected *= (self.reads / expected.sum(axis=1)).astype(np.float32)[:, None]
        return replace(self, expected=expected)


def fit_cells(counts: Counts, layout: Layout, settings: Settings) -> FirstPass:
    """Fit the default curve of every cell."""
    cells, blocks, search = len(counts.cells), layout.block_edges.tolist(), settings.search(layout)
    numbers, totals = (
        np.empty((cells, 2 + len(layout.terms))),
        np.empty((2, cells, len(blocks) - 1), np.float32),
    )
    for batch, arrays in count_batches(counts, np.arange(cells), "Fitting cells"):
        own, in_blocks = layout.kernel.fit(arrays, layout.precisions.tolist(), blocks, search)
        numbers[batch] = own.reshape(len(arrays), -1)
        totals[:, batch] = in_blocks.reshape(len(arrays), 2, -1).swapaxes(0, 1)
    return FirstPass(numbers[:, 2:], numbers[:, 0], numbers[:, 1], totals[0], totals[1])


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments of all cells' blocks, one cell after another.

    Attributes
    ----------
    cell, first, blocks
        Each one's cell, its first block, and its number of blocks.
    levels, variances
        Its mean, relative to the cell's, and the variance that sampling gives that.
    dispersions
        For each cell, the variance over the mean of its reads.
    """

    cell: Ints
    first: Ints
    blocks: Ints
    levels: Floats
    variances: Floats
    dispersions: Floats

    @classmethod
    def of(cls, cells: FirstPass, layout: Layout, settings: Settings) -> "Segments":
        """Segment each cell by the search of the published method, allowing for its dispersion."""
        found, dispersions = _core.segment_blocks(cells.observed, cells.expected, settings.search(layout))
        edges = found.astype(np.int64)
        cell, first = np.divmod(edges[:-1], cells.observed.shape[1])
        expected = np.maximum(sums(cells.expected.ravel(), edges), 1e-30)
        levels = sums(cells.observed.ravel(), edges) / expected
        variances = dispersions[cell] * np.maximum(levels, 0.1) / expected
        return cls(cell, first, np.diff(edges), levels, variances, dispersions)

    def painted(self) -> Matrix:
        """Return cells × blocks: the level of each block's segment."""
        return np.repeat(self.levels.astype(np.float32), self.blocks).reshape(len(self.dispersions), -1)

    def share(self, values: Floats | np.typing.NDArray[np.bool_]) -> Floats:
        """Return each cell's mean of `values`, which has one for each segment."""
        return np.bincount(self.cell, values * self.blocks) / np.bincount(self.cell, self.blocks)
