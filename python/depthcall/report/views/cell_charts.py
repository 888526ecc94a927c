"""The charts that tell whether a run of cells worked."""

import numpy as np
import polars as pl

from depthcall.cells.profiles import copy_number_matrix
from depthcall.genome.axis import Floats
from depthcall.report.views import palette
from depthcall.report.views.charts import Chart, Layer, from_zero
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import Curves

_COLUMNS = ["cell", "ploidy", "reads", "dimapd", "breakpoints", "is_noisy"]
# Cells in the chart of GC: enough for the band's deciles.
_GC_CELLS = 25
# Bins in that chart, at most. More would not move its lines.
_GC_BINS = 50_000
# Its steps of GC, at most.
_GC_STEPS = 25
# Bins in a step, at least, for a steady mean.
_GC_STEP_BINS = 40


def cell_charts(run: CellRun) -> list[Chart]:
    """Return the charts of noise, ploidy, breakpoints and GC."""
    cells = run.cells[_COLUMNS].with_row_index("row").drop_nulls("ploidy")
    reads, ploidy = cells["reads"].to_numpy(), cells["ploidy"].to_numpy()
    ploidy_range = (max(0, np.floor(ploidy.min() - 0.25)), np.ceil(ploidy.max() + 0.25))
    heights, edges = np.histogram(ploidy, 40, ploidy_range)
    return [
        Chart(
            "Depth and noise",
            "Reads",
            "DIMAPD (1 is Poisson)",
            (max(reads.min(), 1) / 1.6, max(reads.max(), 1) * 1.6),
            from_zero(cells["dimapd"].to_numpy(), 1.5),
            _scatter(cells, "reads", "dimapd"),
            is_log_x=True,
        ),
        Chart(
            "Ploidy",
            "Mean copy number",
            "Cells",
            ploidy_range,
            from_zero(heights, 4),
            [Layer("bars", edges, heights, palette.NEUTRAL)],
        ),
        Chart(
            "Breakpoints",
            "Mean copy number",
            "Breakpoints",
            ploidy_range,
            from_zero(cells["breakpoints"].to_numpy(), 4),
            _scatter(cells, "ploidy", "breakpoints"),
        ),
        _gc_chart(run, cells),
    ]


def _scatter(cells: pl.DataFrame, x: str, y: str) -> list[Layer]:
    layers = []
    for is_noisy, label, colour in ((False, "passed", palette.ACCENT), (True, "flagged", palette.FLAGGED)):
        part = cells.filter(is_noisy=is_noisy).drop_nulls(y)
        if len(part):
            rows = part["row"].to_numpy()
            layers.append(
                Layer("points", part[x].to_numpy(), part[y].to_numpy(), colour, label, 0.6, rows=rows)
            )
    return layers


def _gc_chart(run: CellRun, called: pl.DataFrame) -> Chart:
    """Reads for each called copy, so that a gain of a GC-rich chromosome does not pass for bias."""
    typical = called if called["is_noisy"].all() else called.filter(~pl.col("is_noisy"))
    chosen = typical.sort("cell").gather_every(-(-len(typical) // _GC_CELLS))
    curves = Curves.of(run)
    every = -(-len(curves.usable) // _GC_BINS)
    bins = run.bins[curves.usable[::every]]
    counts, expected = (matrix[:, ::every] for matrix in curves.counts_and_expected(chosen["row"].to_list()))
    copies = copy_number_matrix(run.segments, bins, chosen["cell"].to_list()).clip(0)

    gc = bins["gc"].to_numpy()
    bounds = np.quantile(gc, np.linspace(0, 1, np.clip(len(gc) // _GC_STEP_BINS, 2, _GC_STEPS) + 1)[1:-1])
    step = np.unique(np.searchsorted(bounds, gc), return_inverse=True)[1]
    x = 100 * np.bincount(step, gc) / np.bincount(step)

    def relative(observed: Floats, predicted: Floats) -> Floats:
        # One more read on both sides keeps an empty step at 1.
        scale = observed.sum() / max(predicted.sum(), 1e-9)
        return np.asarray((np.bincount(step, observed) + 1) / (np.bincount(step, predicted) * scale + 1))

    layers = []
    for label, colour, baseline in (
        ("before", palette.MUTED, ((bins["end"] - bins["start"]) * bins["mappability"]).to_numpy()),
        ("after", palette.ACCENT, expected),
    ):
        ratios = list(map(relative, counts * (copies > 0), copies * baseline))
        low, middle, high = np.quantile(ratios, [0.1, 0.5, 0.9], axis=0)
        layers += [
            Layer("band", x, high, colour, opacity=0.2, low=low),
            Layer("line", x, middle, colour, label),
        ]
    y_range = from_zero(np.hstack([layer.y for layer in layers]), 1.2)
    return Chart("GC correction", "GC (%)", "Relative coverage", (x[0] - 1, x[-1] + 1), y_range, layers)
