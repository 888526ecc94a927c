"""``depthcall cells``."""

from pathlib import Path
from typing import Any

import click

from depthcall.cli.calling import caller_options, deliver
from depthcall.cli.command import command, given
from depthcall.cli.help import Expert
from depthcall.cli.input_options import counts_options
from depthcall.cli.label_options import metadata_option
from depthcall.cli.sizes import BASES
from depthcall.errors import UsageError


def _number_or_path(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> float | Path | None:
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        if not Path(text).exists():
            raise click.BadParameter(f"{text!r} is neither a number nor a file.") from None
        return Path(text)


@command
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="INPUT...")
@caller_options
@click.option(
    "--ploidy",
    callback=_number_or_path,
    metavar="X|TABLE",
    help="The expected mean copy number, or a table of cell and ploidy. The nearest solution is chosen.",
)
@click.option(
    "--pon", type=click.Path(path_type=Path), metavar="FILE", help="A panel of normals, from `depthcall pon`."
)
@click.option(
    "--snps",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Sites at which to count alleles, or the cells' counts of them, for calls by haplotype.",
)
@metadata_option
@click.option("--drop-flagged", is_flag=True, help="When INPUT is a run: leave out its noisy cells.")
@counts_options
@click.option(
    "--min-mappability", cls=Expert, type=float, metavar="M", help="Use the bins above this.  [default: 0.7]"
)
@click.option(
    "--window-reads",
    cls=Expert,
    type=float,
    metavar="N",
    help="Mean reads in a search window.  [default: 200]",
)
@click.option(
    "--llr-threshold",
    cls=Expert,
    type=float,
    metavar="T",
    help="The evidence that a breakpoint needs.  [default: 8.3 in 20 kb bins; 5 as published]",
)
@click.option(
    "--max-imputed",
    cls=Expert,
    type=BASES,
    metavar="SIZE",
    help="Impute unusable stretches under this.  [default: 500kb]",
)
def cells(inputs: tuple[Path, ...], output: Path, force: bool, no_report: bool, **options: Any) -> None:
    """Call the copy number, ploidy and clone of single cells.

    INPUT is a barcoded BAM or CRAM, one alignment file or BED for each cell, or tables of counts. A run is
    called again from its counts, with its options unless you give others.

    Examples:
      depthcall cells possorted.bam --reference genome.fa -o cells
      depthcall cells cells --drop-flagged -o clean
    """
    from depthcall.cells.calling import call_cells
    from depthcall.cells.recalling import recall_cells
    from depthcall.inputs.counts.copying import copying_towards
    from depthcall.runs.folder import check_run_path, read_manifest

    check_run_path(output, force=force)
    options = {name: value for name, value in given(options).items() if value is not False}
    has_run = any(map(read_manifest, inputs))
    if has_run and len(inputs) > 1:
        raise UsageError("a run is called again by itself.", "to join runs, give each one's counts.parquet.")
    if "drop_flagged" in options and not has_run:
        raise UsageError(
            "--drop-flagged needs a run as INPUT.", "call the cells first, and give that folder."
        )
    with copying_towards(output):
        run = recall_cells(inputs[0], **options) if has_run else call_cells(list(inputs), **options)
        deliver(run, output, force=force, no_report=no_report)
