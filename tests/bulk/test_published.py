"""Deforester as published, on data drawn from its own model."""

import math

import numpy as np
import polars as pl
import pytest

from depthcall import DepthModel, UsageError, call_bulk, fit_depth_model, likelihood_table, search_depth
from reference.bulk import poisson
from support.bulk import binned, calls, copies_of, copy_numbers, packed

TRUTH = DepthModel(15.0, sigma=4.0, gamma=1.5)
SEGMENTS = [
    (60_000, 2),
    (20_000, 4),
    (50_000, 2),
    (30_000, 0),
    (40_000, 2),
    (20_000, 1),
    (20_000, 3),
    (60_000, 2),
]
STARTS = np.cumsum([0] + [length for length, _ in SEGMENTS[:-1]])


def drawn(model, segments):
    rng = np.random.default_rng(1)
    mean = np.maximum(model.scale.level(copies_of(segments)), 1e-9)
    true = rng.poisson(rng.gamma(mean**2 / model.sigma**2, model.sigma**2 / mean))
    observed = np.full(len(true), -1)
    while (is_negative := observed < 0).any():
        observed[is_negative] = np.rint(rng.normal(true[is_negative], model.gamma))
    return observed


@pytest.fixture(scope="module")
def depth():
    return packed({"chr1": drawn(TRUTH, SEGMENTS)})


@pytest.mark.parametrize("sigma", [0, 1e-6, 1e-3])
def test_the_table_tends_to_the_poisson_table(sigma):
    table = likelihood_table(DepthModel(10, sigma), copy_numbers=[2], max_depth=50)
    expected = [math.log(poisson(depth, 20)) for depth in range(51)]
    assert table["log_probability"].to_list() == pytest.approx(expected, abs=1e-4)


def test_each_state_has_a_mass_of_one():
    table = likelihood_table(TRUTH, copy_numbers=range(4), max_depth=200)
    masses = table.group_by("copy_number").agg(pl.col("log_probability").exp().sum())
    assert masses["log_probability"].to_list() == pytest.approx([1] * 4)


def test_the_fit_gives_back_the_parameters(depth):
    fitted = fit_depth_model(depth)
    assert fitted.depth_per_copy == pytest.approx(15, rel=0.01)
    assert fitted.sigma == pytest.approx(4, rel=0.05)
    assert fitted.gamma == pytest.approx(1.5, rel=0.05)


def test_the_ploidy_anchors_the_depth_per_copy(depth):
    assert fit_depth_model(depth, ploidy=4).depth_per_copy == pytest.approx(7.5, rel=0.01)


def test_the_network_gives_back_the_copy_numbers(depth):
    found = search_depth(depth, TRUTH, min_length=1000)
    assert found["copy_number"].to_list() == [copies for _, copies in SEGMENTS]
    assert np.abs(found["start"].to_numpy() - STARTS).max() <= 10


def test_the_published_scan_switches_early_and_invents_a_state_between(depth):
    found = search_depth(depth, TRUTH, min_length=1000, search="scan")
    assert found["copy_number"].to_list()[:3] == [2, 3, 4]
    assert 60_000 - 1000 < found["start"][1] < 60_000 - 400
    assert np.abs(found["start"].to_numpy()[:, None] - STARTS).min(axis=1).max() <= 1000


def test_the_default_scan_moves_each_edge_to_its_base():
    run = call_bulk(packed({"chr1": drawn(TRUTH, SEGMENTS[:3])}), search="scan", purity=1, ploidy=2.3)
    assert copy_numbers(run) == [2, 4, 2]
    assert np.abs(run.segments["start"].to_numpy() - STARTS[:3]).max() <= 50


def test_a_spike_beyond_the_table_does_not_outweigh_its_surroundings():
    depth = drawn(TRUTH, [(50_000, 2)])
    depth[20_000:20_010] = 2**32 - 1
    assert calls(call_bulk(packed({"chr1": depth}), as_published=True)) == [(0, 50_000, 2)]


def test_a_given_purity_shifts_the_levels():
    depth = packed({"chr1": drawn(DepthModel(15, 2, 0.5, purity=0.6), SEGMENTS)})
    assert copy_numbers(call_bulk(depth, as_published=True, purity=0.6)) == [copies for _, copies in SEGMENTS]


def test_constants_that_are_given_are_used(depth):
    run = call_bulk(
        depth, as_published=True, depth_per_copy=10, sigma=3, gamma=1, max_copy_number=4, min_length=25_000
    )
    assert [run.info["fitted"][name] for name in ("depth_per_copy", "sigma", "gamma")] == [10, 3, 1]
    assert calls(run)[0][2] == 3
    assert run.segments["copy_number"].max() == 4
    assert min(end - start for start, end, _ in calls(run)[1:]) >= 25_000


@pytest.mark.parametrize("reads", [2000, 2_000_000])
def test_bins_of_any_depth_are_walked(reads):
    depth = binned({"chr1": [(10**7, 2), (3 * 10**6, 3), (10**7, 2)]}, reads=reads)
    expected = [(0, 10**7, 2), (10**7, 13 * 10**6, 3), (13 * 10**6, 23 * 10**6, 2)]
    assert calls(call_bulk(depth, as_published=True)) == expected


def test_a_model_out_of_range_is_refused():
    with pytest.raises(UsageError, match="out of range"):
        DepthModel(0)
