"""The samples of one file are never pooled, and the lowest MAPQ is the user's to set."""

import pysam
import pytest

import depthcall
from depthcall import InputError, UsageError
from support.alignments import Read, covered_bases, even_reads, samtools_depth, write_reads

GROUPS = {"lane1": "mother", "lane2": "father", "lane3": "mother"}
READS = {group: even_reads(100 * seed, seed=seed, tags={"RG": group}) for seed, group in enumerate(GROUPS, 1)}
ALL = [read for reads in READS.values() for read in reads]


@pytest.fixture(scope="module", params=["bam", "sam", "cram"])
def family(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / f"family.{request.param}"
    return write_reads(path, ALL, read_groups=GROUPS, options=["no_ref=1"] * (request.param == "cram"))


def totals(counts):
    return {cell: counts.table[cell].sum() for cell in counts.cells}


def test_depth_refuses_several_samples_and_names_them(family):
    with pytest.raises(InputError, match=r'(?s)"mother", "father".*--sample'):
        depthcall.load_depth(family)


@pytest.mark.parametrize("sample", ["mother", 1])
def test_depth_is_that_of_the_picked_sample(sample, family, tmp_path):
    depth = depthcall.load_depth(family, sample=sample)
    alone = write_reads(tmp_path / "alone.bam", READS["lane1"] + READS["lane3"])
    assert (depth.sample, covered_bases(depth)) == ("mother", samtools_depth(alone))


def test_counts_have_a_column_for_each_sample_or_the_picked_one(family):
    assert totals(depthcall.load_counts(family)) == {"father": 200, "mother": 400}
    picked = depthcall.load_counts(family, sample="father")
    assert (picked.sample, totals(picked)) == ("father", {"family": 200})


def test_a_sample_that_the_file_lacks_is_refused(family):
    with pytest.raises(UsageError, match='no sample "child", but has "mother", "father"'):
        depthcall.load_depth(family, sample="child")


def test_samples_with_no_reads_do_not_matter(tmp_path):
    bam = write_reads(tmp_path / "subset.bam", READS["lane2"], read_groups=GROUPS)
    assert depthcall.load_depth(bam).sample == depthcall.load_counts(bam).sample == "father"


def test_the_lanes_of_one_sample_are_one_sample(tmp_path):
    bam = write_reads(tmp_path / "lanes.bam", ALL, read_groups=dict.fromkeys(GROUPS, "patient 7"))
    counts = depthcall.load_counts(bam)
    assert (depthcall.load_depth(bam).sample, counts.sample) == ("patient 7", "patient 7")
    assert totals(counts) == {"lanes": 600}


@pytest.mark.parametrize("load", [depthcall.load_depth, depthcall.load_counts])
def test_several_samples_whose_reads_have_no_group_are_refused(load, tmp_path):
    with pytest.raises(InputError, match="read group"):
        load(write_reads(tmp_path / "merged.bam", even_reads(50), read_groups=GROUPS))


def test_a_barcode_of_two_samples_is_two_cells(tmp_path):
    cells = [("lane1", "AC", 10), ("lane3", "AC", 10), ("lane2", "AC", 30), ("lane2", "GT", 40)]
    reads = [
        read for group, cell, count in cells for read in even_reads(count, tags={"RG": group, "CB": cell})
    ]
    counts = depthcall.load_counts(write_reads(tmp_path / "pool.bam", reads, read_groups=GROUPS))
    assert totals(counts) == {"father:AC": 30, "mother:AC": 20, "GT": 40}
    assert counts.cell_samples == ["father", "mother", "father"]


@pytest.mark.parametrize("least", [0, 30, 31])
def test_counts_keep_the_reads_that_samtools_does_at_a_lowest_mapq(least, bam):
    kept = pysam.view("-c", "-F", "0xF84", "-q", str(least), "-d", "CB", str(bam))
    assert sum(totals(depthcall.load_counts(bam, min_mapq=least)).values()) == int(kept)


def test_depth_keeps_the_reads_that_samtools_does_at_a_lowest_mapq(bam, tmp_path):
    pysam.view("-b", "-q", "30", "-o", str(tmp_path / "good.bam"), str(bam), catch_stdout=False)
    assert covered_bases(depthcall.load_depth(bam, min_mapq=30)) == samtools_depth(tmp_path / "good.bam")


def test_where_most_reads_are_below_the_lowest_mapq_is_ambiguous_and_no_deletion(tmp_path):
    bam = write_reads(tmp_path / "reads.bam", [Read(start=0), Read(start=500, mapq=9), Read(start=1000)])
    assert depthcall.load_depth(bam, min_mapq=10).ambiguous.rows() == [("chr1", 500, 550)]


@pytest.mark.parametrize("load", [depthcall.load_depth, depthcall.load_counts])
def test_a_lowest_mapq_that_leaves_nothing_or_cannot_be_is_refused(load, tmp_path):
    bam = write_reads(tmp_path / "reads.bam", even_reads(20))
    with pytest.raises(InputError, match="20 below MAPQ 61"):
        load(bam, min_mapq=61)
    with pytest.raises(UsageError, match="0 to 255"):
        load(bam, min_mapq=256)
