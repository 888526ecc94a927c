"""The bulk kernels against their twins, across chunks of 128 positions, pages of depth, tasks and contigs."""

import numpy as np
import pytest

from depthcall import _core
from depthcall.bulk.segmentation.levels import Walk
from reference import bulk as reference
from reference.network import best_score_in_graph, path_score
from support.bulk import packed

PAGE = 2**14
SECOND = 1 << _core.CONTIG_BITS


def noisy_levels(rng, size, length):
    return rng.poisson(np.repeat(rng.integers(0, 4, size // length + 1) * 4, length)[:size])


def own_states(path, start, end):
    is_own = (start <= path[0]) & (path[0] < end)
    return np.repeat(path[1][is_own], np.diff(path[0][is_own], append=end)).tolist()


@pytest.mark.parametrize(("states", "length"), [(2, 129), (3, 128), (4, 1), (9, 5), (17, 2)])
def test_both_searches_cross_chunks_pages_and_contigs(states, length):
    rng = np.random.default_rng(states)
    depths = {0: noisy_levels(rng, PAGE + 300, 170), SECOND: noisy_levels(rng, 530, 170)}
    track, table = (
        packed(dict(zip("ab", depths.values(), strict=True))).track,
        rng.integers(-9, 1, (14, states)),
    )
    stretches = [[PAGE - 290, PAGE + 300], [SECOND + 3, SECOND + 520]]
    best, scan = (
        _core.walk_bases(track, stretches, np.float32(table), 0, Walk(length, -3, is_scan))
        for is_scan in (False, True)
    )
    expected_scan = []
    for (origin, depth), (start, end) in zip(depths.items(), stretches, strict=True):
        rows = table[depth[start - origin : end - origin].clip(0, 13)].tolist()
        graph = rows, lambda *_: -3, length
        assert path_score(own_states(best, start, end), *graph) == best_score_in_graph(*graph)
        expected_scan += [(start + at, state) for at, state in reference.scan(rows, -3, length)]
    assert list(zip(*scan, strict=True)) == expected_scan


@pytest.mark.parametrize("length", [1, 7, 130])
def test_steps_and_bins_keep_their_places_across_chunks_and_contigs(length):
    rng, runs = np.random.default_rng(length), [[0, 400], [400, 401], [401, 800]]
    depth, weights = noisy_levels(rng, 800, 60), rng.integers(0, 3, 800)
    lines, table = np.array([[0, 0], [1, 2], [2, 10]]), rng.integers(-9, 1, (14, 3))
    sites = np.union1d(np.flatnonzero(rng.random(800) < 0.05), [127, 128, 400, 401, 529])
    kinds, priors = rng.integers(0, 2, len(sites), np.uint32), rng.integers(-6, 3, (2, 3, 3)).astype(float)
    at_site, walk = dict(zip(sites, priors[kinds], strict=True)), Walk(length, -5)
    levels = _core.walk_levels(
        (np.float32(depth), np.float32(weights)), runs, lines.tolist(), (sites, kinds, priors), walk
    )
    bins = _core.walk_bins((np.uint32(depth), np.float32(weights)), runs, np.float32(table), 0, walk)
    for start, end in runs:

        def prior(position, left, entered, start=start):
            return at_site[start + position][left, entered] if start + position in at_site else -5

        for path, scores, jumps in (
            (levels, np.outer(depth, lines[:, 0]) - lines[:, 1], prior),
            (bins, table[depth.clip(0, 13)], lambda *_: -5),
        ):
            graph = (weights[:, None] * scores)[start:end].tolist(), jumps, length
            assert path_score(own_states(path, start, end), *graph) == best_score_in_graph(*graph)


@pytest.mark.parametrize("width", [1, 16])
def test_steps_are_found_across_groups_tasks_and_contigs(width):
    rng = np.random.default_rng(width)
    first, second = noisy_levels(rng, 16 * PAGE + 5000, 777), noisy_levels(rng, 3000, 200)
    expected = reference.steps(first.tolist(), width, 2.0)
    expected += [(SECOND + position, size) for position, size in reference.steps(second.tolist(), width, 2.0)]
    found = _core.find_steps(packed({"a": first, "b": second}).track, width, 2.0)
    assert list(zip(*found, strict=True)) == expected


def test_means_and_histograms_cross_tasks_and_contigs():
    rng = np.random.default_rng(1)
    depths = [rng.integers(0, 50, 65 * PAGE), rng.integers(0, 50, 999)]
    track = packed(dict(zip("ab", depths, strict=True))).track
    start = np.append(np.arange(0, 65 * PAGE, 256), SECOND + np.arange(0, 999, 333))
    end = start + np.where(start < SECOND, 256, 333)
    means = np.append(depths[0].reshape(-1, 256).mean(axis=1), depths[1].reshape(-1, 333).mean(axis=1))
    np.testing.assert_allclose(_core.mean_depths(track, start, end), means, rtol=1e-6)
    whole = np.array([0, SECOND]), np.array([65 * PAGE, SECOND + 999])
    assert (
        _core.depth_histogram(track, *whole, 0, 50).tolist() == np.bincount(np.concatenate(depths)).tolist()
    )
