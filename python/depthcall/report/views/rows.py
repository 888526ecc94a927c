"""The order of a heatmap's cells, and the tree beside them.

The tree is kept as the `gaps` between neighbouring rows: the height of the fork that parts them. Any choice
of rows then has a tree too, since the gap between two rows is the highest of those between.
"""

import numpy as np
import polars as pl

from depthcall.genome.axis import Floats, Ints
from depthcall.runs.cells import CellRun

# The share of the tree's width that the forks within clones take. Those between clones take the rest.
_WITHIN_CLONES = 0.7


def ordered_cells(run: CellRun) -> tuple[Ints, Floats]:
    """Return the rows of ``run.cells`` from top to bottom, and the gaps between them, from 0 to 1."""
    places, heights = _leaves(run.tree, len(run.cells))
    # Runs of format 1 have no `heatmap_row`.
    block = pl.when(pl.col("clone").is_not_null()).then(pl.median("place").over("clone"))
    keys = run.cells.select("heatmap_row", "clone", place=places).insert_column(1, block.alias("block"))
    order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True)).to_series().cast(pl.Int64).to_numpy()

    def parted_at(first: Ints, second: Ints) -> Floats:
        pairs = np.sort([places[order[first]], places[order[second]]], axis=0).T
        # The root keeps a few far outliers from flattening the other forks.
        distances = np.sqrt([heights[low:high].max() for low, high in pairs])
        return np.asarray(distances / (distances.max(initial=0) or 1))

    rows = np.arange(len(order) - 1)
    gaps = parted_at(rows, rows + 1)
    borders = np.flatnonzero(np.diff(run.cells["clone"].fill_null(0).to_numpy()[order]))
    if len(borders):
        gaps[borders] = 0
        gaps *= _WITHIN_CLONES / (gaps.max() or 1)
        # Two clones part where their middle cells do.
        edges = np.r_[0, borders + 1, len(order)]
        middles = (edges[:-1] + edges[1:]) // 2
        gaps[borders] = np.interp(parted_at(middles[:-1], middles[1:]), [0, 1], [_WITHIN_CLONES + 0.05, 1])
    return order, gaps


def kept_gaps(gaps: Floats, rows: Ints, groups: Ints) -> Floats:
    """Return the gaps between a choice of `rows`. That between different `groups` is infinite."""
    pairs = zip(rows[:-1], rows[1:], np.diff(groups), strict=True)
    return np.array([np.inf if is_parted else gaps[upper:lower].max() for upper, lower, is_parted in pairs])


def forks(gaps: Floats, least_rows: float) -> Floats:
    """Return forks × 4 corners × ``height row``, for the branches that have at least `least_rows`."""
    corners = []
    # The branches that await their fork, each as its gap, height, middle and first row.
    waiting: list[tuple[float, float, float, int]] = []
    for row, gap in enumerate([*gaps, np.inf]):
        height, middle, first = 0.0, row + 0.5, row
        while waiting and waiting[-1][0] <= gap:
            fork, upper_height, upper, first = waiting.pop()
            if row + 1 - first >= least_rows:
                corners.append([(upper_height, upper), (fork, upper), (fork, middle), (height, middle)])
            height, middle = fork, (upper + middle) / 2
        if gap < np.inf:
            waiting.append((gap, height, middle, first))
    return np.array(corners).reshape(-1, 4, 2)


def _leaves(tree: pl.DataFrame, cells: int) -> tuple[Ints, Floats]:
    """Return each cell's place among the linkage's leaves, and the height between each leaf and the next."""
    sizes, tops, heights = [1] * cells + tree["size"].to_list(), [0] * (2 * cells - 1), np.zeros(cells - 1)
    for fork, (left, right, distance) in reversed(list(enumerate(tree["left", "right", "distance"].rows()))):
        upper, lower = sorted((left, right), key=lambda child: -sizes[child])
        tops[upper], tops[lower] = tops[cells + fork], tops[cells + fork] + sizes[upper]
        heights[tops[lower] - 1] = distance
    return np.array(tops[:cells]), heights
