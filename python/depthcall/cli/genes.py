"""``depthcall genes``."""

from pathlib import Path

import click

from depthcall.cli.calling import deliver
from depthcall.cli.command import command
from depthcall.cli.label_options import genes_option
from depthcall.cli.terminal import say
from depthcall.errors import UsageError
from depthcall.export.formats import OWNERS


@command
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@genes_option
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Table to write; gzipped if it ends in .gz.  [default: print it]",
)
@click.option("--only", metavar="GENE,...", help="The genes to report.  [default: all]")
@click.option(
    "--by",
    type=click.Choice(OWNERS, case_sensitive=False),
    help="For a run of cells: whose genes to report.  [default: cells]",
)
@click.option(
    "--save-run",
    "run_output",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Write a copy of the run that keeps these genes, in its report and VCF too.",
)
def genes(
    folder: Path,
    genes: Path | None,
    output: Path | None,
    only: str | None,
    by: str | None,
    run_output: Path | None,
    force: bool,
) -> None:
    """Give the copy number of each gene.

    Without --genes, the genes are those that RUN was called with.

    Examples:
      depthcall genes tumour --genes gencode.gtf.gz -o genes.tsv
      depthcall genes cells --only CDKN2A,MYC --by clones
    """
    from depthcall.export.tsv import print_table, write_plain
    from depthcall.runs.folder import check_run_path
    from depthcall.runs.opening import open_run
    from depthcall.staging import check_file, staged_file

    output = None if str(output) == "-" else output
    if run_output is not None:
        if genes is None:
            raise UsageError("--save-run has no genes to keep.", "give them with --genes.")
        check_run_path(run_output, force=force)
    if output is not None:
        check_file(output, force=force)
    run = open_run(folder).with_genes(genes)
    if output is not None:
        table = run.genes(only=only, by=by)
        with staged_file(output, force=force) as scratch:
            write_plain(scratch, table)
        say(f"Wrote {output}: {len(table):,} {'row' if len(table) == 1 else 'rows'}.")
    elif run_output is None:
        print_table(run.genes(only=only, by=by))
    if run_output is not None:
        deliver(run, run_output, force=force, no_report=False)
