"""Sums the cells up the tree and calls each group afresh, with only a batch of nodes in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Flags, Matrix
from depthcall.cells.pools import call_pools
from depthcall.cells.profiles import NO_CALL, corrected_counts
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
    """

    id: int
    members: Flags
    raw: Matrix
    normalized: Matrix
    reads: float
    reads_per_copy: float


@dataclass(frozen=True, eq=False)
class Batch:
    """Some nodes, with their `CALL_COLUMNS`.

    Attributes
    ----------
    heterogeneity
        For each group and bin, the share of its called cells that are off the commonest class; -1 with none.
    """

    cells: list[Node]
    groups: list[Node]
    heterogeneity: list[Matrix]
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
        arriving, groups, heterogeneity = zip(cells, states, strict=True), [], []
        for node in ids:
            if node < len(tree.cells):
                cell, own = next(arriving)
                waiting.append((cell, (np.minimum(own, _CLASSES[-1]) == _CLASSES).astype(tally_type)))
            else:
                (left, tally), (right, other) = waiting.pop(), waiting.pop()
                tally += other
                groups.append(_group(node, left, right))
                heterogeneity.append(_heterogeneity(tally))
                waiting.append((groups[-1], tally))

        names = pl.DataFrame([run.cells["cell"].gather(rows), pl.Series("id", cell_ids, pl.Int64)])
        cell_calls = run.segments.join(names, on="cell").select(CALL_COLUMNS)
        yield Batch(cells, groups, heterogeneity, pl.concat([cell_calls, _call_groups(run, groups)]))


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


def _heterogeneity(tally: NDArray[np.unsignedinteger]) -> Matrix:
    called = tally.sum(axis=0, dtype=tally.dtype)
    heterogeneity = np.full(len(called), NO_CALL, np.float32)
    np.divide(called - tally.max(axis=0), called, out=heterogeneity, where=called > 0, dtype=np.float32)
    return heterogeneity


def _group(node: int, left: Node, right: Node) -> Node:
    return Node(
        node,
        left.members | right.members,
        left.raw + right.raw,
        left.normalized + right.normalized,
        left.reads + right.reads,
        left.reads_per_copy + right.reads_per_copy,
    )


def _call_groups(run: CellRun, groups: Sequence[Node]) -> pl.DataFrame:
    pooled = np.array([group.raw for group in groups], np.float32).reshape(len(groups), len(run.bins))
    ploidies = [group.reads / group.reads_per_copy if group.reads else None for group in groups]
    calls = call_pools(run, pooled, ploidies)
    ids = pl.Series([group.id for group in groups], dtype=pl.Int64)
    return calls.with_columns(id=ids.gather(calls["pool"])).select(CALL_COLUMNS)
