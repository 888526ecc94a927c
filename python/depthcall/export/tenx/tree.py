"""The tree as Cell Ranger DNA numbers it: the cells by barcode, then a group for each row of the linkage."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Floats, Ints
from depthcall.runs.cells import CellRun


@dataclass(frozen=True, eq=False)
class Tree:
    """The nodes of a run.

    Attributes
    ----------
    cells
        For each cell's node, its row in the run.
    linkage
        SciPy's ``left right distance size``, in nodes.
    """

    cells: Ints
    linkage: Floats

    @classmethod
    def of(cls, run: CellRun) -> "Tree":
        """Renumber the tree of `run`."""
        cells = run.cells["cell"].arg_sort().to_numpy().astype(np.int64)
        linkage = run.tree.select("left", "right", "distance", "size").to_numpy().astype(np.float64)
        nodes = np.r_[np.argsort(cells), len(cells) + np.arange(len(linkage))]
        linkage[:, :2] = nodes[linkage[:, :2].astype(np.int64)]
        return cls(cells, linkage)

    def __len__(self) -> int:
        return len(self.cells) + len(self.linkage)

    def bottom_up(self) -> list[int]:
        """Return the nodes with each group right after its two subtrees.

        The larger subtree comes first, so that at most log2(cells) finished nodes wait for their parent.
        """
        sizes = np.r_[np.ones(len(self.cells)), self.linkage[:, 3]]
        top_down, pending = [], [len(self) - 1]
        while pending:
            top_down.append(node := pending.pop())
            if node >= len(self.cells):
                children = self.linkage[node - len(self.cells), :2].astype(np.int64).tolist()
                pending += sorted(children, key=lambda child: -sizes[child])
        return top_down[::-1]
