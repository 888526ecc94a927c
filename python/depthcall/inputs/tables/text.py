"""The one reader of people's tables: text as R, pandas or a spreadsheet saves it, Parquet, or a frame."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import polars as pl

from depthcall import _core
from depthcall.errors import InputError
from depthcall.inputs.formats import is_parquet, reading
from depthcall.inputs.tables.head import HEAD_ROWS, Head, match_headings, match_row_names, read_head
from depthcall.inputs.tables.layouts import Holds, Layout, layouts_of
from depthcall.inputs.tables.table import Aliases, Table, check_rows, joined, missing_columns, unnamed
from depthcall.inputs.threads import in_threads
from depthcall.staging import PathLike

TableSource = pl.DataFrame | pl.LazyFrame | PathLike

_BIN = ("chrom", "start", "end")
_HEAD_BYTES = 1 << 18
# The start of a wide table, or of one under a long SAM header, is read on until it has this many rows.
_FEWEST_HEAD_ROWS = 30
_MOST_HEAD_BYTES = 1 << 26
_BATCH_BYTES = 1 << 24
_BATCH_ROWS = 1 << 19
_SURPLUS = "\0surplus"


class Text:
    """A file or a pipe of text, with its first lines read.

    Attributes
    ----------
    start
        The first lines, with plain line ends. `rest` goes on from there.
    """

    def __init__(self, path: PathLike) -> None:
        self.path, self.source = path, source_name(path)
        self.rest, self.start = _core.Text(str(path)), ""
        while len(self.start) < _MOST_HEAD_BYTES and (lines := self.read(max(_HEAD_BYTES, len(self.start)))):
            self.start += lines
            if self.start.count("\n") - self.start.count("\n@") >= _FEWEST_HEAD_ROWS:
                break

    def read(self, size: int) -> str:
        """Return about `size` more bytes as whole lines, or nothing at the end."""
        text = self.rest.read_lines(size).decode("utf-8-sig", errors="replace")
        if "\0" in text:
            raise InputError(
                f"{self.source} is not UTF-8 text: it may be UTF-16, a workbook or another binary file.",
                'save it as CSV or tab-separated text in UTF-8 ("CSV UTF-8" in Excel).',
            )
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        return text and text.removesuffix("\n") + "\n"


class TextTable:
    """A table of text whose layout is known, and whose rows can be read once."""

    def __init__(self, text: Text, layouts: Sequence[Layout], expected: Sequence[str]) -> None:
        self.source, self.text = text.source, text
        self.head = read_head(text.source, text.start, layouts, expected)
        *above, self.first_rows = text.start.split("\n", self.head.first_row)
        self.above = "\n".join(above)

    def first_table(self) -> Table:
        """Return the rows that showed the layout, unchecked. They stay unread."""
        names, width = self.head.names, self.head.width
        rows = [row[:width] for row in self.head.rows if len(row) >= width]
        return Table(self.source, pl.DataFrame(rows, dict.fromkeys(names[:width], pl.String), orient="row"))

    def batches(self, numbers: Collection[str] = ()) -> Iterator[Table]:
        """Yield the rows in one batch or more, as strings. `numbers` are Float64 if they can be."""
        line, first = self.head.first_row + 1, self.first_rows + self.text.read(_BATCH_BYTES)
        # Files that were joined end to end repeat their header.
        header = self.above.rpartition("\n")[2] if self.head.headings else None
        for text in chain([first], iter(lambda: self.text.read(_BATCH_BYTES), "")):
            rows = text.replace(f"\n{header}\n", "\n\n") if header else text
            with reading(self.source):
                yield _located(_parse(self.source, rows, line, self.head, numbers), self.head)
            line += text.count("\n")
            check_rows(self.source, line)

    def read(self) -> Table:
        """Return all the rows."""
        return joined(list(self.batches()))


class FrameTable:
    """A frame or a Parquet file whose layout is known. `path` is None for a frame."""

    above = ""

    def __init__(self, source: TableSource, layouts: Sequence[Layout], expected: Sequence[str]) -> None:
        self.source = source_name(source)
        with reading(self.source):
            if isinstance(source, pl.DataFrame | pl.LazyFrame):
                self.path, frame = None, source.lazy().collect().lazy()
            else:
                self.path, frame = source, pl.scan_parquet(str(source), glob=False, hive_partitioning=False)
            self._rows: int = frame.select(pl.len()).collect().item()
            check_rows(self.source, self._rows)
            headings = frame.collect_schema().names()

            def rows() -> list[list[str]]:
                first = frame.select(pl.nth(range(min(len(headings), 8)))).head(HEAD_ROWS).collect()
                return [list(map(str, row)) for row in first.rows()]

            found = match_headings(headings, layouts, rows) or match_row_names(headings, layouts, rows())
        if not found:
            raise missing_columns(self.source, headings, expected)
        self.head = Head(*found, headings)
        renamed = {old: new for old, new in zip(headings, self.head.names, strict=True) if old != new}
        self._frame = frame.rename(renamed)

    def batches(self, numbers: Collection[str] = ()) -> Iterator[Table]:
        """Yield the rows in one batch or more."""
        return in_threads(
            lambda first: self._read(first, _BATCH_ROWS), range(0, max(self._rows, 1), _BATCH_ROWS)
        )

    def read(self) -> Table:
        """Return all the rows."""
        return self._read(0, None)

    def _read(self, first: int, rows: int | None) -> Table:
        with reading(self.source):
            return _located(
                Table(self.source, self._frame.slice(first, rows).collect(), None, first), self.head
            )


OpenTable = TextTable | FrameTable


def open_table(
    source: TableSource | Text,
    layouts: Holds | Sequence[Layout],
    *,
    expected: Sequence[str] = _BIN,
    input_format: str | None = None,
) -> OpenTable:
    """Return a table with the first layout that fits it, or raise and name the `expected` columns."""
    layouts = layouts_of(layouts, input_format) if isinstance(layouts, Holds) else layouts
    if isinstance(source, Text):
        return TextTable(source, layouts, expected)
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or is_parquet(source):
        return FrameTable(source, layouts, expected)
    return TextTable(Text(source), layouts, expected)


def read_table(
    source: TableSource, columns: Aliases, *, required: Sequence[str], headerless: bool = False
) -> Table:
    """Return the rows of a table with a layout of the caller's own. Every value from text is still a string.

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
    named = " ".join([*required, *(f"{column}?" for column in columns if column not in required)])
    layouts = [Layout("a table", Holds.OTHER, named, headings=columns)]
    layouts += [Layout("a table with no header", Holds.OTHER, " ".join(required), ".*")] * headerless
    return open_table(source, layouts, expected=required).read()


def source_name(source: TableSource) -> str:
    """Return what messages call a table."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return "the frame"
    return "standard input" if str(source) == "-" else str(source)


def _located(table: Table, head: Head) -> Table:
    return table.with_regions_split() if head.layout.required[:1] == ["region"] else table


def _parse(source: str, text: str, first_line: int, head: Head, numeric: Collection[str]) -> Table:
    separator = head.separator
    # A BED may be ragged and hold stray quotes. Among commas, a further value may be the half of a number.
    is_loose = not (head.headings or separator == "," or "*" in head.layout.columns)
    quote = None if is_loose and separator != ";" and not text.startswith('"') else '"'
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    if "chrom" in head.names and ("\ntrack " in text or "\nbrowser " in text):
        text = re.sub(r"(?m)^(track|browser) .*", "", text)
    if "#" in text:
        # No contig's name starts with #, but a sample's may.
        has_names = head.headings and len(head.names) > 1 and "chrom" not in head.names
        row = rf"|[^\s#].*{re.escape(separator)}" if has_names else ""
        text = re.sub(rf"(?m)^#(?!N/A{row}).*", "", text)

    def read(numeric: Collection[str]) -> pl.DataFrame:
        names = [*head.names, _SURPLUS]
        schema = {
            str(index): pl.Float64 if name in numeric else pl.String for index, name in enumerate(names)
        }
        # A header of our own fixes the width, whatever the rows have.
        data = (separator.join(schema) + "\n" + text).encode()
        frame = pl.read_csv(
            data, separator=separator, quote_char=quote, schema=schema, truncate_ragged_lines=True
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
    if not is_loose and surplus.any():
        raise InputError(
            f"{source}, line {lines.filter(surplus)[0]}: there are more values than columns.",
            f"quote any value that holds {separator!r}.",
        )
    return Table(source, frame, lines)


def _check_quotes(source: str, text: str, first_line: int) -> None:
    if text.count('"') % 2:
        line = next(number for number, row in enumerate(text.split("\n"), first_line) if row.count('"') % 2)
        raise InputError(f"{source}, line {line}: a quotation mark is never closed.", "close or remove it.")
