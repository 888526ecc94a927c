"""The figure of a cohort."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from depthcall.cohort.result import Cohort
from depthcall.report.figures.genome import Genome
from depthcall.report.figures.heatmap import COLUMNS, heatmap_figure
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
    axes, (gained, lost) = panels["frequencies"], frequencies(heatmap, genome.axis, COLUMNS)
    edges = genome.x(np.linspace(0, genome.axis.length, COLUMNS + 1))
    axes.stairs(gained, edges, fill=True, color=palette.GAIN, lw=0, label="gained")
    axes.stairs(-lost, edges, fill=True, color=palette.LOSS, lw=0, label="lost")
    for name, height in (("Gained", 0.75), ("Lost", 0.25)):
        axes.text(-0.004, height, name, transform=axes.transAxes, rotation=90, ha="right", va="center")
    reach = min(np.ceil(4 * max(gained.max(), lost.max(), 0.1)) / 4, 1)
    axes.set(ylim=(-reach, reach), axisbelow=True)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):.0%}"))
    axes.grid(axis="y", color=palette.RULE, lw=0.6)
    axes.tick_params(axis="y", labelsize="small", left=False, labelleft=False, right=True, labelright=True)
    axes.spines[["top", "left", "bottom"]].set_visible(False)
    genome.draw_borders(axes, palette.NEUTRAL)
    genome.draw_heading(axes, f"Gains and losses in {counted(len(cohort.samples), 'sample')}")
    return figure
