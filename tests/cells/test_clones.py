import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy

from depthcall import call_cells, call_pools, copy_number_matrix
from depthcall.cells.clones import tree
from support.cells import Genome, called, wrong_shares


def with_private_events(genome, base, events, megabases):
    copies = base.copy()
    for _ in range(events):
        start = genome.rng.uniform(0, 100 - megabases)
        copies[genome.within(f"chr{genome.rng.integers(1, 11)}", start, start + megabases)] += (
            genome.rng.choice([-1, 1])
        )
    return np.maximum(copies, 0)


@pytest.fixture(scope="module")
def tumour():
    genome = Genome()
    trunk = genome.profile(genome.tumour(), (3, "chr9", 40, 40.6))
    clones = [trunk, genome.profile(), genome.profile(trunk, (3, "chr8", 60), (1, "chr10", 10, 20))]
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    profiles = [with_private_events(genome, clones[label], 1, 6) for label in labels]
    profiles[0] = genome.profile(trunk, (1, "chr4", 30, 34))
    return genome, clones, labels, profiles, call_cells(genome.sample(profiles, reads=150_000, waves=0.02))


def test_clones_are_found_and_called_at_full_resolution(tumour):
    _, clones, labels, _, run = tumour
    assert run.cells["clone"].to_list() == list(labels + 1)
    assert run.clones.unique("clone", maintain_order=True)["cells"].to_list() == [30, 20, 10]
    assert (copy_number_matrix(run.clones, run.bins, by="clone") != clones).sum() <= 3


def test_cells_take_their_clones_event_that_none_could_show_alone(tumour):
    genome, _, labels, _, run = tumour
    has_gain = called(run)[:, genome.within("chr9", 40.1, 40.5)].mean(axis=1) > 2.5
    assert run.cells["smallest_event"].min() > 600_000
    assert np.mean(has_gain == (labels != 1)) > 0.95


def test_private_event_survives_the_clones_prior(tumour):
    genome, _, _, profiles, run = tumour
    assert (called(run)[0, genome.within("chr4", 30.5, 33.5)] == 1).all()
    assert wrong_shares(run, profiles).mean() < 0.002


def test_tree_is_a_complete_linkage_that_parts_tumour_from_normal(tumour):
    _, _, labels, _, run = tumour
    linkage = run.tree.cast(pl.Float64).to_numpy()
    assert hierarchy.is_valid_linkage(linkage)
    halves = hierarchy.fcluster(linkage, 2, "maxclust")
    assert np.array_equal(halves == halves[0], labels != 1)
    calls = called(run)
    assert linkage[-1, 2] == pytest.approx(np.abs(calls[:, None] - calls).mean(axis=2).max(), rel=0.02)


def test_each_clone_is_one_block_of_the_heatmap_in_the_order_of_the_tree(tumour):
    run = tumour[-1]
    rows = run.cells.with_row_index().sort("heatmap_row")
    assert rows["heatmap_row"].to_list() == list(range(60))
    leaves = hierarchy.leaves_list(run.tree.cast(pl.Float64).to_numpy())
    blocks = rows["clone"].rle().struct.field("value")
    assert blocks.equals(run.cells["clone"].gather(leaves).unique(maintain_order=True))
    first = rows.filter(clone=1)["index"].to_list()
    assert first == [leaf for leaf in leaves if leaf in first]


def test_tree_of_too_many_cells_is_linked_in_parts(monkeypatch):
    monkeypatch.setattr(tree, "_MOST_LINKED", 12)
    groups = np.arange(40) % 2
    profiles = (np.random.default_rng(0).integers(0, 2, (40, 50)) + 4 * groups[:, None]).astype(np.uint8)
    linkage = tree.link_cells(profiles, np.arange(40)).cast(pl.Float64).to_numpy()
    assert hierarchy.is_valid_linkage(linkage)
    assert hierarchy.is_monotonic(linkage)
    halves = hierarchy.fcluster(linkage, 2, "maxclust")
    assert np.array_equal(halves != halves[0], groups)


def test_pools_are_called_afresh(tumour):
    _, clones, labels, _, run = tumour
    pooled = run.counts.matrix(np.flatnonzero(labels == 2).tolist()).sum(axis=0)
    segments = call_pools(run, [pooled, 0 * pooled, pooled], [clones[2].mean(), 2, None])
    calls = copy_number_matrix(segments, run.bins, [0, 1, 2], by="pool")
    assert (calls[0] != clones[2]).mean() < 0.002
    assert (calls[1:] == -1).all()


@pytest.mark.parametrize("cells", [1, 2, 25])
def test_sample_of_one_clone_needs_no_controls(cells):
    genome = Genome()
    run = call_cells(genome.sample([genome.tumour()] * cells))
    assert run.cells["clone"].to_list() == [1] * cells
    assert wrong_shares(run, genome.tumour()).max() < 0.002


def test_cells_that_all_differ_keep_their_own_profiles():
    genome = Genome()
    profiles = [with_private_events(genome, genome.profile(), 16, 25) for _ in range(24)]
    run = call_cells(genome.sample(profiles))
    assert wrong_shares(run, profiles).max() < 0.01
    assert run.cells["clone"].is_null().mean() > 0.75


def test_rare_clone_of_five_in_a_thousand_is_found():
    genome = Genome(bin_size=1_000_000)
    rare = genome.profile(genome.tumour(), (3, "chr8", 50), (1, "chr9", 0, 30))
    profiles = [with_private_events(genome, base, 2, 10) for base in [genome.tumour()] * 995 + [rare] * 5]
    run = call_cells(genome.sample(profiles, reads=100_000))
    assert run.cells["clone"].to_list() == [1] * 995 + [2] * 5


def test_confident_segments_are_right():
    genome = Genome()
    profiles = [with_private_events(genome, genome.tumour(), 4, genome.rng.uniform(1, 8)) for _ in range(60)]
    run = call_cells(genome.sample(profiles, reads=60_000, waves=0.05, dispersion=1.5))
    sure = run.segments.filter(pl.col("confidence") >= 20)
    is_wrong = [
        np.mean(profiles[int(cell[4:])][genome.within(chrom, start / 1e6, end / 1e6)] != copies) > 0.5
        for cell, chrom, start, end, copies in sure.select(
            "cell", "chrom", "start", "end", "copy_number"
        ).rows()
    ]
    assert np.mean(is_wrong) <= 0.01
    assert 0.7 < len(sure) / len(run.segments) < 1
