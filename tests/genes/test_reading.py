"""An annotation gives the same genes in every form, and one of another build is refused."""

import gzip

import polars as pl
import pytest

from depthcall import InputError, open_run
from depthcall.genes import reading
from depthcall.genes.reading import read_genes
from support.karyotypes import GENES, tumour
from support.runs import bulk_run

EXPECTED = [("chr1", 100, 900, "A;1"), ("chr1", 5000, 6000, "B")]
GTF = """\
#!comment on a gene\t
chr1\tx\tgene\t101\t900\t.\t+\t.\tgene_id "1"; havana_gene "no"; gene_name "A;1";
chr1\tx\texon\t101\t200\t.\t+\t.\tgene_id "1"; gene_name "A;1";
chr1\tx\texon\t801\t900\t.\t+\t.\tgene_id "1"; gene_name "A;1";
chr1\tx\tgene\t5001\t6000\t.\t-\t.\tgene_id "B";
chr1\tx\texon\t5001\t6000\t.\t-\t.\tgene_id "B";
"""
GFF3 = """\
##gff-version 3
chr1\tx\tregion\t1\t9000\t.\t+\t.\tID=chr1;Name=1
chr1\tx\tgene\t101\t900\t.\t+\t.\tID=gene:1;Name=A%3B1;biotype=gene
chr1\tx\tmRNA\t101\t900\t.\t+\t.\tID=t1;Parent=gene:1;Name=A-201
###
chr1\tx\tncRNA_gene\t5001\t6000\t.\t-\t.\tID=B
##FASTA
>chr1
ACGT
"""
BED = "track name=genes\nchr1\t800\t900\tA;1\t0\t+\nchr1\t100\t200\tA;1\t0\t+\nchr1\t5000\t6000\tB\t0\t-\n"
FORMS = {
    "gtf": GTF,
    "gtf with no gene rows": "".join(line for line in GTF.splitlines(True) if "\tgene\t" not in line),
    "gff3": GFF3,
    "gtf with a byte-order mark": "\ufeff" + GTF.partition("\n")[2],
    "FlyBase": GTF.replace("gene_name", "gene_symbol"),
    "BioMart": "Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp)\n"
    "A;1,chr1,100,900\nB,chr1,5000,6000\n",
    "UCSC": "#name\tchrom\ttxStart\ttxEnd\tname2\nNM_1\tchr1\t100\t900\tA;1\nNM_2\tchr1\t5000\t6000\tB\n",
    "bed": BED,
    "bed with spaces": BED.replace("\t", " "),
    "csv": "Symbol,Chr,Start,End\nA;1,chr1,100,900\nB,chr1,5000,6000\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda text: text.replace(b"\n", b"\r\n")])
def test_every_form_gives_the_same_genes(form, save, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_BYTES", 100)
    (tmp_path / "genes").write_bytes(save(FORMS[form].encode()))
    assert read_genes(tmp_path / "genes").genes.sort("start").rows() == EXPECTED


def test_far_copies_of_a_name_stay_apart():
    rows = pl.DataFrame({"chrom": "1", "start": [0, 9_000_000], "end": [90, 9_000_090], "name": "U6"})
    assert read_genes(rows).genes["end"].to_list() == [90, 9_000_090]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names no genes"),
        (b"chr1\t1\t2\n", "gene"),
        (b"chr1\t1\t2\t30.5\n", 'gene "30.5" is a number'),
        (GTF.replace("5001\t6000", "5001\t60").encode(), "line 5: end .* is before the start"),
        (b"chr1\t1\t2\t+\tA\n", "is a strand"),
        (GTF.replace("5001", "five").encode(), 'line 5: start "five"'),
        (GTF.encode() + b"chr1\tx\tgene\t7", "line 7: attributes are missing"),
        (gzip.compress(GTF.encode())[:-20], "truncated"),
        (GTF.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_BYTES", 100)
    (tmp_path / "genes").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_genes(tmp_path / "genes")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#!genome-build GRCh37.p13\n" + GTF, "GRCh37, since its header says so; the sample is of GRCh38"),
        ("##description: the genome (GRCh38), mapped to GRCh37\n" + GTF, "another build, GRCh37"),
        ("##sequence-region 1 1 195471971\n" + GFF3, "GRCm38, since its header gives"),
        ("8\t128748314\t128753680\tMYC\n", "GRCh37, since it has MYC where that build does"),
        ("chr1\t249200000\t249213000\tLAST\n", '"LAST" ends at 249,213,000 on "chr1", which has 248,956,422'),
        ("chrIV\t1\t900\tYDL1\n", "no gene on the sample's contigs"),
    ],
)
def test_another_build_is_refused(text, message, tmp_path):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(InputError, match=message):
        tumour("a").with_genes(tmp_path / "genes")


def test_the_same_build_is_taken_under_other_contig_names():
    genes = GENES.with_columns(pl.col("chrom").str.strip_prefix("chr"))
    assert tumour("a").with_genes(genes).annotation.equals(GENES)
    with pytest.raises(InputError, match="another build, GRCh38"):
        tumour("a", build="GRCh37").with_genes(genes)


def test_an_unknown_build_is_held_to_its_lengths_and_a_run_keeps_its_genes(tmp_path):
    genes = pl.DataFrame(
        {"chrom": "chr1", "start": [10, 45_000_000], "end": [90, 45_001_000], "gene": ["A", "B"]}
    )
    with pytest.raises(InputError, match="another build"):
        bulk_run().with_genes(genes)
    bulk_run().with_genes(genes.head(1)).write(tmp_path / "run")
    assert open_run(tmp_path / "run").genes()["gene"].to_list() == ["A"]
