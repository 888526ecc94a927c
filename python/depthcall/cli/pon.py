"""``depthcall pon``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command, given
from depthcall.cli.input_options import AMPLICONS, MAPPABILITY, MIN_MAPQ
from depthcall.cli.sizes import BASES
from depthcall.cli.terminal import say

_PATH = click.Path(path_type=Path)


@command
@click.argument("normals", metavar="NORMAL...", type=_PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=_PATH, required=True, metavar="FILE", help="Parquet to write.")
@click.option(
    "-r", "--reference", type=_PATH, metavar="FASTA|BINS", help="The genome, for GC and mappability."
)
@click.option("--targets", type=_PATH, metavar="BED", help="The targets of an exome or a gene panel.")
@click.option(
    "--bin-size",
    type=BASES,
    metavar="SIZE",
    help="Bases in a bin. Finer counts are merged.  [default: 20kb, or as in the input]",
)
@click.option(
    "--sex",
    type=click.Choice(["female", "male"], case_sensitive=False),
    help="The sex of all the normals.  [default: inferred for each]",
)
@MAPPABILITY
@MIN_MAPQ
@AMPLICONS
def pon(normals: tuple[Path, ...], output: Path, force: bool, **options: Any) -> None:
    """Build a panel of normals, for --pon.

    NORMAL is the alignments, depth or counts of one normal sample, or a table of counts with a column for
    each sample or cell. Normals that are odd are left out, each with a warning that says why.

    Examples:
      depthcall pon normals/*.bam --reference genome.fa -o pon.parquet
      depthcall pon normals/*.bam --targets kit.bed --reference genome.fa -o pon.parquet
    """
    from depthcall.normals.building import build_panel
    from depthcall.staging import check_file

    check_file(output, force=force)
    panel = build_panel(normals, **given(options))
    panel.write(output, force=force)
    say(f"Wrote {output}: {panel.summary()}.")
