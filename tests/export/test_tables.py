"""The exports that are tables: bed, seg, cnbins and medicc2."""

import gzip
import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthcall import InputError, _core, copy_number_matrix, corrected_counts, export_run
from depthcall.export import bins
from depthcall.export.text import inert
from support.made_runs import bulk_run_of, segment
from support.runs import BIN_SIZE, EMPTY_CELL, ODD_NAMES, bulk_run, cell_run, one_cell_run, with_haplotypes


@pytest.fixture
def exported(tmp_path):
    def read(run, format, name="table.tsv", **options):
        export_run(run, format, tmp_path / name, force=True, **options)
        table = pd.read_csv(tmp_path / name, sep="\t" if "tsv" in name else ",", na_values=".")
        return pl.DataFrame(table.to_dict("list"), strict=False).fill_nan(None)

    return read


def renamed_contigs(run, names):
    tables = {name: getattr(run, name) for name in ("contigs", "segments", "clones", "bins")}
    return replace(
        run, **{k: table.with_columns(pl.col("chrom").replace(names)) for k, table in tables.items()}
    )


def test_bed_shows_every_segment_with_its_call(exported):
    rows = [segment("1", 10 * n, 10 * n + 10, copies) for n, copies in enumerate([2, None, 0, 5])]
    table = exported(bulk_run_of(*rows, segment("Y", 0, 10, 0, baseline=0)), "bed")
    assert table["call"].to_list() == ["neutral", "no_call", "loss", "gain", "neutral"]
    assert table["copy_number"].to_list() == [2, None, 0, 5, 0]


def test_bed_of_cells_is_sorted_so_that_tabix_finds_each_cell(tmp_path, capfd):
    run = cell_run()
    export_run(run, "bed", tmp_path / "cells.bed.gz")
    with pysam.TabixFile(str(tmp_path / "cells.bed.gz"), encoding="utf-8") as file:
        rows = [row.split("\t") for row in file.fetch("chr2", 5_000_000, 5_000_001)]
    found = {row[5]: row[3] for row in rows}
    there = run.segments.filter(pl.col("start") <= 5_000_000, pl.col("end") > 5_000_000, chrom="chr2")
    assert len(found) == len(run.cells)
    assert found["cell20"] == str(there.filter(cell="cell20")["copy_number"].item())
    assert found[EMPTY_CELL] == "."
    assert not capfd.readouterr().err


def test_clones_can_stand_for_the_cells(exported):
    clones = cell_run().clones
    assert exported(cell_run(), "bed", by="clones")["clone"].n_unique() == clones["clone"].n_unique() > 1
    assert exported(cell_run(), "seg", by="clones")["ID"].to_list() == [f"clone{n}" for n in clones["clone"]]
    with pytest.raises(InputError, match="no clones"):
        exported(replace(cell_run(), clones=clones.clear()), "seg", by="clones")


def test_seg_has_log2_ratios_to_the_median_on_1_based_positions(exported):
    rows = [segment("1", 100 * n, 100 * n + 100, copies) for n, copies in enumerate([4, 8, 4, 0, None, 2, 4])]
    table = exported(bulk_run_of(*rows, segment("Y", 0, 900, 0, baseline=0)), "seg")
    assert table.columns == ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    assert table.row(1) == ("tumour", "1", 101, 200, 100, 1)
    assert table["seg.mean"].to_list() == [0, 1, 0, -8, None, -1, 0, None]


def test_a_subclone_and_the_scores_show_in_the_seg_and_the_bed(exported):
    scores = {
        "event_confidence": 45,
        "filter": "PASS",
        "copy_number_low": 1,
        "copy_number_high": 2,
        "targets": 7,
    }
    subclone = segment("1", 90, 99, 2, is_subclonal=True, fractional_copy_number=1.6, **scores)
    run = bulk_run_of(segment("1", 0, 90, 2, **scores), subclone)
    assert exported(run, "seg").row(1)[-2:] == (7, round(np.log2(0.8), 4))
    assert exported(run, "bed").row(1, named=True).items() >= (scores | {"call": "loss"}).items()


def test_a_last_bin_that_hangs_over_ends_with_its_contig(exported):
    run = replace(cell_run(), contigs=cell_run().contigs.with_columns(pl.col("length") - 7))
    ends = exported(run, "bed").group_by("#chrom", maintain_order=True).agg(pl.col("end").max())
    assert ends.rows() == run.contigs.select("chrom", "length").rows()


def test_seg_with_only_gains_has_a_negative_value_so_that_igv_reads_logs(exported):
    values = exported(bulk_run_of(segment("1", 0, 90, 3), segment("1", 90, 99, 6)), "seg")["seg.mean"]
    assert -0.001 < values[0] < 0
    assert values[1] == 1


def test_cnbins_has_each_called_cell_in_each_usable_bin(exported):
    run = cell_run()
    table = exported(run, "cnbins", "bins.csv")
    assert table.columns == ["chr", "start", "end", "cell_id", "state", "copy"]
    assert set(table["chr"]) == {1, 2, 3, 4}
    assert set(table["start"] % BIN_SIZE) == {1}
    assert set(table["end"] - table["start"]) == {BIN_SIZE - 1}
    assert table["cell_id"].n_unique() == len(run.cells) - 1
    own, is_usable = table.filter(cell_id="cell20"), run.bins["is_usable"].to_numpy()
    assert (
        own["state"].to_list()
        == copy_number_matrix(run.segments, run.bins, ["cell20"])[0, is_usable].tolist()
    )
    np.testing.assert_allclose(own["copy"], corrected_counts(run, [19])[0, is_usable], atol=1e-3)


def test_cnbins_in_wider_bins_averages_the_narrow_ones(exported):
    narrow, wide = (exported(one_cell_run(), "cnbins", bin_size=size) for size in (None, 500_000))
    assert set(wide["end"] - wide["start"]) == {499_999}
    means = narrow.group_by("chr", pl.col("start") // 500_000, maintain_order=True).agg(pl.col("copy").mean())
    np.testing.assert_allclose(wide["copy"], means["copy"], atol=2e-3)
    assert (wide["state"] - wide["copy"]).abs().median() < 0.3


@pytest.mark.parametrize("by", ["clones", "cells"])
def test_medicc2_samples_share_their_segments_and_have_no_gaps_in_their_calls(exported, by):
    run = replace(cell_run(), cells=cell_run().cells.with_columns(is_normal=False))
    table = exported(run, "medicc2", by=by)
    assert table.columns == ["sample_id", "chrom", "start", "end", "cn"]
    samples = table.partition_by("sample_id")
    assert len(samples) == (
        run.clones["clone"].n_unique() if by == "clones" else (~run.cells["is_noisy"]).sum()
    )
    assert all(own[:, 1:4].equals(samples[0][:, 1:4]) for own in samples)
    name, truth = (
        ("clone2", run.clones.filter(clone=2))
        if by == "clones"
        else ("cell20", run.segments.filter(cell="cell20"))
    )
    own = table.filter(sample_id=name).join(truth.drop_nulls("copy_number"), on="chrom")
    inside = own.filter(pl.col("start") >= pl.col("start_right"), pl.col("end") <= pl.col("end_right"))
    assert len(inside) == len(samples[0])
    assert (inside["cn"] == inside["copy_number"]).all()
    assert (inside["end"] - inside["start"]).sum() > 0.95 * run.contigs["length"].sum()


@pytest.mark.parametrize(
    ("names", "written"),
    [
        (["chr1", "chrX", "chrY", "scaffold_7"], ["chr1", "chrX", "scaffold_7"]),
        (["LG1", "LG2", "X", "Y"], ["LG1", "LG2", "X"]),
        (["2L", "2R", "X", "4"], ["chr1", "chr2", "chrX", "chr3"]),
        (["1A", "1B", "1D", "2A"], ["chr1", "chr2", "chr3", "chr4"]),
        (["IX", "X", "XI", "XII"], ["chr1", "chr2", "chr3", "chr4"]),
    ],
)
def test_medicc2_has_every_chromosome_but_y_under_a_name_that_it_keeps_apart(exported, names, written):
    run = renamed_contigs(cell_run(), dict(zip(cell_run().contigs["chrom"], names, strict=True)))
    table = exported(run, "medicc2")
    assert table["chrom"].unique(maintain_order=True).to_list() == written
    if not set(written) <= set(names):
        assert table["contig"].unique(maintain_order=True).to_list() == names


@pytest.mark.parametrize("by", ["clones", "cells"])
def test_medicc2_leaves_out_normal_cells_and_their_clone(exported, by):
    run = cell_run()
    clones = pl.concat([run.clones, run.clones.filter(clone=1).with_columns(pl.col("clone") + 98)])
    is_normal = pl.col("cell").is_in(["cell20", "cell21"])
    cells = run.cells.with_columns(is_normal=is_normal, clone=pl.when(is_normal).then(99).otherwise("clone"))
    names = set(exported(replace(run, cells=cells, clones=clones), "medicc2", by=by)["sample_id"])
    assert len(names) > 1
    assert not names & {"clone99", "cell20", "cell21"}


def test_haplotypes_reach_medicc2_and_the_bed_where_every_sample_has_them(exported, caplog):
    run = with_haplotypes(cell_run(), unphased="chr2")
    table = exported(run, "medicc2")
    assert set(table["chrom"]) == {"chr1", "chr3", "chr4"}
    assert "of the called bases" in caplog.text
    assert table.filter(pl.col("cn_b") != pl.col("cn") // 3).is_empty()
    assert (table["cn_a"] + table["cn_b"]).equals(table["cn"])
    assert exported(run, "bed").columns[-2:] == ["a_copy_number", "b_copy_number"]


def test_medicc2_refuses_one_sample(exported):
    with pytest.raises(InputError, match="two samples or more"):
        exported(one_cell_run(), "medicc2", by="cells")


@pytest.mark.parametrize(
    ("format", "column", "options"),
    [
        ("bed", "cell", {}),
        ("seg", "ID", {}),
        ("cnbins", "cell_id", {}),
        ("medicc2", "sample_id", {"by": "cells"}),
    ],
)
def test_odd_names_stay_text(exported, format, column, options):
    run = replace(cell_run(), cells=cell_run().cells.with_columns(is_normal=False, is_noisy=False))
    run = replace(run, segments=run.segments.filter(pl.col("cell") != EMPTY_CELL))
    names = set(exported(run, format, **options)[column])
    assert names >= set(ODD_NAMES) - {"=1+1"} | {"'=1+1"}
    assert "=1+1" not in names


def test_inert_names_stay_distinct_and_on_one_line():
    names = pl.Series(["=a", "'=a", '"=a"', "+a", "-a", "@a", "#a", "a=b", "a\t=b", "\r=a"])
    expected = ["'=a", "''=a", '\'"=a"', "'+a", "'-a", "'@a", "'#a", "a=b", r"a\t=b", r"\r=a"]
    assert pl.select(inert(pl.lit(names))).to_series().to_list() == expected


@pytest.mark.parametrize(("format", "options"), [("cnbins", {}), ("medicc2", {"by": "cells"}), ("seg", {})])
def test_a_table_gzipped_in_many_batches_is_the_plain_one(tmp_path, monkeypatch, format, options):
    export_run(cell_run(), format, tmp_path / "a.txt", **options)
    monkeypatch.setattr(bins, "_BATCH_VALUES", 100_000 if format == "cnbins" else 5000)
    export_run(cell_run(), format, tmp_path / "a.txt.gz", **options)
    assert gzip.decompress((tmp_path / "a.txt.gz").read_bytes()) == (tmp_path / "a.txt").read_bytes()


def test_seg_of_a_called_run_has_a_row_for_each_segment(exported):
    assert exported(bulk_run(), "seg")["loc.end"].to_list() == bulk_run().segments["end"].to_list()


def test_cnbins_has_the_states_that_signals_draws(exported):
    run = replace(one_cell_run(), segments=one_cell_run().segments.drop_nulls("copy_number"))
    a, b = (
        pl.Series([*copies, *[1] * (len(run.segments) - 4)], dtype=pl.Int32)
        for copies in ([1, 0, 3, 0], [2, 2, 2, 0])
    )
    is_phased = pl.int_range(pl.len()) < 4
    segments = run.segments.with_columns(
        copy_number=a + b, a_copy_number=pl.when(is_phased).then(a), b_copy_number=pl.when(is_phased).then(b)
    )
    table = exported(replace(run, segments=segments), "cnbins").drop("chr", "start", "end", "cell_id", "copy")
    assert table.columns[-8:] == [
        "A",
        "B",
        "state_AS_phased",
        "state_AS",
        "LOH",
        "phase",
        "state_phase",
        "state_BAF",
    ]
    assert table.drop_nulls().unique(maintain_order=True).rows() == [
        (3, 1, 2, "1|2", "2|1", "NO", "B", "B-Gained", 0.7),
        (2, 0, 2, "0|2", "2|0", "LOH", "B", "B-Hom", 1),
        (5, 3, 2, "3|2", "5", "NO", "A", "A-Gained", 0.4),
        (0, 0, 0, "0|0", "0|0", "LOH", "Balanced", "Balanced", 0.5),
    ]


def test_cnbins_has_the_allele_fraction_around_each_bin(exported):
    rows = [("cell20", "chr2", 0, 10**6, 3, 1), ("cell20", "chr2", 10**6, 2 * 10**6, 0, 0)]
    alleles = pl.DataFrame(rows, ["cell", "chrom", "start", "end", "a_count", "b_count"], orient="row")
    table = exported(replace(cell_run(), alleles=alleles), "cnbins", bin_size=500_000).drop_nulls("BAF")
    assert table.select("cell_id", "chr", "end", "BAF").rows() == [
        ("cell20", 2, end, 0.25) for end in (500_000, 10**6)
    ]


def test_cnbins_has_no_state_where_a_cell_has_no_segment(exported):
    run = one_cell_run()
    table = exported(replace(run, segments=run.segments.filter(chrom="chr2")), "cnbins")
    assert table["state"].is_null().equals(table["chr"] != 2)


@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32) | st.just(np.nan), min_size=1), st.booleans())
def test_rows_of_bins_spell_each_value_to_three_decimals(values, is_gzipped):
    rows = _core.BinRows([f"bin{number}" for number in range(len(values))], ",", is_gzipped)
    text = rows.spell([(1, ",a", "\n"), (len(values), ",b", "\n")], np.array([values], np.float32))
    lines = (gzip.decompress(text) if is_gzipped else text).decode().splitlines()
    for number, (line, value) in enumerate(zip(lines, values, strict=True)):
        place, label, spelt = line.split(",")
        assert (place, label) == (f"bin{number}", "b" if number else "a")
        assert re.fullmatch(r"NA|-?\d+\.\d(\d?[1-9])?", spelt)
        assert spelt == "NA" if np.isnan(value) else abs(Decimal(spelt) - Decimal(value)) <= Decimal("0.0005")
