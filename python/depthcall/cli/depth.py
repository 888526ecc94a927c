"""``depthcall depth``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command
from depthcall.cli.input_options import MIN_MAPQ, READ_SAMPLE, SITES
from depthcall.cli.terminal import say
from depthcall.inputs.format_names import ALLELES_SUFFIX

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
@SITES
@READ_SAMPLE
@MIN_MAPQ
def depth(alignments: Path, output: Path, **options: Any) -> None:
    """Write the depth of each base as bedGraph.

    INPUT is a BAM, CRAM or SAM that is sorted by position, or - for standard input. It needs no index.

    Examples:
      depthcall depth tumour.bam -o tumour.bedgraph.gz
    """
    from depthcall.inputs.alignments.bedgraph import write_depth

    write_depth(alignments, output, **options)
    say(f"Wrote {output}.")
    if options["snps"] is not None:
        say(f"Wrote {output}{ALLELES_SUFFIX}, to give as --snps beside it.")
