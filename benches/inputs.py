"""Makes the benchmarks' inputs from a simulated tumour, once, in benches/data."""

import functools
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.demo.alleles import cell_alleles
from depthcall.demo.sequencing import pile_up, sequence_bulk, sequence_cells, waves
from depthcall.demo.tumour import Tumour, grow_tumour
from depthcall.staging import staged_file

DATA = Path(os.environ.get("DEPTHCALL_BENCH_DATA", Path(__file__).parent / "data"))
HUMAN_SIZED = np.linspace(220e6, 47e6, 23).astype(int).tolist()
SLICE_BASES = 2_000_000


def stored(name: str) -> Callable[[Callable[..., None]], Callable[..., Path]]:
    """Turn a function that writes a path into one that returns the file, made on first use."""

    def decorate(write: Callable[..., None]) -> Callable[..., Path]:
        @functools.wraps(write)
        def make(*arguments: object) -> Path:
            path = DATA / name.format(*arguments)
            if not path.exists():
                print(f"making {path.name}", flush=True)
                with staged_file(path, force=False) as scratch:
                    write(scratch, *arguments)
            return path

        return make

    return decorate


@stored("{}-cells.parquet")
def counts(path: Path, cells: int) -> None:
    """A droplet library of 550,000 reads a cell, in 153,000 bins of 20 kb."""
    rng = np.random.default_rng(1)
    tumour = grow_tumour(HUMAN_SIZED, rng)
    sequence_cells(tumour, rng, cells=cells, reads_per_bin=3.6, bin_size=20_000)[0].write_parquet(path)


@stored("{}-cells-snps.parquet")
def cell_snps(path: Path, cells: int) -> None:
    """The alleles of `counts` at two million unphased sites: a read in each 50 kb of each cell."""
    rng = np.random.default_rng(1)
    tumour = grow_tumour(HUMAN_SIZED, rng)
    truth = sequence_cells(tumour, rng, cells=cells, reads_per_bin=3.6, bin_size=20_000)[1]
    cell_alleles(tumour, truth, rng, sites=2_000_000, reads=60_000).write_parquet(path)


@stored("{}mb.fa")
def fasta(path: Path, megabases: int) -> None:
    """Random sequence whose GC content drifts."""
    with path.open("wb") as file:
        for chrom, bases in genome_sequences(megabases).items():
            lines = np.pad(bases.reshape(-1, 100), ((0, 0), (0, 1)), constant_values=ord("\n"))
            file.write(f">{chrom}\n".encode() + lines.tobytes())
    subprocess.run(["samtools", "faidx", path], check=True)


@stored("{}mb-{}.bam")
def bam(path: Path, megabases: int, kind: str) -> None:
    """`short` or `long` reads of a bulk sample, or `barcoded` reads of 500 cells and their background."""
    depth, read_length = {"short": (26, 150), "long": (24, 15_000), "barcoded": (15, 100)}[kind]
    rng = np.random.default_rng(3)
    sequences = genome_sequences(megabases)
    reads = sequence_bulk(genome_tumour(megabases), rng, depth=depth, read_length=read_length)
    write_bam(path, sequences, _sam_records(reads, sequences, rng, is_barcoded=kind == "barcoded"))


def write_bam(path: Path, sequences: dict[str, NDArray[np.uint8]], records: Iterable[pl.DataFrame]) -> None:
    """Write batches of SAM's columns as an indexed BAM."""
    command = ["samtools", "view", "--no-PG", "-@2", "--write-index", "-o", f"{path}##idx##{path}.bai"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as samtools:
        header = "".join(f"@SQ\tSN:{chrom}\tLN:{len(bases)}\n" for chrom, bases in sequences.items())
        assert samtools.stdin
        samtools.stdin.write(f"@HD\tVN:1.6\tSO:coordinate\n{header}@RG\tID:lane1\n".encode())
        samtools.stdin.flush()
        for batch in records:
            batch.write_csv(samtools.stdin, separator="\t", include_header=False, quote_style="never")
    if samtools.returncode:
        raise subprocess.CalledProcessError(samtools.returncode, command)


@stored("{}mb-short.cram")
def cram(path: Path, megabases: int) -> None:
    """The short reads again."""
    options = ["-@2", "-C", "--write-index", "-T", str(fasta(megabases)), "-o", str(path)]
    subprocess.run(["samtools", "view", *options, bam(megabases, "short")], check=True)


@stored("{}mb-depth.txt")
def depth_text(path: Path, megabases: int) -> None:
    """One line for each base of the short reads."""
    subprocess.run(["samtools", "depth", "-a", "-o", path, bam(megabases, "short")], check=True)


@stored("{}mb.bedgraph")
def bedgraph(path: Path, megabases: int) -> None:
    """The depth of long reads, as runs."""
    reads = sequence_bulk(genome_tumour(megabases), np.random.default_rng(4), depth=30, read_length=15_000)
    pile_up(reads).write_csv(path, separator="\t", include_header=False)


@stored("one-chromosome.txt")
def chromosome_text(path: Path) -> None:
    """One line for each base of a contig of 124 Mb at 30x, named `chr00`."""
    rng = np.random.default_rng(5)
    runs = pile_up(sequence_bulk(grow_tumour([124_000_000], rng), rng, depth=30, read_length=150))
    with path.open("wb") as file:
        for part in runs.iter_slices(SLICE_BASES):
            bases = part.select(position=pl.int_ranges(pl.col("start") + 1, pl.col("end") + 1), depth="depth")
            lines = bases.explode("position").select(pl.lit("chr00"), pl.all())
            lines.write_csv(file, separator="\t", include_header=False)


def whole_genome_text(chromosomes: int) -> Iterable[memoryview]:
    """Return per-base depth of 124 Mb for each chromosome, too large to store, as one text renamed."""
    text = np.fromfile(chromosome_text(), np.uint8)
    letters = np.flatnonzero(text == ord("r"))

    def renamed() -> Iterator[memoryview]:
        for number in range(1, chromosomes + 1):
            for offset, digit in enumerate(f"{number:02d}".encode(), start=1):
                if text[letters[0] + offset] != digit:
                    text[offset:][letters] = digit
            yield text.data

    return renamed()


def _lengths(megabases: int) -> list[int]:
    return [megabases * 10_000 * percent for percent in (25, 21, 18, 15, 12, 9)]


def genome_tumour(megabases: int) -> Tumour:
    return grow_tumour(_lengths(megabases), np.random.default_rng(2))


def genome_sequences(megabases: int) -> dict[str, NDArray[np.uint8]]:
    rng = np.random.default_rng(6)
    sequences = {}
    for number, length in enumerate(_lengths(megabases), start=1):
        is_gc = rng.random(length, np.float32) < np.repeat(0.41 + 0.05 * waves(rng, length // 100, 500), 100)
        sequences[f"chr{number}"] = np.frombuffer(b"ATCG", np.uint8)[2 * is_gc + rng.integers(0, 2, length)]
    return sequences


def base_qualities(rng: np.random.Generator) -> NDArray[np.uint8]:
    """Return the letters of many binned qualities."""
    return rng.choice(np.frombuffer(b"F:,#", np.uint8), 1 << 24, p=[0.88, 0.07, 0.04, 0.01])


def _sam_records(
    reads: pl.DataFrame,
    sequences: dict[str, NDArray[np.uint8]],
    rng: np.random.Generator,
    *,
    is_barcoded: bool,
) -> Iterator[pl.DataFrame]:
    """Reads that match the reference but for a deletion each kilobase, with binned qualities."""
    qualities = base_qualities(rng)
    barcodes = texts(rng.choice(np.frombuffer(b"ACGT", np.uint8), 16 * 100_500), 16 * np.arange(100_500), 16)
    barcode_shares = np.concatenate([rng.lognormal(0, 0.3, 500), np.full(100_000, 5e-4)])
    span = pl.col("end") - pl.col("start")
    deletions = (span - 1) // 1000
    for (chrom, _), part in reads.group_by("chrom", pl.col("start") // SLICE_BASES, maintain_order=True):
        size, width = len(part), part.select(span.max()).item()
        tags = pl.format("NM:i:{}\tAS:i:{}\tRG:Z:lane1", deletions, span)
        if is_barcoded:
            drawn = barcodes[rng.choice(len(barcodes), size, p=barcode_shares / barcode_shares.sum())]
            tags = pl.format("{}\tCR:Z:{}\tCB:Z:{}-1", tags, pl.lit(drawn), pl.lit(drawn))
        yield part.select(
            name=pl.format("M7:41:FLOWCELL:2:{}", pl.Series(rng.integers(10**11, 10**12, size))),
            flag=rng.choice([0, 16, 1024], size, p=[0.48, 0.48, 0.04]),
            chrom="chrom",
            position=pl.col("start") + 1,
            mapq=rng.choice([60, 5], size, p=[0.95, 0.05]),
            cigar=pl.format(
                "{}{}M", pl.lit("999M1D").repeat_by(deletions).list.join(""), span - 1000 * deletions
            ),
            mate=pl.lit("*\t0\t0"),
            bases=pl.lit(texts(sequences[chrom], part["start"].to_numpy(), width)).str.head(span - deletions),
            qualities=pl.lit(texts(qualities, rng.integers(0, 1 << 24, size), width)).str.head(
                span - deletions
            ),
            tags=tags,
        )


def texts(letters: NDArray[np.uint8], starts: NDArray[np.int64], width: int) -> pl.Series:
    windows = np.lib.stride_tricks.sliding_window_view(letters, width)
    return pl.Series(windows[np.minimum(starts, len(windows) - 1)].view(f"S{width}").ravel()).cast(pl.String)
