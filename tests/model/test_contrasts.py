"""The terms' contrasts, against their plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import UsageError, _core
from reference.model import window_value


@given(bins=st.integers(2, 70), count=st.integers(1, 3), seed=st.integers(0, 1000))
def test_a_contrast_is_the_left_half_less_the_right(bins, count, seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(count, bins)).astype("f4")
    shares = [rng.random(bins >> size, "f4") for size in range(1, bins.bit_length())]
    used = [np.flatnonzero(rng.random(len(own)) < 0.7).astype(np.uintp) for own in shares]
    factors = [rng.random(len(own), "f4") for own in used]
    expected = [
        factor * (window_value(term, shares, size, 2 * at) - window_value(term, shares, size, 2 * at + 1))
        for term in terms
        for size in range(len(shares))
        for at, factor in zip(used[size].tolist(), factors[size], strict=True)
    ]
    found = _core.term_contrasts(terms, list(zip(shares, used, factors, strict=True)))
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_window_beyond_the_bins_is_refused():
    size = np.ones(2, "f4"), np.array([2], np.uintp), np.ones(1, "f4")
    with pytest.raises(UsageError, match="halve"):
        _core.term_contrasts(np.ones((1, 5), "f4"), [size])
