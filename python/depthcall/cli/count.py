"""``depthcall count``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.command import command, given
from depthcall.cli.input_options import counts_options
from depthcall.cli.terminal import say


@command
@click.argument("inputs", metavar="INPUT...", type=click.Path(path_type=Path), nargs=-1, required=True)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="Parquet to write."
)
@counts_options
def count(inputs: tuple[Path, ...], output: Path, force: bool, **options: Any) -> None:
    """Count the reads of single cells in bins, or merge counts.

    INPUT is a barcoded BAM, CRAM or SAM; one of those or a per-read BED for each cell; or counts to merge.

    Examples:
      depthcall count plate/*.bam --reference genome.fa -o counts.parquet
    """
    from depthcall.inputs.loading import load_counts
    from depthcall.staging import check_file

    check_file(output, force=force)
    counts = load_counts(inputs, **given(options))
    counts.write(output, force=force)
    cells = len(counts.cells)
    say(f"Wrote {output}: {cells:,} {'cell' if cells == 1 else 'cells'} in {len(counts.bins):,} bins.")
