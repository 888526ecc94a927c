"""Bad cells, thin input, other genomes, sex chromosomes and the shape of segments."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthcall import DepthcallError, InputError, UsageError, call_cells
from support.cells import Genome, called, wrong_shares

WITH_SEX = {
    "chr1": 200_000_000,
    "chr2": 200_000_000,
    "chr3": 200_000_000,
    "chrX": 156_040_895,
    "chrY": 57_227_415,
}


@pytest.mark.parametrize("as_published", [False, True])
def test_bad_cells_get_reasons_and_change_no_other(as_published):
    genome = Genome(bin_size=500_000)
    good = {f"good{i:02}": genome.cell(genome.tumour()) for i in range(50)}
    nothing = np.zeros(len(genome.bins), int)
    bad = {"empty": nothing, "ten": genome.cell(2, reads=10), "pile": 90_000 * (np.arange(len(nothing)) == 7)}
    run = call_cells(genome.table(good | bad), as_published=as_published)
    assert run.cells["noisy_reason"].to_list() == [None] * 50 + ["too few reads", "too few reads", "uneven"]
    assert run.cells["ploidy"][50:].is_null().all()
    assert (called(run)[50:] == -1).all()
    alone = call_cells(genome.table(good), as_published=as_published).segments
    assert run.segments.head(len(alone)).equals(alone)


def test_thin_cell_is_flagged_but_called():
    genome = Genome()
    run = call_cells(genome.sample([2], reads=600))
    assert run.cells["noisy_reason"][0] == "too few reads"
    assert run.cells["ploidy"][0] == pytest.approx(2, abs=0.15)
    assert (run.segments.filter(pl.col("confidence") >= 20)["copy_number"] == 2).all()


def test_patchy_dropout_is_flagged_but_deletions_of_a_clone_are_not():
    genome = Genome()
    deleted, patchy = (
        genome.profile(2, *((0, f"chr{n}", at, at + 2) for n in range(1, 11))) for at in (20, 60)
    )
    run = call_cells(genome.sample([deleted] * 12 + [np.minimum(deleted, patchy)]))
    assert run.cells["noisy_reason"].to_list() == [None] * 12 + ["dropout"]


def test_no_reads_at_all_is_an_error():
    with pytest.raises(InputError, match="no reads"):
        call_cells(Genome().sample([2], reads=0))


def test_bins_without_gc_ask_for_the_reference():
    with pytest.raises(InputError, match="--reference"):
        call_cells(Genome().sample([2]).drop("gc"))


@pytest.mark.parametrize("region", [("chr2",), ("chr2", 30, 50)])
def test_reads_on_one_chromosome_are_no_genome_wide_deletion(region, caplog):
    genome = Genome()
    is_sequenced = genome.within(*region)
    strays = 0.002 * ~genome.within("chr2")
    run = call_cells(genome.sample([2 * is_sequenced + strays] * 3, reads=50_000))
    assert (called(run) == np.where(is_sequenced, 2, -1)).all()
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert "left uncalled" in run.info["notes"][0]


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_exome_or_panel_is_refused(share):
    genome = Genome(bin_size=50_000)
    genome.bias = np.where(genome.rng.random(len(genome.bins)) < share, 1, 0.0005)
    with pytest.raises(InputError, match="whole-genome"):
        call_cells(genome.sample([2] * 3))


def test_organelles_alts_and_scraps_stay_out_of_the_baseline():
    extras = {"MT": 16_569, "chr1_KI270762v1_alt": 3_000_000, "hs37d5": 30_000_000, "scaffold_7": 900}
    genome = Genome({"LG01": 90_000_000, "IV": 80_000_000} | extras)
    is_extra = genome.bins["chrom"].is_in(list(extras)).to_numpy()
    run = call_cells(genome.sample([genome.profile(2, (2000, "MT"), (9, "hs37d5"))]))
    assert (called(run) == np.where(is_extra, -1, 2)).all()
    assert '"MT"' in run.info["notes"][0]


def test_many_small_contigs_give_one_warning(caplog):
    contigs = 100_000
    is_sequenced = np.arange(contigs) % 20 == 0
    counts = np.random.default_rng(0).poisson(60 * is_sequenced)
    table = pl.DataFrame({"chrom": [f"tig{i}" for i in range(contigs)], "cell": counts})
    run = call_cells(table.with_columns(start=0, end=20_000, gc=0.4, mappability=1.0))
    assert len(caplog.records) == 1
    assert (called(run)[0] == np.where(is_sequenced, 2, -1)).mean() > 0.999


def test_positions_beyond_32_bits_do_not_wrap():
    genome = Genome(["chr1", "chr2"], length=5_000_000_000, bin_size=5_000_000)
    run = call_cells(genome.sample([genome.profile(2, (3, "chr2", 600, 4500))], reads=2_000_000), ploidy=2.4)
    assert run.segments.filter(copy_number=3).select("start", "end").rows() == [(600_000_000, 4_500_000_000)]


def test_cells_of_both_sexes_keep_their_own_x_and_y():
    genome = Genome(WITH_SEX)
    male = genome.profile(2, (1, "chrX", 2.8, 155.7), (1, "chrY"))
    female, lost_x = (genome.profile(2, (copies, "chrX"), (0.02, "chrY")) for copies in (2, 1))
    profiles = [male] * 6 + [female] * 6 + [lost_x, genome.profile(2, (1, "chrY"))]
    table = genome.sample(profiles)
    run = call_cells(table)
    assert wrong_shares(run, np.rint(profiles)).max() < 0.002
    assert run.cells["sex"].to_list() == ["male"] * 6 + ["female"] * 6 + [None, "male"]
    assert run.cells.select(pl.col("x_copies", "y_copies").round()).rows()[-2:] == [(1, 0), (2, 1)]
    assert (call_cells(table, sex="female").cells["sex"] == "female").all()


def test_piles_of_stray_reads_on_y_make_no_male():
    genome = Genome(WITH_SEX, bin_size=500_000)
    run = call_cells(genome.sample([genome.profile(2, (0.02, "chrY"), (4, "chrY", 10, 16))] * 3))
    assert run.cells["sex"].to_list() == ["female"] * 3


def test_y_without_reads_is_zero_copies(caplog):
    genome = Genome(WITH_SEX)
    truth = genome.profile(2, (0, "chrY"))
    assert (called(call_cells(genome.sample([truth] * 3)))[:, genome.within("chrY", 3, 56)] == 0).all()
    assert not caplog.records


def test_unmasked_pseudoautosomal_region_is_no_loss():
    genome = Genome(WITH_SEX)
    truth = genome.profile(2, (1, "chrX"), (1, "chrY"), (0, "chrX", 0, 2.8), (0, "chrY", 0, 2.8))
    assert not (called(call_cells(genome.sample([truth] * 3))) == 0).any()


def test_short_last_bin_is_no_loss_and_ends_with_its_contig():
    genome = Genome(["chr1", "chr2"], length=1_050_000)
    segments = call_cells(genome.sample([2])).segments
    assert segments.select("start", "end", "copy_number").rows() == [(0, 1_050_000, 2)] * 2


def test_neighbouring_levels_and_high_amplifications_keep_their_values():
    genome = Genome()
    events = [
        (3, "chr1", 80),
        (3, "chr2", 0, 20),
        (5, "chr2", 20, 50),
        (60, "chr3", 10, 11),
        (300, "chr4", 5, 6),
    ]
    run = call_cells(genome.sample([genome.profile(2, *events)], reads=30_000_000))
    changed = run.segments.filter(pl.col("copy_number") != 2)
    assert changed.select("chrom", pl.col("start") // 10**6).rows() == [event[1:3] for event in events]
    assert changed["copy_number"].to_list() == pytest.approx([event[0] for event in events], rel=0.005)


@pytest.mark.parametrize("bin_size", [33_333, 5_000_000])
def test_any_bin_size_with_missing_bins_and_fractional_counts(bin_size):
    genome = Genome(bin_size=bin_size)
    is_kept = ~genome.within("chr4", 40, 60)
    table = genome.sample([genome.tumour()] * 3).with_columns(pl.col("^cell.*$") / 2).filter(is_kept)
    run = call_cells(table)
    assert wrong_shares(run, genome.tumour()[is_kept]).max() < 0.002
    assert run.segments.filter(chrom="chr4", cell="cell0000")["copy_number"].to_list() == [2, None, 2]


def test_excluded_regions_are_not_even_imputed():
    genome = Genome(["chr1", "chr2"])
    regions = pl.DataFrame({"chrom": ["1", "2"], "start": [5_000_000, 0], "end": [5_200_000, 30_000_000]})
    run = call_cells(genome.sample([2]), exclude=regions)
    assert np.array_equal(called(run)[0] < 0, genome.within("chr1", 5, 5.2) | genome.within("chr2", 0, 30))


@pytest.mark.parametrize(
    "option",
    [
        {"min_mappability": 1},
        {"window_reads": 0},
        {"llr_threshold": np.nan},
        {"max_imputed": -1},
        {"sex": "x"},
        {"ploidy": 0},
    ],
)
def test_option_out_of_range_is_a_usage_error(option):
    with pytest.raises(UsageError):
        call_cells("never read.parquet", **option)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.integers(0, 2**32 - 1), st.integers(1, 70), st.integers(1, 4), st.booleans())
def test_odd_tables_are_tiled_or_refused(seed, bins, cells, as_published):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 1000, 100_000, 10**7]))
    table = pl.DataFrame(
        {
            "chrom": np.sort(rng.choice(["chr1", "chrY", "chrX"], bins)),
            "start": np.arange(bins) * size,
            "end": np.arange(1, bins + 1) * size,
            "gc": rng.choice([0.01, 0.4, 0.5, 1.0, np.nan], bins),
            "mappability": rng.choice([0, 0.8, 1, 1], bins),
        }
        | {
            f"^{i}*$": np.minimum(rng.poisson(10 ** rng.uniform(-1, 7) * rng.gamma(0.8, 1, bins)), 2**31)
            for i in range(cells)
        }
    )
    try:
        run = call_cells(table, as_published=as_published)
    except DepthcallError:
        return
    covered = run.segments.group_by("cell").agg((pl.col("end") - pl.col("start")).sum())
    assert covered["end"].to_list() == [bins * size] * cells
    assert not np.isnan(run.cells.select(pl.selectors.float()).fill_null(0).to_numpy()).any()
