"""The tsv and matrix exports, as R reads them."""

import gzip
import shutil
import subprocess

import polars as pl
import pytest

from depthcall import InputError, UsageError, copy_number_matrix, export_run
from support.runs import ODD_NAMES, bulk_run, cell_run, named

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R")


def in_r(script, folder):
    result = subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


@needs_r
def test_r_reads_every_row_with_its_types(tmp_path):
    run = cell_run()
    export_run(run, "tsv", tmp_path / "cells", metadata=run.cells.select("cell", pl.lit("@x").alias("=y")))
    export_run(named(bulk_run(), "-1"), "tsv", tmp_path / "bulk")
    export_run(run, "matrix", tmp_path / "matrix.tsv.gz")
    script = """
        cells <- read.delim("cells/quality.tsv", check.names = FALSE)
        segments <- read.delim("cells/segments.tsv")
        bulk <- read.delim("bulk/quality.tsv")
        copies <- as.matrix(read.delim("matrix.tsv.gz", row.names = 1, check.names = FALSE))
        stopifnot(
            is.logical(cells$is_noisy), is.double(cells$ploidy), is.integer(cells$clone),
            is.integer(segments$start), is.integer(segments$copy_number), is.character(segments$call),
            is.logical(bulk$is_ambiguous), is.double(bulk$ploidy), is.integer(copies),
            bulk$sample == "'-1", cells[["'=y"]] == "'@x", identical(rownames(copies), cells$cell),
            is.double(read.delim("bulk/events.tsv")$fractional_copy_number),
            is.integer(read.delim("cells/differences.tsv")$node)
        )
        cat(nrow(segments), sum(copies, na.rm = TRUE), colnames(copies)[2], cells$cell[1:4], sep = "\\n")
    """
    total = copy_number_matrix(run.segments, run.bins).clip(0).sum()
    names = [name.replace("=", "'=") for name in ODD_NAMES[:4]]
    assert in_r(script, tmp_path) == [str(len(run.segments)), str(total), "chr1:100001-200000", *names]


def test_the_matrix_of_clones_in_wide_bins_has_the_call_at_each_centre(tmp_path):
    run, path = cell_run(), tmp_path / "clones.tsv.gz"
    export_run(run, "matrix", path, by="clones", bin_size="5Mb")
    header, *rows = (line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines())
    assert (header[:2], header[-1]) == (["clone", "chr1:1-5000000"], "chr4:20000001-20030000")
    at_centre = run.clones.filter(pl.col("start") <= 7_500_000, pl.col("end") > 7_500_000, chrom="chr1")
    expected = [(f"clone{clone}", str(copies)) for clone, copies in at_centre["clone", "copy_number"].rows()]
    assert [(row[0], row[2]) for row in rows] == expected


def test_a_tables_name_gives_one_table_and_a_folder_of_others_is_never_replaced(tmp_path):
    export_run(cell_run(), "tsv", tmp_path / "a.tsv", by="clones")
    export_run(cell_run(), "tsv", tmp_path / "b", table="shares")
    assert (tmp_path / "a.tsv").read_text().startswith("clone\tcells\tchrom\t")
    assert (tmp_path / "b").read_text().startswith("sample\tclone\t")
    with pytest.raises(InputError, match="never replaced"):
        export_run(cell_run(), "tsv", tmp_path, force=True)
    with pytest.raises(UsageError, match="choose from quality, segments, events"):
        export_run(bulk_run(), "tsv", tmp_path / "c.tsv", table="tree")
