"""The figure of a cohort."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from depthcall.cohort.result import Cohort
from depthcall.report.figures.genome import Genome
from depthcall.report.figures.heatmap import heatmap_figure
from depthcall.report.figures.plots import Names, listed
from depthcall.report.views import palette
from depthcall.report.views.cohort import cohort_axis, frequencies
from depthcall.report.views.colouring import ColourBy, choose_colouring
from depthcall.report.views.heatmap import Heatmap
from depthcall.runs.wording import counted


def plot_cohort(
    cohort: Cohort,
    *,
    region: str | None = None,
    label: Names = (),
    colour_by: ColourBy = "ploidy",
    annotate: Names | None = None,
    order_by: Names = (),
) -> Figure:
    """Return how often each place is gained and lost, over a heatmap of the samples.

    The options are as for `plot_run`, with the columns of ``cohort.samples``.
    """
    genome = Genome.of(cohort_axis(cohort, region), cohort.contigs, cohort.annotation, region, label)
    heatmap = Heatmap.of_samples(
        cohort.samples,
        cohort.segments,
        genome.axis,
        cohort.metadata_columns,
        annotate=None if annotate is None else listed(annotate),
        order_by=listed(order_by),
    )
    colouring = choose_colouring(heatmap.calls, colour_by)
    figure, panels = heatmap_figure(heatmap, genome, colouring, {"frequencies": 1.6})
    axes, shares = panels["frequencies"], frequencies(cohort, genome.axis)
    # Each bin's edges, with a step of 0 for any gap before the next.
    edges = genome.x(np.append(shares.select("left", "right").to_numpy(), genome.axis.length))
    for name, sign, colour in (("gained", 1, palette.GAIN), ("lost", -1, palette.LOSS)):
        heights = np.c_[sign * shares[name].to_numpy(), np.zeros(len(shares))].ravel()
        axes.stairs(heights, edges, fill=True, color=colour, lw=0, label=name)
        axes.text(
            -0.055,
            0.5 + sign / 4,
            name.title(),
            transform=axes.transAxes,
            rotation=90,
            ha="right",
            va="center",
        )
    reach = min(np.ceil(4 * shares.select("gained", "lost").to_numpy().max(initial=0.1)) / 4, 1)
    axes.set(ylim=(-reach, reach), axisbelow=True)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):.0%}"))
    axes.grid(axis="y", color=palette.RULE, lw=0.6)
    axes.tick_params(axis="y", labelsize="small")
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    genome.draw_borders(axes, palette.NEUTRAL)
    genome.draw_heading(axes, f"Gains and losses in {counted(len(cohort.samples), 'sample')}")
    return figure
