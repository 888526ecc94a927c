"""What the two calling commands share: their common options, and how a run is delivered."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from depthcall.cli.help import Expert
from depthcall.cli.label_options import genes_option
from depthcall.cli.terminal import say

if TYPE_CHECKING:
    from depthcall.runs.bulk import BulkRun
    from depthcall.runs.cells import CellRun

_REPORT = "report.html"
_OPTIONS = (
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        required=True,
        metavar="RUN",
        help="Folder to write.",
    ),
    click.option(
        "--ploidy-range",
        cls=Expert,
        type=float,
        nargs=2,
        metavar="LOW HIGH",
        help="Mean copy numbers to allow.  [default: 1 8]",
    ),
    click.option(
        "--name", metavar="TEXT", help="The sample's name.  [default: its column, its reads' SM, or its file]"
    ),
    click.option(
        "--sex",
        type=click.Choice(["female", "male"], case_sensitive=False),
        help="The sample's sex.  [default: inferred]",
    ),
    genes_option,
    click.option(
        "--exclude", type=click.Path(path_type=Path), metavar="BED", help="Regions to leave uncalled."
    ),
    click.option(
        "--as-published",
        cls=Expert,
        is_flag=True,
        help="Use the published method, with none of the additions.",
    ),
    click.option("--no-report", cls=Expert, is_flag=True, help="Do not write report.html."),
)


def caller_options(body: Callable[..., None]) -> Callable[..., None]:
    """Add the options that ``cells`` and ``bulk`` share."""
    for option in reversed(_OPTIONS):
        body = option(body)
    return body


def deliver(run: "CellRun | BulkRun", output: Path, *, force: bool, no_report: bool) -> None:
    """Write the run folder, and print its summary."""
    from depthcall.export.defaults import write_default_exports

    def add_files(run: "CellRun | BulkRun", folder: Path) -> None:
        write_default_exports(run, folder)
        if not no_report:
            from depthcall.report.page.writing import save_page

            save_page(run, folder / _REPORT)

    run.write(output, force=force, extras=add_files)
    lines = (
        run.summary() | {"Results": str(output)} | ({} if no_report else {"Report": str(output / _REPORT)})
    )
    say("\n".join(f"{heading:<9}{text}" for heading, text in lines.items()))
