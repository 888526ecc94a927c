"""Builds reads of two haplotypes with the VCF of their sites, and counts their alleles by pysam's pileup."""

import re
from collections import Counter, defaultdict

import numpy as np
import pysam

from support.alignments import CONTIGS, Read

_CIGARS = ["80M", "80M", "6S70M4S", "30M4D50M", "30M5I45M", "20M300N60M", "3H40=1X39=", "2I38M1D1I39M"]


def sequences(fasta):
    return {entry.name: entry.sequence.upper() for entry in pysam.FastxFile(str(fasta))}


def draw_sites(fasta, spacing, *, seed=0):
    """`(chrom, 0-based position, ref, alt, phase)`, about `spacing` bases apart."""
    rng, sites = np.random.default_rng(seed), []
    for chrom, bases in sequences(fasta).items():
        for position in np.unique(rng.integers(len(bases), size=len(bases) // spacing)).tolist():
            others = "ACGT".replace(bases[position], "")
            sites.append((chrom, position, bases[position], others[rng.integers(3)], int(rng.integers(2))))
    return sites


def write_sites(path, sites, *, is_phased=False, contigs=None):
    """Write a VCF, with one sample if `is_phased`. `contigs` gives its header their lengths."""
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    lines += [f"##contig=<ID={name},length={length}>" for name, length in (contigs or {}).items()]
    lines.append("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO" + "\tFORMAT\tdonor" * is_phased)
    for chrom, position, ref, alt, phase in sites:
        genotype = f"\tGT\t{1 - phase}|{phase}" * is_phased
        lines.append(f"{chrom}\t{position + 1}\t.\t{ref}\t{alt}\t.\t.\t.{genotype}")
    path.write_text("\n".join(lines) + "\n")
    return path


def haplotype_pairs(fasta, sites, count, contigs=CONTIGS, *, seed=0, barcodes=(), has_tags=False):
    """Pairs whose mates often overlap, with errors, poor bases and every kind of flag and CIGAR."""
    rng, reads = np.random.default_rng(seed), []
    haplotypes = {
        chrom: [bytearray(bases, "ascii") for _ in range(2)] for chrom, bases in sequences(fasta).items()
    }
    for chrom, position, _, alt, phase in sites:
        haplotypes[chrom][phase][position] = ord(alt)
    names = list(contigs)
    for serial in range(count):
        chrom, haplotype = names[rng.integers(len(names))], int(rng.integers(2))
        first = int(rng.integers(contigs[chrom] - 600))
        tags = {"HP": haplotype + 1} if has_tags else {}
        if barcodes:
            tags["CB"] = barcodes[rng.integers(len(barcodes))]
        extra = [0, 0, 0, 0, 0, 0, 256, 512, 1024, 2048][rng.integers(10)]
        for start, flag in [(first, 99), (first + int(rng.integers(120)), 147)]:
            cigar = _CIGARS[rng.integers(len(_CIGARS))]
            bases = np.frombuffer(_aligned(haplotypes[chrom][haplotype], start, cigar), np.uint8).copy()
            is_wrong = rng.random(len(bases)) < (0 if has_tags else 0.05)
            bases[is_wrong] = rng.choice(list(b"ACGTN"), is_wrong.sum())
            qualities = rng.choice([2, 19, 20, 40], len(bases), p=[0.1, 0.1, 0.1, 0.7]).tolist()
            mapq = [29, 30, 60, 60][rng.integers(4)]
            own = {"name": f"pair:{serial}", "bases": bases.tobytes().decode(), "qualities": qualities}
            reads.append(Read(chrom, start, cigar, flag | extra, mapq, tags, **own))
    return reads


def _aligned(haplotype, position, cigar):
    bases = b""
    for length, kind in re.findall(r"(\d+)(\D)", cigar):
        length = int(length)
        bases += haplotype[position : position + length] if kind in "M=X" else b"G" * length * (kind in "IS")
        position += length * (kind in "M=XDN")
    return bases


def pileup_alleles(bam, sites, *, tag=None, min_mapq=30):
    """Both alleles' fragments by `[cell] chrom pos`. Mates count once if they agree, and else not at all."""
    alleles = {(chrom, position): (ref, alt) for chrom, position, ref, alt, _ in sites}
    counts = defaultdict(Counter)
    filters = {"flag_filter": 0xF04, "min_mapping_quality": min_mapq, "min_base_quality": 20}
    pysam.index(str(bam))
    with pysam.AlignmentFile(bam) as file:
        for column in file.pileup(ignore_overlaps=False, ignore_orphans=False, compute_baq=False, **filters):
            if not (pair := alleles.get((column.reference_name, column.reference_pos))):
                continue
            fragments = defaultdict(set)
            for read in column.pileups:
                record, offset = read.alignment, read.query_position
                if offset is not None and (base := record.query_sequence[offset]) in pair:
                    cell = (record.get_tag(tag),) if tag else ()
                    fragments[cell, record.query_name].add(pair.index(base))
            for (cell, _), seen in fragments.items():
                if len(seen) == 1:
                    counts[*cell, column.reference_name, column.reference_pos + 1].update(seen)
    return {key: (count[0], count[1]) for key, count in counts.items()}


def counted_alleles(alleles):
    """A frame of allele counts in the form of `pileup_alleles`."""
    rows = alleles.drop("phase", strict=False).rows()
    counts = {row[:-2]: row[-2:] for row in rows}
    assert len(counts) == len(rows)
    return counts
