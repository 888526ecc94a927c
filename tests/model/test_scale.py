"""The lattice of purity and ploidy that both callers share."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import _core
from depthcall.model import scale
from reference import scale as twin

GRID = np.geomspace(1, 8, 400)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.booleans())
def test_the_likelihood_is_its_definition(seed, has_alleles):
    rng = np.random.default_rng(seed)
    bounds = [(0, 3), (0, 0.01), (0, 1)]
    levels = np.column_stack([*(rng.uniform(*bound, 4) for bound in bounds), rng.integers(1, 3, 4)])
    curves = rng.gamma(1, 1, (4, _core.ALLELE_FRACTIONS))
    # The points cross both a chunk and a task of the kernel.
    ploidies, purities = rng.uniform(1, 8, 600), np.minimum(rng.uniform(0.05, 1.3, 600), 1)
    strayings = [scale.Straying(0.01, 0.2), scale.Straying(0.08, 0.01, has_heavy_tails=False)]
    [found] = scale.log_likelihoods(
        [levels], ploidies, purities, strayings=strayings, alleles=[curves] if has_alleles else None
    )
    for at in (rng.integers(512), 599):
        own = list(curves) if has_alleles else None
        expected = [
            twin.log_likelihood(levels, own, ploidies[at], purities[at], strayings, c) for c in twin.COSTS
        ]
        assert found[at] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("expected", [None, 3])
def test_the_prior_sums_to_one(expected):
    ploidies = np.geomspace(0.25, 32, 2000)
    total = np.trapezoid(np.exp(scale.log_prior(ploidies, expected)).sum(axis=1), np.log(ploidies))
    assert total == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("copies", "ploidy"),
    [
        ([2] * 40, 2),
        ([4] * 35 + [3] * 3 + [5] * 2, 3.975),
        ([4] * 30 + [6] * 10, 2.25),
        ([4] * 39 + [5], 2.01),
        ([3] * 20 + [2] * 12 + [4] * 8, 2.9),
    ],
    ids=["flat", "doubled", "even", "one odd segment", "triploid"],
)
def test_odd_copy_numbers_decide_a_cells_ploidy(copies, ploidy):
    level = np.array(copies) / np.mean(copies)
    levels = np.column_stack([level, np.full(40, 0.02**2), np.ones(40), np.full(40, 2)])
    posterior = scale.log_posterior(scale.log_likelihoods([levels], GRID), scale.log_prior(GRID))
    assert GRID[posterior.argmax()] == pytest.approx(ploidy, rel=0.02)
