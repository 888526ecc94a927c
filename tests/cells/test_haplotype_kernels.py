"""The kernels that phase the cells' sites agree with their plain twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import _core
from depthcall.cells.haplotypes.states import TRIED
from depthcall.model.alleles import AlleleModel
from reference import haplotypes as reference

OWNERS = 3
# Sites lie in different buckets, and counts reach past the table of small ones.
SPACING = 700_000
counts = st.tuples(*[st.integers(0, 2) | st.integers(0, 30)] * 2).filter(any)
rows = st.dictionaries(st.integers(0, OWNERS - 1), counts, min_size=1)
sites = st.lists(st.tuples(st.integers(-1, 1), rows), min_size=1, max_size=4)
imbalances = st.lists(st.integers(-30, 30).map(lambda step: step / 32), min_size=OWNERS, max_size=OWNERS)
models = st.sampled_from([AlleleModel(), AlleleModel(0.9, 0.05, 0.01, 0.8, 0.3, 0.003)])


def collected(sites, owners=OWNERS, spans=((0, 2**40),)):
    table = [(own, at * SPACING, *rows[own], phase) for at, (phase, rows) in enumerate(sites) for own in rows]
    columns = zip(np.array(table[::-1]).T, (np.uint32, np.int64, np.uint32, np.uint32, np.int8), strict=True)
    owner, place, *counts = (np.ascontiguousarray(column, kind) for column, kind in columns)
    collector = _core.AlleleCollector(owners)
    collector.add(owner, place, tuple(counts))
    return collector.finish(np.array(spans))


@settings(max_examples=20)
@given(sites=sites, used=imbalances, model=models, owner=st.integers(0, OWNERS - 1))
def test_scores_are_sums_over_every_phase(sites, used, model, owner):
    reads = collected(sites)[0]
    stretches = np.array([[0, 0], [0, len(sites)]], np.uintp), np.array([used, used], np.float32)
    curves = reads.curves(model, *stretches, TRIED.tolist()).reshape(2, OWNERS, -1)
    assert not curves[0].any()
    expected = reference.curve(model, sites, used, owner, TRIED)
    np.testing.assert_allclose(curves[1, owner, : len(TRIED)], expected, atol=0.02)
    moments = reads.moments(model, *stretches).reshape(2, OWNERS, -1)[1, owner]
    np.testing.assert_allclose(moments, reference.moments(model, sites, used, owner), rtol=0.01, atol=0.02)


@settings(max_examples=30)
@given(sites=sites, labels=st.lists(st.integers(-1, 0), min_size=OWNERS, max_size=OWNERS))
def test_a_pool_counts_reads_for_what_they_are_worth(sites, labels):
    *found, phases = collected(sites)[0].pooled(labels, 1, 0.1).totals(range(len(sites)))
    np.testing.assert_allclose(np.transpose(found), reference.pooled(sites, labels, 0, 0.1), atol=0.501)
    assert phases.tolist() == [phase for phase, _ in sites]


def test_sites_off_the_spans_are_dropped_and_deep_ones_scaled_down():
    sites = [(0, {0: (1, 0)}), (-1, {99_999: (3000, 1000)}), (1, {5: (0, 1)})]
    reads, places = collected(sites, 100_000, [(1, SPACING + 1)])
    assert places.tolist() == [SPACING]
    assert [own.tolist() for own in reads.totals([0])] == [[95], [32], [-1]]
    with pytest.raises(ValueError, match="out of range"):
        collected(sites)
