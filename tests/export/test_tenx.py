"""The folder for scripts that were written for Cell Ranger DNA."""

from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from depthcall import InputError, call_cells, copy_number_matrix, export_run, read_counts
from depthcall.export import bins
from depthcall.export.tenx.metrics import cell_metrics, is_high_dimapd
from depthcall.export.tenx.tree import Tree
from support.runs import BIN_SIZE, EMPTY_CELL, cell_counts, cell_run, one_cell_run

METRICS = """barcode cell_id total_num_reads num_unmapped_reads num_lowmapq_reads num_duplicate_reads
num_mapped_dedup_reads frac_mapped_duplicates effective_depth_of_coverage effective_reads_per_1Mbp raw_mapd
normalized_mapd raw_dimapd normalized_dimapd mean_ploidy ploidy_confidence is_high_dimapd is_noisy
est_cnv_resolution_mb""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("tenx")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bins, "_BATCH_VALUES", 15_000)
        export_run(cell_run(), "tenx", path)
    return path


@pytest.fixture(scope="module")
def file(folder):
    with h5py.File(folder / "cnv_data.h5", locking=False) as opened:
        yield opened


def genome_wide(file, name):
    return np.concatenate([file[name][chrom][:] for chrom in file["constants/chroms"].asstr()], axis=-1)


def copy_numbers(codes):
    return np.select([codes == -128, codes == -127], [-1, 0], np.abs(codes.astype(int)))


def read_bed(path):
    return pl.read_csv(path, separator="\t", skip_lines=2).rename({"#chrom": "chrom"})


@pytest.mark.parametrize(("run", "cells"), [(cell_run, 41), (one_cell_run, 1)])
def test_layout_is_that_of_cell_ranger_dna(tmp_path, run, cells):
    export_run(run(), "tenx", tmp_path)
    nodes, groups, width = 2 * cells - 1, cells - 1, 201
    # Shapes and types as in a file from Cell Ranger DNA 1.0, but for cnvs, which its manual gives as int8.
    layout = {
        "cell_barcodes": ((cells,), "S"),
        "cnvs/chr4": ((nodes, width), "int8"),
        "constants/bin_size": ((), "int64"),
        "constants/chroms": ((4,), "S"),
        "constants/num_bins_per_chrom": ((4,), "int64"),
        "constants/num_cells": ((), "int64"),
        "constants/num_chroms": ((), "int64"),
        "constants/num_nodes": ((), "int64"),
        "genome_tracks/gc_fraction/chr4": ((width,), "float64"),
        "genome_tracks/is_mappable/chr4": ((width,), "bool"),
        "genome_tracks/mappability/chr4": ((width,), "float64"),
        "genome_tracks/n_fraction/chr4": ((width,), "float64"),
        "normalized_counts/chr4": ((nodes, width), "float32"),
        "raw_counts/chr4": ((nodes, width), "float32"),
        "tree/Z": ((groups, 4), "float32"),
        "tree/heterogeneity/chr4": ((groups, width), "float32"),
        "tree/is_cell_in_group": ((groups, cells), "int32"),
    }
    with h5py.File(tmp_path / "cnv_data.h5") as file:
        found = {name: file[name][()] for name in layout}
        assert {
            k: (v.shape, "S" if v.dtype.kind == "S" else v.dtype.name) for k, v in found.items()
        } == layout
        assert [found[f"constants/{k}"] for k in ("bin_size", "num_cells", "num_nodes")] == [
            BIN_SIZE,
            cells,
            nodes,
        ]
        assert file["raw_counts/chr4"].compression == "gzip"
        assert file["metadata/pipeline"][()] == b"cnv"
        assert set(file["per_cell_summary_metrics"]) == set(METRICS)


def test_cells_are_sorted_by_barcode_and_keep_their_calls(file):
    run, barcodes = cell_run(), file["cell_barcodes"].asstr("utf-8")[:].tolist()
    assert barcodes == sorted(run.cells["cell"])
    codes = genome_wide(file, "cnvs")[: len(barcodes)]
    np.testing.assert_array_equal(copy_numbers(codes), copy_number_matrix(run.segments, run.bins, barcodes))
    assert (codes[barcodes.index(EMPTY_CELL)] == -128).all()
    is_mappable = genome_wide(file, "genome_tracks/is_mappable")
    np.testing.assert_array_equal(codes[0] < 0, ~is_mappable)
    assert ((codes[0] < 0) & (codes[0] > -127)).any()


def test_the_counts_can_be_called_again(folder):
    counts, original = read_counts(folder / "cnv_data.h5"), cell_counts()
    np.testing.assert_array_equal(counts.matrix(range(41)), [original[cell] for cell in counts.cells])


def test_each_group_sums_its_cells_in_the_tree(file):
    linkage, members = file["tree/Z"][:].astype(float), file["tree/is_cell_in_group"][:]
    for node, row in zip(hierarchy.to_tree(linkage, rd=True)[1][41:], members, strict=True):
        assert sorted(node.pre_order()) == np.flatnonzero(row).tolist()
    for name in ("raw_counts", "normalized_counts"):
        counts = genome_wide(file, name)
        np.testing.assert_allclose(counts[41:], members @ counts[:41], rtol=1e-4)
    order = np.argsort(cell_run().cells["cell"].to_numpy())
    own = hierarchy.cophenet(cell_run().tree.to_numpy())
    np.testing.assert_allclose(
        squareform(hierarchy.cophenet(linkage)), squareform(own)[order][:, order], 1e-6
    )


def test_groups_of_one_clone_are_called_as_their_cells_are(file):
    states, members = copy_numbers(genome_wide(file, "cnvs")), file["tree/is_cell_in_group"][:] == 1
    clones = cell_run().cells.sort("cell")["clone"].to_numpy()
    pure = [row for row, own in enumerate(members) if own.sum() > 2 and np.ptp(clones[own]) == 0]
    assert len(pure) > 10
    for row in pure:
        assert np.mean(states[41 + row] == np.median(states[:41][members[row]], axis=0)) > 0.95


def test_heterogeneity_is_the_share_of_cells_off_the_commonest_state(file):
    states = np.minimum(copy_numbers(genome_wide(file, "cnvs"))[:41], 5)
    for members, found in zip(
        file["tree/is_cell_in_group"], genome_wide(file, "tree/heterogeneity"), strict=True
    ):
        tallies = np.array([(states[members == 1] == state).sum(axis=0) for state in range(6)])
        shares = 1 - tallies.max(axis=0) / np.maximum(tallies.sum(axis=0), 1)
        np.testing.assert_allclose(found, np.where(tallies.any(axis=0), shares, -1), atol=1e-6)


@pytest.mark.parametrize("name", ["node_cnv_calls.bed", "node_unmerged_cnv_calls.bed"])
def test_the_beds_agree_with_the_matrix(folder, file, name):
    lines = (folder / name).read_text().splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["#cellranger-dna", "#reference", "#chrom"]
    calls = read_bed(folder / name)
    assert calls.columns == ["chrom", "start", "end", "id", "copy_number", "event_confidence"]
    assert calls.equals(calls.sort("chrom", "start", maintain_order=True))
    assert (calls["start"] < calls["end"]).all()
    matrix = copy_number_matrix(calls, cell_run().bins, range(81), by="id")
    np.testing.assert_array_equal(matrix, copy_numbers(genome_wide(file, "cnvs")))


def test_unmerged_calls_have_confidence_only_in_mappable_regions(folder, file):
    regions, calls = (
        read_bed(folder / f"{name}.bed") for name in ("mappable_regions", "node_unmerged_cnv_calls")
    )
    is_mappable = genome_wide(file, "genome_tracks/is_mappable")
    covered = copy_number_matrix(regions.with_columns(cell=0, copy_number=1), cell_run().bins)
    np.testing.assert_array_equal(covered[0] == 1, is_mappable)
    confidence = copy_number_matrix(
        calls.with_columns(copy_number="event_confidence"), cell_run().bins, by="id"
    )
    assert confidence[:, ~is_mappable].max() == 0
    assert np.median(confidence[:, is_mappable]) > 10


def test_metrics_have_the_19_columns_and_no_formula(folder):
    table = pd.read_csv(folder / "per_cell_summary_metrics.csv")
    assert list(table) == METRICS
    cells = cell_run().cells.sort("cell")
    assert list(table["barcode"]) == cells["cell"].replace("=1+1", "'=1+1").to_list()
    assert list(table["cell_id"]) == list(range(41))
    np.testing.assert_allclose(table["mean_ploidy"], cells["ploidy"].to_numpy())
    assert table["total_num_reads"].isna().all()
    assert list(table["is_noisy"]) == cells["is_noisy"].cast(int).to_list()


def test_metrics_add_up_from_the_tallies():
    run = one_cell_run()
    tallies = run.cells.select(
        "cell",
        total_reads=1000,
        unmapped_reads=10,
        low_mapq_reads=40,
        duplicate_reads=150,
        mean_read_length=99.0,
    )
    row = cell_metrics(replace(run, counts=replace(run.counts, tallies=tallies)), Tree.of(run)).row(
        0, named=True
    )
    assert (row["num_mapped_dedup_reads"], row["frac_mapped_duplicates"]) == (800, 0.15)
    assert row["effective_depth_of_coverage"] == pytest.approx(800 * 99 / 115_030_000)
    assert row["effective_reads_per_1Mbp"] == 7


def test_a_high_dimapd_that_a_higher_one_hides_is_found():
    dimapd = np.r_[np.linspace(0.9, 1.1, 50), 1.5, 20, np.nan]
    assert np.flatnonzero(is_high_dimapd(dimapd)).tolist() == [50, 51, 52]


def test_mitochondria_are_left_out_and_a_copy_number_of_0_or_200_is_encoded(tmp_path):
    counts = cell_counts().select("chrom", "start", "end", "gc", "mappability", "cell10", "cell11")
    mitochondria = counts.head(1).with_columns(chrom=pl.lit("chrM"), end=pl.lit(16_569, pl.Int64))
    run = call_cells(pl.concat([mitochondria, counts]))
    stated = pl.when(cell="cell10").then(0).otherwise(200).cast(pl.Int32)
    export_run(replace(run, segments=run.segments.with_columns(copy_number=stated)), "tenx", tmp_path)
    with h5py.File(tmp_path / "cnv_data.h5") as file:
        assert list(file["cnvs"]) == ["chr1", "chr2", "chr3", "chr4"]
        assert [set(row) for row in genome_wide(file, "cnvs")[:2]] == [{0, -127}, {126, -126}]
        np.testing.assert_array_equal(genome_wide(file, "raw_counts")[0], counts["cell10"])
    assert "chrM" not in (tmp_path / "node_cnv_calls.bed").read_text()


def test_few_nodes_wait_for_their_parent_in_a_chain_of_cells():
    cells = 5000
    rows = [(0, 1, 0, 2), *((leaf, cells + leaf - 2, 0, leaf + 1) for leaf in range(2, cells))]
    order = np.array(Tree(np.arange(cells), np.array(rows, float)).bottom_up())
    assert np.cumsum(np.where(order < cells, 1, -1)).max() == 2


def test_bins_that_the_input_lacks_keep_their_place_on_the_grid(tmp_path):
    counts = cell_counts().select("chrom", "start", "end", "gc", "mappability", "cell10", "cell11")
    is_kept = ~np.isin(np.arange(len(counts)), [0, 1, 20])
    export_run(call_cells(counts.filter(is_kept)), "tenx", tmp_path)
    with h5py.File(tmp_path / "cnv_data.h5") as file:
        np.testing.assert_array_equal(
            genome_wide(file, "raw_counts")[0], counts["cell10"].to_numpy() * is_kept
        )
        assert not genome_wide(file, "genome_tracks/is_mappable")[~is_kept].any()
        codes = genome_wide(file, "cnvs")[0]
        assert codes[[0, 1, 20]].tolist() == [-128, -128, -codes[19]]


def test_uneven_bins_are_refused(tmp_path):
    shifted = cell_run().bins.with_columns(pl.col("start", "end") + 7)
    with pytest.raises(InputError, match="even grid"):
        export_run(replace(cell_run(), bins=shifted), "tenx", tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_output_of_cell_ranger_dna_itself_is_never_replaced(tmp_path):
    (tmp_path / "mappable_regions.bed").write_text("#cellranger-dna 1.1.0\n")
    with pytest.raises(InputError, match="never replaced"):
        export_run(one_cell_run(), "tenx", tmp_path, force=True)
