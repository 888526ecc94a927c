"""Holds each single-cell kernel to its plain twin."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from depthcall import UsageError, _core
from reference import cells as twin

seeds = st.integers(0, 2**32 - 1)


def draw_cell(seed, bins, depth=20):
    """Counts with steps and empty stretches. The expected counts are continuous, so that no scores tie."""
    rng = np.random.default_rng(seed)
    expected = rng.uniform(0.5, 1.5, bins).astype(np.float32)
    levels = np.repeat(rng.choice([0, 1, 2, 3], bins), rng.integers(1, 12, bins))[:bins]
    return rng.poisson(depth * levels * expected).astype(np.float32), expected


def draw_edges(seed, bins, most=3):
    return sorted({0, bins, *np.random.default_rng(seed).integers(0, bins, most).tolist()})


@given(seeds, st.integers(1, 40), st.integers(1, 25))
def test_llr_is_the_sum_of_poisson_log_ratios(seed, bins, window):
    counts, expected = draw_cell(seed, bins)
    wanted = twin.windowed_ratios(counts.tolist(), expected.tolist(), window)
    assert _core.windowed_ratios(counts, expected, window) == pytest.approx(wanted, abs=1e-7)


@settings(max_examples=40)
@given(seeds, st.integers(1, 200), st.integers(1, 8), st.floats(0.5, 12))
def test_search_takes_the_three_published_steps(seed, bins, window, threshold):
    (counts, expected), contigs = draw_cell(seed, bins, depth=8), draw_edges(seed, bins, most=1)
    wanted = [0]
    for start, end in pairwise(contigs):
        edges = twin.segment(counts[start:end].tolist(), expected[start:end].tolist(), window, threshold)
        wanted += [start + edge for edge in edges[1:]]
    assert _core.segment_cells(counts[None], expected[None], contigs, [(window, threshold)]) == [wanted]


@given(seeds, st.integers(1, 60), st.integers(1, 6), st.floats(-4, 4), st.floats(-40, 10))
def test_entropy_is_that_of_the_histogram(seed, bins, window, linear, quadratic):
    counts, exposure = draw_cell(seed, bins)
    offsets = np.random.default_rng(seed).uniform(-0.15, 0.2, bins).astype(np.float32)
    [[got]] = _core.gc_entropies(counts[None] + 1, exposure[None], offsets, [(window, [(linear, quadratic)])])
    assert got == pytest.approx(
        twin.entropy(counts + 1, exposure, offsets, window, linear, quadratic), abs=1e-9
    )


@settings(max_examples=30)
@given(seeds, st.integers(1, 1200))
def test_curve_and_its_derivatives(seed, bins):
    rng, (counts, exposure), edges = (
        np.random.default_rng(seed),
        draw_cell(seed, bins),
        draw_edges(seed, bins),
    )
    terms, coefficients = rng.normal(size=(8, bins)).astype(np.float32), rng.normal(0, 0.2, (1, 8))
    expected = _core.expected_counts(exposure, terms, coefficients, [1000])
    assert expected[0] == pytest.approx(
        twin.expected_counts(exposure, terms, coefficients[0], 1000), rel=1e-5
    )
    [gradient], [information] = _core.curve_derivatives(counts[None], expected, terms, [edges])
    wanted = twin.curve_derivatives(*(values.astype(float) for values in (counts, expected[0], terms)), edges)
    # The kernel sums in single precision.
    assert gradient == pytest.approx(wanted[0], abs=1e-5 * float(counts.sum()))
    assert information == pytest.approx(wanted[1].ravel(), abs=1e-4 * float(counts.sum()))


@given(seeds, st.integers(1, 150), st.integers(1, 12))
def test_dispersion_is_the_trimmed_mean_of_binomial_squares(seed, bins, window):
    (counts, expected), edges = draw_cell(seed, bins), draw_edges(seed, bins)
    [[got]] = _core.cell_dispersions(counts[None], expected[None], [(edges, [window])])
    assert got == pytest.approx(
        twin.dispersion(counts.tolist(), expected.tolist(), edges, window), nan_ok=True
    )


@pytest.mark.parametrize("dispersion", [1, 5])
def test_dispersion_of_known_noise(dispersion):
    counts = dispersion * np.random.default_rng(1).poisson(4, (1, 100_000)).astype(np.float32)
    [[got]] = _core.cell_dispersions(counts, np.ones_like(counts), [([0, 100_000], [20])])
    assert got == pytest.approx(dispersion, rel=0.08)


@given(seeds, st.integers(1, 40), st.floats(1, 9))
def test_spikes_are_clipped(seed, bins, dispersion):
    counts, expected = draw_cell(seed, bins)
    wanted = twin.clip_spikes(counts, expected, dispersion)
    _core.clip_spikes(counts[None], expected[None], [dispersion])
    assert counts == pytest.approx(wanted, rel=1e-5)


@given(
    st.lists(st.tuples(st.floats(0, 5), st.floats(0, 0.05), st.floats(0, 1)), min_size=1, max_size=6),
    st.floats(1, 8),
    st.floats(0.01, 0.2),
)
def test_ploidy_likelihood_sums_over_all_integers(levels, ploidy, unevenness):
    [[got]] = _core.ploidy_likelihoods([np.array(levels, np.float32)], [ploidy], [unevenness], 0.05)
    assert got == pytest.approx(twin.ploidy_likelihood(levels, ploidy, unevenness, 0.05), abs=0.02)


@given(seeds, st.integers(1, 6), st.integers(1, 3))
def test_decoding_finds_the_best_of_all_paths(seed, bins, step):
    rng, (counts, expected) = np.random.default_rng(seed), draw_cell(seed, bins, depth=3)
    starts = draw_edges(seed, bins, most=2)[:-1]
    states = (rng.integers(3) + np.cumsum(rng.integers(1, 3, len(starts)))) % 3
    model = {
        "copies": [1, 2, 3],
        "gains": np.log([1, 2, 3]).tolist(),
        "costs": [3, 6, 9],
        "guide": list(zip(starts, states.tolist(), strict=True)),
        "jump": -rng.uniform(1, 4),
        "follow": rng.uniform(0, 2),
        "anchor": rng.uniform(0, 2),
        "step": step,
        "cuts": [int(rng.integers(bins))],
    }
    [(firsts, found)] = _core.decode_cells(counts[None], expected[None], [0, bins], [model])
    best = max(twin.path_score(path, counts, expected, model) for path in product(range(3), repeat=bins))
    path = np.repeat(found, np.diff([*firsts, bins]))
    assert twin.path_score(path, counts, expected, model) == pytest.approx(best, abs=1e-3)


@given(seeds, st.integers(1, 9), st.integers(1, 200))
def test_profile_distances_are_mean_differences(seed, cells, blocks):
    profiles = np.random.default_rng(seed).integers(0, 256, (cells, blocks), np.uint8)
    assert _core.profile_distances(profiles) == pytest.approx(pdist(profiles, "cityblock") / blocks)


@pytest.mark.parametrize("edges", [[], [0, 4], [1, 5], [0, 3, 3, 5], [0, 9]])
def test_edges_that_do_not_tile_are_refused(edges):
    ones = np.ones((1, 5), np.float32)
    with pytest.raises(UsageError, match="edges must rise"):
        _core.segment_cells(ones, ones, edges, [(1, 5)])
