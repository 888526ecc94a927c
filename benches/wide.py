"""Times every command, option, input format and export on a small input and on one ten times as large.

A row whose CPU time grows faster than its input shows a fault. Give words to run only the rows or parts that
have one of them. Needs samtools and GNU time.
"""

import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import wide_inputs as wide
from cohort import tumours
from timing import depthcall, once, print_row
from wide_inputs import made

RUN = ("-o", "run")
COUNTS = ("-o", "counts.parquet")

Arguments = tuple[object, ...]
Rows = Iterator[tuple[str, int, Callable[[int], Arguments | str]]]
"""The work and what grows, the small size, and for a size the arguments of the command or lines of Python."""


def cell_run(cells: int) -> Path:
    """With alleles, genes and metadata."""
    extras = ("--snps", wide.alleles(cells), "--genes", wide.genes(2000, "bed"))
    extras += ("--metadata", wide.metadata(cells, 4))
    return made(f"{cells}-wide-cells-run", "cells", wide.library(cells), *extras, "--no-report")


def bulk_run(bins: int) -> Path:
    extras = ("--sample=s0", "--snps", wide.sites(bins, "tsv"), "--genes", wide.genes(bins // 10, "bed"))
    return made(f"{bins}-bins-run", "bulk", wide.genomes(bins, 3), *extras, "--no-report")


def exome_panel(targets: int) -> Path:
    return made(
        f"{targets}-targets.pon", "pon", wide.exomes(targets, 10), "--targets", wide.kit(targets, "bed")
    )


def exome_call(targets: int, suffix: str = "bed") -> Arguments:
    extras = ("--targets", wide.kit(targets, suffix), "--pon", exome_panel(targets))
    return "bulk", wide.exomes(targets, 10), "--sample=s0", *extras, "--germline"


def exome_run(targets: int) -> Path:
    return made(f"{targets}-targets-run", *exome_call(targets), "--no-report")


def exported(cells: int, name: str) -> Path:
    return made(f"{cells}-wide-cells.{name}", "export", cell_run(cells), "--format", name)


def depth() -> Rows:
    for option in ("--search=network", "--search=scan", "--as-published"):
        yield f"`bulk {option}`, Mb", 12, lambda n, option=option: ("bulk", inputs.bedgraph(n), option, *RUN)
    yield (
        "`bulk --normal`, Mb",
        12,
        lambda n: ("bulk", inputs.bedgraph(n), "--normal", inputs.bedgraph(n), *RUN),
    )
    yield "`bulk`, gzipped lines, Mb", 1, lambda n: ("bulk", wide.gzipped(inputs.depth_text(n).name), *RUN)
    yield "`bulk`, WIG, Mb", 1, lambda n: ("bulk", wide.wig(n), *RUN)
    yield "`bulk`, SAM, Mb", 1, lambda n: ("bulk", wide.sam(n), *RUN)
    yield "`bulk`, depth of a virus", 100_000, lambda n: ("bulk", wide.deep_amplicon(n), "--ploidy=1", *RUN)
    yield "`reference`, Mb", 12, lambda n: ("reference", inputs.fasta(n), "-o", "bins.parquet")


def bulk() -> Rows:
    def call(bins: int, *options: object) -> Arguments:
        return "bulk", wide.genomes(bins, 3), "--sample=s0", *options, *RUN

    yield "`bulk`, bins of counts", 100_000, call
    yield (
        "`bulk --normal-sample`, bins",
        100_000,
        lambda n: call(n, "--normal", wide.genomes(n, 3), "--normal-sample=s1"),
    )
    for suffix in ("tsv", "vcf"):
        yield (
            f"`bulk --snps`, sites in {suffix}",
            200_000,
            lambda n, s=suffix: call(100_000, "--snps", wide.sites(n, s)),
        )
    yield "`bulk --exclude`, regions", 5000, lambda n: call(100_000, "--exclude", wide.genes(n, "bed"))
    yield (
        "`bulk --pon`, bins",
        30_000,
        lambda n: call(n, "--pon", made(f"{n}-bins.pon", "pon", wide.genomes(n, 10))),
    )
    yield "`pon`, bins", 30_000, lambda n: ("pon", wide.genomes(n, 10), "-o", "pon")
    yield "`pon`, normals", 30, lambda n: ("pon", wide.genomes(6000, n), "-o", "pon")


def exomes() -> Rows:
    def panel(targets: int, normals: int) -> Arguments:
        return "pon", wide.exomes(targets, normals), "--targets", wide.kit(targets, "bed"), "-o", "pon"

    yield "`pon --targets`, targets", 30_000, lambda n: panel(n, 10)
    yield "`pon --targets`, normals", 30, lambda n: panel(10_000, n)
    yield "`bulk --targets --pon`, targets", 30_000, lambda n: (*exome_call(n, "interval_list"), *RUN)
    yield (
        "`bulk` from .cnn, targets",
        30_000,
        lambda n: ("bulk", wide.kit(n, "cnn"), "--targets", wide.kit(n, "cnn"), *RUN),
    )
    yield "`plot --exons`, targets", 30_000, lambda n: ("plot", exome_run(n), "--exons=G7", "-o", "out.png")
    yield "`genes`, targets", 30_000, lambda n: ("genes", exome_run(n), "--genes", wide.genes(n // 10, "bed"))


def cells() -> Rows:
    def call(cells: int, *options: object) -> Arguments:
        return "cells", wide.library(cells), *options, *RUN

    yield "`cells`, cells", 1000, call
    yield "`cells --as-published`, cells", 100, lambda n: call(n, "--as-published")
    yield "`cells --bin-size`, cells", 100, lambda n: call(n, "--bin-size=2Mb")
    yield "`cells --snps`, cells", 100, lambda n: call(n, "--snps", wide.alleles(n))
    yield "`cells --snps` from cellsnp, cells", 100, lambda n: call(n, "--snps", wide.cellsnp(n))
    yield "`cells --metadata`, columns", 30, lambda n: call(1000, "--metadata", wide.metadata(1000, n))
    yield "`cells --genes`, genes", 6000, lambda n: call(1000, "--genes", wide.genes(n, "gtf"))
    yield (
        "`cells --pon`, cells",
        100,
        lambda n: (
            "cells",
            wide.genomes(6000, n),
            "--pon",
            made("6000-bins.pon", "pon", wide.genomes(6000, 10)),
            *RUN,
        ),
    )
    yield "`cells RUN --drop-flagged`, cells", 100, lambda n: ("cells", cell_run(n), "--drop-flagged", *RUN)


def counts() -> Rows:
    for name in ("wide.tsv", "long.csv", "matrix.csv"):
        yield (
            f"`count` from {name}, cells",
            100,
            lambda n, name=name: ("count", wide.layout(n, name), *COUNTS),
        )
    yield "`count` from GATK, files", 30, lambda n: ("count", *wide.gatk_files(n), *COUNTS)
    yield "`count` from h5ad, cells", 100, lambda n: ("count", exported(n, "h5ad"), *COUNTS)
    yield (
        "`count` from cnv_data.h5, cells",
        100,
        lambda n: ("count", exported(n, "tenx") / "cnv_data.h5", *COUNTS),
    )
    yield (
        "`count`, BAMs of one cell",
        10,
        lambda n: ("count", *wide.cell_bams(n), "-r", inputs.fasta(1), *COUNTS),
    )


def outputs() -> Rows:
    cell_formats = ("bed", "seg", "tsv", "matrix", "tenx", "h5ad", "cnbins", "medicc2", "newick", "multiqc")
    cell_figures = (
        "--colour-by=haplotypes",
        "--order-by=trait1",
        "--clones",
        "--tree",
        "--samples",
        "--quality",
    )
    for kind, run, size, formats, figures in (
        ("cells", cell_run, 100, cell_formats, cell_figures),
        ("bins", bulk_run, 100_000, ("vcf", "bed", "tsv"), ("--log2", "--label=G1,G2", "--quality")),
    ):
        for name in formats:
            yield (
                f"`export` {name}, {kind}",
                size,
                lambda n, run=run, name=name: ("export", run(n), "--format", name, "-o", "out"),
            )
        for option in figures:
            yield (
                f"`plot {option}`, {kind}",
                size,
                lambda n, run=run, option=option: ("plot", run(n), option, "-o", "out.png"),
            )
        yield f"`plot` html, {kind}", size, lambda n, run=run: ("plot", run(n), "-o", "out.html")
        yield f"`genes`, {kind}", size, lambda n, run=run: ("genes", run(n), "-o", "out")
    yield (
        "`genes` from GFF3, genes",
        6000,
        lambda n: ("genes", cell_run(100), "--genes", wide.genes(n, "gff3"), "-o", "out"),
    )
    yield (
        "`cohort`, bulk runs",
        30,
        lambda n: ("cohort", *tumours(n), "--genes", wide.genes(6000, "gtf"), "-o", "out"),
    )
    yield (
        "`cohort --bin-size`, bins",
        3000,
        lambda n: ("cohort", *tumours(30), "--bin-size", 3 * 10**9 // n, "-o", "out"),
    )


def contigs() -> Rows:
    """A draft assembly."""

    def run(command: str, n: int, *options: object) -> Path:
        name = f"{n}-scaffolds-{command}{''.join(map(str, options))}"
        return made(name, command, wide.draft_counts(n), *options, "--no-report")

    def reads(command: str, n: int, *options: object) -> Arguments:
        span = wide.GENE if "--targets" in options else wide.SCAFFOLD
        return command, wide.draft_bam(n, span), *options, "-o", "out"

    rows: dict[str, Callable[[int], Arguments]] = {
        "`reference`": lambda n: ("reference", wide.draft_fasta(n), "-o", "bins.parquet"),
        "`bulk`, bedGraph": lambda n: (
            "bulk",
            wide.draft_depth(n),
            "--genes",
            wide.draft_marks(n, "bed"),
            *RUN,
        ),
        "`bulk --reference`, BAM": lambda n: reads("bulk", n, "-r", wide.draft_fasta(n)),
        "`depth --snps`": lambda n: reads("depth", n, "--snps", wide.draft_marks(n, "vcf")),
        "`count --snps`": lambda n: reads("count", n, "--snps", wide.draft_marks(n, "vcf")),
        "`count --targets`": lambda n: reads("count", n, "--targets", wide.draft_marks(n, "bed")),
        "`pon`": lambda n: ("pon", wide.draft_counts(n), "-o", "pon"),
        "`cells`": lambda n: ("cells", wide.draft_counts(n), *RUN),
        "`export` vcf": lambda n: ("export", run("bulk", n, "--sample=s0"), "--format=vcf", "-o", "out.gz"),
        "`export` cnbins": lambda n: ("export", run("cells", n), "--format=cnbins", "-o", "out"),
        "`plot`, bulk": lambda n: ("plot", run("bulk", n, "--sample=s0"), "-o", "out.png"),
        "`plot`, cells": lambda n: ("plot", run("cells", n), "-o", "out.png"),
        "`cohort`": lambda n: ("cohort", *(run("bulk", n, f"--sample=s{s}") for s in (0, 1)), "-o", "out"),
    }
    for work, arguments in rows.items():
        yield f"{work}, contigs", 10_000, arguments
    # Its HDF5 has eight datasets for each contig.
    yield "`export` tenx, contigs", 200, lambda n: ("export", run("cells", n), "--format=tenx", "-o", "out")


def library() -> Rows:
    """What the commands do not reach: frames for inputs, and the functions that work on a run."""

    def on_run(code: str) -> Callable[[int], str]:
        return lambda n: f"run = dc.open_run({str(cell_run(n))!r}); cells = range(len(run.cells)); {code}"

    def frame(path: Path) -> str:
        return f"pl.read_parquet({str(path)!r})"

    yield (
        "`call_cells`, cells in a frame",
        100,
        lambda n: f"dc.call_cells({frame(wide.library(n))}, snps={frame(wide.alleles(n))})",
    )
    yield (
        "`call_bulk`, bins in a frame",
        100_000,
        lambda n: f"dc.call_bulk({frame(wide.genomes(n, 3))}, sample='s0')",
    )
    yield (
        "`build_panel`, normals in a frame",
        30,
        lambda n: f"dc.build_panel({frame(wide.genomes(6000, n))})",
    )
    for name, code in {
        "call_pools": "dc.call_pools(run, run.counts.matrix(cells), run.cells['ploidy'])",
        "corrected_counts": "dc.corrected_counts(run, cells); dc.copy_number_matrix(run.segments, run.bins)",
        "clone_tree": "dc.clone_tree(run); dc.clone_differences(run); dc.clone_shares(run)",
        "run.genes": "run.genes(); dc.find_region('G7', run.contigs, run.annotation)",
        "make_cohort": "dc.make_cohort([run])",
    }.items():
        yield f"`{name}`, cells", 100, on_run(code)


def command_line(work: Arguments | str) -> str:
    if isinstance(work, str):
        return shlex.join([sys.executable, "-c", f"import polars as pl; import depthcall as dc; {work}"])
    return depthcall(*work)


if __name__ == "__main__":
    print_row("Work, and what grows", "Size", "Time, memory", "At ten times the size", "Growth of CPU time")
    print_row(*["---"] * 5)
    for part in (depth, bulk, exomes, cells, counts, outputs, contigs, library):
        for work, size, make in part():
            if any(word == part.__name__ or word in work for word in sys.argv[1:] or [""]):
                small, large = (once(command_line(make(n))) for n in (size, 10 * size))
                print_row(work, f"{size:,}", small, large, f"{large.cpu_seconds / small.cpu_seconds:.1f}x")
