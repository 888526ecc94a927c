"""The user's own columns about cells or samples."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.inputs.formats import is_parquet
from depthcall.inputs.tables.layouts import Holds, Layout
from depthcall.inputs.tables.table import MISSING_VALUES, Aliases, Table, unnamed
from depthcall.inputs.tables.text import TableSource, Text, open_table

_logger = logging.getLogger(__name__)

# Columns of metadata. A clinical table has a few hundred.
MAX_COLUMNS = 1000

_KEYS: Aliases = {
    "cell": ("barcode", "cell_barcode", "cell_id", "cell_name", "cb"),
    "sample": ("sample_id", "sample_name", "tumor_sample_barcode"),
}
# What R, readr and pandas call a column of row names.
_ROW_NAMES = ("", "Unnamed: 0", "...1", "__index_level_0__")
# A number that reads back as it was typed. An identifier such as 007 or 1E5 stays text.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]\d+)?$"


@dataclass(frozen=True, eq=False)
class Metadata:
    """`keys` is the column ``cell`` or ``sample``, with no name twice. `values` are the others, beside it."""

    source: str
    keys: pl.Series
    values: list[pl.Series]

    def joined(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """Return the columns with a row for each of `rows`, and the warnings on what matched nothing.

        A column that `rows` have too gets the prefix ``metadata_``, unless it gives the cells' ``sample``.
        """
        key, own = self.keys.name, rows[self.keys.name].unique(maintain_order=True)
        unknown, lacking = (
            first.filter(~first.is_in(second.implode())).to_list()
            for first, second in ((self.keys, own), (own, self.keys))
        )
        if len(unknown) == len(self.keys):
            raise InputError(
                f"{self.source} matches no {key}: it has {list_names(unknown)}, and the calls have "
                f"{list_names(lacking)}.",
                f"write each {key}'s name as the calls have it.",
            )
        faults = (unknown, "names {} that the calls lack"), (lacking, "has no row for {}")
        notes = [
            f"{self.source} {fault.format(f'{len(names):,} {key}' + 's' * (len(names) > 1))}: "
            f"{list_names(names)}."
            for names, fault in faults
            if names
        ]
        for note in notes:
            _logger.warning("%s", note)
        positions = rows[key].replace_strict(
            self.keys, range(len(self.keys)), default=None, return_dtype=pl.Int64
        )
        taken = set(rows.columns) - ({"sample"} if key == "cell" else set())
        columns = [
            unnamed(values).gather(positions).alias(_free_name(values.name, taken)) for values in self.values
        ]
        return pl.DataFrame(columns), notes


MetadataSource = Metadata | TableSource


def read_metadata(source: MetadataSource, keys: Sequence[str] = tuple(_KEYS)) -> Metadata:
    """Return a table's columns, by the first of `keys` that it has."""
    if isinstance(source, Metadata):
        return source
    table, key = _read(source, keys)
    names = table.text(key)
    columns = [name for name in table.frame.columns if name != key and not name.startswith("Unnamed: ")]
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise InputError(
            f"{table.source} has {len(columns):,} columns beside {key}.", f"give from 1 to {MAX_COLUMNS:,}."
        )
    values = [
        table.text(name, optional=True) if name == "sample" else _typed(table, name) for name in columns
    ]
    rows = pl.DataFrame({str(number): unnamed(column) for number, column in enumerate([names, *values])})
    is_new = rows.to_struct().is_first_distinct()
    hint = f"keep one row for each {key}."
    table.require(names.is_first_distinct() | ~is_new, key, "has a second, different row", hint)
    distinct = [
        unnamed(column).filter(is_new).alias(name) for name, column in zip(columns, values, strict=True)
    ]
    return Metadata(table.source, names.filter(is_new), distinct)


def _read(source: TableSource, keys: Sequence[str]) -> tuple[Table, str]:
    """Return the table, and the first of `keys` that it has. Row names that are text count as the first."""
    is_text = not isinstance(source, pl.DataFrame | pl.LazyFrame) and not is_parquet(source)
    start = Text(source) if isinstance(source, str | os.PathLike) and is_text else source
    layouts = [Layout(key, Holds.OTHER, key + " sample?" * (key != "sample"), headings=_KEYS) for key in keys]
    expected = [" or ".join(keys)]
    try:
        opened = open_table(start, layouts, expected=expected)
    except InputError as error:
        # Only now, since a title above a header looks like a heading beside row names.
        by_row = Layout("row names", Holds.OTHER, keys[0], headings={keys[0]: _ROW_NAMES})
        try:
            opened = open_table(start, [by_row])
        except InputError:
            raise error from None
        if opened.head.names[0] != keys[0]:
            raise
    table, key, first = opened.read(), opened.head.layout.required[0], opened.head.names[0]
    # Seurat and scanpy name the rows by cell, and may have a column of samples.
    is_by_row = key != keys[0] and first in _ROW_NAMES and table.frame[key].is_duplicated().any()
    if is_by_row and not table.text(first, optional=True).str.contains(r"^\d+$").all():
        return replace(table, frame=table.frame.rename({first: keys[0]})), keys[0]
    return table, key


def _typed(table: Table, column: str) -> pl.Series:
    """Return text as numbers or truth values if all of it is, and a frame's own types as they are."""
    values = unnamed(table.frame[column])
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values
    if values.dtype.is_temporal():
        return values.cast(pl.String)
    text = unnamed(table.text(column, optional=True))
    filled = text.replace(list(MISSING_VALUES), None)
    if filled.null_count() == len(filled) or table.lines is None:
        return text
    # 1,200 may be either, and so may 1.200 beside 0,5.
    is_doubtful = filled.str.contains(r"^-?[1-9]\d{0,2},\d{3}$").any() or all(
        filled.str.contains(mark, literal=True).any() for mark in ".,"
    )
    if filled.str.contains(_PLAIN_NUMBER).all() and not is_doubtful:
        is_whole = not filled.str.contains("[.,eE]").any()
        return filled.str.replace(",", ".").cast(pl.Int64 if is_whole else pl.Float64)
    if filled.str.contains("(?i)^(true|false)$").all():
        return filled.str.to_lowercase() == "true"
    # "None" is a treatment, and no missing value.
    return text.replace(["NA", "#N/A", "<NA>"], None)


def _free_name(name: str, taken: set[str]) -> str:
    # Polars takes a name such as ^a$ or * for a pattern.
    while name in taken or name == "*" or name.startswith("^"):
        name = f"metadata_{name}"
    taken.add(name)
    return name
