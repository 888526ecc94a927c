import numpy as np
import pytest

from depthcall import call_cells, corrected_counts
from support.cells import Genome, called, wrong_shares


@pytest.mark.parametrize("as_published", [False, True])
def test_opposite_gc_slopes_both_come_out_flat(as_published):
    genome = Genome()
    cells = [genome.cell(2, reads=1_000_000, linear=slope) for slope in (-4, 4)]
    run = call_cells(genome.table(cells), as_published=as_published)
    assert wrong_shares(run, 2).max() < 0.002
    assert run.cells["gc_linear"].to_list() == pytest.approx([-4, 4], abs=0.3)
    for corrected in corrected_counts(run, [0, 1]):
        assert corrected.mean() == pytest.approx(2, rel=0.01)
        assert abs(np.corrcoef(corrected, genome.bins["gc"])[0, 1]) < 0.1


def test_gc_curve_departs_from_a_parabola():
    genome = Genome()
    gc = genome.bins["gc"].to_numpy()
    genome.bias = np.exp(-400 * np.maximum(gc - 0.47, 0) ** 2)
    corrected = corrected_counts(call_cells(genome.sample([2], reads=3_000_000)), [0])[0]
    for low in (0.32, 0.38, 0.44, 0.5):
        assert corrected[(gc > low) & (gc < low + 0.03)].mean() == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize("as_published", [False, True])
def test_constant_gc_is_not_fitted(as_published):
    genome = Genome()
    genome.bins = genome.bins.with_columns(gc=0.41)
    run = call_cells(genome.sample([genome.tumour()] * 2), as_published=as_published)
    assert run.cells["gc_linear"].to_list() == run.cells["gc_quadratic"].to_list() == [0, 0]
    assert wrong_shares(run, genome.tumour()).max() < 0.01


def test_gap_and_unmappable_block_are_no_calls_and_only_a_true_zero_is_a_deletion():
    genome = Genome()
    gap, unmappable, deleted = (genome.within(chrom, 40, 43) for chrom in ("chr1", "chr2", "chr3"))
    genome.bins = genome.bins.with_columns(
        gc=np.where(gap, np.nan, genome.bins["gc"]), mappability=np.where(unmappable, 0.05, 1)
    )
    run = call_cells(genome.sample([2 * ~(gap | deleted)] * 5))
    assert (called(run) == np.select([gap | unmappable, deleted], [-1, 0], 2)).all()


def test_shared_bias_is_learnt_and_outlier_bins_are_imputed():
    genome = Genome()
    genome.bias = genome.rng.lognormal(0, 0.15, len(genome.bins))
    genome.bias[[500, 4321]] = 6, 0.02
    run = call_cells(genome.sample([genome.tumour()] * 30))
    usable = run.bins["is_usable"].to_numpy()
    assert not usable[[500, 4321]].any()
    assert usable.mean() > 0.998
    assert np.std(np.log(run.bins["bias"].to_numpy() / genome.bias)[usable]) < 0.05
    assert run.cells["dispersion"].median() < 1.2
    assert wrong_shares(run, genome.tumour()).max() < 0.002


@pytest.mark.parametrize("copies", [0, 1])
def test_bias_does_not_absorb_a_small_deletion_that_every_cell_has(copies):
    genome = Genome(["chr1", "chr2"], bin_size=20_000)
    genome.bias = genome.rng.lognormal(0, 0.07, len(genome.bins))
    truth = genome.profile(2, (copies, "chr1", 30, 30.3))
    run = call_cells(genome.sample([truth] * 40, reads=40_000))
    assert (called(run)[:, genome.within("chr1", 30.04, 30.26)] == copies).mean() > 0.95
    assert run.bins["bias"].filter(truth < 2).mean() == pytest.approx(1, abs=0.1)


def test_noisy_cells_do_not_shape_the_bias():
    genome = Genome()
    good = [genome.cell(2) for _ in range(12)]
    genome.bias = np.repeat(genome.rng.lognormal(0, 0.5, len(genome.bins) // 10), 10)
    run = call_cells(genome.table(good + [genome.cell(2) for _ in range(4)]))
    assert run.cells["is_noisy"].to_list() == [False] * 12 + [True] * 4
    assert run.bins["bias"].std() < 0.01
