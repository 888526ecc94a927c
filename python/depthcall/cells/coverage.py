"""Decides which bins and cells can be called, from the reference and from the reads."""

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.layout import Layout
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.genome.sex import pseudoautosomal, sex_chromosomes
from depthcall.inputs.counts import Counts

# A region that grazes a large bin does not cost the whole bin.
_EXCLUDED_SHARE = 0.01
# Below this share of the usual density, reads are strays from elsewhere. One copy in eight is far above it.
_STRAY_DENSITY = 0.02
# An exome puts nearly all its reads in a few bins. Neither a tumour nor Poisson noise empties this many.
_MOST_EMPTY_SHARE = 0.35
_TOO_FEW_TO_JUDGE = 50

_SIZE = pl.col("end") - pl.col("start")
_EXPOSURE = _SIZE * pl.col("mappability")


def is_mappable(min_mappability: float) -> pl.Expr:
    """Return whether a bin has a GC fraction, and a mappability above the threshold."""
    gc, mappability = pl.col("gc").fill_nan(None), pl.col("mappability").fill_nan(None)
    return ((gc > 0) & (mappability > min_mappability)).fill_null(False)


def mark_usable(
    bins: pl.DataFrame,
    contigs: pl.DataFrame,
    totals: Floats,
    *,
    min_mappability: float,
    exclude: pl.DataFrame | None,
    source: str,
) -> tuple[pl.DataFrame, list[str]]:
    """Return `bins` with ``is_usable is_excluded bias``, and warnings about what was not sequenced.

    `totals` has each bin's reads over all cells, and `contigs` has ``is_baseline``.
    """
    if not bins.select((pl.col("gc").fill_nan(None) > 0).any()).item():
        raise InputError(f"{source} has no GC content for its bins.", "give the genome with --reference.")
    is_baseline = pl.col("chrom").is_in(contigs.filter("is_baseline")["chrom"].implode())
    marked = bins.with_columns(reads=totals, is_excluded=_overlaps(bins, exclude)).with_columns(
        is_usable=is_mappable(min_mappability) & is_baseline & ~pl.col("is_excluded")
    )
    if not marked["is_usable"].any():
        raise InputError(
            f"{source} has no bin to call: of {len(bins):,}, {marked['is_excluded'].sum():,} are "
            f"excluded, and the rest lack GC or a mappability above {min_mappability:g}.",
            "check --exclude and --min-mappability.",
        )
    if not marked.filter("is_usable")["reads"].sum():
        raise InputError(
            f"{source} has no reads in the bins to call; {totals.sum():,.0f} lie in other bins.",
            "check the input, --exclude and --min-mappability.",
        )
    marked, warnings = _without_unsequenced(marked, contigs)
    _require_whole_genome(
        marked.filter("is_usable", pl.col("chrom").ne_missing(sex_chromosomes(contigs)[1])), source
    )
    return marked.drop("reads").with_columns(bias=1.0), warnings


def _overlaps(bins: pl.DataFrame, regions: pl.DataFrame | None) -> pl.Series:
    """Return whether more than a graze of each bin lies in the sorted and merged `regions`."""
    if regions is None or regions.is_empty():
        return pl.repeat(False, len(bins), eager=True)
    running = regions.select("chrom", left="start", size=_SIZE, before=_SIZE.cum_sum().over("chrom") - _SIZE)

    def covered_before(position: str) -> pl.Series:
        last = bins.join_asof(running, left_on=position, right_on="left", by="chrom", check_sortedness=False)
        within = pl.min_horizontal(pl.col(position) - pl.col("left"), "size")
        return last.select((pl.col("before") + within).fill_null(0)).to_series()

    return covered_before("end") - covered_before("start") > _EXCLUDED_SHARE * (bins["end"] - bins["start"])


def _without_unsequenced(bins: pl.DataFrame, contigs: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Drop what no cell has reads for. No living sample lacks a whole chromosome, other than Y."""
    usable, reads = pl.col("is_usable"), pl.col("reads")
    has_reads = usable & (reads > 0)
    in_span = pl.col("start").is_between(
        pl.col("start").filter(has_reads).min(), pl.col("start").filter(has_reads).max()
    )
    is_partial = in_span.filter(usable).mean() < 0.5
    bins = bins.with_columns(has_data=(in_span | ~is_partial).over("chrom").fill_null(False))

    with_data = usable & pl.col("has_data")
    density = (reads.filter(with_data).sum() / _EXPOSURE.filter(with_data).sum()).fill_nan(0).alias("density")
    by_contig = bins.group_by("chrom").agg(
        density, reads.filter(usable).sum(), exposure=_EXPOSURE.filter(usable).sum()
    )
    usual = by_contig.sort("density").filter(reads.cum_sum() * 2 >= reads.sum())["density"][0]
    empty = by_contig.filter(pl.col("density") < _STRAY_DENSITY * usual)["chrom"]
    bins = bins.with_columns(pl.col("has_data") & ~pl.col("chrom").is_in(empty.implode()))

    y = sex_chromosomes(contigs)[1]
    if bins.select(pl.col("has_data").filter(usable).mean() > 0.5).item():
        bins = bins.with_columns(pl.col("has_data") | pl.col("chrom").eq_missing(y))
    skipped = bins.filter(usable & ~pl.col("has_data"))["chrom"].unique(maintain_order=True).to_list()

    # Reads from a region that X and Y share have no unique place, unless the reference masks it on Y.
    for region in pseudoautosomal(contigs).iter_slices(1):
        inside = pl.lit(_overlaps(bins, region))
        is_blank = reads.filter(inside & usable).sum() < 0.1 * usual * _EXPOSURE.filter(inside & usable).sum()
        bins = bins.with_columns(usable & ~(inside & is_blank))

    warnings = [f"No cell has reads on all or most of {list_names(skipped)}, which is left uncalled."]
    return bins.with_columns(with_data).drop("has_data"), warnings if skipped else []


def _require_whole_genome(bins: pl.DataFrame, source: str) -> None:
    if len(bins) < _TOO_FEW_TO_JUDGE:
        return
    reads, exposure = bins["reads"].to_numpy(), bins.select(_EXPOSURE).to_series().to_numpy()
    expected = exposure * (reads.sum() / exposure.sum())
    empty_share = np.mean(reads <= 0.1 * expected)
    # Poisson noise at half the mean stands for the emptiest that a whole genome gets.
    if empty_share - np.mean(np.exp(-expected / 2)) > _MOST_EMPTY_SHARE:
        raise InputError(
            f"{source} has almost no reads in {empty_share:.0%} of its bins, like an exome or a panel.",
            "depthcall needs whole-genome data.",
        )


def bin_totals(counts: Counts, order: Ints) -> Floats:
    """Return each bin's reads over all cells, which are added in that `order`."""

    def work(batch: Ints) -> Floats:
        return np.asarray(counts.matrix(batch.tolist()).sum(axis=0), np.float64)

    return sum(
        map_batches(work, order, bins=len(counts.bins), description="Checking coverage"),
        np.zeros(len(counts.bins)),
    )


def cell_reads(counts: Counts, layout: Layout) -> tuple[Floats, Floats]:
    """Return each cell's reads in the usable bins, and the same but 0 if nearly all lie in one bin."""

    def work(batch: Ints) -> Floats:
        matrix = gather(counts, batch, layout.index)
        reads, most = matrix.sum(axis=1).astype(np.float64), matrix.max(axis=1)
        return np.stack([reads, np.where((most > 0.9 * reads) & (len(layout) > 10), 0, reads)])

    cells = np.arange(len(counts.cells))
    reads, spread = np.hstack(list(map_batches(work, cells, bins=len(layout), description="Counting reads")))
    return reads, spread
