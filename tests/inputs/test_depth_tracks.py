"""Depth from text, WIG, bigWig and frames."""

import gzip
import os
import re
import struct
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import InputError, UsageError, load_depth
from depthcall.inputs.depth.reading import read_track
from support.bigwig import bigwig_bytes


def wandering(bases, level, seed=0):
    """Depth that drifts across changes in its number of digits."""
    steps = np.random.default_rng(seed).choice([-1, 0, 0, 0, 1], bases)
    return np.abs(level + steps.cumsum())


def per_base(depths, first=0):
    return pl.concat(
        pl.DataFrame({"chrom": name, "pos": np.arange(len(depth)) + first + 1, "depth": depth})
        for name, depth in depths.items()
    )


def as_runs(bases):
    runs = bases.group_by(run=pl.struct("chrom", "depth").rle_id(), maintain_order=True)
    return runs.agg(
        pl.col("chrom").first(),
        start=pl.col("pos").first() - 1,
        end=pl.col("pos").last(),
        value=pl.col("depth").first(),
    ).drop("run")


def text(frame, **options):
    return frame.write_csv(**{"separator": "\t", "include_header": False} | options)


def unpacked(depth):
    return {
        name: (start, depth.track.unpack(index, start, end).tolist())
        for index, (name, start, end) in enumerate(depth.track.spans())
    }


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "depth [1].txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_depth(path, **options)

    return load


DEPTHS = {"chr1": wandering(130_000, 100) + 1, "chr2": wandering(40_000, 10, 1) + 1}
EXPECTED = {name: (0, depth.tolist()) for name, depth in DEPTHS.items()}
BASES = per_base(DEPTHS)
RUNS = as_runs(BASES)


def wig(header, line):
    return "".join(
        header.format(name) + "".join(line.format(at, value) for at, value in enumerate(depth, 1))
        for name, depth in DEPTHS.items()
    )


def bigwig():
    sections = [
        (part["chrom"][0], 1, 0, 0, part.drop("chrom").rows())
        for contig in RUNS.partition_by("chrom")
        for part in contig.iter_slices(300)
    ]
    return bigwig_bytes({name: len(depth) for name, depth in DEPTHS.items()}, sections)


FORMS = {
    "samtools": lambda: text(BASES),
    "samtools -H": lambda: "#CHROM\tPOS\ta.bam\n" + text(BASES),
    "bedgraph": lambda: "track type=bedGraph\n" + text(RUNS),
    "gzip": lambda: gzip.compress(text(BASES).encode(), 1),
    "no last newline": lambda: text(RUNS).rstrip(),
    "windows": lambda: "\ufeff" + text(BASES, line_terminator="\r\n") + "\r\n",
    "old mac": lambda: text(RUNS, line_terminator="\r"),
    "thousands": lambda: re.sub(r"(\d)(\d{3})\b", r"\1'\2", text(RUNS)),
    "spaces": lambda: text(RUNS, separator=" "),
    "title and blank rows": lambda: "Depth of run 12\n;;\n" + text(BASES, separator=";", include_header=True),
    "pandas": lambda: text(RUNS.with_row_index(""), separator=",", include_header=True),
    "R": lambda: (
        '"chrom" "pos" "depth"\n'
        + text(BASES.with_row_index(), separator=" ", quote_style="non_numeric").replace(
            " 100000 ", " 1e+05 "
        )
    ),
    "floats": lambda: text(RUNS.cast({"value": pl.Float64})),
    "other column order": lambda: text(BASES["depth", "chrom", "pos"], include_header=True),
    "fixedStep": lambda: wig("fixedStep chrom={} start=1 step=1\n", "{1}\n"),
    "fixedStep from 0": lambda: wig("fixedStep chrom={} start=0 step=1\n", "{1}.0\n"),
    "variableStep": lambda: wig("variableStep chrom={}\n", "{0} {1}\n"),
    "bigwig": bigwig,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_depth(load, form):
    assert unpacked(load(FORMS[form]())) == EXPECTED


def test_frames_and_parquet_give_the_same_depth(tmp_path):
    RUNS.write_parquet(tmp_path / "runs.parquet")
    for source in (
        BASES,
        RUNS.lazy(),
        RUNS.sample(fraction=1, shuffle=True, seed=1),
        tmp_path / "runs.parquet",
    ):
        assert unpacked(load_depth(source)) == EXPECTED


def test_genomecov_dz_needs_its_option(load):
    content = text(BASES.with_columns(pl.col("pos") - 1))
    assert unpacked(load(content, input_format="genomecov-dz")) == EXPECTED
    with pytest.raises(InputError, match=r"(?s)line 1: position 0.*genomecov-dz"):
        load(content)


def test_bgzf_is_read_whole_or_refused(tmp_path, load):
    with pysam.BGZFile(str(tmp_path / "depth.gz"), "wb") as file:
        file.write(text(BASES).encode())
    whole = (tmp_path / "depth.gz").read_bytes()
    assert unpacked(load(whole)) == EXPECTED
    for cut in (whole[:-28], whole[: len(whole) // 2], gzip.compress(text(BASES).encode(), 1)[:-5000]):
        with pytest.raises(InputError, match="truncated"):
            load(cut)


def test_a_named_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[text(BASES)], daemon=True).start()
    assert unpacked(load_depth(pipe)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    ["c\t1\t1\nc\t2\t1\nc\t3\t1\n", "@SQ\tSN:c\tLN:9\nr\t0\tc\t1\t60\t3M\t*\t0\t0\t*\t*\n"],
    ids=["depth", "alignments"],
)
def test_standard_input_is_told_by_its_content(content):
    script = "import depthcall; print(depthcall.load_depth('-').track.unpack(0, 0, 9))"
    result = subprocess.run(
        [sys.executable, "-c", script], input=gzip.compress(content.encode()), capture_output=True
    )
    assert result.stdout == b"[1 1 1]\n", result.stderr


@settings(max_examples=25)
@given(
    name=st.sampled_from(["1", "chr12", "HLA-A*01:01:01", "x" * 55, "y" * 90]),
    first=st.sampled_from([0, 60_000, 10**8 - 50_000, 2**32 - 50_000, 10**10 - 50_000]),
    level=st.sampled_from([0, 100, 1000, 10_000, 10**7, 2**32 - 2000]),
    as_bedgraph=st.booleans(),
    seed=st.integers(0, 100),
)
def test_any_name_position_and_depth_come_back(tmp_path_factory, name, first, level, as_bedgraph, seed):
    depth = wandering(70_000, level, seed)
    depth[np.random.default_rng(seed).integers(1, len(depth) - 1, 50)] = 0
    depth[[0, -1]] = 7
    depth[50_500:50_900] = 3
    rows = per_base({name: depth}, first)
    rows = as_runs(rows).filter(pl.col("value") > 0) if as_bedgraph else rows.filter(pl.col("depth") > 0)
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(text(rows))
    assert unpacked(load_depth(path)) == {name: (first, depth.tolist())}


@pytest.mark.parametrize("header", ["", "#CHROM\tPOS\ta.bam\tb.bam\n"])
def test_several_samples_need_a_choice(load, header):
    content = header + text(BASES.select("chrom", "pos", a=pl.col("depth") * 1000, b="depth"))
    assert unpacked(load(content, sample="b.bam" if header else 2)) == EXPECTED
    assert unpacked(load(content, sample=1))["chr2"][1] == (DEPTHS["chr2"] * 1000).tolist()
    for sample in (None, "c.bam", 3):
        with pytest.raises(InputError, match="--sample"):
            load(content, sample=sample)


def test_several_samples_in_a_frame_need_a_choice():
    frame = BASES.select("chrom", "pos", a=0, b="depth")
    assert unpacked(load_depth(frame, sample="b")) == EXPECTED
    with pytest.raises(UsageError, match="a, b"):
        load_depth(frame)


@pytest.mark.parametrize(
    ("edges", "values"),
    [
        (np.arange(41) * 500, np.arange(40) % 7 + 0.25),
        (np.arange(41) * 500, np.arange(40) % 7),
        (np.cumsum(np.arange(41) % 3 * 50 + 50), np.arange(40) % 2),
        (np.cumsum(np.arange(41) * 7 + 5000), np.arange(40) % 5 * 3),
    ],
    ids=["fractional", "whole", "equal neighbours joined", "uneven"],
)
def test_bins_stay_bins(load, edges, values):
    bins = pl.DataFrame({"chrom": "1", "start": edges[:-1], "end": edges[1:], "depth": values * 1.0})
    named = bins.select("chrom", "start", "end", name=pl.lit("a region"), depth="depth")
    for depth in (
        load(text(bins)),
        load(text(bins.with_columns(pl.col("start") + 1))),
        load(text(bins.with_columns(pl.col("end") - int(edges[0] == 0)))),
        load_depth(bins.with_columns(pl.col("start") + 1)),
        load(text(named)),
        load(text(bins, separator=";", decimal_comma=True)),
        load_depth(bins),
    ):
        assert depth.bins[:, :3].equals(bins[:, :3])
        assert depth.bins["reads" if "reads" in depth.bins else "depth"].equals(bins["depth"])


def test_scaled_depth_is_averaged_with_its_gaps_as_zero(load):
    depth = DEPTHS["chr2"] * 0.37
    depth[20_050:21_000] = 0
    bins = load(text(as_runs(per_base({"1": depth})).filter(pl.col("value") > 0))).bins
    np.testing.assert_allclose(bins["depth"], depth.reshape(-1, 100).mean(axis=1), atol=1e-9)


@pytest.mark.parametrize("whole", [10_100, 129_000, 140_000])
def test_scaled_depth_may_start_with_whole_numbers(load, whole):
    depth = BASES["depth"].to_numpy() * 0.37
    depth[:whole] = np.arange(whole) // 7000
    bins = load(text(BASES.with_columns(depth=depth)).replace(".0\n", "\n")).bins
    np.testing.assert_allclose(bins["depth"], depth.reshape(-1, 100).mean(axis=1), atol=1e-9)


@pytest.mark.parametrize("line", [3, 100_003])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("chr1\t1\t30", "unsorted or overlap"),
        ("chr1\t{0}\t-4", "negative"),
        ("chr1\t{0}\tNA", '"NA" is not a plain number'),
        ("chr1\t{0}\t3:", '"3:" is not a plain number'),
        ("chr1\t{0}\t1,234", '"1,234" is not a plain number'),
        ("chr1\t{0}\t4294967296", "not a depth"),
        ("chr1\t{0}", "number of values is 2"),
        ("chr1\t{0}\t30\t30", "number of values is 4"),
        ("chr1\t1.23E+08\t30", "not a position"),
        ("chr1\t999999999999999\t30", "limit"),
        ("Total\t{0}\t30", "a total"),
    ],
)
def test_a_bad_row_is_named_by_its_line(load, line, row, cause):
    lines = text(BASES).split("\n")
    lines[line - 1] = row.format(line)
    with pytest.raises(InputError, match=rf"depth \[1\].txt, line {line}: .*{cause}"):
        load("\n".join(lines))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("#CHROM\tPOS\ta.bam\n", "no rows"),
        ("chrom\tstart\tend\ta\nb\n", "line 2: start has no value"),
        ("a\t0\t1e9000\t1\n", "line 1: .*not a position"),
        ("a\t1\t1\nb\t1\t1\na\t2\t1\n", 'line 3: contig "a" comes again'),
        ("a\t0\t10\t1\na\t5\t20\t1\n", "line 2: rows are unsorted or overlap"),
        ("a\t0\t10\tread\t60\t+\n", "reads, not depth"),
        ("a\t1\t1\n".encode("utf-16"), "not UTF-8"),
        ("fixedStep chrom=a step=1\n1\n", "line 1: .*no start"),
        ("variableStep chrom=a\n1\n", "line 2: .*does not fit"),
        (">a\nACGT\n", "holds no depth"),
        ("a\t1\t1\n" + "x" * 18_000_000, "limit"),
        (text(BASES) + "x" * 18_000_000, "limit"),
        (
            "".join(
                f"a\t{n * 41 + n % 4 // 3}\t{n * 41 + 20}\t{1 + (n > 10_000) / 2}\n" for n in range(10_002)
            ),
            "fractional",
        ),
    ],
    ids=lambda value: value if len(value) < 40 and isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


SECTIONS = [
    ("a", 1, 0, 0, [(0, 5, 0.5), (5, 7, float("nan"))]),
    ("a", 2, 0, 3, [(10, 13, -1.0)]),
    ("b", 3, 10, 10, [(0, 10, 1.0), (10, 20, 2.0)]),
]


@pytest.mark.parametrize("compress", [True, False])
def test_each_kind_of_bigwig_block_is_read(tmp_path, compress):
    (tmp_path / "a.bw").write_bytes(bigwig_bytes({"a": 50, "b": 15, "c": 9}, SECTIONS, compress=compress))
    rows, contigs = read_track(tmp_path / "a.bw")
    assert rows.rows() == [("a", 0, 5, 0.5), ("a", 10, 13, -1), ("b", 0, 10, 1), ("b", 10, 15, 2)]
    assert contigs.rows() == [("a", 50), ("b", 15), ("c", 9)]


def test_a_bigwig_that_is_cut_or_loops_is_refused(load):
    whole = bigwig_bytes({"a": 50, "b": 15}, SECTIONS[2:])
    root = struct.unpack_from("<Q", whole, 24)[0] + 48
    looping = whole[: root + 20] + struct.pack("<Q", root) + whole[root + 28 :]
    huge = whole[:-8] + struct.pack("<Q", 2**60)
    for content in (looping, huge, *(whole[:size] for size in range(4, len(whole), 17))):
        with pytest.raises(InputError, match=r"truncated|corrupt"):
            load(content)
