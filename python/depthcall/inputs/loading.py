"""Reads whatever the user gives as counts or as depth, by handing it to the reader of its format."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.genome.sequence import Genome, open_genome
from depthcall.inputs.alignments.options import ReadOptions, as_sites
from depthcall.inputs.alleles.reading import read_alleles
from depthcall.inputs.alleles.vcf import vcf_samples
from depthcall.inputs.counts.checks import checked_counts
from depthcall.inputs.counts.long import fragments_error, require_one_barcode
from depthcall.inputs.counts.matrix import Counts, make_counts
from depthcall.inputs.counts.merging import merge_counts, select_cells
from depthcall.inputs.counts.parquet import ParquetFile
from depthcall.inputs.counts.tables import COUNTS, table_counts
from depthcall.inputs.counts.transformed import refuse_logarithms
from depthcall.inputs.depth.reading import counts_depth, read_depth, read_track
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth, data_contigs
from depthcall.inputs.formats import detect_format, is_parquet, is_stream, open_inflated, peeking, reading
from depthcall.inputs.naming import file_cell_names, file_name
from depthcall.inputs.reference.annotation import annotated, annotated_depth
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.head import Head, read_head
from depthcall.inputs.tables.layouts import Holds, layouts_of
from depthcall.inputs.tables.lists import read_barcodes
from depthcall.inputs.tables.samples import Choice
from depthcall.inputs.tables.text import OpenTable, TableSource, open_table, source_name
from depthcall.staging import PathLike, guards_inputs

CountsSource = Counts | TableSource

_COUNTS_OR_READS = COUNTS | Holds.READS | Holds.FRAGMENTS
# Bytes of a pipe that show whether its rows are reads: a few thousand of them.
_PEEKED_BYTES = 1 << 18


@guards_inputs()
def read_counts(source: CountsSource, *, input_format: str | None = None) -> Counts:
    """Return the counts in a frame, a Parquet or text table, HDF5 or a read-count WIG.

    The cells of a frame or a Parquet file are read and checked when they are needed.
    """
    with peeking([source]):
        return _read_counts(_open_counts(source, input_format), source)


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
    snps: TableSource | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    targets: TableSource | None = None,
    bins: TableSource | None = None,
    amplicons: bool | None = None,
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
    snps
        The cells' allele counts; or with alignments, a VCF or BCF of the sites at which to count them.
    sample, min_mapq, bins
        For reads, as in `count_cells`.
    targets
        The BED of an exome or a panel. Each sample's fragments are then counted on its targets, and between
        them in bins of `bin_size`, which by default suits the depth. With `bins`, they are counted in those.
    amplicons
        Whether to keep duplicates, and count nothing between the targets. By default the reads tell.
    """
    bin_size = optional_size(bin_size, "the bin size")
    parts = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else list(sources)
    if not parts:
        raise UsageError("no input was given.")
    paths = [os.fspath(part) for part in parts if isinstance(part, str | os.PathLike)]
    options = ReadOptions(reference, mappability, sample, min_mapq, as_sites(snps), targets, bins, amplicons)
    with peeking(parts):
        opened = (_open_counts(part, input_format) for part in parts)
        first = next(opened)
        if first is None and all(part is None for part in opened):
            counts = options.counts(paths, barcodes, barcode_tag, bin_size)
            return counts if options.snps else _with_alleles(counts, snps, reference)
        tables = map(_read_counts, chain([first], opened), parts)
        if len(parts) == 1:
            counts = next(tables)
        elif len(paths) < len(parts):
            counts = merge_counts(tables)
        else:
            names = file_cell_names(paths)
            counts = merge_counts(_named_apart(tables, paths, names), names=names)
    source = paths[0] if paths else "the counts"
    if sample is not None:
        raise UsageError(f"{source} holds counts, and --sample picks among reads.", "pick with --barcodes.")
    options.note_unused(source)
    if barcodes is not None:
        listed = read_barcodes(barcodes) if isinstance(barcodes, str | os.PathLike) else barcodes
        counts = select_cells(counts, listed, source=source)
    refuse_logarithms(counts, source)
    counts = annotated(counts, reference, bin_size=bin_size, mappability=mappability, source=source).loaded()
    return _with_alleles(counts, snps, reference)


@guards_inputs()
def load_depth(
    source: Depth | CountsSource,
    *,
    reference: TableSource | None = None,
    input_format: str | None = None,
    sample: str | int | None = None,
    mappability: PathLike | None = None,
    snps: TableSource | None = None,
    normal_name: str | None = None,
    min_mapq: int | None = None,
    targets: TableSource | None = None,
    bins: TableSource | None = None,
    amplicons: bool | None = None,
) -> Depth:
    """Return the depth in alignments, text, WIG, bigWig, Parquet or a frame. ``-`` is standard input.

    Parameters
    ----------
    reference
        The FASTA, which a CRAM needs; or a table of bins, or a WIG of their GC. Counts of reads get its GC
        and mappability.
    input_format
        ``alignments``, ``samtools-depth``, ``genomecov-dz``, ``bedgraph``, ``binned`` or ``counts``,
        where the content does not tell.
    sample
        Which of several depth columns, or of the samples in alignments, to read: its name, or its number
        from 1.
    mappability
        A track to use in place of the reference's mappability.
    snps
        The sample's allele counts. Of a VCF's samples, `sample` picks one, or else the input's name does.
        With alignments, a VCF or BCF gives only the sites at which to count them.
    normal_name
        The normal's name among a VCF's samples, if the VCF does not tell.
    min_mapq
        The lowest mapping quality to keep: by default 0 for depth, and 30 for alleles and on targets.
    targets, bins, amplicons
        To count the alignments of an exome or a panel, as in `load_counts`.
    """
    column = None if sample is None else str(sample)
    is_in_snps = snps is not None and column in vcf_samples(snps)
    options = ReadOptions(reference, mappability, sample, min_mapq, as_sites(snps), targets, bins, amplicons)
    with peeking([source]):
        if path := _alignments_in(source, input_format):
            depth = options.depth(path)
        else:
            depth = _read_depth(source, input_format, Choice(column, may_be_absent=is_in_snps))
            options.note_unused(depth.source)
    if not path or targets is None:
        depth = annotated_depth(depth, reference, mappability)
    if snps is None or depth.alleles is not None:
        return depth
    depth = replace(depth, sample=column) if is_in_snps else depth
    names = [depth.sample] if depth.sample else []
    alleles = read_alleles(
        snps,
        data_contigs(depth),
        samples=[*names, *map(file_name, [*names, depth.source])],
        normals=[normal_name, file_name(normal_name)] if normal_name else [],
        genome=_genome(reference),
    )
    return replace(depth, alleles=alleles)


def _with_alleles(counts: Counts, snps: TableSource | None, reference: TableSource | None) -> Counts:
    if snps is None:
        return counts
    file = None
    if isinstance(snps, str | os.PathLike) and Path(snps).is_file() and is_parquet(snps):
        file = ParquetFile(snps)
    alleles = read_alleles(snps, counts.contigs, cells=counts.cells, genome=_genome(reference))
    return counts.with_alleles(alleles, file)


def _alignments_in(source: Depth | CountsSource, input_format: str | None) -> str | None:
    """Return the path of a source that holds alignments."""
    if not isinstance(source, str | os.PathLike):
        return None
    return os.fspath(source) if detect_format(source, input_format) == "alignments" else None


def _genome(reference: TableSource | None) -> Genome | None:
    return open_genome(fasta) if (fasta := as_fasta(reference)) else None


def _read_depth(source: Depth | CountsSource, input_format: str | None, column: Choice) -> Depth:
    if isinstance(source, BaseDepth | BinnedDepth):
        return source
    if isinstance(source, Counts):
        return counts_depth(source, "the counts", column)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return read_depth(source, input_format=input_format, sample=column)
    if detect_format(source) == "hdf5":
        return counts_depth(read_counts(source), str(source), column)
    match detect_format(source, input_format):
        case "fasta" | "vcf" as other:
            raise InputError(
                f"{source} is in the {other} format, which holds no depth.", "give alignments or depth."
            )
        case _:
            return read_depth(source, input_format=input_format, sample=column)


def _open_counts(source: CountsSource, input_format: str | None) -> Counts | OpenTable | None:
    """Return counts, or a table of them whose rows are still unread, or None for reads."""
    if isinstance(source, Counts):
        return source
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return open_table(source, COUNTS)
    match detect_format(source, input_format):
        case "alignments" | "bed":
            return None
        case "table" if input_format is None and is_stream(source):
            return None if _pipe_holds_reads(source) else open_table(source, COUNTS)
        case "table" if input_format is None:
            table = open_table(source, _COUNTS_OR_READS)
            is_reads = _holds_reads(table.source, table.head)
            if table.head.layout.holds & Holds.FRAGMENTS:
                require_one_barcode(table.batches())
            return None if is_reads else table
        case "table" | "parquet":
            return open_table(source, COUNTS, input_format=input_format)
        case "wig":
            return _wig_counts(source)
        case "hdf5":
            from depthcall.inputs.counts.hdf5 import hdf5_counts

            return hdf5_counts(source)
        case other:
            raise InputError(
                f"{source} is in the {other} format, not a table of counts.", "give counts or reads."
            )


def _pipe_holds_reads(path: PathLike) -> bool:
    """The reader of reads needs the pipe from its start, so this only peeks."""
    source = source_name(path)
    with reading(source), open_inflated(path) as file:
        start = file.read(_PEEKED_BYTES).decode("utf-8-sig", errors="replace").replace("\r", "")
    try:
        head = read_head(source, start.rpartition("\n")[0] or start, layouts_of(_COUNTS_OR_READS), ())
    except InputError:
        return False
    return (bool(head.rows) or not start) and _holds_reads(source, head)


def _holds_reads(source: str, head: Head) -> bool:
    if head.layout.holds & Holds.FRAGMENTS and len({row[3] for row in head.rows if len(row) > 3}) > 1:
        raise fragments_error(source)
    if not head.rows and not head.headings and ".bed" not in Path(source).suffixes:
        raise InputError(f"{source} has no rows of data.", "check that the command that made it ran well.")
    return bool(head.layout.holds & (Holds.READS | Holds.FRAGMENTS))


def _read_counts(opened: Counts | OpenTable | None, source: CountsSource) -> Counts:
    if opened is None:
        raise InputError(
            f"{source} holds reads, not a table of counts.",
            "give only counts or only reads; to use both together, count the reads first.",
        )
    return opened if isinstance(opened, Counts) else table_counts(opened)


def _named_apart(parts: Iterable[Counts], paths: list[str], names: list[str]) -> Iterator[Counts]:
    """Give each cell that is named after its file the name that tells that file from the others."""
    for part, path, name in zip(parts, paths, names, strict=True):
        yield (
            replace(part, cells=[name]) if part.cells == [file_name(path)] and part.tallies is None else part
        )


def _wig_counts(path: PathLike) -> Counts:
    """Return the one cell of a WIG from HMMcopy's readCounter, named after its file."""
    bins, _ = read_track(path)
    cell = file_cell_names([os.fspath(path)])[0]
    values = checked_counts(bins["value"].to_numpy(), cell, np.False_, lambda row: f"{path}, bin {row + 1}")
    return make_counts(bins, [cell], values[np.newaxis], source=str(path))
