"""Reads whatever the user gives as counts or as depth, by handing it to the reader of its format."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.inputs.alignments.barcodes import file_cell_names
from depthcall.inputs.alignments.counting import count_cells
from depthcall.inputs.alignments.depth import alignment_depth
from depthcall.inputs.counts.checks import checked_counts
from depthcall.inputs.counts.matrix import Counts, make_counts
from depthcall.inputs.counts.merging import merge_counts, select_cells
from depthcall.inputs.counts.tables import frame_counts, parquet_counts, text_counts
from depthcall.inputs.depth.tracks import counts_depth, frame_depth, holds_counts, read_track, track_depth
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth, with_reads
from depthcall.inputs.formats import detect_format, is_stream, stdin_holds_alignments
from depthcall.inputs.reference.annotation import annotated, annotated_depth
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.lists import read_barcodes
from depthcall.inputs.tables.text import TableSource, source_name
from depthcall.staging import PathLike, guards_inputs

CountsSource = Counts | TableSource

_READS = ("alignments", "bed")


@guards_inputs()
def read_counts(source: CountsSource, *, input_format: str | None = None) -> Counts:
    """Return the counts in a frame, a Parquet or text table, a ``cnv_data.h5``, an h5ad or a read-count WIG.

    The cells of a frame or a Parquet file are read and checked when they are needed.
    """
    if isinstance(source, Counts):
        return source
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frame_counts(source)
    match detect_format(source, input_format):
        case "parquet":
            return parquet_counts(source)
        case "table":
            return text_counts(source)
        case "wig":
            return _wig_counts(source)
        case "hdf5":
            from depthcall.inputs.counts.hdf5 import hdf5_counts

            return hdf5_counts(source)
        case other:
            raise InputError(
                f"{source} is in the {other} format, not a table of counts.",
                "give counts with a header, or reads; to use both together, count the reads first.",
            )


@guards_inputs()
def load_counts(
    sources: CountsSource | Sequence[CountsSource],
    *,
    reference: TableSource | None = None,
    barcodes: PathLike | Sequence[str] | None = None,
    barcode_tag: str = "CB",
    bin_size: Size | None = None,
    input_format: str | None = None,
    mappability: PathLike | None = None,
) -> Counts:
    """Return the checked counts of one source or several: reads to count, or what `read_counts` takes.

    Parameters
    ----------
    reference
        A FASTA or its bins. Its GC and mappability replace any that came with the counts.
    barcodes
        The cells to keep: their names, a list in a file, or a 10x metrics CSV.
    barcode_tag
        The tag that holds each read's cell.
    bin_size
        The size of the bins for reads. Finer counts are merged to it.
    input_format
        ``alignments``, ``bed``, ``table`` or ``wig``, where the content does not tell.
    mappability
        A track to use in place of the reference's mappability.
    """
    bin_size = optional_size(bin_size, "the bin size")
    parts = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else list(sources)
    if not parts:
        raise UsageError("no input was given.")
    paths = [os.fspath(part) for part in parts if isinstance(part, str | os.PathLike)]
    if len(paths) == len(parts) and all(_holds_reads(path, input_format) for path in paths):
        return count_cells(
            paths,
            reference=reference,
            barcodes=barcodes,
            barcode_tag=barcode_tag,
            bin_size=bin_size,
            mappability=mappability,
        )
    tables = (read_counts(part, input_format=input_format) for part in parts)
    if len(parts) == 1:
        counts = next(tables)
    else:
        counts = merge_counts(tables, names=file_cell_names(paths) if len(paths) == len(parts) else None)
    source = paths[0] if paths else "the counts"
    if barcodes is not None:
        listed = read_barcodes(barcodes) if isinstance(barcodes, str | os.PathLike) else barcodes
        counts = select_cells(counts, listed, source=source)
    return annotated(counts, reference, bin_size=bin_size, mappability=mappability, source=source).loaded()


@guards_inputs()
def load_depth(
    source: Depth | CountsSource,
    *,
    reference: TableSource | None = None,
    input_format: str | None = None,
    sample: str | int | None = None,
    mappability: PathLike | None = None,
) -> Depth:
    """Return the depth in alignments, text, WIG, bigWig, Parquet or a frame. ``-`` is standard input.

    Parameters
    ----------
    reference
        The FASTA, which a CRAM needs; or a table of bins, or a WIG of their GC. Counts of reads get its GC
        and mappability.
    input_format
        ``alignments``, ``samtools-depth``, ``genomecov-dz``, ``bedgraph`` or ``binned``, where the
        content does not tell.
    sample
        Which of several depth columns to read: its name, or its number from 1.
    mappability
        A track to use in place of the reference's mappability.
    """
    return annotated_depth(_read_depth(source, reference, input_format, sample), reference, mappability)


def _read_depth(
    source: Depth | CountsSource,
    reference: TableSource | None,
    input_format: str | None,
    sample: str | int | None,
) -> Depth:
    if isinstance(source, BaseDepth | BinnedDepth):
        return source
    column = None if sample is None else str(sample)
    if isinstance(source, Counts):
        return counts_depth(source, "the counts", column)
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or detect_format(source) == "parquet":
        if holds_counts(source):
            return counts_depth(read_counts(source), source_name(source), column)
        return frame_depth(source, input_format=input_format, sample=column)
    if str(source) == "-" and input_format is None and stdin_holds_alignments():
        input_format = "alignments"
    match detect_format(source, input_format):
        case "alignments" if sample is not None:
            raise UsageError(
                f"{source} holds alignments, which have no columns to choose.", "leave out --sample."
            )
        case "alignments":
            return alignment_depth(source, reference=as_fasta(reference))
        case "fasta" | "hdf5" | "vcf" as other:
            raise InputError(
                f"{source} is in the {other} format, which holds no depth.", "give alignments or depth."
            )
        case "wig" if input_format is None:
            depth = track_depth(source, input_format=None, sample=column)
            if isinstance(depth, BinnedDepth) and (depth.bins["depth"] % 1 == 0).all():
                return replace(depth, bins=with_reads(depth.bins, depth.bins["depth"]))
            return depth
        case _:
            return track_depth(source, input_format=input_format, sample=column)


def _holds_reads(path: PathLike, input_format: str | None) -> bool:
    return detect_format(path, input_format) in _READS or (input_format is None and is_stream(path))


def _wig_counts(path: PathLike) -> Counts:
    """Return the one cell of a WIG from HMMcopy's readCounter, named after its file."""
    bins, _ = read_track(path)
    cell = file_cell_names([os.fspath(path)])[0]
    values = checked_counts(bins["value"].to_numpy(), cell, np.False_, lambda row: f"{path}, bin {row + 1}")
    return make_counts(bins, [cell], values[np.newaxis], source=str(path))
