"""The shared core: its kernels against their twins, and what its scores mean."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import _core
from depthcall.model.noise import Noise
from depthcall.model.rescoring import CopyScale, Kind, Pieces, StepOdds, rescore, state_table
from reference import model as reference

PURE = CopyScale(0.5, 0)
NOISE = Noise(dispersion=1, read_length=0, stray=0.05, shortest=100, waves=(0.002, 0.001, 0.0004), tail=31)


def pieces_of(means, weights, **changes):
    means, weights = np.broadcast_arrays(np.array(means, float), np.array(weights, float))
    fields = {"is_first": np.arange(len(means)) == 0, "jump": -6.0, "usual": 2, "baseline": 2, "length": 1e5}
    return Pieces(mean=means, weight=weights, **fields | NOISE.terms(weights) | changes)


def segments_of(pieces, scale=PURE, *, has_alleles=False, **hints):
    states = state_table(pieces, scale, highest_clonal=8, highest_subclonal=5, has_alleles=has_alleles)
    return rescore(pieces, states, scale, **hints).segments


@settings(max_examples=6)
@given(seed=st.integers(0, 999), count=st.sampled_from([1, 5, 140]), purity=st.sampled_from([1, 0.3]))
def test_the_path_and_the_posterior_are_those_of_the_whole_graph(seed, count, purity):
    rng, scale = np.random.default_rng(seed), CopyScale(purity / 2, 1 - purity)
    levels = scale.offset + scale.spacing * rng.choice([0, 1, 2, 2, 2, 2.4, 3, 5], count)
    # 140 pieces on several contigs are split between threads.
    pieces = pieces_of(
        levels + rng.uniform(0, 0.1, count),
        rng.uniform(5, 400, count),
        is_first=(np.arange(count) == 0) | (rng.random(count) < 0.05),
        **{name: rng.uniform(0, 2, count) for name in ("reversal", "artefact")},
    )
    states = state_table(pieces, scale, highest_clonal=2, highest_subclonal=1, has_alleles=count == 5)
    evidence = rng.normal(0, 2, (count, len(states.kind)))
    found = rescore(pieces, states, scale, evidence=evidence)

    names = [field.name for field in fields(pieces)]
    rows = [dict(zip(names, row, strict=True)) for row in pieces.matrix().tolist()]
    table = [dict(zip(states._fields, row, strict=True)) for row in np.column_stack(states).tolist()]
    layers = list(reference.graph(rows, table, scale, evidence))
    posterior, log_evidence = reference.posterior(layers)
    path = np.repeat(found.segments["state"], np.diff(found.segments["first"], append=count))
    np.testing.assert_allclose(found.posterior, posterior, rtol=1e-6, atol=1e-25)
    assert found.log_evidence == pytest.approx(log_evidence)
    assert reference.best_score(layers, path) == pytest.approx(reference.best_score(layers))


@pytest.mark.parametrize("count", [1, 8, 64, 512])
def test_the_variance_function_predicts_the_variance_of_windows(count):
    rng, bins = np.random.default_rng(1), 400_000
    waves = sum(np.convolve(rng.normal(0, 0.04, bins), np.full(n, n**-0.5), "same") for n in (10, 300))
    reads, runs = rng.poisson(50 * (1 + waves)), [0, 150_000, 150_001, bins]
    observed, weights = np.append(0.0, reads.cumsum()), 50.0 * np.arange(bins + 1)
    dispersion, shortest, measured, tail = _core.measure_noise(
        (observed, weights, weights), runs, 1, 20, 0, 0
    )
    noise = Noise(dispersion, 0, 0, shortest, tuple(measured), tail)
    expected = reference.window_variance(reads / 50, runs, count)
    assert noise.variance(1, 50 * count) == pytest.approx(expected, rel=0.25)


def test_events_scored_ten_are_wrong_about_one_time_in_ten():
    rng, count = np.random.default_rng(1), 20_000
    # Each contig is one piece, drawn from the model's own prior and noise.
    copies = rng.choice([1, 2, 3], count, p=[0.1, 0.8, 0.1])
    means = copies / 2 + rng.normal(size=count) * np.sqrt(NOISE.variance(copies / 2, 40))
    pieces = pieces_of(means.clip(0), 40, is_first=np.ones(count, bool), jump=np.log(1 / 8), length=1e8)
    found = rescore(pieces, state_table(pieces, PURE, highest_clonal=4), PURE).segments
    is_wrong = np.sign(found["copy_number"].to_numpy() - 2) != copies - 2
    assert is_wrong[found["event_confidence"].is_between(8, 12)].mean() == pytest.approx(0.1, abs=0.04)
    assert is_wrong[found["event_confidence"] >= 20].mean() < 0.015
    assert (
        found.select((found["copy_number_low"] <= copies) & (found["copy_number_high"] >= copies))
        .mean()
        .item()
        > 0.95
    )


def test_an_amplification_is_a_sure_event_with_its_own_unsure_number():
    found = segments_of(pieces_of([1, 11.5, 1, 15, 1], [1e4, 100, 1e4, 100, 1e4]))
    assert found["copy_number"].to_list() == [2, 23, 2, 30, 2]
    assert found["event_confidence"].gather([1, 3]).min() > 20 > found["confidence"].gather([1, 3]).max()
    assert found["copy_number_low"][1] < 23 < found["copy_number_high"][1] < 30
    assert found["event_confidence"][0] == 0


def test_doubt_about_the_scale_lowers_only_the_scores_that_it_touches():
    pieces = pieces_of([1, 0.5, 1, 2], 1e4)
    found = segments_of(pieces, alternatives=[(0.1, CopyScale(0.25, 0))])
    assert found["confidence"].to_list() == [10] * 4
    assert found["event_confidence"][1] == 10
    assert found["event_confidence"][3] > 40


def test_doubt_about_the_level_counts_at_the_other_scales_too():
    # Four copies or else three is a gain either way, but with one copy less everywhere it may be none.
    pieces, scale = pieces_of([3, 3.95, 3], [1e5, 300, 1e5], usual=3), CopyScale(1, 0)
    alone = segments_of(pieces, scale)
    doubted = segments_of(pieces, scale, alternatives=[(0.3, CopyScale(1, 1))])
    assert alone["copy_number"].to_list() == [3, 4, 3]
    assert doubted["event_confidence"][1] < alone["confidence"][1] + 10 < alone["event_confidence"][1]


def test_a_copy_neutral_change_is_a_segment_and_an_event():
    pieces = pieces_of([1, 1, 1], 1e4)
    states = state_table(pieces, PURE, highest_clonal=4, has_alleles=True)
    evidence = np.nan_to_num(-50 * np.abs(states.minor - np.array([[1], [0], [1]])), nan=-50)
    found = rescore(pieces, states, PURE, evidence=evidence).segments
    assert found.select("copy_number", "minor").rows() == [(2, 1), (2, 0), (2, 1)]
    assert found["event_confidence"][1] > 50


def test_two_subclones_side_by_side_stay_two():
    found = segments_of(pieces_of([1, 1.12, 1.38, 1], 1e5, length=1e7, wave=1e-5, covariance=0))
    assert found["kind"].to_list() == [Kind.CLONAL, Kind.SUBCLONAL, Kind.SUBCLONAL, Kind.CLONAL]


def test_an_inherited_variant_does_not_scale_with_purity():
    found = segments_of(pieces_of([1, 1.5, 1, 0.5, 1], 1e4), CopyScale(0.025, 0.95))
    assert found["copy_number"].to_list() == [2, 3, 2, 1, 2]


def test_a_step_or_a_short_length_makes_a_weak_event_likelier():
    pieces = pieces_of([1, 1.5, 1], [1e4, 160, 1e4])
    steps = StepOdds(np.array([-0.5, 0, 0.5]), np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0]]))
    assert len(segments_of(pieces)) == 1
    assert len(segments_of(pieces, steps=steps)) == len(segments_of(replace(pieces, reversal=5.0))) == 3
