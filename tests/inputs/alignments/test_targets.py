"""Fragments are counted once on their targets, with bins between them that samples share."""

import numpy as np
import polars as pl
import pytest

import depthcall
from depthcall import InputError
from support.alignments import Read, even_reads, write_genome, write_reads
from support.sites import counted_alleles, pileup_alleles, sequences, write_sites

GENOME = {"chr1": 700_000, "chr2": 300_000}
EXONS = [("chr1", start, start + 150) for start in range(10_000, 200_000, 10_000)]
TARGETS = pl.DataFrame([*EXONS, ("chr2", 50_000, 51_200)], ["chrom", "start", "end"], orient="row")


def pair(chrom, start, end, serial, *, extra=0):
    """Mates of 50 bases. Every other fragment has its first read on the right."""
    left, right = (99, 147) if serial % 2 else (163, 83)
    name = f"{chrom}:{start}:{serial}"
    return [
        Read(chrom, start, flag=left | extra, name=name),
        Read(chrom, end - 50, flag=right | extra, name=name),
    ]


def captured(fragments, background, *, seed=0):
    """That many fragments of 300 bases overlap each target, and single reads lie anywhere far from them."""
    rng = np.random.default_rng(seed)
    starts = [(chrom, rng.integers(start - 299, end, fragments)) for chrom, start, end in TARGETS.rows()]
    reads = [
        read
        for chrom, own in starts
        for n, at in enumerate(own.tolist())
        for read in pair(chrom, at, at + 300, n)
    ]
    is_near = [(chrom, range(start - 500, end + 500)) for chrom, start, end in TARGETS.rows()]
    anywhere = even_reads(background, GENOME, seed=seed)
    return reads + [
        read for read in anywhere if not any(read.chrom == c and read.start in near for c, near in is_near)
    ]


def amplified(fragments):
    """Each exon's fragments are alike, so all but one are marked as duplicates."""
    return [
        read
        for chrom, start, end in EXONS
        for serial in range(fragments)
        for read in pair(chrom, start - 20, end + 20, serial, extra=1024 * (serial > 0))
    ] + even_reads(100, {"chr2": 40_000})


def parted(table):
    """The rows on target, and the others."""
    is_on = pl.col("end") - pl.col("start") <= 500
    return table.filter(is_on), table.filter(~is_on)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("targets")


@pytest.fixture(scope="module")
def fasta(folder):
    return write_genome(folder / "genome.fa", GENOME)


@pytest.fixture(scope="module")
def reads():
    duplicates = [read for serial in range(7) for read in pair("chr1", 9_900, 10_200, serial, extra=1024)]
    return captured(100, 8000) + duplicates


@pytest.fixture(scope="module")
def deep(folder, reads, fasta):
    return write_reads(folder / "deep.bam", reads, GENOME, fasta=fasta)


@pytest.fixture(scope="module")
def shallow(folder):
    return write_reads(folder / "shallow.bam", captured(50, 1000, seed=1), GENOME)


def test_each_fragment_counts_once_on_its_target_or_between(deep, reads):
    on, off = parted(depthcall.load_counts(deep, targets=TARGETS).table)
    assert on.head(len(EXONS)).select("chrom", "start", "end", "deep").rows() == [
        (*exon, 100) for exon in EXONS
    ]
    pieces = on.filter(chrom="chr2")
    assert (pieces["start"].to_list(), pieces["deep"].sum()) == ([50_000, 50_400, 50_800], 100)
    singles = [read for read in reads if not read.flag]
    for chrom, start, end, count in off.select("chrom", "start", "end", "deep").rows():
        assert count == sum(read.chrom == chrom and start <= read.start < end for read in singles)
    assert off["deep"].sum() == len(singles)


def test_a_fragment_between_two_close_targets_counts_for_the_nearer(tmp_path):
    targets = pl.DataFrame({"chrom": "chr1", "start": [1000, 1200], "end": [1100, 1300]})
    reads = [Read(start=start, flag=99) for start in (900, 1050, 1095, 1110, 1290)] + [
        Read(start=1310, flag=99)
    ]
    counts = depthcall.load_counts(write_reads(tmp_path / "close.bam", reads), targets=targets)
    assert counts.table["close"].to_list() == [3, 2]


@pytest.mark.parametrize("suffix", ["cram", "sam"])
def test_every_format_and_order_gives_the_same_counts(suffix, tmp_path, deep, reads, fasta):
    path = write_reads(tmp_path / f"deep.{suffix}", reads, GENOME, fasta=fasta, sort=suffix == "cram")
    found, expected = (depthcall.load_counts(file, targets=TARGETS, reference=fasta) for file in (path, deep))
    assert found.table.equals(expected.table)
    assert found.bins["gc"].is_between(0.2, 0.8).all()


def test_a_shallower_sample_has_larger_bins_that_are_unions_of_the_deeper_ones(deep, shallow):
    fine, coarse = (depthcall.load_counts(bam, targets=TARGETS).bins for bam in (deep, shallow))
    assert len(coarse) < len(fine)
    for edge in ("start", "end"):
        assert set(coarse.select("chrom", edge).rows()) < set(fine.select("chrom", edge).rows())


def test_a_sample_is_counted_on_the_bins_of_others(deep, shallow):
    together = depthcall.load_counts([deep, shallow], targets=TARGETS)
    alone = depthcall.load_depth(shallow, targets=TARGETS, bins=together.bins)
    assert (
        alone.bins.select("chrom", "start", "reads").rows()
        == together.table.select("chrom", "start", "shallow").rows()
    )


def test_amplicons_keep_their_duplicates_and_have_no_bins_between(tmp_path):
    bam, targets = write_reads(tmp_path / "panel.bam", amplified(40), GENOME), TARGETS.head(len(EXONS))
    vcf = write_sites(tmp_path / "sites.vcf", [("chr1", 10_005, "A", "C", 0)])
    depth = depthcall.load_depth(bam, targets=targets, snps=vcf)
    assert depth.bins["reads"].to_list() == [40] * len(EXONS)
    assert depth.alleles.rows() == [("chr1", 10_006, 40, 0)]
    as_captured = depthcall.load_counts(bam, targets=targets, amplicons=False)
    assert parted(as_captured.table)[0]["panel"].to_list() == [1] * len(EXONS)


def test_amplicons_and_capture_are_not_counted_together(tmp_path, deep):
    with pytest.raises(InputError, match="panel start in stacks"):
        depthcall.load_counts(
            [deep, write_reads(tmp_path / "panel.bam", amplified(40), GENOME)], targets=TARGETS
        )


def test_alleles_are_counted_in_the_same_pass(tmp_path, deep, fasta):
    bases = sequences(fasta)
    sites = [
        (chrom, start, bases[chrom][start], "CA"[bases[chrom][start] == "C"], 0) for chrom, start, _ in EXONS
    ]
    depth = depthcall.load_depth(deep, targets=TARGETS, snps=write_sites(tmp_path / "sites.vcf", sites))
    assert counted_alleles(depth.alleles) == pileup_alleles(deep, sites)


def test_the_samples_of_one_file_are_counted_apart(tmp_path):
    groups = {"a": captured(20, 0), "b": captured(30, 0)}
    reads = [Read(**vars(read) | {"tags": {"RG": group}}) for group, own in groups.items() for read in own]
    bam = write_reads(tmp_path / "pair.bam", reads, GENOME, read_groups={"a": "normal", "b": "tumour"})
    assert depthcall.load_counts(bam, targets=TARGETS).table.select("normal", "tumour").row(0) == (20, 30)
    picked = depthcall.load_depth(bam, targets=TARGETS, sample="tumour")
    assert (picked.sample, picked.bins["reads"][0]) == ("tumour", 30)


@pytest.mark.parametrize(
    ("shift", "message"),
    [(3000, "do not fit the targets: only 0% of"), (600_000, "has a target at .* different builds")],
)
def test_targets_of_another_kit_or_build_are_refused(shift, message, deep):
    with pytest.raises(InputError, match=message):
        depthcall.load_counts(deep, targets=TARGETS.with_columns(pl.col("start", "end") + shift))


def test_a_whole_genome_is_refused(tmp_path):
    with pytest.raises(InputError, match="leave out --targets"):
        depthcall.load_depth(
            write_reads(tmp_path / "whole.bam", even_reads(10_000, GENOME), GENOME), targets=TARGETS
        )
