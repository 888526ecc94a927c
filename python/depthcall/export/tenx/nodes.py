"""Sums the cells up the tree and calls each group afresh, with only a batch of nodes in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Flags, Matrix
from depthcall.cells.pools import PoolCaller
from depthcall.export.bins import batches
from depthcall.export.tenx.heterogeneity import Tallies, Tally
from depthcall.export.tenx.tree import Tree
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import Curves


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
    """Some nodes, with their calls: ``id chrom start end copy_number event_confidence``.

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
    names = run.cells["cell"].gather(tree.cells).to_frame().with_row_index("id")
    segments = _calls(run.segments.join(names, on="cell", maintain_order="left")).sort(
        "id", maintain_order=True
    )
    edges = segments["id"].to_numpy().searchsorted(np.arange(len(names) + 1))
    curves, tallies = Curves.of(run), Tallies(segments, run.bins, len(names))
    caller = PoolCaller(run)
    # The nodes that wait for their parent.
    waiting: list[tuple[Node, Tally]] = []
    for ids in batches(tree.bottom_up(), width=len(run.bins), description="Calling the tree's nodes"):
        counts = run.counts.arrays([tree.cells[node] for node in ids if node < len(names)])
        cells, groups, heterogeneity = [], [], []
        for node in ids:
            if node < len(names):
                cells.append(_cell(node, int(tree.cells[node]), next(counts), curves))
                waiting.append((cells[-1], tallies.of_cell(node)))
            else:
                (left, tally), (right, other) = waiting.pop(), waiting.pop()
                tally += other
                groups.append(_group(node, left, right))
                heterogeneity.append(tallies.heterogeneity(tally))
                waiting.append((groups[-1], tally))
        calls = [segments[edges[cell.id] : edges[cell.id + 1]] for cell in cells]
        yield Batch(
            cells, groups, heterogeneity, pl.concat([*calls, _call_groups(caller, groups)], rechunk=True)
        )


def _cell(node: int, row: int, counts: NDArray[Any], curves: Curves) -> Node:
    members, ploidy = np.arange(len(curves.run.cells)) == node, curves.run.cells["ploidy"][row]
    raw, normalized = counts.astype(np.float32), np.zeros(len(counts), np.float32)
    usable = raw.take(curves.usable)
    if ploidy is None:
        normalized[curves.usable] = usable
        return Node(node, members, raw, normalized, 0, 0)
    # Corrected counts go back on the scale of reads, so that they add up as the raw ones do.
    reads, ratios = float(usable.sum()), usable / curves.expected(row, usable)
    normalized[curves.usable] = ratios * (reads / float(ratios.sum()))
    return Node(node, members, raw, normalized, reads, reads / ploidy)


def _group(node: int, left: Node, right: Node) -> Node:
    return Node(
        node,
        left.members | right.members,
        left.raw + right.raw,
        left.normalized + right.normalized,
        left.reads + right.reads,
        left.reads_per_copy + right.reads_per_copy,
    )


def _call_groups(caller: PoolCaller, groups: Sequence[Node]) -> pl.DataFrame:
    ploidies = [group.reads / group.reads_per_copy if group.reads else np.nan for group in groups]
    calls = caller.call([group.raw for group in groups], np.array(ploidies))
    ids = pl.Series([group.id for group in groups], dtype=pl.Int64)
    return _calls(calls.with_columns(id=ids.gather(calls["pool"])))


def _calls(segments: pl.DataFrame) -> pl.DataFrame:
    """Cell Ranger DNA has one score. An event gets its own, and any other row that of its integer."""
    score = pl.max_horizontal(pl.col("^(event_)?confidence$")).alias("event_confidence")
    columns = pl.col("id").cast(pl.Int64), "chrom", "start", "end", "copy_number", score
    return segments.drop_nulls("copy_number").select(columns)
