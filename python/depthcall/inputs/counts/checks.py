"""Turns the bins and counts of any source into checked ones, in order and 0-based."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError
from depthcall.inputs.counts.matrix import MAX_COUNT, Fetch
from depthcall.inputs.counts.spool import Values
from depthcall.inputs.tables.table import INTERVAL_COLUMNS, Aliases, Table

BIN_ALIASES: Aliases = {
    **INTERVAL_COLUMNS,
    "gc": ("gc_content", "gc_fraction"),
    "mappability": ("map",),
    "n_fraction": (),
}

_SHARES = ("gc", "mappability", "n_fraction")
# Under this share of the bins, impossible values are strays and not another unit.
_STRAY_SHARE = 0.01

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SortedBins:
    """Bins grouped by contig and sorted, and for each its row in the source (None if nothing moved)."""

    frame: pl.DataFrame
    order: NDArray[np.uint32] | None

    def arrange(self, values: Values) -> Values:
        """Put one cell's counts in the order of the bins."""
        return values if self.order is None else values[self.order]

    def arranging(self, fetch: Fetch) -> Fetch:
        """Return `fetch` with each cell's counts put in the order of the bins."""
        return fetch if self.order is None else lambda batch: map(self.arrange, fetch(batch))


def sorted_bins(table: Table, *, one_based: bool = False) -> SortedBins:
    """Return a table's bins. `one_based` is the format's convention, which holds unless the bins belie it."""
    bins = bin_columns(table).frame
    runs = bins["chrom"].rle().struct.field("value")
    if len(totals := runs.filter(runs.str.to_lowercase() == "total")):
        table.require(bins["chrom"] != totals[0], "chrom", "is not a contig", "remove the row.")
    for name in _SHARES:
        if name in bins:
            shares = bins[name]
            # Sums of float32 overshoot a little.
            is_share = shares <= 1.001
            if name == "gc" and 0 < (~is_share).sum() < _STRAY_SHARE * len(shares):
                _logger.warning(
                    "%s: %d bins have a gc above 1, which is taken as unknown.",
                    table.source,
                    (~is_share).sum(),
                )
                shares = shares.set(~is_share, None)
            else:
                table.require(is_share, name, "is above 1", "give it as a fraction, not as a percentage.")
            # HMMcopy marks what is unknown with -1.
            bins = bins.with_columns(shares if name == "gc" else shares.fill_null(0).clip(0, 1))
    bins, gaps = bins.with_row_index("row"), _gaps(bins)
    if not runs.is_unique().all() or (gaps < 0).any() or (bins["end"] < bins["start"]).any():
        bins = bins.sort(pl.col("row").min().over("chrom"), "start", maintain_order=True)
        gaps = _gaps(bins)
    if not (gaps == 0).any():
        bins = _half_open(table.source, bins, gaps.drop_nulls(), one_based)
        gaps = _gaps(bins)
    order = bins.drop_in_place("row")
    for is_bad, cause in (
        (bins["end"] <= bins["start"], "does not end after its start"),
        (gaps < 0, "overlaps or repeats another"),
    ):
        if is_bad.any():
            index = int(is_bad.arg_true()[0])
            chrom, start, end = table.frame[["chrom", "start", "end"]].row(order[index])
            raise InputError(
                f"{table.place(order[index])}: the bin {chrom}:{start}-{end} {cause}.",
                "bins are 0-based and half-open, and each base is in one bin at most.",
            )
    return SortedBins(bins, None if order.is_sorted() else order.to_numpy())


def bin_columns(table: Table) -> Table:
    """Return only the bins' columns, as numbers, which is all that need be kept of a batch of text."""
    edges = [table.text("chrom"), table.integers("start"), table.integers("end")]
    shares = [table.numbers(name, optional=True) for name in _SHARES if name in table.frame]
    return replace(table, frame=pl.DataFrame([*edges, *shares]).rechunk())


def unusable_rows(table: Table) -> NDArray[np.bool_]:
    """Return which rows the table itself marks as unusable bins."""
    gc = table.numbers("gc", optional=True) if "gc" in table.frame else None
    if gc is None or gc.null_count() == len(gc):
        return np.zeros(len(table.frame), np.bool_)
    return (gc.fill_null(0) <= 0).to_numpy()


def checked_counts(
    values: Values, cell: str, is_unusable: NDArray[np.bool_] | np.bool_, place: Callable[[int], str]
) -> Values:
    """Return one cell's counts, or raise at a bad one. A missing count (NaN) is 0 in an unusable bin."""
    if not len(values) or (values.min() >= 0 and float(values.max()) <= MAX_COUNT):
        return values
    values = np.where(np.isnan(values) & is_unusable, 0, values.astype(np.float64))
    for row in np.flatnonzero(~((values >= 0) & (values <= MAX_COUNT)))[:1]:
        found = "no count" if np.isnan(values[row]) else f"a count of {values[row]:g}"
        raise InputError(
            f'{place(int(row))}: cell "{cell}" has {found}.',
            f"give raw read counts from 0 to {MAX_COUNT:,}. Write 0 for no reads, or remove the bin.",
        )
    return values


def _gaps(bins: pl.DataFrame) -> pl.Series:
    """The bases between each bin and the one before it. Null for a contig's first."""
    is_same_contig = pl.col("chrom") == pl.col("chrom").shift()
    return bins.select(pl.when(is_same_contig).then(pl.col("start") - pl.col("end").shift())).to_series()


def _half_open(source: str, bins: pl.DataFrame, gaps: pl.Series, one_based: bool) -> pl.DataFrame:
    """Shift bins of which none touches the next, if they are closed intervals."""
    if not (one_based or 2 * (gaps == 1).sum() > len(gaps)):
        return bins
    if (bins["start"] == 0).any():
        return bins.with_columns(pl.col("end") + 1) if (gaps == 1).any() else bins
    if not one_based:
        _logger.info(
            "%s: each bin starts one base after the last, so its positions are taken as 1-based.", source
        )
    return bins.with_columns(pl.col("start") - 1)
