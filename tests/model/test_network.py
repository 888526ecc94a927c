import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import UsageError, best_path
from reference.network import best_score_in_graph, best_score_of_all_paths, path_score
from support.running import portable_path


@st.composite
def networks(draw, most_positions, states):
    positions, states = draw(st.integers(1, most_positions)), draw(states)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    # Eighths are exact in fixed point, so no tolerance is needed, and ties are common.
    scores = rng.integers(-40, 1, (positions, states)) / 8
    priors = rng.choice([0, -0.5, -2, -6, -math.inf], positions)
    sites = draw(st.sets(st.integers(0, positions - 1), max_size=4))
    return scores, {
        "min_length": draw(st.integers(1, positions + 1)),
        "jump_prior": priors,
        "sites": {site: rng.integers(-12, 5, (states, states)) for site in sites},
    }


def found_and_best(network, best_score):
    scores, options = network

    def prior(position, left, entered):
        site = options["sites"].get(position)
        return options["jump_prior"][position] if site is None else site[left, entered]

    path = [state for start, end, state in best_path(scores, **options).rows() for _ in range(start, end)]
    definition = (scores.tolist(), prior, options["min_length"])
    return path_score(path, *definition), best_score(*definition)


@given(networks(7, st.integers(1, 3)))
def test_no_path_scores_higher(network):
    found, best = found_and_best(network, best_score_of_all_paths)
    assert found == best


@given(networks(30, st.sampled_from([2, 5, 8, 9, 17, 33])))
def test_path_is_the_best_in_the_literal_graph(network):
    found, best = found_and_best(network, best_score_in_graph)
    assert found == best


@given(networks(300, st.sampled_from([3, 16, 20, 128])))
def test_vector_and_portable_paths_agree(network):
    scores, options = network
    scores = scores * math.pi
    with portable_path():
        portable = best_path(scores, **options)
    assert best_path(scores, **options).equals(portable)


def test_only_the_first_segment_may_be_short():
    scores = 9 * np.eye(2)[[1, 0, 0, 0, 0, 0, 1]]
    assert best_path(scores, min_length=3).rows() == [(0, 1, 1), (1, 7, 0)]


@pytest.mark.parametrize(
    ("scores", "options"),
    [([[math.nan]], {}), ([[0.0]], {"jump_prior": 1}), ([[0.0]], {"min_length": 0}), ([[0.0] * 129], {})],
)
def test_undefined_networks_are_refused(scores, options):
    with pytest.raises(UsageError):
        best_path(scores, **options)
