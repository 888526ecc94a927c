"""The tree of the cells, by complete linkage."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints

# Cells linked at once. Memory grows with their square, to 0.8 GB, so more are linked in parts.
_MOST_LINKED = 20_000


def link_cells(profiles: NDArray[np.uint8], rows: Ints) -> pl.DataFrame:
    """Return SciPy's linkage as ``left right distance size``, where profile `i` is leaf ``rows[i]``.

    The distance is the mean absolute difference in copy number.
    """
    linkage = _linkage(profiles)
    children = np.r_[rows, np.arange(len(rows), 2 * len(rows) - 1)][linkage[:, :2].astype(np.int64)]
    return pl.DataFrame(
        {
            "left": children[:, 0],
            "right": children[:, 1],
            "distance": linkage[:, 2],
            "size": linkage[:, 3].astype(np.int64),
        }
    )


def heatmap_rows(tree: pl.DataFrame, clones: pl.Series) -> Ints:
    """Return each cell's row: clone by clone, then those of none. Clones and their cells follow the tree."""
    cells = len(clones)
    sizes, firsts = [1] * cells + tree["size"].to_list(), [0] * (2 * cells - 1)
    for node, (left, right) in reversed(list(enumerate(tree[["left", "right"]].rows(), cells))):
        firsts[left], firsts[right] = firsts[node], firsts[node] + sizes[left]
    places, labels = np.array(firsts[:cells]), np.nan_to_num(clones.to_numpy()).astype(np.int64)
    blocks = np.full(cells, float(cells))
    for label in set(labels.tolist()) - {0}:
        blocks[labels == label] = np.median(places[labels == label])
    return np.lexsort([places, labels, blocks]).argsort()


def _linkage(profiles: NDArray[np.uint8]) -> Floats:
    cells = len(profiles)
    if cells < 2:
        return np.zeros((0, 4))
    if cells <= _MOST_LINKED:
        return _core.link_profiles(profiles).reshape(-1, 4)

    # Cells are split between two poles, each part is linked, and the parts join at the top.
    def distances_to(cell: int) -> Ints:
        return np.array([np.abs(row.astype(np.int16) - profiles[cell]).sum() for row in profiles])

    from_first = distances_to(int(distances_to(0).argmax()))
    leaning = from_first - distances_to(int(from_first.argmax()))
    order = np.argsort(leaning, kind="stable")
    cut = cells // 4 + int(np.diff(leaning[order][cells // 4 - 1 : 3 * cells // 4]).argmax())
    parts, roots, first_node = [], [], cells
    for members in (order[:cut], order[cut:]):
        part = _linkage(profiles[members])
        nodes = np.r_[members, first_node + np.arange(len(part))]
        part[:, :2] = nodes[part[:, :2].astype(np.int64)]
        parts.append(part)
        roots.append(nodes[-1])
        first_node += len(part)
    height = max(from_first.max() / profiles.shape[1], *(part[:, 2].max(initial=0) for part in parts))
    joined = np.vstack([*parts, [*roots, height, cells]])
    # SciPy expects the nodes in order of height.
    by_height = np.argsort(joined[:, 2], kind="stable")
    joined[:, :2] = np.r_[np.arange(cells), cells + by_height.argsort()][joined[:, :2].astype(np.int64)]
    return np.asarray(joined[by_height])
