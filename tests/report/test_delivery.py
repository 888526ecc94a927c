"""What a run says of itself: the summary, the notebook's view, and the report as a file."""

import os
import re
from dataclasses import replace

import polars as pl
import pytest

from depthcall import open_run, write_report
from depthcall.report.page import packing
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.colouring import ABSOLUTE
from depthcall.report.views.heatmap import Heatmap
from depthcall.runs.wording import bases
from support.odd_runs import flat_phage, no_clones, two_windows
from support.running import depthcall
from support.runs import bulk_run, cell_counts, cell_run, named
from support.shown_runs import human_tumour


@pytest.fixture
def counts(tmp_path):
    cell_counts()[:, :11].write_parquet(tmp_path / "tumour.parquet")
    return tmp_path / "tumour.parquet"


def test_a_run_prints_its_summary_and_writes_the_report_that_its_folder_gives(counts, tmp_path):
    printed = depthcall("cells", counts, "-o", tmp_path / "run", "--threads", 1).stdout
    assert "Read     6 cells from tumour.parquet" in printed
    assert f"Report   {tmp_path / 'run' / 'report.html'}" in printed
    write_report(open_run(tmp_path / "run"), tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "run" / "report.html").read_bytes()


def test_no_report_loads_nothing_that_draws(counts, tmp_path):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = depthcall("cells", counts, "-o", tmp_path / "run", "--no-report", env=environment)
    assert "depthcall.runs" in result.stderr
    assert not re.search(r"jinja2|matplotlib|depthcall\.report", result.stderr)
    assert "Ploidy" in result.stdout
    assert "Report" not in result.stdout
    assert not (tmp_path / "run" / "report.html").exists()


def test_the_summary_of_cells_counts_clones_and_flags():
    run = cell_run()
    summary = run.summary()
    assert summary["Clones"].startswith(f"{run.clones['clone'].max()} ({(run.cells['clone'] == 1).sum()}, ")
    assert "1 too few reads" in summary["Flagged"]
    assert (no_clones().summary()["Clones"], no_clones().summary()["Flagged"]) == (
        "none",
        "41 cells: 41 uneven",
    )


def test_the_summary_of_bulk_counts_events():
    losses = bulk_run().events.filter(pl.col("copy_number") < pl.col("baseline"))
    assert f"{len(losses)} loss" in bulk_run().summary()["Events"]
    assert two_windows().summary()["Events"].startswith("1 loss over 6 kb;")
    assert flat_phage().summary()["Events"].startswith("none;")


@pytest.mark.parametrize(("score", "is_said"), [(19, True), (20, False)])
def test_the_summary_of_bulk_says_how_many_events_are_unsure(score, is_said):
    run = replace(two_windows(), segments=two_windows().segments.with_columns(event_confidence=score))
    assert ("1 of 1 scored under 20" in run.summary()["Events"]) == is_said


@pytest.mark.parametrize(("fraction", "is_said"), [(1.0, True), (0.0, False)])
def test_a_sample_with_no_tumour_is_not_called_pure(fraction, is_said):
    run = bulk_run()
    fitted = run.info["fitted"] | {"purity": 1.0, "tumour_fraction": fraction}
    assert ("purity" in replace(run, info=run.info | {"fitted": fitted}).summary()["Ploidy"]) == is_said


@pytest.mark.parametrize(
    ("count", "words"), [(0, "0 bp"), (999, "999 bp"), (999_999, "1 Mb"), (3.14e9, "3.14 Gb")]
)
def test_lengths_in_words(count, words):
    assert bases(count) == words


@pytest.mark.parametrize("make", [cell_run, bulk_run])
def test_a_notebook_shows_the_summary_with_names_as_text(make):
    shown = named(make(), "<b>x")._repr_html_()
    assert "&lt;b&gt;x" in shown
    assert make().summary()["Ploidy"] in shown
    assert f".segments ({len(make().segments):,})" in shown


def test_a_cohort_has_a_report_and_a_figure(tmp_path):
    for name in "ab":
        named(human_tumour(), name).write(tmp_path / name)
    printed = depthcall("cohort", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "cohort").stdout
    assert f"Report   {tmp_path / 'cohort' / 'report.html'}" in printed
    assert "copy number of a cohort" in (tmp_path / "cohort" / "report.html").read_text("utf-8")
    assert (tmp_path / "cohort" / "cohort.pdf").read_bytes().startswith(b"%PDF")


def test_calls_that_would_outgrow_the_page_lose_their_details_and_then_their_exact_ends(monkeypatch):
    calls = Heatmap.of_cells(cell_run(), GenomeAxis.of(cell_run())).calls

    def packed_within(characters):
        monkeypatch.setattr(packing, "_CALL_CHARACTERS", characters)
        packed = packing.pack_calls(calls, len(cell_run().cells), [ABSOLUTE])
        assert packing.characters(packed) <= characters
        return packed

    full = packed_within(10**6)
    plain = packed_within(packing.characters(full | {"details": {}}))
    assert "measured" in full["details"]
    assert plain == full | {"details": {}}
    assert packed_within(packing.characters(plain) - 100)["edges"] != full["edges"]
