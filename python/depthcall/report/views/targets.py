"""The targets of an exome or a panel: their genes, and their quality."""

import numpy as np
import polars as pl

from depthcall.report.views import palette
from depthcall.report.views.axis import GENE_GAP
from depthcall.report.views.charts import Chart, Layer, from_zero

# The gene in a vendor's name for a target, such as BRCA1_exon2, BRCA1.chr17.41197694 or ref|BRCA1,ens|ENST01.
_GENE_IN_NAME = r"^(?:\w+\|)?([NX][MR]_\d+|[A-Za-z][A-Za-z0-9-]*)"
# Bases by which a target may lie outside its gene, as a promoter's does.
_GENE_REACH = 2000
# Targets that a scatter of them draws, at most.
_MOST_POINTS = 3000


def targets_with_genes(targets: pl.DataFrame, annotation: pl.DataFrame | None) -> pl.DataFrame:
    """Return a run's `targets` with the ``gene`` of each: from its name, or else the gene that holds it."""
    named = pl.col("name").cast(pl.String).str.extract(_GENE_IN_NAME)
    is_place = named.str.contains(r"(?i)^(chr\w{1,2}|target\d*)$") | (named == pl.col("chrom"))
    targets = targets.with_columns(gene=pl.when(~is_place).then(named))
    if annotation is None:
        return targets
    # Of the genes that start before a target, the one that reaches furthest.
    genes = annotation.sort("start").filter(pl.col("end") == pl.col("end").cum_max().over("chrom"))
    genes = genes.select("chrom", pl.col("start").cast(pl.Int64) - _GENE_REACH, holder="gene", reach="end")
    joined = (
        targets.with_row_index("row")
        .cast({"start": pl.Int64})
        .sort("start")
        .join_asof(genes, on="start", by="chrom", check_sortedness=False)
        .sort("row")
    )
    holder = pl.when(pl.col("start") < pl.col("reach") + _GENE_REACH).then("holder")
    is_known = pl.col("gene").is_in(annotation["gene"].implode())
    return joined.with_columns(gene=pl.coalesce(pl.when(is_known).then("gene"), holder, "gene")).select(
        targets.columns
    )


def target_genes(targets: pl.DataFrame) -> pl.DataFrame:
    """Return ``gene chrom start end targets poor reads lowest highest``, the last three over its targets.

    Targets of no gene go in clusters, each named by its place.
    """
    is_first = (pl.col("start") - pl.col("end").shift() >= GENE_GAP) | (
        pl.col("chrom") != pl.col("chrom").shift()
    )
    first = pl.when(is_first.fill_null(True)).then("start").forward_fill()
    cluster = pl.format("{} at {} Mb", "chrom", (first / 1e6).round(1))
    ratio = pl.col("log2_ratio").filter("is_callable")
    return targets.group_by(pl.coalesce("gene", cluster), "chrom", maintain_order=True).agg(
        pl.min("start"),
        pl.max("end"),
        targets=pl.len(),
        poor=(~pl.col("is_callable")).sum(),
        reads=pl.median("reads"),
        lowest=ratio.min(),
        highest=ratio.max(),
    )


def target_charts(targets: pl.DataFrame) -> list[Chart]:
    """Return the targets' reads, and their log2 ratios against the reads expected."""
    reads = targets["reads"].clip(1).to_numpy()
    edges = np.geomspace(reads.min() / 1.2, reads.max() * 1.2, 50)
    is_poor = ~targets["is_callable"].to_numpy()
    every, poor = (np.histogram(part, edges)[0].astype(np.float64) for part in (reads, reads[is_poor]))
    bars = [Layer("bars", edges, every, palette.NEUTRAL, "callable")]
    bars += [Layer("bars", edges, poor, palette.FLAGGED, "too poor to call")] if is_poor.any() else []
    charts = [
        Chart(
            "Reads on each target", "Reads", "Targets", (edges[0], edges[-1]), from_zero(every, 4), bars, True
        )
    ]

    measured = targets.filter(pl.col("expected") >= 1, pl.col("log2_ratio").is_not_nan())
    if measured.is_empty():
        return charts
    drawn = measured.gather_every(-(-len(measured) // _MOST_POINTS))
    points = [
        Layer(
            "points",
            part["expected"].to_numpy(),
            part["log2_ratio"].clip(-2, 2).to_numpy(),
            colour,
            label,
            0.5,
        )
        for part, colour, label in (
            (drawn.filter("is_callable"), palette.ACCENT, "callable"),
            (drawn.filter(~pl.col("is_callable")), palette.FLAGGED, "too poor to call"),
        )
        if len(part)
    ]
    expected = drawn["expected"].to_numpy()
    x_range = (expected.min() / 1.3, expected.max() * 1.3)
    return [
        *charts,
        Chart("Noise by depth", "Reads expected", "log2 ratio", x_range, (-2.1, 2.6), points, True),
    ]
