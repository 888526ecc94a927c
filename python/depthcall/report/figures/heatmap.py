"""The heatmap of cells or of samples."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure

from depthcall.genome.axis import Ints
from depthcall.report.figures.drawing import LITERAL, draw_key, shortened
from depthcall.report.figures.genome import Genome
from depthcall.report.views import palette
from depthcall.report.views.bars import Bar
from depthcall.report.views.colouring import Colouring
from depthcall.report.views.heatmap import Heatmap
from depthcall.report.views.rows import forks

COLUMNS = 2700
"""Across the genome: as many as the figure has pixels at 300 dots an inch."""

# Rows that are drawn, at most, for the same reason.
_MOST_ROWS = 1800
# The share of the rows under which a branch is thinner than its own lines.
_THINNEST_BRANCH = 1 / 300
# The share of the rows that a stretch of one clone needs to hold its number.
_NUMBERED_SHARE = 0.025
# Rows up to which each has room for its name.
_MOST_NAMED = 45
# Letters of a bar's title that fit beside the cytobands and their scale.
_TITLE_LETTERS = 10
# Widths, as shares of the heatmap's.
_TREE_WIDTH = 0.09
_BAR_WIDTH = 0.021


def heatmap_figure(
    heatmap: Heatmap, genome: Genome, colouring: Colouring, above: dict[str, float] | None = None
) -> tuple[Figure, dict[str, Axes]]:
    """Return a figure and its axes: ``heatmap``, ``tree``, one for each bar, and those `above`, in inches."""
    count = len(heatmap.table)
    corners = forks(np.zeros(0) if heatmap.gaps is None else heatmap.gaps, _THINNEST_BRANCH * count)
    # A user's column may have any name.
    bars = {f"bar {number}": bar for number, bar in enumerate(heatmap.bars)}
    left = ({"tree": _TREE_WIDTH} if len(corners) else {}) | dict.fromkeys(bars, _BAR_WIDTH)
    figure, panels = genome.stack(
        (above or {}) | {"heatmap": float(np.clip(count / 7, 2.2, 5.1))}, {"heatmap": left}
    )
    shown = ((np.arange(min(count, _MOST_ROWS)) + 0.5) * count / min(count, _MOST_ROWS)).astype(np.int64)

    axes = panels["heatmap"]
    axes.imshow(
        heatmap.shades(colouring, genome.axis, shown, COLUMNS),
        ListedColormap(colouring.colours),
        vmin=-0.5,
        vmax=len(colouring.colours) - 0.5,
        extent=(genome.x(0), genome.x(genome.axis.length), count, 0),
        aspect="auto",
        interpolation="nearest",
    )
    genome.draw_borders(axes, palette.INK)
    axes.set_yticks([])
    if count <= _MOST_NAMED:
        names = map(shortened, heatmap.table.to_series())
        axes.set_yticks(np.arange(count) + 0.5, list(names), fontsize="x-small", **LITERAL)
        axes.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    for name, bar in bars.items():
        _draw_bar(panels[name], bar, shown, has_bands=len(genome.bands) > 0)
    if len(corners):
        panels["tree"].add_collection(LineCollection(list(corners), colors=palette.MUTED, linewidths=0.5))
        panels["tree"].set(xlim=(1.03, -0.02), ylim=(count, 0))
        panels["tree"].set_axis_off()
    keys = [(bar.title, bar.key) for bar in heatmap.bars if bar.key]
    draw_key(figure, [(colouring.title, colouring.legend(heatmap.calls)), *keys])
    return figure, panels


def _draw_bar(axes: Axes, bar: Bar, shown: Ints, *, has_bands: bool) -> None:
    count = len(bar.groups)
    colours = to_rgba_array([*bar.colours, "none"])[bar.groups[shown]]
    axes.imshow(colours[:, None], extent=(0, 1, count, 0), aspect="auto", interpolation="nearest")
    axes.set(label=bar.title, yticks=[], xticks=[])
    axes.annotate(
        shortened(bar.title, _TITLE_LETTERS if has_bands else 2 * _TITLE_LETTERS),
        (0.5, 0),
        (0, -3),
        xycoords="axes fraction",
        textcoords="offset points",
        rotation=90,
        ha="center",
        va="top",
        size="small",
        # It runs down beside the cytobands, and must not push them away.
        in_layout=not has_bands,
        **LITERAL,
    )
    axes.spines[:].set_visible(False)
    if bar.is_numbered:
        edges = np.r_[0, np.flatnonzero(np.diff(bar.groups)) + 1, count]
        for first, last in itertools.pairwise(edges):
            if bar.groups[first] >= 0 and last - first >= _NUMBERED_SHARE * count:
                label = bar.labels[bar.groups[first]]
                axes.text(0.5, (first + last) / 2, label, ha="center", va="center_baseline", size="small")
