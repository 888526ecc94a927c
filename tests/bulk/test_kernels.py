"""The bulk kernels against their plain twins."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import UsageError, _core
from depthcall.bulk.segmentation.levels import Walk
from reference import bulk as reference
from reference.network import best_score_in_graph, path_score
from support.bulk import packed
from support.running import portable_path

DEPTHS = st.lists(st.integers(0, 12), min_size=1, max_size=25)
# Whole numbers sum exactly, so scores can be compared for equality.
TABLES = st.integers(1, 5).flatmap(
    lambda states: st.lists(
        st.lists(st.integers(-9, 0), min_size=states, max_size=states), min_size=1, max_size=8
    )
)
PRIORS = st.integers(-8, -1)


def track_of(depth):
    return packed({"a": depth}).track


def painted(path, positions):
    return np.repeat(path[1], np.diff(path[0], append=positions)).tolist()


def rows_of(table, depth, shift=0):
    return [table[min(value >> shift, len(table) - 1)] for value in depth]


def spread(low, high):
    return st.just(0.0) | st.floats(low, high)


@given(mean=spread(0.2, 30), sigma=spread(0.1, 8), gamma=spread(0.05, 4))
def test_the_table_is_the_direct_sum(mean, sigma, gamma):
    table = _core.likelihood_table([mean], sigma, gamma, 60)[::7, 0]
    expected = [reference.log_probability(depth, mean, sigma, gamma) for depth in range(0, 60, 7)]
    assert table == pytest.approx(expected, abs=1e-6)


@given(depth=DEPTHS, table=TABLES, prior=PRIORS, length=st.integers(1, 6), shift=st.integers(0, 1))
def test_the_path_over_bases_is_the_best_in_the_graph(depth, table, prior, length, shift):
    path = _core.walk_bases(track_of(depth), [[0, len(depth)]], np.float32(table), shift, Walk(length, prior))
    graph = rows_of(table, depth, shift), lambda *_: prior, length
    assert path_score(painted(path, len(depth)), *graph) == best_score_in_graph(*graph)


@given(depth=DEPTHS, table=TABLES, prior=PRIORS, length=st.integers(1, 6))
def test_a_bin_weighs_as_many_bases_as_it_spans(depth, table, prior, length):
    widths = 1 + np.arange(len(depth)) % 3
    bins = np.uint32(depth), np.float32(widths)
    path = _core.walk_bins(bins, [[0, len(depth)]], np.float32(table), 0, Walk(length, prior))
    graph = (np.array(rows_of(table, depth)) * widths[:, None]).tolist(), lambda *_: prior, length
    assert path_score(painted(path, len(depth)), *graph) == best_score_in_graph(*graph)


@given(depth=DEPTHS, table=TABLES, prior=PRIORS, length=st.integers(1, 6))
def test_the_scan_is_the_greedy_search(depth, table, prior, length):
    walk = Walk(length, prior, is_scan=True)
    path = _core.walk_bases(track_of(depth), [[0, len(depth)]], np.float32(table), 0, walk)
    assert list(zip(*path, strict=True)) == reference.scan(rows_of(table, depth), prior, length)


@given(depth=DEPTHS, prior=PRIORS, length=st.integers(1, 4), seed=st.integers(0, 999))
def test_the_path_over_levels_takes_the_priors_of_steps(depth, prior, length, seed):
    rng = np.random.default_rng(seed)
    lines, weights = rng.integers(-3, 4, (3, 2)), rng.integers(0, 3, len(depth))
    sites = np.flatnonzero(rng.random(len(depth)) < 0.3)
    kinds, priors = rng.integers(0, 2, len(sites), np.uint32), rng.integers(-6, 3, (2, 3, 3)).astype(float)
    blocks = np.float32(depth), np.float32(weights)
    path = _core.walk_levels(
        blocks, [[0, len(depth)]], lines.tolist(), (sites, kinds, priors), Walk(length, prior)
    )
    at_site = dict(zip(sites, priors[kinds], strict=True))
    graph = (
        (weights[:, None] * (np.outer(depth, lines[:, 0]) - lines[:, 1])).tolist(),
        lambda position, left, entered: at_site[position][left, entered] if position in at_site else prior,
        length,
    )
    assert path_score(painted(path, len(depth)), *graph) == best_score_in_graph(*graph)


@given(
    runs=st.lists(st.tuples(st.integers(1, 40), st.integers(0, 40)), min_size=1, max_size=30),
    width=st.sampled_from([1, 16]),
    threshold=st.sampled_from([0.0, 0.5, 2.0]),
)
def test_steps_are_the_large_changes(runs, width, threshold):
    depth = [value for length, value in runs for _ in range(length)]
    found = _core.find_steps(track_of(depth), width, threshold)
    assert list(zip(*found, strict=True)) == reference.steps(depth, width, threshold)


@pytest.mark.parametrize("width", [1, 16])
def test_a_step_is_found_once_wherever_the_threads_divide_the_work(width):
    for position in (2**18 - 1, 2**18, 2**18 + 1, 2**18 + 17):
        depth = np.where(np.arange(300_000) < position, 30, 10)
        assert np.array(_core.find_steps(track_of(depth), width, 1.0)).T.tolist() == [[position, -20]]


def test_means_and_histograms_are_those_of_the_bases():
    rng = np.random.default_rng(1)
    depth = rng.integers(0, 2**32, 70_000) >> rng.integers(0, 32, 70_000)
    start = rng.integers(0, 30_000, 50)
    end = start + rng.integers(1, 40_000, 50)
    pieces = [depth[first:last] for first, last in zip(start, end, strict=True)]
    assert _core.mean_depths(track_of(depth), start, end) == pytest.approx([*map(np.mean, pieces)], rel=1e-6)
    expected = np.bincount(np.minimum(np.concatenate(pieces) >> 2, 99))
    assert _core.depth_histogram(track_of(depth), start, end, 2, 100).tolist() == expected.tolist()


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (2, 2), (0, 4), (1 << 40, (1 << 40) + 1)])
def test_a_stretch_outside_the_data_is_refused(start, end):
    with pytest.raises(UsageError, match="within the data"):
        _core.mean_depths(track_of([1, 2, 3]), np.array([start]), np.array([end]))


@pytest.mark.parametrize("is_scan", [False, True])
@pytest.mark.parametrize("states", [5, 16, 20])
def test_the_vector_and_portable_paths_agree(states, is_scan):
    rng = np.random.default_rng(2)
    track = track_of(rng.poisson(np.repeat(rng.integers(0, states, 200) * 4, 200)))
    table = np.float32(_core.likelihood_table([4.0 * state for state in range(states)], 1.0, 0.5, 100))

    def results():
        path = _core.walk_bases(track, [[100, 40_000]], table, 0, Walk(50, -4.0, is_scan))
        return [column.tolist() for column in (*path, *_core.find_steps(track, 16, 1.0))]

    with portable_path():
        portable = results()
    assert len(portable[0]) > 100
    assert results() == portable


@given(data=st.data(), count=st.integers(1, 7), width=st.sampled_from([0, 2, 11]), penalty=st.floats(0.1, 6))
def test_the_partition_is_the_best_of_all(data, count, width, penalty):
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    values, precisions = rng.normal(5, 2, count), rng.uniform(0.2, 3, count)
    curves, runs = rng.normal(0, 2, (count, width)), sorted({0, data.draw(st.integers(0, count - 1))})

    def score(starts):
        return reference.partition_score(sorted(starts), values, precisions, curves.tolist(), penalty)

    found = _core.partition([values, precisions, curves.ravel()], [*runs, count], penalty)
    choices = (cuts for size in range(count) for cuts in combinations(range(1, count), size))
    assert found == sorted({*runs, *found})
    assert score(found) == pytest.approx(max(score({*runs, *cuts}) for cuts in choices))
