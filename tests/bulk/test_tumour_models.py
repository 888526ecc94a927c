"""No tumour, mosaics and tumours of any purity; the options that choose between them; and sex."""

import numpy as np
import polars as pl
import pytest

from depthcall import UsageError, call_bulk
from depthcall.inputs.depth.values import BinnedDepth
from support.bulk import binned
from support.tumours import AUTOSOMES, CHANGES, FEMALE, MALE, MB, call_at, depth_of, renamed, trusted

# A third of the chromosomes at each of three levels, which 1, 2 and 3 copies fit as well as 2, 3 and 4.
TWINS = [(name, 1, at % 3) for at, name in enumerate(AUTOSOMES)]


def fitted(run, *names):
    return tuple(run.info["fitted"][name] for name in names)


def test_the_bias_of_a_few_chromosomes_is_no_tumour():
    bias = dict(zip(AUTOSOMES, np.random.default_rng(2).normal(1, 0.008, 22), strict=True))
    run = call_bulk(depth_of(inherited=FEMALE, bias=bias | {"chr16": 0.93, "chr19": 0.92, "chr22": 0.93}))
    assert fitted(run, "tumour_fraction", "is_ambiguous", "is_doubled") == (0, False, False)
    assert 0.02 < run.info["fitted"]["detection_limit"] < 0.2


@pytest.mark.parametrize("share", [0.3, 0.5, 1])
def test_one_odd_chromosome_never_rescales_the_genome(share):
    run = call_bulk(depth_of([("chr9", 2, 1)], purity=share, inherited=MALE))
    assert (call_at(run, "chr1"), trusted(run), *fitted(run, "tumour_fraction")) == (2, {"chr9"}, 0)


@pytest.mark.parametrize("purity", [0.06, 0.3, 1])
def test_a_tumour_is_found_at_any_purity(purity):
    run = call_bulk(depth_of(CHANGES, purity=purity, inherited=FEMALE))
    assert run.info["fitted"]["tumour_fraction"] == pytest.approx(purity, rel=0.1)
    assert run.info["fitted"]["detection_limit"] <= purity
    assert [call_at(run, name) for name in ("chr4", "chr1", "chr2", "chr8")] == [1, 2, 3, 4]
    assert trusted(run) == {change[0] for change in CHANGES}


def test_doubt_about_the_scale_lowers_the_confidence_until_a_solution_is_picked():
    depth = depth_of(TWINS, purity=0.4, inherited=FEMALE)
    run = call_bulk(depth)
    assert run.info["fitted"]["is_ambiguous"]
    assert call_at(run, "chr2", columns=["confidence"]) < 20
    second = call_bulk(depth, solution=2)
    assert second.solutions["rank"].head(2).to_list() == [2, 1]
    assert fitted(second, "ploidy", "purity") == pytest.approx(run.solutions.row(1)[1:3], abs=0.01)
    assert not second.info["fitted"]["is_ambiguous"]
    assert call_at(second, "chr2", columns=["confidence"]) > 20


def test_a_lesser_solution_that_lowers_the_scores_is_named():
    changes = [(name, 1, 2 * (at % 2)) for at, name in enumerate(AUTOSOMES[3:13])]
    run = call_bulk(depth_of(changes, purity=0.55, inherited=FEMALE))
    assert 0.9 < run.solutions["probability"][0] < 0.99
    assert call_at(run, "chr4", columns=["event_confidence"]) < 20
    assert any("ploidy 3.0" in note or "ploidy 2.9" in note for note in run.info["notes"])


def test_a_doubled_genome_with_many_intact_chromosomes_is_found():
    lost, changed = (
        [("chr3", 2, 0), ("chr17", 2, 0)],
        [("chr1", 2, 1), ("chr9", 2, 1), ("chr7", 3, 2), ("chr5", 2, 1)],
    )
    altered = {name for name, *_ in lost + changed}
    doubled = [(name, 2, 2) for name in AUTOSOMES if name not in altered]
    run = call_bulk(depth_of([*doubled, *lost, *changed], purity=0.9, inherited=FEMALE))
    assert (call_at(run, "chr2"), call_at(run, "chr1"), *fitted(run, "is_ambiguous")) == (4, 3, False)


def test_no_chromosome_is_left_without_copies():
    triploid = [(name, 2, 1) for name in AUTOSOMES[6:]]
    run = call_bulk(depth_of([*triploid, ("chr1", 1, 0), ("chr9", 2, 2), ("chr10", 3, 2)], inherited=FEMALE))
    assert (call_at(run, "chr1"), *fitted(run, "baseline", "is_doubled")) == (1, 2, True)


def test_a_near_haploid_tumour_is_not_doubled():
    run = call_bulk(depth_of([(name, 1, 0) for name in AUTOSOMES[4:]], inherited=FEMALE))
    assert call_at(run, "chr10", columns=["copy_number", "baseline"]) == (1, 2)


def test_an_unknown_genome_whose_levels_are_all_even_may_be_haploid(caplog):
    run = call_bulk(depth_of([("chr3", 2, 2, 10, 20)]))
    assert run.info["fitted"]["is_ambiguous"]
    assert "--ploidy 1" in caplog.text


def test_germline_skips_the_tumour_model():
    run = call_bulk(depth_of(CHANGES, purity=0.3), germline=True)
    assert fitted(run, "purity", "tumour_fraction", "detection_limit") == (1, 0, None)
    assert call_at(run, "chr2", columns=["copy_number", "is_subclonal"]) == (2, True)


def test_a_ploidy_that_does_not_fit_is_said(caplog):
    call_bulk(depth_of(CHANGES), ploidy=2.6, purity=1)
    assert "do not fit a ploidy of 2.6" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"germline": True, "purity": 0.5}, "no purity"),
        ({"germline": True, "ploidy": 2.5}, "whole number"),
        ({"solution": 0}, "out of range"),
        ({"germline": True, "solution": 2}, "give only 1"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message):
    with pytest.raises(UsageError) as caught:
        call_bulk(depth_of(), **options)
    assert message in " ".join(caught.value.args)


def test_a_bacteriums_plasmids_get_their_copies():
    profile = {"chromosome": [(4 * MB, 2)], "pA": [(150_000, 5)], "pB": [(6000, 80)]}
    run = call_bulk(binned(profile, size=1000), ploidy=1)
    assert fitted(run, "purity", "baseline") == (1, 1)
    assert run.info["fitted"]["plasmid_copies"] == pytest.approx({"pA": 2.5, "pB": 40}, rel=0.02)


@pytest.mark.parametrize("pattern", ["mm_{}", "{}_mouse"])
def test_a_xenografts_host_gets_no_call(pattern, caplog):
    host = renamed(depth_of(reads=12_000), {name: pattern.format(name) for name in AUTOSOMES})
    run = call_bulk(BinnedDepth("sample", pl.concat([host.bins, depth_of(CHANGES).bins])))
    assert (call_at(run, "chr1"), call_at(run, pattern.format("chr1"))) == (2, None)
    assert run.info["fitted"]["purity"] == 1
    assert pattern.format("chr1") in caplog.text


def test_an_allopolyploids_two_genomes_are_both_called():
    halves = [
        renamed(depth_of(seed=seed), {name: f"{seed}_{name}" for name in AUTOSOMES}).bins for seed in (1, 2)
    ]
    assert call_bulk(BinnedDepth("sample", pl.concat(halves))).segments["copy_number"].eq_missing(2).all()


@pytest.mark.parametrize("purity", [0.8, 1])
def test_a_lost_y_is_a_loss_when_the_normal_is_male(purity):
    tumour = depth_of([*CHANGES, ("chrY", 0, 0)], purity=purity, inherited=MALE)
    run = call_bulk(tumour, normal=depth_of(inherited=MALE, seed=2))
    assert [call_at(run, name, columns=["copy_number", "baseline"]) for name in ("chrX", "chrY")] == [
        (1, 1),
        (0, 1),
    ]


def test_one_x_with_no_y_and_no_normal_is_in_doubt(caplog):
    call_bulk(depth_of([("chrY", 0, 0)], inherited=MALE))
    assert "--sex male" in caplog.text


def test_a_normal_of_the_other_sex_does_not_decide(caplog):
    run = call_bulk(depth_of(inherited=FEMALE), normal=depth_of(inherited=MALE, seed=2))
    assert (*fitted(run, "sex"), call_at(run, "chrX")) == ("female", 2)
    assert "its normal is male" in caplog.text


def test_stray_reads_on_part_of_y_make_no_male():
    run = call_bulk(depth_of(inherited=[*FEMALE, ("chrY", 0.02, 0), ("chrY", 0.7, 0, 0, 25)]))
    assert (*fitted(run, "sex"), trusted(run)) == ("female", set())


@pytest.mark.parametrize(("x", "y"), [("NC_000023.11", "NC_000024.10"), ("Asm2_X", "Asm2_Y")])
def test_x_and_y_are_found_under_other_names(x, y):
    run = call_bulk(renamed(depth_of(inherited=MALE), {"chrX": x, "chrY": y}))
    assert (*fitted(run, "sex"), trusted(run)) == ("male", set())


def test_a_stated_sex_with_no_x_is_said():
    assert any("no X" in note for note in call_bulk(depth_of(), sex="male").info["notes"])
