"""Builds small files of alignments, and asks pysam's samtools what they hold."""

import re
import struct
import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pysam

from support.genomes import random_sequence, write_fasta

CONTIGS = {"chr1": 200_000, "chr2": 130_500}


@dataclass
class Read:
    """An alignment. By default its bases are the reference's where a FASTA is given, and A otherwise."""

    chrom: str | None = "chr1"
    start: int = 0
    cigar: str = "50M"
    flag: int = 0
    mapq: int = 60
    tags: dict = field(default_factory=dict)
    name: str | None = None
    bases: str | None = None
    qualities: list | None = None


def write_reads(path, reads, contigs=CONTIGS, *, fasta=None, sort=True, options=(), read_groups=()):
    """Write BAM, CRAM or SAM by the suffix of `path`. `options` are htslib's, such as ``version=3.0``.

    `read_groups` lists their names, or gives each one's sample.
    """
    order = {name: index for index, name in enumerate([*contigs, None])}
    if sort:
        reads = sorted(reads, key=lambda read: (order[read.chrom], read.start))
    header = {"HD": {"VN": "1.6"}, "SQ": [{"SN": name, "LN": length} for name, length in contigs.items()]}
    header["RG"] = [{"ID": name} for name in read_groups]
    for group in header["RG"] if isinstance(read_groups, dict) else ():
        group["SM"] = read_groups[group["ID"]]
    bases = {entry.name: entry.sequence for entry in pysam.FastxFile(str(fasta))} if fasta else {}
    mode = {".bam": "wb", ".cram": "wc", ".sam": "w"}[path.suffix]
    settings = {"reference_filename": fasta and str(fasta), "format_options": [o.encode() for o in options]}
    with pysam.AlignmentFile(path, mode, header=header, **settings) as file:
        for serial, read in enumerate(reads):
            file.write(_segment(read, serial, file.header, bases.get(read.chrom, "")))
    return path


def _segment(read, serial, header, bases):
    segment = pysam.AlignedSegment(header)
    segment.query_name, segment.flag = (
        read.name or f"read{serial}",
        read.flag | (4 if read.chrom is None else 0),
    )
    if read.chrom is not None:
        segment.reference_name, segment.reference_start = read.chrom, read.start
    if not segment.is_unmapped:
        segment.cigarstring, segment.mapping_quality = read.cigar, read.mapq
    length = sum(int(count) for count in re.findall(r"(\d+)[MIS=X]", read.cigar))
    segment.query_sequence = read.bases or bases[read.start : read.start + length].ljust(length, "A")
    segment.query_qualities = read.qualities or pysam.qualitystring_to_array("F" * length)
    segment.set_tags(list(read.tags.items()))
    return segment


def write_genome(path, contigs=CONTIGS, *, seed=0):
    """Write a FASTA of random bases with the contigs' lengths."""
    rng = np.random.default_rng(seed)
    return write_fasta(path, {name: random_sequence(length, rng) for name, length in contigs.items()})


def even_reads(count, contigs=CONTIGS, *, seed=0, length=50, **fields):
    """Reads that all count, spread at random over the contigs by their lengths."""
    rng, names, lengths = np.random.default_rng(seed), list(contigs), np.array(list(contigs.values()))
    chosen = rng.choice(len(names), count, p=lengths / lengths.sum())
    starts = rng.integers(0, lengths[chosen] - length + 1)
    return [
        Read(names[c], int(start), f"{length}M", **fields) for c, start in zip(chosen, starts, strict=True)
    ]


def mixed_reads(count, contigs=CONTIGS, *, seed=0, barcodes=()):
    """Reads with every kind of flag, MAPQ, CIGAR and tag."""
    rng = np.random.default_rng(seed)
    cigars = ["50M", "5S40M5S", "20M3D30M", "20M4I26M", "10M900N40M", "3H20=1X29=", "2D25M1I1P1I23M2D", "1M"]
    flags = [0, 0, 16, 65, 99, 129, 147, 4, 256, 512, 1024, 1024 + 129, 2048]
    reads = even_reads(count, contigs, seed=seed, length=1000)
    for read in reads:
        read.cigar, read.flag = cigars[rng.integers(len(cigars))], flags[rng.integers(len(flags))]
        read.mapq = [0, 29, 30, 60, 60, 60, 255][rng.integers(7)]
        read.tags = {"XA": "CB:Z:decoy", "XB": [1, 300, 5], "XF": 0.5, "NM": int(rng.integers(70_000))}
        if barcodes and rng.random() < 0.95:
            read.tags["CB"] = barcodes[rng.integers(len(barcodes))]
    return [*reads, Read(None)]


def samtools_counts(path, bin_size, *, tag="CB"):
    """The reads that count, by barcode (None for no tag), contig and the start of their bin."""
    counts = Counter()
    for line in pysam.view("-F", "0xF84", "-q", "30", str(path)).splitlines():
        fields = line.split("\t")
        barcode = next((value[5:] for value in fields[11:] if value.startswith(tag)), None)
        counts[barcode, fields[2], (int(fields[3]) - 1) // bin_size * bin_size] += 1
    return counts


def samtools_depth(path):
    """The depth of each covered base, by contig and 0-based position."""
    rows = (line.split("\t") for line in pysam.depth(str(path)).splitlines())
    return {(chrom, int(position) - 1): int(depth) for chrom, position, depth in rows if depth != "0"}


def nonzero_counts(counts):
    """A `Counts` in the form of `samtools_counts`."""
    matrix, bins = counts.matrix(range(len(counts.cells))), counts.bins.select("chrom", "start").rows()
    return {(counts.cells[cell], *bins[row]): matrix[cell, row] for cell, row in np.argwhere(matrix).tolist()}


def covered_bases(depth):
    """A `BaseDepth` in the form of `samtools_depth`."""
    return {
        (chrom, position): value
        for index, (chrom, start, end) in enumerate(depth.track.spans())
        for position, value in enumerate(depth.track.unpack(index, start, end).tolist(), start)
        if value
    }


def bgzf(content, block_bytes=60_000):
    """BGZF with blocks cut at any byte, as Picard cuts them, and the end-of-file marker."""
    pieces = [content[at : at + block_bytes] for at in range(0, len(content), block_bytes)]
    blocks = []
    for piece in [*pieces, b""]:
        deflated = zlib.compress(piece, 1, wbits=-15)
        header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(deflated) + 25)
        blocks.append(header + deflated + struct.pack("<II", zlib.crc32(piece), len(piece)))
    return b"".join(blocks)
