"""Newick: the tree of the cells."""

import re
from pathlib import Path

import polars as pl

from depthcall.export.text import on_one_line
from depthcall.runs.cells import CellRun

# An underscore is not plain, since strict readers turn it into a blank.
_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*")


def write(run: CellRun, path: Path) -> None:
    """Write the tree. Row `i` of the linkage over `N` cells is the node ``n<N + i>``."""
    labels = [_label(name) for name in run.cells.select(on_one_line(pl.col("cell")))["cell"]]
    children = run.tree.select("left", "right").rows()
    heights = [0.0] * len(labels) + run.tree["distance"].to_list()

    # A stack of nodes and finished text, since a tree may be deeper than Python's recursion.
    text: list[str] = []
    pending: list[int | str] = [";\n", len(heights) - 1]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            text.append(item)
        elif item < len(labels):
            text.append(labels[item])
        else:
            left, right = children[item - len(labels)]
            to_left, to_right = (heights[item] - heights[child] for child in (left, right))
            pending += [f":{to_right:.6g})n{item}", right, f":{to_left:.6g},", left, "("]
    path.write_text("".join(text), "utf-8")


def _label(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else "'" + name.replace("'", "''") + "'"
