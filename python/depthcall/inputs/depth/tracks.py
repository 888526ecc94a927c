"""Values along the genome as Rust parses them: columns of text, WIG and bigWig."""

import re
from pathlib import Path
from typing import Literal

import polars as pl

from depthcall import _core, progress
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth
from depthcall.inputs.formats import WIG_DECLARATION, is_stream
from depthcall.inputs.tables.text import Text, TextTable
from depthcall.staging import PathLike

Kind = Literal["depth", "bins", "any"]
"""Depth for each base or in bins, as the rows show; depth in bins; or any values, kept as they are."""

# Digits with a mark between them, as spreadsheets write thousands and decimal commas, by separator.
_SPELLED = {",": r'"\d+,\d', " ": r"\d[,']\d"}
_SPELLED_OTHERWISE = r"[,' \u00a0\u202f](?<=\d.)\d"


def read_bigwig(path: PathLike, kind: Kind) -> Depth:
    """Return the values of a bigWig."""
    with progress.task("Reading depth", Path(path).stat().st_size) as advance:
        values, lengths = _core.read_bigwig(str(path), kind, advance)
    contigs = pl.DataFrame(lengths, {"chrom": pl.String, "length": pl.Int64}, orient="row")
    return _depth(str(path), values, contigs)


def read_wig(text: Text, kind: Kind) -> Depth | None:
    """Return the values of a WIG. Any other text gives None, and stays unread."""
    if not ("Step" in text.start and (first := re.search(WIG_DECLARATION, text.start))):
        return None
    return _stream(text, text.start[first.start() :], text.start.count("\n", 0, first.start()), None, kind)


def is_plain(table: TextTable) -> bool:
    """Whether the first rows are full, with numbers as programs write them, as `read_column` needs."""
    if any(not name.startswith("Unnamed: ") for name in table.head.names[table.head.width :]):
        return False
    return not re.search(_SPELLED.get(table.head.separator, _SPELLED_OTHERWISE), table.first_rows)


def read_column(table: TextTable, column: str, origin: int, kind: Kind) -> Depth:
    """Return the values in one column of sorted rows. `origin` is what they call a contig's first base."""
    head, place = table.head, table.head.names.index
    start, end = (place("pos"), None) if "pos" in head.layout.required else (place("start"), place("end"))
    columns = (ord(head.separator), head.width, place("chrom"), start, end, place(column), origin)
    return _stream(table.text, table.first_rows, head.first_row, columns, kind)


def collect_rows(source: str, rows: pl.DataFrame, kind: Kind) -> Depth:
    """Return the values of ``chrom start end depth`` in any order."""
    names = rows["chrom"].unique(maintain_order=True)
    rows = rows.select(
        pl.col("chrom").cast(pl.Enum(names)).to_physical().cast(pl.UInt32),
        pl.col("start", "end").cast(pl.UInt64),
        "depth",
    ).sort("chrom", "start")
    columns = (part.to_numpy() for part in rows)
    return _depth(source, _core.depth_from_rows(source, kind, names.to_list(), *columns))


def _depth(source: str, values: _core.Track | _core.Intervals, contigs: pl.DataFrame | None = None) -> Depth:
    if isinstance(values, _core.Track):
        return BaseDepth(source, values, contigs)
    contig, starts, ends, depth = values.take_columns()
    chrom = pl.Series(values.names(), dtype=pl.String).gather(contig)
    bins = pl.DataFrame({"chrom": chrom, "start": starts.view("i8"), "end": ends.view("i8"), "depth": depth})
    return BinnedDepth(source, bins, contigs)


def _stream(
    text: Text,
    first: str,
    lines_above: int,
    columns: tuple[int, int, int, int, int | None, int, int] | None,
    kind: Kind,
) -> Depth:
    size = None if is_stream(text.path) else Path(text.path).stat().st_size
    with progress.task("Reading depth", size) as advance:
        return _depth(text.source, text.rest.read_track(first.encode(), lines_above, columns, kind, advance))
