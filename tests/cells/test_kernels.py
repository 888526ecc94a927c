"""Holds each single-cell kernel to its plain twin, at sizes that cross its groups, tiles and contigs."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy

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


@settings(max_examples=30)
@given(seeds, st.integers(1, 200), st.integers(1, 25))
def test_llr_is_the_sum_of_poisson_log_ratios(seed, bins, window):
    counts, expected = draw_cell(seed, bins)
    wanted = twin.windowed_ratios(counts.tolist(), expected.tolist(), window)
    assert _core.windowed_ratios(counts, expected, window) == pytest.approx(wanted, abs=1e-7)


@settings(max_examples=25)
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
    [got] = _core.gc_entropies(counts[None] + 1, exposure[None], offsets, [(window, [(linear, quadratic)])])
    assert got == pytest.approx(
        twin.entropy(counts + 1, exposure, offsets, window, linear, quadratic), abs=1e-9
    )


def draw_genome(seed, bins):
    """The usable bins are four fifths of all, on up to three contigs."""
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.choice(bins + bins // 4, bins, replace=False)).astype(np.uint32)
    exposure, terms = (
        rng.uniform(0.5, 1.5, bins).astype(np.float32),
        rng.normal(size=(8, bins)).astype(np.float32),
    )
    contigs = draw_edges(seed, bins, most=2)
    kernel = _core.CellGenome(rows, exposure, terms, 20_000 * np.arange(bins + 1), contigs)
    return kernel, rows, exposure, terms, contigs, sorted({*contigs, *range(0, bins, 37)})


@pytest.mark.parametrize("bins", [300, 1500, 21_000])
def test_fitted_curve_is_the_mode_of_its_posterior(bins):
    rng, (kernel, rows, exposure, terms, contigs, blocks) = (
        np.random.default_rng(bins),
        draw_genome(bins, bins),
    )
    truth, counts = rng.normal(0, 0.05, 8), np.zeros(bins + bins // 4, np.uint16)
    levels = np.repeat(np.arange(2, len(contigs) + 1), np.diff(contigs))
    counts[rows] = rng.poisson(10 * levels * exposure * np.exp(truth @ terms))
    # No breakpoint reaches this threshold, so each contig has one level.
    numbers, sums = kernel.fit(
        [counts], [1] * 8, blocks, ([blocks.index(edge) for edge in contigs], 200, 1e9)
    )
    depth, fullest, *curve = numbers
    expected = twin.expected_counts(exposure, terms, curve, counts.sum())
    assert fullest == counts.max()
    np.testing.assert_allclose(depth * _core.cell_curve(exposure, terms, curve), expected, 1e-4)
    assert depth * exposure[0] * np.exp(curve @ terms[:, 0]) == pytest.approx(expected[0], rel=1e-4)
    assert sums.reshape(2, -1) == pytest.approx(
        np.add.reduceat([counts[rows], expected], blocks[:-1], 1), rel=1e-4
    )
    gradient, information = twin.curve_derivatives(counts[rows].astype(float), expected, terms, contigs)
    left = np.linalg.solve(information + np.eye(8), gradient - curve)
    assert np.abs(left * np.sqrt(np.diag(information))).max() < 0.2


@settings(max_examples=10)
@given(seeds, st.integers(1, 9000))
def test_cells_of_any_type_add_up_to_pseudobulks(seed, bins):
    rng, (kernel, rows, exposure, terms, _, blocks) = np.random.default_rng(seed), draw_genome(seed, bins)
    cells = [rng.poisson(9, bins + bins // 4).astype(kind) for kind in ("u1", "u2", "u4", "f4", "f8")]
    curves, groups = rng.normal(0, 0.2, (5, 8)), [1, 0, 1, 2, 1]
    factors, sums = rng.random((5, len(blocks) - 1, 2), np.float32), np.zeros((3, 2, bins), np.float32)
    kernel.add_members(cells, curves.tolist(), groups, factors, blocks, sums)
    np.testing.assert_allclose(
        sums, twin.pseudobulks(cells, rows, exposure, terms, curves, groups, factors, blocks), 1e-4
    )
    _core.add_cell_reads(cells, totals := np.ones(len(cells[0])))
    assert np.array_equal(totals, 1 + sum(cells))


@given(seeds, st.integers(12, 300), st.integers(1, 4))
def test_mapd_is_the_median_deviation_of_steps(seed, bins, window):
    (counts, expected), windows = draw_cell(seed, bins), [*range(0, bins, window), bins]
    bases = np.cumsum([0, *np.random.default_rng(seed).integers(1, 9, bins)])
    [got] = _core.cell_mapds(counts[None] + 3, expected[None], windows, bases)
    wanted = [twin.mapd(counts + 3, weights, windows) for weights in (np.diff(bases), expected)]
    poisson = 0.6745 * np.sqrt(2 * (len(windows) - 1) / (counts + 3).sum())
    assert got == pytest.approx([*wanted, *(np.array(wanted) / poisson)], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("waves", [0, 0.1, 0.3])
def test_unevenness_is_the_noise_beyond_poisson(waves):
    rng = np.random.default_rng(1)
    counts = rng.poisson(400 * rng.normal(1, waves, (1, 6000)).clip(0)).astype(np.float32)
    [got] = _core.cell_unevenness(counts, np.full_like(counts, 400), [0, 2500, 6000], 1)
    assert got == pytest.approx(waves, rel=0.12, abs=0.01)


@settings(max_examples=20)
@given(seeds, st.integers(1, 300), st.integers(1, 9))
def test_window_levels_leave_out_blocks_of_no_window(seed, blocks, windows):
    (counts, expected), rng = draw_cell(seed, blocks), np.random.default_rng(seed)
    places = rng.integers(0, windows + 1, blocks)
    got = _core.window_levels(counts[None], expected[None], places.tolist(), windows)
    wanted = [counts[places == at].sum() / (expected[places == at].sum() or 1) for at in range(windows)]
    assert got == pytest.approx(wanted, rel=1e-5)


@settings(max_examples=20)
@given(seeds, st.integers(1, 1500), st.integers(1, 4), st.floats(0, 1))
def test_worth_is_that_of_the_best_share(seed, cells, fewest, share):
    rng = np.random.default_rng(seed)
    gains = rng.normal(np.where(rng.random(cells) < share**4, 30, -30), 20).astype(np.float32)
    [[got, _]] = _core.clone_worths(gains[None], fewest)
    assert got == pytest.approx(twin.clone_worth(gains.tolist(), fewest), rel=1e-5, abs=0.02)


@pytest.mark.parametrize("bins", [1, 2, 40, 2500])
def test_bias_is_shrunk_in_each_band(bins):
    rng, widths = np.random.default_rng(bins), [1, 7, 49, 343]
    expected, bias = rng.uniform(0, 80, (2, bins)), rng.lognormal(0, 0.2, bins)
    first, second = np.stack([rng.poisson(expected * bias), expected], axis=1)
    priors = _core.bias_priors(first, second, widths)
    np.testing.assert_allclose(priors, twin.bias_priors(first, second, widths), 1e-6, 1e-12)
    np.testing.assert_allclose(
        _core.shrunk_bias(first, widths, priors), twin.shrunk_bias(first, widths, priors)
    )


def draw_blocks(seed, blocks):
    rng, contigs = np.random.default_rng(seed), draw_edges(seed, blocks, most=2)
    chunks = sorted({*contigs, *range(0, blocks, 90)})
    counts, expected = map(
        np.array, zip(*(draw_cell(seed + cell, blocks, 3) for cell in range(3)), strict=True)
    )
    profile = np.repeat(rng.integers(0, 5, blocks), rng.integers(1, 30, blocks))[:blocks].astype(np.uint8)
    return _core.CellBlocks(counts, 6 * expected, [2, 2, 3], contigs, chunks, 4), profile, contigs, chunks


@settings(max_examples=20)
@given(seeds, st.integers(1, 700))
def test_consensus_is_the_best_of_all_paths(seed, blocks):
    cells, prior, contigs, _ = draw_blocks(seed, blocks)
    found, sums = cells.consensus([[0, 2]], prior[None]), [own.tolist() for own in cells.pooled([0, 2])]
    for start, end in pairwise(contigs):
        known = *(own[start:end] for own in sums), prior[start:end].tolist()
        score = twin.best_score(found[start:end, None].tolist(), *known)
        assert score == pytest.approx(twin.best_score([range(5)] * (end - start), *known), abs=0.02)


@settings(max_examples=20)
@given(seeds, st.integers(1, 400))
def test_misfit_is_the_loss_against_a_cells_own_profile(seed, blocks):
    cells, profile, _, chunks = draw_blocks(seed, blocks)
    own, sums = cells.own().reshape(3, -1)[1], np.array(cells.pooled([1]), float)
    wanted = [
        twin.misfit(profile[start:end], *sums[:, start:end])
        - twin.misfit(own[start:end], *sums[:, start:end])
        for start, end in pairwise(chunks)
    ]
    levels = profile[None].astype(np.float32)
    assert cells.misfits(levels, [1], None) == pytest.approx(wanted, rel=1e-3, abs=0.01)
    assert cells.misfits(levels, [1], 6) == pytest.approx(np.minimum(wanted, 6).sum(), abs=0.05)


@given(seeds, st.integers(2, 30), st.integers(100, 300))
def test_each_link_joins_two_groups_at_their_greatest_distance(seed, cells, blocks):
    profiles = np.random.default_rng(seed).integers(0, 256, (cells, blocks), np.uint8)
    linkage = _core.link_profiles(profiles).reshape(-1, 4)
    assert hierarchy.is_valid_linkage(linkage)
    distances = np.abs(profiles[:, None].astype(int) - profiles).mean(axis=2)
    groups = {cell: [cell] for cell in range(cells)}
    for node, (left, right, height, size) in enumerate(linkage, cells):
        assert height == pytest.approx(distances[np.ix_(groups[left], groups[right])].max())
        groups[node] = groups.pop(left) + groups.pop(right)
        assert size == len(groups[node])
    assert linkage[0, 2] == pytest.approx(distances[np.triu_indices(cells, 1)].min())


@pytest.mark.parametrize("edges", [[], [0, 4], [1, 5], [0, 3, 3, 5], [0, 9]])
def test_edges_that_do_not_tile_are_refused(edges):
    ones = np.ones((1, 5), np.float32)
    with pytest.raises(UsageError, match="edges must rise"):
        _core.segment_cells(ones, ones, edges, [(1, 5)])
