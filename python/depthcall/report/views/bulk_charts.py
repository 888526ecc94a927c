"""The charts that tell whether the scale of a bulk run is right."""

import numpy as np
import polars as pl

from depthcall.bulk.scale.solutions import Scale
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.charts import Chart, Layer, from_zero
from depthcall.report.views.profiles import Profile, bulk_profile
from depthcall.runs.bulk import BulkRun

# A peak lower than this share of the highest gets no number.
_LABELLED_HEIGHT = 0.01


def depth_scale(run: BulkRun) -> Scale:
    """Return the scale between depth and copy number. Where the purity is undetermined, it is that of 1."""
    return Scale(run.info["fitted"]["depth_per_copy"], run.info["fitted"]["purity"] or 1)


def bulk_charts(run: BulkRun) -> list[Chart]:
    """Return the mixture over the histogram, and the solutions unless the purity is undetermined."""
    profile = bulk_profile(run, GenomeAxis.of(run))
    solutions = run.solutions.drop_nulls("purity")
    charts = [_mixture(profile, depth_scale(run))] if len(profile.dots()) else []
    return charts + ([_solutions(solutions)] if len(solutions) else [])


def _mixture(profile: Profile, scale: Scale) -> Chart:
    """Each copy number is a normal curve at its fitted depth, with the share and spread of its dots."""
    dots, highest = profile.dots(), scale.spacing * (profile.ceiling() - 0.5) + 2 * scale.normal_share
    bars = int(np.clip(3 * np.sqrt(len(dots)), 30, 150))
    heights, edges = np.histogram(scale.level(dots["y"].to_numpy()), bars, (0, highest))
    percent = 100 * heights / len(dots)

    deviation = (pl.col("y") - pl.col("copy_number")).abs()
    states = dots.group_by("copy_number").agg(
        pl.len(), spread=1.4826 * deviation.median(), shade=pl.col("shade").mode().min()
    )
    copies, counts, spreads, shades = (column.to_numpy() for column in states.sort("copy_number"))
    centres, widths = scale.level(copies), np.maximum(spreads * scale.spacing, 0.4 * edges[1])
    peaks = 100 * counts / len(dots) * edges[1] / (widths * np.sqrt(2 * np.pi))
    x = np.linspace(0, highest, 600, dtype=np.float64)
    total = (peaks * np.exp(-(((x[:, None] - centres) / widths) ** 2) / 2)).sum(axis=1)

    layers = [
        Layer("bars", edges, percent, palette.NEUTRAL, "observed", opacity=0.6),
        Layer("line", x, total, palette.INK, "fitted mixture"),
    ]
    for state in np.flatnonzero((centres < highest) & (peaks > _LABELLED_HEIGHT * percent.max())):
        centre, colour = centres[[state]].astype(np.float64), palette.COPY_NUMBERS[shades[state]]
        near = np.abs(edges[:-1] - centre) < 2.5 * edges[1]
        top = np.maximum(np.interp(centre, x, total), percent[near].max())
        layers.append(Layer("points", centre, top, colour, texts=[str(copies[state])]))
    y_range = from_zero(np.r_[percent, total], 1)
    return Chart(
        "Depth by copy number", "Corrected depth", "Windows (%)", (-0.03 * highest, highest), y_range, layers
    )


def _solutions(solutions: pl.DataFrame) -> Chart:
    layers = [
        Layer(
            "points",
            part["ploidy"].to_numpy(),
            part["purity"].to_numpy(),
            colour,
            label,
            texts=part["rank"].cast(pl.String).to_list(),
        )
        for part, colour, label in (
            (solutions[1:], palette.NEUTRAL, "others, by rank"),
            (solutions[:1], palette.ACCENT, "used"),
        )
        if len(part)
    ]
    ploidy = solutions["ploidy"].to_numpy()
    x_range = (max(0, np.floor(ploidy.min() - 0.5)), np.ceil(ploidy.max() + 0.5))
    return Chart("Purity and ploidy", "Ploidy", "Purity", x_range, (0, 1.19), layers)
