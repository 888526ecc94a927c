"""The corrected counts of cells and clones, averaged in windows along the axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from depthcall.cells.batches import map_batches
from depthcall.genome.axis import Floats, Ints
from depthcall.report.views.axis import GenomeAxis
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import Curves, Matrix

DOTS = 4000
"""More dots than this across a picture only blur the levels."""

# Reads in a dot. With this many, a dot at two copies has a spread of a fifth of a copy.
_DOT_READS = 100
# Dots across a picture, however few its reads.
_FEWEST_DOTS = 200

Pools = dict[int, Matrix]


@dataclass(frozen=True, eq=False)
class _Windows:
    """The usable bins from each of `firsts` to the next lie in one of `windows`. `x` is their centres."""

    x: Floats
    firsts: Ints
    windows: Ints

    @classmethod
    def of(cls, bins: pl.DataFrame, usable: int, axis: GenomeAxis, reads: float, most: int) -> Self:
        """Return at most `most` windows, which suit a profile of that many `reads` in all.

        `bins` is ``slot left right`` of those among the `usable` bins that are in view.
        """
        wanted = max(int(reads * len(bins) / usable / _DOT_READS), _FEWEST_DOTS)
        centres = (bins["left"] + bins["right"]).to_numpy() / 2
        window = axis.windows(centres, min(most, wanted))
        x = np.bincount(window, centres) / np.bincount(window)
        # Bins out of view go to one more window, which is dropped.
        window_of = np.full(usable, len(x))
        window_of[bins["slot"]] = window
        firsts = np.flatnonzero(np.diff(window_of, prepend=-1))
        return cls(x, firsts, window_of[firsts])

    def ratios(self, counts: Matrix, expected: Matrix) -> Floats:
        observed, predicted = (
            np.bincount(self.windows, np.add.reduceat(values, self.firsts))[: len(self.x)]
            for values in (counts, expected)
        )
        return observed / predicted


@dataclass(frozen=True, eq=False)
class CellDots:
    """Corrected counts on the scale of copy number.

    Attributes
    ----------
    x, y
        The dots' places, and cells × dots, which are NaN for an uncalled cell.
    clones
        The ``x`` and ``y`` of each clone's pooled reads, in finer windows where they are deep enough.
    """

    x: Floats
    y: Matrix
    clones: dict[int, tuple[Floats, Floats]]

    @classmethod
    def of(
        cls,
        run: CellRun,
        axis: GenomeAxis,
        cells: Sequence[int] | Ints,
        *,
        most: int = DOTS,
        clones: Sequence[int] = (),
        most_pooled: int = DOTS,
    ) -> Self:
        """Return the dots of those rows of ``run.cells``, and of the `clones` among them."""
        curves, chosen = Curves.of(run), np.asarray(cells, np.int64)
        ploidies, reads = (run.cells[name].to_numpy()[chosen] for name in ("ploidy", "reads"))
        clone_of = run.cells["clone"].fill_null(0).to_numpy()[chosen]
        called = np.flatnonzero(np.isfinite(ploidies))
        usable = len(curves.usable)
        bins = axis.place(run.bins.select("chrom", "start", "end")[curves.usable].with_row_index("slot"))
        windows = _Windows.of(bins, usable, axis, np.median(reads[called]) if len(called) else 0, most)
        y = np.full((len(chosen), len(windows.x)), np.nan, np.float32)

        def work(batch: Ints) -> Pools:
            pools: Pools = {}
            for row, counts in zip(batch, run.counts.arrays(chosen[batch].tolist()), strict=True):
                observed = counts.take(curves.usable).astype(np.float32, copy=False)
                for_one_copy = curves.expected(int(chosen[row]), observed)
                for_one_copy /= np.float32(ploidies[row])
                y[row] = windows.ratios(observed, for_one_copy)
                if (clone := int(clone_of[row])) in clones:
                    if clone not in pools:
                        pools[clone] = np.zeros((2, len(observed)), np.float32)
                    pools[clone][0] += observed
                    pools[clone][1] += for_one_copy
            return pools

        totals = {clone: np.zeros((2, usable), np.float32) for clone in clones}
        for pools in map_batches(work, called, bins=usable, description="Drawing cells"):
            for clone, pool in pools.items():
                totals[clone] += pool
        pooled = {}
        for clone, (counts, expected) in totals.items():
            finer = _Windows.of(bins, usable, axis, float(counts.sum()), most_pooled)
            pooled[clone] = (finer.x, finer.ratios(counts, expected))
        return cls(windows.x, y, pooled)


def mean_dots(bins: pl.DataFrame, axis: GenomeAxis, most: int, cuts: Ints) -> pl.DataFrame:
    """Return ``x`` and the mean of each other column of ``left right ...``, in windows that end at `cuts`."""
    left, right = bins["left"].to_numpy(), bins["right"].to_numpy()
    window = axis.windows((left + right) / 2, most, cuts)
    columns = bins.drop("left", "right").with_columns(x=pl.Series((left + right) / 2))
    sizes = np.bincount(window, right - left)
    means = {
        column.name: np.bincount(window, (right - left) * column.to_numpy()) / sizes for column in columns
    }
    return pl.DataFrame(means).cast(pl.Float64).sort("x")
