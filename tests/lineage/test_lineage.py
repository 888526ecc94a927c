"""The clones' tree, the changes on its branches, and the clones in each sample."""

from dataclasses import replace

from depthcall import clone_differences, clone_shares, clone_tree
from support.karyotypes import GENES, MB, clonal_run

TRUNK = ("chr8", 100 * MB, 140 * MB, 4)
SHARED = ("chr9", 20 * MB, 25 * MB, 0)
LONG = ("chr1", 0, 200 * MB, 3)


def changes(*clones):
    run = clonal_run(clones, [("s", clone) for clone in range(1, len(clones) + 1)]).with_genes(GENES)
    columns = ("clones", "chrom", "start", "end", "parent_copy_number", "copy_number", "change", "genes")
    return clone_differences(run).select(columns).rows()


def test_each_change_stands_once_on_its_branch_however_fast_a_clone_changes():
    assert changes([TRUNK], [TRUNK, SHARED], [TRUNK, SHARED, LONG], []) == [
        ([1, 2, 3], "chr8", 100 * MB, 140 * MB, 2, 4, "gain", ["MYC"]),
        ([2, 3], "chr9", 20 * MB, 25 * MB, 2, 0, "deletion", ["CDKN2A"]),
        ([3], "chr1", 0, 200 * MB, 2, 3, "gain", []),
    ]


def test_the_tree_has_parents_first_and_no_idle_ancestor():
    run = clonal_run([[TRUNK], [TRUNK, SHARED], []], [("s", 1), ("s", 1), ("s", 2), ("s", 3)])
    nodes = [(0, None, None, 4), (4, 0, None, 3), (1, 4, 1, 2), (2, 4, 2, 1), (3, 0, 3, 1)]
    assert clone_tree(run).drop("clones").rows() == nodes


def test_a_shifted_breakpoint_a_no_call_and_a_filtered_segment_are_no_change():
    shifted, unknown = ("chr8", 100 * MB + 100_000, 140 * MB, 4), ("chr2", 0, 9 * MB, None)
    artefact = ("chr3", 0, 9 * MB, 7, {"filter": "artefact"})
    assert [row[:2] for row in changes([TRUNK], [shifted, unknown, artefact])] == [([1, 2], "chr8")]


def test_a_copy_neutral_loss_is_a_change():
    both, one = (("chr17", 0, 20 * MB, 2, {"minor_copy_number": minor}) for minor in (1, 0))
    assert changes([both], [one]) == [([2], "chr17", 0, 20 * MB, 2, 2, "loh", [])]


def test_one_clone_or_none_has_a_tree():
    assert [row[0] for row in changes([TRUNK])] == [[1]]
    run = clonal_run([[TRUNK]], [("s", 1)])
    bare = replace(run, clones=run.clones.clear())
    assert (len(clone_tree(bare)), len(clone_differences(bare)), len(bare.genes(GENES, by="clones"))) == (
        1,
        0,
        0,
    )


def test_every_sample_has_a_share_of_every_clone():
    run = clonal_run(
        [[TRUNK], []], [("before", 1), ("before", 2), ("before", 2), ("before", 2), ("after", 1)]
    )
    assert clone_shares(run).rows() == [
        ("before", 1, False, 1, 0.25),
        ("before", 2, True, 3, 0.75),
        ("after", 1, False, 1, 1.0),
        ("after", 2, True, 0, 0.0),
    ]
