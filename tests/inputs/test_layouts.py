"""Other tools' tables give both callers the same counts, and nothing else becomes a sample."""

import gzip
import os
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, call_bulk, load_counts, load_depth
from depthcall.inputs.naming import sample_name
from depthcall.inputs.sizes import parse_region, parse_size

SIZE = 10_000
EDGES = ["chrom", "start", "end"]
RNG = np.random.default_rng(5)
BINS = pl.DataFrame(
    {"chrom": np.repeat(["chr1", "chr2", "chr3"], 30), "start": np.tile(np.arange(30), 3) * SIZE}
)
BINS = BINS.with_columns(end=pl.col("start") + SIZE)
TABLE = BINS.with_columns(**{cell: RNG.poisson(200, len(BINS)) for cell in "abc"})
CLOSED = TABLE.with_columns(pl.col("start") + 1)
ROW = pl.int_range(pl.len())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, above="", header=False, name="T1.rep2.txt", **options):
    Path(name).write_text(above + frame.write_csv(**{"separator": "\t"} | options, include_header=header))
    return name


def matrix(pattern, heading, **options):
    regions = CLOSED.select(pl.format(pattern, *EDGES).alias("region"), "a", "b", "c")
    return saved(regions, heading + "\n", **options)


def gatk_hdf5():
    with h5py.File("T1.hdf5", "w") as file:
        file["counts/values"] = [TABLE["a"].to_numpy() * 1.0]
        places = [np.repeat([0, 1, 2], 30), CLOSED["start"], CLOSED["end"]]
        file["intervals/transposed_index_start_end"] = np.array(places, float)
        file["intervals/indexed_contig_names"] = ["chr1", "chr2", "chr3"]
        file["sample_metadata/sample_name"] = ["one"]
    return "T1.hdf5"


SAM_HEADER = "@HD\tVN:1.6\n" + "".join(f"@SQ\tSN:chr{n}\tLN:300000\tUR:{'x' * 99}\n" for n in range(1, 3000))
VARBIN = TABLE.select("chrom", chrompos="start", abspos=ROW * SIZE, bincount="a", ratio=pl.col("a") / 199)
FORMS = {
    "GATK": (
        lambda: saved(CLOSED[:, :4], SAM_HEADER + "@RG\tID:G\tSM:one\nCONTIG\tSTART\tEND\tCOUNT\n"),
        ["one"],
    ),
    "GATK HDF5": (gatk_hdf5, ["one"]),
    "multicov": (lambda: saved(TABLE), "123"),
    "multicov of one": (lambda: saved(TABLE[:, :4]), ["T1.rep2"]),
    "multicov on a BED6": (
        lambda: saved(TABLE.select(*EDGES, ROW.alias("n"), pl.lit(0), pl.lit("+").alias("s"), *"abc")),
        "123",
    ),
    "multicov on numbered windows": (
        lambda: saved(TABLE.select(*EDGES, ROW.over("chrom").alias("n"), *"abc")),
        "123",
    ),
    "bedtools coverage": (lambda: saved(TABLE[:, :4].with_columns(x=7000, y=SIZE, z=0.7)), ["T1.rep2"]),
    "bedtools coverage of named bins": (
        lambda: saved(TABLE.select(*EDGES, pl.format("w{}", ROW), "a", x="b", y=SIZE, z=0.7)),
        ["T1.rep2"],
    ),
    "bedtools coverage of a BED6": (
        lambda: saved(TABLE.select(*EDGES, n=ROW, score=0, strand=pl.lit("."), a="a", x="b", y=SIZE, z=0.7)),
        ["T1.rep2"],
    ),
    "deepTools": (
        lambda: saved(
            TABLE[[0, 30, 60, *range(61, 90), *range(1, 30), *range(31, 60)]].cast({"a": float}),
            "#'chr'\t'start'\t'end'\t'a'\t'b'\t'c'\n",
        ),
        "abc",
    ),
    "featureCounts": (
        lambda: saved(
            CLOSED.select(
                Geneid=ROW, Chr="chrom", Start="start", End="end", Strand=pl.lit("+"), Length=SIZE
            ).hstack(TABLE[:, 3:]),
            '# Program:featureCounts v2.0.6; Command:"featureCounts" "-F" "SAF"\n',
            header=True,
        ),
        "abc",
    ),
    "varbin": (lambda: saved(VARBIN, header=True), ["T1.rep2"]),
    "varbin with no header": (lambda: saved(VARBIN), ["T1.rep2"]),
    "varbin of several": (lambda: saved(VARBIN[:, :3].hstack(TABLE[:, 3:]), header=True), "abc"),
    "Control-FREEC with names": (
        lambda: saved(TABLE[:, :4].with_columns(name=pl.format("w{}", ROW))),
        ["T1.rep2"],
    ),
    "Control-FREEC": (lambda: saved(TABLE["chrom", "start", "a"]), ["T1.rep2"]),
    "R matrix": (lambda: matrix("{}:{}-{}", "a\tb\tc"), "abc"),
    "R matrix as CSV": (
        lambda: matrix("{}_{}_{}", '"","a","b","c"', separator=",", quote_style="non_numeric"),
        "abc",
    ),
    "matrix of numbered cells": (lambda: matrix("{}-{}-{}", "bin 1 2 3", separator=" "), "123"),
    "regions in the last column": (
        lambda: saved(CLOSED.select(*"abc", locus=pl.format("{}:{}-{}", *EDGES)), header=True),
        "abc",
    ),
    "frame with regions": (
        lambda: CLOSED.select(pl.format("{}:{}-{}", *EDGES), *"abc").rename({"chrom": ""}),
        "abc",
    ),
    "with GC": (lambda: saved(TABLE.with_columns(gc=0.4, mappability=1), header=True), "abc"),
    "HMMcopy's corrected bins": (
        lambda: saved(
            CLOSED[:, :3].with_columns(reads=TABLE["a"], gc=0.4, ideal=True, fitted=TABLE["a"] / 7),
            header=True,
        ),
        ["T1.rep2"],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_both_callers_read_the_same_counts(form):
    write, cells = FORMS[form]
    source = write()
    counts = load_counts(source)
    assert counts.cells == list(cells)
    assert counts.table.select(*EDGES, *cells).rows() == TABLE[:, : 3 + len(cells)].rows()
    depth = load_depth(source, sample=len(cells) if len(cells) > 1 else None)
    assert depth.bins.select(*EDGES, "reads").rows() == TABLE.select(*EDGES, "abc"[len(cells) - 1]).rows()
    assert depth.sample == {"one": "one", "c": "c"}.get(cells[-1])


def test_wide_bins_with_most_left_out_are_not_reads():
    sparse = TABLE[:, :4].gather_every(3)
    assert load_counts(saved(sparse)).table.select(*EDGES, "T1.rep2").rows() == sparse.rows()


def piped(content):
    if not Path("pipe").exists():
        os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    return "pipe"


@pytest.mark.parametrize("form", ["GATK", "multicov", "with GC"])
@pytest.mark.parametrize("save", [bytes, gzip.compress])
def test_counts_may_come_through_a_pipe(form, save):
    content = save(Path(FORMS[form][0]()).read_bytes())
    assert load_depth(piped(content), sample=1).bins["reads"].to_list() == TABLE["a"].to_list()
    assert load_counts(piped(content)).matrix([0])[0].tolist() == TABLE["a"].to_list()


def test_a_pipe_is_told_as_a_file_is_and_a_refusal_leaves_nothing_behind():
    fragments = "".join(f"1\t{n * 999}\t{n * 999 + 99}\t{'ACGT'[n % 4] * 16}-1\t1\n" for n in range(9))
    with pytest.raises(InputError, match="fragments"):
        load_counts(piped(fragments.encode()))
    with pytest.raises(InputError, match="parquet format cannot be read from one"):
        load_counts(piped(b"PAR1"))
    reads = b"@SQ\tSN:a\tLN:40\nread\t0\ta\t1\t60\t10M\t*\t0\t0\t*\t*\n"
    assert load_depth(piped(reads)).contigs.rows() == [("a", 40)]


@pytest.mark.parametrize(
    "column",
    [
        pl.lit(7).alias("Length"),
        ROW.alias("k"),
        (ROW * 3).over("chrom").alias("within"),
        (pl.col("end") - pl.col("start")).alias("bp"),
        pl.col("chrom").rle_id().alias("chromosome number"),
        pl.sum_horizontal(*"abc").alias("all"),
        pl.mean_horizontal(*"abc").alias("rowMeans"),
        (ROW % 7 / 9).alias("repeats"),
        pl.lit(3).alias("batch"),
        *(
            (ROW % 7).alias(name)
            for name in ("is_blacklisted", "GC%", "n_genes", "num_N", "effective.length")
        ),
    ],
    ids=lambda column: column.meta.output_name(),
)
def test_what_describes_the_bins_is_no_cell(column):
    table = TABLE.with_columns(column)
    table.write_parquet("counts.parquet")
    for source in (table, "counts.parquet", saved(table, header=True)):
        assert load_counts(source).cells == list("abc")
        with pytest.raises((InputError, UsageError), match=r"columns a, b, c\."):
            load_depth(source)


def test_cells_may_be_empty_or_named_almost_like_annotation():
    names = ["N", "MB", "AT", "cell", "gene1", "Mina", "tumour_mean"]
    table = BINS.with_columns(**{name: RNG.poisson(200, len(BINS)) for name in names}, empty=0)
    assert load_counts(table).cells == [*names, "empty"]


def test_another_callers_results_are_no_cells():
    with pytest.raises(InputError, match="no column of a sample"):
        load_counts(BINS.with_columns(Ratio=TABLE["a"] / 200, MedianRatio=1.0, CopyNumber=2 + ROW % 2))


def test_a_matrix_with_bins_for_columns_is_refused_for_that():
    regions = TABLE.select(pl.format("{}:{}-{}", *EDGES)).to_series()
    with pytest.raises(InputError, match="transpose"):
        load_counts(saved(TABLE[:, 3:].transpose(include_header=True, column_names=regions), header=True))


def test_counts_that_we_wrote_keep_every_cell():
    counts = load_counts(TABLE)
    type(counts)(counts.bins, ["total", "count", "copy"], counts.contigs, None, counts._fetch).write(
        "a.parquet"
    )
    assert load_counts("a.parquet").cells == ["total", "count", "copy"]


def test_an_unknown_header_is_not_taken_for_a_title_above_several_samples():
    with pytest.raises(InputError, match="expected columns named chrom, start, end"):
        load_counts(saved(TABLE, "sequence\tfrom\tto\tpct\tb\tc\n"))


@pytest.mark.parametrize("header", ["bin,a,b", ",1,2", "a,b"])
def test_a_flawed_first_row_of_a_matrix_is_not_taken_for_its_header(header):
    Path("matrix.csv").write_text(
        f"{header}\nchr1:1-1OO,5,6\n" + "".join(f"chr1:{n}01-{n + 1}00,5,6\n" for n in range(1, 9))
    )
    with pytest.raises(InputError, match=r"line 2: region .* is not a region"):
        load_counts("matrix.csv")


def test_counts_grow_with_their_bins_and_depth_does_not():
    width = np.where(np.arange(90) % 30 == 29, 2500, SIZE)
    bins = BINS.with_columns(end=pl.col("start") + width)
    counts = load_depth(saved(bins.with_columns(value=RNG.poisson(width / 10)))).bins
    assert counts["depth"].min() > 800
    assert "reads" not in load_depth(saved(bins.with_columns(value=TABLE["a"]))).bins
    steady = saved(BINS.with_columns(value=RNG.integers(29, 32, 90)))
    assert "reads" not in load_depth(steady).bins
    assert "reads" in load_depth(steady, input_format="counts").bins
    assert "reads" not in load_depth(saved(TABLE[:, :4]), input_format="binned").bins


def test_varbin_expects_the_same_reads_in_a_wider_bin():
    start = np.cumsum(np.arange(40) % 3 * 1013 + 5000) - 5000
    table = pl.DataFrame({"chrom": "chr1", "chrompos": start, "bincount": 100})
    bins = load_depth(saved(table, header=True)).bins
    assert (bins["depth"] / bins["mappability"]).std() < 1e-9


@pytest.mark.parametrize("reads", [2, 20, 2000])
@pytest.mark.parametrize(
    "logarithm",
    [
        np.log1p,
        lambda x: np.log2(x + 1).round(2),
        lambda x: np.log10(x + 1),
        np.sqrt,
        lambda x: np.sqrt(x) + np.sqrt(x + 1),
    ],
)
def test_logarithms_are_refused_and_scaled_counts_are_not(reads, logarithm):
    counts = np.random.default_rng(reads).poisson(reads, 3000)
    bins = pl.DataFrame({"chrom": "1", "start": np.arange(3000) * SIZE}).with_columns(
        end=pl.col("start") + SIZE, gc=0.4
    )
    for load in (load_counts, load_depth):
        with pytest.raises(InputError, match="logarithms"):
            load(bins.with_columns(a=logarithm(counts)))
        for scaled in (
            counts / counts.sum() * 1e6,
            (counts / counts.mean()).round(3),
            counts / 2,
            counts / 437.1,
            counts + 1e-4,
        ):
            load(bins.with_columns(a=scaled))


@pytest.mark.parametrize("barcode", ["{}-1", "lib_2#{}-1"])
def test_fragments_of_many_barcodes_are_not_one_cell(barcode):
    start = np.sort(RNG.integers(10**6, size=50))
    names = [barcode.format("".join(RNG.choice(list("ACGT"), 16))) for _ in start]
    rows = pl.DataFrame({"chrom": "chr1", "start": start, "end": start + 150, "barcode": names, "reads": 2})
    for load in (load_counts, load_depth):
        with pytest.raises(InputError, match="fragments"):
            load(saved(rows, "# id=run\n"))
        with pytest.raises(InputError, match="fragments"):
            load(saved(rows, header=True))


def test_fragments_in_a_pipe_are_not_one_cell():
    rows = "".join(f"1\t{n * 999}\t{n * 999 + 99}\t{'ACGT'[n % 4] * 16}-1\t1\n" for n in range(9))
    script = "import depthcall; depthcall.load_counts('-')"
    assert (
        b"fragments"
        in subprocess.run([sys.executable, "-c", script], input=rows.encode(), capture_output=True).stderr
    )


def test_points_that_mark_thousands_are_not_fractions():
    with pytest.raises(InputError, match=r"1\.050 among 980"):
        load_counts(saved(BINS[:3].with_columns(a=pl.Series(["980", "1.050", "950"])), header=True))


def test_fragments_may_have_any_names_for_their_cells():
    start = np.sort(RNG.integers(10**6, size=200))
    names = RNG.choice(["well A", "well B", "well C"], len(start))
    with pytest.raises(InputError, match="fragments"):
        load_counts(
            saved(
                pl.DataFrame({"chrom": "chr1", "start": start, "end": start + 150, "cell": names, "reads": 1})
            )
        )


TARGETS = pl.DataFrame(
    {
        "chromosome": "1",
        "start": [100, 180, 5000, 900],
        "end": [200, 300, 5100, 4000],
        "gene": ["A", "A", "B", "Antitarget"],
        "depth": [64.0, 32, 0, 0.25],
    }
)


@pytest.mark.parametrize(
    "write",
    [
        lambda: saved(
            TARGETS[3:].with_columns(log2=0),
            TARGETS[:3].with_columns(log2=0).write_csv(separator="\t"),
            header=True,
        ),
        lambda: saved(
            TARGETS.with_columns(pl.col("depth").log(2).clip(-20)).rename({"depth": "log2"}), header=True
        ),
        lambda: saved(TARGETS.sort("start"), float_precision=2),
        lambda: saved(TARGETS.sort("start").drop("gene"), float_precision=2),
    ],
    ids=["CNVkit's two files joined", "old CNVkit", "mosdepth", "mosdepth with no names"],
)
def test_the_depth_of_targets_may_overlap(write):
    rows = [("1", 100, 200, 64), ("1", 200, 300, 32), ("1", 900, 4000, 0.25), ("1", 5000, 5100, 0)]
    assert load_depth(write()).bins.rows() == rows


def test_wigs_of_gc_and_mappability_annotate_a_wig_of_counts():
    for name, values in {"reads": TABLE["a"][:30], "gc": [-1] + [0.5] * 29, "map": [0.875] * 30}.items():
        Path(name).write_text(
            f"fixedStep chrom=1 start=1 step={SIZE} span={SIZE}\n" + "\n".join(map(str, values))
        )
    bins = load_depth("reads", reference="gc", mappability="map").bins
    assert bins["reads", "gc", "mappability"][:2].rows() == [
        (TABLE["a"][0], None, 0.875),
        (TABLE["a"][1], 0.5, 0.875),
    ]
    with pytest.raises(InputError, match="--mappability"):
        load_depth("reads", reference="map")


def test_a_sample_is_named_by_the_user_then_its_input_then_its_file():
    path = "runs/T1.rep2.bedGraph.gz"
    assert [sample_name(*names, path) for names in [("x", "y"), (None, "y"), (None, None)]] == [
        "x",
        "y",
        "T1.rep2",
    ]
    assert sample_name(None, None, "-") == sample_name(None, None, TABLE) == "sample"
    with pytest.raises(UsageError, match="one line"):
        sample_name("a\tb", None, path)


def test_sizes_and_regions_may_have_units():
    assert {
        parse_size(size) for size in (1_500_000, 1.5e6, "1.5Mb", "1500 kb", "1,500,000", "15e5", "1.5m")
    } == {1_500_000}
    assert parse_region("HLA-A*01:01:500kb-2Mb") == ("HLA-A*01:01", 500_000, 2_000_000)
    assert parse_region("chr1") is None
    for size in ("1.5", "20.000", "1,5Mb", "-5kb", "5 kg", "", float("nan")):
        with pytest.raises(UsageError, match="whole number"):
            parse_size(size)
    with pytest.raises(UsageError, match="10Mb or 10bp"):
        parse_region("chr1:10-20Mb")


def test_a_tumour_and_its_normal_may_share_a_table(caplog):
    wave = np.where(np.arange(90) < 20, 2, 1)
    table = saved(TABLE.with_columns(pl.col("a", "b") * wave), header=True)
    with pytest.raises(UsageError, match="choose one with --normal-sample"):
        call_bulk(table, sample="a", normal=table)
    assert len(call_bulk(table, sample="a", normal=table, normal_sample="c").events) == 1
    assert call_bulk(table, sample="a", normal=table, normal_sample="b").events.is_empty()
    assert "cancel" not in caplog.text
    call_bulk(table, sample="a", normal=table, normal_sample="a")
    assert "both the sample and its normal" in caplog.text


@pytest.mark.parametrize("load", [load_counts, load_depth])
def test_a_reference_in_bins_that_lacks_a_contig_is_named(load, caplog):
    load(saved(TABLE[:, :4]), reference=saved(BINS[30:].with_columns(gc=0.4), header=True, name="bins.tsv"))
    assert 'bins.tsv lacks "chr1"' in caplog.text


@pytest.mark.parametrize("reads", [200, 50_000])
def test_the_depth_of_each_base_is_not_a_cells_counts(reads):
    depth = np.convolve(np.bincount(RNG.integers(200_000, size=reads)), np.ones(100, int))
    runs = pl.Series(depth).rle().struct.unnest().with_columns(end=pl.col("len").cum_sum(), chrom=pl.lit("1"))
    with pytest.raises(InputError, match="depth of each base"):
        load_counts(saved(runs.select("chrom", pl.col("end") - pl.col("len"), stop="end", depth="value")))


def test_fragments_that_are_sorted_by_barcode_are_not_one_cell():
    start = np.sort(RNG.integers(10**6, size=1500))
    rows = pl.DataFrame({"chrom": "chr1", "start": start, "end": start + 150})
    cells = [rows.with_columns(barcode=pl.lit(base * 16), reads=1) for base in "AC"]
    Path("genome.fa").write_text(">chr1\n" + "ACGT" * 250_100)
    assert len(load_counts(saved(cells[0]), reference="genome.fa").cells) == 1
    with pytest.raises(InputError, match="fragments"):
        load_counts(saved(pl.concat(cells)), reference="genome.fa")
