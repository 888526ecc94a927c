"""Decides a table's layout, once, from its headings or its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from depthcall.errors import InputError
from depthcall.inputs.tables.layouts import Layout
from depthcall.inputs.tables.table import REGION, missing_columns, standard_names

MAX_COLUMNS = 200_000
HEAD_ROWS = 1000
"""The lines in which the header or the first row must be, and the rows that show the layout."""

# No tool counts reads in bins narrower than this, in bases, and gives only their starts.
_NARROWEST_BIN = 100
_SEPARATORS = "\t,;| "
_NUMBER = re.compile(r"-?\d[\d.,'_]*([eE][-+]?\d+)?( ?[kKmMgG]?[bB]?p?)")
# Each kind of field, and the share of a column that must be of it.
_KINDS = {
    "i": (re.compile(r"\d+"), 1),
    "h": (re.compile(r"\d+\.\d\d"), 1),
    "f": (_NUMBER, 0.5),
    "s": (re.compile(r"[-+.*]"), 0.5),
    "b": (re.compile(r"([^:]*[#_:])?[ACGT]{8}[ACGT+_]*(-\d+)?"), 0.5),
}
# The start of a row of regions, however badly the rest is written.
_PLACE = re.compile(r'"?(chr[\dXYMIVUZW]\w*"?([:\s,;|]|$)|(\d\d?|[XY]|MT)"?([:\t;|]|[ ,]+\d|$)|\S+:\d\S*-\d)')
_BARCODE = re.compile(r'"?[ACGT]{6,}(-\d+)?\b')
_REGION = re.compile(rf'"?({REGION})"?(?P<separator>[{_SEPARATORS}]|$)')
_PREAMBLE = re.compile(r"@[A-Z]{2}\s|##")
_COMMENTS = ("#", "track ", "browser ")

Line = tuple[int, str]
"""A line's index and text."""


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
    rows: list[list[str]] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The fields of most rows, up to the last that is not empty."""
        return min(_usual_width(self.rows), len(self.names))


def match_headings(
    headings: Sequence[str], layouts: Sequence[Layout], rows: Callable[[], list[list[str]]], above: str = ""
) -> tuple[Layout, list[str]] | None:
    """Return the first layout with a header that fits, and the columns' names. `rows` gives the first rows."""
    for layout in layouts:
        if (
            layout.fields is None
            and len(headings) >= len(layout.required)
            and re.search(layout.marker, above)
        ):
            renamed = standard_names(headings, layout.aliases)
            own = standard_names(headings, dict.fromkeys(layout.own_headings, ()))
            if set(layout.required) <= set(renamed.values()) and len(own) == len(layout.own_headings):
                names = [renamed.get(heading, heading) for heading in headings]
                if not layout.spacing or _spacing(rows(), names) in layout.spacing.split():
                    return layout, names
    return None


def match_row_names(
    headings: Sequence[str], layouts: Sequence[Layout], rows: list[list[str]]
) -> tuple[Layout, list[str]] | None:
    """Like `match_headings`, for a table whose first column holds regions, under any heading."""
    for layout in layouts:
        if layout.required == ["region"] and _has_regions(rows):
            renamed = standard_names(headings[1:], layout.aliases)
            return layout, ["region", *(renamed.get(heading, heading) for heading in headings[1:])]
    return None


def read_head(
    source: str, text: str, layouts: Sequence[Layout], expected: Sequence[str], input_format: str | None
) -> Head:
    """Return the layout of the table that starts with `text`. If none fits, the error names the `expected` columns."""
    lines = text.split("\n")
    # The header of a SAM or a VCF may have any length.
    kept = (it for it in enumerate(lines) if it[1].strip(_SEPARATORS + '"') and not _PREAMBLE.match(it[1]))
    filled = list(islice(kept, 2 * HEAD_ROWS))
    body = [(index, line) for index, line in filled if not line.startswith(_COMMENTS)]
    bare = [layout for layout in layouts if layout.fields is not None]
    places = [[found[1]] if (found := _REGION.match(line)) else [] for _, line in body[-20:]]
    has_regions = any(layout.required[0] == "region" for layout in bare) and _has_regions(places)
    for index, line in filled[:HEAD_ROWS]:
        below = [text for place, text in body if place > index][:HEAD_ROWS]
        if head := _headed(source, lines, index, below, layouts):
            return head
        if bare and not line.startswith(_COMMENTS) and _is_row(line, bare, has_regions):
            earlier = [text for place, text in filled if place < index]
            if head := _bare(
                source, "\n".join(lines[:index]), earlier, index, [line, *below], bare, input_format
            ):
                return head
            break
    if bare and not body:
        return Head(bare[-1], list(bare[-1].aliases), None, first_row=len(lines))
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


def _headed(
    source: str, lines: list[str], index: int, below: list[str], layouts: Sequence[Layout]
) -> Head | None:
    """Return the layout if the line at `index` is its header."""
    first, above = (below or [lines[index]])[0], "\n".join(lines[: index + 1])
    # A header of one name shows no separator, but the row below it may.
    for separator in " " + _SEPARATORS if '" "' in first else _SEPARATORS:
        headings = _headings(source, lines[index], first, separator)
        if separator == " " and len(headings) != len(split(first, " ")):
            continue

        def rows(separator: str = separator) -> list[list[str]]:
            return [split(line, separator) for line in below]

        if found := match_headings(headings, layouts, rows, above):
            return Head(found[0], _distinct(source, index, found[1]), headings, separator, index + 1, rows())
    return None


def _headings(source: str, line: str, below: str, separator: str) -> list[str]:
    # deepTools puts each heading in single quotes.
    headings = [re.sub(r"^#?'(.*)'$", r"\1", heading) for heading in split(line, separator)]
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{source} has over {MAX_COLUMNS:,} columns.", "split it into several tables.")
    # R writes row names with no heading of their own.
    return [""] * (len(split(below.rstrip(separator), separator)) == len(headings) + 1) + headings


def _is_row(line: str, layouts: Sequence[Layout], has_regions: bool) -> bool:
    """Whether a line is meant as a row, and not as a title. A row with a typing error is to be refused."""
    columns = layouts[-1].required
    if has_regions and any("*" in layout.columns for layout in layouts):
        # The samples in the header may be numbers.
        return bool(_REGION.match(line))
    if columns[0] == "chrom":
        return bool(_PLACE.match(line) or _separator(line, 3) or (has_regions and _REGION.match(line)))
    return len(columns) > 1 and bool(_separator(line, len(columns)))


def _separator(line: str, width: int) -> str:
    """Return the separator that makes `line` a name followed by numbers, or nothing."""
    for separator in "\t;|, ":
        numbers = [_NUMBER.fullmatch(field) for field in split(line, separator)[1:width]]
        if len(numbers) == width - 1 and (all if separator in ", " else any)(numbers):
            return separator
    return ""


def _bare(
    source: str,
    above: str,
    earlier: list[str],
    index: int,
    lines: list[str],
    layouts: Sequence[Layout],
    input_format: str | None,
) -> Head | None:
    """Return the layout of rows under no known header."""
    separators = (_separator(line, width) for width in (3, 2) for line in lines[:20])
    separator = next(filter(None, separators), "\t")
    if (region := _REGION.match(lines[0])) and (":" in region[1] or lines[-1].count(region[1]) == 0):
        separator = region["separator"] or separator.strip(",") or "\t"
    rows = [split(line.rstrip(separator), separator) for line in lines]
    width = _usual_width(rows)
    headings = _headings(source, earlier[-1], lines[0], separator) if earlier else []
    has_header = sum(map(bool, headings)) >= width - 1 > 0 and len(headings) >= width
    if has_header and (found := match_row_names(headings, [it for it in layouts if "*" in it.columns], rows)):
        return Head(found[0], _distinct(source, index - 1, found[1]), headings, separator, index, rows)
    kinds = _kinds(rows, width)
    spacing = _spacing(rows, ["chrom", "start", "end"])
    chosen = [layout for layout in layouts if input_format in layout.formats.split()]
    for layout in [*(it for it in chosen if spacing in it.spacing.split()), *chosen[::-1], *layouts]:
        is_spaced = layout in chosen or not layout.spacing or spacing in layout.spacing.split()
        if (
            is_spaced
            and re.fullmatch(str(layout.fields).replace("n", "[ihf]"), kinds)
            and re.search(layout.marker, above)
        ):
            names = layout.required + [f"column {place + 1}" for place in range(len(layout.required), width)]
            if "*" in layout.columns:
                # What stands before a word, as a BED's score does, is no sample.
                words = len(kinds.rstrip("ihf"))
                names = [
                    f"Unnamed: {place}" if len(layout.required) <= place < words else name
                    for place, name in enumerate(names)
                ]
                if has_header and width - max(words, len(layout.required)) > 1:
                    return None
            return Head(layout, names, None, separator, index, rows)
    return None


def _usual_width(rows: list[list[str]]) -> int:
    widths = (next((len(row) - place for place, it in enumerate(reversed(row)) if it), 0) for row in rows)
    return max(Counter(widths).most_common(1)[0][0], 1)


def _kinds(rows: list[list[str]], width: int) -> str:
    """Return a letter for each column. Most of its values decide, so that a flawed one is refused by its line."""
    sample = [row[:width] for row in rows if len(row) >= width][: max(5, 5000 // width)]
    kinds = "r" if _has_regions(sample) else "c"
    return kinds + "".join(map(_kind, list(zip(*sample, strict=True))[1:]))


def _kind(column: Sequence[str]) -> str:
    for kind, (pattern, least) in _KINDS.items():
        if sum(map(bool, map(pattern.fullmatch, column))) >= least * len(column):
            return kind
    # The names of cells come again and again in any order. Those of genes come in runs, and of reads once or twice.
    changes = sum(name != following for name, following in pairwise(column))
    return "b" if 4 * len(set(column)) < changes else "w"


def _has_regions(rows: list[list[str]]) -> bool:
    """Whether the first column holds regions. A contig may be named like one, but then its name comes again."""
    regions = [row[0] for row in rows if row and re.fullmatch(REGION, row[0])]
    return 2 * len(regions) > len(rows) and (
        2 * len(set(regions)) > len(regions) > 2 or all(re.search(r":[^:]+(-|\.\.)\d", it) for it in regions)
    )


def _spacing(rows: list[list[str]], names: Sequence[str]) -> str:
    """Return how the rows follow one another. See `Layout`."""
    places = [
        names.index(name) if name in names else names.index("start") for name in ("chrom", "start", "end")
    ]
    spans = []
    for row in rows:
        try:
            chrom, start, end = (row[place] for place in places)
            spans.append((chrom, *(float(re.sub(r"[,'\s]", "", edge)) for edge in (start, end))))
        except (ValueError, IndexError):
            continue
    pairs = [(row[1], row[2], after[1]) for row, after in pairwise(spans) if row[0] == after[0]]

    def mostly(holds: Sequence[bool]) -> bool:
        return 2 * sum(holds) > len(holds)

    is_even = len({end - start for start, end, _ in pairs}) == 1
    if mostly([end >= start and 0 <= following - end <= 1 for start, end, following in pairs]):
        # A depth that equals its position by chance, or one base by itself, is no interval.
        if "end" in names and any(end > start for start, end, _ in pairs):
            return "grid" if is_even else "tiles"
    steps = [following - start for start, _, following in pairs]
    is_interval = not mostly([end <= start for _, start, end in spans]) and not mostly(
        [following == start + 1 and end > following for start, end, following in pairs]
    )
    is_regular = len(steps) > 2 and len(set(steps)) == 1 and not (is_even and is_interval)
    if steps and min(steps) >= _NARROWEST_BIN and (is_regular or (not is_interval and spans[0][1] <= 1)):
        return "starts"
    return "apart" if is_interval else "bases"


def _list(rows: list[Line], layout: Layout) -> Head:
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


def _distinct(source: str, index: int, names: list[str]) -> list[str]:
    """Name each unnamed column as pandas does, and refuse a name that stands twice."""
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f'{source}, line {index + 1}: {uses} columns are named "{name}".', "give each its own name."
        )
    return names
