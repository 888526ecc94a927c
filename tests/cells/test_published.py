"""Cell Ranger DNA's method, on data drawn from its own model."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import depthcall as dc
from support.cells import Genome, called, wrong_shares


def one_cell(genome, counts):
    return genome.bins.with_columns(count=np.asarray(counts))


def test_parameters_and_copy_numbers_come_back():
    genome = Genome()
    curves, truth = [(0, 0), (1.5, -4), (-2.4, -20)], genome.tumour()
    cells = [
        genome.cell(truth, reads=2_000_000, linear=linear, quadratic=quadratic)
        for linear, quadratic in curves
    ]
    run = dc.call_cells(genome.table(cells), as_published=True)
    assert run.cells["gc_linear"].to_list() == pytest.approx([curve[0] for curve in curves], abs=0.2)
    assert run.cells["gc_quadratic"].to_list() == pytest.approx([curve[1] for curve in curves], abs=2.5)
    per_copy = 2_000_000 / truth.sum()
    assert run.cells["reads_per_copy"].to_list() == pytest.approx([per_copy] * 3, rel=0.01)
    assert wrong_shares(run, [truth] * 3).max() < 0.002


def test_the_steps_give_the_calls_of_the_preset():
    genome = Genome(["chrB", "chrA", "chrC"])
    genome.bins = genome.bins.with_columns(
        mappability=np.where(genome.within("chrA", 9, 9.3) | genome.within("chrB", 50, 53), 0.2, 1)
    )
    counts = genome.cell(genome.profile(2, (3, "chrA", 0, 60), (1, "chrC", 30)), reads=90_000, linear=1)
    cell = dc.mappable_bins(one_cell(genome, counts))
    cell = dc.expected_reads(cell, *dc.fit_gc_curve(cell))
    segments = dc.find_segments(cell)
    calls = dc.round_segments(cell, segments, dc.rank_ploidies(segments)["ploidy"][0])
    run = dc.call_cells(genome.table([counts]), as_published=True)
    stepwise = dc.impute_segments(genome.bins, calls).drop("fractional_copy_number")
    assert stepwise.equals(run.segments.select(stepwise.columns))
    peak = dc.breakpoint_ratios(cell).sort("llr").row(-1, named=True)
    assert (peak["chrom"], peak["start"]) == ("chrA", 60_000_000)


@pytest.mark.parametrize(("count", "window"), [(4, 50), (150, 1), (1000, 1), (0.5, 400)])
def test_window_holds_200_reads(count, window):
    assert dc.window_bins(pl.DataFrame({"count": [count] * 1000})) == window


def test_only_bins_with_gc_and_mappability_are_used():
    bins = pl.DataFrame(
        {"gc": [0.4, None, np.nan, 0.0, 0.4, 0.4], "mappability": [0.71, 1, 1, 1, 0.7, np.nan]}
    )
    assert dc.mappable_bins(bins).equals(bins.head(1))


@pytest.mark.parametrize(
    ("copies", "bins", "options", "ploidy"),
    [
        ([2, 1], [95, 5], {}, 1.95),
        ([3, 4, 2], [50, 30, 20], {}, 3.1),
        ([3, 4, 2], [50, 30, 20], {"ploidy": 6}, 6.2),
        ([1], [100], {"ploidy": 1}, 1),
    ],
)
def test_scale_is_nearest_to_two_if_flat_and_else_the_deepest_minimum(copies, bins, options, ploidy):
    levels = np.array(copies) + [0.01, -0.02, 0.02][: len(copies)]
    segments = pl.DataFrame({"bins": bins, "count": levels * bins})
    segments = segments.with_columns(expected=pl.col("bins") * pl.col("count").sum() / sum(bins))
    ranked = dc.rank_ploidies(segments, **options)
    assert ranked["ploidy"][0] == pytest.approx(ploidy, rel=0.01)
    assert ranked["ploidy"].max() <= max(8, 1.5 * ploidy)


@pytest.mark.parametrize("counts", [[10, 11, 9, 10], [2, 25, 4, 9]], ids=["Poisson", "negative binomial"])
def test_confidence_is_the_mass_beyond_half_a_copy(counts):
    cell = one_cell(Genome(["chr1"], length=400_000), counts).with_columns(expected=10.0)
    total, variance = 40, 4 * np.var(counts, ddof=1)
    model = (
        stats.nbinom(total**2 / (variance - total), total / variance)
        if variance > total
        else stats.poisson(total)
    )
    score = dc.round_segments(cell, cell.head(1), 2)["confidence"].item()
    assert score == round(-10 * np.log10(model.cdf(29) + model.sf(50)))


@pytest.mark.parametrize("as_published", [False, True])
def test_only_short_gaps_between_equal_flanks_are_imputed(as_published):
    genome = Genome()
    short, long, at_edge = (
        genome.within("chr4", 20, 20.4),
        genome.within("chr4", 50, 50.5),
        genome.within("chr1", 59.9, 60.1),
    )
    genome.bins = genome.bins.with_columns(mappability=np.where(short | long | at_edge, 0.1, 1))
    run = dc.call_cells(genome.sample([genome.tumour()], reads=5_000_000), as_published=as_published)
    assert np.array_equal(called(run)[0] < 0, long | at_edge)
    assert run.segments["imputed_bases"].sum() == 400_000


def test_a_given_constant_still_applies():
    genome = Genome()
    table = genome.sample([genome.profile()], dispersion=6)
    assert dc.call_cells(table, as_published=True).cells["breakpoints"][0] > 100
    assert dc.call_cells(table, as_published=True, llr_threshold=100).cells["breakpoints"][0] == 0


def test_a_step_names_the_column_that_it_lacks():
    genome = Genome(["chr1"])
    with pytest.raises(dc.UsageError, match="needs rows with expected"):
        dc.find_segments(one_cell(genome, genome.cell(2)))
