"""Cells are called by haplotype, from reads that they phase for each other."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from depthcall import InputError, UsageError, call_cells, copy_number_matrix, open_run, recall_cells
from support.cells import Genome
from support.running import depthcall

SITES_PER_BIN, READS_PER_BIN = 60, 12
GENOME = Genome(bin_size=500_000)


def haplotypes(a=(), b=()):
    return np.array([GENOME.profile(1, *events) for events in (a, b)])


TRUNK = (2, "chr1", 0, 60), (2, "chr3"), (2, "chr8", 30)
NORMAL = haplotypes()
FOUNDER = haplotypes([*TRUNK, (0, "chr2"), (0, "chr7")], [(0, "chr3"), (0, "chr5", 40)])
MIRRORED = haplotypes([*TRUNK, (0, "chr5", 40), (0, "chr7")], [(0, "chr3"), (0, "chr2")])
DOUBLED = 2 * FOUNDER + np.outer(
    [1, -1], GENOME.within("chr4") | GENOME.within("chr6", 50) | GENOME.within("chr9")
)
PRIVATE = FOUNDER + np.outer([1, -1], GENOME.within("chr1", 60))
CELLS = [NORMAL] * 8 + [FOUNDER] * 12 + [MIRRORED] * 12 + [DOUBLED] * 12


def sequenced(cells, *, is_phased=False, stray=0.0, homozygous=0.01):
    """Return the counts and the alleles by site."""
    GENOME.rng = rng = np.random.default_rng(1)
    counts = GENOME.sample([own.sum(axis=0) for own in cells])
    home = np.repeat(np.arange(len(counts)), SITES_PER_BIN)
    is_alt = np.arange(2)[:, None] == (side := rng.integers(2, size=len(home)))
    is_alt = np.where(rng.random(len(home)) < homozygous, rng.random(len(home)) < 0.3, is_alt)
    sites = counts[home].select(
        "chrom", pos=pl.col("start") + pl.int_range(pl.len()) % SITES_PER_BIN * 8000 + 1
    )
    if is_phased:
        sites = sites.with_columns(phase=(side + np.cumsum(rng.random(len(home)) < 0.005)) % 2)
    parts = []
    for name, copies in zip(counts.columns[5:], cells, strict=True):
        dna = (copies * (1 - stray) + copies[::-1] * stray)[:, home] / copies.sum(axis=0).mean()
        reads = rng.poisson(dna * READS_PER_BIN / SITES_PER_BIN)
        own = sites.with_columns(
            cell=pl.lit(name), ref_count=(reads * ~is_alt).sum(0), alt_count=(reads * is_alt).sum(0)
        )
        parts.append(own.filter(reads.any(axis=0)))
    return counts, pl.concat(parts)


@cache
def tumour_run():
    counts, snps = sequenced(CELLS)
    return call_cells(counts, snps=snps)


def wrong_shares(run, cells):
    """Each cell's share of bins with another A or B, where the two may be swapped once for each contig."""
    layers = (run.segments.with_columns(copy_number=f"{side}_copy_number") for side in "ab")
    called, true = np.array([copy_number_matrix(own, run.bins) for own in layers]), np.swapaxes(cells, 0, 1)
    errors = np.array(
        [(own != true).any(axis=0).reshape(len(cells), 10, -1).mean(axis=2) for own in (called, called[::-1])]
    )
    return errors[errors.sum(axis=1).argmin(axis=0), :, range(10)].mean(axis=0)


def test_alleles_show_the_clones_and_the_doubling_that_depth_cannot():
    run = tumour_run()
    assert wrong_shares(run, CELLS).mean() < 0.003
    assert run.cells["clone"].rle().struct["len"].to_list() == [8, 12, 12, 12]
    assert len(run.cells.sort("heatmap_row")["clone"].rle()) == 4
    assert run.cells["is_normal"].sum() == 8
    assert call_cells(sequenced(CELLS)[0]).cells["clone"].n_unique() == 2


def test_neutral_loh_is_a_sure_event_and_its_reads_are_phased():
    run = tumour_run()
    lost = run.segments.filter(cell="cell0008", chrom="chr3")
    assert lost["copy_number", "major_copy_number", "minor_copy_number"].rows() == [(2, 2, 0)]
    assert lost["event_confidence"].item() > 30
    assert run.segments.filter(cell="cell0000")["event_confidence"].max() == 0
    kept, gone = "ab" if lost["a_copy_number"].item() else "ba"
    reads = run.alleles.filter(cell="cell0008", chrom="chr3").sum()
    assert reads[f"{kept}_count"].item() > 30 * reads[f"{gone}_count"].item()


@pytest.mark.parametrize("options", [{"is_phased": True}, {"stray": 0.12}, {"homozygous": 0.6}], ids=str)
def test_a_cell_keeps_its_own_loh_whatever_the_sites_are_like(options):
    cells = [NORMAL] * 10 + [FOUNDER] * 20 + [PRIVATE]
    counts, snps = sequenced(cells, **options)
    wrong = wrong_shares(call_cells(counts, snps=snps), cells)
    assert wrong.mean() < 0.003
    assert wrong[-1] < 0.01


def test_a_doublet_of_mirrored_clones_is_flagged():
    founder = FOUNDER - np.outer([1, 0], GENOME.within("chr4") | GENOME.within("chr6"))
    mirrored = MIRRORED - np.outer([0, 1], GENOME.within("chr4") | GENOME.within("chr6"))
    counts, snps = sequenced([founder] * 12 + [mirrored] * 12 + [founder + mirrored])
    cells = call_cells(counts, snps=snps).cells
    assert cells["noisy_reason"].to_list() == [None] * 24 + ["doublet"]


def test_counts_by_bin_may_swap_their_haplotypes_from_bin_to_bin():
    counts, rng = sequenced(CELLS)[0], np.random.default_rng(2)
    is_swapped = rng.random(len(counts) // 10) < 0.5
    bins = counts[::10].select("chrom", "start", end=pl.col("start") + 5_000_000)
    parts = []
    for name, copies in zip(counts.columns[5:], CELLS, strict=True):
        reads = rng.poisson(60 * copies[:, ::10] + 3)
        a, b = np.where(is_swapped, reads[::-1], reads)
        parts.append(bins.with_columns(cell=pl.lit(name), a_count=a, b_count=b))
    assert wrong_shares(call_cells(counts, snps=pl.concat(parts)), CELLS).mean() < 0.003


def test_a_lone_cell_needs_only_a_statistical_phase():
    counts, snps = sequenced([FOUNDER], is_phased=True)
    minor = call_cells(counts, snps=snps).segments.with_columns(copy_number="minor_copy_number")
    assert (copy_number_matrix(minor, counts) != FOUNDER.min(axis=0)).mean() < 0.01


def test_what_has_no_sites_has_no_haplotypes():
    counts, snps = sequenced([FOUNDER] * 6)
    run = call_cells(counts, snps=snps.filter(~pl.col("chrom").is_in(["chr2", "chr3"])))
    assert run.segments.filter(chrom="chr3")["minor_copy_number"].is_null().all()
    assert run.segments.filter(chrom="chr2")["minor_copy_number"].to_list() == [0] * 6
    with pytest.raises(InputError, match="look heterozygous"):
        call_cells(counts, snps=sequenced([FOUNDER] * 6, homozygous=1)[1])
    with pytest.raises(UsageError, match="--snps"):
        call_cells(counts, snps=snps, as_published=True)


def test_a_stored_run_is_called_again_with_its_alleles(tmp_path):
    tumour_run().write(tmp_path / "first")
    assert open_run(tmp_path / "first").alleles.equals(tumour_run().alleles)
    depthcall("cells", "first", "--no-report", "-o", "second", cwd=tmp_path)
    assert open_run(tmp_path / "second").segments.equals(tumour_run().segments)
    names = tumour_run().cells["cell"].to_list()
    later = recall_cells(tmp_path / "second", barcodes=names[8:32])
    assert wrong_shares(later, CELLS[8:32]).mean() < 0.01


def test_a_run_copies_its_inputs_only_if_they_hold_nothing_else(tmp_path):
    for name, table in zip(("counts", "snps"), sequenced([FOUNDER] * 4), strict=True):
        table.write_parquet(tmp_path / f"{name}.parquet")
    (tmp_path / "kept.txt").write_text("cell0000\ncell0002\n")
    call = ("cells", "counts.parquet", "--snps", "snps.parquet", "--no-report", "--threads", 2)
    depthcall(*call, "-o", "all", cwd=tmp_path)
    for source, copy in (("counts", "counts"), ("snps", "counts.parquet.alleles")):
        assert (tmp_path / f"all/{copy}.parquet").read_bytes() == (
            tmp_path / f"{source}.parquet"
        ).read_bytes()
    depthcall(*call, "-o", "some", "--barcodes", "kept.txt", cwd=tmp_path)
    stored = pl.read_parquet(tmp_path / "some/counts.parquet.alleles.parquet")
    assert set(stored["cell"]) == {"cell0000", "cell0002"}
    assert not list(tmp_path.rglob(".*"))
