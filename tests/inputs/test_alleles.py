"""Allele counts in each form give the same rows, and those that fit nothing are refused."""

import gzip
from pathlib import Path

import polars as pl
import pytest

from depthcall import InputError, load_counts, load_depth
from depthcall.inputs.tables import text as text_tables

GENOME = {"chr1": "ACGT" * 250, "chr2": "TTGCA" * 100}
BINS = pl.DataFrame({"chrom": ["chr1", "chr1", "chr2"], "start": [0, 500, 0], "end": [500, 1000, 500]})
DEPTH = BINS.with_columns(depth=30.5)
COUNTS = BINS.with_columns(gc=0.5, a=10, b=20, c=30)
# Place, REF, ALT, then the reads of the tumour and of the normal.
SITES = [("1", 5, "A", "G", 9, 3, 6, 7), ("1", 702, "C", "T", 0, 200, 5, 4), ("2", 3, "G", "T", 4, 8, 11, 0)]
PLAIN = [(f"chr{chrom}", pos, ref, alt) for chrom, pos, _, _, ref, alt, _, _ in SITES]
PAIRED = [(*row, *site[6:]) for row, site in zip(PLAIN, SITES, strict=True)]
BY_CELL = [("b", "chr1", 5, 1, 0), ("a", "chr1", 5, 0, 2), ("c", "chr2", 3, 1, 1)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("genome.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in GENOME.items()))


def saved(header, row, sites=SITES):
    Path("snps.txt").write_text(header + "\n" + "".join(row.format(*site) + "\n" for site in sites))
    return "snps.txt"


def vcf(samples, fields="GT:AD\t0/1:{4},{5}\t0/1:{6},{7}", meta="", sites=SITES):
    header = f"##fileformat=VCFv4.2\n{meta}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}"
    return saved(header, "{0}\t{1}\t.\t{2}\t{3}\t.\t.\t.\t" + fields, sites)


def bulk(snps, **options):
    return load_depth(DEPTH, snps=snps, **options).alleles


def cells(snps):
    return sorted(load_counts(COUNTS, snps=snps).alleles.rows())


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("chrom\tpos\tref_count\talt_count", "{0}\t{1}\t{4}\t{5}", PLAIN),
        ("Title\n\nAlt count;Ref count;Chr;Position", "{5};{4};{0};{1}", PLAIN),
        (
            "@HD\tVN:1.6\n@RG\tID:x\tSM:t\nCONTIG\tPOSITION\tREF_COUNT\tALT_COUNT\tREF_NUCLEOTIDE\tALT_NUCLEOTIDE",
            "{0}\t{1}\t{4}\t{5}\t{2}\t{3}",
            PLAIN,
        ),
        (
            "Chromosome,Position,Ref,Alt,File1R,File1A,File1E,File1D,File2R,File2A,File2E,File2D",
            "{0},{1}e+00,{2},{3},{6},{7},0,0,{4},{5},1,0",
            PAIRED,
        ),
        ("Chromosome,Position,Ref,Alt,File1R,File1A,File1E,File1D", "{0},{1},.,.,{4},{5},0,0", PLAIN),
    ],
    ids=["by site", "spreadsheet", "GATK", "snp-pileup", "snp-pileup of one"],
)
def test_tables_by_site(header, row, expected):
    shuffled = [SITES[2], ("Un", 1, "A", "C", 1, 1, 1, 1), SITES[1], SITES[0], SITES[1]]
    assert bulk(saved(header, row, shuffled), reference="genome.fa").rows() == expected


def test_allele_counter_takes_its_ref_from_the_genome_and_never_from_the_reads():
    rows = [("1", 3, 9, 1, 4, 0), ("1", 4, 0, 2, 0, 7), ("2", 1, 0, 0, 0, 5)]
    path = saved("#CHR\tPOS\tCount_A\tCount_C\tCount_G\tCount_T\tGood_depth", "{}\t" * 6 + "0", rows)
    assert bulk(path, reference="genome.fa")["ref_count", "alt_count"].rows() == [(4, 9), (7, 2), (5, 0)]
    assert bulk(path)["ref_count", "alt_count"].rows() == [(9, 4), (2, 7), (0, 5)]


def test_a_vcf_gives_its_sample_and_its_normal():
    assert bulk(vcf("t", "GT:AD\t0/1:{4},{5}")).rows() == PLAIN
    assert bulk(vcf("TUMOR\tNORMAL")).rows() == PAIRED
    assert bulk(vcf("x\ty", meta="##normal_sample=y\n")).rows() == PAIRED
    assert bulk(vcf("x\ty"), sample="x").rows() == PLAIN
    assert bulk(vcf("x\ty"), normal_name="folder/y.bam").rows() == PAIRED
    assert bulk(vcf("t", "GT:AD\t1|0:{4},{5}"))["phase"].to_list() == [0, 0, 0]


def test_haplotypes_by_bin_keep_their_bins():
    table = BINS.with_columns(a_count=pl.Series([1, 0, 3]), b_count=70_000)
    assert bulk(table.reverse()).rows() == table.rows()


def test_cells_come_in_narrow_types_from_batches_of_any_width(monkeypatch):
    monkeypatch.setattr(text_tables, "_BATCH_ROWS", 2)
    rows = [*BY_CELL, ("other", "chr1", 5, 1, 1), ("a", "chr2", 3, 0, 0), ("a", "chr1", 702, 200, 100)]
    frame = pl.DataFrame(rows, ["cell", "chrom", "pos", "ref_count", "alt_count"], orient="row")
    for source in (frame, frame.cast({"cell": pl.Categorical, "chrom": pl.Enum(["chr2", "chr1"])})):
        source.write_parquet("snps.parquet")
        alleles = load_counts(COUNTS, snps="snps.parquet").alleles
        assert alleles.rows() == [*BY_CELL, rows[-1]]
        assert alleles.dtypes == [
            pl.Enum(["a", "b", "c"]),
            pl.Enum(["chr1", "chr2"]),
            pl.UInt32,
            pl.UInt16,
            pl.UInt8,
        ]


def cellsnp(entries="3\n1\t1\t1\n1\t2\t2\n3\t3\t2\n"):
    Path("out").mkdir(exist_ok=True)
    Path("out/cellSNP.base.vcf.gz").write_bytes(gzip.compress(Path(vcf("", "")).read_bytes()))
    Path("out/cellSNP.samples.tsv").write_text("b\na\nc\n")
    banner = "%%MatrixMarket matrix coordinate integer general\n%\n3\t3\t"
    Path("out/cellSNP.tag.AD.mtx").write_text(banner + "2\n3\t3\t1\n1\t2\t2\n")
    Path("out/cellSNP.tag.DP.mtx").write_text(banner + entries)
    return "out"


def test_the_folder_of_cellsnp_lite_is_read_whole_or_refused():
    assert cells(cellsnp()) == sorted(BY_CELL)
    for entries, cause in [
        ("3\n1\t1\t1\n", "entries"),
        ("1\n4\t1\t1\n", "outside"),
        ("1\n1\t2\t1\n", "more reads"),
    ]:
        with pytest.raises(InputError, match=cause):
            cells(cellsnp(entries))


def test_unphased_blocks_of_signals_stay_apart_and_phased_ones_add_up():
    blocks = [("a", 9, 3, 0), ("a", 10, 1, 2), ("b", 10, 5, 0)]
    sites = [("a", "chr1", 126, 3, 0), ("a", "chr1", 376, 1, 2), ("b", "chr1", 376, 5, 0)]
    header, row = "cell_id,chr,start,end,hap_label,", "{0},1,1,500,{1},"
    assert cells(saved(header + "allele0,allele1", row + "{2},{3}", blocks)) == sites
    assert cells(saved(header + "allele_id,readcount", f"{row}0,{{2}}\n{row}1,{{3}}", blocks)) == sites
    summed = cells(saved(header + "allele0,allele1,alleleA,alleleB", row + "0,0,{2},{3}", blocks))
    assert summed == [("a", "chr1", 0, 500, 4, 2), ("b", "chr1", 0, 500, 5, 0)]


def test_a_vcf_may_have_a_sample_for_each_cell():
    assert [row[:5] for row in cells(vcf("c\tz"))] == [("c", *row) for row in PLAIN]


HEADER = "cell,chrom,pos,ref_count,alt_count"
SHIFTED = [(chrom, pos + 1, *rest) for chrom, pos, *rest in SITES]


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        (lambda: bulk(vcf("t", "GT\t0/1")), 'no AD for "t"'),
        (lambda: bulk(vcf("x\ty")), r'(?s)"x", "y".*--sample'),
        (lambda: bulk(vcf("t", "AD\t1,2", sites=SHIFTED), reference="genome.fa"), "another build"),
        (lambda: cells(vcf("x\ty")), "no sample .* is a cell"),
        (lambda: cells(saved(HEADER, "a-1,{0},{1},{4},{5}")), '"a-1".*"a"'),
        (lambda: cells(saved(HEADER[5:], "{0},{1},{4},{5}")), "which cell"),
        (lambda: bulk(saved(HEADER, "c{1},{0},{1},{4},{5}")), "several cells"),
        (lambda: bulk(saved(HEADER[5:], "LG{0},{1},{4},{5}")), "none of its contigs"),
        (lambda: bulk(saved(HEADER[5:], "{0},{1},{4},-{5}")), "line 2: alt_count .* negative"),
        (lambda: bulk(saved(HEADER[5:] + ",phase", "{0},{1},{4},{5},2")), "line 2: phase"),
        (lambda: bulk(saved(HEADER[5:], "", [])), "no allele counts"),
        (lambda: bulk(saved("chrom,pos,baf", "{0},{1},0.5")), "expected columns named chrom, pos, ref_count"),
    ],
)
def test_counts_that_fit_nothing_are_refused(read, cause):
    with pytest.raises(InputError, match=cause):
        read()
