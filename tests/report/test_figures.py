"""The library's figures, and ``depthcall plot``."""

import io
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.colors import to_hex

from depthcall import (
    UsageError,
    clone_shares,
    clone_tree,
    plot_cell,
    plot_clones,
    plot_cohort,
    plot_exons,
    plot_quality,
    plot_run,
    plot_samples,
    plot_tree,
    write_report,
)
from depthcall.cli import main
from depthcall.report.figures.saving import save_figure
from depthcall.report.views import palette
from depthcall.report.views.colouring import LOH
from support.made_runs import bulk_run_of, segment
from support.odd_runs import ODD_RUNS, no_clones, two_windows
from support.runs import EMPTY_CELL, bulk_run, cell_run, named
from support.shown_runs import cohort, gene_panel, human_tumour, labelled_cells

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
    gene_panel().write(root / "panel")
    bulk_run().write(root / "bulk")
    return root


def test_the_heatmap_draws_two_copies_grey_and_no_calls_white():
    (image,) = panels(plot_run(cell_run()))["heatmap"].images
    copies = image.get_array()
    colours = image.to_rgba(copies)
    assert copies.shape[0] == len(cell_run().cells)
    assert to_hex(colours[copies == 2][0]) == palette.COPY_NUMBERS[2]
    assert to_hex(colours[-1, 0]) == palette.NO_CALL


def test_the_heatmap_has_the_bars_and_the_legend_asked_for(tmp_path):
    figure = plot_run(labelled_cells(), annotate="plate,size", order_by="sample", colour_by="haplotypes")
    assert {"tree", "clone", "flag", "plate", "size", "sample", "heatmap"} <= set(panels(figure))
    assert {"$P2$", "<i>primary", "only A"} < set(svg_texts(figure, tmp_path))


def test_a_users_column_may_have_any_name(tmp_path):
    names, rows = ["row", "left", "heatmap"], np.arange(len(cell_run().cells))
    metadata = {"cell": cell_run().cells["cell"], **dict.fromkeys(names, rows % 9 / 2)}
    run = cell_run().with_metadata(pl.DataFrame(metadata))
    write_report(run, tmp_path / "report.html")
    assert set(names) < set(svg_texts(plot_run(run, order_by=names), tmp_path))


def test_a_triangle_has_the_number_of_the_highest_call_and_a_zoom_shows_them_all():
    axes = render(plot_run(human_tumour())).axes[0]
    assert [text.get_text() for text in axes.texts if text.get_visible()] == ["30", "7"]
    zoomed = panels(render(plot_run(human_tumour(), region="BCR")))
    assert zoomed["profile"].get_ylim()[1] > 30
    assert [text.get_text() for text in zoomed["profile"].texts] == ["BCR"]
    assert [text.get_text() for text in zoomed["cytobands"].texts] == ["q11.22", "q11.23"]


def test_labels_do_not_overprint_at_one_columns_width():
    lengths = np.linspace(250, 50, 24).astype(int) * 10**6
    rows = [segment(f"chr{number}", 0, length, 2) for number, length in enumerate(lengths, 1)]
    run = replace(human_tumour(), segments=bulk_run_of(*rows).segments, contigs=bulk_run_of(*rows).contigs)
    figure = plot_run(replace(run, alleles=None))
    counts = []
    for width in (11, 3.4):
        figure.set_size_inches(width, 2.5)
        labels = render(figure).axes[0].get_xticklabels()
        for first, second in combinations(labels, 2):
            is_same_line = first.get_text().count("\n") == second.get_text().count("\n")
            assert not (is_same_line and first.get_window_extent().overlaps(second.get_window_extent()))
        counts.append(len(labels))
    assert counts[0] == 24 > counts[1] > 8


def test_a_tumour_shows_its_alleles_and_its_kinds_of_call():
    drawn = panels(render(plot_run(human_tumour(), label="pten,<b>$x$")))
    levels = {
        (name, artist.get_label()): {round(line[0, 1], 2) for line in artist.get_segments()}
        for name in ("profile", "alleles")
        for artist in drawn[name].collections
        if artist.get_label() in ("calls", "subclonal")
    }
    assert levels["profile", "calls"] == {0, 1, 2, 3}
    assert levels["profile", "subclonal"] == {2.4}
    assert {0.1, 0.5, 0.9} < levels["alleles", "calls"]
    assert {"PTEN", "<b>$x$"} < {text.get_text() for text in drawn["profile"].texts}


def test_a_low_fraction_is_drawn_as_log2_ratios():
    axes = panels(plot_run(human_tumour(0.05)))["profile"]
    assert (axes.get_ylabel(), axes.get_ylim()[1] < 0.3) == ("log2 ratio", True)
    assert panels(plot_run(human_tumour(0.05), log2=False))["profile"].get_ylabel() == "Copy number"


def test_the_surface_is_darkest_at_the_best_fit():
    (tiles, *_) = panels(plot_quality(human_tumour()))["Purity and ploidy"].collections
    row, column = np.unravel_index(tiles.get_array().argmax(), tiles.get_array().shape)
    corners = tiles.get_coordinates()[row : row + 2, column : column + 2]
    assert corners.mean(axis=(0, 1)).tolist() == pytest.approx([2.2, 0.8])


def test_a_genes_targets_stand_over_the_normals_spread():
    axes = render(plot_exons(gene_panel(), "pten")).axes[0]
    (dots,) = [artist for artist in axes.collections if artist.get_label() == "dots"]
    assert dots.get_offsets()[:, 0].tolist() == [1, 2, 4, 5, 6, 7, 8]
    np.testing.assert_allclose(dots.get_offsets()[:, 1], np.log2(0.6))
    assert [bar.get_y() for bar in axes.patches] == [-0.2] * 8


def test_the_tree_has_a_row_for_each_node_and_the_samples_their_shares():
    run = labelled_cells()
    drawn = panels(render(plot_tree(run)))
    assert len(drawn["tree"].texts) == len(clone_tree(run)) == len(drawn["changes"].texts) + 1
    widths = [bar.get_width() for bar in render(plot_samples(run)).axes[0].patches]
    assert widths == pytest.approx(clone_shares(run).sort("clone", maintain_order=True)["share"].to_list())


def test_a_cohorts_frequencies_stand_over_its_heatmap():
    drawn = panels(render(plot_cohort(cohort(), region="1q32", order_by="site")))
    assert [patch.get_data().values.max() for patch in drawn["frequencies"].patches] == pytest.approx(
        [0.75, 0]
    )
    assert [label.get_text() for label in drawn["heatmap"].get_yticklabels()] == ["a", "c", "d", "<b>b"]
    for region, label in (("10p", "LOH, 2 copies"), ("9q", "balanced")):
        (image,) = panels(plot_cohort(cohort(), region=region, colour_by="loh"))["heatmap"].images
        assert to_hex(image.to_rgba(image.get_array())[0, 0]) == LOH.key[label]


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
    assert list(panels(plot_cell(cell_run(), ["cell10", "cell11"]))) == ["profile", "profile 2"]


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
        ("cells", "a.svg", ["--cell", "=1+1", "--cell", "cell10"], b"<?xml"),
        ("panel", "a.png", ["--exons", "PTEN", "--size", "4", "3"], b"\x89PNG"),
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


def test_the_command_takes_cells_genes_and_metadata_from_files(folders, tmp_path):
    files = {
        "cells": "cell10\r\ncell11\r\nempty\r\n",
        "genes": "chr2\t9000000\t9050000\tONCO1\n",
        "metadata": "cell,site\ncell10,lung\ncell11,skin\n",
    }
    options = [
        "--region",
        "onco1",
        "--hide-flagged",
        "--annotate",
        "site",
        "--color-by",
        "ploidy",
        "--dpi",
        50,
    ]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        options += [f"--{name}", tmp_path / name]
    assert plot(folders / "cells", "-o", tmp_path / "a.svg", *options).exit_code == 0
    texts = {node.text for node in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")}
    assert {"cell10", "cell11", "ONCO1", "lung", "amplification"} < texts
    assert EMPTY_CELL not in texts


@pytest.mark.parametrize(
    ("kind", "name", "options", "cause"),
    [
        ("cells", "a.tiff", [], "no known format"),
        ("cells", "a.png", ["--cell", "nobody"], 'no cell "nobody"'),
        ("cells", "a.png", ["--cell", "cell10", "--clones"], "separate figures"),
        ("cells", "a.png", ["--quality", "--region", "chr1"], "whole genome"),
        ("cells", "a.html", ["--region", "chr1"], "whole run"),
        ("cells", "a.png", ["--annotate", "colour"], 'no column "colour"'),
        ("cells", "a.png", ["--colour-by", "loh"], "--snps"),
        ("cells", "a.png", ["--label", "MYC"], "--genes"),
        ("cells", "a.png", ["--clones", "--hide-flagged"], "leave out --hide-flagged"),
        ("cells", "a.png", ["--log2"], "bulk run"),
        ("panel", "a.png", ["--exons", "PTEM"], "PTEN"),
        ("bulk", "a.png", ["--exons", "PTEN"], "--targets"),
        ("bulk", "a.png", ["--order-by", "clone"], "bulk run"),
        ("bulk", "a.png", ["--cell", "cell10"], "bulk run"),
        ("bulk", "a.png", ["--region", "chr9"], "no contig"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(folders, tmp_path, kind, name, options, cause):
    result = plot(folders / kind, "-o", tmp_path / name, *options)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr
