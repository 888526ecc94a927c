"""Counts from frames, Parquet, text and WIG, and how they are reshaped and written."""

import gzip
import tempfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, load_counts, merge_counts, read_counts, rebin
from depthcall.inputs.counts import parquet as counts_file
from depthcall.inputs.counts import spool
from depthcall.inputs.counts.matrix import make_counts
from depthcall.inputs.tables import table
from depthcall.inputs.tables import text as text_tables

TABLE = pl.DataFrame(
    {
        "chrom": ["2"] * 4 + ["1"] * 2,
        "start": [0, 50_000, 100_000, 150_000, 0, 50_000],
        "end": [50_000, 100_000, 150_000, 170_000, 50_000, 100_000],
        "gc": [0.5, 0.25, None, 0.75, 0.5, 0.5],
        "mappability": [1.0, 0.5, 1.0, 1.0, 1.0, 1.0],
        "n_fraction": 0.0,
        "a b": [1, 2, 0, 255, 256, 70_000],
        "7": [0.5, 1, 0, 2, 3, 4.25],
    },
    strict=False,
)
LONG = TABLE.unpivot(["a b", "7"], index=TABLE.columns[:6], variable_name="cell_id", value_name="reads")
LONG = LONG.with_columns(pl.col("start") + 1, valid=True).rename({"chrom": "chr", "mappability": "map"})


def assert_clean(counts):
    assert counts.table.columns == TABLE.columns
    assert counts.table.rows() == TABLE.rows()


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "counts [*].txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_counts(path, **options)

    return load


def as_r_writes(separator):
    rows = TABLE.with_row_index().write_csv(separator=separator, null_value="NA", quote_style="non_numeric")
    return rows.replace(f'"index"{separator}', "").replace("100000", "1e+05")


FORMS = {
    "csv": TABLE.write_csv(),
    "tsv": TABLE.write_csv(separator="\t"),
    "gzip": gzip.compress(TABLE.write_csv().encode()),
    "bed header": "#" + TABLE.write_csv(separator="\t"),
    "windows": "\ufeff" + TABLE.write_csv(line_terminator="\r\n"),
    "old mac": TABLE.write_csv(line_terminator="\r"),
    "german excel": "sep=;\n" + TABLE.write_csv(separator=";", decimal_comma=True),
    "title, blank rows and columns": "Run 12, counts\n,,,\n"
    + TABLE.write_csv().replace("\n", ",,\n\n")
    + ",,,\n",
    "comments": "# chrom is the contig\n" + TABLE.write_csv() + "# the end\n",
    "padded": TABLE.write_csv().replace(",", " , "),
    "thousands": TABLE.write_csv(separator="\t").replace("150000", "150,000"),
    "other names": TABLE.rename({"chrom": "Seqnames", "start": "START", "gc": "GC content"}).write_csv(),
    "pandas": TABLE.with_row_index("").write_csv(),
    "R write.table": as_r_writes(" "),
    "R tabs": as_r_writes("\t"),
    "GRanges": TABLE.with_columns(pl.col("start") + 1, width=5, strand=pl.lit("*")).write_csv(),
    "closed from 0": TABLE.with_columns(pl.col("end") - 1).write_csv(),
    "labels": TABLE.with_columns(band=pl.lit("p11.2")).write_csv(),
    "unsorted": TABLE[[3, 5, 0, 4, 2, 1]].write_csv(),
    "no counts in unusable bins": TABLE.with_columns(pl.col("a b", "7").replace(0, None)).write_csv(
        null_value="NA"
    ),
    "HMMcopy": LONG.write_csv(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("batch", [1 << 24, 120])
def test_text_as_people_save_it_gives_the_clean_counts(load, monkeypatch, form, batch):
    monkeypatch.setattr(text_tables, "_BATCH_BYTES", batch)
    monkeypatch.setattr(text_tables, "_HEAD_BYTES", batch)
    monkeypatch.setattr(text_tables, "_FEWEST_HEAD_ROWS", 4)
    assert_clean(load(FORMS[form]))


@pytest.mark.parametrize(
    "frame", [TABLE, TABLE[[3, 5, 0, 4, 2, 1]], LONG, TABLE.with_row_index("__index_level_0__")]
)
def test_frames_and_parquet_give_the_clean_counts(tmp_path, frame):
    frame.write_parquet(tmp_path / "a[1].parquet")
    for source in (frame, frame.lazy(), tmp_path / "a[1].parquet"):
        assert_clean(load_counts(source))
        assert read_counts(source).matrix([1, 0, 1]).tolist() == [
            TABLE[c].to_list() for c in ("7", "a b", "7")
        ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",255,", ",-3,", 'line 6: cell "a b" has a count of -3'),
        (",255,", ",,", 'line 6: cell "a b" has no count'),
        (",255,", ",inf,", 'line 6: cell "a b" has a count of inf'),
        (",255,", ",4294967296,", 'line 6: cell "a b" has a count of 4.29'),
        (",255,", ",lots,", 'line 6: a b "lots" is not a plain number'),
        (",255,", ',"1,255",', 'line 6: a b "1,255" is not a plain number'),
        (",255,", ",1,255,", "line 6: there are more values"),
        (",255,", ',"255,', "line 6: a quotation mark"),
        (",170000", ",150000", "line 6: the bin 2:150000-150000 does not end after"),
        ("2,150000", "2,140000", "line 6: the bin 2:140000-170000 overlaps"),
        (",170000", ",170.000", "line 6: end .* ambiguous"),
        (",170000", ",1.70E+05", "line 6: end .* rounded"),
        ("2,150000", "Total,150000", "line 6: chrom"),
        ("0.75", "75", "line 6: gc .* above 1"),
        ("a b,7", "7,7", 'line 2: 2 columns are named "7"'),
        ("chrom,", "name,", "expected columns named chrom, start, end"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(load, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load("\n" + TABLE.write_csv().replace(old, new))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.write_csv().encode("utf-16"), "not UTF-8"),
        (TABLE.clear().write_csv(), "no bins"),
        (TABLE[:, :6].write_csv(), "no cells"),
        (LONG[:-1].write_csv(), 'cell "7" has 5 rows for 6 bins'),
        (pl.concat([LONG[1:], LONG[1]]).write_csv(), 'cell "a b" has one bin twice'),
        (gzip.compress(TABLE.write_csv().encode())[:-9], "truncated"),
        (b"PAR1 and no more", "cannot be read"),
    ],
    ids=lambda value: value if len(value) < 40 and isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_too_many_rows_are_refused(tmp_path, load, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 5)
    TABLE.write_parquet(tmp_path / "a.parquet")
    for read in (lambda: load(LONG.write_csv()), lambda: read_counts(tmp_path / "a.parquet")):
        with pytest.raises(InputError, match="over 5 rows"):
            read()


def test_cells_may_be_named_like_patterns(tmp_path, load):
    names = {"a b": "^c.*$", "7": "*"}
    frame = TABLE.rename(names)
    load_counts(frame).write(tmp_path / "a.parquet")
    for counts in (
        load_counts(tmp_path / "a.parquet"),
        load(frame.write_csv(separator=";", decimal_comma=True)),
    ):
        assert counts.cells == list(names.values())
        assert counts.table.rows() == TABLE.rows()


def test_the_largest_count_is_exact_and_never_wraps(tmp_path):
    frame = TABLE.with_columns(pl.lit(2**32 - 1).alias("a b"))
    load_counts(frame).write(tmp_path / "a.parquet")
    assert read_counts(tmp_path / "a.parquet").table["a b"].to_list() == [2**32 - 1] * 6
    with pytest.raises(InputError, match="merged bin 2:0-100000"):
        load_counts(frame, bin_size=100_000)


def tallied():
    tallies = pl.DataFrame({"cell": ["a b", "7"], "total_reads": 9, "unmapped_reads": 1, "low_mapq_reads": 2})
    tallies = tallies.with_columns(duplicate_reads=3, mean_read_length=99.5)
    contigs = pl.DataFrame({"chrom": ["2", "1", "empty"], "length": [170_000, 123_456, 5]})
    return make_counts(TABLE, ["a b", "7"], TABLE[:, 6:].to_numpy().T, contigs=contigs, tallies=tallies)


def test_tallies_and_contig_lengths_travel_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(counts_file, "_ROW_GROUP_VALUES", 8)
    tallied().write(tmp_path / "a.parquet")
    again = load_counts(tmp_path / "a.parquet")
    assert_clean(again)
    assert again.contigs.rows() == tallied().contigs.rows()
    assert again.tallies.rows() == tallied().tallies.rows()


def test_only_an_unchanged_file_is_copied(tmp_path):
    TABLE.write_parquet(tmp_path / "a.parquet", compression="gzip")
    counts = load_counts(tmp_path / "a.parquet")
    counts.write(tmp_path / "b.parquet")
    assert (tmp_path / "b.parquet").read_bytes() == (tmp_path / "a.parquet").read_bytes()
    replace(counts, bins=counts.bins.with_columns(gc=0.125)).write(tmp_path / "c.parquet")
    assert read_counts(tmp_path / "c.parquet").bins["gc"].to_list() == [0.125] * 6


@pytest.mark.parametrize("in_place", [True, False])
def test_loaded_counts_outlive_their_file(tmp_path, in_place):
    TABLE.write_parquet(path := tmp_path / "a.parquet")
    loaded, lazy = load_counts(path), read_counts(path)
    if not in_place:
        path.unlink()
    path.write_bytes(b"something else")
    loaded.write(tmp_path / "b.parquet")
    assert_clean(read_counts(tmp_path / "b.parquet"))
    if in_place:
        with pytest.raises(InputError, match="has changed"):
            lazy.matrix([0])
    else:
        assert_clean(lazy)


def test_many_counts_spill_to_a_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 10)
    assert_clean(load_counts(TABLE))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="TMPDIR"):
        load_counts(TABLE)


def test_merged_bins_allow_for_unusable_and_missing_parts():
    merged = rebin(read_counts(TABLE.with_columns(pl.col("a b").replace(0, 999))), 100_000).table
    assert merged.drop("n_fraction").rows() == [
        ("2", 0, 100_000, 0.375, 0.75, 3, 1.5),
        ("2", 100_000, 170_000, 0.75, pytest.approx(2 / 7), 255, 2),
        ("1", 0, 100_000, 0.5, 1, 70_256, 7.25),
    ]
    assert rebin(read_counts(TABLE[[0, 3]]), 200_000).bins["mappability"].to_list() == pytest.approx([7 / 17])


@pytest.mark.parametrize("bin_size", [20_000, 75_000])
def test_an_unusual_bin_size_is_used_as_asked_or_refused(bin_size):
    with pytest.raises(UsageError, match="multiple of 50,000"):
        load_counts(TABLE, bin_size=bin_size)


def test_cells_with_another_contig_order_are_joined_by_name():
    other = TABLE[[4, 5, 0, 1, 2, 3]].drop("a b").with_columns(chrom="chr" + pl.col("chrom"))
    assert_clean(load_counts([TABLE.drop("7"), other]))
    with pytest.raises(InputError, match="only 1 has 2:150000-170000"):
        load_counts([TABLE.drop("7"), other[:-1]])


def test_cells_of_files_named_alike_are_kept_distinct(tmp_path):
    paths = [tmp_path / "x" / "counts.parquet", tmp_path / "y" / "counts.parquet"]
    for path in paths:
        tallied().write(path)
    merged = load_counts(paths)
    assert merged.cells == ["x/counts:a b", "x/counts:7", "y/counts:a b", "y/counts:7"]
    assert merged.tallies["cell"].to_list() == merged.cells
    assert merge_counts([tallied(), read_counts(TABLE)]).tallies is None


def test_a_barcode_list_keeps_its_cells_or_shows_both_forms():
    kept = load_counts(tallied(), barcodes=["7", "absent"])
    assert kept.table.equals(read_counts(TABLE.drop("a b")).table)
    assert kept.tallies["cell"].to_list() == ["7"]
    with pytest.raises(InputError, match=r'"7-1".*"a b"'):
        load_counts(TABLE, barcodes=["7-1"])


def test_read_count_wigs_are_cells_whose_last_bin_ends_with_the_contig(tmp_path):
    bases = "".join(np.random.default_rng(0).choice(list("ACGT"), 2500))
    (tmp_path / "genome.fa").write_text(f">chr1\n{bases}\n")
    for cell in ("3", "4"):
        (tmp_path / f"{cell}.wig").write_text(
            f"fixedStep chrom=1 start=1 step=1000 span=1000\n1\n2\n{cell}\n"
        )
    counts = load_counts([tmp_path / "3.wig", tmp_path / "4.wig"], reference=tmp_path / "genome.fa")
    assert counts.table["chrom", "end", "3", "4"].rows() == [
        ("1", 1000, 1, 1),
        ("1", 2000, 2, 2),
        ("1", 2500, 3, 4),
    ]
    assert counts.contigs.rows() == [("1", 2500)]
    assert counts.bins["gc"][2] == pytest.approx(sum(base in "GC" for base in bases[2000:]) / 500)


def test_a_reference_gives_gc_but_revives_no_unusable_bin():
    reference = TABLE[:, :6].with_columns(gc=0.125)
    assert load_counts(TABLE, reference=reference).bins["gc"].to_list() == [0.125, 0.125, None, *[0.125] * 3]
    assert load_counts(TABLE.drop("gc"), reference=reference).bins["gc"].to_list() == [0.125] * 6
    coarse = rebin(read_counts(TABLE.with_columns(gc=0.125)), 100_000).bins
    assert load_counts(TABLE, reference=coarse, bin_size=100_000).bins["gc"].to_list() == [0.125] * 3
