"""The figure of all cells."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure

from depthcall.report.figures.drawing import draw_genome_axis, draw_key, genome_x, new_figure, set_title
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.heatmap import MISSING, Rows, copy_number_bytes
from depthcall.runs.cells import CellRun
from depthcall.runs.wording import counted

# As many as the figure has pixels at 300 dots an inch.
_MOST_ROWS, _COLUMNS = 1800, 2700


def heatmap_figure(run: CellRun, axis: GenomeAxis) -> Figure:
    """Return a figure with the axes ``tree``, ``clone``, ``flag`` and ``heatmap``."""
    rows, cells = Rows.of(run), len(run.cells)
    figure = new_figure(np.clip(1.5 + cells / 10, 3, 6))
    figure.get_layout_engine().set(wspace=0, w_pad=0.02)  # type: ignore[union-attr, call-arg]
    panels = figure.subplot_mosaic(
        [["tree", "clone", "flag", "heatmap"]], width_ratios=[7, 2, 1.2, 80], sharey=True
    )
    count = min(cells, _MOST_ROWS)
    shown = rows.order[((np.arange(count) + 0.5) * cells / count).astype(int)].tolist()

    heatmap = panels["heatmap"]
    copies = np.ma.masked_equal(copy_number_bytes(run, axis, shown, _COLUMNS), MISSING)
    heatmap.imshow(
        copies,
        ListedColormap(palette.COPY_NUMBERS).with_extremes(bad=palette.NO_CALL),
        vmin=-0.5,
        vmax=len(palette.COPY_NUMBERS) - 0.5,
        extent=(genome_x(axis, 0), genome_x(axis, axis.length), cells, 0),
        aspect="auto",
        interpolation="nearest",
    )
    draw_genome_axis(heatmap, axis, palette.INK)
    draw_key(heatmap, palette.copy_number_key(), "Copy number")
    set_title(heatmap, f"{run.info['sample']} · {counted(cells, 'cell')}")
    heatmap.set_yticks([])

    bars = {
        "clone": [palette.clone_colour(clone) for clone in run.cells["clone"].gather(shown)],
        "flag": [palette.FLAGGED if is_noisy else "none" for is_noisy in run.cells["is_noisy"].gather(shown)],
    }
    for name, colours in bars.items():
        bar = panels[name]
        bar.imshow(
            to_rgba_array(colours)[:, None], extent=(0, 1, cells, 0), aspect="auto", interpolation="nearest"
        )
        bar.set_xticks([0.5], [name], rotation=90, fontsize="small")
        bar.tick_params(length=0)
        bar.spines[:].set_visible(False)
    for row, clone in rows.labels:
        panels["clone"].text(0.5, row, str(clone), ha="center", va="center_baseline", fontsize="small")

    corners = rows.forks[:, [1, 2, 0, 2, 0, 4, 3, 4]].reshape(-1, 4, 2)
    panels["tree"].add_collection(LineCollection(list(corners), colors=palette.MUTED, linewidths=0.5))
    panels["tree"].set(xlim=(1.03, -0.02), ylim=(cells, 0))
    panels["tree"].set_axis_off()
    return figure
