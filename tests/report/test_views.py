"""What the page and the figures are given to draw is what the run holds."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb

from depthcall import UsageError, call_cells, corrected_counts
from depthcall.report.views import palette
from depthcall.report.views.axis import TARGET_WIDTH, GenomeAxis
from depthcall.report.views.bars import Bar
from depthcall.report.views.bulk import BulkView, Fit
from depthcall.report.views.bulk_charts import bulk_charts
from depthcall.report.views.calls import placed_calls
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.colouring import ABSOLUTE, BASELINE, HAPLOTYPES, LOH
from depthcall.report.views.dots import CellDots
from depthcall.report.views.heatmap import Heatmap
from depthcall.report.views.profiles import Profile, cell_profiles, clone_profiles, drawn_clones
from depthcall.report.views.rows import forks, kept_gaps, ordered_cells
from depthcall.report.views.targets import targets_with_genes
from support.made_runs import bulk_run_of, segment
from support.runs import BIN_SIZE, EMPTY_CELL, bulk_run, cell_counts, cell_run
from support.shown_runs import GENES, gene_panel, human_tumour, labelled_cells


def axis_of(lengths):
    spans = pl.DataFrame({"chrom": map(str, range(len(lengths))), "start": 0, "end": lengths})
    return GenomeAxis(spans.with_columns(offset=pl.col("end").cum_sum() - pl.col("end")))


def renamed(run, names):
    tables = ("contigs", "segments", "depth")
    return replace(run, **{t: getattr(run, t).with_columns(pl.col("chrom").replace(names)) for t in tables})


@pytest.mark.parametrize("region", ["chr2:1,001-2,000", "2:1001-2000", " CHR2: 1,001 - 2,000 "])
def test_a_region_counts_from_one_under_any_spelling(region):
    spans = GenomeAxis.of(bulk_run(), region).spans
    assert spans.select("chrom", "start", "end").rows() == [("chr2", 1000, 2000)]


@pytest.mark.parametrize(
    "region", ["chr9", "", "chr1:9-3", "chr1:90,000,000-91,000,000", "chr1:1-" + "9" * 30]
)
def test_a_region_without_data_is_refused(region):
    with pytest.raises(UsageError, match="the region"):
        GenomeAxis.of(bulk_run(), region)


def test_a_contig_may_be_named_like_a_region():
    run = renamed(bulk_run(), {"chr2": "chr1:1-2"})
    assert GenomeAxis.of(run, "chr1:1-2").length > 29_000_000
    assert GenomeAxis.of(run, "chr1:1-2:1,001-2,000").length == 1000


def test_chromosomes_sorted_as_text_are_drawn_by_number():
    run = renamed(bulk_run(), {"chr1": "chrX", "chr2": "chr10", "chr3": "chr2", "chr4": "chrY"})
    assert GenomeAxis.of(run).spans["label"].to_list() == ["2", "10", "X", "Y"]


@given(lengths=st.lists(st.integers(1, 300), min_size=1, max_size=40), count=st.integers(1, 60))
def test_windows_keep_to_their_budget_and_to_large_contigs(lengths, count):
    axis = axis_of(lengths)
    windows = axis.windows(np.arange(axis.length) + 0.5, count)
    assert windows.max() < count
    assert set(np.diff(windows)) <= {0, 1}
    contigs = np.repeat(np.arange(len(lengths)), lengths)
    for large in np.flatnonzero(np.array(lengths) * count >= 4 * axis.length):
        assert set(windows[contigs == large]).isdisjoint(windows[contigs != large])


def test_neither_a_womans_y_nor_a_contig_without_calls_is_drawn():
    empty = segment("chr5", 0, 10**8, None), segment("chrY", 0, 57_000_000, 0, baseline=0)
    run = bulk_run_of(segment("chr4", 0, 9000, 2), *empty)
    run = replace(run, depth=run.segments)
    assert GenomeAxis.of(run).spans["chrom"].to_list() == ["chr4"]


def test_the_heatmap_has_each_cells_calls_in_each_column():
    run = cell_run()
    axis, rows = GenomeAxis.of(run), np.array([7, len(run.cells) - 1, 0])
    heatmap = Heatmap.of_cells(run, axis)
    centres = (np.arange(150) + 0.5) * axis.length / 150
    for shades, cell in zip(
        heatmap.shades(ABSOLUTE, axis, rows, 150), heatmap.table["cell"][rows], strict=True
    ):
        calls = axis.place(run.segments.filter(cell=cell).drop_nulls("copy_number"))
        shaded = calls.with_columns(is_filtered=pl.col("filter").fill_null("PASS") != "PASS")
        spans = shaded.select("left", "right", ABSOLUTE.shade).rows()
        expected = [
            next((shade for left, right, shade in spans if left <= centre < right), len(ABSOLUTE.key))
            for centre in centres
        ]
        assert shades.tolist() == expected


@pytest.mark.parametrize("has_rows", [True, False])
def test_each_clone_is_one_block_and_one_branch(has_rows):
    run = cell_run()
    if not has_rows:
        run = replace(run, cells=run.cells.drop("heatmap_row"))
    order, gaps = ordered_cells(run)
    assert sorted(order) == list(range(len(run.cells)))
    clones = run.cells["clone"].fill_null(0).to_numpy()[order]
    is_border = np.diff(clones) != 0
    assert is_border.sum() == len(set(clones)) - 1
    assert gaps[is_border].min() > gaps[~is_border].max()


def test_the_tree_of_some_rows_keeps_the_forks_that_part_them():
    gaps = kept_gaps(
        np.array([0.1, 0.5, 0.2, 0.9, 0.3]), np.array([0, 2, 3, 4, 5]), np.array([0, 0, 0, 1, 1])
    )
    assert gaps.tolist() == [0.5, 0.2, np.inf, 0.3]
    assert forks(gaps, 0).tolist() == [
        [[0, 1.5], [0.2, 1.5], [0.2, 2.5], [0, 2.5]],
        [[0, 0.5], [0.5, 0.5], [0.5, 2], [0.2, 2]],
        [[0, 3.5], [0.3, 3.5], [0.3, 4.5], [0, 4.5]],
    ]


def test_cells_of_one_clone_have_one_colour_against_the_ploidy():
    run = cell_run()
    calls = run.relative_segments().join(run.cells.select("cell", "clone", own="ploidy"), on="cell")
    largest = calls.filter(pl.col("clone") == 1)
    assert largest["own"].n_unique() > 1 == largest["ploidy"].n_unique()
    assert largest["ploidy"][0] == pytest.approx(run.relative_segments("clones").filter(clone=1)["ploidy"][0])


def test_rows_are_chosen_and_ordered(caplog):
    run = labelled_cells()
    axis, listed = GenomeAxis.of(run), [*run.cells["cell"][::2], "stranger"]
    whole = Heatmap.of_cells(run, axis)
    part = Heatmap.of_cells(
        run, axis, cells=listed, hide_flagged=True, order_by=["Sample"], annotate=["size"]
    )
    expected = whole.table.filter(pl.col("cell").is_in(listed), ~pl.col("is_noisy"))
    assert part.table.equals(expected.sort("sample", maintain_order=True))
    assert np.isinf(part.gaps).sum() == 1
    assert [bar.title for bar in whole.bars][-3:] == ["sample", "plate", "size"]
    assert [bar.title for bar in part.bars][-2:] == ["size", "sample"]
    assert "stranger" in caplog.text


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["b", None, "a"], ["b", None, "a"]),
        ([True, False, None], ["true", "false", None]),
        ([2.5, float("nan"), float("inf")], ["2.5", None, None]),
        ([*range(7)], ["0 to 1", "1 to 2", "2 to 3", "3 to 4", "4 to 5", "5 to 6", "5 to 6"]),
    ],
)
def test_a_bar_labels_each_row(values, labels):
    bar = Bar.of(pl.Series("column", values), np.arange(len(values)))
    assert [bar.labels[group] if group >= 0 else None for group in bar.groups] == labels


def test_dots_of_single_bins_are_the_corrected_counts():
    run = cell_run()
    axis = GenomeAxis.of(run, "chr2:1-10,000,000")
    dots = CellDots.of(run, axis, [3, run.cells["cell"].index_of(EMPTY_CELL)])
    bins = run.bins.with_row_index().filter("is_usable", pl.col("end") <= 10_000_000, chrom="chr2")
    np.testing.assert_array_equal(dots.x, bins["start"] + BIN_SIZE / 2)
    np.testing.assert_allclose(dots.y[0], corrected_counts(run, [3])[0, bins["index"]], rtol=1e-4)
    assert np.isnan(dots.y[1]).all()


def test_dots_lie_about_their_calls():
    cells, axis = cell_run(), GenomeAxis.of(cell_run())
    pooled = CellDots.of(cells, axis, range(len(cells.cells)), clones=drawn_clones(cells))
    clones = clone_profiles(cells, axis, pooled)
    assert len(clones) == cells.clones["clone"].n_unique() > 1
    bulk = BulkView.of(bulk_run(), GenomeAxis.of(bulk_run())).profile()
    for profile in [*clones, *cell_profiles(cells, axis, [9]), bulk]:
        dots = profile.dots()
        assert len(dots) > 100
        assert (dots["y"] - dots["copy_number"]).abs().median() < 0.35


def test_a_stray_dot_does_not_flatten_a_small_profile():
    axis = axis_of([50])
    calls = placed_calls(pl.DataFrame({"chrom": ["0"], "start": 0, "end": 50, "copy_number": 1}), axis)
    assert Profile("", calls, np.arange(50.0), np.r_[np.ones(49), 40]).limits(axis)[1] < 5


def test_another_solution_rescales_calls_and_dots_alike():
    run = human_tumour()
    view, (fits, used) = BulkView.of(run, GenomeAxis.of(run)), Fit.listed(run)
    doubled = view.under(fits[1])
    whole = ~view.calls["is_subclonal"]
    assert used == 0
    for name in ("copy_number", "minor_copy_number"):
        assert doubled.calls[name].filter(whole).equals(2 * view.calls[name].filter(whole))
    np.testing.assert_allclose(doubled.dots["copies"], 2 * view.dots["copies"], atol=1e-6)
    expected = np.log2(0.8 * view.calls["fractional_copy_number"] / 2 + 0.2)
    np.testing.assert_allclose(view.calls["log2_ratio"], expected, atol=0.05)


def test_a_mans_x_is_at_a_log2_ratio_of_0():
    run = human_tumour(0.99)
    is_single = (pl.col("chrom") == "chr10") & (pl.col("copy_number") == 1)
    run = replace(run, segments=run.segments.with_columns(baseline=pl.when(is_single).then(1).otherwise(2)))
    dots = BulkView.of(run, GenomeAxis.of(run, "chr10")).profile(is_log2=True).dots()
    assert set(dots["copy_number"]) == {1, 2}
    assert dots["y"].abs().max() < 0.15


def test_a_panels_targets_are_evenly_spaced_but_in_a_region():
    run = gene_panel()
    placed = GenomeAxis.of(run).place(run.targets)
    assert (placed["right"] - placed["left"]).unique().to_list() == [TARGET_WIDTH]
    assert GenomeAxis.of(run).length < 2 * TARGET_WIDTH * len(placed)
    assert GenomeAxis.of(run, "chr10").knots is None
    assert GenomeAxis.of(replace(human_tumour(), targets=run.targets)).knots is None


def test_a_targets_gene_comes_from_its_name_or_its_place():
    names = ["PTEN_exon1", "ref|PTEN,ens|ENST1", "PTEN.chr10.878", "NM_000314_cds_1", "chr10:1-2", None]
    targets = pl.DataFrame({"chrom": "chr10", "start": 87_863_000, "end": 87_863_100, "name": names})
    assert targets_with_genes(targets, None)["gene"].to_list() == [*["PTEN"] * 3, "NM_000314", None, None]
    assert targets_with_genes(targets, GENES)["gene"].to_list() == ["PTEN"] * 6


def test_the_gc_chart_shows_a_bias_and_its_removal():
    # The simulation's median GC bias is little above its noise, so plant a strong one that all cells share.
    table, rng = cell_counts(), np.random.default_rng(1)
    kept = np.exp(4 * (table["gc"] - table["gc"].max()).to_numpy())
    thinned = (pl.Series(cell, rng.binomial(table[cell], kept)) for cell in table.columns[-20:-1])
    run = call_cells(table.select("chrom", "start", "end", "gc", "mappability", *thinned))
    lines = {layer.label: layer.y for layer in cell_charts(run)[-1].layers if layer.kind == "line"}
    assert np.ptp(lines["after"]) < 0.4 * np.ptp(lines["before"])
    assert lines["after"].mean() == pytest.approx(1, abs=0.02)


def test_the_mixture_follows_the_histogram():
    bars, curve = bulk_charts(bulk_run())[0].layers[:2]
    fitted = np.interp((bars.x[:-1] + bars.x[1:]) / 2, curve.x, curve.y)
    assert np.minimum(fitted, bars.y).sum() > 80
    assert fitted.sum() == pytest.approx(100, abs=3)


def test_colours_darken_away_from_two_and_no_call_is_lightest():
    lightness = [
        np.dot(to_rgb(colour), [0.21, 0.72, 0.07]) for colour in (*palette.COPY_NUMBERS, palette.NO_CALL)
    ]
    assert (np.diff(lightness[:3]) > 0.05).all()
    assert (np.diff(lightness[2:-1]) < -0.04).all()
    assert lightness[-1] > lightness[2] + 0.15


@pytest.mark.parametrize(
    ("colouring", "columns", "labels"),
    [
        (
            ABSOLUTE,
            {"copy_number": [0, 7, 11, 12, 30, 900]},
            ["0", "7", "8 to 11", "12 to 17", "27 to 39", "60 or more"],
        ),
        (
            BASELINE,
            {"copy_number": [1, 0, 2, 0, 1, 99], "baseline": [1, 1, 1, 0, 4, None]},
            ["baseline", "no copy", "+1", "baseline", "loss", "baseline"],
        ),
        (
            LOH,
            {
                "copy_number": [2, 2, 3, 1, 3],
                "minor_copy_number": [0, 1, 1, 0, None],
                "baseline": [2, 2, 2, 1, 2],
            },
            ["LOH, 2 copies", "balanced", "imbalanced", "no alleles", "no alleles"],
        ),
        (
            HAPLOTYPES,
            {"copy_number": [2, 2, 3, 3], "a_copy_number": [2, 0, 1, None], "b_copy_number": [0, 2, 2, None]},
            ["only A", "only B", "more B", "no alleles"],
        ),
    ],
)
def test_each_call_gets_the_colour_of_its_label(colouring, columns, labels):
    calls = pl.DataFrame(columns)
    if colouring is LOH:
        calls = calls.with_columns(major_copy_number=pl.col("copy_number") - pl.col("minor_copy_number"))
    for is_filtered, shown in ((False, str), (True, palette.faded)):
        shades = calls.with_columns(is_filtered=is_filtered).select(colouring.shade).to_series()
        expected = [shown(colouring.key[label]) for label in labels]
        assert [colouring.colours[shade] for shade in shades] == expected
