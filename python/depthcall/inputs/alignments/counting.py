"""Counts the reads of single cells, from one barcoded file or a file for each cell."""

import os
import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import numpy as np
import polars as pl

from depthcall import _core, progress
from depthcall.errors import UsageError
from depthcall.inputs.alignments.barcodes import file_cell_names
from depthcall.inputs.alignments.cell_calling import DEFAULT_TAG, Census
from depthcall.inputs.alignments.cram_reference import CramReference
from depthcall.inputs.alignments.file import AlignmentFile, stored_bytes
from depthcall.inputs.alignments.read_bins import ReadBins
from depthcall.inputs.alignments.sparse_counts import SparseCounts
from depthcall.inputs.counts.matrix import Counts, check_size, make_counts
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.tables.lists import read_barcodes
from depthcall.inputs.tables.text import TableSource
from depthcall.staging import PathLike, guards_inputs

# Well under the limits on open files that clusters set.
_MAX_OPEN_FILES = 24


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
    """
    files = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not files:
        raise UsageError("no input was given.")
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]", barcode_tag):
        raise UsageError(f'"{barcode_tag}" is not a tag.', "a tag is two characters, such as CB.")
    names = file_cell_names(files)
    listed = read_barcodes(barcodes) if isinstance(barcodes, str | os.PathLike) else barcodes
    inputs = _Inputs(files)
    read_bins = ReadBins(inputs.headers, bins, reference, bin_size, mappability)
    census = Census(inputs.source, barcode_tag, listed, is_one_file=len(files) == 1)
    sparse = SparseCounts(read_bins.binner, len(read_bins.bins))

    streams = inputs.streams(barcode_tag, CramReference(as_fasta(reference)))
    with progress.task("Counting reads", inputs.stored_bytes) as advance, closing(streams):
        for name, (file, stream) in zip(names, streams, strict=True):
            for reads in _batches(file, stream, read_bins, advance):
                reads["cell"] += census.barcode_count
                sparse.add(pl.DataFrame(reads))
            census.add_file(file.source, name, *stream.tallies())

    tallies = census.finish()
    check_size(inputs.source, len(tallies), len(read_bins.bins))
    rows, binned = sparse.dense(np.array(census.barcodes), census.barcode_count)
    census.check_binned(binned)
    named_bins, contigs = read_bins.named()
    return make_counts(
        named_bins, tallies["cell"].to_list(), rows, contigs=contigs, tallies=tallies, source=inputs.source
    )


class _Inputs:
    """Reads all headers first, so that no long count ends at a file of another build."""

    def __init__(self, paths: list[str]) -> None:
        self.headers: dict[str, pl.DataFrame] = {}
        self._paths = paths
        self._pipes: dict[str, AlignmentFile] = {}
        sizes, seen, has_bed, sources = [], set(), False, []
        with progress.task("Reading headers", len(paths)) as advance:
            for path in paths:
                file = AlignmentFile(path)
                sources.append(file.source)
                sizes.append(stored_bytes(path))
                has_bed |= file.is_bed
                if sizes[-1] is None:
                    self._pipes[path] = file
                if file.names and (header := (tuple(file.names), tuple(file.lengths))) not in seen:
                    seen.add(header)
                    self.headers[file.source] = file.contigs
                advance(1)
        self.stored_bytes = None if self._pipes else sum(filter(None, sizes))
        self.source = sources[0] if len(paths) == 1 else f"{sources[0]} and {len(paths) - 1:,} more"
        if not self.headers and not has_bed:
            # No read can be aligned without a contig, so this raises, with the number of reads.
            self._open(paths[0]).read_depth(None, past_ends=False)

    def _open(self, path: str) -> AlignmentFile:
        return self._pipes.get(path) or AlignmentFile(path)

    def streams(
        self, tag: str, reference: CramReference
    ) -> Generator[tuple[AlignmentFile, _core.ReadStream]]:
        """Yield each file's reads. Many files are read side by side, as gzipped ones do not split."""
        threads = _core.thread_count()
        at_once = min(threads, _MAX_OPEN_FILES) if len(self._paths) >= 2 * threads else 1
        started: deque[tuple[AlignmentFile, _core.ReadStream]] = deque()
        try:
            for path in self._paths:
                file = self._open(path)
                if file.reader.format == "CRAM":
                    reference.check(file)
                started.append((file, file.reader.stream(tag.encode(), threads // at_once)))
                if len(started) == at_once:
                    yield started[0]
                    started.popleft()
            yield from list(started)
        finally:
            for _, stream in started:
                stream.close()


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
