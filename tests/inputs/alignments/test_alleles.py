"""Alleles counted at sites are those of pysam's pileup, in every format and with every kind of counting."""

import gzip
import random

import polars as pl
import pysam.bcftools
import pytest

import depthcall
from depthcall import InputError
from support.alignments import CONTIGS, Read, covered_bases, write_genome, write_reads
from support.sites import counted_alleles, draw_sites, haplotype_pairs, pileup_alleles, write_sites

SMALL = {"chr1": 12_000, "chr2": 8_000, "chr3": 700}
CELLS = ["AAAC-1", "GGTA-1", "TTTC-1"]
CRAMS = {
    "3.0": ["version=3.0", "seqs_per_slice=700"],
    "3.1": ["version=3.1", "seqs_per_slice=700", "slices_per_container=2"],
    "archive": ["version=3.1", "use_fqz=1", "use_arith=1", "use_tok=1", "level=7"],
    "mixed": ["multi_seq_per_slice=1"],
    "embedded": ["embed_ref=1"],
    "no_ref": ["no_ref=1"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("alleles")


@pytest.fixture(scope="module")
def fasta(folder):
    return write_genome(folder / "genome.fa", SMALL)


@pytest.fixture(scope="module")
def sites(fasta):
    return draw_sites(fasta, 25)


@pytest.fixture(scope="module")
def vcf(folder, sites):
    return write_sites(folder / "sites.vcf", sites, contigs=SMALL)


@pytest.fixture(scope="module")
def reads(fasta, sites):
    return haplotype_pairs(fasta, sites, 2500, SMALL, barcodes=CELLS)


@pytest.fixture(scope="module")
def bam(folder, reads):
    return write_reads(folder / "reads.bam", reads, SMALL)


@pytest.fixture(scope="module")
def pooled(bam, sites):
    return pileup_alleles(bam, sites)


@pytest.fixture(scope="module")
def by_cell(bam, sites):
    return pileup_alleles(bam, sites, tag="CB")


@pytest.mark.parametrize("form", ["bam", "sam", *CRAMS])
def test_every_format_gives_the_pileup(form, tmp_path, fasta, reads, vcf, pooled, by_cell):
    path = tmp_path / f"reads.{'cram' if form in CRAMS else form}"
    write_reads(path, reads, SMALL, fasta=fasta, options=CRAMS.get(form, ()))
    reference = None if form in ("embedded", "no_ref") else fasta
    assert len(pooled) > 700
    assert counted_alleles(depthcall.alignment_depth(path, reference=reference, snps=vcf).alleles) == pooled
    assert counted_alleles(depthcall.count_cells(path, reference=reference, snps=vcf).alleles) == by_cell


def test_sites_change_neither_depth_nor_counts(bam, vcf):
    depth, counts = depthcall.alignment_depth, depthcall.count_cells
    assert covered_bases(depth(bam, snps=vcf)) == covered_bases(depth(bam))
    assert counts(bam, bin_size=500, snps=vcf).table.equals(counts(bam, bin_size=500).table)


def test_the_lowest_mapq_applies_to_alleles(bam, vcf, sites):
    alleles = depthcall.alignment_depth(bam, snps=vcf, min_mapq=5).alleles
    assert counted_alleles(alleles) == pileup_alleles(bam, sites, min_mapq=5)


@pytest.mark.parametrize("suffix", ["bam", "cram"])
def test_reads_in_the_aligners_order_give_the_same_counts(suffix, tmp_path, fasta, reads, vcf, by_cell):
    path = write_reads(tmp_path / f"reads.{suffix}", reads, SMALL, fasta=fasta, sort=False)
    assert counted_alleles(depthcall.count_cells(path, reference=fasta, snps=vcf).alleles) == by_cell


def test_only_cells_have_alleles(bam, vcf, by_cell):
    alleles = depthcall.count_cells(bam, snps=vcf, barcodes=CELLS[1:]).alleles
    assert counted_alleles(alleles) == {key: reads for key, reads in by_cell.items() if key[0] != CELLS[0]}


def test_files_of_cells_may_order_their_contigs_differently(tmp_path, reads, vcf, by_cell):
    paths = []
    for cell, contigs in zip(CELLS, [SMALL, dict(reversed(SMALL.items())), SMALL], strict=True):
        own = [Read(**vars(read) | {"tags": {}}) for read in reads if read.tags["CB"] == cell]
        paths.append(write_reads(tmp_path / f"{cell}.bam", own, contigs))
    assert counted_alleles(depthcall.count_cells(paths, snps=vcf).alleles) == by_cell


@pytest.mark.parametrize("form", ["bcf", "gzip", "crlf", "shuffled", "no chr", "other records"])
def test_sites_may_come_in_any_form(form, tmp_path, bam, vcf, sites, pooled):
    path, text = tmp_path / "sites", vcf.read_text()
    if form == "bcf":
        pysam.bcftools.view("-Ob", "-o", str(path), str(vcf), catch_stdout=False)
    elif form == "gzip":
        path.write_bytes(gzip.compress(text.encode()))
    elif form == "crlf":
        path.write_text("\ufeff" + text + "\n", newline="\r\n")
    elif form == "shuffled":
        write_sites(path, random.Random(0).sample(sites + sites[:50], len(sites) + 50))
    elif form == "no chr":
        path.write_text(text.replace("chr", ""))
    else:
        free = next(place for place in range(500, 600) if all(site[1] != place for site in sites))
        others = [("AT", "A"), ("A", "<DEL>"), ("A", "C,G"), ("A", "."), ("A", "C"), ("A", "T")]
        write_sites(
            path, sites + [("chr1", free, *bases, 0) for bases in others] + [("chrZ", 5, "A", "C", 0)]
        )
    assert counted_alleles(depthcall.alignment_depth(bam, snps=path).alleles) == pooled


@pytest.mark.parametrize("source", ["GT", "bam", "sam", "cram"])
def test_the_phase_is_that_of_the_genotypes_or_the_tags(source, tmp_path, fasta, sites):
    reads = haplotype_pairs(fasta, sites, 300, SMALL, has_tags=source != "GT")
    path = write_reads(tmp_path / f"reads.{source.replace('GT', 'bam')}", reads, SMALL, fasta=fasta)
    vcf = write_sites(tmp_path / "sites.vcf", sites, is_phased=source == "GT")
    found = depthcall.alignment_depth(path, reference=fasta, snps=vcf).alleles.select("chrom", "pos", "phase")
    assert len(found) > 300
    assert set(found.rows()) <= {(chrom, position + 1, phase) for chrom, position, _, _, phase in sites}


def test_reads_with_no_qualities_count_and_those_with_no_bases_do_not(tmp_path):
    header, rest = "@SQ\tSN:c\tLN:100\n", "0\tc\t1\t60\t4M\t*\t0\t0"
    (tmp_path / "reads.sam").write_text(
        f"{header}a\t{rest}\tACGT\t*\nb\t{rest}\t*\t*\nc\t{rest}\tA=GT\tIIII\n"
    )
    vcf = write_sites(tmp_path / "sites.vcf", [("c", 1, "T", "C", 0)])
    assert depthcall.alignment_depth(tmp_path / "reads.sam", snps=vcf).alleles.rows() == [("c", 2, 1, 1)]


def test_counts_are_saved_beside_the_output_and_leave_with_it(tmp_path, bam, vcf, pooled, by_cell):
    depthcall.write_depth(bam, tmp_path / "depth.bed", snps=vcf)
    depthcall.load_counts(bam, snps=vcf).write(tmp_path / "counts.parquet")
    assert counted_alleles(pl.read_parquet(tmp_path / "depth.bed.alleles.parquet")) == pooled
    assert counted_alleles(pl.read_parquet(tmp_path / "counts.parquet.alleles.parquet")) == by_cell
    depthcall.write_depth(bam, tmp_path / "depth.bed", force=True)
    depthcall.load_counts(bam).write(tmp_path / "counts.parquet", force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["counts.parquet", "depth.bed"]


def test_a_few_sites_with_another_reference_base_are_left_out(tmp_path, bam, fasta, sites, pooled, caplog):
    swapped = [(chrom, position, alt, ref, 0) for chrom, position, ref, alt, _ in sites[:40]]
    vcf = write_sites(tmp_path / "sites.vcf", swapped + sites[40:])
    found = counted_alleles(depthcall.alignment_depth(bam, reference=fasta, snps=vcf).alleles)
    assert found == {key: reads for key, reads in pooled.items() if key > ("chr1", sites[39][1] + 1)}
    assert "at 40 of the" in caplog.text


@pytest.mark.parametrize(
    ("change", "contigs", "message"),
    [
        (
            lambda site: (site[0], max(site[1] - 7, 0), *site[2:]),
            None,
            "REF is not the base in .*another build",
        ),
        (lambda site: (f"scaffold_{site[0]}", *site[1:]), None, "no site of .* lies on a contig"),
        (lambda site: (site[0], site[1] + 5000, *site[2:]), None, "has a site at .* different builds"),
        (lambda site: site, CONTIGS, "200,000 bases .* different builds"),
        (lambda site: (*site[:2], "AT", "A", 0), None, "no biallelic SNV"),
    ],
)
def test_sites_that_do_not_fit_are_refused(change, contigs, message, tmp_path, bam, fasta, sites):
    vcf = write_sites(tmp_path / "sites.vcf", map(change, sites), contigs=contigs)
    with pytest.raises(InputError, match=message):
        depthcall.write_depth(bam, tmp_path / "depth.bed", reference=fasta, snps=vcf)
    assert [path.name for path in tmp_path.iterdir()] == ["sites.vcf"]


def test_sites_that_no_read_covers_are_refused(tmp_path):
    bam = write_reads(tmp_path / "reads.bam", [Read()])
    with pytest.raises(InputError, match="no read that counts"):
        depthcall.alignment_depth(bam, snps=write_sites(tmp_path / "sites.vcf", [("chr2", 5, "A", "C", 0)]))
