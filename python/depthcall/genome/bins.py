"""Cuts a genome into bins, and measures bins from the sequence or from other intervals."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.errors import UsageError
from depthcall.genome.mappability import confident_reads
from depthcall.genome.sequence import Genome, Positions

MAX_BINS = 50_000_000
"""A human genome in bins of 100 bases has 31 million."""
_INTERVALS_AT_ONCE = 1 << 21


def tile(contigs: pl.DataFrame, bin_size: int) -> pl.DataFrame:
    """Return ``chrom start end`` of bins that tile ``chrom length``. A contig's last bin ends with it."""
    if not isinstance(bin_size, int | np.integer) or not 1 <= bin_size < 2**53:
        raise UsageError(f"the bin size is {bin_size}.", "give a whole number of bases, such as 20000.")
    lengths = contigs["length"].to_numpy()
    counts = -(-lengths // bin_size)
    if counts.sum() > MAX_BINS:
        raise UsageError(
            f"a bin size of {bin_size:,} gives {counts.sum():,} bins, over the limit of {MAX_BINS:,}.",
            "give a larger --bin-size.",
        )
    contig, rank = _expand(counts)
    ends = np.minimum((rank + 1) * bin_size, lengths[contig])
    return pl.DataFrame({"chrom": contigs["chrom"].gather(contig), "start": rank * bin_size, "end": ends})


def usual_width(bins: pl.DataFrame) -> int:
    """Return the median width of the bins, leaving out the short ones that end contigs."""
    widths = bins["end"] - bins["start"]
    inner = widths.filter((bins["chrom"] == bins["chrom"].shift(-1)).fill_null(False)).to_numpy()
    return int(np.median(inner) if len(inner) else widths.to_numpy().max())


def implied_contigs(bins: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom length reach`` as sorted bins imply: `length` may be null, but is at least `reach`.

    Among even bins, a short last one ends with its contig. A full one may stop early, or hang over the end.
    """
    size, width = usual_width(bins), pl.col("end") - pl.col("start")
    last = bins.group_by("chrom", maintain_order=True).agg(
        pl.col("start", "end").last(), is_even=(width.head(pl.len() - 1) == size).all(), bins=pl.len()
    )
    is_even = last["is_even"].all() and last["bins"].gt(1).any()
    return last.select(
        "chrom",
        length=pl.when(is_even & (width < size) & (pl.col("start") % size == 0)).then("end"),
        reach=pl.when(width == size).then(pl.col("start") + 1).otherwise("end"),
    )


def measure_sequence(genome: Genome, bins: pl.DataFrame, *, read_length: int | None) -> pl.DataFrame:
    """Return ``gc mappability n_fraction`` of `bins`, which have the genome's names or null.

    `gc` is the share among the known bases, and null if there is none. With no `read_length`, mappability is
    not measured, and is null. What lies outside the genome counts as unknown.
    """
    runs = bins["chrom"].rle().struct
    contig = np.repeat(genome.contig_indices(runs["value"]), runs["len"].to_numpy())
    lengths = np.where(contig < 0, 0, np.diff(genome.bounds)[contig])
    contig = np.maximum(contig, 0)
    starts, ends = (np.minimum(bins[edge].to_numpy(), lengths) for edge in ("start", "end"))
    first, past = starts + genome.bounds[contig], ends + genome.bounds[contig]
    reads = (
        None
        if read_length is None
        else confident_reads(genome, contig, starts, ends, read_length=read_length)
    )
    counts = pl.DataFrame(
        {
            "width": bins["end"] - bins["start"],
            "known": past - first - (genome.unknown_before(past) - genome.unknown_before(first)),
            "gc": _core.count_gc(genome.words, first, past),
            "reads": reads,
        }
    )
    return counts.select(
        gc=pl.when(pl.col("known") > 0).then(pl.col("gc") / pl.col("known")),
        mappability=(pl.col("reads").cast(pl.Float64) / pl.col("width")).clip(0, 1),
        n_fraction=1 - pl.col("known") / pl.col("width"),
    )


def merge_measures(bins: pl.DataFrame, finer: pl.DataFrame) -> pl.DataFrame:
    """Return ``gc mappability n_fraction`` of sorted `bins`, as means over the `finer` bins in them."""
    known = (pl.col("gc") > 0).fill_null(False) * (1 - pl.col("n_fraction"))
    weighted = finer.with_columns(covered=1.0, known=known, gc=(known * pl.col("gc")).fill_null(0))
    sums = sum_over_bins(bins, weighted, ["covered", "known", "gc", "mappability", "n_fraction"])
    # No reads come from where a bin hangs over its contig's end.
    lengths = bins.join(implied_contigs(finer), "chrom", how="left", maintain_order="left")["length"]
    inside = bins.select(
        (pl.min_horizontal("end", lengths) - pl.col("start")) / (pl.col("end") - pl.col("start"))
    ).to_series()
    return sums.select(
        gc=pl.when(pl.col("known") > 0).then(pl.col("gc") / pl.col("known")),
        mappability=(pl.col("mappability") / pl.col("covered")).fill_nan(0) * inside,
        n_fraction=(pl.col("n_fraction") / pl.col("covered")).fill_nan(1) * inside + (1 - inside),
    )


def sum_over_bins(bins: pl.DataFrame, intervals: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Return, for each of the sorted `bins`, the sum over its bases of each of the intervals' `columns`."""
    sums = {column: np.zeros(len(bins)) for column in columns}
    for batch, interval, bin_index, bases in _overlaps(bins, intervals):
        for column, total in sums.items():
            total += np.bincount(bin_index, batch[column].to_numpy()[interval] * bases, len(bins))
    return pl.DataFrame(sums)


def _overlaps(
    bins: pl.DataFrame, intervals: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, Positions, Positions, Positions]]:
    """Yield batches of intervals, with the interval, the bin and the bases of each overlap."""
    spans = bins.drop_nulls("chrom").group_by("chrom", maintain_order=True).agg(span=pl.col("end").max())
    spans = spans.with_columns(offset=pl.col("span").cum_sum() - pl.col("span"))

    def place(frame: pl.DataFrame) -> tuple[pl.DataFrame, Positions, Positions]:
        frame = frame.with_columns(pl.col("chrom").cast(pl.String)).join(
            spans, "chrom", maintain_order="left"
        )
        edges = frame.select(pl.col("start", "end").clip(0, pl.col("span")) + pl.col("offset"))
        return frame, edges["start"].to_numpy(), edges["end"].to_numpy()

    placed, bin_starts, bin_ends = place(bins.select("chrom", "start", "end").with_row_index())
    for rows in intervals.iter_slices(_INTERVALS_AT_ONCE):
        batch, starts, ends = place(rows)
        first = np.searchsorted(bin_ends, starts, side="right")
        interval, rank = _expand(np.maximum(np.searchsorted(bin_starts, ends) - first, 0))
        index = first[interval] + rank
        bases = np.minimum(ends[interval], bin_ends[index]) - np.maximum(starts[interval], bin_starts[index])
        yield batch, interval, placed["index"].to_numpy()[index], bases


def _expand(counts: NDArray[np.integer]) -> tuple[Positions, Positions]:
    """For counts 2 and 3, return the owners 0 0 1 1 1 and the ranks 0 1 0 1 2."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
