"""One file of reads. Polars loads only where it is needed, as ``depthcall depth`` can do without it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias

from depthcall import _core, progress
from depthcall.errors import InputError, UsageError
from depthcall.staging import PathLike

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

    _Numbers = NDArray[np.uint32]

RawAlleles: TypeAlias = "tuple[_Numbers, _Numbers, list[_Numbers], NDArray[np.int8], bool]"
"""Allele counts as the reader gives them, which `allele_rows` makes a frame."""

_MAX_MAPQ = 255
_DROPPED_AS = {
    "secondary": "secondary or supplementary",
    "only_secondary": "secondary",
    "low_mapq": "below MAPQ {min_mapq}",
    "duplicate": "duplicates",
    "qc_fail": "failed QC",
    "second_mate": "second mates",
    "other_barcode": "of other barcodes or none",
    "no_sample": "in no read group of a sample",
    "no_bin": "outside the bins",
}


class AlignmentFile:
    """A BAM, CRAM, SAM or per-read BED whose header has been read. `reader` reads the rest, once.

    Attributes
    ----------
    samples
        The distinct ``SM`` in the header.
    sample
        The one that was picked, or the only one. Once the depth is read, the one that it is of.
    """

    def __init__(
        self, path: PathLike, *, sample: str | int | None = None, min_mapq: int | None = None
    ) -> None:
        if min_mapq is not None and not (isinstance(min_mapq, SupportsIndex) and 0 <= min_mapq <= _MAX_MAPQ):
            raise UsageError(
                f"the lowest MAPQ is {min_mapq!r}.", f"give a whole number from 0 to {_MAX_MAPQ}."
            )
        self.min_mapq = min_mapq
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
        self.samples = self.reader.samples()
        picked = None if sample is None else self._index_of(str(sample))
        self.sample = self.samples[picked or 0] if picked is not None or len(self.samples) == 1 else None
        self.reader.select(picked, min_mapq)

    def _index_of(self, sample: str) -> int:
        choices = {str(index + 1): index for index in range(len(self.samples))}
        choices |= {name: index for index, name in enumerate(self.samples)}
        if sample in choices:
            return choices[sample]
        if not self.samples:
            raise UsageError(f"{self.source} names no samples in its read groups.", "leave out --sample.")
        from depthcall.genome.contigs import list_names

        raise UsageError(
            f'{self.source} has no sample "{sample}", but has {list_names(self.samples, shown=10)}.',
            "give one of those as --sample.",
        )

    def require_alignments(self) -> None:
        """Raise for a BED, whose reads have no bases and no strand."""
        if self.is_bed:
            raise InputError(f"{self.source}: this is no BAM, CRAM or SAM.", "give a file of aligned reads.")

    def contig_rows(self, chroms: "pl.Series") -> list[tuple[int, int]]:
        """Return where each of the header's contigs starts and ends among rows grouped by `chroms`."""
        from depthcall.genome.contigs import match_names

        runs = chroms.rle().struct
        ends = runs["len"].cum_sum()
        rows = dict(zip(runs["value"], zip(ends - runs["len"], ends, strict=True), strict=True))
        matched = match_names(self.names, rows)
        return [rows[matched[name]] if name in matched else (0, 0) for name in self.names]

    @property
    def contigs(self) -> "pl.DataFrame":
        """``chrom length`` of each contig in the header."""
        import polars as pl

        return pl.DataFrame(
            [pl.Series("chrom", self.names, pl.String), pl.Series("length", self.lengths, pl.Int64)]
        )

    def read_depth(
        self, reference: PathLike | None, *, past_ends: bool, snps: PathLike | None = None
    ) -> tuple[_core.Track, list[tuple[int, int, int]], "pl.DataFrame | None"]:
        """Return the depth, its ambiguous stretches as contig index, start and end, and the alleles."""
        if self.reader.format == "CRAM":
            from depthcall.inputs.alignments.cram_reference import CramReference

            CramReference(reference).check(self)
        elif reference is not None and self.names:
            from depthcall.genome.contigs import match_contigs
            from depthcall.genome.sequence import open_genome

            match_contigs(
                self.contigs, open_genome(reference).contigs, source=self.source, other_source=reference
            )
        sites = None
        if snps is not None and self.names:
            from depthcall.inputs.alignments.sites import Sites, allele_rows

            sites = Sites(snps, self, reference)
            sites.count_in(self)
        with progress.task("Reading alignments", stored_bytes(self.path)) as advance:
            track, ambiguous, skipped, (placed, low), sample, alleles = self.reader.depth(past_ends, advance)
        if not track.spans() or (self.min_mapq and not placed):
            fates = ("unmapped", "only_secondary", "qc_fail", "duplicate", "low_mapq")
            source = (
                self.source if len(self.samples) < 2 or not self.sample else f"{self.source} ({self.sample})"
            )
            raise no_reads_error(source, dict(zip(fates, (*skipped, low), strict=True)), self.min_mapq)
        if self.samples and sample is not None:
            self.sample = self.samples[sample]
        return track, ambiguous, None if sites is None else sites.sample_table(allele_rows(alleles))


def stored_bytes(path: PathLike) -> int | None:
    """Return the size of a file, or None for a pipe."""
    return Path(path).stat().st_size if os.fspath(path) != "-" and Path(path).is_file() else None


def no_reads_error(source: str, dropped: Mapping[str, int], min_mapq: int | None) -> InputError:
    """Return the error for input of which no read is left, given how many were dropped for each reason."""
    least = _core.MIN_MAPQ if min_mapq is None else min_mapq
    reasons = [
        f"{reads:,} {_DROPPED_AS.get(fate, fate).format(min_mapq=least)}"
        for fate, reads in dropped.items()
        if reads
    ]
    if not reasons:
        return InputError(
            f"{source}: there are no aligned reads.", "check that the alignment ran to its end."
        )
    return InputError(
        f"{source}: all {sum(dropped.values()):,} reads were dropped: {', '.join(reasons)}.",
        "check that the reads are aligned to the right genome, and that their flags and MAPQ are set.",
    )
