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
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk_charts import bulk_charts
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.heatmap import MISSING, Rows, copy_number_bytes
from depthcall.report.views.profiles import Profile, bulk_profile, cell_dots, cell_profile, clone_profiles
from support.runs import BIN_SIZE, EMPTY_CELL, bulk_run, cell_counts, cell_run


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
    "region", ["chr9", "", "chr1:5", "chr1:9-3", "chr1:90,000,000-91,000,000", "chr1:1-" + "9" * 30]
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


def test_the_heatmap_has_each_cells_calls_in_each_column():
    run = cell_run()
    axis, cells = GenomeAxis.of(run), [7, len(run.cells) - 1, 0]
    matrix = copy_number_bytes(run, axis, cells, 150)
    for row, cell in zip(matrix, run.cells["cell"].gather(cells), strict=True):
        segments = run.segments.filter(cell=cell).rows(named=True)
        expected = [
            next(s["copy_number"] for s in segments if s["chrom"] == chrom and s["start"] <= base < s["end"])
            for chrom, base, _ in axis.probes(150).iter_rows()
        ]
        assert row.tolist() == [MISSING if copies is None else copies for copies in expected]


def test_every_branch_of_the_tree_is_one_block_of_rows():
    run = cell_run()
    order = Rows.of(run).order
    assert sorted(order) == list(range(len(run.cells)))
    rows = [[row] for row in np.argsort(order)]
    for left, right in run.tree.select("left", "right").iter_rows():
        rows.append(rows[left] + rows[right])
        assert max(rows[-1]) - min(rows[-1]) + 1 == len(rows[-1])


def test_dots_of_single_bins_are_the_corrected_counts():
    run = cell_run()
    axis = GenomeAxis.of(run, "chr2:1-10,000,000")
    x, y = cell_dots(run, axis, [3, run.cells["cell"].index_of(EMPTY_CELL)])
    bins = run.bins.with_row_index().filter("is_usable", pl.col("end") <= 10_000_000, chrom="chr2")
    np.testing.assert_array_equal(x, bins["start"] + BIN_SIZE / 2)
    np.testing.assert_allclose(y[0], corrected_counts(run, [3])[0, bins["index"]], rtol=1e-4)
    assert np.isnan(y[1]).all()


def test_dots_lie_about_their_calls():
    cells, axis = cell_run(), GenomeAxis.of(cell_run())
    clones = clone_profiles(cells, axis, *cell_dots(cells, axis, range(len(cells.cells))))
    assert len(clones) == cells.clones["clone"].n_unique() > 1
    for profile in [
        *clones,
        cell_profile(cells, axis, 9),
        bulk_profile(bulk_run(), GenomeAxis.of(bulk_run())),
    ]:
        dots = profile.dots()
        assert len(dots) > 100
        assert (dots["y"] - dots["copy_number"]).abs().median() < 0.35


def test_a_stray_dot_does_not_flatten_a_small_profile():
    segments = pl.DataFrame({"chrom": ["0"], "start": 0, "end": 50, "copy_number": 1})
    profile = Profile.of("", segments, axis_of([50]), np.arange(50.0), np.r_[np.ones(49), 40])
    assert profile.ceiling() < 5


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


def test_the_baseline_is_grey_whatever_it_is():
    calls = pl.DataFrame({"copy_number": [1, 0, 2, 0, 1, 2, 99], "baseline": [1, 1, 1, 0, 4, 2, 2]})
    assert calls.select(palette.shade(pl.col("baseline"))).to_series().to_list() == [2, 0, 3, 2, 1, 2, 8]
