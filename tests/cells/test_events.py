"""The scores and filters of events, and amplicons that differ between cells and clones."""

import numpy as np
import polars as pl
import pytest

from depthcall import call_cells
from depthcall.cells.calls.caller import Caller, Priors, Template
from depthcall.cells.layout import Layout
from depthcall.cells.settings import Settings
from support.cells import Genome


def at(segments, chrom, megabases):
    return segments.filter(pl.col("start") <= megabases * 1e6, pl.col("end") > megabases * 1e6, chrom=chrom)


def amplified(genome, copies):
    return genome.profile(genome.tumour(), (copies, "chr9", 40, 41.5))


@pytest.mark.parametrize("cells", [1, 12])
def test_an_amplicon_is_a_sure_event_though_its_copies_are_not(cells):
    genome = Genome()
    run = call_cells(genome.sample([amplified(genome, 60)] * cells, reads=150_000, waves=0.04))
    for table in (run.segments, run.clones):
        amplicon = at(table, "chr9", 41)
        assert (amplicon["event_confidence"] >= 20).all()
        assert (amplicon["filter"] == "PASS").all()
        assert (amplicon["confidence"] < 20).all()
        assert (amplicon["copy_number_low"] < amplicon["copy_number_high"]).all()
    assert (at(run.segments, "chr8", 50)["event_confidence"] == 0).all()


def test_cells_keep_their_own_copies_of_a_circle():
    genome = Genome()
    truth = np.rint(np.geomspace(10, 50, 30))
    run = call_cells(genome.sample([amplified(genome, copies) for copies in truth], waves=0.03))
    assert at(run.segments, "chr9", 41)["copy_number"].to_list() == pytest.approx(truth, rel=0.15)
    assert run.cells["clone"].n_unique() == 1


def test_cells_that_agree_on_an_amplicon_take_their_clones_copies():
    genome = Genome()
    other = genome.profile(amplified(genome, 20), (3, "chr8"), (1, "chr10", 50))
    run = call_cells(genome.sample([amplified(genome, 15)] * 30 + [other] * 20, reads=100_000))
    assert at(run.clones, "chr9", 41)["copy_number"].to_list() == [15, 20]
    assert np.mean(at(run.segments, "chr9", 41)["copy_number"].to_numpy() == [15] * 30 + [20] * 20) > 0.9


def test_bias_seldom_splits_a_pseudobulks_amplicon():
    genome, sums = Genome(["chr1"], bin_size=20_000), 200
    layout = Layout.of(genome.bins.with_columns(is_usable=True, is_excluded=False, bias=1.0))
    copies = genome.profile(2, (15, "chr1", 20, 22))
    bias = genome.rng.lognormal(0, 0.1, (sums, len(copies)))
    reads = genome.rng.poisson(200 * copies * bias).astype("f4")
    priors = Priors(np.full((sums, 1), copies.mean()), np.ones((sums, 1)), np.zeros(sums, int), [[]] * sums)
    caller = Caller(layout, Settings(), np.full((1, len(copies)), 2))
    calls = caller.call_sums(reads, np.full_like(reads, reads.mean()), priors)
    assert (calls["owner"].unique_counts() != 3).mean() <= 0.02


def test_a_pile_up_in_a_few_bins_is_no_event():
    genome = Genome(["chr1", "chr2"], bin_size=20_000)
    counts = genome.cell(genome.profile(2, (40, "chr1", 30, 30.04)), reads=60_000)
    assert (call_cells(genome.table([counts])).segments["copy_number"] == 2).all()


def test_a_males_x_is_no_event_unless_he_is_said_to_be_female():
    genome = Genome(["chr1", "chr2", "chr3", "chr4", "chrX", "chrY"], bin_size=500_000)
    table = genome.sample([genome.profile(2, (1, "chrX"), (1, "chrY"))] * 3)
    run = call_cells(table)
    assert (run.segments["event_confidence"] == 0).all()
    assert run.cells["is_normal"].all()
    assert (at(call_cells(table, sex="female").segments, "chrX", 50)["event_confidence"] >= 10).all()


@pytest.mark.parametrize(("is_variable", "copies"), [(False, [2, 1, 2]), (True, [2])])
def test_weak_reads_overrule_only_an_event_that_part_of_the_clone_lacks(is_variable, copies):
    layout = Layout.of(Genome(["chr1"]).bins.with_columns(is_usable=True, is_excluded=False, bias=1.0))
    clone = pl.DataFrame({"first": [0, 500, 510], "copy_number": [2.0, 1.0, 2.0]})
    template = Template(clone, is_variable=np.array([False, is_variable, False]))
    caller, reads = Caller(layout, Settings(), np.full((1, 1000), 2), [template]), np.full((1, 1000), 2, "f4")
    priors = Priors(np.array([[2.0]]), np.ones((1, 1)), np.zeros(1, int), [[0]])
    assert caller.call_sums(reads, reads, priors)["copy_number"].to_list() == copies
