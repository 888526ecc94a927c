"""The heatmap of cells: their order, their tree, and their copy numbers in equal columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Floats, Ints
from depthcall.cells.profiles import NO_CALL, copy_number_matrix
from depthcall.report.views.axis import GenomeAxis
from depthcall.runs.cells import CellRun

MISSING = NO_CALL % 256
"""A no-call, as it wraps in a byte. Copy numbers stop one short of it."""

_BATCH_VALUES = 1 << 23
# A branch with a smaller share of the cells is thinner than its own lines.
_THINNEST_BRANCH = 1 / 300
# A stretch of one clone needs this share of the rows to hold its number.
_LABELLED_SHARE = 0.025


@dataclass(frozen=True, eq=False)
class Rows:
    """The cells from top to bottom.

    Attributes
    ----------
    order
        The row of ``run.cells`` that each row of the heatmap shows.
    forks
        The tree's ``height`` and then each child's ``height row``. Heights run from 0 to 1 at the root.
    labels
        ``row clone``: where to write the clones' numbers.
    """

    order: Ints
    forks: Floats
    labels: list[tuple[float, int]]

    @classmethod
    def of(cls, run: CellRun) -> "Rows":
        cells = len(run.cells)
        children = run.tree.select("left", "right").rows()
        sizes = [1] * cells + run.tree["size"].to_list()
        # At each fork the side with the earlier clones goes on top, and flagged cells sink.
        ranks = (run.cells["clone"].fill_null(cells) + run.cells["is_noisy"].cast(pl.Int64) * cells).to_list()
        for left, right in children:
            ranks.append(ranks[left] + ranks[right])
        tops = [0] * len(sizes)
        for node in reversed(range(cells, len(sizes))):
            upper, lower = sorted(children[node - cells], key=lambda child: ranks[child] / sizes[child])
            tops[upper], tops[lower] = tops[node], tops[node] + sizes[upper]
        order = np.argsort(tops[:cells])

        rows = [top + 0.5 for top in tops[:cells]]
        for left, right in children:
            rows.append((rows[left] + rows[right]) / 2)
        # The root keeps a few far outliers from flattening the forks between clones.
        heights = np.sqrt(np.r_[np.zeros(cells), run.tree["distance"]])
        nodes = np.c_[heights / (heights.max() or 1), rows]
        forks = np.c_[nodes[cells:, 0], nodes[np.array(children, int)].reshape(-1, 4)]
        is_drawn = np.array(sizes[cells:]) >= _THINNEST_BRANCH * cells
        return cls(order, forks[is_drawn], _clone_labels(run.cells["clone"].gather(order)))


def copy_number_bytes(
    run: CellRun, axis: GenomeAxis, cells: Sequence[int], columns: int
) -> NDArray[np.uint8]:
    """Return cells × columns: the copy number at the centre of each column, or `MISSING`."""
    probes, names = axis.probes(columns), run.cells["cell"].gather(list(cells))
    matrix = np.empty((len(names), columns), np.uint8)
    step = max(1, _BATCH_VALUES // columns)
    for first in range(0, len(names), step):
        batch = names[first : first + step]
        segments = run.segments.filter(pl.col("cell").is_in(batch.implode()))
        capped = segments.with_columns(pl.col("copy_number").clip(upper_bound=MISSING - 1))
        matrix[first : first + step] = copy_number_matrix(capped, probes, batch.to_list())
    return matrix


def _clone_labels(clones: pl.Series) -> list[tuple[float, int]]:
    stretches = clones.rle().struct.unnest().with_columns(row=pl.col("len").cum_sum() - pl.col("len") / 2)
    labelled = stretches.drop_nulls().filter(pl.col("len") >= _LABELLED_SHARE * len(clones))
    return labelled.select("row", "value").rows()
