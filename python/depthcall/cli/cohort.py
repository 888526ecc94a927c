"""``depthcall cohort``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from depthcall.cli.command import command, given
from depthcall.cli.help import Expert
from depthcall.cli.label_options import genes_option, metadata_option
from depthcall.cli.sizes import BASES
from depthcall.cli.terminal import say

if TYPE_CHECKING:
    from depthcall.cohort.result import Cohort

_REPORT = "report.html"


@command
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="RUN...")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FOLDER",
    help="Folder to write.",
)
@genes_option
@metadata_option
@click.option(
    "--bin-size", cls=Expert, type=BASES, metavar="SIZE", help="Bases in a bin.  [default: 1Mb in a human]"
)
@click.option("--no-report", cls=Expert, is_flag=True, help="Do not write report.html and cohort.pdf.")
def cohort(runs: tuple[Path, ...], output: Path, force: bool, no_report: bool, **options: Any) -> None:
    """Compare many runs by sample, bin, arm and gene.

    The runs must be of one build, and each sample needs a name of its own.

    Examples:
      depthcall cohort runs/* --genes gencode.gtf.gz --metadata patients.csv -o cohort
    """
    from depthcall.cohort.joining import make_cohort
    from depthcall.cohort.result import check_cohort_path

    check_cohort_path(output, force=force)
    made = make_cohort(runs, **given(options))
    made.write(output, force=force, extras=None if no_report else _add_pictures)
    lines = (
        made.summary() | {"Results": str(output)} | ({} if no_report else {"Report": str(output / _REPORT)})
    )
    say("\n".join(f"{heading:<9}{text}" for heading, text in lines.items()))


def _add_pictures(made: "Cohort", folder: Path) -> None:
    from depthcall.report.figures.cohort import plot_cohort
    from depthcall.report.figures.saving import write_figure
    from depthcall.report.page.writing import save_page

    save_page(made, folder / _REPORT)
    write_figure(plot_cohort(made), folder / "cohort.pdf", ".pdf")
