"""Values along the genome as Rust parses them: columns of text, WIG and bigWig."""

import re
from pathlib import Path
from typing import Literal

import polars as pl

from depthcall import _core, progress
from depthcall.inputs.formats import WIG_DECLARATION, is_stream
from depthcall.inputs.tables.text import Text, TextTable
from depthcall.staging import PathLike

Values = _core.Track | _core.Intervals
Kind = Literal["depth", "bins", "any"]
"""Depth for each base or in bins, as the rows show; depth in bins; or any values, whose rows stay as they are."""

# Digits with a mark between them, as spreadsheets write thousands and decimal commas, by separator.
_SPELLED = {",": r'"\d+,\d', " ": r"\d[,']\d"}
_SPELLED_OTHERWISE = r"[,' \u00a0\u202f](?<=\d.)\d"


def read_bigwig(path: PathLike, kind: Kind) -> tuple[Values, pl.DataFrame]:
    """Return the values of a bigWig, and ``chrom length``."""
    with progress.task("Reading depth", Path(path).stat().st_size) as advance:
        values, lengths = _core.read_bigwig(str(path), kind, advance)
    return values, pl.DataFrame(lengths, {"chrom": pl.String, "length": pl.Int64}, orient="row")


def read_wig(text: Text, kind: Kind) -> Values | None:
    """Return the values of a WIG. Any other text gives None, and stays unread."""
    if not ("Step" in text.start and (first := re.search(WIG_DECLARATION, text.start))):
        return None
    return _stream(text, text.start[first.start() :], text.start.count("\n", 0, first.start()), None, kind)


def has_plain_numbers(table: TextTable) -> bool:
    """Whether the first rows have numbers as programs write them, which is what `read_column` parses."""
    return not re.search(_SPELLED.get(table.head.separator, _SPELLED_OTHERWISE), table.first_rows)


def read_column(table: TextTable, column: str, origin: int, kind: Kind) -> Values:
    """Return the values in one column of sorted rows. `origin` is what they call a contig's first base."""
    head, place = table.head, table.head.names.index
    start, end = (place("pos"), None) if "pos" in head.layout.required else (place("start"), place("end"))
    columns = (ord(head.separator), head.width, place("chrom"), start, end, place(column), origin)
    return _stream(table.text, table.first_rows, head.first_row, columns, kind)


def collect_rows(source: str, rows: pl.DataFrame, kind: Kind) -> Values:
    """Return the values of ``chrom start end depth`` in any order."""
    names = rows["chrom"].unique(maintain_order=True)
    rows = rows.select(
        pl.col("chrom").cast(pl.Enum(names)).to_physical().cast(pl.UInt32),
        pl.col("start", "end").cast(pl.UInt64),
        "depth",
    ).sort("chrom", "start")
    return _core.depth_from_rows(source, kind, names.to_list(), *(part.to_numpy() for part in rows))


def as_frame(intervals: _core.Intervals) -> pl.DataFrame:
    """Return ``chrom start end depth``."""
    contigs, starts, ends, values = intervals.take_columns()
    chrom = pl.Series(intervals.names(), dtype=pl.String).gather(contigs)
    return pl.DataFrame({"chrom": chrom, "start": starts.view("i8"), "end": ends.view("i8"), "depth": values})


def _stream(
    text: Text,
    first: str,
    lines_above: int,
    columns: tuple[int, int, int, int, int | None, int, int] | None,
    kind: Kind,
) -> Values:
    with progress.task(
        "Reading depth", None if is_stream(text.path) else Path(text.path).stat().st_size
    ) as advance:
        return text.rest.read_track(first.encode(), lines_above, columns, kind, advance)
