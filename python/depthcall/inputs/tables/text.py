"""The one reader of people's tables: text as R, pandas or a spreadsheet saves it, Parquet, or a frame."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.formats import is_parquet, open_inflated, reading
from depthcall.inputs.tables.table import (
    Aliases,
    Table,
    check_rows,
    joined,
    missing_columns,
    standard_names,
    unnamed,
)
from depthcall.staging import PathLike

TableSource = pl.DataFrame | pl.LazyFrame | PathLike

MAX_LINE_BYTES = 1 << 24
MAX_COLUMNS = 200_000
_BATCH_CHARACTERS = 1 << 24
_HEADER_SEARCH_LINES = 1000
_SEPARATORS = "\t,;| "
_NUMBER = re.compile(r"-?\d[\d.,]*([eE][-+]?\d+)?")
_BARCODE = re.compile(r'"?[ACGT]{6,}(-\d+)?\b')
_SURPLUS = "\0surplus"


def read_table(
    source: TableSource, columns: Aliases, *, required: Sequence[str], headerless: bool = False
) -> Table:
    """Return a table's rows, with every value from text still a string.

    Parameters
    ----------
    columns
        The columns to put under their standard names. Others keep their own.
    required
        The columns that must be there. They tell the header from any title above it.
    headerless
        Whether text may lack a header. It then starts with the `required` columns, of which all but the first
        are numbers.
    """
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or is_parquet(source):
        name = source_name(source)
        with reading(name):
            frame = source if isinstance(source, pl.DataFrame | pl.LazyFrame) else _scan(source)
            return Table(name, with_standard_names(name, frame.lazy(), columns, required).collect())
    return joined(list(read_batches(source, columns, required=required, headerless=headerless)))


def source_name(source: TableSource) -> str:
    """Return what messages call a table."""
    return "the frame" if isinstance(source, pl.DataFrame | pl.LazyFrame) else str(source)


def with_standard_names(
    source: str, frame: pl.LazyFrame, columns: Aliases, required: Sequence[str]
) -> pl.LazyFrame:
    """Return `frame` with its known columns renamed, or raise if it lacks a required one."""
    names = frame.collect_schema().names()
    renamed = standard_names(names, columns)
    if not set(required) <= set(renamed.values()):
        raise missing_columns(source, names, required)
    return frame.rename(renamed)


def read_batches(
    path: PathLike,
    columns: Aliases,
    *,
    required: Sequence[str],
    headerless: bool = False,
    others_are_numbers: bool = False,
) -> Iterator[Table]:
    """Yield the rows of a text table in one batch or more. See `read_table`.

    With `others_are_numbers`, columns not in `columns` come as Float64 if they can, which is faster.
    """
    with reading(path), io.TextIOWrapper(open_inflated(path), encoding="utf-8-sig", errors="replace") as file:
        texts = _whole_lines(path, file)
        *top, rest = next(texts, "").split("\n", _HEADER_SEARCH_LINES)
        layout = _find_layout(str(path), top, columns, required, headerless)
        numeric = set(layout.names) - set(columns) if others_are_numbers else set()
        line = layout.first_row + 1
        for text in chain(["\n".join([*top[layout.first_row :], rest])], texts):
            yield _parse(str(path), text, line, layout, numeric)
            line += text.count("\n")
            check_rows(str(path), line)


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    first_row: int
    has_fixed_width: bool
    quote: str | None = '"'


def _scan(path: PathLike) -> pl.LazyFrame:
    frame = pl.scan_parquet(str(path), glob=False, hive_partitioning=False)
    check_rows(str(path), frame.select(pl.len()).collect().item())
    return frame


def _whole_lines(path: PathLike, file: io.TextIOBase) -> Iterator[str]:
    while text := file.read(_BATCH_CHARACTERS):
        if "\0" in text:
            raise InputError(
                f"{path} is not UTF-8 text: it may be UTF-16, a workbook or another binary file.",
                'save it as CSV or tab-separated text in UTF-8 ("CSV UTF-8" in Excel).',
            )
        ending = file.readline(MAX_LINE_BYTES)
        if len(ending) == MAX_LINE_BYTES:
            raise InputError(
                f"{path} has a line of over {MAX_LINE_BYTES:,} bytes.", "check that it is a table."
            )
        yield (text + ending).removesuffix("\n") + "\n"


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip().replace("\t", " ")
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [field.strip() for field in fields]


def _find_layout(
    source: str, top: list[str], columns: Aliases, required: Sequence[str], headerless: bool
) -> _Layout:
    filled = [(index, line) for index, line in enumerate(top) if line.strip(_SEPARATORS + '"')]
    for order, (index, line) in enumerate(filled):
        below = next((text for _, text in filled[order + 1 :] if not text.startswith("#")), line)
        if header := _header(source, line, below, columns, required):
            return _Layout(header[0], _distinct(source, index + 1, header[1]), index + 1, True)
        if headerless and len(required) > 1 and (separator := _row_separator(line, len(required))):
            return _headerless(line, index, separator, required)
    rows = [(index, line) for index, line in filled if not line.startswith(("#", "track", "browser"))]
    if headerless and not rows:
        return _headerless("", len(top), "\t", required)
    if headerless and len(required) == 1:
        return _list_layout(rows, required)
    splits = (_split(line, separator) for _, line in filled[:5] for separator in _SEPARATORS)
    raise missing_columns(source, max(splits, key=len, default=[]), required)


def _header(
    source: str, line: str, below: str, columns: Aliases, required: Sequence[str]
) -> tuple[str, list[str]] | None:
    """Return the separator and the columns' names, if `line` is the header."""
    # A header of one name shows no separator, but the row below it may.
    for separator in " " + _SEPARATORS if '" "' in below else _SEPARATORS:
        fields = _split(line, separator)
        if len(fields) > MAX_COLUMNS:
            raise InputError(f"{source} has over {MAX_COLUMNS:,} columns.", "split it into several tables.")
        renamed = standard_names(fields, columns)
        if set(required) <= set(renamed.values()):
            extra = len(_split(below.rstrip(separator), separator)) - len(fields)
            if separator != " " or extra in (0, 1):
                # R writes row names with no heading of their own.
                return separator, [""] * (extra == 1) + [renamed.get(field, field) for field in fields]
    return None


def _list_layout(rows: list[tuple[int, str]], required: Sequence[str]) -> _Layout:
    """A cell's name may be any text, so only beside DNA barcodes can a title or a space be told from one."""
    barcodes = [(index, line) for index, line in rows if _BARCODE.match(line)]
    has_barcodes = bool(barcodes) and barcodes == rows[-len(barcodes) :] and 2 * len(barcodes) >= len(rows)
    index, line = (barcodes if has_barcodes else rows)[0]
    separator = max("\t,;", key=line.count)
    # pandas heads a lone column with 0, beside its row labels.
    if line == f"{separator}0":
        return _Layout(separator, ["", *required], index + 1, True)
    is_spaced = has_barcodes and separator not in line and " " in line
    return _headerless(line, index, " " if is_spaced else separator, required)


def _headerless(line: str, index: int, separator: str, required: Sequence[str]) -> _Layout:
    """Rows with commas are held to the first one's width, as a further value may be the half of a number."""
    if separator == ",":
        others = [f"column {number}" for number in range(len(required), len(_split(line, separator)))]
        return _Layout(separator, [*required, *others], index, True)
    return _Layout(
        separator, list(required), index, False, '"' if line.startswith('"') or separator == ";" else None
    )


def _row_separator(line: str, width: int) -> str:
    """Return the separator that makes `line` a name followed by numbers, or nothing for a title."""
    for separator in "" if line.startswith("#") else "\t;|, ":
        numbers = [_NUMBER.fullmatch(field) for field in _split(line, separator)[1:width]]
        # One number is enough, so that a first row with a typing error is refused, not skipped.
        if len(numbers) == width - 1 and (all if separator in ", " else any)(numbers):
            return separator
    return ""


def _distinct(source: str, line: int, names: list[str]) -> list[str]:
    """Name each unnamed column as pandas does, and refuse a name that stands twice."""
    names = [name or f"Unnamed: {index}" for index, name in enumerate(names)]
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f'{source}, line {line}: {uses} columns are named "{name}".', "give each its own name."
        )
    return names


def _parse(source: str, text: str, first_line: int, layout: _Layout, numeric: Collection[str]) -> Table:
    separator = layout.separator
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    if "#" in text:
        text = re.sub(r"(?m)^#(?!N/A).*", "", text)

    def read(numeric: Collection[str]) -> pl.DataFrame:
        names = [*layout.names, _SURPLUS]
        schema = {
            str(index): pl.Float64 if name in numeric else pl.String for index, name in enumerate(names)
        }
        # A header of our own fixes the width, whatever the rows have.
        data = (separator.join(schema) + "\n" + text).encode()
        frame = pl.read_csv(
            data, separator=separator, quote_char=layout.quote, schema=schema, truncate_ragged_lines=True
        )
        frame.columns = names
        return frame

    try:
        frame = read(numeric if separator == "," or "," not in text else ())
    except pl.exceptions.ComputeError:
        _check_quotes(source, text, first_line)
        frame = read(())
    is_blank = pl.repeat(True, len(frame), eager=True)
    for values in map(unnamed, frame):
        is_blank &= values.is_null() | (
            values.str.strip_chars() == "" if values.dtype == pl.String else False
        )
        if not is_blank.any():
            break
    lines = is_blank.not_().arg_true().cast(pl.Int64) + first_line
    frame = frame.filter(~is_blank) if is_blank.any() else frame
    surplus = frame.drop_in_place(_SURPLUS).str.strip_chars().fill_null("") != ""
    if layout.has_fixed_width and surplus.any():
        raise InputError(
            f"{source}, line {lines.filter(surplus)[0]}: there are more values than columns.",
            f"quote any value that holds {separator!r}.",
        )
    return Table(source, frame, lines)


def _check_quotes(source: str, text: str, first_line: int) -> None:
    if text.count('"') % 2:
        line = next(number for number, row in enumerate(text.split("\n"), first_line) if row.count('"') % 2)
        raise InputError(f"{source}, line {line}: a quotation mark is never closed.", "close or remove it.")
