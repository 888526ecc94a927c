"""Odd genomes, thin input, and the command."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from depthcall import InputError, UsageError, _core, call_bulk, open_run
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth
from support.bulk import binned, calls, contig_table, copy_numbers, packed, pile_reads, sequenced, write_fasta
from support.running import depthcall

MB = 1_000_000
DELETION = [(100_000, 2), (20_000, 1), (100_000, 2)]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_mitochondria_alts_and_scraps_stay_out_of_the_baseline(rng):
    depths = {"chr1": pile_reads(DELETION, rng), "chrM": pile_reads([(16_000, 2)], rng, depth=1005)}
    depths |= {"chr1_KI270762v1_alt": pile_reads([(300_000, 1)], rng), "scaffold_7": np.full(90, 25)}
    run = call_bulk(packed(depths))
    assert run.contigs.filter("is_baseline")["chrom"].to_list() == ["chr1"]
    assert copy_numbers(run, "chr1") == [2, 1, 2]
    assert copy_numbers(run, "chrM") == [pytest.approx(67, abs=2)]
    assert copy_numbers(run, "scaffold_7") == [2]


def test_many_small_contigs_get_one_warning(rng, caplog):
    lengths = {f"scaffold_{index}": 3000 for index in range(20_000)}
    depths = {name: pile_reads([(3000, 2)], rng) for name in list(lengths)[::40]}
    run = call_bulk(packed(depths, contigs=contig_table(lengths)))
    assert run.segments["chrom"].to_list() == list(lengths)
    assert run.segments["copy_number"].drop_nulls().to_list() == [2] * 500
    assert [record.levelname for record in caplog.records].count("WARNING") == 1


def test_reads_on_one_chromosome_are_no_genome_wide_deletion(rng, caplog):
    lengths = {"chr1": MB, "chr2": 220_000, "chrX": MB, "chrY": MB}
    run = call_bulk(packed({"chr2": pile_reads(DELETION, rng)}, contigs=contig_table(lengths)))
    assert copy_numbers(run) == [None, 2, 1, 2, None, None]
    assert 'no data on "chr1", "chrX"' in caplog.text


def test_positions_past_32_bits_stay_right(rng):
    depth, origin = pile_reads(DELETION, rng), 5 * 2**30
    track = _core.Track([("a", origin, np.ones(len(depth), "u8"), depth.astype("u4"))])
    assert calls(call_bulk(BaseDepth("far", track)))[2] == (origin + 100_000, origin + 120_000, 1)


@pytest.mark.parametrize(("spacing", "off_target"), [(10_000, 0.5), (150_000, 0)])
def test_an_exome_or_panel_is_refused(rng, spacing, off_target):
    bias = np.where(np.arange(3 * MB) % spacing < 200, 1, off_target / 100)
    with pytest.raises(InputError, match="--targets"):
        call_bulk(packed({"a": pile_reads([(3 * MB, 2)], rng, depth=100, bias=bias)}))


def test_bins_at_targets_only_are_refused(rng):
    start = np.arange(0, 10 * MB, 20_000)
    bins = pl.DataFrame(
        {"chrom": "a", "start": start, "end": start + 200, "depth": rng.gamma(4, 25, len(start))}
    )
    with pytest.raises(InputError, match="--targets"):
        call_bulk(BinnedDepth("targets", bins))


def test_a_very_shallow_genome_is_no_exome():
    assert copy_numbers(call_bulk(sequenced({"a": [(5 * MB, 2)]}, depth=0.01))) == [2]


def test_a_depth_per_copy_far_too_low_is_refused():
    with pytest.raises(UsageError, match="at most 100"):
        call_bulk(sequenced({"a": DELETION}), depth_per_copy=0.01)


def test_no_reads_is_an_error():
    with pytest.raises(InputError, match="depth of 0"):
        call_bulk(packed({"a": np.zeros(10_000)}))


def test_excluding_everything_is_an_error():
    with pytest.raises(InputError, match="no depth outside"):
        call_bulk(binned({"a": [(MB, 2)]}), exclude=pl.DataFrame({"chrom": ["a"], "start": [0], "end": [MB]}))


def test_depth_past_the_end_of_the_reference_is_an_error(tmp_path):
    with pytest.raises(InputError, match="only 1,000 bases"):
        call_bulk(sequenced({"a": DELETION}), reference=write_fasta(tmp_path / "a.fa", {"a": np.zeros(1000)}))


def test_a_copy_number_past_its_column_is_an_error():
    with pytest.raises(InputError, match="billion copies"):
        call_bulk(packed({"chrX": np.repeat([2**32 - 1, 1], [3000, 60_000])}))


@settings(max_examples=30)
@given(
    contigs=st.lists(
        st.lists(
            st.tuples(st.integers(1, 3000), st.sampled_from([0, 1, 7, 30, 2**32 - 1])), min_size=1, max_size=6
        ),
        min_size=1,
        max_size=3,
    ),
    is_binned=st.booleans(),
    options=st.sampled_from(
        [{}, {"search": "scan"}, {"purity": 0.3}, {"min_length": 1}, {"as_published": True}]
    ),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_depth_gives_segments_that_tile_its_contigs(contigs, is_binned, options):
    runs = dict(zip(["chrX", "chrY", "chr1"], (np.array(contig).T for contig in contigs), strict=False))
    rows = [
        pl.DataFrame({"chrom": name, "start": size.cumsum() - size, "end": size.cumsum(), "depth": depth / 1})
        for name, (size, depth) in runs.items()
    ]
    bases = {name: np.repeat(depth, size) for name, (size, depth) in runs.items()}
    try:
        run = call_bulk(BinnedDepth("bins", pl.concat(rows)) if is_binned else packed(bases), **options)
    except InputError as error:
        if not re.search("a depth of 0|too few reads|no part of|billion copies", str(error)):
            raise
        # Hypothesis fails the test if too few examples get past this.
        reject()
    for name, depth in bases.items():
        start, end = run.segments.filter(chrom=name).select("start", "end").to_numpy().T
        assert [*start, len(depth)] == [0, *end]
        assert (start < end).all()
    assert run.segments.select((pl.col("start").is_between("start_low", "start_high")).all()).item()


@pytest.mark.parametrize(
    "options",
    [
        {"purity": 0},
        {"purity": float("nan")},
        {"min_length": 0},
        {"jump_prior": 1},
        {"search": "best"},
        {"sex": "XY"},
        {"sigma": 2},
        {"depth_per_copy": 15, "ploidy": 2},
        {"as_published": True, "normal": "normal.bam"},
    ],
)
def test_bad_options_are_refused_before_any_reading(options):
    with pytest.raises(UsageError):
        call_bulk("missing.bam", **options)


@pytest.mark.parametrize("preset", [[], ["--as-published"]])
def test_one_and_two_threads_write_the_same_run(tmp_path, rng, preset):
    depths = {name: pile_reads(DELETION, rng, depth=60) for name in "ab"}
    text = "".join(
        f"{name}\t{position}\t{value}\n"
        for name, depth in depths.items()
        for position, value in enumerate(depth, 1)
    )
    for threads in "12":
        depthcall("bulk", "-", "-o", tmp_path / threads, "-t", threads, "--no-report", *preset, input=text)
    one, two = open_run(tmp_path / "1"), open_run(tmp_path / "2")
    assert copy_numbers(one) == [2, 1, 2] * 2
    assert one.segments.equals(two.segments)
    assert one.info["fitted"] == two.info["fitted"]


def test_the_output_is_checked_before_the_input_is_read(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "never replaced" in depthcall("bulk", "missing.bam", "-o", tmp_path, "--force", status=1).stderr


@pytest.mark.parametrize("options", [{"min_length": 10**9}, {"depth_per_copy": 1e9}])
def test_a_run_that_calls_nothing_is_an_error(options):
    with pytest.raises(InputError, match="no part of"):
        call_bulk(sequenced({"a": DELETION}), **options)


@pytest.mark.parametrize("name", ["sigma", "gamma"])
def test_a_spread_far_above_the_depth_is_refused(name):
    with pytest.raises(UsageError, match="median depth is only"):
        call_bulk(sequenced({"a": DELETION}), as_published=True, **{name: 1000})


def test_a_poor_fit_reaches_the_summary():
    depth = sequenced({"a": [(100_000, 2), (100_000, 3)]})
    assert "poor" in call_bulk(depth, depth_per_copy=12.5, purity=1).summary()["Flagged"]
    assert "poor" not in call_bulk(depth).summary()["Flagged"]


def test_a_vcf_is_not_read_as_depth(tmp_path):
    (tmp_path / "calls").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\na\t5\t.\tA\tC\t37\n"
    )
    with pytest.raises(InputError, match="vcf format"):
        call_bulk(tmp_path / "calls")
