"""Rows from a user's file or frame, with checks that name the line at fault."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import polars as pl

from depthcall.errors import InputError

Aliases = Mapping[str, Sequence[str]]
"""For each column that a reader knows, the other names that it may go by, best first."""

INTERVAL_COLUMNS: Aliases = {
    "chrom": ("chr", "chromosome", "seqnames", "seqname", "contig", "chromosome_name", "space"),
    "start": ("chrom_start", "start_pos", "start_position", "bin_start"),
    "end": ("chrom_end", "end_pos", "end_position", "bin_end", "stop"),
}
_POSITION = r"\d{1,3}(?:,\d{3})+|\d(?:\.\d+)?e\+\d+|\d+"
REGION = rf'(?P<chrom>[^\s,;|"]+)[:_.-](?P<start>{_POSITION})(?:[:_.-]|\.\.)(?P<end>{_POSITION})'
"""A region as a name, such as ``chr1:1-500000`` or ``chr1_1_500000``."""
MAX_ROWS = 500_000_000
MISSING_VALUES = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", ".")

_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_GROUPED_DIGITS = r"^[1-9]\d{0,2}([,' \u00a0\u202f]\d{3})+$"
_DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?$"
# 20.000 may be twenty thousand, and a spreadsheet's 1.23E+08 has lost digits.
_DOUBTFUL_INTEGER = r"^[1-9]\d{0,2}\.\d{3}$|[.,]\d\dE\+(0?[3-9]|[1-9]\d)"


@dataclass(frozen=True)
class Table:
    """Rows as they came, with the known columns under their standard names.

    Attributes
    ----------
    source
        The file's name, for messages.
    lines
        Each row's line in the file. None if the rows did not come from text.
    rows_above
        The rows of a frame that came before this batch.
    """

    source: str
    frame: pl.DataFrame
    lines: pl.Series | None = None
    rows_above: int = 0

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"{self.source}, " + (
            f"row {self.rows_above + row + 1}" if self.lines is None else f"line {self.lines[row]}"
        )

    def filter(self, is_kept: pl.Series) -> "Table":
        """Return some of the rows, each with its line."""
        lines = None if self.lines is None else self.lines.filter(is_kept)
        return Table(self.source, self.frame.filter(is_kept), lines)

    def with_regions_split(self) -> "Table":
        """Return the rows with their ``region`` as ``chrom start end``."""
        parts = self.text("region").str.extract_groups(f"^{REGION}$").struct.unnest()
        self.require(parts["chrom"].is_not_null(), "region", "is not a region", "write it as chr1:1-500000.")
        return replace(self, frame=parts.hstack(self.frame.drop("region", *parts.columns, strict=False)))

    def require(self, is_fine: pl.Series, column: str, cause: str, hint: str) -> None:
        """Raise at the first row that is not fine, showing its value in `column` followed by `cause`."""
        if not is_fine.all():
            row = int(is_fine.not_().arg_true()[0])
            value = self.frame[column][row]
            shown = "" if value is None else f' "{str(value)[:60]}"'
            raise InputError(f"{self.place(row)}: {column}{shown} {cause}.", hint)

    def text(self, column: str, *, optional: bool = False) -> pl.Series:
        """Return a column as text with no padding. An empty value is null if `optional`, or else an error."""
        values = unnamed(self.frame[column])
        if values.dtype.is_float() and (values == values.round()).all():
            values = values.cast(pl.Int64, strict=False)
        if not (values.dtype.is_numeric() or _is_text(values)):
            raise self._wrong_type(column, "text")
        values = values.cast(pl.String).str.strip_chars().replace("", None)
        return (values if optional else self._complete(column, values)).alias(column)

    def numbers(self, column: str, *, optional: bool = False) -> pl.Series:
        """Return a column as finite Float64. A missing value is null if `optional`, or else an error."""
        values = unnamed(self.frame[column])
        if _is_text(values):
            values = self._parse(column, unnamed(self.text(column, optional=True)))
        elif not values.dtype.is_numeric():
            raise self._wrong_type(column, "numbers")
        values = values.cast(pl.Float64).fill_nan(None)
        self.require(values.is_finite(), column, "is not finite", "correct or remove that row.")
        return (values if optional else self._complete(column, values)).alias(column)

    def integers(self, column: str) -> pl.Series:
        """Return a column of whole numbers from 0 to 2^53 as Int64, however they are spelled."""
        hint = "write it as plain digits, such as 20000."
        values = unnamed(self.frame[column])
        if values.dtype == pl.String and (plain := values.cast(pl.Int64, strict=False)).null_count() == 0:
            values = plain
        elif _is_text(values):
            text = self.text(column)
            self.require(~text.str.contains(_DOUBTFUL_INTEGER), column, "is ambiguous or rounded", hint)
            is_grouped = text.str.contains(_GROUPED_DIGITS)
            values = self._complete(
                column, self._parse(column, text.str.replace_all(r"\D", "").zip_with(is_grouped, text))
            )
        else:
            values = self._complete(column, values) if values.dtype in _INTEGERS else self.numbers(column)
            values = values.cast(pl.Int64) if values.dtype in _INTEGERS else values
        self.require(values >= 0, column, "is negative", "correct or remove that row.")
        self.require(values <= 2**53, column, "is too large", "correct or remove that row.")
        if values.dtype.is_float():
            self.require(values == values.floor(), column, "is not a whole number", hint)
        return values.cast(pl.Int64).alias(column)

    def _parse(self, column: str, text: pl.Series) -> pl.Series:
        text = text.replace(list(MISSING_VALUES), None)
        hint = "write numbers with a decimal point and no thousands separator, such as 1234.5."
        if text.str.contains("[.,]").any() and self._has_decimal_commas:
            self.require(~text.str.contains(r"\."), column, "has a point among decimal commas", hint)
            text = text.str.replace(",", ".", literal=True)
        numbers = text.cast(pl.Float64, strict=False)
        self.require(numbers.is_not_null() | text.is_null(), column, "is not a plain number", hint)
        return numbers

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(
            unnamed(values).str.contains(_DECIMAL_COMMA).any()
            for values in self.frame
            if values.dtype == pl.String
        )

    def _complete(self, column: str, values: pl.Series) -> pl.Series:
        self.require(values.is_not_null(), column, "has no value", "fill it in, or remove that row.")
        return values

    def _wrong_type(self, column: str, expected: str) -> InputError:
        return InputError(
            f'{self.source}: column "{column}" holds {self.frame[column].dtype}, not {expected}.',
            "cast or drop that column.",
        )


def joined(tables: Sequence[Table]) -> Table:
    """Return the batches of one source as one table."""
    lines = [table.lines for table in tables if table.lines is not None]
    return Table(
        tables[0].source, pl.concat(table.frame for table in tables), pl.concat(lines) if lines else None
    )


def standard_names(names: Sequence[str], columns: Aliases) -> dict[str, str]:
    """Map each name that stands for a known column to its standard name, ignoring case and punctuation."""
    by_key = {_key(name): name for name in reversed(dict.fromkeys(names))}
    found = {}
    for column, aliases in columns.items():
        matches = [by_key[key] for key in map(_key, (column, *aliases)) if key in by_key]
        if matches:
            found[column if column in names else matches[0]] = column
    return found


def unnamed(values: pl.Series) -> pl.Series:
    """Return a column without its name, since Polars takes a name such as ``^a$`` for a pattern."""
    return values.alias("")


def holds_labels(values: pl.Series) -> bool:
    """Whether a column has words or truth values, and nothing that might be meant as a number."""
    if not _is_text(values):
        return values.dtype == pl.Boolean
    words = unnamed(values).cast(pl.String).str.strip_chars().replace(list(MISSING_VALUES), None).drop_nulls()
    return len(words) > 0 and not words.str.contains(r"^[-+]?\d[-+\d\s.,eE]*$").any()


def check_rows(source: str, rows: int) -> None:
    """Raise if a table is too long to read, as a small compressed file may be."""
    if rows > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows.", "split it, or give depth as text.")


def missing_columns(source: str, names: Sequence[str], required: Sequence[str]) -> InputError:
    """Return the error for a table with those `names`, which lacks a required column."""
    found = ", ".join(f'"{name[:40]}"' for name in names[:6]) + (" and more" if len(names) > 6 else "")
    columns = "columns" if len(required) > 1 else "a column"
    return InputError(
        f"{source}: expected {columns} named {', '.join(required)}, but found {found or 'none'}.",
        "check that this is the right table, and that its header names those columns.",
    )


@lru_cache(maxsize=1 << 18)
def _key(name: str) -> str:
    return re.sub(r"[\s#_.-]", "", name).casefold()


def _is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)
