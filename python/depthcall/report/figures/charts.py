"""Draws a small chart on matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from depthcall.report.figures.drawing import set_title
from depthcall.report.views.charts import Chart, Layer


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
        axes.legend(
            loc="upper right",
            ncols=3,
            frameon=False,
            fontsize="small",
            borderaxespad=0,
            handlelength=1,
            columnspacing=1,
        )


def _draw_layer(axes: Axes, layer: Layer) -> None:
    style: dict[str, Any] = {"color": layer.colour, "label": layer.label}
    if layer.kind == "line":
        axes.plot(layer.x, layer.y, lw=1.2, **style)
    elif layer.kind == "bars":
        axes.stairs(layer.y, layer.x, fill=True, **style)
    elif layer.kind == "tiles":
        shades = LinearSegmentedColormap.from_list("", ["white", layer.colour])
        axes.pcolormesh(
            layer.x,
            layer.y,
            np.asarray(layer.strengths),
            cmap=shades,
            vmin=0,
            vmax=1 / layer.opacity,
            rasterized=True,
        )
        axes.fill_between([], [], lw=0, **style)
    elif layer.kind == "band":
        axes.fill_between(layer.x, layer.low, layer.y, lw=0, alpha=layer.opacity, **style)
    else:
        axes.scatter(layer.x, layer.y, 28 if layer.texts else 12, linewidths=0, alpha=layer.opacity, **style)
    for text, x, y in zip(layer.texts or [], layer.x, layer.y, strict=False):
        axes.annotate(text, (x, y), (0, 4), textcoords="offset points", ha="center", fontsize="small")
