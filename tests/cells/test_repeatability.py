import numpy as np
import polars as pl
import pytest

from depthcall import call_cells, open_run
from support.cells import Genome
from support.running import depthcall, portable_path


@pytest.fixture(scope="module")
def table():
    genome = Genome(bin_size=250_000)
    genome.bias = genome.rng.lognormal(0, 0.1, len(genome.bins))
    profiles = [
        genome.tumour(),
        genome.profile(),
        genome.profile(genome.tumour(), (1, "chr9"), (3, "chr10", 50)),
    ] * 24
    return genome.sample(profiles, reads=40_000, waves=0.05, dispersion=2, linear=1)


def test_threads_change_no_byte(table, tmp_path):
    table.write_parquet(tmp_path / "counts.parquet")
    for threads in (1, 2, 8):
        depthcall(
            "cells", tmp_path / "counts.parquet", "-o", tmp_path / str(threads), "-t", threads, "--no-report"
        )
    files = [{path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "128"]
    assert files[0] == files[1] == files[2]
    assert open_run(tmp_path / "1").segments.equals(call_cells(table).segments)


@pytest.mark.parametrize("as_published", [False, True])
def test_portable_path_changes_no_call(table, as_published):
    run = call_cells(table[:, :20], as_published=as_published)
    with portable_path():
        portable = call_cells(table[:, :20], as_published=as_published)
    assert portable.segments.equals(run.segments)
    assert portable.cells.equals(run.cells)


def test_names_of_cells_change_nothing(table):
    names = table.columns[5:]
    first, second = call_cells(table), call_cells(table.rename(dict(zip(names, names[::-1], strict=True))))
    for name in ("segments", "cells", "solutions"):
        assert getattr(first, name).drop("cell").equals(getattr(second, name).drop("cell"))
    assert first.tree.equals(second.tree)


def test_clones_hold_without_flagged_cells_and_in_larger_bins(table):
    wavy = Genome(bin_size=250_000)
    noisy = table.with_columns(**{f"wavy{i}": wavy.cell(wavy.tumour(), waves=0.5) for i in range(8)})
    runs = call_cells(table), call_cells(noisy), call_cells(table, bin_size=500_000)
    assert runs[1].cells["is_noisy"][72:].all()
    for run in runs:
        clones = run.cells["clone"][:72].to_numpy().reshape(-1, 3)
        assert (clones == clones[0]).all()
        assert set(clones[0]) == {1, 2, 3}


def test_order_of_cells_and_contigs_changes_nothing(table):
    cells = np.random.default_rng(0).permutation(table.columns[5:]).tolist()
    shuffled = pl.concat(table.partition_by("chrom")[::-1]).select(*table.columns[:5], *cells)
    first, second = call_cells(table), call_cells(shuffled)
    assert second.cells["cell"].to_list() == cells
    for name, keys in {
        "segments": ["cell", "chrom", "start"],
        "cells": ["cell"],
        "clones": ["clone", "chrom", "start"],
    }.items():
        assert getattr(first, name).sort(keys).equals(getattr(second, name).sort(keys))
    assert first.tree.select("distance", "size").equals(second.tree.select("distance", "size"))
