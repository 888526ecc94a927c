"""Counts from tables: wide, with a column for each cell, or long as HMMcopy writes them."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.inputs.counts import MAX_COUNT, Counts, check_size, make_counts
from depthcall.inputs.counts_checks import BIN_ALIASES, checked_counts, sorted_bins, unusable_rows
from depthcall.inputs.counts_file import ParquetFile
from depthcall.inputs.spool import Spool, Values
from depthcall.inputs.table import Aliases, Table, holds_labels, missing_columns, standard_names
from depthcall.inputs.text_tables import read_batches, read_table
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

_REQUIRED = ("chrom", "start", "end")
_LONG_ALIASES: Aliases = {"cell_id": ("cell", "barcode"), "reads": ("count", "counts")}
# Row labels from pandas, R and readr, and what a GRanges adds.
_NOT_A_CELL = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+|index|width|strand")


def frame_counts(frame: pl.DataFrame | pl.LazyFrame) -> Counts:
    """Return the counts in a frame."""
    table = read_table(frame, BIN_ALIASES, required=_REQUIRED)
    if _is_long(table.frame.columns):
        return _long_counts([table])
    cells = _cell_names(table.frame.columns, table)
    bins, is_unusable = sorted_bins(table), unusable_rows(table)

    def fetch(batch: Sequence[int]) -> Iterator[Values]:
        return (bins.arrange(_cell_counts(table, cells[cell], is_unusable)) for cell in batch)

    return make_counts(bins.frame, cells, fetch, source=table.source)


def parquet_counts(path: PathLike) -> Counts:
    """Return the counts in a Parquet file, whose cells are read when they are needed."""
    file = ParquetFile(path)
    names = list(file.schema)
    renamed = standard_names(names, BIN_ALIASES)
    if not set(_REQUIRED) <= set(renamed.values()):
        raise missing_columns(file.name, names, _REQUIRED)
    if _is_long(names):
        columns = [*renamed, *standard_names(names, _LONG_ALIASES)]
        return _long_counts([Table(file.name, file.read(columns).rename(renamed))])
    annotations = [name for name, kind in file.schema.items() if name in renamed or not kind.is_numeric()]
    table = Table(file.name, file.read(annotations).rename(renamed))
    cells = _cell_names([renamed.get(name, name) for name in names], table)
    bins, is_unusable = sorted_bins(table), unusable_rows(table)

    def fetch(batch: Sequence[int]) -> Iterator[Values]:
        columns = Table(file.name, file.read([cells[cell] for cell in sorted(set(batch))]))
        return (bins.arrange(_cell_counts(columns, cells[cell], is_unusable)) for cell in batch)

    contigs, tallies = file.contigs_and_tallies()
    counts = make_counts(bins.frame, cells, fetch, source=file.name)
    # Another program may have changed the table and kept its metadata.
    if contigs is not None and counts.contigs["chrom"].is_in(contigs["chrom"].implode()).all():
        counts = replace(counts, contigs=contigs)
    if tallies is not None and tallies["cell"].to_list() == cells:
        counts = replace(counts, tallies=tallies)
    return counts.stored_in(file)


def text_counts(path: PathLike) -> Counts:
    """Return the counts in a delimited text file."""
    batches = read_batches(
        path, {**BIN_ALIASES, **_LONG_ALIASES}, required=_REQUIRED, others_are_numbers=True
    )
    first = next(batches)
    if _is_long(first.frame.columns):
        return _long_counts(chain([first], batches))
    cells = _cell_names(first.frame.columns, first)
    check_size(first.source, len(cells), len(first.frame))
    spool, bin_batches = Spool(), []
    for batch in chain([first], batches):
        is_unusable = unusable_rows(batch)
        spool.append(0, np.stack([_cell_counts(batch, cell, is_unusable) for cell in cells]))
        bin_batches.append(_bin_columns(batch))
        check_size(first.source, len(cells), sum(len(part.frame) for part in bin_batches))
    bins = sorted_bins(_joined(bin_batches))
    return make_counts(bins.frame, cells, bins.arranging(spool), source=first.source)


def _is_long(names: Sequence[str]) -> bool:
    return len(standard_names(names, _LONG_ALIASES)) == len(_LONG_ALIASES)


def _cell_names(names: Sequence[str], table: Table) -> list[str]:
    """Return the `names` that are cells. `table` has at least those columns that are not numeric."""
    # read.csv in R names a first column of row labels X.
    names = names[1:] if names[0] == "X" else names
    cells = [name for name in names if name not in BIN_ALIASES and not _NOT_A_CELL.fullmatch(name)]
    labels = {column.name for column in table.frame if holds_labels(column)}
    if dropped := [name for name in cells if name in labels]:
        _logger.warning("%s: %s left out, as it has no numbers.", table.source, list_names(dropped))
    return [name for name in cells if name not in labels]


def _cell_counts(table: Table, cell: str, is_unusable: NDArray[np.bool_]) -> Values:
    column = table.frame.get_column(cell)
    is_native = column.dtype.is_float() or (
        column.dtype.is_integer() and column.dtype not in (pl.Int128, pl.UInt128)
    )
    values = (column if is_native else table.numbers(cell, optional=True)).to_numpy()
    return checked_counts(values, cell, is_unusable, table.place)


def _bin_columns(table: Table) -> Table:
    """Keep only the bins' columns, as numbers."""
    shares = [
        table.numbers(name, optional=True)
        for name in BIN_ALIASES
        if name not in _REQUIRED and name in table.frame
    ]
    return replace(
        table,
        frame=pl.DataFrame([table.text("chrom"), table.integers("start"), table.integers("end"), *shares]),
    )


def _joined(tables: Sequence[Table]) -> Table:
    lines = [table.lines for table in tables if table.lines is not None]
    return Table(
        tables[0].source, pl.concat(table.frame for table in tables), pl.concat(lines) if lines else None
    )


def _long_counts(batches: Iterable[Table]) -> Counts:
    parts = []
    for batch in batches:
        batch = replace(batch, frame=batch.frame.rename(standard_names(batch.frame.columns, _LONG_ALIASES)))
        reads = batch.numbers("reads", optional=True)
        reads = reads.set(reads.is_null() & pl.Series(unusable_rows(batch)), 0)
        is_count = reads.is_between(0, MAX_COUNT).fill_null(False)
        batch.require(is_count, "reads", f"is not a count from 0 to {MAX_COUNT:,}", "give raw read counts.")
        columns = _bin_columns(batch).frame.with_columns(reads, batch.text("cell_id"))
        parts.append(replace(batch, frame=columns))
    rows = _joined(parts)
    firsts = rows.frame.select(pl.struct(_REQUIRED).is_first_distinct()).to_series()
    lines = None if rows.lines is None else rows.lines.filter(firsts)
    distinct = Table(rows.source, rows.frame.filter(firsts), lines)
    bins = sorted_bins(distinct, one_based=True)
    cells = rows.frame["cell_id"].unique(maintain_order=True)
    check_size(rows.source, len(cells), len(bins.frame))
    bin_index = rows.frame[list(_REQUIRED)].join(
        distinct.frame[list(_REQUIRED)].with_row_index(), on=_REQUIRED, how="left", maintain_order="left"
    )["index"]
    cell_index = rows.frame["cell_id"].cast(pl.Enum(cells)).to_physical().cast(pl.Int64)
    slots = cell_index * len(bins.frame) + bin_index
    rows.require(
        slots.is_first_distinct(), "cell_id", "has this bin twice", "keep one row for each cell and bin."
    )
    sizes = np.bincount(cell_index.to_numpy())
    if sizes.min() < len(bins.frame):
        raise InputError(
            f'{rows.source}: cell "{cells[int(sizes.argmin())]}" has {sizes.min():,} '
            f"of the {len(bins.frame):,} bins.",
            "the file may be truncated. Each cell needs a row for each bin, with 0 for no reads.",
        )
    matrix = np.empty((len(cells), len(bins.frame)))
    matrix.flat[slots.to_numpy()] = rows.frame["reads"].to_numpy()
    return make_counts(
        bins.frame,
        cells.to_list(),
        lambda batch: (bins.arrange(matrix[cell]) for cell in batch),
        source=rows.source,
    )
