"""The figures of the clones' tree, and of the clones in each sample."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from depthcall.report.figures.drawing import LITERAL, draw_key, new_figure, set_title, shortened
from depthcall.report.figures.genome import Genome
from depthcall.report.views import palette
from depthcall.runs.wording import counted

# The colour of each change, and its sign in a list.
_CHANGES = {
    "deletion": (palette.COPY_NUMBERS[0], "del "),
    "loss": (palette.COPY_NUMBERS[1], "−"),
    "gain": (palette.COPY_NUMBERS[4], "+"),
    "loh": ("#7b4fbf", "LOH "),
    "allelic": ("#f2c879", "alleles "),
}
# Inches for each branch.
_ROW_HEIGHT = 0.48
# Letters in the list of a branch's changes, which fit under its strip.
_LIST_LETTERS = 115
# The share of the axis that a change takes at least, so that a focal one shows.
_NARROWEST = 0.001
# The share of its sample that a clone needs to hold its number.
_NUMBERED_SHARE = 0.03


def tree_figure(nodes: pl.DataFrame, differences: pl.DataFrame, genome: Genome, title: str) -> Figure:
    """Return a row for each branch of `clone_tree`, with its `clone_differences` along the genome."""
    branches = nodes.drop_nulls("parent")
    figure, panels = genome.stack({"changes": _ROW_HEIGHT * (len(branches) + 1)}, {"changes": {"tree": 0.33}})
    axes, changes = panels["changes"], genome.axis.place(differences)
    for row, node in enumerate(branches["node"], 1):
        own = changes.filter(node=node)
        sizes = np.maximum(own["right"] - own["left"], _NARROWEST * genome.axis.length)
        colours = [_CHANGES[change][0] for change in own["change"]]
        axes.axhspan(row - 0.2, row + 0.2, color=palette.RULE, lw=0, zorder=0)
        axes.broken_barh(
            list(zip(genome.x(own["left"]), sizes, strict=True)), (row - 0.2, 0.4), facecolors=colours, lw=0
        )
        listed = axes.text(
            0,
            row + 0.27,
            _listed(own, genome),
            transform=axes.get_yaxis_transform(),
            va="top",
            size="x-small",
            **LITERAL,
        )
        listed.set(clip_on=True, bbox={"fc": "white", "lw": 0, "pad": 0.5})
    genome.draw_borders(axes, palette.NEUTRAL)
    limits = (len(branches) + 0.75, -0.3)
    axes.set(ylim=limits, yticks=[])
    axes.spines[["top", "right", "left"]].set_visible(False)
    genome.draw_heading(axes, title)
    _draw_tree(panels["tree"], nodes, limits)
    seen = {
        change.replace("loh", "LOH"): _CHANGES[change][0]
        for change in _CHANGES
        if change in changes["change"]
    }
    draw_key(figure, [("From the parent", seen)])
    return figure


def shares_figure(shares: pl.DataFrame, title: str) -> Figure:
    """Return a bar for each sample of `clone_shares`, divided among the clones."""
    samples = shares.group_by("sample", maintain_order=True).agg(pl.sum("cells"))
    figure = new_figure(float(np.clip(1.4 + 0.35 * len(samples), 2, 40)))
    axes, rows, left = figure.add_subplot(label="shares"), np.arange(len(samples)), np.zeros(len(samples))
    key = {}
    for (clone, is_normal), part in shares.group_by("clone", "is_normal", maintain_order=True):
        share, colour = part["share"].fill_null(0).to_numpy(), palette.clone_colour(clone)
        axes.barh(rows, share, 0.75, left, color=colour, ec="white", lw=0.5)
        for row in np.flatnonzero(share >= _NUMBERED_SHARE).tolist():
            axes.text(
                left[row] + share[row] / 2, row, str(clone), ha="center", va="center_baseline", size="small"
            )
        left, key[f"{clone}, normal" if is_normal else str(clone)] = left + share, colour
    names = [f"{shortened(sample)} ({counted(cells, 'cell')})" for sample, cells in samples.iter_rows()]
    axes.set_yticks(rows, names, **LITERAL)
    axes.set(xlim=(0, 1), ylim=(len(samples) - 0.5, -0.5), xlabel="Share of the cells that are in a clone")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    set_title(axes, title)
    draw_key(figure, [("Clone", key)])
    return figure


def _draw_tree(axes: Axes, nodes: pl.DataFrame, limits: tuple[float, float]) -> None:
    """Each node has a row, under its parent and a step further right."""
    places: dict[int, tuple[int, int]] = {}
    for row, (node, parent, clone, cells) in enumerate(nodes["node", "parent", "clone", "cells"].iter_rows()):
        depth, label = 0, "Normal cell"
        if parent is not None:
            depth = places[parent][0] + 1
            axes.plot(
                [depth - 1, depth - 1, depth], [places[parent][1], row, row], c=palette.MUTED, lw=1, zorder=1
            )
            label = f"{'Ancestor' if clone is None else f'Clone {clone}'} · {counted(cells, 'cell')}"
        places[node] = (depth, row)
        colour = "white" if clone is None else palette.clone_colour(clone)
        axes.scatter(
            depth,
            row,
            35 if clone is None else 90,
            colour,
            edgecolors=palette.MUTED,
            linewidths=0.8,
            zorder=2,
        )
        axes.annotate(
            label, (depth, row), (8, 0), textcoords="offset points", va="center_baseline", size="small"
        )
    deepest = max(depth for depth, _ in places.values())
    axes.set(xlim=(-0.15 * deepest - 0.2, max(2.9 * deepest, 8)), ylim=limits)
    axes.set_axis_off()


def _listed(changes: pl.DataFrame, genome: Genome) -> str:
    """Name the changes that hold a gene that was asked for, and then the longest."""
    named = []
    for change in changes.iter_rows(named=True):
        genes = genome.genes.filter(pl.col("left") < change["right"], pl.col("right") > change["left"])[
            "name"
        ]
        size, unit = (1e6, "Mb") if change["end"] >= 1e6 else (1e3, "kb")
        start, end = (f"{change[edge] / size:.4g}" for edge in ("start", "end"))
        place = change["cytobands"] or f"{change['chrom']}:{start}-{end} {unit}"
        text = _CHANGES[change["change"]][1] + place + (f" ({', '.join(genes)})" if len(genes) else "")
        named.append((genes.is_empty(), change["left"] - change["right"], text))
    texts = [text for *_, text in sorted(named)]
    count = max(int(np.searchsorted(np.cumsum([len(text) + 2 for text in texts]), _LIST_LETTERS)), 1)
    more = f", and {len(texts) - count:,} more" if len(texts) > count else ""
    return ", ".join(texts[:count]) + more or "no change"
