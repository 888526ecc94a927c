"""Counts from a long table, with a row for each cell and bin, as HMMcopy writes it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.counts.checks import bin_columns, sorted_bins, unusable_rows
from depthcall.inputs.counts.matrix import MAX_COUNT, Counts, check_size, make_counts
from depthcall.inputs.counts.spool import Values, narrowed
from depthcall.inputs.tables.table import Table, joined

_EDGES = ["chrom", "start", "end"]
# In fewer rows than this, those of a shuffled table may all differ by chance.
_FEWEST_FRAGMENTS = 40
# In bases. Cell Ranger keeps fragments up to 5,000.
_LONGEST_FRAGMENT = 5001


def long_counts(batches: Iterable[Table]) -> Counts:
    """Return the counts in the batches of one table. Each cell must have each bin once."""
    known_bins: list[Table] = []
    known_cells = pl.Series(dtype=pl.String)
    parts: list[tuple[Values, Values, Values]] = []
    for batch in batches:
        edges = bin_columns(replace(batch, frame=batch.frame[_EDGES])).frame
        index = _bin_index(edges, known_bins)
        if index.has_nulls():
            is_first = edges.select(pl.struct(_EDGES).is_first_distinct()).to_series()
            known_bins = [joined([*known_bins, bin_columns(batch.filter(index.is_null() & is_first))])]
            index = _bin_index(edges, known_bins)
        names = batch.text("cell")
        if not parts and _are_fragments(edges, names):
            raise fragments_error(batch.source)
        known_cells = pl.concat([known_cells, names.unique(maintain_order=True)]).unique(maintain_order=True)
        cell = names.cast(pl.Enum(known_cells)).to_physical().cast(pl.UInt32)
        parts.append((cell.to_numpy(), index.to_numpy(), narrowed(_reads(batch).to_numpy())))

    source, cells = batch.source, known_cells.to_list()
    check_size(source, len(cells), sum(len(table.frame) for table in known_bins))
    bins = sorted_bins(known_bins[0], one_based=True)
    sizes = np.sum([np.bincount(cell, minlength=len(cells)) for cell, _, _ in parts], axis=0)
    if (sizes != len(bins.frame)).any():
        worst = int(np.abs(sizes - len(bins.frame)).argmax())
        raise _incomplete(source, cells[worst], f"{sizes[worst]:,} rows for {len(bins.frame):,} bins")
    matrix = np.zeros((len(cells), len(bins.frame)), np.result_type(*(reads.dtype for _, _, reads in parts)))
    is_filled = np.zeros(matrix.shape, np.bool_)
    for rows, columns, reads in parts:
        matrix[rows, columns], is_filled[rows, columns] = reads, True
    if not is_filled.all():
        raise _incomplete(source, cells[is_filled.all(axis=1).argmin()], "one bin twice and lacks another")
    return make_counts(bins.frame, cells, bins.arranging(lambda batch: matrix[batch]), source=source)


def fragments_error(source: str) -> InputError:
    """Return the error for a file with a row for each fragment and its barcode."""
    return InputError(
        f"{source} holds fragments of many barcodes, and a BED of reads is one cell.",
        "give the barcoded alignments, or split it with `awk '!/^#/ {print $1, $2, $3 > $4 \".bed\"}'`.",
    )


def require_one_barcode(fragments: Iterable[Table]) -> None:
    """Raise unless all rows are of one ``cell``. The first rows cannot tell, if they are sorted by it."""
    barcodes: set[str] = set()
    for batch in fragments:
        barcodes.update(batch.frame["cell"].drop_nulls().unique())
        if len(barcodes) > 1:
            raise fragments_error(batch.source)


def _are_fragments(edges: pl.DataFrame, cells: pl.Series) -> bool:
    """Cells share their bins, and not their fragments."""
    is_mixed = len(edges) > _FEWEST_FRAGMENTS and 3 * len(cells.rle()) > len(edges)
    is_short = (edges["end"] - edges["start"] < _LONGEST_FRAGMENT).all()
    return is_mixed and is_short and edges.n_unique() > 0.9 * len(edges)


def _bin_index(edges: pl.DataFrame, known_bins: list[Table]) -> pl.Series:
    """Each row's place among the bins so far, or null."""
    known = known_bins[0].frame[_EDGES] if known_bins else edges.clear()
    return edges.join(known.with_row_index(), _EDGES, how="left", maintain_order="left")["index"]


def _reads(batch: Table) -> pl.Series:
    reads = batch.numbers("reads", optional=True)
    if reads.has_nulls():
        reads = reads.set(reads.is_null() & pl.Series(unusable_rows(batch)), 0)
    is_count = reads.is_between(0, MAX_COUNT).fill_null(False)
    batch.require(is_count, "reads", f"is not a count from 0 to {MAX_COUNT:,}", "give raw read counts.")
    return reads


def _incomplete(source: str, cell: str, found: str) -> InputError:
    return InputError(
        f'{source}: cell "{cell}" has {found}.',
        "the file may be truncated. Each cell needs one row for each bin, with 0 for no reads.",
    )
