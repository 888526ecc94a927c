"""What counts as an event, and which events pass the filter."""

import numpy as np
import polars as pl
import pytest

from depthcall import _core, call_bulk
from depthcall.inputs.depth.values import BaseDepth
from support.bulk import binned, calls, contig_table, pile_reads, write_fasta

MB = 1_000_000
GRCH38 = {"chr1": 248_956_422, "chr2": 242_193_529, "chr3": 198_295_559}


def trusted(run):
    return run.events.filter(pl.col("event_confidence") >= 20, filter="PASS")


def places(events):
    return events.select("chrom", "start", "end", "copy_number").rows()


def with_short_levels(levels, rng):
    short = [(int(rng.integers(6, 40)) * 3000, level) for level in levels]
    profile = {"a": [(9 * MB, 2), *short, (9 * MB, 2)], "b": [(9 * MB, 2), (3 * MB, 3), (30 * MB, 2)]}
    return call_bulk(binned(profile, size=3000, reads=500), purity=1, ploidy=2)


@pytest.mark.parametrize("copies", [9, 25, 80, 400])
def test_an_amplification_is_trusted_whatever_its_height(copies):
    run = call_bulk(binned({"a": [(80 * MB, 2), (MB, copies), (80 * MB, 2)], "b": [(50 * MB, 2)]}))
    (event,) = trusted(run).to_dicts()
    assert event["copy_number_low"] <= copies <= event["copy_number_high"]
    assert event["copy_number"] == pytest.approx(copies, rel=0.05)
    assert run.segments.filter(copy_number=2)["event_confidence"].max() == 0


def test_levels_that_fit_no_integers_do_not_pass():
    rng = np.random.default_rng(1)
    run = with_short_levels(rng.exponential(5, 40), rng)
    assert places(trusted(run)) == [("b", 9 * MB, 12 * MB, 3)]
    assert "artefact" in run.segments["filter"]


def test_a_shattered_chromosome_passes():
    run = with_short_levels([1, 3, 2, 3] * 10, np.random.default_rng(1))
    assert len(trusted(run).filter(chrom="a")) >= 28


def test_a_rough_stretch_does_not_pass_though_its_mean_is_whole():
    rng = np.random.default_rng(1)
    run = call_bulk(
        binned({"a": [(9 * MB, 2), *((3000, x) for x in rng.gamma(4, 1, 100)), (30 * MB, 2)]}, size=3000),
        purity=1,
    )
    assert len(run.events) > 0
    assert trusted(run).is_empty()


def test_an_event_in_a_known_centromere_does_not_pass_and_an_arm_does():
    profile = {name: [(length, 2)] for name, length in GRCH38.items()}
    profile["chr2"] = [(92 * MB, 2), (3 * MB, 3), (GRCH38["chr2"] - 95 * MB, 2)]
    profile["chr3"] = [(91 * MB, 2), (GRCH38["chr3"] - 91 * MB, 3)]
    events = call_bulk(binned(profile), purity=1).events
    assert events.select("chrom", "filter").rows() == [("chr2", "centromere"), ("chr3", "PASS")]


def test_an_event_runs_across_short_no_calls_but_not_long_ones():
    depth = binned({"a": [(60 * MB, 1)], "b": [(200 * MB, 2)], "c": [(60 * MB, 3)]})
    exclude = pl.DataFrame(
        {"chrom": ["a", "a", "c"], "start": [MB, 30 * MB, 5 * MB], "end": [2 * MB, 31 * MB, 55 * MB]}
    )
    run = call_bulk(depth, exclude=exclude, purity=1)
    assert len(run.segments.filter(chrom="a")) == 5
    assert places(run.events) == [("a", 0, 60 * MB, 1), ("c", 0, 5 * MB, 3), ("c", 55 * MB, 60 * MB, 3)]


def test_a_subclone_is_an_event_though_it_rounds_to_the_baseline():
    run = call_bulk(
        binned({"a": [(60 * MB, 2), (30 * MB, 1.7), (90 * MB, 2), (20 * MB, 3)]}), purity=1, ploidy=2
    )
    subclone = trusted(run).row(0, named=True)
    assert (subclone["start"], subclone["copy_number"]) == (pytest.approx(60 * MB, abs=MB), 2)
    assert subclone["subclonal_fraction"] == pytest.approx(0.3, abs=0.05)


def reads_within(spans, lengths, depths=None):
    """Depth as from alignments: each contig from its first read to its last."""
    rng, contigs = np.random.default_rng(1), []
    for name, (start, end) in spans.items():
        depth = pile_reads([(end - start, 2)], rng, depth=(depths or {}).get(name, 30))
        contigs.append((name, start, np.ones(len(depth), "u8"), depth.astype("u4")))
    return BaseDepth("sample", _core.Track(contigs), contig_table(lengths))


@pytest.mark.parametrize("as_published", [False, True])
def test_a_complete_loss_may_reach_either_end_but_a_slice_is_no_loss(tmp_path, as_published):
    lengths = dict.fromkeys("abc", 300_000)
    depth = reads_within({"a": (50_000, 300_000), "b": (0, 240_000), "c": (100_000, 200_000)}, lengths)
    reference = write_fasta(tmp_path / "genome.fa", {name: np.full(300_000, 0.4) for name in lengths})
    run = call_bulk(depth, reference=reference, as_published=as_published)
    near = [
        (chrom, round(start, -3), round(end, -3), copies) for chrom, start, end, copies in places(run.events)
    ]
    assert near == [("a", 0, 50_000, 0), ("b", 240_000, 300_000, 0)]
    assert calls(run, "c") == [(0, 100_000, None), (100_000, 200_000, 2), (200_000, 300_000, None)]


def test_without_a_reference_only_the_published_method_calls_no_depth_a_loss():
    depth = reads_within({"a": (0, 240_000)}, {"a": 300_000})
    assert [call_bulk(depth, as_published=flag).segments["copy_number"][-1] for flag in (False, True)] == [
        None,
        0,
    ]


@pytest.mark.parametrize("name", ["MT", "chrM", "Pt"])
def test_an_organelle_has_a_copy_number_but_is_no_event(name):
    lengths = {"1": 400_000, name: 16_000}
    run = call_bulk(reads_within({chrom: (0, end) for chrom, end in lengths.items()}, lengths, {name: 900}))
    assert run.segments.filter(chrom=name)["copy_number"].median() == pytest.approx(60, abs=3)
    assert run.events.is_empty()
    assert run.segments["event_confidence"].max() == 0


def test_contigs_with_rows_of_no_reads_are_no_losses(caplog):
    depth = binned({"a": [(50 * MB, 2)], "b": [(40 * MB, 0)], "c": [(30 * MB, 0)]})
    run = call_bulk(
        depth.bins.select("chrom", "start", "end", gc=0.4, mappability=1.0, count=pl.col("depth") / 0.03)
    )
    assert run.segments["copy_number"].to_list() == [2, None, None]
    assert '"b", "c", so there is no call' in caplog.text
