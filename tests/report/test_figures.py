"""The library's figures, and ``depthcall plot``."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.colors import to_hex

from depthcall import UsageError, plot_cell, plot_clones, plot_quality, plot_run
from depthcall.cli import main
from depthcall.report.figures.saving import save_figure
from depthcall.report.views import palette
from support.odd_runs import ODD_RUNS, no_clones, two_windows
from support.runs import EMPTY_CELL, bulk_run, cell_run, named

pytestmark = pytest.mark.filterwarnings("error")


def panels(figure):
    return {axes.get_label(): axes for axes in figure.axes}


def render(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure


def svg_texts(figure, folder):
    save_figure(figure, folder / "figure.svg", dpi=50, force=True)
    return [node.text for node in ElementTree.parse(folder / "figure.svg").findall(".//{*}text")]


def plot(*arguments):
    return CliRunner().invoke(main, ["plot", *map(str, arguments)])


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    cell_run().write(root / "cells")
    bulk_run().write(root / "bulk")
    return root


def test_the_heatmap_draws_two_copies_grey_and_no_calls_white():
    (image,) = panels(plot_run(cell_run()))["heatmap"].images
    copies = image.get_array()
    colours = image.to_rgba(copies)
    assert copies.shape[0] == len(cell_run().cells)
    assert to_hex(colours[(copies == 2).filled(False)][0]) == palette.COPY_NUMBERS[2]
    assert to_hex(colours[copies.mask][0]) == palette.NO_CALL


def test_a_region_is_drawn_at_its_own_bases():
    event = bulk_run().events.filter(pl.col("start") > 100_000).row(0, named=True)
    first, last = event["start"] - 100_000, event["end"]
    axes = panels(plot_run(bulk_run(), region=f"{event['chrom']}:{first + 1}-{last}"))["profile"]
    assert axes.get_xlim() == (first, last)
    (calls,) = [artist for artist in axes.collections if artist.get_label() == "calls"]
    level = event["copy_number"]
    np.testing.assert_array_equal(calls.get_segments()[-1], [[event["start"], level], [last, level]])


def test_each_clone_has_a_panel():
    clones = cell_run().clones["clone"].unique().sort()
    assert list(panels(render(plot_clones(cell_run())))) == [f"clone {clone}" for clone in clones]


@pytest.mark.parametrize("make", ODD_RUNS)
def test_runs_of_odd_shapes_are_drawn(make):
    assert {"heatmap", "profile"} & set(panels(render(plot_run(make()))))
    assert all(axes.has_data() for axes in render(plot_quality(make())).axes)


def test_a_cell_or_a_region_without_calls_is_an_empty_profile():
    gap = cell_run().bins.filter(~pl.col("is_usable")).row(0, named=True)
    region = f"{gap['chrom']}:{gap['start'] + 1}-{gap['end']}"
    for figure in (plot_cell(cell_run(), EMPTY_CELL), plot_cell(cell_run(), "cell10", region=region)):
        dots = render(figure).axes[0].collections[0]
        assert (dots.get_label(), len(dots.get_offsets())) == ("dots", 0)


@pytest.mark.parametrize("name", ["<b>x", "=1+1", r"$\x$"])
def test_names_stay_text(name, tmp_path):
    run = cell_run()
    rename = pl.col("cell").replace("cell10", name + "!")
    run = replace(run, cells=run.cells.with_columns(rename), segments=run.segments.with_columns(rename))
    for figure in (plot_cell(run, name + "!"), plot_run(named(bulk_run(), name + "!"))):
        assert any(text.startswith(f"{name}! · ") for text in svg_texts(figure, tmp_path))


def test_contig_names_stay_text(tmp_path):
    assert "$x$</script>" in svg_texts(plot_run(two_windows()), tmp_path)
    assert "Position on $x$</script> (kb)" in svg_texts(
        plot_run(two_windows(), region="$x$</script>"), tmp_path
    )


def test_figures_follow_the_users_style_and_leave_it_alone(tmp_path):
    with mpl.rc_context({"font.family": "serif"}):
        before = mpl.rcParams.copy()
        figure = plot_run(bulk_run())
        save_figure(figure, tmp_path / "figure.pdf", dpi=50, force=False)
        assert mpl.rcParams.copy() == before
    assert figure.axes[0].yaxis.label.get_fontfamily() == ["serif"]
    assert figure.canvas.manager is None
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_run_without_clones_says_so():
    with pytest.raises(UsageError, match="no clones"):
        plot_clones(no_clones())


@pytest.mark.parametrize(
    ("kind", "name", "options", "magic"),
    [
        ("cells", "a.PNG", ["--region", "chr2"], b"\x89PNG"),
        ("cells", "a.svg", ["--cell", "=1+1"], b"<?xml"),
        ("bulk", "a.pdf", ["--quality"], b"%PDF"),
        ("bulk", "a.html", [], b"<!doctype html>"),
    ],
)
def test_the_command_writes_the_same_bytes_again(folders, tmp_path, kind, name, options, magic):
    arguments = [folders / kind, "-o", tmp_path / name, "--dpi", 50, *options]
    assert plot(*arguments).exit_code == 0
    first = (tmp_path / name).read_bytes()
    assert first.startswith(magic)
    assert "already exists" in plot(*arguments).stderr
    assert plot(*arguments, "--force").exit_code == 0
    assert (tmp_path / name).read_bytes() == first


@pytest.mark.parametrize(
    ("kind", "name", "options", "cause"),
    [
        ("cells", "a.tiff", [], "no known format"),
        ("cells", "a.png", ["--cell", "nobody"], 'no cell "nobody"'),
        ("cells", "a.png", ["--cell", "cell10", "--clones"], "separate figures"),
        ("cells", "a.png", ["--quality", "--region", "chr1"], "whole genome"),
        ("cells", "a.html", ["--region", "chr1"], "whole run"),
        ("bulk", "a.png", ["--cell", "cell10"], "bulk run"),
        ("bulk", "a.png", ["--region", "chr9"], "no contig"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(folders, tmp_path, kind, name, options, cause):
    result = plot(folders / kind, "-o", tmp_path / name, *options)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr
