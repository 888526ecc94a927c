"""Major and minor copy number, and whose reads a sample holds."""

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, call_bulk
from support.tumours import AUTOSOMES, CHANGES, MALE, MB, call_at, depth_of, sites_of, trusted

STATE = ["major_copy_number", "minor_copy_number"]
WITH_LOH = [*CHANGES, ("chr9", 2, 0, 37, 100)]
CHANGES_AFTER_DOUBLING = [
    ("chr2", 2, 1),
    ("chr3", 2, 1),
    ("chr5", 3, 2),
    ("chr6", 2, 0),
    ("chr7", 3, 1),
    ("chr9", 2, 0),
]
DOUBLED = [*((name, 2, 2) for name in AUTOSOMES), *CHANGES_AFTER_DOUBLING]


def called(changes, purity, *, is_phased=False, **options):
    sites = sites_of(changes, purity=purity, **options)
    return call_bulk(depth_of(changes, purity=purity), snps=sites if is_phased else sites.drop("phase"))


@pytest.mark.parametrize(("purity", "has_normal"), [(0.3, True), (0.6, False), (1, False)])
def test_each_state_is_called_with_or_without_a_normal(purity, has_normal):
    run = called(WITH_LOH, purity, has_normal=has_normal, bias=0.9)
    states = [call_at(run, name, columns=STATE) for name in ("chr1", "chr2", "chr4", "chr8", "chr9")]
    assert states == [(1, 1), (2, 1), (1, 0), (3, 1), (2, 0)]
    assert trusted(run) == {change[0] for change in WITH_LOH}
    start, low, high, fraction = call_at(
        run, "chr9", columns=["start", "start_low", "start_high", "allele_fraction"]
    )
    assert low <= start <= high < low + 3 * MB
    assert start == pytest.approx(37 * MB, abs=MB)
    assert fraction == pytest.approx((1 - purity) / 2, abs=0.01)
    assert run.info["fitted"]["reference_bias"] == pytest.approx(1 / 0.9, abs=0.02)
    assert any("may be inherited" in note for note in run.info["notes"]) == (purity == 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_short_copy_neutral_change_keeps_its_length_when_its_depth_strays(seed):
    changes = [*CHANGES, ("chr9", 1.65, 0.35, 50, 56)]
    strayed = [*CHANGES, ("chr9", 1.8, 0.35, 50, 56)]
    run = call_bulk(depth_of(strayed, purity=0.7, reads=200, seed=seed), snps=sites_of(changes, purity=0.7))
    [(start, end)] = run.events.filter(chrom="chr9")["start", "end"].rows()
    assert (start, end) == pytest.approx((50 * MB, 56 * MB), abs=MB)


def test_alleles_settle_a_doubling():
    run = called(DOUBLED, 0.4)
    assert (run.info["fitted"]["is_doubled"], run.info["fitted"]["is_ambiguous"]) == (True, False)
    assert [call_at(run, name, columns=STATE) for name in ("chr1", "chr7")] == [(2, 2), (3, 1)]


@pytest.mark.parametrize("state", [(1, 0.6), (1.4, 0.6)], ids=["loss", "copy-neutral"])
def test_a_subclone_has_its_share_of_the_cells(state):
    run = called([*CHANGES, ("chr11", *state)], 0.8)
    assert call_at(run, "chr11", columns=["subclonal_fraction"]) == pytest.approx(0.4, abs=0.05)


def test_a_phase_shows_an_imbalance_at_low_depth():
    run = called(WITH_LOH, 0.2, reads=3, is_phased=True)
    assert call_at(run, "chr9", columns=STATE) == (2, 0)


def test_runs_of_homozygosity_are_no_tumour():
    runs = [(name, 2, 0, 20, 50) for name in AUTOSOMES[:4]]
    run = call_bulk(depth_of(inherited=MALE), snps=sites_of(runs, has_normal=False).drop("phase"))
    assert (run.info["fitted"]["tumour_fraction"], trusted(run)) == (0, set(AUTOSOMES[:4]))
    assert [call_at(run, name, 30, STATE) for name in ("chr1", "chr5", "chrX")] == [(2, 0), (1, 1), (1, 0)]


def test_a_contig_with_no_sites_has_no_minor_copy_number():
    run = call_bulk(depth_of(CHANGES), snps=sites_of(CHANGES).filter(pl.col("chrom") != "chr1"))
    assert call_at(run, "chr1", columns=["copy_number", *STATE, "event_confidence"]) == (2, None, None, 0)


def test_a_paralogues_skewed_sites_in_one_gene_are_no_event():
    gene = pl.DataFrame({"chrom": "chr1", "pos": range(50 * MB + 1000, 50 * MB + 41_000, 100)})
    gene = gene.with_columns(ref_count=36, alt_count=6, normal_ref_count=22, normal_alt_count=18)
    sites = pl.concat([sites_of(CHANGES, purity=0.7).drop("phase"), gene], how="vertical_relaxed")
    assert "chr1" not in trusted(call_bulk(depth_of(CHANGES, purity=0.7), snps=sites))


def test_a_normal_of_another_person_is_said_and_not_used(caplog):
    run = called(WITH_LOH, 0.6, normal_seed=2)
    assert "another person" in caplog.text
    assert [call_at(run, name, columns=STATE) for name in ("chr1", "chr9")] == [(1, 1), (2, 0)]


@pytest.mark.parametrize("has_normal", [True, False])
@pytest.mark.parametrize("stranger", [0, 0.08])
def test_contamination_is_said(stranger, has_normal, caplog):
    run = called(CHANGES, 0.6, stranger=stranger, has_normal=has_normal)
    assert run.info["fitted"]["contamination"] == pytest.approx(stranger, abs=0.045)
    assert ("contaminated" in caplog.text) == (stranger > 0)


def test_a_list_of_only_heterozygous_sites_shows_no_contamination(caplog):
    sites = pl.concat(sites_of(has_normal=False).with_columns(pl.col("pos") + shift) for shift in range(8))
    alternative = np.random.default_rng(1).binomial(20, 0.5, len(sites))
    run = call_bulk(depth_of(), snps=sites.with_columns(ref_count=20 - alternative, alt_count=alternative))
    assert run.info["fitted"]["contamination"] is None
    assert "contaminated" not in caplog.text


@pytest.mark.parametrize("has_normal", [True, False])
def test_sites_that_are_all_homozygous_are_refused(has_normal):
    sites = sites_of(has_normal=has_normal).with_columns(
        pl.col("^.*alt_count$") * 0, pl.col("^.*ref_count$") + 1
    )
    with pytest.raises(InputError, match="heterozygous"):
        call_bulk(depth_of(), snps=sites)


def test_alleles_of_a_haploid_sample_are_refused():
    with pytest.raises(UsageError, match="haploid"):
        call_bulk(depth_of(), snps=sites_of(), ploidy=1)
