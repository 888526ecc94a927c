"""One file of reads. Polars loads only where it is needed, as ``depthcall depth`` can do without it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from depthcall import _core, progress
from depthcall.errors import InputError
from depthcall.staging import PathLike

if TYPE_CHECKING:
    import polars as pl

_DROPPED_AS = {
    "secondary": "secondary or supplementary",
    "only_secondary": "secondary",
    "low_mapq": f"below MAPQ {_core.MIN_MAPQ}",
    "duplicate": "duplicates",
    "qc_fail": "failed QC",
    "second_mate": "second mates",
    "other_barcode": "of other barcodes or none",
    "no_bin": "outside the bins",
}


class AlignmentFile:
    """A BAM, CRAM, SAM or per-read BED whose header has been read. `reader` reads the rest, once."""

    def __init__(self, path: PathLike) -> None:
        self.path = os.fspath(path)
        self.source = "standard input" if self.path == "-" else self.path
        self.reader = _core.Alignments(self.path)
        self.names, self.lengths, self.checksums = self.reader.contigs()
        self.is_bed = self.reader.format == "BED"
        if self.is_bed and Path(path).suffix.lower() in (".bam", ".cram", ".sam"):
            raise InputError(
                f"{self.source} is empty, or does not start as a {Path(path).suffix[1:].upper()} does.",
                "the file may be truncated or corrupt; copy or make it again.",
            )

    @property
    def contigs(self) -> "pl.DataFrame":
        """``chrom length`` of each contig in the header."""
        import polars as pl

        return pl.DataFrame(
            [pl.Series("chrom", self.names, pl.String), pl.Series("length", self.lengths, pl.Int64)]
        )

    def read_depth(
        self, reference: PathLike | None, *, past_ends: bool
    ) -> tuple[_core.Track, list[tuple[int, int, int]]]:
        """Return the depth, and its ambiguous stretches as a contig's index in it, a start and an end."""
        if self.reader.format == "CRAM":
            from depthcall.inputs.alignments.cram_reference import CramReference

            CramReference(reference).check(self)
        elif reference is not None and self.names:
            from depthcall.genome.contigs import match_contigs
            from depthcall.genome.sequence import open_genome

            match_contigs(
                self.contigs, open_genome(reference).contigs, source=self.source, other_source=reference
            )
        with progress.task("Reading alignments", stored_bytes(self.path)) as advance:
            track, ambiguous, skipped = self.reader.depth(past_ends, advance)
        if not track.spans():
            fates = ("unmapped", "only_secondary", "qc_fail", "duplicate")
            raise no_reads_error(self.source, dict(zip(fates, skipped, strict=True)))
        return track, ambiguous


def stored_bytes(path: PathLike) -> int | None:
    """Return the size of a file, or None for a pipe."""
    return Path(path).stat().st_size if os.fspath(path) != "-" and Path(path).is_file() else None


def no_reads_error(source: str, dropped: Mapping[str, int]) -> InputError:
    """Return the error for input of which no read is left, given how many were dropped for each reason."""
    reasons = [f"{reads:,} {_DROPPED_AS.get(fate, fate)}" for fate, reads in dropped.items() if reads]
    if not reasons:
        return InputError(
            f"{source}: there are no aligned reads.", "check that the alignment ran to its end."
        )
    return InputError(
        f"{source}: all {sum(dropped.values()):,} reads were dropped: {', '.join(reasons)}.",
        "check that the reads are aligned to the right genome, and that their flags and MAPQ are set.",
    )
