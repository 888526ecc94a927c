"""The VCF, as bcftools, tabix and htsjdk read it."""

import gzip
import itertools
import logging
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pysam
import pysam.bcftools
import pytest

from depthcall import InputError, call_bulk, export_run
from depthcall.demo import sequencing
from depthcall.demo.tumour import Profile, Tumour
from depthcall.export.defaults import write_default_exports
from support.made_runs import bulk_run_of, segment
from support.runs import ODD_NAMES, bulk_run


@pytest.fixture
def read_back(tmp_path, capfd):
    """Export a run, and return the records that survive a trip through BCF with no warning."""

    def read(run):
        export_run(run, "vcf", tmp_path / "calls.vcf.gz", force=True)
        bcf = tmp_path / "calls.bcf"
        pysam.bcftools.view("-Ob", "-o", str(bcf), str(tmp_path / "calls.vcf.gz"), catch_stdout=False)
        assert not pysam.bcftools.view.get_messages()
        with pysam.VariantFile(tmp_path / "calls.vcf.gz") as file:
            records = list(file)
        assert not capfd.readouterr().err
        return records

    return read


def positions_in(path, region):
    return [int(row.split()[1]) for row in pysam.bcftools.view("-H", "-r", region, str(path)).splitlines()]


def test_a_called_run_has_a_record_for_each_event(read_back):
    run = bulk_run()
    records = read_back(run)
    assert len(records) > 3
    found = [(record.chrom, record.stop, record.samples[0]["CN"]) for record in records]
    assert found == run.events.select("chrom", "end", "copy_number").rows()
    lengths = {name: contig.length for name, contig in records[0].header.contigs.items()}
    assert lengths == dict(run.contigs.select("chrom", "length").rows())
    assert records[0].header.version == "VCFv4.2"


@pytest.mark.parametrize("copies", [2, 3])
def test_zero_calls_and_one_call_give_a_valid_file_and_index(read_back, tmp_path, copies):
    run = bulk_run_of(segment("1", 0, 100, None), segment("1", 100, 130, copies), segment("2", 0, 50, 2))
    assert len(read_back(run)) == copies - 2
    assert positions_in(tmp_path / "calls.vcf.gz", "1") == [100] * (copies - 2)
    with pysam.TabixFile(str(tmp_path / "calls.vcf.gz")) as file:
        assert list(file.fetch("2")) == []
        assert file.header[-1].endswith("FORMAT\ttumour")


def test_event_at_base_1_with_a_fractional_copy_number_agrees_with_the_bed(read_back, tmp_path):
    run = bulk_run_of(
        segment("1", 0, 500, 3, fractional_copy_number=2.6, is_subclonal=True),
        segment("1", 500, 900, 1, slack=5, reference_base="r"),
    )
    first, second = read_back(run)
    assert (first.pos, first.ref, first.stop, first.info["SVLEN"]) == (1, "G", 500, (499,))
    assert first.samples[0]["FCN"] == pytest.approx(2.6)
    assert "SUBCLONAL" in first.info
    assert "IMPRECISE" not in first.info
    assert (second.pos, second.ref, second.stop, second.info["SVLEN"]) == (500, "N", 900, (-400,))
    assert (second.info["CIPOS"], second.info["CIEND"], second.info["IMPRECISE"]) == ((-5, 5), (-5, 10), True)
    assert positions_in(tmp_path / "calls.vcf.gz", "1:1-1") == [1]
    export_run(run, "bed", tmp_path / "calls.bed")
    assert (tmp_path / "calls.bed").read_text().splitlines()[1:] == [
        "1\t0\t500\t3\t60\tgain\t2.6",
        "1\t500\t900\t1\t60\tloss\t1.0",
    ]


def test_ref_is_the_base_of_the_reference(read_back, tmp_path):
    rng, length = np.random.default_rng(1), 2_000_000
    bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes().decode()
    (tmp_path / "genome.fa").write_text(f">chr1\n{bases}\n")
    clone = Profile.diploid([length]).changed(0, 200_000, 1).changed(900_000, 1_100_000, -1)
    reads = sequencing.sequence_bulk(Tumour([clone, clone], (0, 1)), rng, depth=30, read_length=1000)
    records = read_back(call_bulk(sequencing.pile_up(reads), reference=tmp_path / "genome.fa", purity=1))
    assert [record.alts for record in records] == [("<DUP>",), ("<DEL>",)]
    assert [record.ref for record in records] == [bases[record.pos - 1] for record in records]


@pytest.mark.parametrize(
    ("copies", "baseline", "allele", "genotype"),
    [
        (0, 2, "<DEL>", (1, 1)),
        (1, 2, "<DEL>", (0, 1)),
        (3, 2, "<DUP>", (0, 1)),
        (60, 2, "<DUP>", (None, 1)),
        (0, 1, "<DEL>", (1,)),
        (2, 1, "<DUP>", (1,)),
        (4, 1, "<DUP>", (None,)),
        (1, 0, "<DUP>", (None,)),
        (1, 3, "<DEL>", (0, 1, 1)),
    ],
)
def test_genotype_follows_the_copies_and_the_baseline(read_back, copies, baseline, allele, genotype):
    (record,) = read_back(bulk_run_of(segment("X", 10, 90, copies, baseline=baseline)))
    assert (record.alts, record.info["BASELINE"]) == ((allele,), baseline)
    assert (record.samples[0]["GT"], record.samples[0]["CN"]) == (genotype, copies)


def scored_run():
    """One event of each kind, between normal stretches."""
    scores = {"event_confidence": 90, "filter": "PASS", "copy_number_low": 2, "copy_number_high": 2}
    plain = scores | {"minor_copy_number": 1, "subclonal_fraction": None, "targets": 3}
    events = [
        (30, {"confidence": 3, "copy_number_low": 27, "copy_number_high": 33}),
        (1, {"filter": "artefact;from_a_later_version", "minor_copy_number": 0}),
        (2, {"minor_copy_number": 0}),
        (2, {"is_subclonal": True, "fractional_copy_number": 1.7, "subclonal_fraction": 0.3}),
        (4, {"minor_copy_number": 2}),
        (3, {"minor_copy_number": 0}),
    ]
    rows = [segment("M", 0, 50, 900, **plain | {"baseline": None})]
    for number, (copies, columns) in enumerate(events):
        rows.append(segment("1", 200 * number, 200 * number + 100, 2, **plain))
        rows.append(segment("1", 200 * number + 100, 200 * number + 200, copies, **plain | columns))
    genes = pl.DataFrame({"chrom": "1", "start": [110, 120], "end": 150, "gene": ["MYC", "a b;c=d"]})
    return replace(bulk_run_of(*rows), annotation=genes)


def test_scores_filters_alleles_and_subclones_have_their_fields(read_back):
    amplified, filtered, neutral, subclonal, balanced, gained = records = read_back(scored_run())
    assert [record.alts[0] for record in records] == [
        "<DUP>",
        "<DEL>",
        "<CNV:LOH>",
        "<DEL>",
        "<DUP>",
        "<DUP>",
    ]
    assert (amplified.qual, amplified.samples[0]["CNQ"], amplified.samples[0]["CNI"]) == (90, 3, (27, 33))
    assert (list(amplified.filter), list(filtered.filter)) == (["PASS"], ["artefact", "from_a_later_version"])
    assert (amplified.info["TARGETS"], amplified.info["GENES"]) == (3, ("MYC", "a%20b%3Bc%3Dd"))
    assert [record for record in records if "LOH" in record.info] == [filtered, neutral, gained]
    assert [record.samples[0]["MCN"] for record in records] == [1, 0, 0, 1, 2, 0]
    assert (subclonal.samples[0]["CN"], subclonal.samples[0]["SCF"]) == (2, pytest.approx(0.3))
    genotypes = [record.samples[0]["GT"] for record in (neutral, subclonal, balanced, gained)]
    assert genotypes == [(None, None), (None, None), (1, 1), (None, 1)]


def test_an_event_across_a_no_call_is_one_record_with_all_its_targets(read_back):
    rows = [
        segment("1", *row, targets=count)
        for *row, count in [(0, 90, 3, 4), (90, 95, None, 0), (95, 200, 3, 5)]
    ]
    (record,) = read_back(bulk_run_of(*rows))
    assert (record.stop, record.info["TARGETS"]) == (200, 9)


HTSJDK = Path("/usr/share/java/htsjdk.jar")
READER = """
public class Reader {
    public static void main(String[] arguments) {
        var file = new htsjdk.variant.vcf.VCFFileReader(new java.io.File(arguments[0]), true);
        file.query("1", 1, 10000).forEachRemaining(record -> {
            var sample = record.fullyDecode(file.getFileHeader(), false).getGenotype(0);
            System.out.println(record.getEnd() + " " + sample.getExtendedAttribute("CN"));
        });
    }
}
"""


@pytest.mark.skipif(not (HTSJDK.exists() and shutil.which("javac")), reason="needs a JDK and libhtsjdk-java")
def test_htsjdk_decodes_every_record_through_the_index(tmp_path):
    export_run(scored_run(), "vcf", tmp_path / "calls.vcf.gz")
    (tmp_path / "Reader.java").write_text(READER)
    read = subprocess.check_output(
        ["java", "-cp", HTSJDK, "Reader.java", "calls.vcf.gz"], cwd=tmp_path, text=True
    )
    assert read.splitlines() == [
        f"{end} {copies}" for end, copies in scored_run().events["end", "copy_number"].rows()
    ]


def test_the_header_states_the_sex_and_the_baseline(tmp_path):
    rows = segment("1", 0, 900, 2), segment("X", 0, 9, 2), segment("X", 9, 90, 1, baseline=1)
    export_run(bulk_run_of(*rows, sex="male"), "vcf", tmp_path / "calls.vcf")
    lines = (tmp_path / "calls.vcf").read_text().splitlines()
    assert {"##depthcall_sex=male", "##depthcall_baseline=2 copies; X 1 or 2"} <= set(lines)
    assert lines[-1].startswith("#CHROM")


@pytest.mark.parametrize(("length", "index"), [(2**29 - 1, "tbi"), (2**29 + 1, "csi"), (2**31 - 1, "csi")])
def test_region_queries_find_exactly_the_overlapping_events(read_back, tmp_path, length, index):
    rng = np.random.default_rng(1)
    edges = np.cumsum(10 ** rng.uniform(1, 7, 3000))
    edges = [*np.unique((edges / edges[-1] * length).astype(int))[:-1].tolist(), length]
    spans = list(itertools.pairwise(edges))
    read_back(bulk_run_of(segment("1", 0, 99, 1), *(segment("2", *span, 3) for span in spans)))
    assert [path.suffix for path in tmp_path.glob("calls.vcf.gz.*")] == [f".{index}"]
    with pysam.VariantFile(tmp_path / "calls.vcf.gz") as file:
        for start, end in spans[::7]:
            assert start in [record.pos for record in file.fetch("2", end - 1, end)]
            assert all(record.pos <= end <= record.stop for record in file.fetch("2", end - 1, end))


def test_event_at_600_mb_is_indexed_with_csi_and_no_stale_index_stays(read_back, tmp_path):
    read_back(bulk_run_of(segment("1", 0, 1000, 3)))
    edges = 100_000_000, 600_000_100, 600_000_200
    records = read_back(bulk_run_of(segment("1", *edges[:2], 3), segment("1", *edges[1:], 1)))
    assert [(record.pos, record.stop) for record in records] == [edges[:2], edges[1:]]
    assert [path.name for path in tmp_path.glob("calls.vcf.gz.*")] == ["calls.vcf.gz.csi"]
    assert positions_in(tmp_path / "calls.vcf.gz", "1:600000050-600000060") == [100_000_000]


def test_contig_over_2_to_the_31_is_refused_by_vcf_and_right_in_bed(tmp_path, caplog):
    run = bulk_run_of(segment("big", 0, 2**32, 2), segment("big", 2**32, 2**32 + 500, 1))
    with pytest.raises(InputError, match="VCF holds positions up to 2,147,483,647"):
        export_run(run, "vcf", tmp_path / "calls.vcf.gz")
    assert list(tmp_path.iterdir()) == []

    with caplog.at_level(logging.WARNING):
        run.write(tmp_path / "run", extras=write_default_exports)
    assert "calls.vcf.gz is left out" in caplog.text
    assert pl.read_csv(tmp_path / "run/calls.bed", separator="\t")["end"].to_list() == [2**32, 2**32 + 500]
    export_run(run, "bed", tmp_path / "calls.bed.gz")
    with pysam.TabixFile(str(tmp_path / "calls.bed.gz"), index=str(tmp_path / "calls.bed.gz.csi")) as file:
        assert [row.split()[1] for row in file.fetch(region=f"big:{2**32 + 5}-{2**32 + 9}")] == [str(2**32)]


def test_a_long_contig_with_no_distant_event_is_written(read_back):
    (record,) = read_back(bulk_run_of(segment("big", 0, 500, 1), segment("big", 500, 2**32, 2)))
    assert record.stop == 500
    assert f"##contig=<ID=big,length={2**32}>" in str(record.header)


@pytest.mark.parametrize("name", [*ODD_NAMES, "a\tb\nc", "#x", "HLA-A*01:01"])
def test_odd_names_of_samples_and_contigs_break_nothing(read_back, name):
    (record,) = read_back(bulk_run_of(segment(name, 5, 50, 3), sample=name))
    assert len(record.samples) == 1
    assert not record.samples[0].name.startswith("=")
    assert (record.chrom == name) == (name in ("^a$", "HLA-A*01:01"))


def test_the_plain_file_is_the_compressed_one(tmp_path):
    for name in ("a.vcf", "a.vcf.gz"):
        export_run(bulk_run(), "vcf", tmp_path / name)
    assert gzip.decompress((tmp_path / "a.vcf.gz").read_bytes()) == (tmp_path / "a.vcf").read_bytes()
