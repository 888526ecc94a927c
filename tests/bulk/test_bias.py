"""GC, mappability, a matched normal and replication shape what a whole genome's bins expect."""

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, call_bulk
from depthcall.model.contrasts import Terms, fit_bias, fit_variance
from support.bulk import copy_numbers, packed, pile_reads, write_fasta
from support.normals import Protocol, genome_bins, trusted, waves

MB = 1_000_000
BINS = genome_bins({**{f"chr{n}": 40 * MB for n in range(1, 7)}, "chrX": 30 * MB, "chrY": 10 * MB}, 100_000)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("reads", [0.5, 1000])
def test_contrasts_find_bias_even_where_copy_number_follows_it(rng, reads):
    copies = np.repeat(rng.integers(1, 5, 40), 1000)
    term = 0.5 * copies + waves(rng, len(copies), 4)
    observed = rng.poisson(reads * copies * np.exp(0.2 * term)).astype(float)
    assert fit_bias(observed, np.ones(len(term)), Terms.of([term], 1))[0] == pytest.approx(0.2, abs=0.03)


def test_contrasts_tell_sampling_from_other_noise(rng):
    expected, source = rng.uniform(20, 500, 30_000), rng.uniform(0, 0.02, 30_000)
    observed = 2 * rng.poisson(expected * rng.lognormal(0, np.sqrt(source)) / 2)
    dispersion, shares = fit_variance(observed, expected, [source])
    assert (dispersion, shares[0]) == pytest.approx((2, 1), rel=0.15)


def test_counts_are_corrected_by_their_gc_mappability_and_size(rng):
    protocol = Protocol(
        BINS.with_columns(end=pl.col("end") - pl.Series(rng.integers(0, 40_000, len(BINS)))), spread=0
    )
    mappability = np.where(np.arange(len(BINS)) // 20 % 10 == 3, 0.65, 1.0)
    mappability[1000:1010] = 0.1
    size, gc = (protocol.bins["end"] - protocol.bins["start"]).to_numpy(), protocol.bins["gc"].to_numpy()
    sample = protocol.sample(("chr2", 3), factor=mappability * size / 1e5 * np.exp(6 * (gc - 0.42)))
    run = call_bulk(sample.with_columns(mappability=mappability))
    assert {(chrom, copies) for chrom, _, _, copies in trusted(run)} == {("chr2", 3)}
    assert run.depth.filter(chrom="chr1")["log2_ratio"].std() < 0.13
    assert (
        run.depth.filter(pl.col("start").is_between(20 * MB, 20.9 * MB), chrom="chr3")["log2_ratio"].count()
        == 0
    )


def test_a_table_of_bins_corrects_depth_by_base(rng):
    bins = genome_bins({"a": 2 * MB}, 10_000).with_columns(
        gc=0.45 + 0.04 * waves(rng, 200, 6), mappability=1.0
    )
    bias = np.repeat(np.exp(5 * bins["gc"].to_numpy()), 10_000)
    depth = packed({"a": pile_reads([(2 * MB, 2)], rng, depth=60, bias=bias / bias.max())})
    assert copy_numbers(call_bulk(depth, reference=bins)) == [2]
    assert (
        call_bulk(depth).depth["log2_ratio"].std()
        > 1.5 * call_bulk(depth, reference=bins).depth["log2_ratio"].std()
    )


def test_a_shallow_normal_adds_little_noise_and_its_own_variants_cancel():
    protocol = Protocol(BINS, spread=0.02, reads=2000)
    inherited = ("chr1", 1, 100, 30)
    tumour = protocol.sample(inherited, ("chr3", 3), ("chr4", 1))
    run = call_bulk(tumour, normal=protocol.sample(inherited, factor=0.05))
    assert [event[0] for event in trusted(run)] == ["chr3", "chr4"]
    noise, alone = (own.depth.filter(chrom="chr2")["log2_ratio"].std() for own in (run, call_bulk(tumour)))
    assert noise < 1.1 * alone


@pytest.mark.parametrize(("sex", "changes"), [("male", []), ("female", []), ("male", [("chrY", 0.3)])])
def test_a_normals_sex_chromosomes_give_the_sample_no_event(sex, changes):
    protocol = Protocol(BINS, spread=0.05)
    run = call_bulk(protocol.sample(sex="male"), normal=protocol.sample(*changes, sex=sex))
    assert (run.info["fitted"]["normal_sex"], trusted(run)) == (sex, [])


def test_an_exome_is_refused_as_the_normal_of_a_genome(rng):
    capture = np.where(np.arange(MB) % 10_000 < 300, 1, 0.005)
    genome, exome = (packed({"a": pile_reads([(MB, 2)], rng, bias=bias)}) for bias in (None, capture))
    with pytest.raises(InputError, match=r"(?s)looks like an exome.*normal that is a whole genome"):
        call_bulk(genome, normal=exome)


@pytest.mark.parametrize("is_zero", [False, True])
def test_a_normal_that_lacks_half_the_genome_is_warned_of(is_zero, caplog):
    protocol, is_lacking = Protocol(BINS, spread=0.02), pl.col("chrom").is_in(["chr4", "chr5", "chr6"])
    normal = protocol.sample()
    normal = (
        normal.with_columns(sample=pl.col("sample") * ~is_lacking) if is_zero else normal.filter(~is_lacking)
    )
    run = call_bulk(protocol.sample(), normal=normal)
    assert "has no reads for 44%" in caplog.text
    assert copy_numbers(run, "chr5") == [2]


def test_a_fasta_that_lacks_half_the_genome_is_warned_of(rng, tmp_path, caplog):
    depth = packed({name: pile_reads([(200_000, 2)], rng) for name in "ab"})
    call_bulk(depth, reference=write_fasta(tmp_path / "genome.fa", {"a": rng.uniform(0.3, 0.5, 200_000)}))
    assert 'has no GC for 50% of sample, on "b"' in caplog.text


@pytest.mark.parametrize(("ratio", "origin"), [(1.8, 0), (1.25, 1_300_000), (1, 0)])
def test_a_bacteriums_replication_slope_is_reported_and_is_no_event(rng, ratio, origin):
    bins = genome_bins({"chromosome": 4 * MB, "plasmid": 60_000}, 1000)
    place, is_plasmid = bins["start"].to_numpy(), (bins["chrom"] == "plasmid").to_numpy()
    slope = ratio ** np.abs((place - origin) % (4 * MB) / (2 * MB) - 1)
    copies = np.where((place >= 2.5 * MB) & (place < 3 * MB), 2, 1)
    level = np.where(is_plasmid, 3, copies * slope / slope[~is_plasmid].mean())
    run = call_bulk(bins.with_columns(depth=rng.poisson(500 * level) / 5), ploidy=1)
    assert (copy_numbers(run, "chromosome"), copy_numbers(run, "plasmid")) == ([1, 2, 1], [3])
    fitted = run.info["fitted"]
    assert fitted["replication_ratio"] == (None if ratio == 1 else pytest.approx(ratio, rel=0.03))
    assert ratio == 1 or abs((fitted["replication_origin"] - origin + 2 * MB) % (4 * MB) - 2 * MB) < 100_000
