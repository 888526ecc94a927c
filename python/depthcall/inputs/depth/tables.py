"""One column of a table as depth. Rust streams what programs wrote, and Polars reads the rest."""

from dataclasses import replace

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.counts.checks import bin_columns, closed_edge, half_open, sorted_bins
from depthcall.inputs.depth import tracks
from depthcall.inputs.depth.tracks import Kind
from depthcall.inputs.depth.values import BinnedDepth, Depth, with_depth
from depthcall.inputs.tables.samples import Choice, named_samples, sample_columns
from depthcall.inputs.tables.table import Table, joined
from depthcall.inputs.tables.text import OpenTable, TextTable

# CNVkit's log2 of no depth.
_NO_DEPTH_LOG2 = -20


def table_depth(table: OpenTable, kind: Kind, sample: Choice, *, origin: int) -> Depth:
    """Return the chosen column. `origin` is the position of a contig's first base, for rows of one base."""
    head = table.head
    is_annotated = "pos" not in head.layout.required and not {"gc", "mappability"}.isdisjoint(head.names)
    if isinstance(table, TextTable) and head.layout.is_track and not is_annotated and tracks.is_plain(table):
        first = table.first_table()
        if (start := origin if "pos" in head.layout.required else _origin(first, table)) is not None:
            column = _pick(first, table, sample)
            return _named(tracks.read_column(table, column, start, kind), table, column, sample)
    parts, column = [], ""
    for batch in table.batches():
        column = column or _pick(batch, table, sample)
        parts.append(_rows(batch, column, origin, kind))
    rows = joined(parts)
    if is_annotated:
        bins = sorted_bins(rows)
        depth = pl.Series(bins.arrange(rows.frame["depth"].to_numpy()))
        return _named(BinnedDepth(table.source, with_depth(bins.frame, depth)), table, column, sample)
    frame = rows.frame.with_row_index().sort(pl.col("index").min().over("chrom"), "start", "end")
    if "pos" not in head.layout.required:
        frame = half_open(table.source, frame)
    if not head.layout.is_track:
        frame, kind = _without_overlaps(table.source, frame), "any" if kind == "any" else "bins"
    return _named(tracks.collect_rows(table.source, frame, kind), table, column, sample)


def _origin(first: Table, table: TextTable) -> int | None:
    """Return what intervals call a contig's first base, or None if they must be sorted or lengthened."""
    numbers = pl.col("start", "end").cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    edges = first.frame.select("chrom", numbers).drop_nulls()
    contig = edges["chrom"].rle_id()
    is_back = ((edges["start"].diff() < 0) & (contig == contig.shift())).any()
    # With no header, it is a program's output, and may be too long to sort in memory.
    if table.head.headings and (is_back or contig.n_unique() > edges["chrom"].n_unique()):
        return None
    return {None: 0, "start": 1}.get(closed_edge(table.source, edges))


def _pick(rows: Table, table: OpenTable, sample: Choice) -> str:
    names = named_samples(table.head)
    headings = dict(zip(table.head.names, table.head.headings or [], strict=False))
    if chosen := [name for name in names if sample.name is not None and headings.get(name) == sample.name]:
        return chosen[0]
    if "depth" in names and (sample.name is None or sample.may_be_absent):
        return "depth"
    if not (names := sample_columns(rows, names)):
        raise InputError(f"{table.source} has no column of depth.", 'add one named "depth".')
    shown = [headings.get(name, str(number)) for number, name in enumerate(names, 1)]
    return names[sample.index(table.source, shown)]


def _named(depth: Depth, table: OpenTable, column: str, sample: Choice) -> Depth:
    if sample.name is None or not table.head.headings:
        return depth
    return replace(depth, sample=table.head.headings[table.head.names.index(column)])


def _rows(batch: Table, column: str, origin: int, kind: Kind) -> Table:
    """Return ``chrom start end depth``, with any GC and mappability."""
    if "start" not in batch.frame or "end" not in batch.frame:
        start = batch.integers("pos") - origin
        batch.require(start >= 0, "pos", "is before the first base", "positions count from 1.")
        rows = pl.DataFrame({"chrom": batch.text("chrom"), "start": start, "end": start + 1})
    else:
        rows = bin_columns(batch).frame
        batch.require(
            rows["end"] >= rows["start"], "end", "is before the start", "rows are 0-based and half-open."
        )
    depth = batch.numbers(column)
    if column == "log2":
        depth = (2**depth).set(depth <= _NO_DEPTH_LOG2, 0)
    if kind != "any":
        batch.require(depth >= 0, column, "is negative", "give depth, not a ratio or its logarithm.")
    return replace(batch, frame=rows.with_columns(depth=depth))


def _without_overlaps(source: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Give each base of overlapping targets to the first. What is left of each keeps its mean depth."""
    edges = ("chrom", "start", "end")
    rows = rows.unique([*edges, "depth"], maintain_order=True)
    for chrom, start, end in rows.filter(rows.select(edges).is_duplicated())[edges].head(1).rows():
        raise InputError(f"{source} has two depths for {chrom}:{start}-{end}.", "give one sample in a file.")
    reach = pl.col("end").cum_max().shift().over("chrom")
    return rows.with_columns(start=pl.max_horizontal("start", reach)).filter(pl.col("end") > pl.col("start"))
