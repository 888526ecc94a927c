import pytest

from depthcall import InputError, call_cells, open_run
from support.alignments import write_reads
from support.cells import Genome
from support.running import depthcall


def test_options_reach_the_run(tmp_path):
    genome = Genome(["chr1", "chr2"])
    genome.sample([2, 2]).write_csv(tmp_path / "counts.tsv", separator="\t")
    (tmp_path / "ploidies.csv").write_text("cell,ploidy\ncell0001,4\n")
    options = ["--ploidy", tmp_path / "ploidies.csv", "--as-published", "--llr-threshold", 30, "--no-report"]
    depthcall("cells", tmp_path / "counts.tsv", "-o", tmp_path / "run", *options)
    run = open_run(tmp_path / "run")
    assert run.cells["ploidy"].to_list() == [2, 4]
    assert run.info["options"]["llr_threshold"] == 30


def test_each_cell_has_the_sample_of_its_file_or_the_runs_name(tmp_path):
    table, paths = Genome(["chr1"]).sample([2] * 4), [tmp_path / "before.parquet", tmp_path / "after.parquet"]
    table[:, :7].write_parquet(paths[0])
    table.drop("cell0000", "cell0001").write_parquet(paths[1])
    assert call_cells(paths).cells["sample"].to_list() == ["before", "before", "after", "after"]
    assert call_cells(paths[1], name="P7").cells["sample"].to_list() == ["P7", "P7"]


def test_output_is_checked_before_the_input_is_read(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    result = depthcall("cells", "missing.parquet", "-o", tmp_path, "--force", status=1)
    assert "missing.parquet" not in result.stderr
    assert (tmp_path / "thesis.txt").exists()


@pytest.mark.parametrize(
    ("options", "status"), [([], 1), (["--ploidy", "two"], 2), (["--min-mappability", "7"], 2)]
)
def test_a_failure_leaves_no_run(tmp_path, options, status):
    depthcall("cells", tmp_path / "missing.parquet", "-o", tmp_path / "run", *options, status=status)
    assert not list(tmp_path.iterdir())


def test_a_failure_after_loading_leaves_no_copy_of_the_counts(tmp_path):
    Genome(["chr1"]).sample([2, 2]).with_columns(gc=0.0).write_parquet(tmp_path / "counts.parquet")
    result = depthcall("cells", "counts.parquet", "-o", "run", "--threads", 2, cwd=tmp_path, status=1)
    assert "no GC" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["counts.parquet"]


def test_reads_with_no_reference_are_refused_before_they_are_counted(tmp_path):
    # Counting would refuse this file for having no reads.
    with pytest.raises(InputError, match=r"(?s)no GC content.*--reference"):
        call_cells(write_reads(tmp_path / "reads.bam", []))
