"""The files of reads that one command counts."""

import os
from collections import deque
from collections.abc import Generator, Sequence

import polars as pl

from depthcall import _core, progress
from depthcall.errors import UsageError
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.alignments.cram_reference import CramReference
from depthcall.inputs.alignments.file import AlignmentFile, stored_bytes
from depthcall.inputs.alignments.sites import Sites
from depthcall.inputs.naming import file_cell_names
from depthcall.staging import PathLike

# Well under the limits on open files that clusters set.
_MAX_OPEN_FILES = 24


class ReadFiles:
    """Reads all headers first, so that no long count ends at a file of another build.

    Attributes
    ----------
    names
        Each file's name, as a cell or a column has it.
    headers
        ``chrom length`` of each distinct header, by the first file that has it.
    sample
        The sample that all files are of, if there is one.
    """

    def __init__(
        self,
        paths: PathLike | Sequence[PathLike],
        *,
        fasta: PathLike | None,
        sample: str | int | None,
        min_mapq: int | None,
        snps: PathLike | None,
    ) -> None:
        self.paths = [
            os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
        ]
        if not self.paths:
            raise UsageError("no input was given.")
        self.names = file_cell_names(self.paths)
        self.headers: dict[str, pl.DataFrame] = {}
        self.min_mapq = min_mapq
        self._picked, self._cram_reference = sample, CramReference(fasta)
        self._pipes: dict[str, AlignmentFile] = {}
        sizes, seen, has_bed, samples = [], set(), False, set()
        with progress.task("Reading headers", len(self.paths)) as advance:
            for path in self.paths:
                file = self._header(path)
                samples.add(file.sample)
                sizes.append(stored_bytes(path))
                has_bed |= file.is_bed
                if sizes[-1] is None:
                    self._pipes[path] = file
                if file.names and (header := (tuple(file.names), tuple(file.lengths))) not in seen:
                    seen.add(header)
                    self.headers[file.source] = file.contigs
                advance(1)
        first = self._header(self.paths[0])
        self.sample = samples.pop() if len(samples) == 1 else None
        self.stored_bytes = None if self._pipes else sum(filter(None, sizes))
        self.source = first.source + (f" and {len(self.paths) - 1:,} more" if self.paths[1:] else "")
        if not self.headers and not has_bed:
            # No read can be aligned without a contig, so this raises, with the number of reads.
            first.read_depth(None, past_ends=False)
        self.sites = None if snps is None else Sites(snps, first, fasta)

    def open(self, path: str) -> AlignmentFile:
        """Return a file that is ready to be read."""
        file = self._header(path)
        if file.reader.format == "CRAM":
            self._cram_reference.check(file)
        if self.sites is not None:
            self.sites.count_in(file)
        return file

    def streams(self, tag: str) -> Generator[tuple[AlignmentFile, _core.ReadStream]]:
        """Yield each file's reads. Many files are read side by side, as gzipped ones do not split."""
        threads = _core.thread_count()
        at_once = min(threads, _MAX_OPEN_FILES) if len(self.paths) >= 2 * threads else 1
        started: deque[tuple[AlignmentFile, _core.ReadStream]] = deque()
        try:
            for file in map(self.open, self.paths):
                started.append((file, file.reader.stream(tag.encode(), threads // at_once)))
                if len(started) == at_once:
                    yield started[0]
                    started.popleft()
            yield from list(started)
        finally:
            for _, stream in started:
                stream.close()

    def _header(self, path: str) -> AlignmentFile:
        return self._pipes.get(path) or AlignmentFile(path, sample=self._picked, min_mapq=self.min_mapq)


def shared_contigs(headers: dict[str, pl.DataFrame]) -> tuple[str, pl.DataFrame]:
    """Return the first file, and those of its contigs that all `headers` have."""
    (first, shared), *others = headers.items()
    for source, contigs in others:
        matched = match_contigs(shared, contigs, source=first, other_source=source)
        shared = shared.filter(pl.col("chrom").is_in(list(matched)))
    return first, shared
