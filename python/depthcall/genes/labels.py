"""Names stretches of the genome by their cytobands and genes."""

import numpy as np
import polars as pl

from depthcall.genes.overlaps import Axis, Overlaps
from depthcall.genome.builds import Build, recognise_build


def with_labels(
    regions: pl.DataFrame, contigs: pl.DataFrame, annotation: pl.DataFrame | None
) -> pl.DataFrame:
    """Add to ``chrom start end`` its ``cytobands``, as in ``9p21.3-p13.1``, and a list of its ``genes``.

    The first is null unless ``chrom length`` is a human build, and the second if there is no annotation.
    """
    build = recognise_build(contigs)
    return regions.with_columns(
        cytobands=_cytobands(regions, build) if build else pl.lit(None, pl.String),
        genes=pl.lit(None, pl.List(pl.String)) if annotation is None else _genes(regions, annotation),
    )


def chromosome_labels(build: Build) -> pl.Expr:
    """Return what a band's name starts with, such as ``9`` or ``X``, for each ``chrom``."""
    labels = {own: name.removeprefix("chr") for own, name in build.chromosomes.items()}
    return pl.col("chrom").replace_strict(labels, default=None, return_dtype=pl.String)


def _cytobands(regions: pl.DataFrame, build: Build) -> pl.Series:
    overlaps = Overlaps.between(regions, build.cytobands)
    bands = build.cytobands[overlaps.segment].with_columns(region=overlaps.region)
    name = pl.col("name")
    labels = bands.group_by("region").agg(pl.col("chrom").first(), first=name.first(), last=name.last())
    last = pl.when(pl.col("last") != pl.col("first")).then("-" + pl.col("last")).otherwise(pl.lit(""))
    text = labels.select(chromosome_labels(build) + pl.col("first") + last).to_series()
    return pl.repeat(None, len(regions), dtype=pl.String, eager=True).scatter(labels["region"], text)


def _genes(regions: pl.DataFrame, annotation: pl.DataFrame) -> pl.Series:
    """Genes overlap each other, and so may regions. `annotation` is sorted within each contig."""
    axis = Axis(annotation, regions)
    (gene_starts, gene_ends), (starts, ends) = axis.place(annotation), axis.place(regions)
    firsts = np.searchsorted(np.maximum.accumulate(gene_ends), starts, "right")
    spans = pl.DataFrame({"first": firsts, "last": np.searchsorted(gene_starts, ends), "start": starts})
    index = pl.col("index")
    pairs = (
        spans.with_row_index("region")
        .select("region", "start", index=pl.int_ranges("first", "last"))
        .explode("index")
        .filter(pl.lit(pl.Series(gene_ends)).gather(index) > pl.col("start"))
        .select("region", gene=pl.lit(annotation["gene"]).gather(index))
    )
    lists = pairs.group_by("region").agg(pl.col("gene").unique(maintain_order=True))
    return (
        spans.with_row_index("region")
        .join(lists, "region", "left", maintain_order="left")["gene"]
        .fill_null([])
    )
