"""What the report of a bulk sample holds."""

import polars as pl

from depthcall.model.filters import PASS
from depthcall.report.page.common import chart_content, genome_content
from depthcall.report.page.packing import Packed, pack, pack_calls, pack_numbers
from depthcall.report.page.tables import PLACE, Titles, listed_genes, placed_table, table
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk import LOG2_DOTS, BulkView, Fit, allele_dots, is_low_fraction
from depthcall.report.views.bulk_charts import mixture_chart, solutions_chart
from depthcall.report.views.colouring import BASELINE, colourings
from depthcall.report.views.dots import DOTS
from depthcall.report.views.targets import target_charts, target_genes, targets_with_genes
from depthcall.runs.bulk import BulkRun
from depthcall.runs.changes import ADVISED_CONFIDENCE, change, is_passing

# Dots of depth, and of alleles, along the genome. They are finer than a picture, for zooming.
_MOST_DOTS = 200_000
# Targets too poor to call that the page lists. The run's own table has them all.
MOST_POOR_TARGETS = 20_000

_EVENT_COLUMNS: Titles = {
    **PLACE,
    "length": ("Length", 0),
    "cytobands": ("Cytobands", None),
    "targets": ("Targets", 0),
    "change": ("Change", None),
    "copy_number": ("Copies", 0),
    "interval": ("95% interval", None),
    "minor_copy_number": ("Minor", 0),
    "fractional_copy_number": ("Measured", 2),
    "event_confidence": ("Event confidence", 0),
    "filter": ("Filter", None),
    "confidence": ("Copies' confidence", 0),
    "subclonal": ("Subclonal", None),
    "genes": ("Genes", None),
}
_SOLUTION_COLUMNS: Titles = {
    "rank": ("Rank", 0),
    "ploidy": ("Ploidy", 2),
    "purity": ("Purity", 2),
    "probability": ("Probability", 3),
}
_TARGET_GENE_COLUMNS: Titles = {
    "gene": ("Gene", None),
    **PLACE,
    "targets": ("Targets", 0),
    "poor": ("Too poor", 0),
    "reads": ("Median reads", 0),
    "lowest": ("Lowest log2", 2),
    "highest": ("Highest log2", 2),
}
_POOR_TARGET_COLUMNS: Titles = {
    **PLACE,
    "name": ("Name", None),
    "gene": ("Gene", None),
    "reads": ("Reads", 0),
    "expected": ("Expected", 0),
}


def bulk_content(run: BulkRun) -> Packed:
    """Return the page's data. The calls have a row for each solution."""
    axis = GenomeAxis.of(run)
    fine, (fits, used) = BulkView.of(run, axis, _MOST_DOTS), Fit.listed(run)
    coarse = fine if len(fine.dots) <= DOTS else BulkView.of(run, axis)
    views = [coarse.under(fit) for fit in fits]
    calls = pl.concat(
        (view.calls.with_columns(row=row) for row, view in enumerate(views)), how="vertical_relaxed"
    )
    offered = colourings(fine.calls, BASELINE)
    described = [
        {
            "zero": view.fit.zero,
            "spacing": view.fit.spacing,
            "charts": chart_content(mixture_chart(view, axis)),
            "warning": f"Solution {row + 1} is shown: ploidy {view.fit.ploidy:.2f} at purity "
            f"{view.fit.purity:.2f}, with each segment at its nearest copy number. The tables are of the "
            f"solution used. To use this one, call again with --solution {row + 1}.",
        }
        for row, view in enumerate(views)
    ]
    content = {
        "profile": {
            "calls": pack_calls(calls, len(fits), offered),
            "x": pack_numbers(fine.dots["x"], is_rising=True),
            "copies": pack_numbers(fine.dots["copies"], 0.01),
            "ratio": pack_numbers(fine.dots["ratio"], 0.002),
        },
        "fits": pack(described),
        "used": used,
        "is_log2": is_low_fraction(run),
        "most_log2_dots": LOG2_DOTS,
        "charts": pack(chart_content(solutions_chart(run))),
        "solutions": pack(table(run.solutions, _SOLUTION_COLUMNS)),
        "events": pack(_event_table(run, axis)),
    }
    if (alleles := allele_dots(run, axis, _MOST_DOTS)) is not None:
        packed = {"x": pack_numbers(alleles["x"], is_rising=True), "y": pack_numbers(alleles["y"], 0.004)}
        content |= {"alleles": packed, "allele_colour": palette.ALLELES}
    genes = run.annotation
    if run.targets is not None:
        targets = targets_with_genes(run.targets, run.annotation)
        content |= _target_content(targets, run.events, axis)
        genes = target_genes(targets.drop_nulls("gene")) if genes is None else genes
    return genome_content(axis, run.contigs, genes, fine.calls, offered) | content


def _event_table(run: BulkRun, axis: GenomeAxis) -> Packed:
    share = pl.col("subclonal_fraction")
    low, high = pl.col("copy_number_low"), pl.col("copy_number_high")
    events = (
        axis.place(run.events)
        .sort("left")
        .with_columns(
            change=change().replace("loh", "LOH"),
            interval=pl.when(low < high)
            .then(pl.format("{} to {}", low, high))
            .otherwise(low.cast(pl.String)),
            subclonal=pl.when("is_subclonal").then(
                pl.format("{}% of cells", (100 * share).round().cast(pl.Int32, strict=False)).fill_null("yes")
            ),
            genes=listed_genes(pl.col("genes").str.split(",")),
        )
    )
    is_advised = is_passing() & (pl.col("event_confidence") >= ADVISED_CONFIDENCE)
    shortcut = (f"Only {PASS}, with an event confidence of {ADVISED_CONFIDENCE}", is_advised)
    is_scored = events["event_confidence"].is_not_null().any()
    return placed_table(
        events, axis, _EVENT_COLUMNS, choices=["change", "filter"], shortcut=shortcut if is_scored else None
    )


def _target_content(targets: pl.DataFrame, events: pl.DataFrame, axis: GenomeAxis) -> Packed:
    placed = axis.place(targets).sort("left")
    genes = axis.place(target_genes(placed))
    # The gene that is shown first is that of the surest event.
    surest = axis.place(events).sort(
        "event_confidence", descending=True, nulls_last=True, maintain_order=True
    )
    left, right = surest["left", "right"].row(0) if len(surest) else (0, axis.length)
    first_shown = ((genes["right"] > left) & (genes["left"] < right)).arg_max()
    poor = placed.filter(~pl.col("is_callable")).head(MOST_POOR_TARGETS)
    return {
        "targets": {
            "left": pack_numbers(placed["left"], is_rising=True),
            "size": pack_numbers(placed["right"] - placed["left"]),
            "name": pack(placed["name"].to_list()),
            **{
                name: pack_numbers(placed[name].cast(pl.Float64))
                for name in ("reads", "expected", "is_callable")
            },
            **{
                name: pack_numbers(placed[name].clip(-9, 9), 0.01)
                for name in ("log2_ratio", "normal_low", "normal_high")
            },
            "first_shown": first_shown,
            "spread_colour": palette.SPREAD,
        },
        "target_charts": pack(chart_content(target_charts(targets))),
        "target_genes": pack(placed_table(genes, axis, _TARGET_GENE_COLUMNS)),
        "poor_targets": pack(placed_table(poor, axis, _POOR_TARGET_COLUMNS)),
    }
