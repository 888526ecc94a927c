"""Input that cannot be counted gets an error with its cause, and leaves no output."""

import gzip
import os
import signal
import struct
import subprocess
import zlib

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, alignment_depth, count_cells, reference_bins
from support.alignments import CONTIGS, Read, bgzf, covered_bases, even_reads, write_genome, write_reads
from support.running import command_line, depthcall

SAM_HEADER = "@SQ\tSN:chr1\tLN:1000\n"
SAM_ROW = "r\t0\tchr1\t5\t60\t4M\t*\t0\t0\tACGT\tFFFF\n"
BAM_HEADER = b"BAM\1" + struct.pack("<III", 0, 1, 2) + b"a\0" + struct.pack("<I", 1000)


@pytest.fixture(params=[count_cells, alignment_depth])
def read(request):
    return request.param


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_header_only_file_has_no_reads(tmp_path, read):
    with pytest.raises(InputError, match=r"empty\.bam: there are no aligned reads"):
        read(write_reads(tmp_path / "empty.bam", []))


@pytest.mark.parametrize("contigs", [CONTIGS, {}])
def test_unaligned_file_is_refused(tmp_path, read, contigs):
    with pytest.raises(InputError, match="all 3 reads were dropped: 3 unmapped"):
        read(write_reads(tmp_path / "reads.bam", [Read(None)] * 3, contigs))


def test_all_reads_filtered_gives_the_reads_per_filter(tmp_path):
    reads = [Read(flag=256), *[Read(flag=1024)] * 2, Read(flag=512)]
    with pytest.raises(InputError, match="1 secondary, 1 failed QC, 2 duplicates"):
        alignment_depth(write_reads(tmp_path / "a.bam", reads))
    with pytest.raises(InputError, match="3 below MAPQ 30, 2 duplicates, 1 failed QC, 1 second mates"):
        count_cells(write_reads(tmp_path / "b.bam", [*reads, *[Read(mapq=5)] * 3, Read(flag=129)]))


def test_all_reads_outside_the_bins(tmp_path):
    bins = pl.DataFrame({"chrom": "chr2", "start": [0], "end": [1000]})
    with pytest.raises(InputError, match="1 outside the bins"):
        count_cells(write_reads(tmp_path / "a.bam", [Read()]), bins)


def test_barcode_list_matching_nothing_shows_both_forms(bam):
    with pytest.raises(InputError, match=r'the list has "AAAC", but the input has barcodes such as "\S+"'):
        count_cells(bam, barcodes=["AAAC"])


def test_barcode_tag_has_to_exist(bam):
    with pytest.raises(InputError, match="no read has the tag ZZ"):
        count_cells(bam, barcode_tag="ZZ")
    with pytest.raises(UsageError, match="not a tag"):
        count_cells(bam, barcode_tag="CB:Z")


def test_another_build_stops_before_counting_with_both_lengths(tmp_path, bam, read):
    other = write_genome(tmp_path / "other.fa", CONTIGS | {"chr2": 130_400})
    # Counting would find that the file is cut off.
    cut = saved(tmp_path / "cut.bam", bam.read_bytes()[:-5000])
    with pytest.raises(InputError, match=r"(?=.*130,500)(?=.*130,400).*different builds"):
        read(cut, reference=other)


def test_bins_or_a_later_file_of_another_build_stop_before_counting(tmp_path, bam, fasta):
    cut = saved(tmp_path / "cut.bam", bam.read_bytes()[:-5000])
    other = write_reads(tmp_path / "other.bam", [Read()], CONTIGS | {"chr2": 130_400})
    with pytest.raises(InputError, match="different builds"):
        count_cells([cut, other])
    with pytest.raises(InputError, match="different builds"):
        count_cells(other, reference_bins(fasta))


def test_bins_past_a_contigs_end_are_of_another_build(tmp_path):
    bins = pl.DataFrame({"chrom": "chr1", "start": [0, 1000, 2000], "end": [1000, 2000, 3000]})
    with pytest.raises(InputError, match="different builds"):
        count_cells(write_reads(tmp_path / "short.bam", [Read()], {"chr1": 1500}), bins)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t1\t9\nchr2\t130500\t130550\n", "130,500 bases"),
        ("contig7\t1\t9\n", "no contig in common"),
        ("chr1\t1\t9\n\nchr1\t1e3\t2000\n", "line 3: expected"),
        ("chr1\t1\t9\nchr1\t9\t1\n", "line 2: expected"),
    ],
)
def test_bad_bed(tmp_path, fasta, text, message):
    with pytest.raises(InputError, match=message):
        count_cells(saved(tmp_path / "cell.bed", text), reference=fasta)


def test_bed_needs_a_reference_and_gives_no_depth(tmp_path):
    path = saved(tmp_path / "cell.bed", "chr1\t1\t9\n")
    with pytest.raises(UsageError, match="--reference"):
        count_cells(path)
    with pytest.raises(InputError, match="no BAM, CRAM or SAM"):
        alignment_depth(path)


@pytest.mark.parametrize("reads", [[Read(start=9), Read(start=8)], [Read(), Read("chr2"), Read(start=70)]])
def test_depth_refuses_unsorted_reads(tmp_path, reads):
    with pytest.raises(InputError, match=r"not sorted by position: one at chr1:\d+ follows"):
        alignment_depth(write_reads(tmp_path / "reads.bam", reads, sort=False))


def test_cram_without_its_fasta_is_refused(cram, read):
    with pytest.raises(InputError, match="no FASTA was given"):
        read(cram)


@pytest.mark.parametrize(
    ("contigs", "seed", "message"),
    [
        (CONTIGS, 1, "other bases"),
        ({"chr1": 200_000}, 0, '"chr2", which .* lacks'),
        ({"x": 9}, 0, "in common"),
    ],
)
def test_cram_with_the_wrong_fasta_is_refused(tmp_path, cram, read, contigs, seed, message):
    with pytest.raises(InputError, match=message):
        read(cram, reference=write_genome(tmp_path / "wrong.fa", contigs, seed=seed))


def test_cram_takes_its_fasta_renamed_in_lower_case_gzipped_and_without_unused_contigs(tmp_path, fasta):
    cram = write_reads(tmp_path / "reads.cram", [Read(cigar="1M")], fasta=fasta)
    text = fasta.read_bytes().partition(b">chr2")[0].lower().replace(b"chr", b"").replace(b"\n", b"\r\n")
    depth = alignment_depth(cram, reference=saved(tmp_path / "one.fa.gz", gzip.compress(text)))
    assert covered_bases(depth) == {("chr1", 0): 1}


def test_old_cram_is_refused_by_its_version(tmp_path, fasta, read):
    with pytest.raises(InputError, match=r"CRAM 2\.1"):
        read(
            write_reads(tmp_path / "old.cram", [Read()], fasta=fasta, options=["version=2.1"]),
            reference=fasta,
        )


@pytest.mark.parametrize(("kind", "marker_bytes"), [("bam", 28), ("cram", 38)])
def test_file_cut_anywhere_is_refused(tmp_path, request, fasta, read, kind, marker_bytes):
    whole = request.getfixturevalue(kind).read_bytes()
    for kept in [0, 3, 20, 100, len(whole) // 2, len(whole) - marker_bytes, len(whole) - 1]:
        with pytest.raises(InputError, match="truncated"):
            read(saved(tmp_path / f"cut.{kind}", whole[:kept]), reference=fasta)


def test_bam_that_ends_within_a_record_is_refused_despite_its_marker(tmp_path, bam, read):
    with pytest.raises(InputError, match="truncated"):
        read(saved(tmp_path / "cut.bam", bgzf(gzip.decompress(bam.read_bytes())[:-9])))


@pytest.mark.parametrize("kind", ["bam", "cram"])
def test_flipped_byte_is_refused(tmp_path, request, fasta, kind):
    whole = request.getfixturevalue(kind).read_bytes()
    for place in np.random.default_rng(0).integers(2000, len(whole) - 50, 20):
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        with pytest.raises(InputError, match=r"corrupt|truncated"):
            alignment_depth(saved(tmp_path / f"flipped.{kind}", flipped), reference=fasta)


def bam_record(*, contig=0, operations=0, bases=0, rest=b""):
    body = struct.pack("<iiBBHHHIiii", contig, 5, 0, 60, 0, operations, 0, bases, -1, -1, 0) + rest
    return struct.pack("<I", len(body)) + body


@pytest.mark.parametrize(
    "content",
    [
        b"BAM\1" + struct.pack("<I", 2**31),
        b"BAM\1" + struct.pack("<II", 0, 2**31),
        b"BAM\1" + struct.pack("<III", 0, 1, 2**31),
        BAM_HEADER + struct.pack("<I", 2**31),
        BAM_HEADER + struct.pack("<I", 0),
        BAM_HEADER + bam_record(bases=2**31),
        BAM_HEADER + bam_record(operations=65_535),
        BAM_HEADER + bam_record(contig=1),
        BAM_HEADER + bam_record(operations=1, rest=b"\x0f\0\0\0XBBI\xff\xff\xff\xff"),
    ],
)
def test_bam_that_declares_more_than_it_holds_is_refused(tmp_path, read, content):
    with pytest.raises(InputError, match=r"corrupt|truncated"):
        read(saved(tmp_path / "odd.bam", bgzf(content)))


def test_cram_that_declares_billions_of_reads_is_refused(tmp_path, read):
    def checked(content):
        return content + struct.pack("<I", zlib.crc32(content))

    def block(kind, content):
        return checked(bytes([0, kind, 0, len(content), len(content)]) + content)

    def container(blocks):
        return checked(struct.pack("<I", len(blocks)) + bytes([0, 1, 1, 1, 0, 0, 1, 0])) + blocks

    header = container(block(0, struct.pack("<I", len(SAM_HEADER)) + SAM_HEADER.encode()))
    reads = container(block(1, b"\1\0" * 3) + block(2, b"\0\1\1\xf7\xff\xff\xff\x0f\0\0\0\0" + bytes(16)))
    with pytest.raises(InputError, match="past the limit"):
        read(saved(tmp_path / "odd.cram", b"CRAM\3\0" + bytes(20) + header + reads))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAM_HEADER + SAM_ROW * 30_000 + SAM_ROW[:20], "line 30002: expected the 11 fields"),
        (SAM_HEADER + SAM_ROW[:-2], "line 2: SEQ and QUAL differ"),
        (SAM_HEADER + SAM_ROW.replace("\t5\t", "\tx\t"), "line 2: POS"),
        (SAM_HEADER + SAM_ROW.replace("chr1", "chr9"), '"chr9", which has no @SQ line'),
        (SAM_ROW, '"chr1", which has no @SQ line'),
        ("@SQ\tSN:chr1\n", "line 1: an @SQ line needs"),
        (SAM_HEADER * 2, "twice"),
    ],
    ids=range(7),
)
def test_bad_sam_names_the_line_and_cause(tmp_path, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "reads.sam", text))


def test_fastq_is_told_to_be_aligned_first(tmp_path, read):
    with pytest.raises(InputError, match="FASTQ"):
        read(saved(tmp_path / "reads.fq", "@read1\nACGT\n+\nFFFF\n"))


def test_read_that_spans_more_than_any_genome_is_refused(tmp_path):
    text = f"@SQ\tSN:chr1\tLN:{2**62}\n" + SAM_ROW.replace("4M", f"2M{2**61}N2M")
    with pytest.raises(InputError, match="past the limit"):
        alignment_depth(saved(tmp_path / "reads.sam", text))


@pytest.mark.parametrize("command", ["count", "depth"])
def test_command_fails_with_no_output(tmp_path, bam, command):
    cut = saved(tmp_path / "cut.bam", bam.read_bytes()[:-28])
    assert "truncated" in depthcall(command, cut, "-o", tmp_path / "out", status=1).stderr
    assert list(tmp_path.iterdir()) == [cut]


@pytest.mark.parametrize("command", ["count", "depth"])
def test_ctrl_c_stops_a_job_that_waits_on_its_pipe(tmp_path, bam, command):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(command_line(command, pipe, "-o", tmp_path / "out"), stderr=subprocess.PIPE) as job:
        with pipe.open("wb") as writer:
            # A pipe holds little, so once this is written, the job is past the header.
            writer.write(gzip.decompress(bam.read_bytes()))
            job.send_signal(signal.SIGINT)
            assert job.wait(timeout=30) == 130
        assert job.stderr.read() == b"error: interrupted.\n"
    assert list(tmp_path.iterdir()) == [pipe]


@pytest.fixture(scope="module")
def large_genome(tmp_path_factory):
    contigs = {f"chr{n}": 600_000 for n in range(1, 5)}
    return contigs, write_genome(tmp_path_factory.mktemp("large") / "genome.fa", contigs)


@pytest.mark.parametrize("command", [["cells", "--bin-size", "5000"], ["bulk"]], ids=["cells", "bulk"])
def test_reads_on_one_chromosome_give_a_warning_and_no_deletion(tmp_path, large_genome, command):
    contigs, fasta = large_genome
    path = write_reads(tmp_path / "reads.bam", even_reads(12_000, {"chr2": 600_000}, length=500), contigs)
    result = depthcall(*command, path, "-o", tmp_path / "run", "--reference", fasta, "--no-report")
    assert "warning" in result.stderr
    segments = pl.read_parquet(tmp_path / "run" / "segments.parquet").drop_nulls("copy_number")
    assert segments.select("chrom", "copy_number").unique().rows() == [("chr2", 2)]


@pytest.mark.parametrize("command", [["cells", "--bin-size", "5000"], ["bulk"]], ids=["cells", "bulk"])
def test_exome_or_panel_is_refused(tmp_path, large_genome, command):
    contigs, fasta = large_genome
    reads = even_reads(20_000, contigs, length=100)
    for one in reads:
        one.start = one.start // 30_000 * 30_000 + one.start % 300
    path = write_reads(tmp_path / "reads.bam", reads, contigs)
    result = depthcall(*command, path, "-o", tmp_path / "run", "--reference", fasta, status=1)
    assert "exome" in result.stderr
