"""Decides a table's layout, once, from its headings or its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from depthcall.errors import InputError
from depthcall.inputs.tables.layouts import Layout
from depthcall.inputs.tables.rows import NUMBER, Rows, field_kinds, has_regions, spacing, usual_width
from depthcall.inputs.tables.table import REGION, missing_columns, standard_names

MAX_COLUMNS = 200_000
HEAD_ROWS = 1000
"""The lines in which the header or the first row must be, and the rows that show the layout."""

_SEPARATORS = "\t,;| "
# The start of a row of regions, however badly the rest is written.
_PLACE = re.compile(
    r'"?((?i:chr)[\dXYMIVUZW]\w*"?([:\s,;|]|$)|(\d\d?|[XY]|MT)"?([:\t;|]|[ ,]+\d|$)|\S+:\d\S*-\d)'
)
_BARCODE = re.compile(r'(?i)"?([^\s,;]*[#_:])?[ACGTN]{6,}(-\d+)?\b')
_REGION = re.compile(rf' *"? *({REGION})(?: *")?(?: +(?=[\t,;|]))?(?P<separator>[{_SEPARATORS}]|$)')
_PREAMBLE = re.compile(r"@[A-Z]{2}\s|##")
_COMMENTS = ("#", "track ", "browser ")


@dataclass(frozen=True)
class Head:
    """What the start of a table says.

    Attributes
    ----------
    names, headings
        Each column's standard name if it has one, and its heading. A table with no header has no headings.
    first_row
        The index of the first line below the header.
    rows
        The fields of the first rows of a text.
    """

    layout: Layout
    names: list[str]
    headings: list[str] | None
    separator: str = "\t"
    first_row: int = 0
    rows: Rows = field(default_factory=list)

    @property
    def width(self) -> int:
        """The fields of most rows, up to the last that is not empty."""
        return min(usual_width(self.rows), len(self.names))


def match_headings(
    headings: Sequence[str], layouts: Sequence[Layout], rows: Callable[[], Rows], above: str = ""
) -> tuple[Layout, list[str]] | None:
    """Return the first layout that these headings fit, and the columns' names. `rows` gives some rows."""
    for layout in layouts:
        if layout.fields or len(headings) < len(layout.required) or not re.search(layout.marker, above):
            continue
        renamed = standard_names(headings, layout.aliases)
        own = standard_names(headings, dict.fromkeys(layout.own_headings, ()))
        if set(layout.required) <= set(renamed.values()) and len(own) == len(layout.own_headings):
            names = [renamed.get(heading, heading) for heading in headings]
            if "region" in layout.required and not has_regions(
                [row[names.index("region") :] for row in rows()]
            ):
                continue
            if not layout.spacing or spacing(rows(), names) in layout.spacing.split():
                return layout, names
    return None


def match_row_names(
    headings: Sequence[str], layouts: Sequence[Layout], rows: Rows
) -> tuple[Layout, list[str]] | None:
    """Like `match_headings`, for a table whose first column holds regions, under any heading."""
    for layout in layouts:
        if layout.required == ["region"] and has_regions(rows):
            renamed = standard_names(headings[1:], layout.aliases)
            return layout, ["region", *(renamed.get(heading, heading) for heading in headings[1:])]
    return None


def read_head(source: str, text: str, layouts: Sequence[Layout], expected: Sequence[str]) -> Head:
    """Return the layout of the table that starts with `text`, or raise and name the `expected` columns."""
    lines = text.split("\n")
    # The header of a SAM or a VCF may have any length.
    kept = (it for it in enumerate(lines) if it[1].strip(_SEPARATORS + '"') and not _PREAMBLE.match(it[1]))
    filled = list(islice(kept, 2 * HEAD_ROWS))
    body = [(index, line) for index, line in filled if not line.startswith(_COMMENTS)]
    bare = [layout for layout in layouts if layout.fields]
    is_row = _row_test(bare, [line for _, line in body[-20:]])
    previous = ""
    for index, line in filled[:HEAD_ROWS]:
        below = [text for place, text in body if place > index][:HEAD_ROWS]
        if head := _headed(source, lines[: index + 1], below, layouts):
            return head
        if not line.startswith(_COMMENTS) and is_row(line, previous):
            if head := _bare(source, lines[:index], previous, [line, *below], bare):
                return head
            break
        previous = line
    if bare and not body:
        return Head(bare[-1], bare[-1].required, None, first_row=len(lines))
    if bare and len(bare[-1].required) == 1:
        return _list(body, bare[-1])
    splits = (split(line, separator) for _, line in filled[:5] for separator in _SEPARATORS)
    raise missing_columns(source, max(splits, key=len, default=[]), expected)


def split(line: str, separator: str) -> list[str]:
    """Return the fields of a line, with no quotes or padding."""
    if separator == " ":
        line = line.strip().replace("\t", " ")
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [field.strip() for field in fields]


def _headed(source: str, top: list[str], below: list[str], layouts: Sequence[Layout]) -> Head | None:
    """Return the layout if the last line of `top` is its header."""
    first = (below or top[-1:])[0]
    # A header of one name shows no separator, but the row below it may.
    for separator in " " + _SEPARATORS if '" "' in first else _SEPARATORS:
        headings, rows = _headings(source, top[-1], first, separator), partial(_split_all, below, separator)
        is_prose = separator == " " and len(headings) != len(split(first, " "))
        if not is_prose and (found := match_headings(headings, layouts, rows, "\n".join(top))):
            return Head(
                found[0], _distinct(source, len(top), found[1]), headings, separator, len(top), rows()
            )
    return None


def _split_all(lines: list[str], separator: str) -> Rows:
    return [split(line, separator) for line in lines]


def _headings(source: str, line: str, below: str, separator: str) -> list[str]:
    # deepTools puts each heading in single quotes.
    headings = [re.sub(r"^#?'(.*)'$", r"\1", heading) for heading in split(line, separator)]
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{source} has over {MAX_COLUMNS:,} columns.", "split it into several tables.")
    # R writes row names with no heading of their own.
    return [""] * (len(split(below.rstrip(separator), separator)) == len(headings) + 1) + headings


def _row_test(layouts: Sequence[Layout], sample: list[str]) -> Callable[[str, str], object]:
    """Return a test of whether a line, below another, is meant as a row and not as a title."""
    columns = layouts[-1].required if layouts else [""]
    if columns[0] != "chrom":
        return lambda line, _: len(columns) > 1 and _separator(line, len(columns))
    is_by_region = has_regions([[found[1]] if (found := _REGION.match(line)) else [] for line in sample])
    if is_by_region and any("*" in layout.columns for layout in layouts):
        # The samples in the header may be numbers, so numbers make a row only below a header.
        return lambda line, above: _REGION.match(line) or _is_header(above, line, _separator(line, 2) or "\0")
    return lambda line, _: _PLACE.match(line) or _separator(line, 3) or (is_by_region and _REGION.match(line))


def _is_header(line: str, row: str, separator: str) -> bool:
    """Whether a line has a heading for each field of a row, but perhaps the first."""
    return sum(map(bool, split(line, separator))) >= len(split(row.rstrip(separator), separator)) - 1 > 0


def _separator(line: str, width: int) -> str:
    """Return the separator that makes `line` a name followed by numbers, or nothing."""
    for separator in "\t;|, ":
        numbers = [NUMBER.fullmatch(field) for field in split(line, separator)[1:width]]
        if len(numbers) == width - 1 and (all if separator in ", " else any)(numbers):
            return separator
    return ""


def _bare(
    source: str, top: list[str], title: str, lines: list[str], layouts: Sequence[Layout]
) -> Head | None:
    """Return the layout of `lines`, which have no known header. `title` is the last filled line of `top`."""
    separator = next(filter(None, (_separator(line, width) for width in (3, 2) for line in lines[:20])), "\t")
    if region := _REGION.match(lines[0]) or _REGION.match(lines[-1]):
        # The commas may be within the region.
        separator = region["separator"] or separator.strip(",") or "\t"
    rows = _split_all(lines, separator)
    kinds, found_spacing = field_kinds(rows), spacing(rows)
    headings = _headings(source, title, lines[0], separator)
    has_header = _is_header(title, lines[0], separator)
    if has_header and has_regions([[heading] for heading in headings[1:]]) and not has_regions(rows):
        raise InputError(
            f"{source} has a column for each bin.", "transpose it, to a row for each bin of raw counts."
        )
    if has_header and "start" in map(str.lower, headings[:1] + headings[2:]):
        return None
    if has_header and (found := match_row_names(headings, layouts, rows)):
        return Head(found[0], _distinct(source, len(top), found[1]), headings, separator, len(top), rows)
    # What stands before a word, as a BED's score does, is no sample.
    words = len(kinds.rstrip("ihf"))
    for layout in layouts:
        fits = re.fullmatch(str(layout.fields).replace("n", "[ihf]"), kinds)
        if (
            fits
            and found_spacing in (layout.spacing or found_spacing)
            and re.search(layout.marker, "\n".join(top))
        ):
            others = range(len(layout.required), len(kinds))
            names = [f"Unnamed: {place}" if place < words else f"column {place + 1}" for place in others]
            # Under a header that is not understood, several columns of numbers may be anything.
            if has_header and "*" in layout.columns and len(kinds) - max(words, len(layout.required)) > 1:
                return None
            return Head(layout, layout.required + names, None, separator, len(top), rows)
    return None


def _list(rows: list[tuple[int, str]], layout: Layout) -> Head:
    """A cell's name may be any text, so only beside DNA barcodes can a title or a space be told from one."""
    barcodes = [(index, line) for index, line in rows if _BARCODE.match(line)]
    has_barcodes = bool(barcodes) and barcodes == rows[-len(barcodes) :] and 2 * len(barcodes) >= len(rows)
    index, line = (barcodes if has_barcodes else rows)[0]
    separator = max("\t,;", key=line.count)
    # pandas heads a lone column with 0, beside its row labels.
    if line == f"{separator}0":
        return Head(layout, ["", *layout.required], ["", "0"], separator, index + 1)
    separator = " " if has_barcodes and separator not in line and " " in line else separator
    others = [f"column {place + 1}" for place in range(1, len(split(line, separator)))]
    return Head(layout, [*layout.required, *others], None, separator, index)


def _distinct(source: str, line: int, names: list[str]) -> list[str]:
    """Name each unnamed column as pandas does, and refuse a name that stands twice."""
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f'{source}, line {line}: {uses} columns are named "{name}".', "give each its own name."
        )
    return names
