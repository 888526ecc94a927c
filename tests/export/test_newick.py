"""The tree, as Biopython reads it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from Bio import Phylo
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

from depthcall import export_run
from support.runs import cell_run, one_cell_run


def read_back(run, folder):
    export_run(run, "newick", folder / "tree.nwk")
    with (folder / "tree.nwk").open(encoding="utf-8") as file:
        return Phylo.read(file, "newick")


def test_the_leaves_are_the_cells_and_paths_are_twice_the_height_of_their_join(tmp_path):
    run, tree = cell_run(), read_back(cell_run(), tmp_path)
    leaves = {leaf.name: leaf for leaf in tree.get_terminals()}
    assert sorted(leaves) == sorted(run.cells["cell"])
    paths = [tree.distance(leaves[run.cells["cell"][0]], leaves[cell]) for cell in run.cells["cell"]]
    assert paths == pytest.approx(2 * squareform(cophenet(run.tree.to_numpy()))[0], abs=1e-4)
    assert tree.root.name == "n80"


def test_one_cell_is_a_tree(tmp_path):
    assert [leaf.name for leaf in read_back(one_cell_run(), tmp_path).get_terminals()] == ["cell10"]


def test_a_chain_deeper_than_pythons_recursion_is_written(tmp_path):
    cells = 5000
    chain = pl.DataFrame(
        {
            "left": np.r_[0, cells : 2 * cells - 2],
            "right": np.arange(1, cells),
            "distance": np.arange(cells - 1.0),
        }
    )
    run = replace(cell_run(), cells=pl.DataFrame({"cell": [f"c_{n}" for n in range(cells)]}), tree=chain)
    export_run(run, "newick", tmp_path / "tree.nwk")
    assert (
        (tmp_path / "tree.nwk").read_text().startswith("(" * (cells - 1) + "'c_0':0,'c_1':0)n5000:1,'c_2':1)")
    )
