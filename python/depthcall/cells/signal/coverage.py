"""Decides which bins and cells can be called, from the reference and from the reads."""

from itertools import compress

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, evenly, sums
from depthcall.cells.batches import count_batches
from depthcall.cells.layout import Runs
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
# Bins that are sampled for that share, which they give to within 0.4%.
_MOST_JUDGED = 20_000
# A bin or region is empty below this share of the reads that it should have.
_BLANK = 0.1

_SIZE = pl.col("end") - pl.col("start")


def is_mappable(bins: pl.DataFrame, min_mappability: float) -> Flags:
    """Return which bins have a GC fraction, and a mappability above the threshold."""
    return np.asarray((bins["gc"].to_numpy() > 0) & (bins["mappability"].to_numpy() > min_mappability))


def mark_usable(
    bins: pl.DataFrame,
    runs: Runs,
    contigs: pl.DataFrame,
    totals: Floats,
    *,
    min_mappability: float,
    exclude: pl.DataFrame | None,
    source: str,
) -> tuple[pl.DataFrame, list[str]]:
    """Return `bins` with ``is_usable is_excluded bias``, and warnings about what was not sequenced.

    `runs` are their `contig_runs`, and `totals` their reads over all cells. `contigs` has ``is_baseline``.
    """
    names, edges = runs[0].to_list(), runs[1]
    baseline = {name for name, is_baseline in contigs[["chrom", "is_baseline"]].rows() if is_baseline}
    is_excluded = _overlaps(bins, exclude)
    is_usable = is_mappable(bins, min_mappability) & ~is_excluded
    is_usable &= np.repeat([name in baseline for name in names], np.diff(edges))
    if not is_usable.any():
        if not (bins["gc"].to_numpy() > 0).any():
            raise InputError(f"{source} has no GC content for its bins.", "give the genome with --reference.")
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
    exposure = np.subtract(ends, starts, dtype=np.float64)
    exposure *= bins["mappability"].to_numpy()
    exposure[~is_usable] = 0
    y = sex_chromosomes(contigs)[1]
    is_y = np.repeat([name == y for name in names], np.diff(edges))
    has_data, usual = _sequenced(reads, exposure, edges, is_y)
    skipped = list(compress(names, np.logical_or.reduceat(is_usable & ~has_data, edges[:-1])))
    is_usable &= has_data

    # Reads from a region that X and Y share have no unique place, unless the reference masks it on Y.
    for name, start, end in pseudoautosomal(contigs).rows():
        if name in names:
            inside = np.arange(*edges[names.index(name) :][:2])
            inside = inside[(ends[inside] > start) & (starts[inside] < end)]
            is_usable[inside] &= reads[inside].sum() >= _BLANK * usual * exposure[inside].sum()

    judged = evenly(np.flatnonzero(is_usable & ~is_y), _MOST_JUDGED)
    _require_whole_genome(reads[judged], exposure[judged], source)
    warnings = [f"No cell has reads on all or most of {list_names(skipped)}, which is left uncalled."]
    marks = pl.DataFrame({"is_excluded": is_excluded, "is_usable": is_usable, "bias": np.ones(len(bins))})
    return bins.hstack(marks), warnings if skipped else []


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
    # Each contig has three parts: before its first read, from there to its last, and after that.
    with_reads = np.flatnonzero(reads > 0)
    before = with_reads.searchsorted(edges)
    firsts, lasts = (with_reads.take(at, mode="clip") for at in (before[:-1], before[1:] - 1))
    spans = np.where(np.diff(before) > 0, [firsts, lasts + 1], edges[:-1])
    cuts = np.column_stack([edges[:-1], *spans, edges[1:]])
    sizes = np.diff(cuts)
    parts = np.zeros(sizes.shape)
    parts[sizes > 0] = np.add.reduceat(exposure, cuts[:, :-1][sizes > 0])
    has_data = (parts[:, 1] >= parts.sum(axis=1) / 2)[:, None] | [False, True, False]

    totals = sums(reads, edges)
    density = totals / np.maximum((parts * has_data).sum(axis=1), 1e-9)
    usual = float(np.quantile(density, 0.5, weights=totals, method="inverted_cdf"))
    has_data &= (density >= _STRAY_DENSITY * usual)[:, None]
    return np.repeat(has_data, sizes.ravel()) | (is_y & (parts[has_data].sum() > parts.sum() / 2)), usual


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
