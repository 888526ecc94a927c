"""Counts from tables: wide, with a column for each cell, or long as HMMcopy writes them."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.genome.contigs import list_names
from depthcall.inputs.counts.checks import (
    BIN_ALIASES,
    bin_columns,
    checked_counts,
    sorted_bins,
    unusable_rows,
)
from depthcall.inputs.counts.long import LONG_ALIASES, long_counts
from depthcall.inputs.counts.matrix import Counts, check_size, make_counts
from depthcall.inputs.counts.parquet import ParquetFile
from depthcall.inputs.counts.spool import Spool, Values
from depthcall.inputs.tables.table import Table, holds_labels, joined, missing_columns, standard_names
from depthcall.inputs.tables.text import read_batches, read_table
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

_REQUIRED = ("chrom", "start", "end")
# Row labels from pandas, R and readr, and what a GRanges adds.
_NOT_A_CELL = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+|index|width|strand")


def frame_counts(frame: pl.DataFrame | pl.LazyFrame) -> Counts:
    """Return the counts in a frame."""
    table = read_table(frame, BIN_ALIASES, required=_REQUIRED)
    if _is_long(table.frame.columns):
        return long_counts([table])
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
        columns = [*renamed, *standard_names(names, LONG_ALIASES)]
        return long_counts([Table(file.name, file.read(columns).rename(renamed))])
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
    batches = read_batches(path, {**BIN_ALIASES, **LONG_ALIASES}, required=_REQUIRED, others_are_numbers=True)
    first = next(batches)
    if _is_long(first.frame.columns):
        return long_counts(chain([first], batches))
    cells = _cell_names(first.frame.columns, first)
    check_size(first.source, len(cells), len(first.frame))
    spool, bin_batches = Spool(), []
    for batch in chain([first], batches):
        is_unusable = unusable_rows(batch)
        spool.append(0, np.stack([_cell_counts(batch, cell, is_unusable) for cell in cells]))
        bin_batches.append(bin_columns(batch))
        check_size(first.source, len(cells), sum(len(part.frame) for part in bin_batches))
    bins = sorted_bins(joined(bin_batches))
    return make_counts(bins.frame, cells, bins.arranging(spool), source=first.source)


def _is_long(names: Sequence[str]) -> bool:
    return len(standard_names(names, LONG_ALIASES)) == len(LONG_ALIASES)


def _cell_names(names: Sequence[str], table: Table) -> list[str]:
    """Return the `names` that are cells. `table` has at least those columns that are not numeric."""
    # read.csv in R names a first column of row labels X.
    names = names[1:] if names[0] == "X" else names
    cells = [name for name in names if name not in BIN_ALIASES and not _NOT_A_CELL.fullmatch(name)]
    labels = {
        column.name for column in table.frame if column.name not in BIN_ALIASES and holds_labels(column)
    }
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
