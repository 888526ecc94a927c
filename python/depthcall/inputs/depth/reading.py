"""A bulk sample from a track, or from a table of depth or of counts."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.tables import COUNTS, table_counts
from depthcall.inputs.counts.transformed import refuse_logarithms, spread
from depthcall.inputs.depth import tracks
from depthcall.inputs.depth.tables import table_depth
from depthcall.inputs.depth.tracks import Kind
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth, with_depth, with_reads
from depthcall.inputs.formats import detect_format, is_stream
from depthcall.inputs.tables.layouts import Holds
from depthcall.inputs.tables.samples import Choice
from depthcall.inputs.tables.text import OpenTable, TableSource, Text, open_table
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

_ANYTHING = Holds.DEPTH | COUNTS | Holds.READS | Holds.FRAGMENTS
_ONLY_COUNTS = Holds.COUNTS | Holds.LONG_COUNTS
# Counts vary as much as their mean, or more. Mean depth varies less, unless bins are as short as reads.
_STEADIEST_COUNTS = 0.5
# Two bins whose widths differ by this factor show whether values grow with the width.
_TELLING_WIDTHS = 1.5


def read_depth(source: TableSource, *, input_format: str | None, sample: Choice) -> Depth:
    """Return the depth in text, WIG, bigWig, Parquet or a frame."""
    kind: Kind = "bins" if input_format in ("binned", "counts") else "depth"
    table = _opened(source, kind, _ANYTHING, input_format)
    if isinstance(table, BaseDepth | BinnedDepth):
        return _told_from_counts(table, input_format)
    head, holds = table.head, table.head.layout.holds
    if holds in Holds.READS | Holds.FRAGMENTS:
        raise InputError(
            f"{table.source}: these rows are {head.layout.name}, not depth.",
            "give the alignments, or make depth with `bedtools genomecov -bga`.",
        )
    is_counts = holds in _ONLY_COUNTS
    if is_counts or {"pos", "end"}.isdisjoint(head.names):
        counted = counts_depth(table_counts(table), table.source, sample)
        if is_counts and input_format not in ("binned", "bedgraph"):
            return counted
        depth: Depth = replace(counted, bins=with_depth(counted.bins, counted.bins["reads"]))
    else:
        origin = 0 if input_format == "genomecov-dz" else head.layout.origin
        depth = table_depth(table, kind, sample, origin=origin)
    is_depth = holds == Holds.DEPTH and input_format != "counts"
    return depth if is_depth else _told_from_counts(depth, input_format)


def holds_counts(source: TableSource) -> bool:
    """Return whether a source's format or headings say that it holds counts. A pipe is left unread."""
    if not isinstance(source, pl.DataFrame | pl.LazyFrame):
        found = detect_format(source)
        if is_stream(source) or found not in ("table", "parquet"):
            return found == "hdf5"
    return open_table(source, _ANYTHING).head.layout.holds in _ONLY_COUNTS


def read_track(path: PathLike) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Return ``chrom start end value`` of a bedGraph, WIG or bigWig, and ``chrom length`` if it has them."""
    track = _opened(path, "any", Holds.DEPTH | Holds.VALUES, None)
    if not isinstance(track, BaseDepth | BinnedDepth):
        track = table_depth(track, "any", Choice(), origin=track.head.layout.origin)
    assert isinstance(track, BinnedDepth)
    return track.bins.select("chrom", "start", "end", value="depth"), track.contigs


def counts_depth(counts: Counts, source: str, sample: Choice) -> BinnedDepth:
    """Return one column of `counts` as a bulk sample."""
    index = sample.index(source, counts.cells)
    refuse_logarithms(counts, source, [index])
    bins = with_reads(counts.bins, pl.Series(next(counts.arrays([index]))))
    # A column with no heading goes by its number, which is no name.
    is_named = sample.name is not None and counts.cells[index] != str(index + 1)
    # Lengths that are only the ends of the last bins are not a header's.
    ends = bins.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max())
    contigs = None if counts.contigs.equals(ends) else counts.contigs
    return BinnedDepth(source, bins, contigs, counts.cells[index] if is_named else counts.sample)


def _opened(source: TableSource, kind: Kind, holds: Holds, input_format: str | None) -> Depth | OpenTable:
    """Return the values of a WIG or a bigWig, or else a table whose rows are still unread."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or (found := detect_format(source)) == "parquet":
        return open_table(source, holds, input_format=input_format)
    if found == "bigwig":
        return tracks.read_bigwig(source, kind)
    if wig := tracks.read_wig(text := Text(source), kind):
        return wig
    table = open_table(text, holds, input_format=input_format)
    if not table.head.rows:
        raise InputError(
            f"{table.source} has no rows of data.", "check that the command that made it ran well."
        )
    return table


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
