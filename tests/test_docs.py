"""Runs the commands and examples of the manual, on a small simulated tumour."""

import re

import numpy as np
import polars as pl
import pytest

import depthcall
from depthcall.demo.sequencing import sequence_bulk, sequence_cells
from depthcall.demo.tumour import Tumour, grow_tumour
from support.alignments import Read, write_genome, write_reads
from support.manual import ROOT, run_examples
from support.runs import bulk_run, cell_run

CONTIGS = {"chr1": 2_400_000, "chr2": 2_000_000, "chr3": 1_600_000}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(1)
    tumour = grow_tumour(list(CONTIGS.values()), rng)
    write_genome(folder / "genome.fa", CONTIGS)
    for name, sample in [("tumour", tumour), ("normal", Tumour(tumour.clones[:1] * 2, (0.5, 0.5)))]:
        reads = sequence_bulk(sample, rng, depth=15, read_length=4000).rows()
        aligned = [Read(chrom, start, f"{end - start}M") for chrom, start, end in reads]
        write_reads(folder / f"{name}.bam", aligned, CONTIGS)

    counts, truth = sequence_cells(tumour, rng, cells=12, reads_per_bin=15, bin_size=20_000)
    cells = {
        cell: [
            Read(chrom, start, tags={"CB": cell})
            for chrom, start, reads in counts.select("chrom", "start", cell).rows()
            for _ in range(reads)
        ]
        for cell in truth["cell"].unique(maintain_order=True)
    }
    write_reads(folder / "possorted.bam", [read for reads in cells.values() for read in reads], CONTIGS)
    (folder / "plate").mkdir()
    for cell, reads in list(cells.items())[:4]:
        write_reads(
            folder / "plate" / f"{cell}.bam", [Read(read.chrom, read.start) for read in reads], CONTIGS
        )
    return folder


@pytest.mark.parametrize(
    "page", ["README.md", "docs/cells.md", "docs/bulk.md", "docs/api.md", "docs/figures.md"]
)
def test_examples_run(page, files, tmp_path):
    run_examples(page, files, tmp_path)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_has_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(depthcall.__all__) - words == set()


@pytest.mark.parametrize("make_run", [cell_run, bulk_run])
def test_the_outputs_page_has_every_column(make_run):
    run = make_run()
    tables = [table for table in vars(run).values() if isinstance(table, pl.DataFrame)]
    names = {*run.info["fitted"], *(column for table in tables for column in table.columns)}
    assert names - set(re.findall(r"`(\w+)`", (ROOT / "docs/outputs.md").read_text("utf-8"))) == set()
