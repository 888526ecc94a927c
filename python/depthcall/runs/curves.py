"""The counts that each cell of a run expects at a constant copy number, from the stored curves alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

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
    columns = np.full((1 + len(terms), bins), np.nan, np.float32)
    columns[0, usable], columns[1:, usable] = exposure, terms
    names = ["exposure", *(f"term_{number}" for number in range(1, len(columns)))]
    return pl.DataFrame(dict(zip(names, columns, strict=True)), nan_to_null=True)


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
        coefficients = self.run.curves["coefficients"].gather(indices).to_list()
        for row, values in enumerate(self.run.counts.arrays(indices)):
            counts[row] = values.take(self.usable)
            self._spread(max(counts[row].sum(), _FEWEST_READS), coefficients[row], out=expected[row])
        return counts, expected

    def _spread(self, reads: float, coefficients: list[float], *, out: Matrix) -> None:
        np.einsum("t,tb->b", np.array(coefficients, np.float32), self.terms, out=out)
        if self.run.info["options"].get("as_published"):
            np.maximum(out + 1, _PUBLISHED_FLOOR, out=out)
        else:
            np.exp(out, out=out)
        out *= self.exposure
        out *= reads / out.sum()
