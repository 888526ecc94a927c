import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from depthcall import InputError
from support.alignments import even_reads, write_genome, write_reads
from support.running import depthcall

WORKFLOW = Path(__file__).parents[2] / "workflow"
read_samples = runpy.run_path(WORKFLOW / "sample_sheet.py")["read_samples"]

ODD = "it's $(touch ran) [1]"
PLATE = ["a/cell.bam", "other.cram", "b/cell.bam", f"{ODD}.bam"]
LIBRARIES = ["one/reads.bam", "two/reads.bam"]


def snakemake(folder, *arguments):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        WORKFLOW / "Snakefile",
        "-d",
        folder / "results",
        "-c2",
    ]
    config = [f"samples={folder / 'sheet.csv'}", f"reference={folder / 'genome.fa'}", "bin_size=5000"]
    result = subprocess.run(
        [*command, *arguments, "--config", *config, "files_per_job=2"],
        capture_output=True,
        text=True,
        env={**os.environ, "XDG_CACHE_HOME": folder / "cache"},
    )
    logs = "".join(log.read_text() for log in folder.glob("results/logs/**/*.log"))
    assert result.returncode == 0, result.stderr + logs
    return result.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    fasta = write_genome(folder / "genome.fa")
    for name in ("a", "b", "one", "two"):
        (folder / name).mkdir()
    for seed, name in enumerate(PLATE):
        write_reads(folder / name, even_reads(3_000, seed=seed), fasta=fasta)
    for seed, name in enumerate(LIBRARIES):
        cells = [even_reads(3_000, seed=10 * seed + n, tags={"CB": f"AAC-{seed + n}"}) for n in (4, 5)]
        write_reads(folder / name, cells[0] + cells[1])
    write_reads(folder / f"-{ODD}.bam", even_reads(20_000))
    rows = [("plate", "cells", name, None) for name in PLATE]
    rows += [("007", "barcoded", name, None) for name in LIBRARIES] + [("a; $b", "bulk", f"-{ODD}.bam", 3)]
    pl.DataFrame(rows, ["sample", "kind", "path", "ploidy"], orient="row").write_csv(folder / "sheet.csv")
    snakemake(folder)
    return folder


@pytest.mark.parametrize(
    ("run", "command", "files", "option"),
    [
        ("plate", "cells", PLATE, "--bin-size=5000"),
        ("007", "cells", LIBRARIES, "--bin-size=5000"),
        ("a___b", "bulk", [f"-{ODD}.bam"], "--ploidy=3"),
    ],
    ids=["a file for each cell", "barcoded", "bulk"],
)
def test_a_run_equals_that_of_the_direct_command(project, tmp_path, run, command, files, option):
    inputs = [project / name for name in files]
    depthcall(command, *inputs, "-o", tmp_path, "--reference", project / "genome.fa", option, "--no-report")
    for table in ("segments.parquet", "solutions.parquet"):
        frames = [pl.read_parquet(folder / table) for folder in (tmp_path, project / "results/runs" / run)]
        direct, found = (frame.sort(frame.columns) for frame in frames)
        assert len(direct)
        assert found.equals(direct)
    assert (project / "results/runs" / run / "report.html").exists()
    assert not list(project.rglob("ran"))


def test_a_rerun_after_an_interruption_redoes_only_what_is_missing(project):
    # What a run leaves if it is killed while it counts the plate's second batch.
    results = project / "results"
    shutil.rmtree(results / "runs/plate")
    (results / "counts/plate.parquet").unlink()
    (results / "batches/plate/2.parquet").unlink()
    (results / "batches/plate/.depthcall-partial-0").mkdir()
    log = snakemake(project, "--rerun-incomplete")
    assert sorted(re.findall(r"(?m)^(?:local)?rule (\w+):", log)) == ["all", "cells", "count", "merge"]
    assert (results / "runs/plate/run.json").exists()


def samples_in(folder, text):
    for name in ("a.bam", "b.bam", "{c}.bam"):
        (folder / name).touch()
    (folder / "sheet.csv").write_bytes(text.encode())
    return read_samples(folder / "sheet.csv", files_per_job=200)


def test_a_sheet_from_a_spreadsheet_reads_as_the_clean_one(tmp_path):
    clean = samples_in(tmp_path, "sample,kind,path,purity,sex\nT1,bulk,a.bam,0.6,male\nNA,cells,b.bam,,\n")
    saved = "\ufeffOur cohort;;;;\r\nSample;Type;File;Purity;Sex\r\n"
    saved += "T1;Bulk;a.bam ;0,6;Male\r\n;;;;\r\nNA;cells;b.bam;NA;NA\r\n"
    assert samples_in(tmp_path, saved) == clean
    assert list(clean) == ["T1", "NA"]
    assert clean["T1"].options == ["--purity=0.6", "--sex=male"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t,exome,b.bam,", 'kind "exome" is unknown'),
        ("t,bulk,none.bam,", 'path "none.bam" is not a file'),
        ("t,bulk,{c}.bam,", "has braces"),
        ("S,bulk,b.bam,", "would share a folder"),
        ("s,cells,b.bam,", "differs from an earlier row"),
        ("s,bulk,a.bam,", "is listed twice"),
        ("s,bulk,b.bam,", "is bulk, and has two files"),
        ("t,cells,b.bam,0.5", "is only for bulk samples"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=f"sheet.csv, line 3: .*{message}"):
        samples_in(tmp_path, f"sample,kind,path,purity\ns,bulk,a.bam,\n{row}\n")
