"""The AnnData export, as anndata reads it."""

import sys
from dataclasses import replace

import anndata
import numpy as np
import polars as pl
import pytest

from depthcall import UsageError, call_cells, copy_number_matrix, corrected_counts, export_run, read_counts
from depthcall.genome.bins import tile
from support.runs import cell_run, one_cell_run, with_haplotypes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("made", [cell_run, one_cell_run])
def test_anndata_reads_the_counts_the_calls_and_the_names(tmp_path, made):
    run, cells = made(), range(len(made().cells))
    export_run(run, "h5ad", tmp_path / "cells.h5ad")
    data = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert (data.obs.index.name, data.var.index.name) == ("cell_id", "bin")
    assert list(data.obs_names) == run.cells["cell"].to_list()
    assert list(data.obs["is_noisy"]) == run.cells["is_noisy"].to_list()
    assert (data.var_names[1], data.var["start"].iloc[1]) == ("chr1:100001-200000", 100_001)
    assert data.var["chr"].dtype == "category"
    assert "genome" not in data.uns
    np.testing.assert_array_equal(data.X, run.counts.matrix(cells))
    np.testing.assert_array_equal(data.layers["copy"], corrected_counts(run, cells))
    states = np.nan_to_num(data.layers["state"], nan=-1)
    np.testing.assert_array_equal(states, copy_number_matrix(run.segments, run.bins))

    again = read_counts(tmp_path / "cells.h5ad")
    assert again.bins.equals(run.counts.bins)
    np.testing.assert_array_equal(again.matrix(cells), data.X)


@pytest.mark.parametrize(
    ("length", "build", "first"), [(249_250_621, "hg19", "1"), (248_956_422, "grch38", "chr1")]
)
def test_a_known_build_is_named_as_scgenome_needs(tmp_path, length, build, first):
    run = one_cell_run()
    contigs = run.contigs.with_columns(length=pl.when(chrom="chr1").then(length).otherwise("length"))
    export_run(replace(run, contigs=contigs), "h5ad", tmp_path / "cells.h5ad")
    data = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert (data.uns["genome"], data.var["chr"].iloc[0]) == (build, first)


def test_a_build_whose_last_bins_hang_over_has_its_true_lengths(tmp_path):
    true = {"chr19": 59_128_983, "chr20": 63_025_520, "chr21": 48_129_895, "chr22": 51_304_566}
    ends = pl.DataFrame(
        {"chrom": list(true), "length": [-(-size // 10**6) * 10**6 for size in true.values()]}
    )
    bins = tile(ends, 10**6)
    reads = np.random.default_rng(0).poisson(400, len(bins))
    export_run(call_cells(bins.with_columns(gc=0.4, mappability=1.0, a=reads)), "h5ad", tmp_path / "a.h5ad")
    data = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert (data.uns["genome"], data.uns["build"]) == ("hg19", "GRCh37")
    assert data.uns["contigs"]["length"].to_dict() == {name[3:]: size for name, size in true.items()}
    assert data.var["end"].iloc[-1] == true["chr22"]


def test_haplotypes_are_layers(tmp_path):
    export_run(with_haplotypes(one_cell_run(), unphased="chr2"), "h5ad", tmp_path / "cells.h5ad")
    data = anndata.read_h5ad(tmp_path / "cells.h5ad")
    phased = data[:, data.var["chr"] != "chr2"].layers
    np.testing.assert_array_equal(phased["A"] + phased["B"], phased["state"])
    np.testing.assert_array_equal(phased["minor"], phased["state"] // 3)
    assert np.isnan(data[:, data.var["chr"] == "chr2"].layers["A"]).all()


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(UsageError, match=r"depthcall\[anndata\]"):
        export_run(one_cell_run(), "h5ad", tmp_path / "cells.h5ad")
    assert list(tmp_path.iterdir()) == []
