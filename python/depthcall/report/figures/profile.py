"""Draws a profile, and the allele fractions under it."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from depthcall.report.figures.genome import Genome
from depthcall.report.figures.labels import Staggered
from depthcall.report.views import palette
from depthcall.report.views.colouring import Colouring
from depthcall.report.views.profiles import Profile

# The strip of calls under a profile, as a share of its height.
_STRIP = 0.04
# Numbers over triangles that are tried, from the highest. No more could find room.
_MOST_NUMBERS = 200

_IS_FILTERED, _IS_SUBCLONAL = pl.col("is_filtered"), pl.col("is_subclonal")
# The label of each kind of line, its calls, and its style.
_LINES: dict[str, tuple[pl.Expr, dict[str, Any]]] = {
    "calls": (~_IS_FILTERED & ~_IS_SUBCLONAL, {"color": palette.INK, "lw": 1.4}),
    "subclonal": (
        ~_IS_FILTERED & _IS_SUBCLONAL,
        {"color": palette.SUBCLONAL, "lw": 1.8, "ls": (0, (2.5, 0.8))},
    ),
    "filtered": (_IS_FILTERED, {"color": palette.FILTERED, "lw": 1.4, "ls": (0, (1, 1))}),
}
_MINOR: dict[str, Any] = {"color": palette.ACCENT, "lw": 1.2, "label": "minor copies"}


def draw_profile(
    axes: Axes, profile: Profile, genome: Genome, colouring: Colouring, limits: tuple[float, float]
) -> None:
    """Draw the calls over the dots, and as a strip below. Calls above the `limits` are triangles."""
    (low, high), colours = limits, np.array(colouring.colours)
    dots = profile.dots().with_columns(colouring.shade)
    x, y = genome.x(dots["x"]), dots["y"].clip(low, high)
    size = 4 if len(dots) > 600 else 12
    axes.scatter(x, y, size, colours[dots["shade"].to_numpy()], linewidths=0, rasterized=True, label="dots")

    calls = profile.calls.with_columns(
        genome.x(pl.col("left", "right")), colouring.shade, level=profile.level.cast(pl.Float64).clip(low)
    )
    if not profile.is_log2 and len(minor := calls.filter(~_IS_FILTERED).drop_nulls("minor_copy_number")):
        # A little lower, so that it shows where both are 0.
        axes.hlines(minor["minor_copy_number"] - 0.012 * high, minor["left"], minor["right"], **_MINOR)
    for label, (is_of_kind, style) in _LINES.items():
        part = calls.filter(is_of_kind, pl.col("level") <= high)
        cap = "butt" if "ls" in style else "projecting"
        axes.hlines(part["level"], part["left"], part["right"], capstyle=cap, label=label, **style)
    _draw_overflow(axes, calls.filter(pl.col("level") > high), colours, high)

    bottom = low - _STRIP * (high - low)
    axes.axhspan(bottom, low, fc=palette.NO_CALL, ec=palette.MUTED, lw=0.4)
    spans = calls.select("left", size=pl.col("right") - pl.col("left")).rows()
    strip = colours[calls["shade"].to_numpy()].tolist()
    axes.broken_barh(spans, (bottom, low - bottom), facecolors=strip, linewidth=0, rasterized=True)
    axes.set(ylim=(bottom, high), ylabel="log2 ratio" if profile.is_log2 else "Copy number")
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not profile.is_log2))
    _draw_frame(axes, genome)


def line_key(calls: pl.DataFrame, *, has_minor: bool) -> list[Artist]:
    """Return a legend's handle for each kind of line in `calls`, unless they have just the plain one."""
    lines: list[Artist] = [
        Line2D([], [], label=label, **style)
        for label, (is_of_kind, style) in _LINES.items()
        if calls.select(is_of_kind.any()).item()
    ]
    if has_minor and calls["minor_copy_number"].is_not_null().any():
        lines.append(Line2D([], [], **_MINOR))
    return [] if [line.get_label() for line in lines] == ["calls"] else lines


def draw_alleles(axes: Axes, dots: pl.DataFrame, calls: pl.DataFrame, genome: Genome) -> None:
    """Draw the allele fractions ``x y`` and those that the calls expect, each with its mirror image."""
    x, y = np.tile(genome.x(dots["x"]), 2), np.append(dots["y"], 1 - dots["y"])
    axes.scatter(
        x, y, 2.5 if len(dots) > 600 else 9, palette.ALLELES, linewidths=0, rasterized=True, label="dots"
    )
    fitted = calls.filter(~_IS_FILTERED).drop_nulls("expected_fraction")
    left, right = (np.tile(genome.x(fitted[edge]), 2) for edge in ("left", "right"))
    expected = np.append(fitted["expected_fraction"], 1 - fitted["expected_fraction"])
    axes.hlines(expected, left, right, palette.INK, lw=1.1, label="calls")
    axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1], ylabel="Allele fraction")
    _draw_frame(axes, genome)


def _draw_frame(axes: Axes, genome: Genome) -> None:
    genome.draw_borders(axes, palette.NEUTRAL)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color=palette.RULE, lw=0.6)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_overflow(axes: Axes, calls: pl.DataFrame, colours: Any, top: float) -> None:
    """Where numbers would overprint, that of the highest call is written."""
    calls = calls.with_columns(middle=(pl.col("left") + pl.col("right")) / 2).sort(
        "is_filtered", -pl.col("copy_number")
    )
    drawn = calls.reverse()
    shades = colours[drawn["shade"].to_numpy()]
    axes.scatter(
        drawn["middle"], np.full(len(calls), top), 22, shades, marker="^", linewidths=0, clip_on=False
    )
    notes = [
        axes.annotate(
            str(copies),
            (middle, top),
            (0, -10),
            textcoords="offset points",
            ha="center",
            size="x-small",
            color=palette.FILTERED if is_filtered else palette.INK,
        )
        for copies, middle, is_filtered in calls["copy_number", "middle", "is_filtered"]
        .head(_MOST_NUMBERS)
        .rows()
    ]
    Staggered(axes, notes, 1)
