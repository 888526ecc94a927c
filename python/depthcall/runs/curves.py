"""The counts that each cell of a run expects at a constant copy number, from the stored curves alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core

if TYPE_CHECKING:
    from depthcall.runs.cells import CellRun

Matrix = NDArray[np.float32]
Rows = NDArray[np.int64]

# The least value of a published curve, which is a parabola and could go negative. Part of the run format.
_PUBLISHED_FLOOR = 0.05
# Reads granted to a cell that has none, so that nothing is divided by 0.
_FEWEST_READS = 1e-3


def basis_table(bins: int, usable: Rows, exposure: Matrix, terms: Matrix) -> pl.DataFrame:
    """Return a run's `basis`, from the `exposure` and the terms × bins of the `usable` rows among `bins`."""
    places, is_usable = np.zeros(bins, np.uint32), np.zeros(bins, bool)
    places[usable], is_usable[usable] = np.arange(len(usable), dtype=np.uint32), True
    rows = pl.Series(places).zip_with(pl.Series(is_usable), pl.Series([None], dtype=pl.UInt32))
    names = ["exposure", *(f"term_{number}" for number in range(1, len(terms) + 1))]
    return pl.DataFrame(list(map(pl.Series, names, [exposure, *terms])))[rows]


@dataclass(frozen=True, eq=False)
class Curves:
    """A run's curves over its usable bins, which are the rows `usable` of ``run.bins``."""

    run: "CellRun"
    usable: Rows
    exposure: Matrix
    terms: Matrix

    @classmethod
    def of(cls, run: "CellRun", usable: Rows | None = None) -> Self:
        """Give `usable` to have the usable bins in another order than the run's."""
        rows = np.flatnonzero(run.bins["is_usable"].to_numpy()) if usable is None else usable
        columns = np.stack([column.to_numpy().take(rows) for column in run.basis])
        return cls(run, rows, columns[0], columns[1:])

    def counts_and_expected(self, cells: Sequence[int] | Rows) -> tuple[Matrix, Matrix]:
        """Return called cells × usable bins of counts, and of those expected at a constant copy number."""
        indices = [int(cell) for cell in cells]
        counts, expected = np.empty((2, len(indices), len(self.usable)), np.float32)
        for row, values in enumerate(self.run.counts.arrays(indices)):
            counts[row] = values.take(self.usable)
            expected[row] = self.expected(indices[row], counts[row])
        return counts, expected

    def corrected(self, cell: int, counts: NDArray[Any]) -> Matrix:
        """Return a called cell's usable bins on the scale of copy number, from its `counts` in all bins."""
        usable = counts.take(self.usable).astype(np.float32, copy=False)
        usable /= self.expected(cell, usable)
        usable *= np.float32(self.run.cells["ploidy"][cell])
        return usable

    def expected(self, cell: int, counts: Matrix) -> Matrix:
        """Return how a called cell's curve spreads its `counts` in the usable bins."""
        coefficients = self.run.curves["coefficients"][cell].to_list()
        if self.run.info["options"].get("as_published"):
            factors: Matrix = np.einsum("t,tb->b", np.array(coefficients, np.float32), self.terms)
            curve = np.maximum(factors + 1, _PUBLISHED_FLOOR) * self.exposure
        else:
            curve = _core.cell_curve(self.exposure, self.terms, coefficients)
        curve *= max(counts.sum(), _FEWEST_READS) / curve.sum()
        return curve
