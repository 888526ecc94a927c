"""Writes the depth of alignments as bedGraph."""

import os
from pathlib import Path

from depthcall import _core, progress
from depthcall.inputs.alignments.file import AlignmentFile
from depthcall.staging import PathLike, check_file, guards_inputs, staged_file


@guards_inputs(output="output")
def write_depth(
    alignments: PathLike, output: PathLike, *, reference: PathLike | None = None, force: bool = False
) -> None:
    """Write the depth of a sorted BAM, CRAM or SAM as bedGraph, in BGZF if `output` ends in ``.gz``.

    Each contig has a row for each run of equal depth, zeros included, from its first read to its last.

    Parameters
    ----------
    reference
        The FASTA that the reads were aligned to. A CRAM needs it.
    """
    check_file(output, force=force)
    track, _ = AlignmentFile(alignments).read_depth(reference, past_ends=True)
    bases = sum(end - start for _, start, end in track.spans())
    is_bgzf = Path(output).suffix.lower() in (".gz", ".bgz")
    with staged_file(output, force=force) as scratch, progress.task("Writing depth", bases) as advance:
        _core.write_bedgraph(track, os.fspath(scratch), is_bgzf, advance)
