"""The cytobands and genes along the axis."""

import polars as pl

from depthcall.genome.builds import recognise_build
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis

_NONE = pl.DataFrame(schema={"name": pl.String, "left": pl.Int64, "right": pl.Int64, "colour": pl.String})


def placed_cytobands(contigs: pl.DataFrame, axis: GenomeAxis) -> pl.DataFrame:
    """Return ``name left right colour`` in order, which has no rows but in a human build."""
    build = recognise_build(contigs)
    if build is None or build.cytobands.is_empty():
        return _NONE
    colour = pl.col("stain").replace_strict(palette.STAINS, default=palette.NEUTRAL)
    return axis.place(build.cytobands).select("name", "left", "right", colour=colour).sort("left")


def placed_genes(genes: pl.DataFrame | None, axis: GenomeAxis) -> pl.DataFrame:
    """Return ``name left right`` in order, of those ``chrom start end gene`` that are in view."""
    if genes is None:
        return _NONE.drop("colour")
    return (
        axis.place(genes)
        .select(pl.col("gene").alias("name"), "left", "right")
        .sort("left", maintain_order=True)
    )
