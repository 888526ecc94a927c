"""Writes the report."""

from pathlib import Path

import jinja2

from depthcall import _core
from depthcall.report.page.content import bulk_content, cell_content
from depthcall.report.views import palette
from depthcall.report.views.profiles import MAX_DRAWN_CLONES
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.staging import PathLike, guards_inputs, staged_file


@guards_inputs(output="path")
def write_report(run: CellRun | BulkRun, path: PathLike, *, force: bool = False) -> None:
    """Write the run's report, as one HTML file that needs no network. `force` replaces an earlier file."""
    with staged_file(path, force=force) as scratch:
        save_page(run, scratch)


def save_page(run: CellRun | BulkRun, path: Path) -> None:
    """Write the report straight to `path`, which the caller has staged."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    page = templates.get_template(f"{run.kind}.html").render(
        run=run,
        version=_core.__version__,
        palette=palette,
        most_clones=MAX_DRAWN_CLONES,
        blobs=cell_content(run) if isinstance(run, CellRun) else bulk_content(run),
    )
    # A file's name need not be valid text.
    path.write_bytes(page.encode(errors="replace"))
