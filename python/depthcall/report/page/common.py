"""What every kind of page has: the axis with its landmarks and colours, and for two kinds a heatmap."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from depthcall.genes.regions import FLANK
from depthcall.report.page.packing import Packed, pack, pack_calls, pack_numbers
from depthcall.report.views.axis import TARGET_WIDTH, GenomeAxis
from depthcall.report.views.charts import Chart
from depthcall.report.views.colouring import Colouring
from depthcall.report.views.dots import DOTS
from depthcall.report.views.heatmap import Heatmap
from depthcall.report.views.landmarks import placed_cytobands, placed_genes


def genome_content(
    axis: GenomeAxis,
    contigs: pl.DataFrame,
    genes: pl.DataFrame | None,
    calls: pl.DataFrame,
    colourings: Sequence[Colouring],
) -> Packed:
    """Return what genome.js, landmarks.js and navigation.js read."""
    described = [
        {
            "name": each.name,
            "title": each.title,
            "colours": each.colours,
            "key": list(each.legend(calls).items()),
        }
        for each in colourings
    ]
    named, flank = placed_genes(genes, axis), FLANK
    if axis.knots is not None:
        # The other genes lie in the gaps between the targets.
        named, flank = named.filter(pl.col("right") - pl.col("left") > TARGET_WIDTH / 2), 3 * TARGET_WIDTH
    return {
        "contigs": pack(axis.spans.to_dict(as_series=False) | {"edges": axis.edges}),
        "knots": None if axis.knots is None else [pack_numbers(row, is_rising=True) for row in axis.knots],
        "cytobands": _landmarks(placed_cytobands(contigs, axis)),
        "genes": _landmarks(named),
        "gene_flank": flank,
        "colourings": pack(described),
        "most_dots": DOTS,
    }


def heatmap_content(heatmap: Heatmap, colourings: Sequence[Colouring], noun: str) -> Packed:
    """Return what rows.js and heatmap.js read. `noun` is what a row is."""
    return {
        "noun": noun,
        "calls": pack_calls(heatmap.calls, len(heatmap.table), colourings),
        "bars": pack([asdict(bar) | {"key": list(bar.key.items())} for bar in heatmap.bars]),
        "gaps": None if heatmap.gaps is None else pack_numbers(heatmap.gaps, 0.001),
    }


def chart_content(charts: Sequence[Chart]) -> list[Packed]:
    return list(map(asdict, charts))


def _landmarks(placed: pl.DataFrame) -> Packed:
    return {
        "left": pack_numbers(placed["left"], is_rising=True),
        "size": pack_numbers(placed["right"] - placed["left"]),
        **{column.name: pack(column.to_list()) for column in placed.drop("left", "right")},
    }
