"""Writes the report."""

from pathlib import Path
from typing import Any

import jinja2

from depthcall import _core
from depthcall.cohort.result import Cohort
from depthcall.report.page.bulk import MOST_POOR_TARGETS, bulk_content
from depthcall.report.page.cells import cell_content
from depthcall.report.page.cohort import cohort_content
from depthcall.report.views import palette
from depthcall.report.views.profiles import MAX_DRAWN_CLONES
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.staging import PathLike, guards_inputs, staged_file


@guards_inputs(output="path")
def write_report(run: CellRun | BulkRun | Cohort, path: PathLike, *, force: bool = False) -> None:
    """Write a run's or a cohort's report, as one HTML file that needs no network. `force` replaces a file."""
    with staged_file(path, force=force) as scratch:
        save_page(run, scratch)


def save_page(run: CellRun | BulkRun | Cohort, path: Path) -> None:
    """Write the report straight to `path`, which the caller has staged."""
    if isinstance(run, Cohort):
        _render("cohort", path, cohort_content(run), title="Cohort", summary=run.summary(), notes=[])
        return
    content = cell_content(run) if isinstance(run, CellRun) else bulk_content(run)
    facts = {"title": run.info["sample"], "summary": run.summary(), "notes": run.info["notes"]}
    _render(run.kind, path, content, run=run, **facts)


def _render(kind: str, path: Path, content: dict[str, Any], **values: Any) -> None:
    assets = jinja2.PackageLoader(__package__, "assets")
    templates = jinja2.Environment(
        loader=assets,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    page = templates.get_template(f"{kind}.html").render(
        content=content,
        source=lambda name: assets.get_source(templates, name)[0],
        version=_core.__version__,
        palette=palette,
        most_clones=MAX_DRAWN_CLONES,
        most_poor_targets=MOST_POOR_TARGETS,
        **values,
    )
    # A file's name need not be valid text.
    path.write_bytes(page.encode(errors="replace"))
