"""Every format of the same reads gives samtools' counts and depth."""

import gzip
import os
import subprocess
import threading
from pathlib import Path

import pysam
import pytest

from depthcall import alignment_depth, count_cells, read_counts
from support.alignments import (
    Read,
    bgzf,
    covered_bases,
    nonzero_counts,
    samtools_counts,
    samtools_depth,
    write_reads,
)
from support.genomes import write_fasta
from support.running import depthcall
from support.sites import write_sites


@pytest.fixture(scope="module")
def expected(bam):
    counts = {key: count for key, count in samtools_counts(bam, 1000).items() if key[0]}
    return counts, samtools_depth(bam), count_cells(bam).tallies


def assert_as_samtools(path, expected, reference=None):
    counts = count_cells(path, reference=reference, bin_size=1000)
    assert nonzero_counts(counts) == expected[0]
    assert covered_bases(alignment_depth(path, reference=reference)) == expected[1]
    assert counts.tallies.equals(expected[2])


def test_duplicate_secondary_split_and_overlapping_reads_follow_samtools(bam, expected):
    assert_as_samtools(bam, expected)


@pytest.mark.parametrize(
    "options",
    [
        "version=3.0",
        "version=3.0,use_bzip2,use_lzma,level=9",
        "version=3.1",
        "version=3.1,archive",
        "version=3.1,seqs_per_slice=500,slices_per_container=3,multi_seq_per_slice=1",
    ],
)
def test_same_reads_as_bam_and_cram_give_identical_results(tmp_path, bam, fasta, expected, options):
    cram = tmp_path / "reads.cram"
    pysam.view("-O", f"cram,{options}", "-T", str(fasta), "-o", str(cram), str(bam), catch_stdout=False)
    assert_as_samtools(cram, expected, fasta)


@pytest.mark.parametrize("option", ["embed_ref=1", "no_ref=1"])
def test_cram_that_holds_its_own_bases_needs_no_fasta(tmp_path, reads, fasta, expected, option):
    assert_as_samtools(write_reads(tmp_path / "own.cram", reads, fasta=fasta, options=[option]), expected)


@pytest.mark.parametrize(
    "save",
    [bytes, gzip.compress, bgzf, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip()],
    ids=["plain", "gzip", "bgzf", "windows"],
)
def test_sam_gives_what_bam_does(tmp_path, bam, expected, save):
    (tmp_path / "reads").write_bytes(save(pysam.view("-h", str(bam)).encode()))
    assert_as_samtools(tmp_path / "reads", expected)


@pytest.mark.parametrize("block_bytes", [101, 65_000])
def test_records_may_straddle_blocks(tmp_path, bam, expected, block_bytes):
    (tmp_path / "cut.bam").write_bytes(bgzf(gzip.decompress(bam.read_bytes()), block_bytes))
    assert_as_samtools(tmp_path / "cut.bam", expected)


def test_stale_index_is_never_read(tmp_path, bam, expected):
    path = write_reads(tmp_path / "reads.bam", [Read()])
    pysam.index(str(path))
    path.write_bytes(bam.read_bytes())
    assert_as_samtools(path, expected)


def test_named_pipe_is_read_once(tmp_path, cram, fasta, expected):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[cram.read_bytes()], daemon=True).start()
    assert nonzero_counts(count_cells(pipe, reference=fasta, bin_size=1000)) == expected[0]


@pytest.mark.parametrize("threads", [1, 8])
def test_standard_input_on_any_number_of_threads(tmp_path, bam, expected, threads):
    with subprocess.Popen(["cat", bam], stdout=subprocess.PIPE) as cat:
        depthcall(
            "count", "-", "-o", tmp_path / "c.parquet", "--bin-size", 1000, "-t", threads, stdin=cat.stdout
        )
    assert nonzero_counts(read_counts(tmp_path / "c.parquet")) == expected[0]


@pytest.mark.parametrize("suffix", [".bam", ".cram", ".sam"])
@pytest.mark.parametrize(("tag", "values"), [("XC", ["a", "b"]), ("XC", [7, -70_000]), ("RG", ["a", "b"])])
def test_any_text_or_integer_tag_may_hold_the_cell(tmp_path, fasta, suffix, tag, values):
    reads = [Read(start=5, tags={tag: value, "CB": "other"}) for value in [*values, values[1]]]
    path = write_reads(tmp_path / f"reads{suffix}", reads, fasta=fasta, read_groups=["b", "a"])
    counts = count_cells(path, reference=fasta, barcode_tag=tag)
    assert nonzero_counts(counts) == {(str(values[0]), "chr1", 0): 1, (str(values[1]), "chr1", 0): 2}


@pytest.mark.parametrize("suffix", [".bam", ".cram", ".sam"])
def test_cigar_of_over_65535_operations(tmp_path, fasta, suffix):
    reads = [Read(start=10, cigar="2M1D" * 40_000 + "1000000S"), Read(start=20)]
    expected = samtools_depth(write_reads(tmp_path / "oracle.bam", reads))
    path = write_reads(tmp_path / f"long{suffix}", reads, fasta=fasta)
    assert len(expected) > 80_000
    assert covered_bases(alignment_depth(path, reference=fasta)) == expected


def test_cram_reads_with_no_bases_have_depth_and_no_alleles(tmp_path):
    # htsjdk 3.0 wrote these reads. It gives the middle three, which have * for their bases, a length of 0.
    cram = Path(__file__).with_name("htsjdk.cram")
    aligned = [(0, "20M"), (3, "10M"), (7, "3S6M2I5M4D7M2S"), (29, "4H5M20N6M"), (40, "10M")]
    bam = write_reads(tmp_path / "reads.bam", [Read("c", *read) for read in aligned], {"c": 120})
    fasta = write_fasta(tmp_path / "genome.fa", {"c": "GATTACACCGTAGGCATTCGAGTCCATGGA" * 4})
    vcf = write_sites(tmp_path / "sites.vcf", [("c", 8, "C", "A", 0), ("c", 44, "C", "G", 0)])
    depth = alignment_depth(cram, reference=fasta, snps=vcf)
    assert covered_bases(depth) == samtools_depth(bam)
    assert depth.alleles.rows() == [("c", 9, 1, 0), ("c", 45, 0, 1)]


def test_a_cram_slice_may_hold_ten_thousand_long_reads_with_many_substitutions(tmp_path):
    fasta = write_fasta(tmp_path / "genome.fa", {"c": "A" * 2000})
    (tmp_path / "reads.sam").write_text(
        "@SQ\tSN:c\tLN:2000\n" + f"r\t0\tc\t1\t60\t1800M\t*\t0\t0\t{'C' * 1800}\t*\n" * 10_000
    )
    cram, options = tmp_path / "reads.cram", "cram,bases_per_slice=100000000,level=1"
    pysam.view(
        "-O", options, "-T", str(fasta), "-o", str(cram), str(tmp_path / "reads.sam"), catch_stdout=False
    )
    assert set(covered_bases(alignment_depth(cram, reference=fasta)).values()) == {10_000}
