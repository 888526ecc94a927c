"""Counts the reads of single cells, from one barcoded file or a file for each cell."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall import _core, progress
from depthcall.errors import UsageError
from depthcall.inputs.alignments.cell_calling import DEFAULT_TAG, Census
from depthcall.inputs.alignments.file import AlignmentFile
from depthcall.inputs.alignments.files import ReadFiles
from depthcall.inputs.alignments.read_bins import ReadBins
from depthcall.inputs.alignments.sites import allele_rows
from depthcall.inputs.alignments.sparse_counts import SparseCounts
from depthcall.inputs.counts.matrix import Counts, check_size, make_counts
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.tables.lists import read_barcodes
from depthcall.inputs.tables.text import TableSource
from depthcall.staging import PathLike, guards_inputs


@guards_inputs()
def count_cells(
    paths: PathLike | Sequence[PathLike],
    bins: TableSource | None = None,
    *,
    reference: TableSource | None = None,
    barcodes: PathLike | Sequence[str] | None = None,
    barcode_tag: str = DEFAULT_TAG,
    bin_size: int | None = None,
    mappability: PathLike | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    snps: PathLike | None = None,
) -> Counts:
    """Return each cell's reads in each bin, with its tallies, in one pass over files in any order.

    A read counts if ``samtools view -F 0xF84 -q 30`` keeps it, in the bin of its leftmost base.

    Parameters
    ----------
    paths
        BAM, CRAM, SAM or per-read BED; ``-`` is standard input. A file without barcodes is one cell, named
        after the file.
    bins
        ``chrom start end``, and optionally ``gc mappability``. By default those of `reference`, and without
        one, bins that tile the header's contigs and have no GC.
    reference
        A FASTA or its bins. A CRAM needs the FASTA.
    barcodes
        The cells: their names, a list in a file, or a 10x metrics CSV. By default their counts tell them from
        the background.
    barcode_tag
        The tag that holds each read's cell.
    bin_size
        The bases in a bin: by default as in `bins`, or else 20,000.
    mappability
        A track to use in place of the reference's mappability.
    sample
        Which of a file's several samples to count: its ``SM``, or its number from 1. By default each is
        counted apart.
    min_mapq
        The lowest mapping quality that counts, in place of 30.
    snps
        A VCF or BCF of sites, at which the same pass counts each cell's ``alleles``.
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]", barcode_tag):
        raise UsageError(f'"{barcode_tag}" is not a tag.', "a tag is two characters, such as CB.")
    listed = read_barcodes(barcodes) if isinstance(barcodes, str | os.PathLike) else barcodes
    files = ReadFiles(paths, fasta=as_fasta(reference), sample=sample, min_mapq=min_mapq, snps=snps)
    read_bins = ReadBins(files.headers, bins, reference, bin_size, mappability)
    census = Census(files.source, barcode_tag, listed, is_one_file=len(files.paths) == 1, min_mapq=min_mapq)
    sparse, alleles = SparseCounts(read_bins.binner, len(read_bins.bins)), []

    streams = files.streams(barcode_tag)
    with progress.task("Counting reads", files.stored_bytes) as advance, closing(streams):
        for name, (file, stream) in zip(files.names, streams, strict=True):
            for reads in _batches(file, stream, read_bins, advance):
                reads["cell"] += census.barcode_count
                sparse.add(pl.DataFrame(reads))
            labels, flat_tallies, counted = stream.finish()
            cells = census.add_file(file, name, labels, flat_tallies)
            if files.sites is not None:
                alleles.append(allele_rows(counted, cells))
            del counted

    tallies = census.finish()
    check_size(files.source, len(tallies), len(read_bins.bins))
    rows, binned = sparse.dense(np.array(census.barcodes), census.barcode_count)
    census.check_binned(binned)
    named_bins, contigs = read_bins.named()
    names = tallies["cell"].to_list()
    return replace(
        make_counts(named_bins, names, rows, contigs=contigs, tallies=tallies, source=files.source),
        sample=files.sample or census.only_sample(),
        cell_samples=census.cell_samples(),
        alleles=None if files.sites is None else files.sites.cell_table(alleles, names, contigs["chrom"]),
    )


def _batches(
    file: AlignmentFile, stream: _core.ReadStream, read_bins: ReadBins, advance: progress.Advance
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the file's reads as ``cell contig position``, with contigs as the binner numbers them."""
    names = list(file.names)
    while batch := stream.next_batch(advance):
        barcodes, own_contigs, positions, new_names = batch
        names += new_names
        contigs = read_bins.number(names)[own_contigs]
        if file.is_bed:
            read_bins.check_bed(file.source, contigs, positions)
        yield {"cell": barcodes, "contig": contigs, "position": positions}
    if file.is_bed:
        read_bins.check_bed_names(file.source, names)
