"""Decides which bins and cells can be called, from the reference and from the reads."""

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, sums
from depthcall.cells.batches import count_batches
from depthcall.cells.layout import contig_runs
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.genome.sex import pseudoautosomal, sex_chromosomes
from depthcall.inputs.counts.matrix import Counts

# A region that grazes a large bin does not cost the whole bin.
_EXCLUDED_SHARE = 0.01
# Below this share of the usual density, reads are strays from elsewhere. One copy in eight is far above it.
_STRAY_DENSITY = 0.02
# An exome puts nearly all its reads in a few bins. Neither a tumour nor Poisson noise empties this many.
_MOST_EMPTY_SHARE = 0.35
_TOO_FEW_TO_JUDGE = 50
# A bin or region is empty below this share of the reads that it should have.
_BLANK = 0.1

_SIZE = pl.col("end") - pl.col("start")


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
    if not (bins["gc"].to_numpy() > 0).any():
        raise InputError(f"{source} has no GC content for its bins.", "give the genome with --reference.")
    names, edges = contig_runs(bins)
    is_baseline = np.repeat(
        names.is_in(contigs.filter("is_baseline")["chrom"].implode()).to_numpy(), np.diff(edges)
    )
    is_excluded = _overlaps(bins, exclude)
    is_usable = bins.select(is_mappable(min_mappability)).to_series().to_numpy() & is_baseline & ~is_excluded
    if not is_usable.any():
        raise InputError(
            f"{source} has no bin to call: of {len(bins):,}, {is_excluded.sum():,} are excluded, and the "
            f"rest lack GC or a mappability above {min_mappability:g}.",
            "check --exclude and --min-mappability.",
        )
    reads = totals * is_usable
    if not reads.any():
        raise InputError(
            f"{source} has no reads in the bins to call; {totals.sum():,.0f} lie in other bins.",
            "check the input, --exclude and --min-mappability.",
        )
    starts, ends = bins["start"].to_numpy(), bins["end"].to_numpy()
    exposure = np.where(is_usable, (ends - starts) * bins["mappability"].to_numpy(), 0)
    is_y = np.repeat(names.eq_missing(sex_chromosomes(contigs)[1]).to_numpy(), np.diff(edges))
    has_data, usual = _sequenced(reads, exposure, edges, is_y)
    skipped = names.filter(np.logical_or.reduceat(is_usable & ~has_data, edges[:-1])).to_list()
    is_usable &= has_data

    # Reads from a region that X and Y share have no unique place, unless the reference masks it on Y.
    for name, start, end in pseudoautosomal(contigs).rows():
        if (contig := names.index_of(name)) is not None:
            inside = np.arange(edges[contig], edges[contig + 1])
            inside = inside[(ends[inside] > start) & (starts[inside] < end)]
            is_usable[inside] &= reads[inside].sum() >= _BLANK * usual * exposure[inside].sum()

    _require_whole_genome(reads[is_usable & ~is_y], exposure[is_usable & ~is_y], source)
    warnings = [f"No cell has reads on all or most of {list_names(skipped)}, which is left uncalled."]
    return bins.with_columns(
        is_excluded=is_excluded, is_usable=is_usable, bias=1.0
    ), warnings if skipped else []


def _overlaps(bins: pl.DataFrame, regions: pl.DataFrame | None) -> Flags:
    """Return whether more than a graze of each bin lies in the sorted and merged `regions`."""
    if regions is None or regions.is_empty():
        return np.zeros(len(bins), bool)
    running = regions.select("chrom", left="start", size=_SIZE, before=_SIZE.cum_sum().over("chrom") - _SIZE)

    def covered_before(position: str) -> pl.Series:
        last = bins.join_asof(running, left_on=position, right_on="left", by="chrom", check_sortedness=False)
        within = pl.min_horizontal(pl.col(position) - pl.col("left"), "size")
        return last.select((pl.col("before") + within).fill_null(0)).to_series()

    covered = covered_before("end") - covered_before("start")
    return (covered > _EXCLUDED_SHARE * (bins["end"] - bins["start"])).to_numpy()


def _sequenced(reads: Floats, exposure: Floats, edges: Ints, is_y: Flags) -> tuple[Flags, float]:
    """Return the bins that were sequenced, and their usual reads for each mappable base.

    No living sample lacks most of a chromosome in all its cells, other than Y.
    """
    sizes, with_reads = np.diff(edges), np.cumsum(reads > 0)
    before = np.r_[0, with_reads][edges]
    in_span = (with_reads > np.repeat(before[:-1], sizes)) & (
        with_reads - (reads > 0) < np.repeat(before[1:], sizes)
    )
    has_data = in_span | np.repeat(sums(exposure * in_span, edges) >= sums(exposure, edges) / 2, sizes)

    totals = sums(reads, edges)
    density = totals / np.maximum(sums(exposure * has_data, edges), 1e-9)
    usual = float(np.quantile(density, 0.5, weights=totals, method="inverted_cdf"))
    has_data &= np.repeat(density >= _STRAY_DENSITY * usual, sizes)
    return has_data | (is_y & (exposure[has_data].sum() > exposure.sum() / 2)), usual


def _require_whole_genome(reads: Floats, exposure: Floats, source: str) -> None:
    if len(reads) < _TOO_FEW_TO_JUDGE or not reads.any():
        return
    expected = exposure * (reads.sum() / exposure.sum())
    empty_share = np.mean(reads <= _BLANK * expected)
    # Poisson noise at half the mean stands for the emptiest that a whole genome gets.
    if empty_share - np.mean(np.exp(expected.astype(np.float32) / -2)) > _MOST_EMPTY_SHARE:
        raise InputError(
            f"{source} has almost no reads in {empty_share:.0%} of its bins, like an exome or a panel.",
            "depthcall needs whole-genome data.",
        )


def bin_totals(counts: Counts) -> Floats:
    """Return each bin's reads over all cells."""
    totals = np.zeros(len(counts.bins))
    for _, arrays in count_batches(counts, np.arange(len(counts.cells)), "Checking coverage"):
        _core.add_cell_reads(arrays, totals)
    return totals
