"""Draws the axis, a profile or a chart on matplotlib axes."""

import io
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.charts import Chart, Layer
from depthcall.report.views.profiles import Profile

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The text properties that keep a name such as ``$x$`` as it is."""

WIDTH = 11
"""In inches: the width of a slide, with text that is still legible across a journal's page."""

# As shares of the axis: a contig that gets a border, and one letter of its name.
_BORDERED, _LETTER = 0.004, 0.0085
_FLOOR = -0.4


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(height: float) -> Figure:
    return NotebookFigure(figsize=(WIDTH, height), layout="constrained")


def set_title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize="medium", **LITERAL)


def draw_key(axes: Axes, key: dict[str, str], title: str | None = None) -> None:
    """Draw a legend of colours to the right of the axes."""
    swatches = [Patch(fc=colour, ec=palette.MUTED, lw=0.4, label=label) for label, colour in key.items()]
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "handlelength": 1, "alignment": "left"}
    axes.legend(handles=swatches, title=title, loc="upper left", bbox_to_anchor=(1, 1), **style)


def genome_x(axis: GenomeAxis, positions: Any) -> Any:
    """Return where positions are drawn: within one contig, at their own bases."""
    return positions + (axis.spans["start"][0] if len(axis.spans) == 1 else 0)


def draw_genome_axis(axes: Axes, axis: GenomeAxis, colour: str) -> None:
    """Draw the contigs' borders and names, or the positions if there is one contig."""
    edges = axis.edges
    axes.set_xlim(genome_x(axis, 0), genome_x(axis, axis.length))
    if len(axis.spans) == 1:
        size, unit = (1e6, "Mb") if axis.length >= 2e6 else (1e3, "kb")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda base, _: f"{base / size:,.10g}"))
        axes.set_xlabel(f"Position on {axis.spans['chrom'][0]} ({unit})", **LITERAL)
        return
    large = np.flatnonzero(np.diff(edges) >= _BORDERED * axis.length)
    borders = np.union1d(edges[large], edges[large + 1])
    axes.vlines(borders, 0, 1, colour, lw=0.4, transform=axes.get_xaxis_transform())
    # A name that finds no room drops to a second line.
    labels, free = {}, {"": -np.inf, "\n": -np.inf}
    for contig, label in zip(large, axis.spans["label"].gather(large), strict=True):
        middle, reach = edges[contig : contig + 2].mean(), (len(label) + 0.4) * _LETTER * axis.length / 2
        line = next((line for line in free if middle - reach >= free[line]), None)
        if line is not None:
            labels[middle], free[line] = line + label, middle + reach
    axes.set_xticks(list(labels), list(labels.values()), fontsize="small", **LITERAL)
    axes.tick_params(axis="x", length=0)
    axes.set_xlabel("Chromosome" if labels else f"{len(axis.spans):,} contigs")


def draw_profile(axes: Axes, profile: Profile, axis: GenomeAxis, ceiling: float) -> None:
    """Draw the calls over the dots, and as a strip below. Calls above `ceiling` are triangles at the top."""
    colours = np.array(palette.COPY_NUMBERS)
    dots = profile.dots()
    x, y = genome_x(axis, dots["x"]), dots["y"].clip(_FLOOR, ceiling)
    size = 4 if len(dots) > 600 else 12
    axes.scatter(x, y, size, colours[dots["shade"].to_numpy()], linewidths=0, rasterized=True, label="dots")

    calls = profile.calls.with_columns(genome_x(axis, pl.col("left", "right")))
    low, high = (calls.filter((pl.col("copy_number") > ceiling) == is_high) for is_high in (False, True))
    axes.hlines(
        low["copy_number"],
        low["left"],
        low["right"],
        palette.INK,
        lw=1.4,
        capstyle="projecting",
        label="calls",
    )
    middles, shades = (high["left"] + high["right"]) / 2, colours[high["shade"].to_numpy()]
    axes.scatter(middles, np.full(len(high), ceiling), 22, shades, marker="^", linewidths=0, clip_on=False)
    free = -np.inf
    for middle, copies in zip(middles, high["copy_number"], strict=True):
        if middle > free:
            axes.annotate(
                str(copies),
                (middle, ceiling),
                (0, -10),
                textcoords="offset points",
                ha="center",
                size="x-small",
            )
            free = middle + 3 * _LETTER * axis.length

    bottom = _FLOOR - 0.04 * (ceiling - _FLOOR)
    axes.axhspan(bottom, _FLOOR, fc=palette.NO_CALL, ec=palette.MUTED, lw=0.4)
    spans = calls.select("left", size=pl.col("right") - pl.col("left")).rows()
    strip = colours[calls["shade"].to_numpy()].tolist()
    axes.broken_barh(spans, (bottom, _FLOOR - bottom), facecolors=strip, linewidth=0, rasterized=True)

    draw_genome_axis(axes, axis, palette.NEUTRAL)
    axes.set(ylim=(bottom, ceiling), ylabel="Copy number", axisbelow=True)
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.grid(axis="y", color=palette.RULE, lw=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    set_title(axes, profile.title)


def draw_chart(axes: Axes, chart: Chart) -> None:
    for layer in chart.layers:
        _draw_layer(axes, layer)
    if chart.is_log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(
            LogLocator(subs=[1] if chart.x_range[1] > 100 * chart.x_range[0] else [1, 2, 5])
        )
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlim=chart.x_range, ylim=chart.y_range, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    set_title(axes, chart.title)
    if any(layer.label for layer in chart.layers):
        axes.legend(loc="upper right", ncols=2, frameon=False, fontsize="small", borderaxespad=0)


def _draw_layer(axes: Axes, layer: Layer) -> None:
    style: dict[str, Any] = {"color": layer.colour, "label": layer.label}
    if layer.kind == "line":
        axes.plot(layer.x, layer.y, lw=1.2, **style)
    elif layer.kind == "bars":
        axes.stairs(layer.y, layer.x, fill=True, **style)
    elif layer.kind == "band":
        axes.fill_between(layer.x, layer.low, layer.y, lw=0, alpha=layer.opacity, **style)
    else:
        axes.scatter(layer.x, layer.y, 28 if layer.texts else 12, linewidths=0, alpha=layer.opacity, **style)
    for text, x, y in zip(layer.texts or [], layer.x, layer.y, strict=False):
        axes.annotate(text, (x, y), (0, 4), textcoords="offset points", ha="center", fontsize="small")
