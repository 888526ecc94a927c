"""Checks that a FASTA is the one that a CRAM was written with."""

import json
import os

import numpy as np
import polars as pl

from depthcall import _core, progress
from depthcall.genome.cache import Arrays, open_cache
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.alignments.file import AlignmentFile, stored_bytes
from depthcall.staging import PathLike


class CramReference:
    """The user's FASTA, if any, read once for all the CRAMs of a job. No sequence is ever downloaded."""

    def __init__(self, fasta: PathLike | None) -> None:
        self._fasta = fasta
        self._contigs: pl.DataFrame | None = None
        self._last: tuple[object, list[str | None]] | None = None

    def check(self, cram: AlignmentFile) -> None:
        """Raise if the FASTA is of another build. Have `cram` refuse reads on a missing or changed contig.

        As in samtools, a contig without reads does not matter, nor one whose bases the CRAM holds itself.
        """
        header = (cram.names, cram.lengths, cram.checksums)
        if self._last is None or self._last[0] != header:
            self._last = header, self._faults(cram)
        cram.reader.set_reference_faults(self._last[1])

    def _faults(self, cram: AlignmentFile) -> list[str | None]:
        if self._fasta is None or not cram.names:
            return ["this CRAM was written with a reference, but no FASTA was given"] * len(cram.names)
        if self._contigs is None:
            self._contigs = _contig_checksums(self._fasta)
        matched = match_contigs(cram.contigs, self._contigs, source=cram.source, other_source=self._fasta)
        checksums = dict(self._contigs.select("chrom", "md5").iter_rows())

        def fault(name: str, checksum: str | None) -> str | None:
            if name not in matched:
                return f'it has reads on contig "{name}", which {self._fasta} lacks'
            if checksum not in (None, found := checksums[matched[name]]):
                return f'contig "{name}" has MD5 {checksum} here, but other bases in {self._fasta} ({found})'
            return None

        return list(map(fault, cram.names, cram.checksums))


def _contig_checksums(fasta: PathLike) -> pl.DataFrame:
    """Return ``chrom length md5``, from the cache after the first time."""

    def compute() -> Arrays:
        with progress.task("Checking the reference", stored_bytes(fasta)) as advance:
            rows = sorted(_core.fasta_checksums(os.fspath(fasta), advance))
        return [np.frombuffer(json.dumps(rows).encode(), np.uint8)]

    rows = json.loads(open_cache(fasta).arrays(["checksums"], compute)[0].tobytes())
    return pl.DataFrame(rows, {"chrom": pl.String, "length": pl.Int64, "md5": pl.String}, orient="row")
