"""Reshapes counts: merges bins into larger ones, joins the cells of several tables, or keeps some cells."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.genome.contigs import list_names, match_names
from depthcall.inputs.counts.checks import SortedBins, checked_counts
from depthcall.inputs.counts.matrix import Counts, make_counts
from depthcall.inputs.counts.spool import Spool, Values
from depthcall.inputs.naming import distinct_names
from depthcall.inputs.sizes import Size, parse_size
from depthcall.staging import guards_inputs

_logger = logging.getLogger(__name__)

_KEYS = ["chrom", "start", "end"]


@guards_inputs()
def rebin(counts: Counts, bin_size: Size) -> Counts:
    """Return the counts summed into bins that start at multiples of `bin_size`.

    Where part of a new bin is missing or unusable, that part gives no reads and counts as unmappable.

    Raises
    ------
    UsageError
        If a bin would have to be split.
    """
    bin_size = parse_size(bin_size, "the bin size")
    if not 0 < bin_size < 2**53:
        raise UsageError(f"the bin size must be a positive number of bases, not {bin_size}.")
    bins = counts.bins.with_columns(group=pl.struct("chrom", pl.col("start") // bin_size).rle_id())
    width = pl.col("end") - pl.col("start")
    for chrom, start, end in bins.filter(pl.col("start") % bin_size + width > bin_size)[_KEYS].head(1).rows():
        raise UsageError(
            f"bins of {bin_size:,} bases would split the counts' bin {chrom}:{start}-{end}.",
            f"give a multiple of {end - start:,}, or count the reads again.",
        )
    if bins["group"].is_unique().all():
        return counts
    is_usable = (pl.col("gc") > 0).fill_null(False)
    bins = bins.with_columns(is_kept=is_usable | ~is_usable.any().over("group"))
    sequenced = width * is_usable * (1 - pl.col("n_fraction")).clip(1e-9)
    merged = bins.group_by("group", maintain_order=True).agg(
        pl.col("chrom", "start").first(),
        pl.col("end").last(),
        gc=((pl.col("gc") * sequenced).sum() / sequenced.sum()).fill_nan(None),
        mappability=(pl.col("mappability") * width * pl.col("is_kept")).sum()
        / (pl.col("end").last() - pl.col("start").first()),
        n_fraction=(pl.col("n_fraction") * width).sum() / width.sum(),
    )
    firsts, is_kept = bins["group"].is_first_distinct().arg_true().to_numpy(), bins["is_kept"].to_numpy()

    def place(row: int) -> str:
        return "the merged bin {}:{}-{}".format(*merged[_KEYS].row(row))

    def fetch(batch: Sequence[int]) -> Iterator[Values]:
        for cell, values in zip(batch, counts.arrays(batch), strict=True):
            sums = np.add.reduceat(values * is_kept, firsts, dtype=np.float64)
            yield checked_counts(sums, counts.cells[cell], np.False_, place)

    return replace(counts, bins=merged.drop("group"), _fetch=fetch, _origin=None)


@guards_inputs()
def merge_counts(parts: Iterable[Counts], *, names: Sequence[str] | None = None) -> Counts:
    """Return the cells of all `parts`, which must have the same bins, in any order of contigs.

    The first part gives the contigs' names, GC and mappability. Cells that share a name are different cells:
    each becomes ``part:cell``, by its part's name in `names` or else its number.
    """
    spool, first = Spool(), None
    cells: list[str] = []
    owners, tallies = [], []
    samples: list[str | None] = []
    for index, part in enumerate(parts):
        name = names[index] if names else str(index + 1)
        first = first or part
        bins = _aligned(part, first, name, names[0] if names else "1")
        for cell, values in zip(part.cells, part.arrays(range(len(part.cells))), strict=True):
            spool.append(len(cells), bins.arrange(values)[np.newaxis])
            cells.append(cell)
            owners.append(name)
        tallies.append(part.tallies)
        samples += part.cell_samples or [name if len(part.cells) > 1 else None] * len(part.cells)
    if first is None:
        raise UsageError("there are no counts to merge.")
    distinct = distinct_names(cells, owners)
    if shared := [new for new, old in zip(distinct, cells, strict=True) if new != old]:
        _logger.warning('%d cells share their names, and are kept apart as in "%s".', len(shared), shared[0])
    known = [frame for frame in tallies if frame is not None]
    joined = None
    if len(known) == len(tallies):
        joined = pl.concat(known, how="vertical_relaxed").with_columns(cell=pl.Series(distinct))
    merged = make_counts(first.bins, distinct, spool, contigs=first.contigs, tallies=joined)
    return replace(merged, cell_samples=samples)


def select_cells(counts: Counts, cells: Sequence[str], *, source: str) -> Counts:
    """Return the counts of the listed `cells`, in their order in `counts`."""
    listed, present = set(cells), set(counts.cells)
    kept = [index for index, cell in enumerate(counts.cells) if cell in listed]
    if not kept:
        raise InputError(
            f"no listed barcode is a cell of {source}: the list has {list_names(cells, shown=1)}, "
            f"and the counts have {list_names(counts.cells, shown=1)}.",
            'check that both are of one sample, and agree on a suffix such as "-1".',
        )
    if absent := [cell for cell in cells if cell not in present]:
        _logger.warning("%s lacks the listed barcodes %s.", source, list_names(absent))
    if len(kept) == len(counts.cells):
        return counts
    return replace(
        counts,
        cells=[counts.cells[index] for index in kept],
        tallies=None if counts.tallies is None else counts.tallies[kept],
        cell_samples=counts.cell_samples and [counts.cell_samples[index] for index in kept],
        _fetch=lambda batch: counts.arrays([kept[cell] for cell in batch]),
        _origin=None,
    )


def _aligned(part: Counts, first: Counts, name: str, first_name: str) -> SortedBins:
    """Return the bins of `first`, with the row of `part` for each."""
    wanted = first.bins[_KEYS]
    if part.bins[_KEYS].equals(wanted):
        return SortedBins(wanted, None)
    renamed = match_names(part.contigs["chrom"], first.contigs["chrom"])
    own = part.bins[_KEYS].with_columns(pl.col("chrom").replace(renamed))
    for one, other, owner in ((wanted, own, first_name), (own, wanted, name)):
        for chrom, start, end in one.join(other, _KEYS, how="anti", maintain_order="left").head(1).rows():
            raise InputError(
                f"counts {first_name} and {name} differ in bins: only {owner} has {chrom}:{start}-{end}.",
                "count all files with the same reference and bin size.",
            )
    return SortedBins(
        wanted, wanted.join(own.with_row_index(), _KEYS, maintain_order="left")["index"].to_numpy()
    )
