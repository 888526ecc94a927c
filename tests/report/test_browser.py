"""The reports in a real browser, used as a reader uses them."""

import shutil
from dataclasses import replace
from functools import cache
from statistics import median_low

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from depthcall import Cohort, clone_differences, find_region, write_report
from depthcall.report.page import packing
from depthcall.report.page.cells import cell_content
from depthcall.report.views import palette
from depthcall.report.views.colouring import HAPLOTYPES, LOH, PLOIDY
from depthcall.report.views.rows import ordered_cells
from support.odd_runs import ODD_RUNS
from support.runs import EMPTY_CELL, ODD_NAMES, named
from support.shown_runs import cohort, gene_panel, human_tumour, labelled_cells

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium: apt-get install chromium")

SAMPLE = "</script></title><b>x $x$"
# The heatmap of `labelled_cells` in pixels: its first row, its height, and the middles of its first bars.
TOP, HEIGHT, CLONE_BAR, SAMPLE_BAR = 2, 440, 107, 141


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The one page of the browser, what it has complained of and asked for, and the report of each run."""
    folder = tmp_path_factory.mktemp("reports")

    @cache
    def report(run):
        path = folder / f"{report.cache_info().misses}.html"
        write_report(run if isinstance(run, Cohort) else named(run, SAMPLE), path)
        return path.as_uri()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(offline=True, viewport={"width": 1100, "height": 1100})
        complaints, requests = [], []
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        yield page, complaints, requests, report


@pytest.fixture
def opened(reader):
    """Opens a run's report. The test fails if the page complains, or asks for anything but itself."""
    page, complaints, requests, report = reader
    complaints.clear()
    requests.clear()
    wanted = []

    def open_report(run):
        wanted.append(report(run))
        page.goto(wanted[-1])
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    assert complaints == []
    assert requests == wanted


def column(page, table, title):
    titles = page.locator(f"#{table} thead tr:first-child th").all_text_contents()
    return page.locator(f"#{table} td:nth-child({titles.index(title) + 1})").all_text_contents()


def picture(page, canvas):
    return page.locator(canvas).evaluate("canvas => canvas.toDataURL()")


def colour_at(page, canvas, x, y):
    script = """(canvas, [x, y]) => {
        const density = canvas.width / canvas.clientWidth;
        return [...canvas.getContext("2d").getImageData(x * density, y * density, 1, 1).data];
    }"""
    return "#" + bytes(page.locator(canvas).evaluate(script, [x, y])[:3]).hex()


def has_colour(page, canvas, colour):
    script = """(canvas, wanted) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).includes(wanted);
    }"""
    return page.locator(canvas).evaluate(script, int.from_bytes(bytes.fromhex(colour[1:] + "ff"), "little"))


def go_to(page, text):
    page.fill("#locus", text)
    page.press("#locus", "Enter")
    return page.input_value("#locus")


def tip(page, canvas, x=600, y=60):
    page.hover(canvas, position={"x": x, "y": y})
    return page.inner_text("#tip")


def drag(page, canvas, start, end):
    source, target = ({"x": x, "y": y} for x, y in (start, end))
    page.drag_and_drop(canvas, canvas, source_position=source, target_position=target)


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path().read_text("utf-8").splitlines()


def cells_in_order():
    return labelled_cells().cells[ordered_cells(labelled_cells())[0]]


def height_of(row, rows=None):
    return TOP + HEIGHT * (row + 0.5) / (rows or len(labelled_cells().cells))


def copies_at(text, segments):
    """The copy numbers of `segments` at the locus that a tooltip's line gives."""
    chrom, base = text.split()[0].replace(",", "").split(":")
    return segments.filter(pl.lit(int(base)).is_between("start", "end", "right"), chrom=chrom)["copy_number"]


def test_cells_sort_and_keep_their_names(opened):
    cells = labelled_cells().cells
    page = opened(labelled_cells())
    assert page.title().startswith(SAMPLE)
    assert page.inner_text("h1").startswith(SAMPLE)
    assert set(ODD_NAMES) < set(column(page, "table", "Cell"))
    assert "<i>primary" in page.inner_text("#bar-keys")
    assert "$P2$" in page.inner_text("#bar-keys")
    assert page.locator("b:not(:empty), i:not(:empty)").count() == 0

    page.click("#table th:has-text('Reads')")
    assert column(page, "table", "Reads") == [f"{reads:,}" for reads in cells["reads"].sort()]
    for _direction in range(2):
        page.click("#table th :text-is('Ploidy')")
        assert column(page, "table", "Cell")[-1] == EMPTY_CELL
    assert column(page, "table", "Ploidy")[0] == f"{cells['ploidy'].max():.2f}"
    page.click(f"#table td:text-is('{EMPTY_CELL}')")
    assert page.inner_text("#profile-name") == EMPTY_CELL
    assert "too few reads" in page.inner_text("#profile-facts")


def test_the_tables_filters_choose_the_heatmaps_rows(opened):
    cells, page = cells_in_order(), opened(labelled_cells())

    def check(*conditions):
        kept = cells.filter(*conditions)["cell"].to_list()
        assert column(page, "table", "Cell") == kept
        assert tip(page, "#heatmap", y=height_of(len(kept) - 1, len(kept))).startswith(f"{kept[-1]}\n")

    size, is_clean = pl.col("size"), ~pl.col("is_noisy")
    page.check("#table :text('Hide flagged')")
    check(is_clean)
    page.get_by_label("Filter by plate").select_option("P1")
    is_chosen = is_clean & (pl.col("plate") == "P1")
    for text, condition in ((">=20", size >= 20), ("< 20", size < 20), ("12-15", size.is_between(12, 15))):
        page.get_by_label("Filter by size").fill(text)
        check(is_chosen, condition)
    page.get_by_label("Filter by size").fill("")
    page.fill("#table [type=search]", "<B>")
    assert column(page, "table", "Cell") == ["<b>x"]
    page.fill("#table [type=search]", "no such cell")
    assert page.inner_text("#row-count").startswith("0 of 41 cells")
    page.click("#heatmap")

    page.fill("#table [type=search]", "")
    page.select_option("#order", "size")
    page.click("#heatmap", position={"x": 600, "y": TOP + HEIGHT - 2})
    assert page.inner_text("#profile-name") == cells.filter(is_chosen).sort("size")["cell"][-1]


def test_a_rows_tooltip_and_colours_are_its_call(opened):
    run, page = labelled_cells(), opened(labelled_cells())
    before, point = picture(page, "#profile"), {"x": 400, "y": height_of(18)}
    page.click("#heatmap", position=point)
    name, locus, call, measured, confidence, *_ = page.inner_text("#tip").split("\n")
    assert name == cells_in_order()["cell"][18]
    assert name == page.inner_text("#profile-name") == page.inner_text("#table .chosen td")
    assert picture(page, "#profile") != before

    chrom, base = locus.replace(",", "").split(":")
    segment = run.relative_segments().filter(
        pl.lit(int(base)).is_between("start", "end", "right"), cell=name, chrom=chrom
    )
    row = segment.row(0, named=True)
    assert call.startswith(f"copy number {row['copy_number']}, ")
    assert call.endswith(f"A {row['a_copy_number']} and B {row['b_copy_number']}")
    assert float(measured.removeprefix("measured ")) == pytest.approx(row["fractional_copy_number"], abs=0.01)
    assert confidence.split(",")[0] == f"confidence {row['confidence']}"
    assert colour_at(page, "#heatmap", **point) == palette.COPY_NUMBERS[row["copy_number"]]
    for colouring in (PLOIDY, LOH, HAPLOTYPES):
        page.select_option("#colouring", colouring.name)
        label, colour = list(colouring.key.items())[segment.select(colouring.group).item()]
        assert colour_at(page, "#heatmap", **point) == colour
        assert label in page.inner_text("#key")


def test_clones_branches_and_groups_are_selected_pooled_and_downloaded(opened):
    run, cells, page = labelled_cells(), cells_in_order(), opened(labelled_cells())
    clone = cells.filter(clone=cells["clone"][0])
    page.click("#heatmap", position={"x": CLONE_BAR, "y": height_of(0)})
    assert page.inner_text("#profile-name") == f"Clone {clone['clone'][0]} · {len(clone)} cells"
    assert downloaded(page) == clone["cell"].to_list()
    locus, call, *_ = tip(page, "#profile").split("\n")
    assert call.startswith(
        f"copy number {copies_at(locus, run.clones.filter(clone=clone['clone'][0])).item()}"
    )

    page.click("#heatmap", position={"x": 2, "y": height_of(20)})
    assert page.inner_text("#profile-name") == f"Branch · {len(cells)} cells"
    for x in (300, 600, 900):
        locus, call, *_ = tip(page, "#profile", x).split("\n")
        assert call.startswith(f"copy number {median_low(copies_at(locus, run.segments).drop_nulls())}")

    primary = cells.filter(sample="<i>primary")
    page.click("#shares button >> nth=0")
    assert downloaded(page) == primary.filter(clone=primary["clone"].min())["cell"].to_list()
    x = SAMPLE_BAR + 17 * (cells["is_normal"].fill_null(False).n_unique() > 1)
    page.click("#heatmap", position={"x": x, "y": height_of(cells["sample"].index_of("<i>primary"))})
    assert downloaded(page) == primary["cell"].to_list()

    drag(page, "#heatmap", (CLONE_BAR, height_of(3)), (CLONE_BAR, height_of(6)))
    for row in (4, 30):
        page.click("#heatmap", position={"x": 600, "y": height_of(row)}, modifiers=["Shift"])
    assert downloaded(page) == cells["cell"].gather([3, 5, 6, 30]).to_list()


def test_rows_and_all_pictures_of_cells_zoom(opened):
    cells, page = cells_in_order(), opened(labelled_cells())
    canvases = ["#heatmap", "#profile", "#clones canvas >> nth=0"]
    whole = [picture(page, canvas) for canvas in canvases]
    page.click("#profile", position={"x": 960, "y": 195})
    assert page.input_value("#locus") == "chr4:1-20,030,000"
    page.select_option("#contig", label="chr2")
    assert page.input_value("#locus") == "chr2:1-30,000,000"
    assert not set(whole) & {picture(page, canvas) for canvas in canvases}
    drag(page, "#heatmap", (400, 50), (700, 60))
    first, last = map(int, page.input_value("#locus").removeprefix("chr2:").replace(",", "").split("-"))
    assert 5_000_000 < first < last < 20_000_000
    page.click("#reset")
    assert [picture(page, canvas) for canvas in canvases] == whole

    drag(page, "#heatmap", (600, height_of(10)), (605, height_of(19)))
    assert tip(page, "#heatmap", y=height_of(9, 10)).startswith(f"{cells['cell'][19]}\n")
    page.click("#select-shown")
    page.click("#all-rows")
    assert page.inner_text("#row-count") == "41 cells, 10 selected"
    page.click("#zoom-rows")
    assert page.inner_text("#row-count") == "10 of 41 cells, 10 selected"

    assert len(column(page, "differences", "Change")) == len(clone_differences(labelled_cells()))
    page.click("#differences tbody tr")
    assert page.input_value("#locus").startswith(column(page, "differences", "Contig")[0] + ":")


def test_a_point_of_a_chart_picks_its_cell_or_solution(opened):
    def click_point(page, canvas, colour):
        """The middle of the lowest point of that colour, which is not the legend's."""
        script = """(canvas, wanted) => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const isWanted = (_, at) =>
                at % 4 === 0 && wanted.every((part, k) => Math.abs(data[at + k] - part) < 3);
            const pixel = data.findLastIndex(isWanted) / 4;
            return { x: (pixel % canvas.width) / 2, y: pixel / canvas.width / 2 - 2 };
        }"""
        page.click(canvas, position=page.locator(canvas).evaluate(script, colour))

    run, page = labelled_cells(), opened(labelled_cells())
    translucent = [round(255 - 0.6 * (255 - part)) for part in bytes.fromhex(palette.ACCENT[1:])]
    click_point(page, "[aria-label='Depth and noise']", translucent)
    passed = run.cells.filter(~pl.col("is_noisy"))
    chosen = passed.filter(cell=page.inner_text("#profile-name"))
    assert chosen["dimapd"].item() < passed["dimapd"].min() + 0.05

    page = opened(replace(human_tumour(), surface=None))
    page.click("#solutions tbody tr >> nth=1")
    click_point(page, "[aria-label='Purity and ploidy']", list(bytes.fromhex(palette.GAIN[1:])))
    assert page.is_hidden("#other-solution")


def test_calls_that_would_outgrow_the_page_keep_their_copy_numbers(opened, monkeypatch):
    exact = cell_content(labelled_cells())["heatmap"]["calls"] | {"details": {}}
    monkeypatch.setattr(packing, "_CALL_CHARACTERS", packing.characters(exact) - 1)
    run = named(labelled_cells(), "coarse")
    name, locus, call, size = tip(opened(run), "#heatmap", 400, height_of(18)).split("\n")
    assert call.startswith(f"copy number {copies_at(locus, run.segments.filter(cell=name)).item()}")
    assert size.endswith(" long")


def test_the_box_takes_a_locus_a_gene_or_a_cytoband(opened):
    run, page = human_tumour(), opened(human_tumour())
    for text in ("9", "chr9:1,001-2,000", "9:5000000", "cdkn2a", "<b>$x$", "9p21", "chr9p21.3-p13.1", "10q"):
        chrom, start, end = find_region(text, run.contigs, run.annotation)
        assert go_to(page, text) == f"{chrom}:{start + 1:,}-{end:,}"
    assert go_to(page, "1:20-30Mb") == "chr1:20,000,000-30,000,000"
    for text in ("MYC", "9p99", "chr1:9-3"):
        go_to(page, text)
        assert "Nothing here" in page.inner_text("#not-found")
    page.fill("#locus", "pt")
    assert page.locator("#suggestions option").all_text_contents() == ["PTEN"]

    go_to(page, "chr9:60,000,001-70,000,000")
    for button, locus in (
        ("pan-right", "chr9:65,000,001-75,000,000"),
        ("zoom-out", "chr9:55,000,001-85,000,000"),
        ("zoom-in", "chr9:65,000,001-75,000,000"),
        ("pan-left", "chr9:60,000,001-70,000,000"),
        ("zoom-out", "chr9:50,000,001-80,000,000"),
        ("zoom-out", "chr9:20,000,001-110,000,000"),
        ("zoom-out", "chr9:1-138,394,717"),
    ):
        page.click(f"#{button}")
        assert page.input_value("#locus") == locus

    gene = go_to(page, "CDKN2A")
    assert tip(page, "#landmarks", 527, 53) == "9p21.3"
    page.click("#landmarks", position={"x": 527, "y": 53})
    assert page.input_value("#locus") == go_to(page, "9p21.3")
    go_to(page, "chr9:21,900,001-22,060,000")
    page.click("#landmarks", position={"x": 530, "y": 38})
    assert page.input_value("#locus") == gene


def test_events_filter_and_zoom_and_their_tooltips_tell_all(opened):
    page = opened(human_tumour())
    assert page.locator("#chromosomes canvas").count() == 4
    assert has_colour(page, "#profile", palette.SUBCLONAL)
    assert has_colour(page, "#profile", palette.faded(palette.COPY_NUMBERS[7]))
    assert has_colour(page, "#alleles", palette.ALLELES)
    assert column(page, "events", "Change") == ["gain", "gain", "loss", "gain", "LOH", "loss", "gain", "gain"]
    assert "1 to 2" in column(page, "events", "95% interval")

    page.fill("#events [type=search]", "chr1")
    assert column(page, "events", "Filter") == ["centromere", "PASS"]
    page.check("#events :text('Only PASS')")
    assert column(page, "events", "Copies") == ["3"]
    page.fill("#events [type=search]", "")
    assert column(page, "events", "Copies") == ["3", "0", "2", "2", "19", "30"]

    page.click("#events td:text-is('CDKN2A')")
    assert page.input_value("#locus") == "chr9:19,000,001-25,000,000"
    _, call, measured, *rest = tip(page, "#profile", 527).split("\n")
    assert call == "copy number 0, major 0 and minor 0"
    assert measured.startswith("measured 0.00, log2 ratio -2.3")
    assert rest == ["confidence 60, event confidence 50", "2 Mb long, 9p21.3", "CDKN2A"]
    for text, words in (
        ("9q34", "subclonal, in 40% of tumour cells"),
        ("1:121-124Mb", "filtered: centromere"),
    ):
        go_to(page, text)
        assert words in tip(page, "#alleles")
    page.click("#chromosomes h3:text-is('chr10')")
    assert page.input_value("#locus").startswith("chr10:")


def test_another_solution_shows_its_fit(opened):
    page = opened(human_tumour())
    canvases = ["#profile", "#charts canvas >> nth=0"]
    go_to(page, "1q32")
    used = [picture(page, canvas) for canvas in canvases]
    page.click("#solutions tbody tr >> nth=1")
    assert "--solution 2" in page.inner_text("#other-solution")
    assert "copy number 6, major 4 and minor 2\nmeasured 6.00" in tip(page, "#profile")
    assert not set(used) & {picture(page, canvas) for canvas in canvases}
    page.click("#used-solution")
    assert [picture(page, canvas) for canvas in canvases] == used
    assert page.is_hidden("#other-solution")
    page.select_option("#unit", "log2")
    assert picture(page, "#profile") != used[0]


def test_a_low_fraction_opens_as_log2_ratios(opened):
    assert opened(human_tumour(0.05)).input_value("#unit") == "log2"


def test_a_panel_shows_a_gene_exon_by_exon(opened):
    page = opened(gene_panel())
    assert has_colour(page, "#exons", palette.SPREAD)
    assert column(page, "target-genes", "Too poor") == ["0", "1", "0"]
    assert column(page, "poor-targets", "Name") == ["PTEN_exon3"]
    page.click("#target-genes td:text-is('BCR')")
    assert page.inner_text("#exons-name") == "BCR · 8 targets"
    go_to(page, "PTEN")
    assert tip(page, "#exons", 100).startswith(
        "PTEN_exon1\n300 reads, 500 expected\nlog2 ratio -0.74, normals -0.20 to 0.15"
    )
    assert tip(page, "#exons", 350).endswith("too poor to call")
    assert go_to(page, "chr10:87,865,625-87,869,774") == "chr10:87,865,625-87,869,774"
    assert "73.8 Mb long" in tip(page, "#profile")
    page.click("#reset")
    page.click("#poor-targets tbody tr")
    assert page.inner_text("#exons-name").startswith("PTEN")


def test_a_cohorts_frequencies_follow_the_filters(opened):
    page = opened(cohort())
    assert column(page, "table", "Sample") == ["a", "<b>b", "c", "d"]
    page.click("#arms td:text-is('1q')")
    assert "gained in 3 and lost in 0 of 4 samples" in tip(page, "#frequencies")
    assert has_colour(page, "#frequencies", palette.GAIN)
    assert colour_at(page, "#heatmap", 600, 10) == PLOIDY.key["gain"]
    page.get_by_label("Filter by site").select_option("skin")
    assert "gained in 0 and lost in 0 of 1 sample" in tip(page, "#frequencies")
    page.click("#heatmap", position={"x": 600, "y": 10})
    assert downloaded(page) == ["<b>b"]
    page.click("#genes td:text-is('CDKN2A')")
    assert tip(page, "#frequencies", 560).endswith("lost in 1 of 1 sample with a call\nCDKN2A")


@pytest.mark.parametrize("make", ODD_RUNS)
def test_runs_of_odd_shapes_open_and_zoom(opened, make):
    page = opened(make())
    whole = picture(page, "#profile")
    drag(page, "#profile", (400, 50), (410, 50))
    assert picture(page, "#profile") != whole
