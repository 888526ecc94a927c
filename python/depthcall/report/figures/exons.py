"""The figure of one gene's targets."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from depthcall.report.figures.drawing import draw_key, draw_marks_key, new_figure, set_title
from depthcall.report.views import palette
from depthcall.report.views.colouring import BASELINE

# The log2 ratio at which a target with next to no reads is drawn.
_LOWEST = -3


def exons_figure(targets: pl.DataFrame, calls: pl.DataFrame, title: str) -> Figure:
    """Return the `targets`, which have ``left right``, evenly spaced and over the spread of the normals."""
    middles = targets.sort("left").with_columns(middle=(pl.col("left") + pl.col("right")) // 2)
    levels = calls.select(BASELINE.shade, "is_filtered", since="left", until="right", level="log2_ratio")
    is_called = pl.col("middle") < pl.col("until")
    shown = (
        middles.sort("middle")
        .join_asof(levels, left_on="middle", right_on="since")
        .with_row_index("number", 1)
        .with_columns(
            pl.when(is_called).then("shade").otherwise(len(BASELINE.key)),
            pl.when(is_called).then("level").clip(_LOWEST),
            pl.col("log2_ratio", "normal_low", "normal_high").fill_nan(None).clip(_LOWEST),
        )
    )
    figure = new_figure(3.3)
    axes = figure.add_subplot(label="exons")
    handles = []
    if len(spread := shown.drop_nulls(["normal_low", "normal_high"])):
        heights = spread["normal_high"] - spread["normal_low"]
        bars = axes.bar(spread["number"], heights, 0.84, spread["normal_low"], color=palette.SPREAD)
        handles.append(bars[0])
        bars[0].set_label("95% of normals")
    good, poor = shown.filter("is_callable"), shown.filter(~pl.col("is_callable"))
    lines = np.where(good["is_filtered"].fill_null(False), palette.FILTERED, palette.INK).tolist()
    axes.hlines(good["level"], good["number"] - 0.5, good["number"] + 0.5, lines, lw=1.2, label="calls")
    colours = np.array(BASELINE.colours)[good["shade"].to_numpy()]
    size = float(np.clip(2500 / len(shown), 6, 40))
    axes.scatter(
        good["number"],
        good["log2_ratio"],
        size,
        colours,
        edgecolors=palette.INK,
        lw=0.5,
        zorder=3,
        label="dots",
    )
    ratios = good["log2_ratio"].drop_nulls().to_numpy()
    low, high = ratios.min(initial=-1.3) - 0.2, ratios.max(initial=0.9) + 0.2
    crosses = []
    if len(poor):
        heights = poor["log2_ratio"].fill_null(low).clip(low + 0.1, high - 0.1)
        crosses = axes.plot(poor["number"], heights, "x", color=palette.INK, ms=5, label="too poor to call")
    axes.set(
        xlim=(0.3, len(shown) + 0.7),
        ylim=(low, high),
        xlabel="Target, in the order of the genome",
        ylabel="log2 ratio",
        axisbelow=True,
    )
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.grid(axis="y", color=palette.RULE, lw=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    set_title(axes, title)
    used = {label: colour for label, colour in BASELINE.key.items() if colour in colours}
    draw_key(figure, [("Call", used)])
    draw_marks_key(figure, [*handles, *crosses])
    return figure
