"""Writes the depth of alignments as bedGraph."""

import os
from pathlib import Path

from depthcall import _core, progress
from depthcall.inputs.alignments.file import AlignmentFile
from depthcall.inputs.format_names import ALLELES_SUFFIX
from depthcall.staging import PathLike, check_file, guards_inputs, staged_file


@guards_inputs(output="output")
def write_depth(
    alignments: PathLike,
    output: PathLike,
    *,
    reference: PathLike | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    snps: PathLike | None = None,
    force: bool = False,
) -> None:
    """Write the depth of a sorted BAM, CRAM or SAM as bedGraph, in BGZF if `output` ends in ``.gz``.

    Each contig has a row for each run of equal depth, zeros included, from its first read to its last.

    Parameters
    ----------
    reference, sample, min_mapq
        As for `alignment_depth`.
    snps
        A VCF or BCF of sites. Their allele counts are written too, with ``.alleles.parquet`` after `output`.
    """
    check_file(output, force=force)
    file = AlignmentFile(alignments, sample=sample, min_mapq=min_mapq)
    track, _, alleles = file.read_depth(reference, past_ends=True, snps=snps)
    bases = sum(end - start for _, start, end in track.spans())
    is_bgzf = Path(output).suffix.lower() in (".gz", ".bgz")
    with (
        staged_file(output, force=force, companions=[ALLELES_SUFFIX]) as scratch,
        progress.task("Writing depth", bases) as advance,
    ):
        _core.write_bedgraph(track, os.fspath(scratch), is_bgzf, advance)
        if alleles is not None:
            alleles.write_parquet(f"{scratch}{ALLELES_SUFFIX}")
