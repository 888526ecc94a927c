import numpy as np
import polars as pl
import pytest

from depthcall import InputError, call_cells
from support.cells import Genome, called, wrong_shares


@pytest.mark.parametrize("noise", [{}, {"dispersion": 12, "waves": 0.12}, {"reads": 8000}])
def test_flat_cells_have_two_copies_and_an_assumed_scale(noise):
    genome = Genome()
    run = call_cells(genome.sample([genome.profile()] * 20, **noise))
    assert wrong_shares(run, 2).mean() < 0.005
    assert run.cells["is_scale_assumed"].all()


def test_doubled_genome_with_odd_arms_is_not_halved():
    genome = Genome()
    truth = genome.profile(4, (3, "chr1", 0, 50), (5, "chr2", 40))
    run = call_cells(genome.sample([truth]))
    assert wrong_shares(run, truth)[0] < 0.005
    assert run.solutions["ploidy"][0] == pytest.approx(truth.mean(), rel=0.02)
    assert not run.cells["is_scale_assumed"][0]


def test_only_even_copy_numbers_are_halved_unless_the_ploidy_is_given():
    genome = Genome()
    truth = genome.profile(4, (6, "chr1"), (6, "chr2"), (6, "chr3", 30))
    table = genome.sample([truth] * 2, reads=1_000_000)
    assert wrong_shares(call_cells(table), truth / 2).max() < 0.005
    assert wrong_shares(call_cells(table, ploidy=4.2), truth).max() < 0.005
    sorted_cells = pl.DataFrame({"cell": ["cell0001"], "ploidy": [4.8]})
    assert wrong_shares(call_cells(table, ploidy=sorted_cells), [truth / 2, truth]).max() < 0.005


def test_haploid_cells_need_their_ploidy():
    genome = Genome([f"LG{number:02}" for number in range(1, 9)])
    truth = genome.profile(1, (2, "LG03", 20, 50))
    assert wrong_shares(call_cells(genome.sample([truth] * 3), ploidy=1), truth).max() < 0.002


def test_doubled_subclone_keeps_its_scale_beside_its_parent():
    genome = Genome([f"chr{number}" for number in range(1, 21)], bin_size=250_000)
    parent = genome.tumour()
    doubled = genome.profile(2 * parent, (3, "chr9", 0, 70), (5, "chr11", 30), (3, "chr14", 40))
    profiles = [parent] * 30 + [doubled] * 6
    run = call_cells(genome.sample(profiles, reads=600_000, waves=0.02))
    assert wrong_shares(run, profiles).max() < 0.01
    assert run.cells["clone"].to_list() == [1] * 30 + [2] * 6


def test_shallow_cell_takes_the_scale_of_its_kin():
    genome = Genome()
    truth = genome.tumour() + 1
    cells = [genome.cell(truth) for _ in range(8)] + [genome.cell(truth, reads=2500)]
    assert call_cells(genome.table(cells)).cells["ploidy"][-1] == pytest.approx(truth.mean(), rel=0.06)


def test_ploidy_beyond_the_range_gives_an_answer_in_it_and_a_flag():
    genome = Genome()
    truth = genome.profile(6, *((copies, f"chr{i + 1}") for i, copies in enumerate([5, 7, 5, 7, 4, 8, 3, 9])))
    run = call_cells(genome.sample([truth], reads=2_000_000), ploidy_range=(1.5, 4.5))
    assert run.solutions["ploidy"].is_between(1.5, 4.5).all()
    assert 1.5 <= run.cells["ploidy"][0] <= 4.5
    assert run.cells["noisy_reason"][0] == "poor integer fit"


def test_doublets_and_replicating_cells_are_flagged_but_called():
    genome = Genome()
    tumour = genome.tumour()
    regional_gc = np.convolve(genome.bins["gc"], np.ones(11), "same")
    replicating = tumour * (
        1 + (regional_gc + genome.rng.normal(0, 0.1, len(tumour)) > np.median(regional_gc))
    )
    doublet = tumour + 2
    run = call_cells(genome.sample([tumour] * 20 + [doublet, replicating]))
    assert run.cells["noisy_reason"].to_list() == [None] * 20 + ["doublet", "replicating"]
    assert (called(run) >= 0).all()


def test_many_doublets_make_no_clone():
    genome = Genome(bin_size=500_000)
    tumour = genome.tumour()
    run = call_cells(genome.sample([tumour] * 20 + [2] * 10 + [tumour + 2] * 6, waves=0.03))
    assert run.cells["noisy_reason"].to_list() == [None] * 30 + ["doublet"] * 6
    assert run.cells["clone"].to_list() == [1] * 20 + [2] * 10 + [None] * 6


def test_an_ancestor_is_no_doublet():
    genome = Genome(bin_size=500_000)
    ancestor = genome.profile(2, (3, "chr1", 0, 60), (1, "chr2"), (3, "chr5"))
    run = call_cells(genome.sample([genome.tumour()] * 20 + [ancestor] * 6))
    assert not run.cells["is_noisy"].any()


def test_near_haploid_cells_are_not_doubled_with_confidence():
    genome = Genome(bin_size=1_000_000)
    cells = call_cells(genome.sample([genome.profile(1, (2, "chr3"), (2, "chr8"))] * 8)).cells
    assert ((cells["ploidy"] < 1.5) | (cells["ploidy_confidence"] < 20)).all()


def test_dense_breakpoints_do_not_pass_for_noise_in_shallow_cells():
    genome = Genome(["chr1", "chr2"])
    truth = np.repeat(np.tile([2, 3, 2, 1, 2, 3, 1, 2], 3), 84)[:2000]
    run = call_cells(genome.sample([truth] * 20, reads=8000))
    assert run.cells["ploidy"].to_list() == pytest.approx([truth.mean()] * 20, rel=0.1)


def test_solutions_are_ranked_by_probability():
    genome = Genome()
    solutions = call_cells(genome.sample([genome.tumour()])).solutions
    assert solutions["rank"].to_list() == list(range(1, len(solutions) + 1))
    assert solutions["probability"].is_sorted(descending=True)
    assert solutions["ploidy"][1] == pytest.approx(2 * solutions["ploidy"][0], rel=0.02)


def test_ploidy_table_of_other_cells_is_an_error():
    genome = Genome(["chr1"])
    with pytest.raises(InputError, match=r'"AAAC-1".*"cell0000"'):
        call_cells(genome.sample([2]), ploidy=pl.DataFrame({"cell": ["AAAC-1"], "ploidy": [2]}))
