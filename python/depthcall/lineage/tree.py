"""The tree of a run's clones, rooted at a normal cell, with the profile of each ancestor."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import UsageError
from depthcall.lineage.pieces import SLACK_BINS, Pieces
from depthcall.runs.cells import CellRun

ROOT = 0

States = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Lineage:
    """`nodes` is ``node parent clone cells clones``, parents first. `states` has a row for each node."""

    nodes: pl.DataFrame
    pieces: Pieces
    states: dict[int, States]

    @classmethod
    def of(cls, run: CellRun) -> "Lineage":
        """Join the clones by the changes that they share, and give ancestors the fewest changes of copies."""
        if not isinstance(run, CellRun):
            raise UsageError("a bulk run has no clones.", "give a run of cells.")
        segments = run.relative_segments("clones")
        clones = segments.partition_by("clone")
        # The largest clone tells the sex of the normal cell.
        baseline = pl.col("baseline")
        normal = (clones[0] if clones else segments).with_columns(
            copy_number=baseline, minor_copy_number=baseline // 2, filter=pl.lit(None, pl.String)
        )
        pieces = Pieces.of([normal, *clones], slack=SLACK_BINS * run.info["fitted"]["bin_size"])
        children = _join(pieces)
        states = _ancestors(pieces.states, children)

        numbers = [ROOT, *(clone["clone"][0] for clone in clones)]
        members = [[], *([leaf] for leaf in range(1, len(numbers)))]
        for pair in children:
            members.append(sorted(members[pair[0]] + members[pair[1]]))
        sizes = [0, *(clone["cells"][0] for clone in clones)]
        rows: list[tuple[int, int | None, int | None, int, list[int]]] = [
            (ROOT, None, None, sum(sizes), numbers[1:])
        ]
        kept, waiting, spare = {ROOT: states[ROOT]}, [(len(states) - 1, ROOT)] * bool(clones), max(numbers)
        while waiting:
            index, parent = waiting.pop()
            is_clone, node = index < len(numbers), parent
            # An ancestor that differs in nothing from its parent is no node.
            if is_clone or (np.abs(states[index] - kept[parent]) > 0).any():
                node = numbers[index] if is_clone else (spare := spare + 1)
                kept[node], below = states[index], members[index]
                cells = sum(sizes[leaf] for leaf in below)
                rows.append(
                    (node, parent, node if is_clone else None, cells, [numbers[leaf] for leaf in below])
                )
            if not is_clone:
                waiting += [(child, node) for child in reversed(children[index - len(numbers)])]
        schema = {"node": pl.Int32, "parent": pl.Int32, "clone": pl.Int32, "cells": pl.Int64}
        return cls(pl.DataFrame(rows, {**schema, "clones": pl.List(pl.Int32)}, orient="row"), pieces, kept)


def clone_tree(run: CellRun) -> pl.DataFrame:
    """Return the tree of the clones as ``node parent clone cells clones``, with parents before children.

    Node 0, the root, is a normal cell. A clone is the leaf of its own number, and ``clone`` is null for an
    ancestor. ``clones`` lists the leaves below a node, and ``cells`` counts their cells.
    """
    return Lineage.of(run).nodes


def _join(pieces: Pieces) -> list[tuple[int, int]]:
    """Return the children of each ancestor. Profile 0 is the normal, and ancestors follow the profiles.

    Two clones share `(d(a, 0) + d(b, 0) - d(a, b)) / 2` of their way from the normal, where `d` counts the
    bases that differ. Average linkage on that, unlike on `d`, holds when clones change at different rates.
    """
    states, count = pieces.states, len(pieces.states)
    distances = np.array([(np.abs(states - row) > 0).any(axis=2) @ pieces.bases for row in states], float)
    shared = distances[0] + distances[0][:, None] - distances
    shared[0] = shared[:, 0] = -np.inf
    np.fill_diagonal(shared, -np.inf)
    nodes, sizes, children = list(range(count)), np.ones(count), []
    for ancestor in range(count, 2 * count - 2):
        first, second = divmod(int(shared.argmax()), count)
        children.append((nodes[first], nodes[second]))
        pair = [first, second]
        shared[first] = shared[:, first] = np.average(shared[pair], axis=0, weights=sizes[pair])
        shared[second] = shared[:, second] = -np.inf
        nodes[first], sizes[first] = ancestor, sizes[pair].sum()
    return children


def _ancestors(leaves: States, children: list[tuple[int, int]]) -> list[States]:
    """Wagner's parsimony: each ancestor has a range of best states, and takes that nearest its parent's."""
    lows, highs = (list(np.where(np.isnan(leaves), edge, leaves)) for edge in (-np.inf, np.inf))
    # What is lost entirely never comes back.
    floors = list((leaves > 0).astype(float))
    for first, second in children:
        inner = np.maximum(lows[first], lows[second]), np.minimum(highs[first], highs[second])
        lows.append(np.minimum(*inner))
        highs.append(np.maximum(*inner))
        floors.append(np.maximum(floors[first], floors[second]))
    states = [*leaves, *[leaves[ROOT]] * len(children)]
    parents = {child: len(leaves) + row for row, pair in enumerate(children) for child in pair}
    for node in reversed(range(len(leaves), len(states))):
        nearest = np.clip(states[parents.get(node, ROOT)], lows[node], highs[node])
        # Where no clone below is known, neither is the ancestor.
        states[node] = np.where(np.isfinite(lows[node]), np.maximum(nearest, floors[node]), np.nan)
    return states
