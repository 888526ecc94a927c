"""Sums the cells up the tree and calls each group afresh, with only a batch of nodes in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Flags, Matrix
from depthcall.cells.pools import call_pools
from depthcall.cells.profiles import copy_number_matrix, corrected_counts
from depthcall.export.bins import batches, cell_states
from depthcall.export.tenx.tree import Tree
from depthcall.runs.cells import CellRun

CALL_COLUMNS = ("id", "chrom", "start", "end", "copy_number", "confidence")

# Heterogeneity tells these copy numbers apart. The last stands for all higher ones too.
_CLASSES = np.arange(6, dtype=np.int32)[:, np.newaxis]


@dataclass(frozen=True, eq=False)
class Node:
    """A cell or a group. The arrays cover all bins of the run.

    Attributes
    ----------
    members
        Whether each cell is in the node.
    reads, reads_per_copy
        Sums over the called members. Their ratio is the mean copy number of the pooled reads.
    heterogeneity
        The share of the called members that are off the commonest class, or -1 if none is called.
    """

    id: int
    members: Flags
    raw: Matrix
    normalized: Matrix
    reads: float
    reads_per_copy: float
    heterogeneity: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Cells and then groups, with the copy number of each in each bin, and their `CALL_COLUMNS`."""

    cells: list[Node]
    groups: list[Node]
    states: NDArray[np.int32]
    calls: pl.DataFrame


def walk_nodes(run: CellRun, tree: Tree) -> Iterator[Batch]:
    """Yield every node of the tree once."""
    # The nodes that wait for their parent, each with its members in each class and bin.
    waiting: list[tuple[Node, NDArray[np.unsignedinteger]]] = []
    tally_type = np.min_scalar_type(len(tree.cells))
    for ids in batches(tree.bottom_up(), width=len(run.bins), description="Calling the tree's nodes"):
        cell_ids = [node for node in ids if node < len(tree.cells)]
        rows = tree.cells[cell_ids].tolist()
        cells, states = _cells(run, cell_ids, rows), cell_states(run, rows, run.bins)
        arriving, groups = zip(cells, states, strict=True), []
        for node in ids:
            if node < len(tree.cells):
                cell, own = next(arriving)
                waiting.append((cell, (np.minimum(own, _CLASSES[-1]) == _CLASSES).astype(tally_type)))
            else:
                (left, tally), (right, other) = waiting.pop(), waiting.pop()
                tally += other
                groups.append(_group(node, left, right, tally))
                waiting.append((groups[-1], tally))

        names = pl.DataFrame([run.cells["cell"].gather(rows), pl.Series("id", cell_ids, pl.Int64)])
        group_calls = _call_groups(run, groups)
        yield Batch(
            cells,
            groups,
            np.vstack([states, copy_number_matrix(group_calls, run.bins, [g.id for g in groups], by="id")]),
            pl.concat([run.segments.join(names, on="cell").select(CALL_COLUMNS), group_calls]),
        )


def _cells(run: CellRun, ids: Sequence[int], rows: Sequence[int]) -> list[Node]:
    is_usable, ploidies = run.bins["is_usable"].to_numpy(), run.cells["ploidy"].to_numpy()[rows]
    cells = []
    matrices = run.counts.matrix(rows), corrected_counts(run, rows)
    for node, ploidy, raw, corrected in zip(ids, ploidies, *matrices, strict=True):
        members = np.arange(len(run.cells)) == node
        usable = raw * is_usable
        if np.isnan(ploidy):
            cells.append(Node(node, members, raw, usable, 0, 0))
            continue
        # Corrected counts go back on the scale of reads, so that they add up as the raw ones do.
        reads, normalized = float(usable.sum()), np.where(is_usable, corrected, np.float32(0))
        normalized *= reads / float(normalized.sum())
        cells.append(Node(node, members, raw.copy(), normalized, reads, reads / ploidy))
    return cells


def _group(node: int, left: Node, right: Node, tally: NDArray[np.unsignedinteger]) -> Node:
    called = tally.sum(axis=0, dtype=tally.dtype)
    heterogeneity = np.full(len(called), -1, np.float32)
    np.divide(called - tally.max(axis=0), called, out=heterogeneity, where=called > 0, dtype=np.float32)
    return Node(
        node,
        left.members | right.members,
        left.raw + right.raw,
        left.normalized + right.normalized,
        left.reads + right.reads,
        left.reads_per_copy + right.reads_per_copy,
        heterogeneity,
    )


def _call_groups(run: CellRun, groups: Sequence[Node]) -> pl.DataFrame:
    pooled = np.array([group.raw for group in groups], np.float32).reshape(len(groups), len(run.bins))
    ploidies = [group.reads / group.reads_per_copy if group.reads else None for group in groups]
    calls = call_pools(run, pooled, ploidies)
    ids = pl.Series([group.id for group in groups], dtype=pl.Int64)
    return calls.with_columns(id=ids.gather(calls["pool"])).select(CALL_COLUMNS)
