"""Makes BAMs of read pairs from two haplotypes of the simulated tumour: a whole genome, and an exome."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from inputs import SLICE_BASES, base_qualities, genome_sequences, genome_tumour, stored, texts, write_bam
from numpy.typing import NDArray

READ_BASES = 150
SITE_SPACING = 1500
TARGET_SPACING = 6000
# The fragments of two copies: for each base of a whole genome, on each target, and for each base off target.
GENOME_FRAGMENTS = 26 / (2 * READ_BASES)
TARGET_FRAGMENTS = 350
OFF_TARGET_FRAGMENTS = 0.015

_COMPLEMENTS = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8)


@stored("{}mb-sites.vcf")
def sites(path: Path, megabases: int) -> None:
    """A heterozygous site in each 1.5 kb."""
    with path.open("wb") as file:
        file.write(b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
        for chrom, bases in genome_sequences(megabases).items():
            places = _places(len(bases), SITE_SPACING)
            ref, alt = (texts(letters, np.arange(len(places)), 1) for letters in _alleles(bases, places))
            rows = {"chrom": chrom, "pos": places + 1, "id": ".", "ref": ref, "alt": alt, "rest": ".\t.\t."}
            pl.DataFrame(rows).write_csv(file, separator="\t", include_header=False, quote_style="never")


@stored("{}mb-targets.bed")
def targets(path: Path, megabases: int) -> None:
    """An exon of 160 bases in each 6 kb."""
    contigs = [
        pl.DataFrame({"chrom": chrom, "start": _places(len(bases), TARGET_SPACING)})
        for chrom, bases in genome_sequences(megabases).items()
    ]
    pl.concat(contigs).with_columns(end=pl.col("start") + 160).write_csv(
        path, separator="\t", include_header=False
    )


@stored("{}mb-paired-{}.bam")
def bam(path: Path, megabases: int, kind: str) -> None:
    """The pairs of a whole `genome` at 26x, or of an `exome`."""
    sequences = genome_sequences(megabases)
    write_bam(path, sequences, _records(megabases, sequences, is_exome=kind == "exome"))


def _places(length: int, spacing: int) -> NDArray[np.int64]:
    starts = np.arange(spacing, length - 2 * spacing, spacing)
    return starts + np.random.default_rng(spacing).integers(spacing * 9 // 10, size=len(starts))


def _alleles(
    bases: NDArray[np.uint8], places: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    return bases[places], _COMPLEMENTS[bases[places]]


def _records(
    megabases: int, sequences: dict[str, NDArray[np.uint8]], *, is_exome: bool
) -> Iterator[pl.DataFrame]:
    rng, tumour = np.random.default_rng(7), genome_tumour(megabases)
    qualities = base_qualities(rng)
    for offset, (chrom, bases) in zip(tumour.trunk.contig_edges, sequences.items(), strict=False):
        places, haplotypes = _places(len(bases), SITE_SPACING), np.tile(bases, 2)
        haplotypes[places + len(bases) * rng.integers(2, size=len(places))] = _alleles(bases, places)[1]
        # Fragments arise at points: each 100 bases, and at the targets.
        points = np.arange(500, len(bases) - 1000, 100)
        rates = np.full(len(points), 100 * (OFF_TARGET_FRAGMENTS if is_exome else GENOME_FRAGMENTS))
        spreads = np.full(len(points), 100)
        if is_exome:
            exons = _places(len(bases), TARGET_SPACING) - 60
            points, spreads = np.append(points, exons), np.append(spreads, np.full(len(exons), 280))
            rates = np.append(rates, TARGET_FRAGMENTS * rng.lognormal(0, 0.2, len(exons)))
        copies = np.array(tumour.shares) @ [clone.at(offset + points) for clone in tumour.clones]
        point = np.repeat(np.arange(len(points)), rng.poisson(rates * copies / 2))
        size = rng.normal(300, 50, len(point)).clip(READ_BASES, 600).astype(np.int64)
        left = points[point] + rng.integers(spreads[point]) - size // 2
        right, is_first_left = left + size - READ_BASES, rng.random(len(point)) < 0.5
        shared = {
            "name": rng.integers(10**11, 10**12, len(point)),
            # Every gain and loss is of the first haplotype.
            "shift": len(bases) * (rng.random(len(point)) < 1 / copies[point]),
            "mapq": rng.choice([60, 5], len(point), p=[0.95, 0.05]),
        }
        mates = [
            pl.DataFrame(
                shared | {"start": start, "mate": mate, "size": span, "flag": np.where(is_first_left, *flags)}
            )
            for start, mate, span, flags in [(left, right, size, (99, 163)), (right, left, -size, (147, 83))]
        ]
        for part in pl.concat(mates).sort("start").iter_slices(SLICE_BASES // 4):
            yield part.select(
                pl.format("M7:41:FLOWCELL:2:{}", "name").alias("name"),
                "flag",
                pl.lit(chrom).alias("chrom"),
                pl.col("start") + 1,
                "mapq",
                pl.lit(f"{READ_BASES}M\t=").alias("cigar"),
                pl.col("mate") + 1,
                "size",
                bases=texts(haplotypes, (part["start"] + part["shift"]).to_numpy(), READ_BASES),
                qualities=texts(qualities, rng.integers(len(qualities), size=len(part)), READ_BASES),
                tags=pl.lit(f"NM:i:0\tAS:i:{READ_BASES}\tRG:Z:lane1"),
            )
