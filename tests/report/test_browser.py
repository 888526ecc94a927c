"""The reports in a real browser, used as a reader uses them."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from depthcall import write_report
from depthcall.report.views import palette
from depthcall.report.views.heatmap import Rows
from support.odd_runs import ODD_RUNS
from support.runs import EMPTY_CELL, ODD_NAMES, bulk_run, cell_run, named

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium: apt-get install chromium")

SAMPLE = "</script></title><b>x $x$"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's report. The test fails if the page complains, or asks for anything but itself."""
    page, path = browser.new_page(offline=True), tmp_path / "report.html"
    complaints, requests = [], []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(run):
        write_report(named(run, SAMPLE), path)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert complaints == []
    assert requests == [path.as_uri()]


def column(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})").all_text_contents()


def picture(page, canvas):
    return page.locator(canvas).evaluate("canvas => canvas.toDataURL()")


def colour_at(page, canvas, x, y):
    script = """(canvas, [x, y]) => {
        const density = canvas.width / canvas.clientWidth;
        return [...canvas.getContext("2d").getImageData(x * density, y * density, 1, 1).data];
    }"""
    return "#" + bytes(page.locator(canvas).evaluate(script, [x, y])[:3]).hex()


def test_cells_sort_filter_and_keep_their_names(opened):
    cells = cell_run().cells
    page = opened(cell_run())
    assert page.title().startswith(SAMPLE)
    assert page.inner_text("h1").startswith(SAMPLE)
    assert column(page, "cells", 1)[: len(ODD_NAMES)] == ODD_NAMES
    assert page.locator("b").count() == 0

    page.click("#cells th:has-text('Reads')")
    assert column(page, "cells", 5) == [f"{reads:,}" for reads in cells["reads"].sort()]
    for _direction in range(2):
        page.click("#cells th :text-is('Ploidy')")
        assert column(page, "cells", 1)[-1] == EMPTY_CELL
    assert column(page, "cells", 3)[0] == f"{cells['ploidy'].max():.2f}"

    page.fill("#cells input", "<B>")
    assert column(page, "cells", 1) == ["<b>x"]


def test_a_cell_is_picked_in_the_table_or_the_heatmap(opened):
    run = cell_run()
    page = opened(run)
    before = picture(page, "#profile")
    page.click(f"#cells td:text-is('{EMPTY_CELL}')")
    assert page.inner_text("#cell-name") == EMPTY_CELL
    assert "too few reads" in page.inner_text("#cell-facts")
    assert picture(page, "#profile") != before

    point = {"x": 400, "y": 205}
    page.click("#heatmap", position=point)
    name, locus, call = page.inner_text("#tip").split("\n")
    assert name == page.inner_text("#cell-name") == page.inner_text("#cells .chosen td")
    assert 10 < Rows.of(run).order.tolist().index(run.cells["cell"].index_of(name)) < 30
    chrom, base = locus.replace(",", "").split(":")
    holds = pl.lit(int(base)).is_between("start", "end", "right")
    copies = run.segments.filter(holds, cell=name, chrom=chrom)["copy_number"].item()
    assert call == f"copy number {copies}"
    assert colour_at(page, "#heatmap", **point) == palette.COPY_NUMBERS[copies]


def test_all_pictures_of_cells_zoom_together(opened):
    page = opened(cell_run())
    canvases = ["#heatmap", "#profile", "#clones canvas >> nth=0"]
    whole = [picture(page, canvas) for canvas in canvases]
    page.select_option("#contig", label="chr2")
    assert page.inner_text("#region") == "chr2:1-30,000,000"
    assert not set(whole) & {picture(page, canvas) for canvas in canvases}

    heatmap = page.locator("#heatmap")
    heatmap.drag_to(heatmap, source_position={"x": 400, "y": 50}, target_position={"x": 700, "y": 50})
    first, last = map(int, page.inner_text("#region").removeprefix("chr2:").replace(",", "").split("-"))
    assert 5_000_000 < first < last < 20_000_000
    page.click("#reset")
    assert [picture(page, canvas) for canvas in canvases] == whole


def test_bulk_events_sort_and_zoom(opened):
    run = bulk_run()
    events = run.events.with_columns(length=pl.col("end") - pl.col("start")).sort("length")
    page = opened(run)
    assert page.locator("#chromosomes canvas").count() == len(run.contigs)
    assert len(column(page, "solutions", 1)) == len(run.solutions)

    whole = picture(page, "#profile")
    page.click("#events th:has-text('Length')")
    assert column(page, "events", 2) == [f"{start + 1:,}" for start in events["start"]]
    page.click("#events tbody tr")
    assert picture(page, "#profile") != whole
    page.hover("#profile")
    locus, call = page.inner_text("#tip").split("\n")
    assert (locus.split(":")[0], call) == (events["chrom"][0], f"copy number {events['copy_number'][0]}")

    page.click("#chromosomes h3:text-is('chr3')")
    assert page.inner_text("#region").startswith("chr3:")


@pytest.mark.parametrize("make", ODD_RUNS)
def test_runs_of_odd_shapes_open_and_zoom(opened, make):
    page = opened(make())
    whole, profile = picture(page, "#profile"), page.locator("#profile")
    profile.drag_to(profile, source_position={"x": 400, "y": 50}, target_position={"x": 410, "y": 50})
    assert picture(page, "#profile") != whole
