"""The default model: noise, edges, bias and segments."""

import numpy as np
import polars as pl
import pytest

from depthcall import call_bulk, depth_steps
from support.bulk import binned, calls, copy_numbers, packed, pile_reads, sequenced, write_fasta

MB = 1_000_000
FLAT = [(400_000, 2)]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(("read_length", "unit"), [(100, 20_000), (5000, 200_000)])
def test_edges_are_exact_where_reads_are_split(read_length, unit):
    lengths = np.array([5, 1, 4, 1, 4, 1, 4]) * unit + 123
    depth = sequenced({"a": list(zip(lengths, [2, 1, 2, 3, 2, 4, 2], strict=True))}, read_length=read_length)
    run = call_bulk(depth, ploidy=2)
    assert copy_numbers(run) == [2, 1, 2, 3, 2, 4, 2]
    assert run.segments["end"].to_list() == lengths.cumsum().tolist()
    assert (run.segments["start_high"] - run.segments["start_low"]).max() <= 50
    assert run.segments["confidence"].min() >= 20
    assert run.info["fitted"]["correlation_length"] == pytest.approx(read_length, rel=0.3)


def test_an_edge_with_no_step_has_a_wide_interval_that_holds_it(rng):
    truth = np.arange(1, 40) * 30_000
    bias = np.where(np.arange(40 * 30_000) // 30_000 % 4 == 1, 0.5, 1)
    edges = call_bulk(packed({"a": pile_reads([(len(bias), 2)], rng, bias=bias)})).segments[1:]
    truth = truth[np.diff(bias)[truth - 1] != 0]
    assert len(edges) == len(truth)
    assert pl.Series(truth).is_between(edges["start_low"], edges["start_high"]).mean() >= 0.85
    assert 50 < (edges["start_high"] - edges["start_low"]).median() < 2000


def test_waves_make_no_calls(rng):
    bias = 0.88 + 0.12 * np.sin(np.arange(MB) / 15_000)
    assert copy_numbers(call_bulk(packed({"a": pile_reads([(MB, 2)], rng, bias=bias)}))) == [2]


@pytest.mark.parametrize("read_length", [100, 10_000])
def test_spikes_and_indels_make_no_calls_and_no_steps(rng, read_length):
    depth = pile_reads([(2 * MB, 2)], rng, read_length=read_length)
    for index, start in enumerate(range(100_000, 1_900_000, 200_000)):
        depth[start : start + 1400] += 30 + 60 * index
        depth[start + 50_000 : start + 50_008] //= 4
    assert copy_numbers(call_bulk(packed({"a": depth}))) == [2]
    assert depth_steps(packed({"a": depth}))["size"].abs().max() < 10


def test_a_small_contig_that_spikes_cut_into_short_stretches_is_called():
    depth = binned({"a": [(100 * MB, 2)], "b": [(MB, 2), (300_000, 5), (MB, 2), (300_000, 5), (MB, 2)]})
    assert call_bulk(depth, min_length=2 * MB).segments.filter(chrom="b")["copy_number"].to_list() == [2]


def test_three_beside_five_and_a_focal_sixty_keep_their_values():
    profile = [(100_000, 2), (30_000, 3), (30_000, 5), (100_000, 2), (20_000, 60), (200_000, 2)]
    run = call_bulk(sequenced({"a": profile}, depth=60))
    assert copy_numbers(run) == [2, 3, 5, 2, pytest.approx(60, abs=1), 2]


def test_a_gain_across_two_contigs_is_two_segments():
    run = call_bulk(sequenced({"a": [(200_000, 2), (30_000, 3)], "b": [(30_000, 3), (200_000, 2)]}))
    assert run.events.select("chrom", "start", "end").rows() == [("a", 200_000, 230_000), ("b", 0, 30_000)]


@pytest.mark.parametrize("size", [100_000, 33_333])
def test_a_short_last_bin_is_no_loss(size):
    run = call_bulk(binned({"a": [(1_050_000, 2)], "b": [(5 * MB, 2)]}, size=size))
    assert calls(run, "a") == [(0, 1_050_000, 2)]
    assert run.info["fitted"]["block_size"] == size


def test_a_subclonal_stretch_has_its_own_segment():
    run = call_bulk(
        binned({"a": [(60 * MB, 2), (15 * MB, 2.35), (60 * MB, 2), (20 * MB, 1), (20 * MB, 3)]}), purity=1
    )
    assert copy_numbers(run) == [2, 2, 2, 1, 3]
    assert run.segments["is_subclonal"].to_list() == [False, True, False, False, False]
    assert run.segments["fractional_copy_number"][1] == pytest.approx(2.35, abs=0.05)
    assert run.segments["confidence"][1] < 10


def test_a_level_midway_between_integers_is_one_segment():
    run = call_bulk(binned({"a": [(200 * MB, 2)], "b": [(40 * MB, 2.5)]}, reads=300), purity=1)
    assert len(calls(run, "b")) == 1


@pytest.mark.parametrize("slope", [-1, 1])
def test_gc_is_corrected(tmp_path, rng, slope):
    gc = np.repeat(rng.uniform(0.35, 0.55, 20), 50_000) + np.repeat(rng.normal(0, 0.04, 2000), 500)
    bias = np.exp(5 * slope * gc)
    depth = packed({"a": pile_reads([(MB, 2)], rng, depth=100, bias=bias / bias.max())})
    run = call_bulk(depth, reference=write_fasta(tmp_path / "genome.fa", {"a": gc}))
    assert copy_numbers(run) == [2]
    assert run.depth["corrected_depth"].std() < run.depth["depth"].std() / 2


def test_constant_gc_is_not_fitted(tmp_path):
    run = call_bulk(
        sequenced({"a": FLAT}), reference=write_fasta(tmp_path / "genome.fa", {"a": np.ones(400_000)})
    )
    assert copy_numbers(run) == [2]
    assert run.depth["corrected_depth"].to_list() == pytest.approx(run.depth["depth"].to_list(), rel=1e-4)


@pytest.mark.parametrize("as_published", [False, True])
def test_only_a_true_loss_is_a_deletion(tmp_path, rng, as_published):
    profile = [(100_000, 2), (20_000, 0), (100_000, 2), (20_000, 0), (100_000, 2), (20_000, 0), (40_000, 2)]
    gc = np.full(400_000, 0.4)
    gc[100_000:120_000] = np.nan
    ambiguous = pl.DataFrame({"chrom": "a", "start": [50_000, 220_000], "end": [50_300, 240_000]})
    depth = packed({"a": pile_reads(profile, rng, depth=100)}, ambiguous=ambiguous)
    run = call_bulk(
        depth, reference=write_fasta(tmp_path / "genome.fa", {"a": gc}), as_published=as_published
    )
    assert copy_numbers(run) == [2, None, 2, None, 2, 0, 2]
    assert run.segments["end"].to_list() == np.cumsum([length for length, _ in profile]).tolist()
    assert set(run.segments["reference_base"][[1, 5]]) <= {"A", "G"}


def test_without_a_reference_no_reads_is_no_call():
    run = call_bulk(sequenced({"a": [(100_000, 2), (20_000, 0), (100_000, 2)]}))
    assert calls(run) == [(0, 100_000, 2), (100_000, 120_000, None), (120_000, 220_000, 2)]


def test_excluded_regions_are_no_calls():
    exclude = pl.DataFrame({"chrom": ["1"], "start": [99_000], "end": [131_000]})
    run = call_bulk(sequenced({"chr1": [(100_000, 2), (30_000, 9), (100_000, 2)]}), exclude=exclude)
    assert calls(run) == [(0, 99_000, 2), (99_000, 131_000, None), (131_000, 230_000, 2)]


@pytest.mark.parametrize("is_binned", [False, True])
def test_a_control_removes_the_bias_that_both_share(rng, is_binned):
    bias = np.repeat(rng.choice([0.5, 0.7, 1.0], 40), 25_000) * np.repeat(rng.uniform(0.7, 1, 500), 2000)
    bias[800_000:825_000] = 0
    tumour = packed(
        {"chr1": pile_reads([(310_000, 2), (100_000, 3), (590_000, 2)], rng, depth=80, bias=bias)}
    )
    normal = pile_reads([(MB, 2)], rng, depth=60, bias=bias)
    start = np.arange(0, MB, 500)
    bins = pl.DataFrame(
        {"chrom": "1", "start": start, "end": start + 500, "depth": normal.reshape(-1, 500).mean(1)}
    )
    run = call_bulk(tumour, normal=bins if is_binned else packed({"1": normal}))
    assert copy_numbers(call_bulk(tumour)) != copy_numbers(run)
    assert copy_numbers(run) == [2, 3, 2, None, 2]
    assert calls(run)[1] == (310_000, 410_000, 3)


def test_a_control_is_joined_by_name_not_order(rng):
    bias = {name: np.repeat(rng.choice([0.5, 1.0], 16), 25_000) for name in "ab"}
    tumour, normal = ({name: pile_reads(FLAT, rng, depth=60, bias=bias[name]) for name in "ab"} for _ in "tn")
    run = call_bulk(packed(tumour), normal=packed(dict(reversed(normal.items()))))
    assert run.segments.equals(call_bulk(packed(tumour), normal=packed(normal)).segments)
    assert copy_numbers(run) == [2, 2]


def test_low_pass_depth_needs_no_tuning():
    run = call_bulk(sequenced({"a": [(2 * MB, 2), (400_000, 1), (2 * MB, 2)]}, depth=0.3))
    assert copy_numbers(run) == [2, 1, 2]
    assert run.segments["start"][1] == pytest.approx(2 * MB, abs=20_000)


def test_noiseless_depth_is_called_exactly():
    run = call_bulk(packed({"a": np.repeat([30, 45, 30, 15, 30], [50_001, 9000, 50_000, 7000, 30_000])}))
    assert calls(run)[1::2] == [(50_001, 59_001, 3), (109_001, 116_001, 1)]


def test_a_minimum_length_drops_shorter_events():
    depth = sequenced({"a": [(100_000, 2), (1000, 6), (100_000, 2), (10_000, 1), (100_000, 2)]})
    assert copy_numbers(call_bulk(depth, min_length=500)) == [2, 6, 2, 1, 2]
    assert copy_numbers(call_bulk(depth)) == [2, 1, 2]
    assert copy_numbers(call_bulk(depth, min_length=20_000)) == [2]
