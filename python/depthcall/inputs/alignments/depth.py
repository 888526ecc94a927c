"""Depth for each base, straight from alignments."""

import polars as pl

from depthcall.inputs.alignments.file import AlignmentFile
from depthcall.inputs.depth.values import BaseDepth
from depthcall.staging import PathLike, guards_inputs


@guards_inputs()
def alignment_depth(
    path: PathLike,
    *,
    reference: PathLike | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    snps: PathLike | None = None,
) -> BaseDepth:
    """Return the depth that ``samtools depth`` gives for a BAM, CRAM or SAM that is sorted by position.

    No index is needed, and ``-`` is standard input. Bases that overhang the end of a contig are left out.

    Parameters
    ----------
    reference
        The FASTA that the reads were aligned to. A CRAM needs it.
    sample
        Which of several samples to read: its ``SM``, or its number from 1.
    min_mapq
        The lowest mapping quality to keep: by default 0 for depth, and 30 for alleles.
    snps
        A VCF or BCF of sites, at which the same pass counts ``alleles``.
    """
    file = AlignmentFile(path, sample=sample, min_mapq=min_mapq)
    track, stretches, alleles = file.read_depth(reference, past_ends=False, snps=snps)
    names = pl.Series("chrom", [name for name, _, _ in track.spans()])
    ambiguous = pl.DataFrame(stretches, dict.fromkeys(["chrom", "start", "end"], pl.Int64), orient="row")
    ambiguous = ambiguous.with_columns(names[ambiguous["chrom"]])
    return BaseDepth(file.source, track, file.contigs, ambiguous, file.sample, alleles)
