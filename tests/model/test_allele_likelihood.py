"""The likelihood of allele counts that both callers share."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall.bulk.alleles.sites import Sites
from depthcall.model.alleles import FRACTIONS, AlleleCounts, AlleleModel, fit_allele_model
from reference import alleles as twin

READS = st.one_of(st.integers(0, 60), st.integers(0, 3000))
MODELS = st.builds(
    AlleleModel,
    bias=st.floats(0.7, 1.3),
    overdispersion=st.floats(1e-4, 0.1),
    error=st.floats(1e-3, 0.1),
    heterozygous=st.floats(0.1, 1),
    alternative_share=st.floats(0, 1),
    switch=st.floats(1e-3, 0.5),
)


def counts_of(reference, alternative, phase=-1):
    phase = np.broadcast_to(phase, len(reference))
    return AlleleCounts(np.array(reference, "u4"), np.array(alternative, "u4"), np.array(phase, "i1"))


def drawn(sites, fraction, rng, *, concentration=200, bias=1.0):
    share = np.where(rng.random(sites) < 0.5, fraction, 1 - fraction)
    share = bias * share / (bias * share + 1 - share)
    reads = rng.poisson(50, sites)
    alternative = rng.binomial(reads, rng.beta(concentration * share, concentration * (1 - share)))
    return counts_of(reads - alternative, alternative)


@settings(max_examples=40)
@given(
    MODELS, st.lists(st.tuples(READS, READS, st.integers(-1, 1)), min_size=1, max_size=6), st.integers(0, 100)
)
def test_the_likelihood_sums_over_every_phase(model, sites, column):
    [found] = model.log_likelihoods(counts_of(*zip(*sites, strict=True)), [0], [len(sites)])
    assert found[column] == pytest.approx(twin.log_likelihood(model, sites, FRACTIONS[column]), abs=0.01)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 700), min_size=2, max_size=2))
def test_a_stretch_is_the_sum_of_its_sites_however_they_are_grouped(ends):
    counts, (first, last) = drawn(650, 0.3, np.random.default_rng(1)), np.sort(ends)[:, None]
    each = AlleleModel().log_likelihoods(counts, np.arange(650), np.arange(1, 651))
    [found] = Sites(np.arange(650), counts, AlleleModel(), True).log_likelihoods(first, last)
    assert found == pytest.approx(each[first[0] : last[0]].sum(axis=0), abs=0.02)


def test_sites_with_the_same_counts_score_as_each_does_alone():
    counts = drawn(3000, 0.3, np.random.default_rng(1))
    starts = np.arange(0, 3000, 500)
    apart = [AlleleModel().log_likelihoods(counts, [first], [first + 500])[0] for first in starts]
    assert AlleleModel().log_likelihoods(counts, starts, starts + 500) == pytest.approx(
        np.array(apart), abs=0.01
    )


def test_the_bias_and_the_overdispersion_are_measured():
    fractions = np.repeat([0.5, 0.3, 0.5, 0.15], 2500)
    counts = drawn(len(fractions), fractions, np.random.default_rng(1), concentration=80, bias=0.92)
    model = fit_allele_model(AlleleModel(), counts, np.arange(5) * 2500, ["bias", "overdispersion"])
    assert model.bias == pytest.approx(0.92, abs=0.015)
    assert model.overdispersion == pytest.approx(1 / 81, rel=0.15)
