"""Purity, ploidy, and the sex chromosomes."""

import numpy as np
import polars as pl
import pytest

from depthcall import call_bulk, depth_levels, rank_scales
from support.bulk import binned, calls, copy_numbers

MB = 1_000_000
TUMOUR = {
    "chr1": [(60 * MB, 2), (30 * MB, 1), (40 * MB, 2)],
    "chr2": [(50 * MB, 2), (30 * MB, 3), (30 * MB, 2), (15 * MB, 4)],
}
X, Y, PAR1_END, PAR2_START = 156_040_895, 57_227_415, 2_781_479, 155_701_382
LENGTHS = {"chr1": 200 * MB, "chr2": 200 * MB, "chrX": X, "chrY": Y}


def human(x, y, *, x_par=2, y_par=0, chr2=2, **options):
    profile = {
        "chr1": [(200 * MB, 2)],
        "chr2": [(100 * MB, 2), (100 * MB, chr2)],
        "chrX": [(PAR1_END, x_par), (PAR2_START - PAR1_END, x), (X - PAR2_START, x_par)],
    }
    if y is not None:
        profile["chrY"] = [(PAR1_END, y_par), (Y - PAR1_END, y)]
    return binned(profile, lengths=LENGTHS, **options)


def copies_at(run, chrom, position):
    return next(copies for start, end, copies in calls(run, chrom) if start <= position < end)


def sex_of(run):
    return tuple(run.info["fitted"][name] for name in ("sex", "x_copies", "y_copies"))


def test_with_no_event_the_purity_is_undetermined():
    run = call_bulk(binned({"chr1": [(100 * MB, 2)]}))
    assert run.events.is_empty()
    assert run.info["fitted"]["purity"] is None
    assert run.solutions.select("ploidy", "purity").rows() == [(pytest.approx(2, abs=0.02), None)]
    assert "undetermined" in run.info["notes"][0]


def test_uncorrected_dips_are_not_the_losses_of_a_tetraploid():
    dips = np.random.default_rng(1).uniform(1.4, 1.7, 150)
    segments = [segment for dip in dips for segment in ((500_000, 2), (60_000, dip))]
    run = call_bulk(binned({"chr1": segments}, size=5000))
    assert run.info["fitted"]["ploidy"] == pytest.approx(2, abs=0.15)


def test_a_40_percent_tumour_is_among_the_fits():
    solutions = rank_scales(depth_levels(binned(TUMOUR, purity=0.4)))
    assert (solutions["purity"].head(3) - 0.4).abs().min() < 0.05
    assert solutions["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize("hint", [{"purity": 0.4}, {"ploidy": 2.1}, {"ploidy_range": (1.8, 2.6)}])
def test_a_hint_settles_the_scale(hint):
    run = call_bulk(binned(TUMOUR, purity=0.4), **hint)
    assert copy_numbers(run) == [2, 1, 2, 2, 3, 2, 4]
    assert run.info["fitted"]["purity"] == pytest.approx(0.4, abs=0.02)
    assert not run.info["fitted"]["is_ambiguous"]


def test_the_run_says_when_depth_cannot_choose(caplog):
    run = call_bulk(binned(TUMOUR, purity=0.5))
    assert run.info["fitted"]["is_ambiguous"]
    assert "cannot choose" in caplog.text
    assert {0.5, 1} <= set(run.solutions["purity"].head(3).round(1))


def test_a_pure_sample_is_preferred_where_it_fits():
    profile = {"chr1": [(50 * MB, 3), (40 * MB, 2), (50 * MB, 4), (60 * MB, 3), (10 * MB, 6)]}
    assert copy_numbers(call_bulk(binned(profile))) == [3, 2, 4, 3, 6]


@pytest.mark.parametrize("ploidy", [1, 3, 4])
def test_a_stated_haploid_or_polyploid_has_no_event(ploidy):
    run = call_bulk(
        binned({"LG01": [(50 * MB, 2)], "IV": [(30 * MB, 2)]}), ploidy=ploidy, germline=ploidy > 1
    )
    assert copy_numbers(run) == [ploidy, ploidy]
    assert run.events.is_empty()


def test_a_poor_fit_is_flagged(caplog):
    profile = {"chr1": [(50 * MB, 6), (40 * MB, 5), (50 * MB, 7), (30 * MB, 4)]}
    run = call_bulk(binned(profile), ploidy_range=(1.5, 2.5), purity=1)
    assert 1.5 <= run.info["fitted"]["ploidy"] <= 2.5
    assert "fit is poor" in caplog.text


@pytest.mark.parametrize("as_published", [False, True])
def test_a_normal_male_has_no_event(as_published):
    run = call_bulk(human(1, 1, reads=3000), as_published=as_published)
    assert sex_of(run) == ("male", 1, 1)
    assert [copies_at(run, "chrX", position) for position in (MB, 50 * MB)] == [2, 1]
    assert run.events.is_empty()


@pytest.mark.parametrize("par", [0, 1])
def test_an_unmasked_y_makes_no_false_loss(par):
    run = call_bulk(human(1, 1, x_par=par, y_par=par))
    assert copies_at(run, "chrX", MB) is None
    assert run.events.is_empty()


@pytest.mark.parametrize("y", [None, 0.02])
def test_a_females_y_is_0_and_no_event(y):
    run = call_bulk(human(2, y))
    assert sex_of(run) == ("female", 2, 0)
    assert calls(run, "chrX") + calls(run, "chrY") == [(0, X, 2), (0, Y, 0)]
    assert run.events.is_empty()


def test_one_x_alone_does_not_make_a_male():
    run = call_bulk(human(1, 0.01, x_par=1))
    assert sex_of(run) == ("female", 1, 0)
    assert run.events.select("chrom", "copy_number").rows() == [("chrX", 1)]


def test_xxy_has_a_gain_of_x():
    run = call_bulk(human(2, 1, x_par=3))
    assert sex_of(run) == ("male", 2, 1)
    assert set(run.events["chrom"]) == {"chrX"}


def test_a_stated_sex_wins():
    run = call_bulk(human(1, 1), sex="female")
    assert sex_of(run) == ("female", 1, 1)
    assert set(run.events["chrom"]) == {"chrX", "chrY"}


def test_the_normal_cells_of_a_male_tumour_have_one_x():
    run = call_bulk(human(1, 1, chr2=3, purity=0.5, normal={"chrX": 1, "chrY": 1}), purity=0.5)
    assert sex_of(run) == ("male", 1, 1)
    assert run.segments.filter(pl.col("chrom") == "chrX", pl.col("baseline") == 1, pl.col("start") > MB)[
        "fractional_copy_number"
    ][0] == pytest.approx(1, abs=0.05)
