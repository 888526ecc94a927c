"""``depthcall count``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command, given
from depthcall.cli.input_options import AMPLICONS, SITES, counts_options
from depthcall.cli.terminal import say
from depthcall.inputs.format_names import ALLELES_SUFFIX


@command
@click.argument("inputs", metavar="INPUT...", type=click.Path(path_type=Path), nargs=-1, required=True)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="Parquet to write."
)
@click.option(
    "--targets",
    type=click.Path(path_type=Path),
    metavar="BED",
    help="The targets of an exome or a gene panel.",
)
@AMPLICONS
@SITES
@counts_options
def count(inputs: tuple[Path, ...], output: Path, force: bool, **options: Any) -> None:
    """Count reads in bins or on targets, or merge counts.

    INPUT is a barcoded BAM, CRAM or SAM; one of those or a per-read BED for each cell or sample; or counts
    to merge.

    Examples:
      depthcall count plate/*.bam --reference genome.fa -o counts.parquet
      depthcall count exomes/*.bam --targets kit.bed --reference genome.fa -o counts.parquet
    """
    from depthcall.inputs.loading import load_counts
    from depthcall.staging import check_file

    check_file(output, force=force)
    counts = load_counts(inputs, **given(options))
    counts.write(output, force=force)
    cells, kind = len(counts.cells), "cell" if options["targets"] is None else "sample"
    say(f"Wrote {output}: {cells:,} {kind}{'s' * (cells != 1)} in {len(counts.bins):,} bins.")
    if counts.alleles is not None:
        say(f"Wrote {output}{ALLELES_SUFFIX}, to give as --snps beside it.")
