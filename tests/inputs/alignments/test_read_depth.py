"""Depth from alignments: its span, its ambiguous stretches, and its bedGraph."""

import gzip
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import polars as pl
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import alignment_depth, call_bulk, write_depth
from support.alignments import Read, covered_bases, samtools_depth, write_reads
from support.genomes import random_sequence, write_fasta
from support.running import depthcall


def bedgraph_rows(text):
    return [(chrom, *map(int, numbers)) for chrom, *numbers in map(str.split, text.splitlines())]


def expanded(rows):
    return {(chrom, base): depth for chrom, start, end, depth in rows if depth for base in range(start, end)}


# Depth is packed in pages of 2^14 bases from the first read, so these put edges on and around their borders.
near_page_edges = st.builds(
    lambda page, off: max(0, (page << 14) + off), st.integers(0, 4), st.integers(-2, 2)
)


@given(
    st.lists(
        st.tuples(st.sampled_from(["chr1", "chr2"]), near_page_edges, near_page_edges, st.integers(1, 3)),
        min_size=1,
        max_size=8,
    )
)
def test_bedgraph_has_the_longest_runs_of_the_right_depth_at_page_edges(tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("edges")
    reads = [
        Read(c, start, f"{bases}M{skip + 1}N{bases}M", mapq=bases - 1) for c, start, skip, bases in drawn
    ]
    path = write_reads(folder / "reads.bam", reads, {"chr1": 10**6, "chr2": 10**6})
    expected = {}
    for chrom, start, skip, bases in drawn:
        for base in [*range(bases), *range(bases + skip + 1, 2 * bases + skip + 1)]:
            expected[chrom, start + base] = expected.get((chrom, start + base), 0) + 1
    write_depth(path, folder / "depth.bedgraph")
    rows = bedgraph_rows((folder / "depth.bedgraph").read_text())
    assert expanded(rows) == expected
    assert all(a[2] == b[1] and a[3] != b[3] for a, b in pairwise(rows) if a[0] == b[0])


def test_command_writes_the_same_rows_plain_or_as_bgzf_on_any_threads(tmp_path, bam):
    depthcall("depth", bam, "-o", tmp_path / "plain.bedgraph", "-t", 1)
    with bam.open("rb") as stdin:
        depthcall("depth", "-", "-o", tmp_path / "packed.bed.gz", "-t", 8, stdin=stdin)
    text = (tmp_path / "plain.bedgraph").read_text()
    assert expanded(bedgraph_rows(text)) == samtools_depth(bam)
    assert gzip.decompress((tmp_path / "packed.bed.gz").read_bytes()).decode() == text
    pysam.tabix_index(str(tmp_path / "packed.bed.gz"), preset="bed")
    assert next(pysam.TabixFile(str(tmp_path / "packed.bed.gz")).fetch("chr2", 9000, 9001)) in text


def test_long_read_with_a_deletion_covers_only_its_aligned_bases(tmp_path):
    path = write_reads(tmp_path / "long.bam", [Read(start=1000, cigar="20000M10000D30000M")])
    write_depth(path, tmp_path / "depth.bedgraph")
    rows = bedgraph_rows((tmp_path / "depth.bedgraph").read_text())
    assert rows == [("chr1", 1000, 21_000, 1), ("chr1", 21_000, 31_000, 0), ("chr1", 31_000, 61_000, 1)]


def test_only_contigs_with_reads_have_data_in_any_order(tmp_path):
    contigs = {"a": 500, "empty": 500, "c": 500}
    path = write_reads(tmp_path / "reads.bam", [Read("c", 7), Read("a", 100)], contigs, sort=False)
    depth = alignment_depth(path)
    assert depth.track.spans() == [("c", 7, 57), ("a", 100, 150)]
    assert dict(depth.contigs.rows()) == contigs


def test_overhang_of_a_circular_contig_is_written_but_not_called(tmp_path):
    path = write_reads(tmp_path / "reads.bam", [Read("plasmid", 80)], {"plasmid": 100})
    write_depth(path, tmp_path / "depth.bedgraph")
    assert (tmp_path / "depth.bedgraph").read_text() == "plasmid\t80\t130\t1\n"
    assert alignment_depth(path).track.spans() == [("plasmid", 80, 100)]


def test_positions_past_32_bits_do_not_wrap(tmp_path):
    name = "a_contig_with_a_long_name"
    path = tmp_path / "big.sam"
    path.write_text(f"@SQ\tSN:{name}\tLN:10000000000\nr\t0\t{name}\t9000000001\t60\t5M\t*\t0\t0\t*\t*\n")
    write_depth(path, tmp_path / "depth.bedgraph")
    assert (tmp_path / "depth.bedgraph").read_text() == f"{name}\t9000000000\t9000000005\t1\n"


def test_depth_past_16_bits_is_not_capped(tmp_path):
    (tmp_path / "deep.sam").write_text("@SQ\tSN:a\tLN:9\n" + "r\t0\ta\t3\t60\t1M\t*\t0\t0\t*\t*\n" * 70_000)
    assert covered_bases(alignment_depth(tmp_path / "deep.sam")) == {("a", 2): 70_000}


def test_stretch_is_ambiguous_where_over_half_of_the_reads_have_mapq_0(tmp_path):
    reads = [
        Read(start=0, cigar="40000M"),
        Read(start=1000, cigar="500M", mapq=0),
        *[Read(start=16_000, cigar="1000M30D500M", mapq=0)] * 2,
        *[Read(start=30_000, cigar="500M", mapq=1)] * 3,
        Read("chr2", 5, mapq=0),
    ]
    depth = alignment_depth(write_reads(tmp_path / "reads.bam", reads))
    assert depth.ambiguous.rows() == [("chr1", 16_000, 17_530), ("chr2", 5, 55)]


@pytest.mark.skipif(not shutil.which("bwa"), reason="needs bwa to align the reads")
def test_planted_repeats_under_bwa_are_ambiguous_and_not_called(tmp_path):
    rng = np.random.default_rng(1)
    repeat, unique = random_sequence(6000, rng), [random_sequence(40_000, rng) for _ in range(3)]
    genome = unique[0] + repeat + unique[1] + repeat + unique[2]
    fasta = write_fasta(tmp_path / "genome.fa", {"chr1": genome})
    # The sample has two more copies of the repeat, which the aligner spreads over both places.
    sample = genome + 2 * repeat
    starts = rng.integers(0, len(sample) - 100, len(sample) // 5)
    (tmp_path / "reads.fa").write_text(
        "".join(f">{n}\n{sample[at : at + 100]}\n" for n, at in enumerate(starts))
    )
    subprocess.run(["bwa", "index", fasta], check=True, capture_output=True)
    aligned = subprocess.run(["bwa", "mem", fasta, tmp_path / "reads.fa"], check=True, capture_output=True)
    (tmp_path / "reads.sam").write_bytes(aligned.stdout)
    pysam.sort("-o", str(tmp_path / "reads.bam"), str(tmp_path / "reads.sam"))

    found = alignment_depth(tmp_path / "reads.bam").ambiguous.select("start", "end").to_numpy()
    np.testing.assert_allclose(found, [[40_000, 46_000], [86_000, 92_000]], atol=100, rtol=0)
    segments = call_bulk(tmp_path / "reads.bam", reference=fasta).segments
    for middle, copies in [(20_000, 2), (43_000, None), (66_000, 2), (89_000, None), (110_000, 2)]:
        assert (
            segments.filter(pl.col("start") <= middle, pl.col("end") > middle)["copy_number"].item() == copies
        )
