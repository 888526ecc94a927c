"""The figures that the library offers. Each is a new matplotlib figure, whose axes carry labels."""

from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from depthcall.errors import UsageError
from depthcall.genome.contigs import list_names
from depthcall.report.figures.drawing import draw_chart, draw_profile, new_figure
from depthcall.report.figures.heatmap import heatmap_figure
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk_charts import bulk_charts, depth_scale
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.profiles import Profile, bulk_profile, cell_dots, cell_profile, clone_profiles
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun


def plot_run(run: CellRun | BulkRun, *, region: str | None = None) -> Figure:
    """Return the heatmap of a run of cells, or the depth and calls of a bulk run.

    Parameters
    ----------
    region
        A contig, or a part of one as in ``chr1:1,000-2,000``, counted from 1. By default the whole genome.
    """
    axis = GenomeAxis.of(run, region)
    if isinstance(run, CellRun):
        return heatmap_figure(run, axis)
    fitted, profile = run.info["fitted"], bulk_profile(run, axis)
    title = f"{profile.title} · ploidy {fitted['ploidy']:.2f}"
    title += "" if fitted["purity"] is None else f" · purity {fitted['purity']:.2f}"
    figure = new_figure(3.4)
    axes = figure.add_subplot(label="profile")
    draw_profile(axes, replace(profile, title=title), axis, profile.ceiling())
    _draw_depth_axis(axes, run)
    return figure


def plot_cell(run: CellRun | BulkRun, cell: str, *, region: str | None = None) -> Figure:
    """Return one cell's calls over its corrected counts. `region` is as for `plot_run`."""
    run = _of_cells(run)
    row = run.cells["cell"].index_of(cell)
    if row is None:
        raise UsageError(
            f'the run has no cell "{cell}"; it has {list_names(run.cells["cell"].to_list())}.',
            "give a name from the report's table, or from cells.parquet.",
        )
    axis = GenomeAxis.of(run, region)
    profile, facts = cell_profile(run, axis, row), run.cells.row(row, named=True)
    parts = [
        cell,
        facts["clone"] and f"clone {facts['clone']}",
        facts["ploidy"] and f"ploidy {facts['ploidy']:.2f}",
        f"{facts['reads']:,} reads",
        facts["noisy_reason"] and f"flagged: {facts['noisy_reason']}",
    ]
    figure = new_figure(3)
    titled = replace(profile, title=" · ".join(filter(None, parts)))
    draw_profile(figure.add_subplot(label="profile"), titled, axis, profile.ceiling())
    return figure


def plot_clones(run: CellRun | BulkRun, *, region: str | None = None) -> Figure:
    """Return each clone's pooled calls over the mean of its cells. `region` is as for `plot_run`."""
    run = _of_cells(run)
    if run.clones.is_empty():
        raise UsageError("the run has no clones.", "plot the whole run, or one cell.")
    axis = GenomeAxis.of(run, region)
    profiles = clone_profiles(run, axis, *cell_dots(run, axis, range(len(run.cells))))
    figure, ceiling = new_figure(0.8 + 1.5 * len(profiles)), max(map(Profile.ceiling, profiles))
    for number, profile in enumerate(profiles, 1):
        axes = figure.add_subplot(len(profiles), 1, number, label=f"clone {number}")
        draw_profile(axes, profile, axis, ceiling)
        axes.label_outer()
    return figure


def plot_quality(run: CellRun | BulkRun) -> Figure:
    """Return the cells' noise, ploidy, breakpoints and GC, or a bulk run's mixture and solutions."""
    charts = cell_charts(run) if isinstance(run, CellRun) else bulk_charts(run)
    rows = max(1, len(charts) // 2)
    figure = new_figure(3.4 * rows)
    for number, chart in enumerate(charts, 1):
        draw_chart(figure.add_subplot(rows, min(len(charts), 2), number, label=chart.title), chart)
    return figure


def _draw_depth_axis(axes: Axes, run: BulkRun) -> None:
    scale = depth_scale(run)
    depth = axes.secondary_yaxis("right", functions=(scale.level, scale.copies))  # type: ignore[arg-type]
    depth.set_ylabel("Corrected depth")


def _of_cells(run: CellRun | BulkRun) -> CellRun:
    if not isinstance(run, CellRun):
        raise UsageError(
            "this is a bulk run, which has no cells or clones.", "plot the whole run, or a region."
        )
    return run
