import os

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from depthcall import UsageError, reference_bins
from reference.mappability import is_confident
from support.genomes import mutated, random_sequence, reverse_complement, write_fasta
from support.running import depthcall, portable_path

UNIQUE = [random_sequence(5_000, seed) for seed in range(6)]


def mappability(folder, contigs, bin_size=5_000, **options):
    bins = reference_bins(write_fasta(folder / "genome.fa", contigs), bin_size=bin_size, **options)
    return bins["mappability"].to_numpy()


@settings(max_examples=6, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1_000),
    divergence=st.floats(0, 0.05),
    length=st.sampled_from([75, 100, 151, 250]),
    is_inverted=st.booleans(),
)
def test_mappability_follows_the_definition(tmp_path_factory, seed, divergence, length, is_inverted):
    unique = random_sequence(700, seed)
    copy = mutated(unique[100:600], divergence, seed)
    genome = unique + (reverse_complement(copy) if is_inverted else copy) + random_sequence(300, seed + 1)
    found = mappability(tmp_path_factory.mktemp("twin"), {"a": genome}, 50, read_length=length)[:14] * 50
    expected = np.reshape([is_confident(genome, start, length) for start in range(700)], (14, 50)).sum(axis=1)
    # No rival is invented. One is missed where no intact seed is sampled, which is rare and local.
    assert (found.round() >= expected).all()
    assert (found - expected).sum() < 50


def test_unique_sequence_is_mappable_up_to_the_last_whole_read(tmp_path):
    assert mappability(tmp_path, {"a": UNIQUE[0] + UNIQUE[1]}).tolist() == [1, 1 - 99 / 5_000]


def test_a_read_across_a_short_gap_has_a_rival(tmp_path):
    copy = "".join(UNIQUE[0][start : start + 199] for start in range(0, 5_000, 200))
    assert mappability(tmp_path, {"a": UNIQUE[0], "b": copy})[0] < 0.05


@pytest.mark.parametrize("unit", ["A", "AC", "AT", "GGAAT", "TTAGGG", random_sequence(171)], ids=len)
def test_tandem_repeats_are_unmappable(tmp_path, unit):
    found = mappability(tmp_path, {"a": UNIQUE[0] + (unit * 5_000)[:5_000] + UNIQUE[1]})
    assert found[0] > 0.98
    assert found[1] < 0.03


def test_twins_are_found_in_a_large_family(tmp_path):
    family = [mutated(UNIQUE[0][:300], 0.06, seed) for seed in range(600)]
    twins = [mutated(member, 0.003, 1_000 + seed) for seed, member in enumerate(family[:300])]
    found = mappability(tmp_path, {"a": "".join(family + twins)}, 90_000)
    assert found[0] < 0.03
    assert found[1] > 0.75


def test_gaps_are_unmappable_but_a_lone_n_is_not(tmp_path):
    found = mappability(
        tmp_path, {"a": UNIQUE[0][:2_000] + "N" + UNIQUE[0][2_001:] + UNIQUE[1] + "N" * 5_000}
    )
    assert found.tolist() == [1, 1 - 99 / 5_000, 0]


@pytest.mark.parametrize(
    ("y_par", "expected"), [("N" * 5_000, 1), (UNIQUE[0], 0)], ids=["masked", "unmasked"]
)
def test_the_x_par_is_mappable_only_if_the_y_par_is_masked(tmp_path, y_par, expected):
    found = mappability(tmp_path, {"chrX": UNIQUE[0] + UNIQUE[1], "chrY": y_par + UNIQUE[2]})
    assert found[0] == pytest.approx(expected, abs=0.02)


def test_an_alt_hides_its_region_unless_bwa_knows_that_it_is_an_alt(tmp_path):
    fasta = write_fasta(tmp_path / "genome.fa", {"chr6": UNIQUE[0] + UNIQUE[1], "chr6_x_alt": UNIQUE[0]})
    assert reference_bins(fasta, bin_size=5_000)["mappability"][0] < 0.03
    (tmp_path / "genome.fa.alt").write_text("chr6_x_alt\n")
    assert reference_bins(fasta, bin_size=5_000)["mappability"].gather([0, 2]).to_list() == [1, 0]


def test_threads_and_instruction_sets_agree(tmp_path):
    contigs = {"a": "".join(mutated(UNIQUE[0], 0.02, seed) for seed in range(40))}
    with portable_path():
        expected = mappability(tmp_path, contigs)
    assert 0.1 < expected.mean() < 0.9
    for threads in (1, 3):
        output, env = (
            tmp_path / f"{threads}.parquet",
            {**os.environ, "DEPTHCALL_CACHE": tmp_path / str(threads)},
        )
        depthcall(
            "reference", tmp_path / "genome.fa", "-o", output, "--bin-size", 5_000, "-t", threads, env=env
        )
        assert np.array_equal(pl.read_parquet(output)["mappability"], expected)


@pytest.mark.parametrize("length", [0, 35, 1_001, 100.5])
def test_a_read_length_out_of_range_is_refused(tmp_path, length):
    with pytest.raises(UsageError, match="36 to 1,000"):
        mappability(tmp_path, {"a": UNIQUE[0]}, read_length=length)
