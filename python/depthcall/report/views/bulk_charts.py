"""The charts that tell whether the scale of a bulk run is right."""

import numpy as np
import polars as pl

from depthcall.genome.axis import Floats
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk import BulkView, Fit
from depthcall.report.views.charts import Chart, Layer, from_zero
from depthcall.report.views.colouring import BASELINE
from depthcall.runs.bulk import BulkRun

# A peak lower than this share of the highest gets no number.
_LABELLED_HEIGHT = 0.01
# Tiles along each side of the likelihood surface, at most.
_MOST_TILES = 100


def bulk_charts(run: BulkRun) -> list[Chart]:
    """Return the mixture over the histogram, and the solutions if there was a choice."""
    axis = GenomeAxis.of(run)
    return mixture_chart(BulkView.of(run, axis), axis) + solutions_chart(run)


def mixture_chart(view: BulkView, axis: GenomeAxis) -> list[Chart]:
    """Each copy number is a normal curve at its fitted depth, with the share and spread of its dots."""
    profile, fit = view.profile(), view.fit
    dots = profile.dots().with_columns(BASELINE.shade)
    if dots.is_empty():
        return []
    depths = fit.depth(dots["y"].to_numpy())
    # At a low purity all peaks lie close together, far from 0.
    lowest = max(min(fit.zero - fit.spacing, float(np.quantile(depths, 0.005))), 0)
    top = fit.zero + fit.spacing * (profile.limits(axis)[1] - 0.5)
    highest = max(top, float(np.quantile(depths, 0.95)))
    bars = int(np.clip(3 * np.sqrt(len(dots)), 30, 150))
    heights, edges = np.histogram(depths, bars, (lowest, highest))
    step = edges[1] - edges[0]
    percent = 100 * heights / len(dots)

    deviation = (pl.col("y") - pl.col("copy_number")).abs()
    states = dots.group_by("copy_number").agg(
        pl.len(), spread=1.4826 * deviation.median(), shade=pl.col("shade").mode().min()
    )
    copies, counts, spreads, shades = (column.to_numpy() for column in states.sort("copy_number"))
    centres, widths = fit.depth(copies), np.maximum(spreads * fit.spacing, 0.4 * step)
    peaks = 100 * counts / len(dots) * step / (widths * np.sqrt(2 * np.pi))
    x = np.linspace(lowest, highest, 600, dtype=np.float64)
    total = (peaks * np.exp(-(((x[:, None] - centres) / widths) ** 2) / 2)).sum(axis=1)

    layers = [
        Layer("bars", edges, percent, palette.NEUTRAL, "observed", opacity=0.6),
        Layer("line", x, total, palette.INK, "fitted mixture"),
    ]
    for state in np.flatnonzero((centres < highest) & (peaks > _LABELLED_HEIGHT * percent.max())):
        centre, colour = centres[[state]].astype(np.float64), BASELINE.colours[shades[state]]
        near = np.abs(edges[:-1] - centre) < 2.5 * step
        top = np.maximum(np.interp(centre, x, total), percent[near].max(initial=0))
        layers.append(Layer("points", centre, top, colour, texts=[str(copies[state])]))
    x_range, y_range = (lowest - 0.03 * (highest - lowest), highest), from_zero(np.r_[percent, total], 1)
    return [Chart("Depth by copy number", "Corrected depth", "Windows (%)", x_range, y_range, layers)]


def solutions_chart(run: BulkRun) -> list[Chart]:
    """The solutions by rank, over the likelihood of each purity and ploidy where the run has that."""
    solutions = run.solutions.with_row_index("row").drop_nulls("purity")
    if solutions.is_empty() or (len(solutions) == 1 and run.surface is None):
        return []
    is_used = pl.col("row") == Fit.listed(run)[1]
    layers = [
        Layer(
            "points",
            part["ploidy"].to_numpy(),
            part["purity"].to_numpy(),
            colour,
            label,
            texts=part["rank"].cast(pl.String).to_list(),
            rows=part["row"].to_numpy(),
        )
        for part, colour, label in (
            (solutions.filter(~is_used), palette.MUTED, "others, by rank"),
            (solutions.filter(is_used), palette.GAIN, "used"),
        )
        if len(part)
    ]
    ploidy = solutions["ploidy"].to_numpy()
    x_range = (max(0, np.floor(ploidy.min() - 0.5)), np.ceil(ploidy.max() + 0.5))
    if run.surface is not None and len(surface := run.surface.filter(pl.col("log_likelihood").is_finite())):
        layers.insert(0, _tiles(surface))
        x_range = (min(layers[0].x[0], ploidy.min() - 0.1), max(layers[0].x[-1], ploidy.max() + 0.1))
    return [Chart("Purity and ploidy", "Ploidy", "Purity", x_range, (0, 1.19), layers)]


def _tiles(surface: pl.DataFrame) -> Layer:
    """Darker is likelier. The likelihood may span any number of nats, so white is that of the median tile."""
    ploidy, purity, likelihood = (surface[name].to_numpy() for name in ("ploidy", "purity", "log_likelihood"))
    x, y = _tile_edges(ploidy), _tile_edges(purity)
    falls = np.full((len(y) - 1, len(x) - 1), np.inf)
    tile = (np.searchsorted(y[1:-1], purity), np.searchsorted(x[1:-1], ploidy))
    np.minimum.at(falls, tile, likelihood.max() - likelihood)
    usual = max(float(np.median(falls[np.isfinite(falls)])), 1)
    strengths = np.clip(1 - falls / usual, 0, 1) ** 1.5
    return Layer("tiles", x, y.clip(0), palette.ACCENT, "likelier", 1, strengths=strengths)


def _tile_edges(values: Floats) -> Floats:
    centres = np.unique(values)
    if len(centres) > _MOST_TILES or len(centres) < 2:
        return np.linspace(centres[0] - 0.01, centres[-1] + 0.01, min(len(centres), _MOST_TILES // 2) + 1)
    middles = (centres[:-1] + centres[1:]) / 2
    return np.asarray(np.r_[2 * centres[0] - middles[0], middles, 2 * centres[-1] - middles[-1]])
