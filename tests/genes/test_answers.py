"""Each gene's copy number and call, the labels of events, and places by name."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import UsageError, find_region
from depthcall.genes import table
from depthcall.genes.labels import with_labels
from support.karyotypes import GENES, MB, clonal_run, tumour

SPANS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 24), st.integers(1, 12)), min_size=1, max_size=6
)
TILES = st.lists(st.tuples(st.integers(1, 6), st.none() | st.integers(0, 3)), min_size=1, max_size=6)


def spans(rows):
    return pl.DataFrame([(c, s, s + size) for c, s, size in rows], ["chrom", "start", "end"], orient="row")


@settings(max_examples=40, deadline=None)
@given(SPANS, st.lists(TILES, min_size=1, max_size=3))
def test_genes_agree_with_a_count_of_each_base(places, profiles):
    genes, rows, bases = spans(places).with_columns(gene=pl.lit("g")), [], []
    for cell, tiles in enumerate(profiles):
        bases.append([])
        for size, copies in tiles:
            rows.append((cell, "a", len(bases[-1]), len(bases[-1]) + size, copies))
            bases[-1] += [(copies, size, len(rows))] * size
    schema = {
        "cell": pl.Int64,
        "chrom": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "copy_number": pl.Int32,
    }
    segments = pl.DataFrame(rows, schema, orient="row").with_columns(
        fractional_copy_number="copy_number",
        call="copy_number",
        minor_copy_number=pl.lit(None, pl.Int32),
        event_confidence=0,
        filter=pl.lit("PASS"),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_BATCH_ROWS", 4)
        found = table.gene_table(segments, genes, pl.Series("cell", range(len(profiles))))
    assert len(found) == len(genes) * len(profiles)
    for row in found.iter_rows(named=True):
        covered = bases[row["cell"]][row["start"] : row["end"]] if row["chrom"] == "a" else []
        called = [base for base in covered if base[0] is not None]
        if not called:
            assert row["copy_number"] is None
            continue
        copies = [base[0] for base in called]
        main = max(called, key=called.count)[0]
        assert (row["copy_number"], row["min_copy_number"], row["max_copy_number"]) == (
            main,
            min(copies),
            max(copies),
        )
        assert row["fractional_copy_number"] == pytest.approx(sum(copies) / len(copies), abs=1e-3)
        assert (row["call"], row["is_cut"]) == (0 if 0 in copies else main, len(set(copies)) > 1)


@settings(max_examples=30, deadline=None)
@given(SPANS, SPANS)
def test_regions_list_the_genes_that_they_touch(places, regions):
    genes = spans(places).sort("chrom", "start").with_columns(gene=pl.int_range(pl.len()).cast(pl.String))
    contigs = pl.DataFrame({"chrom": ["a", "b"], "length": 40})
    for chrom, start, end, _, listed in with_labels(spans(regions), contigs, genes).rows():
        assert listed == [name for c, s, e, name in genes.rows() if c == chrom and s < end and e > start]


@pytest.mark.parametrize(
    ("ploidy", "calls"),
    [(2, "deletion loss neutral gain gain amplification"), (4, "deletion loss loss loss neutral gain")],
)
def test_calls_are_relative_to_the_ploidy(ploidy, calls):
    runs = (tumour("a", ("chr8", 100 * MB, 140 * MB, copies), copies=ploidy) for copies in range(6))
    assert [run.genes(GENES, only="myc")["call"].item() for run in runs] == calls.split()


@pytest.mark.parametrize(("sex", "calls"), [("male", ["neutral", "neutral"]), ("female", ["neutral", None])])
def test_the_sex_chromosomes_are_no_event(sex, calls):
    assert tumour("a", copies=4, sex=sex).genes(GENES, only=["AR", "SRY"])["call"].to_list() == calls


def test_a_deleted_exon_deletes_its_gene_and_the_event_names_it():
    run = tumour("a", ("chr10", 87_940_000, 87_952_000, 0, {"event_confidence": 70})).with_genes(GENES)
    columns = ("copy_number", "min_copy_number", "call", "event_confidence", "is_cut")
    assert run.genes(only="PTEN").select(columns).rows() == [(2, 0, "deletion", 70, True)]
    assert run.events.select("cytobands", "genes").rows() == [("10q23.31", "PTEN")]


def test_a_clone_has_the_share_of_its_cells_with_its_call():
    lost = [("chr9", 20 * MB, 25 * MB, 0)]
    run = clonal_run([lost, []], [("s", 1), ("s", 1), ("s", 1), ("s", 1, []), ("s", 2)]).with_genes(GENES)
    found = run.genes(only="CDKN2A", by="clones").select("clone", "call", "cells", "share_of_cells")
    assert found.rows() == [(1, "deletion", 4, 0.75), (2, "neutral", 1, 1.0)]
    assert run.genes(only="CDKN2A")["copy_number"].to_list() == [0, 0, 0, 2, 2]
    assert run.genes(only="SRY")["call"].is_null().all()


def test_a_request_that_cannot_be_met_says_why(monkeypatch):
    run = tumour("a")
    for options, message in [
        ({}, "has no genes"),
        ({"genes": GENES, "only": "CDKN2"}, 'nearest names are "CDKN2A"'),
        ({"genes": GENES, "by": "clones"}, "no cells or clones"),
    ]:
        with pytest.raises(UsageError, match=message):
            run.genes(**options)
    monkeypatch.setattr(table, "MAX_ROWS", 4)
    with pytest.raises(UsageError, match="limit of 4 rows"):
        run.genes(GENES)


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("9", ("chr9", 0, 138_394_717)),
        ("chr9:1,001-2,000", ("chr9", 1000, 2000)),
        ("9:500000", ("chr9", 0, 1_500_000)),
        (" cdkn2a", ("chr9", 20_967_000, 22_996_000)),
        ("9p21.3", ("chr9", 19_900_000, 25_600_000)),
        ("chr9p21", ("chr9", 19_900_000, 33_200_000)),
        ("9p21.3-p21.2", ("chr9", 19_900_000, 28_000_000)),
        ("9p", ("chr9", 0, 43_000_000)),
    ],
)
def test_a_place_is_found_by_any_name(text, region):
    assert find_region(text, tumour("a").contigs, GENES) == region


@pytest.mark.parametrize(
    ("text", "message"),
    [("9p99", "is no contig"), ("chr9:9-1", "holds no data"), ("MYC", "2 genes are named")],
)
def test_a_name_of_no_one_place_is_refused(text, message):
    genes = pl.concat([GENES, GENES.head(1).with_columns(chrom=pl.lit("chr1"))])
    with pytest.raises(UsageError, match=message):
        find_region(text, tumour("a").contigs, genes)
