"""A bulk sample from a track, or from a table of depth or of counts."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.errors import InputError, UsageError
from depthcall.inputs.counts.checks import bin_columns, closed_edge, half_open, sorted_bins
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.tables import COUNTS, table_counts
from depthcall.inputs.counts.transformed import refuse_logarithms, spread
from depthcall.inputs.depth import tracks
from depthcall.inputs.depth.tracks import Kind, Values
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth, with_depth, with_reads
from depthcall.inputs.formats import detect_format
from depthcall.inputs.tables.layouts import Holds
from depthcall.inputs.tables.samples import Choice, named_samples, sample_columns
from depthcall.inputs.tables.table import Table, joined
from depthcall.inputs.tables.text import OpenTable, TableSource, Text, TextTable, open_table, source_name
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

_ANYTHING = Holds.DEPTH | COUNTS | Holds.READS | Holds.FRAGMENTS
# Neighbouring counts vary as much as their mean, or more. Mean depth varies less, unless bins are as short as reads.
_STEADIEST_COUNTS = 0.5
# Two bins whose widths differ by this factor show whether values grow with the width.
_TELLING_WIDTHS = 1.5
# CNVkit's log2 of no depth.
_NO_DEPTH_LOG2 = -20


def read_depth(source: TableSource, *, input_format: str | None, sample: Choice) -> Depth:
    """Return the depth in text, WIG, bigWig, Parquet or a frame."""
    name, kind = source_name(source), _kind(input_format)
    opened = _opened(source, kind)
    if isinstance(opened, tuple):
        return _told_from_counts(_depth(name, *opened), input_format)
    table = open_table(opened, _ANYTHING, input_format=input_format)
    holds = table.head.layout.holds
    if isinstance(table, TextTable) and not table.head.rows:
        raise InputError(f"{name} has no rows of data.", "check that the command that made it ran well.")
    if holds in (Holds.READS, Holds.FRAGMENTS):
        raise InputError(
            f"{name}: these rows are {table.head.layout.name}, not depth.",
            "give the alignments, or make depth with `bedtools genomecov -bga`.",
        )
    is_counts = holds in (Holds.COUNTS, Holds.LONG_COUNTS) or (input_format == "counts" and holds & COUNTS)
    if is_counts or {"pos", "end"}.isdisjoint(table.head.names):
        depth = counts_depth(table_counts(table), name, sample)
        if input_format in ("binned", "bedgraph") or not (
            is_counts or _are_counts(depth.bins, depth.bins["reads"])
        ):
            return replace(depth, bins=with_depth(depth.bins, depth.bins["reads"]))
        return depth
    values, column = _table_values(table, kind, sample, input_format)
    depth = BinnedDepth(name, values) if isinstance(values, pl.DataFrame) else _depth(name, values, None)
    if sample.name is not None and table.head.headings:
        depth = replace(depth, sample=table.head.headings[table.head.names.index(column)])
    return (
        _told_from_counts(depth, input_format) if holds & Holds.VALUES or input_format == "counts" else depth
    )


def read_track(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Return ``chrom start end value`` of a bedGraph, WIG or bigWig, and ``chrom length`` if it has them."""
    opened = _opened(path, "any")
    if isinstance(opened, tuple):
        rows, contigs = _depth(str(path), *opened), opened[1]
    else:
        values, contigs = (
            _table_values(open_table(opened, Holds.DEPTH | Holds.VALUES), "any", Choice(), None)[0],
            None,
        )
        rows = (
            BinnedDepth(str(path), values)
            if isinstance(values, pl.DataFrame)
            else _depth(str(path), values, None)
        )
    assert isinstance(rows, BinnedDepth)
    return rows.bins.select("chrom", "start", "end", value="depth"), contigs


def counts_depth(counts: Counts, source: str, sample: Choice) -> BinnedDepth:
    """Return one column of `counts` as a bulk sample."""
    index = sample.index(source, counts.cells)
    refuse_logarithms(counts, source, [index])
    bins = with_reads(counts.bins, pl.Series(next(counts.arrays([index]))))
    # A column with no heading goes by its number, which is no name.
    is_named = sample.name is not None and counts.cells[index] != str(index + 1)
    return BinnedDepth(source, bins, None, counts.cells[index] if is_named else counts.sample)


def _kind(input_format: str | None) -> Kind:
    return "bins" if input_format in ("binned", "counts") else "depth"


def _opened(source: TableSource, kind: Kind) -> tuple[Values, pl.DataFrame | None] | TableSource | Text:
    """Return the values and contigs of a WIG or a bigWig, or else what `open_table` takes."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or (found := detect_format(source)) == "parquet":
        return source
    if found == "bigwig":
        return tracks.read_bigwig(source, kind)
    values = tracks.read_wig(text := Text(source), kind)
    return text if values is None else (values, None)


def _depth(source: str, values: Values, contigs: pl.DataFrame | None) -> Depth:
    if isinstance(values, _core.Track):
        return BaseDepth(source, values, contigs)
    return BinnedDepth(source, tracks.as_frame(values), contigs)


def _table_values(
    table: OpenTable, kind: Kind, sample: Choice, input_format: str | None
) -> tuple[Values | pl.DataFrame, str]:
    """Return the values in a sample's column, or its finished bins, and that column's name."""
    head = table.head
    origin = 0 if input_format == "genomecov-dz" else head.layout.origin
    is_annotated = not {"gc", "mappability"}.isdisjoint(head.names)
    if (
        isinstance(table, TextTable)
        and head.layout.is_track
        and not is_annotated
        and tracks.has_plain_numbers(table)
    ):
        first = table.first_table()
        column = _pick(first, table, sample)
        if "pos" in head.layout.required:
            return tracks.read_column(table, column, origin, kind), column
        edges = pl.DataFrame(
            [
                first.frame["chrom"],
                *(first.frame[it].cast(pl.Float64, strict=False) for it in ("start", "end")),
            ]
        ).drop_nulls()
        is_sorted = not ((edges["start"].diff() < 0) & (edges["chrom"] == edges["chrom"].shift())).any()
        is_sorted = is_sorted and edges["chrom"].rle_id().max() == edges["chrom"].n_unique() - 1
        if (is_sorted or not head.headings) and (edge := closed_edge(table.source, edges)) != "end":
            return tracks.read_column(table, column, int(edge == "start"), kind), column

    parts, column = [], ""
    for batch in table.batches():
        column = column or _pick(batch, table, sample)
        parts.append(_rows(batch, column, origin, kind))
    rows = joined(parts)
    if is_annotated and "pos" not in head.layout.required:
        bins = sorted_bins(rows)
        return with_depth(bins.frame, pl.Series(bins.arrange(rows.frame["depth"].to_numpy()))), column
    frame = rows.frame.with_row_index().sort(pl.col("index").min().over("chrom"), "start", "end")
    if not head.layout.is_track:
        return tracks.collect_rows(
            table.source, _without_overlaps(table.source, frame), "any" if kind == "any" else "bins"
        ), column
    return tracks.collect_rows(table.source, half_open(table.source, frame), kind), column


def _pick(rows: Table, table: OpenTable, sample: Choice) -> str:
    names = named_samples(table.head)
    if (sample.name is None or (sample.may_be_absent and sample.name not in names)) and "depth" in names:
        return "depth"
    headings = dict(zip(table.head.names, table.head.headings or [], strict=False))
    chosen = [name for name in names if sample.name is not None and headings.get(name) == sample.name]
    names = chosen or sample_columns(rows, names)
    if not names:
        raise InputError(f"{table.source} has no column of depth.", 'add one named "depth".')
    shown = [headings.get(name, str(number)) for number, name in enumerate(names, 1)]
    return names[
        sample.index(table.source, shown, InputError if isinstance(table, TextTable) else UsageError)
    ]


def _rows(batch: Table, column: str, origin: int, kind: Kind) -> Table:
    """Return ``chrom start end depth``, with any GC and mappability."""
    if "pos" in batch.frame and "end" not in batch.frame:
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
    """Give each base of overlapping targets to the first. Its mean depth still holds for what is left of each."""
    edges = ("chrom", "start", "end")
    rows = half_open(source, rows).unique([*edges, "depth"], maintain_order=True)
    for chrom, start, end in rows.filter(rows.select(edges).is_duplicated())[edges].head(1).rows():
        raise InputError(f"{source} has two depths for {chrom}:{start}-{end}.", "give one sample in a file.")
    reach = pl.col("end").cum_max().shift().over("chrom")
    return rows.with_columns(start=pl.max_horizontal("start", reach)).filter(pl.col("end") > pl.col("start"))


def _told_from_counts(depth: Depth, input_format: str | None) -> Depth:
    """Return bins whose layout does not say what they hold as counts, if their values are."""
    if isinstance(depth, BaseDepth) or input_format not in (None, "counts"):
        return depth
    values = depth.bins["depth"]
    if input_format is None:
        if not _are_counts(depth.bins, values):
            return depth
        _logger.info(
            "%s: taken as counts of reads. For mean depth, give --input-format binned.", depth.source
        )
    return replace(depth, bins=with_reads(depth.bins, values))


def _are_counts(bins: pl.DataFrame, column: pl.Series) -> bool:
    """Counts are whole, as noisy as counts are, and grow with a bin's width. Mean depth does not."""
    values, widths = column.to_numpy(), (bins["end"] - bins["start"]).to_numpy()
    if (values != values.round()).any():
        return False
    values, widths = values[values > 0], widths[values > 0]
    rise, widening = np.diff(np.log(values)), np.diff(np.log(widths))
    is_telling = np.abs(widening) > np.log(_TELLING_WIDTHS)
    if is_telling.any():
        return bool(np.median(rise[is_telling] / widening[is_telling]) > 0.5)
    return spread(values) > _STEADIEST_COUNTS
