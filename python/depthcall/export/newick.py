"""Newick: the tree of the cells."""

import logging
import re
from pathlib import Path

import polars as pl

from depthcall.export.text import on_one_line
from depthcall.runs.cells import CellRun

_logger = logging.getLogger(__name__)

# Only what Newick's grammar forces is quoted, since R's ape keeps the quotes as part of the name.
_NEEDS_QUOTES = re.compile(r"[\s()\[\]':;,]")


def write(run: CellRun, path: Path) -> None:
    """Write the tree. Row `i` of the linkage over `N` cells is the node ``n<N + i>``."""
    labels = [_label(name) for name in run.cells.select(on_one_line(pl.col("cell")))["cell"]]
    if quoted := [label for label in labels if label.startswith("'")]:
        _logger.warning("Newick needs quotes around names such as %s, and R's ape keeps them.", quoted[0])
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
    return "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name
