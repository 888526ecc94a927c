"""Depth and other tracks, from text, WIG, bigWig or a frame."""

from pathlib import Path

import polars as pl

from depthcall import _core, progress
from depthcall.errors import InputError, UsageError
from depthcall.inputs.counts.checks import BIN_ALIASES
from depthcall.inputs.counts.long import LONG_ALIASES
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.parquet import ParquetFile
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth, with_reads
from depthcall.inputs.formats import is_stream
from depthcall.inputs.tables.table import INTERVAL_COLUMNS, Aliases, Table, missing_columns, standard_names
from depthcall.inputs.tables.text import TableSource, read_table
from depthcall.staging import PathLike

_DEPTH_COLUMNS: Aliases = {**INTERVAL_COLUMNS, "pos": ("position",), "depth": ("coverage", "mean", "value")}


def read_track(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Return ``chrom start end value`` of a bedGraph, WIG or bigWig, and ``chrom length`` if it has them."""
    intervals, lengths = _core.read_intervals(str(path))
    return _frame(intervals, "value"), _contigs(lengths)


def track_depth(path: PathLike, *, input_format: str | None, sample: str | None) -> Depth:
    """Return the depth in text, WIG or bigWig."""
    with progress.task("Reading depth", None if is_stream(path) else Path(path).stat().st_size) as advance:
        values, lengths = _core.read_depth_track(str(path), input_format, sample, advance)
    return _depth("standard input" if str(path) == "-" else str(path), values, _contigs(lengths))


def frame_depth(source: TableSource, *, input_format: str | None, sample: str | None) -> Depth:
    """Return the depth in a frame or Parquet: ``chrom start end depth``, or ``chrom pos depth`` from 1."""
    table = read_table(source, _DEPTH_COLUMNS, required=["chrom"])
    if "start" in table.frame and "end" in table.frame:
        start, end = table.integers("start"), table.integers("end")
        table.require(end > start, "end", "is not after the start", "rows are 0-based and half-open.")
    elif "pos" in table.frame:
        end = table.integers("pos") + (input_format == "genomecov-dz")
        table.require(end > 0, "pos", "is before the first base", "positions count from 1.")
        start = end - 1
    else:
        raise missing_columns(table.source, table.frame.columns, ["chrom", "start", "end", "depth"])
    column = _depth_column(table, sample)
    depth = table.numbers(column)
    table.require(depth >= 0, column, "is negative", "give depth, not a ratio or its logarithm.")
    chrom = table.text("chrom")
    names = chrom.unique(maintain_order=True)
    contig = chrom.cast(pl.Enum(names)).to_physical().cast(pl.UInt32)
    rows = pl.DataFrame({"contig": contig, "start": start, "end": end, "depth": depth})
    rows = rows.cast({"start": pl.UInt64, "end": pl.UInt64}).sort("contig", "start")
    values = _core.depth_from_rows(
        table.source, input_format, names.to_list(), *(part.to_numpy() for part in rows)
    )
    return _depth(table.source, values, None)


def holds_counts(source: TableSource) -> bool:
    """Whether a frame or Parquet file has counts of reads in bins."""
    frame = source if isinstance(source, pl.DataFrame | pl.LazyFrame) else ParquetFile(source).schema
    names = list(frame if isinstance(frame, dict) else frame.collect_schema())
    found = set(standard_names(names, {**_DEPTH_COLUMNS, **BIN_ALIASES, **LONG_ALIASES}).values())
    return "depth" not in found and bool(found & {"gc", "mappability", "reads"})


def counts_depth(counts: Counts, source: str, sample: str | None) -> BinnedDepth:
    """Return one column of `counts` as a bulk sample."""
    choices = {str(index + 1): index for index in range(len(counts.cells))}
    choices |= {name: index for index, name in enumerate(counts.cells)}
    if sample not in choices and (sample is not None or len(counts.cells) > 1):
        raise UsageError(
            f"{source} has the columns {', '.join(counts.cells[:10])}.", "choose one with --sample."
        )
    index = 0 if sample is None else choices[sample]
    bins = with_reads(counts.bins, pl.Series(next(counts.arrays([index]))))
    return BinnedDepth(source, bins, None, counts.sample if sample is None else counts.cells[index])


def _depth_column(table: Table, sample: str | None) -> str:
    names = [name for name in table.frame.columns if name not in ("chrom", "start", "end", "pos")]
    if sample is None and ("depth" in names or len(names) == 1):
        return "depth" if "depth" in names else names[0]
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if sample in choices:
        return choices[sample]
    if not names:
        raise InputError(f"{table.source} has no depth column.", 'add one named "depth".')
    raise UsageError(f"{table.source} has the columns {', '.join(names[:10])}.", "choose one with --sample.")


def _depth(source: str, values: _core.Track | _core.Intervals, contigs: pl.DataFrame | None) -> Depth:
    if isinstance(values, _core.Track):
        return BaseDepth(source, values, contigs)
    return BinnedDepth(source, _frame(values, "depth"), contigs)


def _frame(intervals: _core.Intervals, value_name: str) -> pl.DataFrame:
    contigs, starts, ends, values = intervals.take_columns()
    chrom = pl.Series(intervals.names(), dtype=pl.String).gather(contigs)
    return pl.DataFrame(
        {"chrom": chrom, "start": starts.view("i8"), "end": ends.view("i8"), value_name: values}
    )


def _contigs(lengths: list[tuple[str, int]] | None) -> pl.DataFrame | None:
    return (
        None
        if lengths is None
        else pl.DataFrame(lengths, {"chrom": pl.String, "length": pl.Int64}, orient="row")
    )
