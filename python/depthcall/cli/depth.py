"""``depthcall depth``."""

from pathlib import Path

import click

from depthcall.cli.command import command
from depthcall.cli.terminal import say

_PATH = click.Path(path_type=Path)


@command
@click.argument("alignments", metavar="INPUT", type=_PATH)
@click.option(
    "-o",
    "--output",
    type=_PATH,
    required=True,
    metavar="FILE",
    help="bedGraph to write; BGZF if it ends in .gz.",
)
@click.option("-r", "--reference", type=_PATH, metavar="FASTA", help="The genome, which a CRAM needs.")
def depth(alignments: Path, output: Path, reference: Path | None, force: bool) -> None:
    """Write the depth of each base as bedGraph.

    INPUT is a BAM, CRAM or SAM that is sorted by position, or - for standard input. It needs no index.

    Examples:
      depthcall depth tumour.bam -o tumour.bedgraph.gz
    """
    from depthcall.inputs.alignments.bedgraph import write_depth

    write_depth(alignments, output, reference=reference, force=force)
    say(f"Wrote {output}.")
