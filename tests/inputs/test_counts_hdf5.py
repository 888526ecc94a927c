"""Counts from cnv_data.h5 and h5ad."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from depthcall import InputError, load_counts
from depthcall.inputs.counts import hdf5 as counts_hdf5

READS = np.array([[1, 0, 300, 4, 0], [0.5, 2, 0, 0, 9], [0, 0, 0, 0, 0]], np.float32)
CELLS = ["A-1", "C-1", "G-1"]
EDGES = [("2", 0, 100), ("2", 100, 200), ("2", 200, 300), ("1", 0, 100), ("1", 100, 200)]
VAR = pd.DataFrame(
    [(chrom, start + 1, end, 0.5) for chrom, start, end in EDGES],
    columns=["chr", "start", "end", "gc"],
    index=[f"{chrom}:{start + 1}-{end}" for chrom, start, end in EDGES],
)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(counts_hdf5, "_BLOCK_VALUES", 6)


def assert_clean(counts):
    assert counts.cells == CELLS
    assert counts.bins["chrom", "start", "end"].rows() == EDGES
    np.testing.assert_array_equal(counts.matrix(range(3)), READS)


def h5ad(tmp_path, matrix, var=VAR, **options):
    anndata.AnnData(matrix, pd.DataFrame(index=CELLS), var.copy(), **options).write_h5ad(tmp_path / "a.h5ad")
    return tmp_path / "a.h5ad"


def test_tenx_gives_the_cells_and_not_their_groups(tmp_path):
    with h5py.File(tmp_path / "cnv_data.h5", "w") as file:
        file["cell_barcodes"] = np.array(CELLS, "S18")
        file["constants/chroms"], file["constants/bin_size"] = np.array(["2", "1"], "S"), 100
        for chrom, reads in (("2", READS[:, :3]), ("1", READS[:, 3:])):
            file.create_dataset(f"raw_counts/{chrom}", data=np.vstack([reads, reads[:2] + 5]), chunks=(2, 2))
            for track in ("gc_fraction", "mappability", "n_fraction"):
                file[f"genome_tracks/{track}/{chrom}"] = np.full(reads.shape[1], 0.25)
    counts = load_counts(tmp_path / "cnv_data.h5")
    assert_clean(counts)
    assert counts.bins["gc"].to_list() == [0.25] * 5


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("var", [VAR, VAR[[]]], ids=["columns", "index"])
def test_h5ad_is_read_dense_or_sparse(tmp_path, storage, var):
    assert_clean(load_counts(h5ad(tmp_path, storage(READS), var)))


def test_reads_in_a_layer_win_over_copy_numbers_in_x(tmp_path):
    states = np.full_like(READS, 2)
    assert_clean(load_counts(h5ad(tmp_path, states, layers={"reads": READS, "state": states})))
    with pytest.raises(InputError, match="copy numbers, not reads"):
        load_counts(h5ad(tmp_path, states, layers={"state": states}))


def test_other_content_is_refused(tmp_path):
    with pytest.raises(InputError, match="not bins"):
        load_counts(h5ad(tmp_path, READS, pd.DataFrame(index=list("abcde"))))
    with pytest.raises(InputError, match='bin 3: cell "A-1" has a count of -1'):
        load_counts(h5ad(tmp_path, np.where(READS == 300, -1, READS)))
    path = h5ad(tmp_path, sparse.csr_matrix(READS))
    with h5py.File(path, "r+") as file:
        file["X/indices"][0] = 99
    with pytest.raises(InputError, match="not laid out"):
        load_counts(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be read"):
        load_counts(path)


def test_a_file_that_this_process_has_open_is_read(tmp_path):
    path = h5ad(tmp_path, READS)
    with h5py.File(path, "r"):
        assert_clean(load_counts(path))
