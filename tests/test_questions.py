"""Runs the manual's pages on genes, clones and cohorts, on a patient whose answers are known."""

import gzip

import numpy as np
import polars as pl
import pytest

from depthcall.genome.assemblies import chromosome_lengths
from support.karyotypes import GENES, MB
from support.manual import run_examples

TRUNK = [("chr8", 45, 146, 3), ("chr17", 0, 25, 1), ("chr3", 0, 91, 1), ("chr5", 0, 49, 4)]
RELAPSE = [*TRUNK, ("chr9", 20, 24, 0), ("chr7", 0, 160, 3)]
OTHER = [("chr8", 45, 146, 4), ("chr4", 0, 191, 1), ("chr1", 124, 249, 3)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("patient"), np.random.default_rng(1)
    autosomes = list(chromosome_lengths("GRCh38").items())[:22]
    rows = [(chrom, start, min(start + MB, end)) for chrom, end in autosomes for start in range(0, end, MB)]
    bins = pl.DataFrame(rows, ["chrom", "start", "end"], orient="row")
    bins = bins.with_columns(gc=rng.normal(0.41, 0.03, len(bins)), mappability=1.0)

    def reads(events, per_copy, purity=1.0):
        copies = np.full(len(bins), 2.0)
        for chrom, start, end, state in events:
            is_in = (bins["chrom"] == chrom) & bins["start"].is_between(start * MB, end * MB - 1)
            copies[is_in.to_numpy()] = purity * state + 2 * (1 - purity)
        return rng.poisson(copies * per_copy * (bins["end"] - bins["start"]).to_numpy() / MB)

    for name, events, purity in [("before", TRUNK, 0.8), ("after", RELAPSE, 0.6), ("other", OTHER, 0.7)]:
        bins.with_columns(**{name: reads(events, 3000, purity)}).write_parquet(folder / f"{name}.parquet")
    for name, clones in {"before": [TRUNK] * 16, "after": [TRUNK] * 4 + [RELAPSE] * 12}.items():
        cells = {f"{name}{number}": reads(events, 100) for number, events in enumerate(clones)}
        bins.with_columns(**cells).write_parquet(folder / f"{name}-cells.parquet")
    gtf = (f'{c}\tx\tgene\t{s + 1}\t{e}\t.\t+\t.\tgene_name "{gene}";\n' for c, s, e, gene in GENES.rows())
    (folder / "genes.gtf.gz").write_bytes(gzip.compress("".join(gtf).encode()))
    (folder / "biopsies.csv").write_text("sample,site\nbefore-cells,breast\nafter-cells,liver\n")
    (folder / "patients.csv").write_text("sample,age\nbefore,50\nafter,51\n")
    (folder / "chosen.txt").write_text("\n".join(f"before{number}" for number in range(10)))
    return folder


def read(path, *columns):
    return pl.read_csv(path, separator="\t", null_values="NA").select(columns).rows()


def test_the_three_questions_get_their_answers(files, tmp_path):
    printed = run_examples("docs/questions.md", files, tmp_path)
    clones = [line.split("\t") for line in printed.splitlines() if line.startswith("CDKN2A")]
    assert [(row[4], row[10], row[-2]) for row in clones] == [("1", "neutral", "20"), ("2", "deletion", "12")]

    shares = read(tmp_path / "shares.tsv", "sample", "clone", "share")
    assert [row for row in shares if row[1] == 2] == [("before-cells", 2, 0), ("after-cells", 2, 0.75)]
    changes = [("chr7", "gain", ""), ("chr9", "deletion", "CDKN2A")]
    differences = read(tmp_path / "differences.tsv", "node", "chrom", "change", "genes")
    assert [row[1:] for row in differences if row[0] == 2] == changes
    assert read(tmp_path / "pair/changes.tsv", "chrom", "change", "genes") == changes
    assert "Gained   8q in 100%, 5p in 67%," in printed


@pytest.mark.parametrize("page", ["genes", "clones", "cohorts"])
def test_examples_run(page, files, tmp_path):
    run_examples(f"docs/{page}.md", files, tmp_path)
