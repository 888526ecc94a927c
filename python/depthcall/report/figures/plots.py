"""The figures that the library offers. Each is a new matplotlib figure, whose axes carry labels."""

from collections.abc import Sequence

import polars as pl
from matplotlib.figure import Figure

from depthcall.errors import UsageError
from depthcall.genes.annotation import genes_named, pick_genes
from depthcall.genome.contigs import list_names
from depthcall.lineage.differences import clone_differences
from depthcall.lineage.samples import clone_shares
from depthcall.lineage.tree import clone_tree
from depthcall.report.figures.charts import draw_chart
from depthcall.report.figures.drawing import draw_key, draw_marks_key, new_figure, set_title
from depthcall.report.figures.exons import exons_figure
from depthcall.report.figures.genome import Genome
from depthcall.report.figures.heatmap import heatmap_figure
from depthcall.report.figures.lineage import shares_figure, tree_figure
from depthcall.report.figures.profile import draw_alleles, draw_profile, line_key
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk import LOG2_DOTS, BulkView, allele_dots, is_low_fraction
from depthcall.report.views.bulk_charts import bulk_charts
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.colouring import BASELINE, ColourBy, choose_colouring
from depthcall.report.views.dots import DOTS, CellDots
from depthcall.report.views.heatmap import Heatmap
from depthcall.report.views.profiles import (
    MAX_DRAWN_CLONES,
    Profile,
    cell_profiles,
    clone_profiles,
    drawn_clones,
)
from depthcall.report.views.targets import target_charts, targets_with_genes
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.wording import counted

Names = str | Sequence[str]


def plot_run(
    run: CellRun | BulkRun,
    *,
    region: str | None = None,
    label: Names = (),
    colour_by: ColourBy = "copies",
    annotate: Names | None = None,
    order_by: Names = (),
    cells: Sequence[str] | None = None,
    hide_flagged: bool = False,
    log2: bool | None = None,
) -> Figure:
    """Return the heatmap of a run of cells, or the depth and calls of a bulk run.

    Parameters
    ----------
    region
        A contig, a part of one as in ``chr1:1,000-2,000``, counted from 1, a cytoband or a gene.
    label
        Genes to mark, from the run's annotation.
    colour_by
        ``copies``; ``ploidy``, for gains and losses against it; and with alleles ``loh`` or ``haplotypes``.
    annotate
        Columns of ``run.cells`` to draw as bars. By default the sample and the metadata.
    order_by
        Columns of ``run.cells`` to sort the rows by. Equal rows keep the order of the tree.
    cells
        The only cells to draw.
    hide_flagged
        Leave out the cells that are noisy.
    log2
        Draw a bulk run as log2 ratios, or as copy numbers. By default the first at a low tumour fraction.
    """
    genome = _genome(run, region, label)
    if isinstance(run, BulkRun):
        if annotate is not None or order_by or cells is not None or hide_flagged:
            _of_cells(run)
        return _bulk_figure(run, genome, colour_by, is_low_fraction(run) if log2 is None else log2)
    if log2:
        raise UsageError(
            "--log2 is for a bulk run.", "to draw cells against their ploidy, give --colour-by ploidy."
        )
    heatmap = Heatmap.of_cells(
        run,
        genome.axis,
        annotate=None if annotate is None else listed(annotate),
        order_by=listed(order_by),
        cells=[cells] if isinstance(cells, str) else cells,
        hide_flagged=hide_flagged,
    )
    figure, panels = heatmap_figure(heatmap, genome, choose_colouring(heatmap.calls, colour_by))
    shown = f"{len(heatmap.table):,} of " * (len(heatmap.table) < len(run.cells))
    genome.draw_heading(panels["heatmap"], f"{run.info['sample']} · {shown}{counted(len(run.cells), 'cell')}")
    return figure


def plot_cell(
    run: CellRun | BulkRun,
    cell: Names,
    *,
    region: str | None = None,
    label: Names = (),
    colour_by: ColourBy = "copies",
) -> Figure:
    """Return the calls of one or more cells over their corrected counts. Options are as for `plot_run`."""
    run, names = _of_cells(run), list(dict.fromkeys([cell] if isinstance(cell, str) else cell))
    if not 0 < len(names) <= MAX_DRAWN_CLONES:
        raise UsageError(
            f"{len(names):,} cells are named, and a figure holds 1 to {MAX_DRAWN_CLONES}.",
            "for more, draw their heatmap with --cells.",
        )
    rows = []
    for name in names:
        if (row := run.cells["cell"].index_of(name)) is None:
            raise UsageError(
                f'the run has no cell "{name}"; it has {list_names(run.cells["cell"].to_list())}.',
                "give a name from the report's table, or from cells.parquet.",
            )
        rows.append(row)
    genome = _genome(run, region, label)
    panels = ["profile", *(f"profile {number}" for number in range(2, len(rows) + 1))]
    return _profiles_figure(
        dict(zip(panels, cell_profiles(run, genome.axis, rows), strict=True)), genome, colour_by
    )


def plot_clones(
    run: CellRun | BulkRun, *, region: str | None = None, label: Names = (), colour_by: ColourBy = "copies"
) -> Figure:
    """Return each clone's calls over its pooled reads. The options are as for `plot_run`."""
    run = _with_clones(run)
    genome, clones = _genome(run, region, label), drawn_clones(run)
    dots = CellDots.of(
        run, genome.axis, run.cells["clone"].is_in(clones).arg_true().to_list(), most=1, clones=clones
    )
    profiles = zip(clones, clone_profiles(run, genome.axis, dots), strict=True)
    return _profiles_figure({f"clone {clone}": profile for clone, profile in profiles}, genome, colour_by)


def plot_tree(run: CellRun | BulkRun, *, region: str | None = None, label: Names = ()) -> Figure:
    """Return the clones' tree, with the changes on each branch. The options are as for `plot_run`."""
    run = _with_clones(run)
    title = f"{run.info['sample']} · what sets each clone apart"
    return tree_figure(clone_tree(run), clone_differences(run), _genome(run, region, label), title)


def plot_samples(run: CellRun | BulkRun) -> Figure:
    """Return the share of each clone in each sample of a run of cells."""
    run = _with_clones(run)
    return shares_figure(clone_shares(run), f"{run.info['sample']} · clones in each sample")


def plot_exons(run: CellRun | BulkRun, gene: str) -> Figure:
    """Return the log2 ratio of each target of a gene, over the spread of the normals.

    The gene is one of the run's annotation, or one that the targets' names start with.
    """
    if not isinstance(run, BulkRun) or run.targets is None:
        raise UsageError("the run has no targets.", "give a bulk run that was called with --targets.")
    targets = targets_with_genes(run.targets, run.annotation).drop_nulls("gene")
    if targets.is_empty():
        raise UsageError("the targets' names give no genes.", "give an annotation with --genes.")
    own = genes_named(targets, gene.strip())
    own = own if len(own) else pick_genes(targets, [gene])
    axis = GenomeAxis.of(run)
    chrom, start, end = own.select(pl.first("chrom"), pl.min("start"), pl.max("end")).row(0)
    title = f"{run.info['sample']} · {own['gene'][0]} · {chrom}:{start + 1:,}-{end:,}"
    return exons_figure(axis.place(own.filter(chrom=chrom)), BulkView.of(run, axis).calls, title)


def plot_quality(run: CellRun | BulkRun) -> Figure:
    """Return the cells' noise, ploidy, breakpoints and GC, or a bulk run's mixture, solutions and targets."""
    if isinstance(run, CellRun):
        charts = cell_charts(run)
    else:
        charts = bulk_charts(run) + ([] if run.targets is None else target_charts(run.targets))
    rows = max(1, -(-len(charts) // 2))
    figure = new_figure(3.4 * rows)
    for number, chart in enumerate(charts, 1):
        draw_chart(figure.add_subplot(rows, min(len(charts), 2), number, label=chart.title), chart)
    return figure


def listed(names: Names) -> list[str]:
    """Return the names of a list, or of a text with commas between them."""
    return [name for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)


def _bulk_figure(run: BulkRun, genome: Genome, colour_by: ColourBy, is_log2: bool) -> Figure:
    view = BulkView.of(run, genome.axis, LOG2_DOTS if is_log2 else DOTS)
    profile, alleles = view.profile(is_log2=is_log2), allele_dots(run, genome.axis, DOTS)
    colouring = choose_colouring(view.calls, colour_by, BASELINE)
    figure, panels = genome.stack({"profile": 2.5} | ({} if alleles is None else {"alleles": 1.3}))
    draw_profile(panels["profile"], profile, genome, colouring, profile.limits(genome.axis))
    genome.draw_heading(panels["profile"], profile.title)
    if not is_log2:
        depth = panels["profile"].secondary_yaxis("right", functions=(view.fit.depth, view.fit.copies))  # type: ignore[arg-type]
        depth.set_ylabel("Corrected depth")
    if alleles is not None:
        draw_alleles(panels["alleles"], alleles, view.calls, genome)
    # Copy numbers can be read from the axis.
    if is_log2 or colour_by != "copies":
        draw_key(figure, [(colouring.title, colouring.legend(view.calls))])
    draw_marks_key(figure, line_key(view.calls, has_minor=not is_log2))
    return figure


def _profiles_figure(profiles: dict[str, Profile], genome: Genome, colour_by: ColourBy) -> Figure:
    """The profiles share one scale, so that they can be compared by eye."""
    calls = pl.concat(profile.calls for profile in profiles.values())
    colouring = choose_colouring(calls, colour_by)
    limits = max((profile.limits(genome.axis) for profile in profiles.values()), key=lambda pair: pair[1])
    figure, panels = genome.stack(dict.fromkeys(profiles, 2.1 if len(profiles) == 1 else 1.65))
    for number, (name, profile) in enumerate(profiles.items()):
        draw_profile(panels[name], profile, genome, colouring, limits)
        (set_title if number else genome.draw_heading)(panels[name], profile.title)
    if colour_by != "copies":
        draw_key(figure, [(colouring.title, colouring.legend(calls))])
    draw_marks_key(figure, line_key(calls, has_minor=True))
    return figure


def _genome(run: CellRun | BulkRun, region: str | None, label: Names) -> Genome:
    return Genome.of(GenomeAxis.of(run, region), run.contigs, run.annotation, region, label)


def _of_cells(run: CellRun | BulkRun) -> CellRun:
    if not isinstance(run, CellRun):
        raise UsageError(
            "this is a bulk run, which has no cells or clones.", "plot the whole run, or a region."
        )
    return run


def _with_clones(run: CellRun | BulkRun) -> CellRun:
    run = _of_cells(run)
    if run.clones.is_empty():
        raise UsageError("the run has no clones.", "plot the whole run, or one cell.")
    return run
