"""Turns the bins and counts of any source into checked ones, in order and 0-based."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError
from depthcall.genome.bins import usual_width
from depthcall.inputs.counts.matrix import MAX_COUNT, Fetch
from depthcall.inputs.counts.spool import Values
from depthcall.inputs.tables.layouts import HEADINGS
from depthcall.inputs.tables.table import Aliases, Table

_SHARES = ("gc", "mappability", "n_fraction")
BIN_ALIASES: Aliases = {name: HEADINGS.get(name, ()) for name in ("chrom", "start", "end", *_SHARES)}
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
    table = table if "end" in table.frame else _with_ends(bin_columns(table))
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
        bins = half_open(table.source, bins, one_based=one_based)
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
    places = ("start", "end") if "end" in table.frame else ("start", "abspos")
    edges = [table.text("chrom"), *(table.integers(name) for name in places if name in table.frame)]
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
    if np.can_cast(values.dtype, np.uint32) or not len(values):
        return values
    if values.min() >= 0 and float(values.max()) <= MAX_COUNT:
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


def half_open(source: str, bins: pl.DataFrame, *, one_based: bool = False) -> pl.DataFrame:
    """Return sorted bins as 0-based and half-open, if they are closed intervals."""
    column = closed_edge(source, bins, one_based=one_based)
    return bins.with_columns(pl.col(column) + (1 if column == "end" else -1)) if column else bins


def closed_edge(source: str, bins: pl.DataFrame, *, one_based: bool = False) -> str | None:
    """Return what is off by one in closed bins: ``start`` if they count from 1, or ``end`` if from 0.

    Closed bins never touch, and most start one base after the last. Where many are left out, the starts of
    even bins still show it.
    """
    gaps, width = _gaps(bins).drop_nulls(), bins["end"] - bins["start"] + 1
    if bins.is_empty() or (gaps == 0).any():
        return None
    size = max(usual_width(bins) + 1, 1)
    is_on_grid = (
        (gaps == 1).any() and size > 2 and (width <= size).all() and (bins["start"] % size <= 1).all()
    )
    if not (one_based or is_on_grid or 2 * (gaps == 1).sum() > len(gaps)):
        return None
    if (bins["start"] == 0).any():
        return "end" if (gaps == 1).any() else None
    if not one_based:
        _logger.info(
            "%s: each bin starts one base after the last, so its positions are taken as 1-based.", source
        )
    return "start"


def _with_ends(table: Table) -> Table:
    """End each bin where the next starts. A contig's last has the usual width, unless ``abspos`` tells."""
    bins = table.frame
    # Starts that count from 1 are one past a round number.
    start = bins["start"] - (bins["start"].min() == 1)
    is_inner = (bins["chrom"] == bins["chrom"].shift(-1)).fill_null(False)
    width = start.diff().shift(-1).set(~is_inner, None)
    table.require(width > 0, "start", "is not before the next", "sort the bins by contig and start.")
    if "abspos" in bins:
        rest = bins["abspos"].diff().shift(-1)
        width = width.fill_null(rest.set(rest <= 0, None))
    # Where bins are left out of a grid, the others do not grow.
    usual = int(width.median() or 1)  # type: ignore[arg-type]
    width = width.clip(upper_bound=usual) if (start % usual == 0).all() else width
    return replace(table, frame=bins.with_columns(start, end=start + width.fill_null(usual)))
