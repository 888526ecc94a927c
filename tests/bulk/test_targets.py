"""Exomes and gene panels, from counts and from reads."""

import numpy as np
import polars as pl
import pysam
import pytest

from depthcall import InputError, UsageError, build_panel, call_bulk, open_run
from support.alignments import Read, even_reads, write_reads
from support.bulk import packed
from support.normals import Protocol, genome_bins, trusted
from support.running import depthcall

MB = 1_000_000
CHROMS = [*(f"chr{n}" for n in range(1, 9)), "chrX"]
# Each contig has four genes of twenty exons.
EXONS = pl.DataFrame(
    [
        (chrom, start := (gene * 10 + 5) * MB + 1000 + 4000 * exon, start + 150, f"{chrom}G{gene}")
        for chrom in CHROMS
        for gene in range(4)
        for exon in range(20)
    ],
    ["chrom", "start", "end", "name"],
    orient="row",
)
EDGES = EXONS.drop("name")


def exons(chrom, first, count=1):
    own = EXONS.filter(chrom=chrom)[first : first + count]
    return chrom, own["start"][0], own["end"][-1]


@pytest.fixture
def kit():
    return Protocol(EDGES, spread=0.5, reads=600)


@pytest.fixture
def panel(kit):
    return build_panel(kit.normals(16), targets=EXONS)


def test_inherited_events_down_to_one_exon_are_rows_that_hold_their_targets(kit, panel):
    sample = kit.sample(
        ("chr1", 1, 7, 1), ("chr3", 3, 25, 6), ("chr5", 0, 40, 2), ("chrX", 0, 10, 1), sex="male"
    )
    run = call_bulk(sample, targets=EXONS, pon=panel, germline=True)
    wanted = [
        (*exons("chr1", 7), 1),
        (*exons("chr3", 25, 6), 3),
        (*exons("chr5", 40, 2), 0),
        (*exons("chrX", 10), 0),
    ]
    assert trusted(run) == wanted
    assert run.events["targets"].to_list() == [1, 6, 2, 1]
    assert len(run.segments.drop_nulls("copy_number")) == len(CHROMS) + 2 * len(wanted)
    first = run.events.row(0, named=True)
    assert (first["start_low"], first["start_high"]) == (exons("chr1", 6)[2], first["start"])
    assert (first["end_low"], first["end_high"]) == (first["end"], exons("chr1", 8)[1])
    # A man's X is as expected of him.
    assert run.info["fitted"]["sex"] == "male"
    assert run.targets.filter(chrom="chrX")["log2_ratio"].median() == pytest.approx(0, abs=0.05)
    is_within = pl.col("log2_ratio").is_between("normal_low", "normal_high")
    assert 0.88 < run.targets.filter(pl.col("chrom") != "chrX").select(is_within.mean()).item() < 0.99


def test_an_event_does_not_run_on_into_the_next_gene(kit, panel):
    factor = np.where(np.arange(len(EXONS)) == 20, 0.76, 1)
    run = call_bulk(kit.sample(("chr1", 1, 10, 10), factor=factor), targets=EXONS, pon=panel, germline=True)
    assert trusted(run)[0] == (*exons("chr1", 10, 10), 1)


def test_poor_targets_are_listed_and_are_no_deletions(kit, tmp_path):
    kit.reads[[30, 31, 200]] = [0, 0.3, 8]
    build_panel(kit.normals(10), targets=EXONS).write(tmp_path / "pon.parquet")
    kit.sample().filter(pl.int_range(pl.len()) != 300).write_parquet(tmp_path / "sample.parquet")
    EXONS.write_csv(tmp_path / "kit.bed", separator="\t", include_header=False)
    options = ["--targets", "kit.bed", "--pon", "pon.parquet", "--germline", "--no-report"]
    said = depthcall("bulk", "sample.parquet", *options, "-o", "run", cwd=tmp_path).stdout
    run, poor = open_run(tmp_path / "run"), EXONS[[30, 31, 200, 300]]
    assert run.events.is_empty()
    assert run.targets.filter(~pl.col("is_callable"))[:, :4].equals(poor)
    assert pl.read_csv(tmp_path / "run/uncallable_targets.bed", separator="\t")[:, :4].rows() == poor.rows()
    assert "4 of 720 are too poor" in said


def test_a_noisy_sample_and_an_erratic_target_give_no_events(kit):
    def factor(spread):
        return kit.rng.lognormal(0, np.where(np.arange(len(EXONS)) % 60 == 5, 0.3, spread))

    panel = build_panel(
        kit.table(**{f"n{n}": kit.draw(factor=factor(0)) for n in range(20)}), targets=EXONS, sex="female"
    )
    for spread in (0, 0.15):
        assert (
            trusted(call_bulk(kit.sample(factor=factor(spread)), targets=EXONS, pon=panel, germline=True))
            == []
        )


def test_with_no_control_only_long_events_are_called_and_that_is_said(kit):
    run = call_bulk(Protocol(EDGES, spread=0.25).sample(("chr2", 1)), targets=EXONS, germline=True)
    assert trusted(run) == [(*exons("chr2", 0, 80), 1)]
    assert any("--pon" in note for note in run.info["notes"])


def test_a_panel_that_predicts_nothing_is_warned_of_and_gives_no_events(panel, caplog):
    run = call_bulk(Protocol(EDGES, seed=9, spread=0.25).sample(), targets=EXONS, pon=panel, germline=True)
    assert (trusted(run), "predicts little" in caplog.text) == ([], True)


def test_a_batch_is_its_own_panel(kit):
    batch = kit.table(**{f"s{n}": kit.draw((f"chr{n + 1}", 1, 10, 2)) for n in range(8)})
    run = call_bulk(batch, sample="s2", targets=EXONS, pon=build_panel(batch, targets=EXONS), germline=True)
    assert trusted(run) == [(*exons("chr3", 10, 2), 1)]


@pytest.mark.parametrize("control", ["pon", "normal"])
def test_a_tumour_has_its_purity_and_focal_events_with_targets_and_other_bins_tied(control):
    between = genome_bins(dict.fromkeys(CHROMS, 40 * MB), 200_000).filter(
        pl.col("start") % (10 * MB) != 5 * MB
    )
    kit = Protocol(pl.concat([EDGES, between]).sort("chrom", "start"), reads=800)
    is_target = (kit.bins["end"] - kit.bins["start"] == 150).to_numpy()

    def draw(*changes):
        mixed = 0.6 * kit.copies(*changes) / 2 + 0.4
        return kit.draw(factor=mixed * np.where(is_target, kit.rng.uniform(0.5, 2), 1))

    arms = [("chr1", 3), ("chr3", 1), ("chr5", 1, 0, 150)]
    tumour = kit.table(tumour=draw(*arms, ("chr6", 12, 30, 4), ("chr7", 0, 30, 3)))
    normals = kit.table(**{f"n{n}": draw() for n in range(8 if control == "pon" else 1)})
    given = build_panel(normals, targets=EXONS) if control == "pon" else normals
    run = call_bulk(tumour, targets=EXONS, **{control: given})
    assert run.info["fitted"]["tumour_fraction"] == pytest.approx(0.6, abs=0.02)
    *long, amplified, lost = (
        run.events.filter(pl.col("event_confidence") >= 10)
        .select("chrom", "start", "end", "copy_number")
        .rows()
    )
    assert [(chrom, copies) for chrom, _, _, copies in long] == [arm[:2] for arm in arms]
    assert amplified[:3] == exons("chr6", 5, 4)
    assert amplified[3] == pytest.approx(12, abs=1)
    assert lost == (*exons("chr7", 5, 3), 0)


def test_targeted_data_without_targets_is_refused(kit, panel):
    between = genome_bins(dict.fromkeys(CHROMS, 40 * MB), 20_000).filter(pl.col("start") % (10 * MB) > 6 * MB)
    mostly_off_target = Protocol(pl.concat([EDGES, between]).sort("chrom", "start")).sample()
    for sample in (kit.sample(), mostly_off_target):
        with pytest.raises(InputError, match="--targets"):
            call_bulk(sample)
        with pytest.raises(InputError, match="--targets"):
            build_panel(sample)
    with pytest.raises(InputError, match="--targets"):
        call_bulk(Protocol(genome_bins(dict.fromkeys(CHROMS, 40 * MB), MB)).sample(), pon=panel)


def test_a_bed_that_the_reads_do_not_fit_is_refused(kit):
    moved = EXONS.with_columns(pl.col("start", "end") + 1000)
    with pytest.raises(InputError, match="has data for only 0% of the targets"):
        call_bulk(kit.sample(), targets=moved)
    with pytest.raises(InputError, match="next to no reads on 50%"):
        call_bulk(kit.sample(factor=np.arange(len(EXONS)) % 2), targets=EXONS)
    whole = packed({"chr1": np.random.default_rng(0).poisson(30, 6 * MB)})
    with pytest.raises(InputError, match=r"only 1\.0 times as deep"):
        call_bulk(whole, targets=EXONS.head(20))


def test_a_panel_of_another_kit_is_refused(kit):
    other = pl.concat([EDGES.head(400), EDGES.tail(320).with_columns(pl.col("start", "end") + 1000)])
    with pytest.raises(InputError, match=r"another kit.*400 are in both"):
        call_bulk(kit.sample(), targets=EXONS, pon=build_panel(Protocol(other).normals(3), targets=other))
    genomes = Protocol(genome_bins(dict.fromkeys(CHROMS, 40 * MB), MB)).normals(3)
    with pytest.raises(InputError, match="made without --targets"):
        call_bulk(kit.sample(), targets=EXONS, pon=build_panel(genomes))


@pytest.mark.parametrize("option", [{"min_length": 1000}, {"search": "scan"}, {"as_published": True}])
def test_options_of_whole_genomes_are_refused(kit, option):
    with pytest.raises(UsageError, match="--targets"):
        call_bulk(kit.sample(), targets=EXONS, **option)


def test_capture_reads_give_a_deletion_of_one_exon_in_the_vcf(tmp_path):
    genome, rng = {"chr1": 400_000, "chr2": 300_000}, np.random.default_rng(3)
    targets = [(chrom, start, start + 120) for chrom in genome for start in range(20_000, 220_000, 5000)]
    efficiency, lost = rng.uniform(0.5, 1.5, len(targets)), 17
    efficiency[lost] = 1.8
    (tmp_path / "kit.bed").write_text("".join(f"{c}\t{a}\t{b}\tGENE\n" for c, a, b in targets))
    for number, name in enumerate(["n1", "n2", "n3", "n4", "case"]):
        counts = rng.poisson(
            150 * efficiency * np.where((np.arange(len(targets)) == lost) & (name == "case"), 0.5, 1)
        )
        reads = [
            Read(chrom, at)
            for (chrom, start, end), count in zip(targets, counts, strict=True)
            for at in rng.integers(start - 40, end - 10, count).tolist()
        ]
        write_reads(tmp_path / f"{name}.bam", reads + even_reads(2000, genome, seed=number), genome)
    depthcall(
        "pon",
        "n1.bam",
        "n2.bam",
        "n3.bam",
        "n4.bam",
        "--targets",
        "kit.bed",
        "-o",
        "pon.parquet",
        cwd=tmp_path,
    )
    options = ["--targets", "kit.bed", "--pon", "pon.parquet", "--germline"]
    depthcall("bulk", "case.bam", *options, "-o", "run", cwd=tmp_path)
    with pysam.VariantFile(tmp_path / "run/calls.vcf.gz") as vcf:
        (record,) = vcf
    assert (record.chrom, record.pos, record.stop, record.alts) == (*targets[lost], ("<DEL>",))
    assert (record.samples[0]["CN"], record.info["TARGETS"], list(record.filter)) == (1, 1, ["PASS"])
    assert record.qual >= 20

    # The normal is counted in the sample's bins.
    paired = call_bulk(
        tmp_path / "case.bam", normal=tmp_path / "n1.bam", targets=tmp_path / "kit.bed", germline=True
    )
    assert paired.targets["log2_ratio"].arg_min() == lost


def test_an_event_at_the_start_of_a_gene_does_not_take_the_gap_before_it(kit, panel):
    sample = kit.sample(("chr2", 1, 14, 3), ("chr2", 1, 20, 15))
    run = call_bulk(sample, targets=EXONS, pon=panel, germline=True)
    assert trusted(run) == [(*exons("chr2", 14, 3), 1), (*exons("chr2", 20, 15), 1)]
