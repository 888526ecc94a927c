"""Times `depthcall cohort` and `depthcall genes` on made-up human tumours and a GTF of GENCODE's size."""

import gzip
from pathlib import Path

import inputs
import numpy as np
import polars as pl
from inputs import stored
from timing import depthcall, once, print_row

from depthcall import BulkRun
from depthcall.genome.assemblies import chromosome_lengths

CONTIGS = pl.DataFrame(list(chromosome_lengths("GRCh38").items()), ["chrom", "length"], orient="row")
GENES = 78_000
ROWS_PER_GENE = 44
SEGMENTS_PER_CHROMOSOME = 20
DEPTH_BIN = 50_000


@stored("{}-genes.gtf.gz")
def annotation(path: Path, genes: int) -> None:
    """Rows of about 430 bytes, as GENCODE's are."""
    rng = np.random.default_rng(1)
    tags = '; transcript_type "protein_coding"; level 2; tag "basic"; tag "Ensembl_canonical"' * 4
    with gzip.open(path, "wt", compresslevel=4) as file:
        for gene, (chrom, length) in enumerate(
            CONTIGS.sample(genes, with_replacement=True, seed=1).iter_rows()
        ):
            start = int(rng.integers(1, length - 100_000))
            names = f'gene_id "ID{gene:011}"; gene_name "G{gene}"'
            file.write(f"{chrom}\tmade\tgene\t{start}\t{start + 45_000}\t.\t+\t.\t{names};\n")
            for exon in range(start, start + 1000 * ROWS_PER_GENE, 1000):
                file.write(f"{chrom}\tmade\texon\t{exon}\t{exon + 150}\t.\t+\t.\t{names}{tags};\n")


def tumours(count: int) -> list[Path]:
    """Bulk runs with 480 segments and 62,000 bins of depth each."""
    contigs = CONTIGS.with_columns(is_baseline=True)
    bins = contigs.select("chrom", start=pl.int_ranges(0, "length", DEPTH_BIN)).explode("start")
    paths = [inputs.DATA / "tumours" / f"tumour{number}" for number in range(count)]
    for number, path in enumerate(paths):
        if path.exists():
            continue
        rng, rows = np.random.default_rng(number), []
        for chrom, length in CONTIGS.iter_rows():
            edges = np.unique([0, *rng.integers(1, length, SEGMENTS_PER_CHROMOSOME - 1), length])
            copies = (rng.integers(1, 5) + rng.choice([-1, 0, 0, 0, 1], len(edges) - 1)).tolist()
            rows += zip([chrom] * len(copies), edges[:-1].tolist(), edges[1:].tolist(), copies, strict=True)
        segments = pl.DataFrame(rows, ["chrom", "start", "end", "copy_number"], orient="row").with_columns(
            fractional_copy_number=pl.col("copy_number") + rng.normal(0, 0.05, len(rows)), baseline=2
        )
        levels = pl.Series(rng.normal(30, 3, len(bins)), dtype=pl.Float32)
        depth = bins.with_columns(
            end=pl.col("start") + DEPTH_BIN,
            depth=levels,
            corrected_depth=levels,
            fractional_copy_number=levels,
        )
        fitted = {"ploidy": 2.5, "purity": 0.6, "sex": None, "is_ambiguous": False}
        info = {"sample": path.name, "inputs": {}, "options": {}, "fitted": fitted, "notes": []}
        BulkRun(info, contigs, segments, pl.DataFrame({"rank": [1]}), depth).write(path)
    return paths


if __name__ == "__main__":
    genes = ("--genes", annotation(GENES))
    print_row("Work", "Time, memory", "CPU time")
    print_row(*["---"] * 3)
    for work, arguments in {
        "`genes`, one run": ("genes", *tumours(1), *genes),
        "`cohort`, 100 runs": ("cohort", *tumours(100)),
        "`cohort`, 1,000 runs": ("cohort", *tumours(1000)),
        "`cohort --genes`, 1,000 runs": ("cohort", *tumours(1000), *genes),
    }.items():
        timing = once(depthcall(*arguments, "-o", "out"))
        print_row(work, timing, f"{timing.cpu_seconds:.1f} s")
