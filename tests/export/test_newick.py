"""The tree, as Biopython and ape read it."""

import shutil
import subprocess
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


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with ape")
def test_ape_reads_the_names_that_other_exports_have(tmp_path, caplog):
    names = ["cell_1", "_a_", "AAAC-1", "T1.rep2", "A/1|x+y#2", "007"]
    run = cell_run()
    cells = run.cells.with_columns(cell=pl.Series([*names, *(f"c_{n}" for n in range(len(run.cells) - 6))]))
    export_run(replace(run, cells=cells), "newick", tmp_path / "tree.nwk")
    script = "writeLines(ape::read.tree(commandArgs(TRUE))$tip.label)"
    read = subprocess.check_output(["Rscript", "-e", script, tmp_path / "tree.nwk"], text=True)
    assert sorted(read.split()) == sorted(cells["cell"])
    assert not caplog.text
    export_run(run, "newick", tmp_path / "odd.nwk")
    assert "ape keeps them" in caplog.text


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
    assert (tmp_path / "tree.nwk").read_text().startswith("(" * (cells - 1) + "c_0:0,c_1:0)n5000:1,c_2:1)")
