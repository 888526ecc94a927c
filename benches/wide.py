"""Times every command, input format and export on a small and a large input. Name parts to run only those.

A row whose time grows faster than its input shows a fault. Needs samtools and GNU time.
"""

import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import numpy as np
import polars as pl
from inputs import stored
from timing import depthcall, once, print_row

from depthcall import read_counts, rebin

CALL = ("-o", "run", "--no-report")
TABS = {"separator": "\t", "include_header": False}
Rows = Iterator[tuple[str, Callable[[int], tuple[object, ...]], tuple[int, int]]]


@stored("{}.gz")
def gzipped(path: Path, name: str) -> None:
    with path.open("wb") as file:
        subprocess.run(["gzip", "-1", "-c", inputs.DATA / name], stdout=file, check=True)


@stored("{}-cells-{}.tsv")
def counts_text(path: Path, cells: int, bin_size: int) -> None:
    rebin(read_counts(inputs.counts(cells)), bin_size).table.write_csv(path, separator="\t")


@stored("{}-contigs.bedgraph")
def many_contigs(path: Path, contigs: int) -> None:
    """Contigs of 5 kb, in runs of 10 to 90 bases."""
    rng = np.random.default_rng(1)
    row = pl.int_range(contigs * 100)
    cut = lambda at: at * 50 + at % 2 * 40  # noqa: E731
    rows = pl.select(chrom=pl.format("scaffold_{}", row // 100), start=cut(row % 100), end=cut(row % 100 + 1))
    rows.with_columns(depth=rng.poisson(30, len(rows))).write_csv(path, **TABS)


@stored("depth-{}x.bedgraph")
def deep_amplicon(path: Path, depth: int) -> None:
    """A virus of 30 kb."""
    rows = pl.select(chrom=pl.lit("virus"), start=pl.int_range(30_000), end=pl.int_range(1, 30_001))
    rows.with_columns(depth=np.random.default_rng(1).poisson(depth, len(rows))).write_csv(path, **TABS)


@stored("{}mb-short.sam")
def sam(path: Path, megabases: int) -> None:
    subprocess.run(["samtools", "view", "-h", "-o", path, inputs.bam(megabases, "short")], check=True)


@stored("{}mb.wig")
def wig(path: Path, megabases: int) -> None:
    depth = pl.read_csv(inputs.depth_text(megabases), separator="\t", has_header=False)
    with path.open("wb", buffering=0) as file:
        for contig in depth.partition_by(depth.columns[0]):
            file.write(f"fixedStep chrom={contig[0, 0]} start=1 step=1\n".encode())
            contig.select(pl.last()).write_csv(file, include_header=False)


def cell_files(cells: int) -> list[Path]:
    """One BAM for each cell, all with the same 300,000 reads."""
    folder = inputs.DATA / f"{cells}-files"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"cell{cell}.bam" for cell in range(cells)]
    for path in paths:
        if not path.exists():
            path.hardlink_to(inputs.bam(2, "short"))
    return paths


def cell_run(cells: int) -> Path:
    return _run(f"{cells}-cells-run", "cells", inputs.counts(cells))


def bulk_run(megabases: int) -> Path:
    return _run(f"{megabases}mb-run", "bulk", inputs.bedgraph(megabases))


def exported(cells: int, name: str) -> Path:
    return _run(f"{cells}-cells.{name}", "export", cell_run(cells), "--format", name)


def _run(name: str, *arguments: object) -> Path:
    path = inputs.DATA / name
    if not path.exists():
        subprocess.run(shlex.split(depthcall(*arguments, "-o", path)), check=True)
    return path


def bulk() -> Rows:
    sizes = (12, 120)
    yield "`bulk`, bedGraph, Mb", lambda n: ("bulk", inputs.bedgraph(n), *CALL), sizes
    yield "`bulk --as-published`, Mb", lambda n: ("bulk", inputs.bedgraph(n), "--as-published", *CALL), sizes
    yield "`bulk --search scan`, Mb", lambda n: ("bulk", inputs.bedgraph(n), "--search=scan", *CALL), sizes
    yield (
        "`bulk --normal`, Mb",
        lambda n: ("bulk", inputs.bedgraph(n), "--normal", inputs.bedgraph(n), *CALL),
        sizes,
    )
    yield "`bulk`, gzipped lines, Mb", lambda n: ("bulk", gzipped(inputs.depth_text(n).name), *CALL), (2, 12)
    yield "`bulk`, WIG, Mb", lambda n: ("bulk", wig(n), *CALL), (2, 12)
    yield "`bulk`, SAM, Mb", lambda n: ("bulk", sam(n), *CALL), (2, 12)
    yield "`bulk`, contigs", lambda n: ("bulk", many_contigs(n), *CALL), (10_000, 100_000)
    yield (
        "`bulk`, depth of a virus",
        lambda n: ("bulk", deep_amplicon(n), "--ploidy=1", *CALL),
        (1000, 1_000_000),
    )
    yield "`reference`, Mb", lambda n: ("reference", inputs.fasta(n), "-o", "bins.parquet"), sizes


def cells() -> Rows:
    sizes = (100, 1000)
    yield (
        "`cells --as-published`, cells",
        lambda n: ("cells", inputs.counts(n), "--as-published", *CALL),
        sizes,
    )
    yield (
        "`cells --bin-size 500000`, cells",
        lambda n: ("cells", inputs.counts(n), "--bin-size=500000", *CALL),
        sizes,
    )
    output = ("-o", "counts.parquet")
    yield "`count` from TSV, cells", lambda n: ("count", counts_text(n, 20_000), *output), sizes
    yield "`count` from h5ad, cells", lambda n: ("count", exported(n, "h5ad"), *output), sizes
    yield (
        "`count` from `cnv_data.h5`, cells",
        lambda n: ("count", exported(n, "tenx") / "cnv_data.h5", *output),
        sizes,
    )
    yield (
        "`count`, BAMs of one cell",
        lambda n: ("count", *cell_files(n), "--reference", inputs.fasta(2), *output),
        (20, 200),
    )


def outputs() -> Rows:
    for kind, run, sizes, formats in [
        ("cells", cell_run, (100, 1000), ["bed", "seg", "tenx", "h5ad", "cnbins", "medicc2", "newick"]),
        ("Mb", bulk_run, (12, 120), ["vcf"]),
    ]:
        for name in formats:
            yield (
                f"`export` {name}, {kind}",
                lambda n, run=run, name=name: ("export", run(n), "--format", name, "-o", "out"),
                sizes,
            )
        for name in ("html", "png"):
            yield (
                f"`plot` {name}, {kind}",
                lambda n, run=run, name=name: ("plot", run(n), "-o", f"out.{name}"),
                sizes,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bulk, cells, outputs)}
    print_row("Work, and what grows", "Small", "Time, memory", "Large", "Time, memory")
    print_row(*["---"] * 5)
    for part in sys.argv[1:] or parts:
        for work, arguments, sizes in parts[part]():
            print_row(
                work, *(cell for size in sizes for cell in (f"{size:,}", once(depthcall(*arguments(size)))))
            )
