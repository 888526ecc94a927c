"""A panel holds what normals share, and none of what one of them has alone."""

import json

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, build_panel, call_bulk, open_panel
from depthcall.normals import gathering
from support.bulk import packed, pile_reads
from support.normals import Protocol, genome_bins, trusted
from support.running import depthcall

MB, SIZE = 1_000_000, 100_000
LENGTHS = {**{f"chr{n}": 40 * MB for n in range(1, 9)}, "chrX": 30 * MB, "chrY": 10 * MB}
BINS = genome_bins(LENGTHS, SIZE)


@pytest.fixture
def protocol():
    return Protocol(BINS)


def mean_error(panel, protocol, rows):
    """The panel's mean over the true one at `rows`, where the rest of the genome has 1."""
    ratio = panel.bins["mean"].to_numpy() / protocol.reads
    return np.median(ratio[rows]) / np.nanmedian(ratio)


def scatter(run):
    return run.depth.filter(pl.col("chrom").is_in(["chr1", "chr2", "chr3"]))["log2_ratio"].std()


def test_a_panel_leaves_only_sampling_noise_and_a_true_event(protocol, tmp_path):
    protocol.normals(16).write_parquet(tmp_path / "normals.parquet")
    sample = protocol.sample(("chr5", 3, 100, 30))
    said = depthcall("pon", tmp_path / "normals.parquet", "-o", tmp_path / "pon.parquet").stdout
    assert "16 normals (8 female, 8 male) in 3,600 bins" in said
    run = call_bulk(sample, pon=tmp_path / "pon.parquet")
    assert trusted(run) == [("chr5", 10 * MB, 13 * MB, 3)]
    assert (
        scatter(run) < 1.25 * np.median(sample["sample"]) ** -0.5 / np.log(2) < scatter(call_bulk(sample)) / 2
    )
    assert run.info["fitted"]["panel_share"] == pytest.approx(1, abs=0.1)


def test_a_panel_of_another_protocol_does_no_harm(protocol, caplog):
    foreign = build_panel(Protocol(BINS, seed=5, spread=0.3).normals(12))
    sample = Protocol(BINS, spread=0.01).sample(("chr5", 3))
    with caplog.at_level("INFO"):
        run = call_bulk(sample, pon=foreign)
    assert trusted(run) == [("chr5", 0, 40 * MB, 3)]
    assert scatter(run) < 1.03 * scatter(call_bulk(sample))
    assert "predicts little" in caplog.text


def test_another_batchs_waves_over_whole_chromosomes_are_not_passed_on(protocol):
    own = np.repeat(np.tile([1.04, 0.96], 5), BINS["chrom"].rle().struct["len"])
    panel = build_panel(protocol.table(**{f"n{n}": protocol.draw(factor=own) for n in range(12)}))
    levels = call_bulk(protocol.sample(), pon=panel).depth.group_by("chrom").agg(pl.col("log2_ratio").mean())
    assert levels["log2_ratio"].std() < 0.5 * np.log2(1.04)


def test_two_batches_both_count(protocol):
    other = np.exp(0.5 * protocol.rng.normal(size=len(BINS)))
    panel = build_panel(protocol.normals(9, **{f"b{n}": protocol.draw(factor=other) for n in range(6)}))
    assert len(panel.names) == 15
    assert panel.bins["is_variable"].mean() < 0.01
    plain = scatter(call_bulk(protocol.sample(), pon=panel))
    assert scatter(call_bulk(protocol.sample(factor=other), pon=panel)) < 1.3 * plain < 0.13


def test_odd_normals_are_left_out_with_the_reason(protocol, caplog):
    odd = {
        "trisomy": protocol.draw(("chr7", 3)),
        "tumour": protocol.draw(*((f"chr{n}", 2 + (-1) ** n * 0.15) for n in range(1, 9))),
        "shallow": protocol.draw(factor=0.01),
        "empty": protocol.draw(factor=0),
    }
    panel = build_panel(protocol.normals(12, carrier=protocol.draw(("chr2", 1, 50, 10)), **odd))
    reasons = dict(panel.normals.drop_nulls("left_out")["name", "left_out"].rows())
    assert list(reasons) == list(odd)
    for name, word in zip(odd, ['"chr7"', "uneven", "noisy", "no reads"], strict=True):
        assert word in reasons[name]
        assert f'left out "{name}": {reasons[name]}' in caplog.text
    assert float(reasons["trisomy"].split()[-5]) == pytest.approx(1.5, abs=0.1)
    assert mean_error(panel, protocol, slice(450, 460)) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("sexes", [("female", "male"), ("male",), ("female",)])
@pytest.mark.parametrize("sex", ["female", "male"])
def test_x_and_y_follow_each_normals_sex(protocol, sexes, sex):
    columns = {f"n{n}": protocol.draw(sex=sexes[n % len(sexes)]) for n in range(8)}
    panel = build_panel(protocol.table(**columns))
    assert panel.normals["sex"].to_list() == list(sexes) * (8 // len(sexes))
    assert mean_error(panel, protocol, BINS["chrom"] == "chrX") == pytest.approx(1, abs=0.04)
    run = call_bulk(protocol.sample(sex=sex), pon=panel)
    assert run.info["fitted"]["sex"] == sex
    assert [event for event in trusted(run) if "male" in sexes or event[0] != "chrY"] == []


@pytest.mark.parametrize(
    "copies",
    [[0] * 10 + [1] * 8 + [2] * 2, [1] * 12 + [2] * 8, [2] * 8 + [3] * 9 + [4] * 3, [0] * 12 + [2] * 8],
)
def test_a_common_variant_does_not_become_the_norm(copies):
    protocol = Protocol(BINS, spread=0.05)
    columns = {f"n{n}": protocol.draw(("chr2", count, 50, 6)) for n, count in enumerate(copies)}
    panel = build_panel(protocol.table(**columns))
    assert mean_error(panel, protocol, slice(450, 456)) == pytest.approx(1, abs=0.06)
    assert panel.bins["is_variable"].arg_true().to_list() == list(range(450, 456))
    assert call_bulk(protocol.sample(), pon=panel).events.is_empty()


def test_an_erratic_bin_has_a_variance_of_its_own(protocol):
    def erratic():
        return np.where(np.arange(len(BINS)) % 100 == 7, protocol.rng.lognormal(0, 0.2, len(BINS)), 1)

    panel = build_panel(protocol.table(**{f"n{n}": protocol.draw(factor=erratic()) for n in range(24)}))
    variance = panel.bins["variance"].to_numpy()[:3200]
    assert np.median(variance[7::100]) == pytest.approx(0.04, rel=0.35)
    assert np.median(variance) < 0.001


def test_a_sample_in_its_own_panel_is_left_out_of_it(protocol):
    batch = protocol.normals(6, carrier=protocol.draw(("chr3", 1, 10, 8)))
    own = call_bulk(batch, sample="carrier", pon=build_panel(batch))
    without = call_bulk(batch, sample="carrier", pon=build_panel(batch.drop("carrier")))
    assert own.segments.equals(without.segments)
    assert trusted(own) == [("chr3", MB, 1_800_000, 1)]


def test_a_panel_is_refitted_on_wider_bins_and_laid_on_finer_ones(protocol):
    normals, sample = protocol.normals(8), protocol.sample(("chr4", 1, 100, 50))
    wide = sample.group_by("chrom", pl.col("start") // (5 * SIZE) * 5 * SIZE, maintain_order=True).agg(
        pl.col("end").max(), pl.col("gc", "mappability").mean(), pl.col("sample").sum()
    )
    refitted = call_bulk(wide, pon=build_panel(normals))
    direct = call_bulk(wide, pon=build_panel(normals, bin_size="500kb"))
    assert refitted.depth["log2_ratio"].to_numpy() == pytest.approx(
        direct.depth["log2_ratio"], abs=1e-3, nan_ok=True
    )
    assert trusted(refitted) == [("chr4", 10 * MB, 15 * MB, 1)]
    assert scatter(call_bulk(sample, pon=build_panel(normals, bin_size="200kb"))) < 0.85 * scatter(
        call_bulk(sample)
    )


def test_bins_that_cut_across_the_panels_are_refused(protocol):
    sample = Protocol(genome_bins(LENGTHS, 250_000)).sample()
    with pytest.raises(InputError, match=r"other bins.*chr1:0-250000"):
        call_bulk(sample, pon=build_panel(protocol.normals(4)))
    with pytest.raises(InputError, match="other bins"):
        build_panel([protocol.sample(), sample])


def test_a_panel_of_another_build_is_refused():
    def counted(shortfall):
        end = pl.min_horizontal("end", pl.col("end").max().over("chrom") - shortfall)
        return Protocol(BINS.with_columns(end=end))

    with pytest.raises(InputError, match="different builds"):
        call_bulk(counted(30_000).sample(), pon=build_panel(counted(50_000).normals(4)))


def test_normals_in_files_of_depth_may_lack_y_and_name_contigs_otherwise(protocol, tmp_path):
    for number, sex in enumerate(["female", "male", "male", "female"]):
        rows = BINS.with_columns(depth=protocol.draw(sex=sex) / 7).filter(pl.col("depth") > 0)
        rows = rows.with_columns(pl.col("chrom").str.strip_prefix("chr" * (number == 2)))
        rows.write_csv(tmp_path / f"n{number}.bed", separator="\t", include_header=False)
    panel = build_panel(sorted(tmp_path.glob("*.bed")))
    assert panel.normals.rows() == [
        ("n0", "female", None),
        ("n1", "male", None),
        ("n2", "male", None),
        ("n3", "female", None),
    ]
    assert mean_error(panel, protocol, BINS["chrom"] == "chrY") == pytest.approx(1, abs=0.05)


def test_depth_by_base_keeps_its_exact_breakpoints_with_a_panel():
    rng = np.random.default_rng(1)
    bias = np.interp(np.arange(MB), np.linspace(0, MB, 40), rng.uniform(0.5, 1, 40))
    normals = [packed({"a": pile_reads([(MB, 2)], rng, depth=40, bias=bias)}) for _ in range(4)]
    depth = packed({"a": pile_reads([(400_123, 2), (50_000, 1), (549_877, 2)], rng, depth=80, bias=bias)})
    assert trusted(call_bulk(depth, pon=build_panel(normals))) == [("a", 400_123, 450_123, 1)]


def test_a_file_opens_as_it_was_written_and_others_are_refused(protocol, tmp_path):
    panel, path = build_panel(protocol.normals(6)), tmp_path / "pon.parquet"
    panel.write(path)
    opened = open_panel(path)
    assert opened.bins.equals(panel.bins)
    assert np.array_equal(opened.components, panel.components)
    assert np.array_equal(opened.reads(), panel.reads())

    stored, table = json.loads(pl.read_parquet_metadata(path)["depthcall_panel"]), pl.read_parquet(path)
    for content, metadata, message in [
        (table, stored | {"format_version": 2}, "format 2"),
        (table.drop("variance"), stored, "damaged"),
        (table.clear(), stored, "damaged"),
        (table.with_columns(pl.col("mean").reverse()), stored, "damaged"),
        (table.cast({"is_target": pl.Float64}), stored, "damaged"),
        (table, stored | {"probes": 1}, "damaged"),
        (table, stored | {"components": 2**70}, "damaged"),
        (table, None, "not a panel"),
    ]:
        content.write_parquet(path, metadata=metadata and {"depthcall_panel": json.dumps(metadata)})
        with pytest.raises(InputError, match=message):
            open_panel(path)
    table.with_columns(pl.col("reads_1") + 1).write_parquet(
        path, metadata={"depthcall_panel": json.dumps(stored)}
    )
    with pytest.raises(InputError, match="damaged"):
        open_panel(path).reads()


def test_what_cannot_make_a_panel_is_refused(protocol, monkeypatch):
    with pytest.raises(UsageError, match="no normal"):
        build_panel([])
    with pytest.raises(InputError, match="no reads"):
        build_panel(protocol.table(a=0, b=0))
    monkeypatch.setattr(gathering, "MAX_VALUES", 10_000)
    with pytest.raises(InputError, match="--bin-size"):
        build_panel(protocol.normals(3))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_normals_already_help(protocol, count):
    sample = protocol.sample()
    assert scatter(call_bulk(sample, pon=build_panel(protocol.normals(count)))) < 0.7 * scatter(
        call_bulk(sample)
    )


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_a_fault_in_a_table_of_normals_is_warned_of_once(protocol, tmp_path, caplog, write):
    normals = protocol.normals(3)
    write(normals.with_columns(normals["gc"].scatter(5, 1.5)), tmp_path / "normals")
    build_panel(tmp_path / "normals")
    assert caplog.text.count("a gc above 1") == 1


def test_a_pile_up_in_the_normals_does_not_move_its_chromosome(protocol):
    pile = np.where(np.arange(len(BINS)) == 500, 300, 1)
    panel = build_panel(protocol.table(**{f"n{n}": protocol.draw(factor=pile) for n in range(12)}))
    changes = [("chr1", 1, 300, 100), ("chr3", 1, 0, 100), ("chr5", 3), ("chr7", 1)]
    run = call_bulk(protocol.sample(*changes, factor=pile), pon=panel, germline=True)
    levels = dict(run.depth.group_by("chrom").agg(pl.col("log2_ratio").median()).rows())
    assert levels["chr2"] == pytest.approx(levels["chr4"], abs=0.015)
