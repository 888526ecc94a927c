import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pysam
import pytest

from depthcall import InputError, count_cells, open_run
from support.alignments import even_reads, write_genome, write_reads
from support.running import depthcall

WORKFLOW = Path(__file__).parents[2] / "workflow"
SHEET = runpy.run_path(WORKFLOW / "sample_sheet.py")
read_samples, group_normals = SHEET["read_samples"], SHEET["group_normals"]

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


def test_targeted_samples_get_their_alleles_and_the_panel_of_their_normals(tmp_path):
    write_genome(tmp_path / "genome.fa", {"chr1": 1_000_000})
    starts = np.arange(2000, 990_000, 4000)
    targets = pl.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 200})
    targets.write_csv(tmp_path / "kit.bed", separator="\t", include_header=False)
    rng = np.random.default_rng(1)
    capture, names = rng.lognormal(6, 0.5, len(targets)), ["#3", "n1", "n2", "n3", "n4"]
    for name in names:
        is_lost = (name == "#3") & (starts > 400_000) & (starts < 420_000)
        reads = pl.Series(name, rng.poisson(capture * np.where(is_lost, 0.5, 1)))
        targets.with_columns(reads).write_parquet(tmp_path / f"{name}.parquet")
    rows = [f"{name},{'normal' if name != '#3' else 'bulk'},{name}.parquet,kit.bed" for name in names]
    rows = [f"{row},{'alleles.parquet' * ('bulk' in row)}" for row in rows]
    targets.select("chrom", pos="end", ref_count=50, alt_count=50).filter(
        ~pl.col("pos").is_between(400_500, 420_000)
    ).write_parquet(tmp_path / "alleles.parquet")
    (tmp_path / "sheet.csv").write_text("\n".join(["sample,kind,path,targets,snps", "# a comment", *rows]))
    snakemake(tmp_path)
    (panel,) = tmp_path.glob("results/panels/kit-*.parquet")
    assert [folder.name for folder in tmp_path.glob("results/runs/*")] == ["_3"]
    run = open_run(tmp_path / "results/runs/_3")
    assert (run.info["sample"], Path(run.info["inputs"]["pon"]).name) == ("#3", panel.name)
    assert run.events.select("copy_number", "targets").rows() == [(1, 5)]
    assert run.segments.filter(copy_number=2)["minor_copy_number"].to_list() == [1, 1]


def test_the_alleles_of_batches_are_those_of_one_command(project, tmp_path):
    for name in ("genome.fa", "one", "two"):
        (tmp_path / name).symlink_to(project / name)
    with pysam.FastxFile(project / "genome.fa") as fasta:
        contig = next(fasta)
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    sites = [(place + 1, base) for place, base in enumerate(contig.sequence[:5000]) if base != "A"][::20]
    records = (f"{contig.name}\t{place}\t.\t{base}\tA\t.\t.\t.\n" for place, base in sites)
    (tmp_path / "sites.vcf").write_text(header + "".join(records))
    rows = "".join(f"s,barcoded,{name},sites.vcf\n" for name in LIBRARIES)
    (tmp_path / "sheet.csv").write_text("sample,kind,path,snps\n" + rows)
    snakemake(tmp_path)
    files = [tmp_path / name for name in LIBRARIES]
    direct = count_cells(files, reference=tmp_path / "genome.fa", snps=tmp_path / "sites.vcf").alleles
    merged = pl.read_parquet(tmp_path / "results/alleles/s.parquet")
    assert merged["cell"].n_unique() == 4
    assert sorted(merged.rows()) == sorted(direct.rows())
    assert open_run(tmp_path / "results/runs/s").alleles["cell"].n_unique() == 4


def samples_in(folder, text, **settings):
    for name in ("a.bam", "b.bam", "{c}.bam"):
        (folder / name).touch()
    (folder / "sheet.csv").write_bytes(text.encode())
    return read_samples(folder / "sheet.csv", files_per_job=200, **settings)


def test_a_sheet_from_a_spreadsheet_reads_as_the_clean_one(tmp_path):
    clean = samples_in(tmp_path, "sample,kind,path,purity,sex\nT1,bulk,a.bam,0.6,male\nNA,cells,b.bam,,\n")
    saved = "\ufeffOur cohort;;;;\r\nSample;Type;File;Purity;Sex\r\n"
    saved += "T1;Bulk;a.bam ;0,6;Male\r\n;;;;\r\nNA;cells;b.bam;NA;NA\r\n"
    assert samples_in(tmp_path, saved) == clean
    assert list(clean) == ["T1", "NA"]
    assert clean["T1"].options == ["--purity=0.6", "--sex=male"]


def test_an_unknown_column_is_refused_unless_it_is_declared(tmp_path):
    sheet = "sample,kind,path,purty\nT1,bulk,a.bam,0.6\n"
    with pytest.raises(InputError, match=r'(?s)unknown column "purty".*rename it to "purity"'):
        samples_in(tmp_path, sheet)
    assert samples_in(tmp_path, sheet, other_columns=["purty"])["T1"].options == []


def test_each_kit_has_its_own_panel_and_the_settings_fill_what_a_row_leaves_out(tmp_path):
    (tmp_path / "own.bed").touch()
    rows = ["t1,bulk,a.bam,", "n1,normal,b.bam,", "t2,bulk,a.bam,own.bed", "n2,normal,b.bam,./own.bed"]
    sheet = "\n".join(["sample,kind,path,targets", *rows, "c,cells,a.bam,"])
    samples = samples_in(tmp_path, sheet, targets="/kits/usual.bed", snps="/sites.vcf")
    panels = group_normals(samples.values())
    assert [[normal.name for normal in panels[samples[name].kit]] for name in ("t1", "t2")] == [
        ["n1"],
        ["n2"],
    ]
    assert (samples["t1"].targets, samples["c"].targets) == (["/kits/usual.bed"], [])
    assert (samples["t1"].snps, samples["n1"].snps) == (["/sites.vcf"], [])
    with pytest.raises(InputError, match=r'normal "n2" has the targets .*own\.bed, and no bulk sample does'):
        group_normals([samples["t1"], samples["n2"]])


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
