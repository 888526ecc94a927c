"""Normal cells show the bias that all cells share, from within the sample or as a panel."""

import numpy as np
import polars as pl
import pytest

from depthcall import UsageError, build_panel, call_cells
from support.cells import Genome, called, wrong_shares
from support.running import depthcall


@pytest.fixture
def genome():
    """Some stretches of 4 Mb read as a copy more or less in a tumour's gains, but not in normal cells."""
    genome = Genome([f"chr{number}" for number in range(1, 9)], bin_size=200_000)
    genome.bias = genome.rng.lognormal(0, 0.04, len(genome.bins))
    for chrom, start, factor in [
        ("chr1", 20, 0.75),
        ("chr3", 70, 1.25),
        ("chr3", 90, 0.76),
        ("chr5", 10, 1.28),
    ]:
        genome.bias[genome.within(chrom, start, start + 4)] *= factor
    return genome


def test_normal_cells_in_the_sample_keep_bias_out_of_the_tumour(genome):
    tumour = genome.tumour()
    assert wrong_shares(call_cells(genome.sample([tumour] * 12)), tumour).mean() > 0.005
    run = call_cells(genome.sample([tumour] * 12 + [2] * 8))
    assert wrong_shares(run, tumour)[:12].mean() < 0.001
    assert run.cells["is_normal"].to_list() == [False] * 12 + [True] * 8


def test_a_panel_of_normal_cells_does_the_same(genome, tmp_path):
    genome.sample([2] * 8).write_parquet(tmp_path / "normals.parquet")
    depthcall("pon", tmp_path / "normals.parquet", "-o", tmp_path / "pon.parquet")
    run = call_cells(genome.sample([genome.tumour()] * 12), pon=tmp_path / "pon.parquet")
    assert wrong_shares(run, genome.tumour()).mean() < 0.001


def test_a_panel_with_another_bias_does_no_harm(genome):
    panel = build_panel(genome.sample([2] * 8))
    genome.bias = genome.rng.lognormal(0, 0.04, len(genome.bins))
    table = genome.sample([genome.tumour()] * 12)
    assert wrong_shares(call_cells(table, pon=panel), genome.tumour()).mean() < 0.001
    with pytest.raises(UsageError, match="--pon"):
        call_cells(table, pon=panel, as_published=True)


def test_a_trisomy_of_all_cells_passes_and_a_short_loss_of_all_is_filtered():
    genome = Genome([f"chr{number}" for number in range(1, 23)], bin_size=500_000)
    trisomic = genome.profile(2, (3, "chr21"), (1, "chr6", 25, 35))
    run = call_cells(genome.sample([trisomic] * 12))
    assert np.array_equal(called(run), [trisomic] * 12)
    events = run.segments.filter(pl.col("event_confidence") >= 20)
    assert set(events["chrom", "filter"].rows()) == {("chr21", "PASS"), ("chr6", "inherited")}
    assert not run.cells["is_normal"].any()


def test_a_short_event_that_other_flat_cells_lack_is_not_inherited():
    genome = Genome(["2L", "2R", "3L", "3R", "4"], length=26_000_000)
    run = call_cells(genome.sample([genome.profile(2, (1, "2L", 5, 9))] * 12 + [2] * 8))
    assert (run.segments["filter"] == "PASS").all()
    assert run.cells["is_normal"].to_list() == [False] * 12 + [True] * 8
