"""Simulate single cells with reads at heterozygous sites, and known copy number by haplotype.

Depth is that of simulate/cells.py's droplet cells. Of the five tumour clones, depth sets apart only the last:

  founder    near diploid, with copy-neutral LOH and an arm of 2+2
  mirrored   has lost one arm, and gained another, on the other haplotype than the founder
  neutral    the founder with two more arms of copy-neutral LOH, and 3+1 in place of 2+2
  doubled    twice the founder, then 3+1 on three arms; its only odd totals are a cell's own focal events
  changed    the mirrored clone with gains and losses of its own

A cell has about one allele read in 50 kb. `phased` gives the sites a statistical phase, which switches
by error; `unphased` gives none.

Writes counts.parquet, snps.parquet, truth.parquet and cells.tsv into a folder.
"""

from pathlib import Path

import numpy as np
import polars as pl

from accuracy.simulate.cells import DROPLET, Genome, Library, human_bins, unevenness

SCENARIOS = ["phased", "unphased"]
SHARES = {"normal": 0.2, "founder": 0.24, "mirrored": 0.16, "neutral": 0.14, "doubled": 0.14, "changed": 0.12}
READS = 550_000  # median per cell
READ_BASES = 160  # sequenced in a read and its mate
SITES = 1_800_000
HOMOZYGOUS = 0.01  # share of the listed sites that were genotyped wrongly
ALLELE_ERROR = 0.005
ALT_MAPPED = 0.94  # chance that a read with the alternative allele is kept
SWITCH_BASES = 600_000  # mean distance between switch errors
FLIPPED = 0.01  # share of single sites with the wrong phase


class Tumour(Genome):
    """Adds the events that leave the total copy number as it is."""

    def __init__(self, bins: pl.DataFrame, rng: np.random.Generator):
        super().__init__(bins, rng)
        self.mappable = bins["mappability"].to_numpy() > 0.9

    def trade(self, copies: np.ndarray, *arms: slice) -> np.ndarray:
        """One haplotype takes a copy from the other: 1+1 becomes 2+0, and 2+2 becomes 3+1."""
        copies = copies.copy()
        for arm in arms:
            side, has_both = self.rng.integers(2), copies[:, arm].min(0) > 0
            copies[side, arm] += has_both
            copies[1 - side, arm] -= has_both
        return copies

    def free_arms(self, copies: np.ndarray, count: int) -> list[slice]:
        """Separate stretches of 30 to 90 mappable Mb that are nearly all 1+1."""
        is_free, arms = (copies == 1).all(0), []
        while len(arms) < count:
            arm = self.arm()
            if 1500 <= self.mappable[arm].sum() <= 4500 and is_free[arm].mean() > 0.95:
                is_free[arm] = False
                arms.append(arm)
        return arms

    def family(self) -> dict[str, np.ndarray]:
        normal = self.normal(male=False)
        trunk = self.mutate(normal, 6, 5, 20, (10, 500))
        lost, gained, fourfold, *arms = self.free_arms(trunk, 10)
        trunk = self.trade(trunk, *arms[:2])
        trunk[:, fourfold] *= 2
        for _ in range(3):
            self.change(trunk, self.focal(10, 100), int(self.rng.integers(6, 30)))

        founder, mirrored = trunk.copy(), trunk.copy()
        for arm, by in (lost, -1), (gained, 1):
            side, has_both = self.rng.integers(2), trunk[:, arm].min(0) > 0
            founder[side, arm] += by * has_both
            mirrored[1 - side, arm] += by * has_both
        return {
            "normal": normal,
            "founder": founder,
            "mirrored": mirrored,
            "neutral": self.trade(founder, fourfold, *arms[2:4]),
            "doubled": self.trade(2 * founder, *arms[4:]),
            "changed": self.mutate(mirrored, 1, 1, 5, (10, 500)),
        }

    def cell(self, clone: str, copies: np.ndarray) -> np.ndarray:
        """The clone's genome with events of the cell's own."""
        rates = {"normal": [0.05, 0.05, 0.05, 0.02], "doubled": [0, 0, 1, 0.3]}.get(clone, [0.3, 0.3, 2, 0.3])
        losses, gains, focal, trades = self.rng.poisson(rates)
        copies = self.mutate(copies, losses, gains, focal, (50, 1000))
        return self.trade(copies, *(self.arm() for _ in range(trades)))


class Sites:
    """The sites that a user would list as heterozygous, and the reads that cover them."""

    def __init__(self, bins: pl.DataFrame, rng: np.random.Generator):
        self.rng = rng
        start, size = bins["start"].to_numpy(), (bins["end"] - bins["start"]).to_numpy()
        density = np.exp(unevenness(rng, len(bins), {1: 0.4, 5: 0.5, 100: 0.2})) * size
        density *= bins["mappability"].to_numpy() * np.where(
            bins["chrom"] == "chrX", 0.6, bins["chrom"] != "chrY"
        )
        for left in rng.integers(len(bins), size=30):  # inherited runs of homozygosity, which have no sites
            density[left : left + rng.integers(25, 150)] = 0
        home = np.repeat(np.arange(len(bins)), rng.poisson(density * SITES / density.sum()))
        home, offset = np.divmod(np.unique(home * size.max() + rng.integers(size[home])), size.max())
        pos = start[home] + offset + 1

        self.per_bin = np.bincount(home, minlength=len(bins))
        self.first = np.cumsum(self.per_bin) - self.per_bin
        self.per_read = self.per_bin * READ_BASES / size
        haplotype = rng.integers(2, size=len(pos))
        self.is_alt = np.array([haplotype == 0, haplotype == 1])
        is_homozygous = rng.random(len(pos)) < HOMOZYGOUS
        self.is_alt[:, is_homozygous] = rng.random(is_homozygous.sum()) < 0.5
        switches = rng.poisson(np.abs(np.diff(pos, prepend=0)) / SWITCH_BASES)
        phase = (haplotype + np.cumsum(switches) + (rng.random(len(pos)) < FLIPPED)) % 2
        self.table = pl.DataFrame({"chrom": bins["chrom"][home], "pos": pos, "phase": phase.astype(np.int8)})

    def reads(self, cell: str, copies: np.ndarray, counts: np.ndarray) -> pl.DataFrame:
        """The sites that the cell's reads cover, with the count of each allele."""
        rng = self.rng
        home = np.repeat(np.arange(len(counts)), rng.poisson(counts * self.per_read))
        site = self.first[home] + rng.integers(self.per_bin[home])
        dna = copies[:, home] + 0.005  # stray DNA, as in the depth
        haplotype = (rng.random(len(site)) * dna.sum(0) > dna[0]).astype(int)
        is_alt = self.is_alt[haplotype, site] ^ (rng.random(len(site)) < ALLELE_ERROR)
        is_kept = ~is_alt | (rng.random(len(site)) < ALT_MAPPED)
        covered, row, total = np.unique(site[is_kept], return_inverse=True, return_counts=True)
        alt = np.bincount(row, is_alt[is_kept])
        alleles = {"ref_count": (total - alt).astype(np.uint16), "alt_count": alt.astype(np.uint16)}
        return self.table[covered].select(
            pl.lit(cell).alias("cell"), "chrom", "pos", **alleles, phase="phase"
        )


def as_segments(cell: str, bins: pl.DataFrame, copies: np.ndarray) -> pl.DataFrame:
    run = pl.struct("chrom", "a_copy_number", "b_copy_number").rle_id()
    columns = {"copy_number": copies.sum(0), "a_copy_number": copies[0], "b_copy_number": copies[1]}
    return (
        bins.select("chrom", "start", "end", **columns)
        .with_columns(pl.col("end").max().over(run))
        .filter(run.is_first_distinct())
        .select(pl.lit(cell).alias("cell"), pl.all())
    )


def simulate(scenario: str, out: Path, seed: int, cells: int = 200) -> None:
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario)])
    bins = human_bins()
    tumour, library, sites = Tumour(bins, rng), Library(bins, DROPLET, rng), Sites(bins, rng)
    clones = tumour.family()
    counts, snps, truths, rows = {}, [], [], []
    for i in range(cells):
        cell, clone = f"cell{i:05d}", str(rng.choice(list(SHARES), p=list(SHARES.values())))
        copies = tumour.cell(clone, clones[clone])
        counts[cell] = library.counts(library.weights(copies.sum(0)), READS * rng.lognormal(0, 0.45))
        snps.append(sites.reads(cell, copies, counts[cell]))
        truths.append(as_segments(cell, bins, copies))
        rows.append({"cell": cell, "clone": clone, "kind": "good"})

    out.mkdir(parents=True, exist_ok=True)
    bins.hstack(pl.DataFrame(counts)).write_parquet(out / "counts.parquet")
    pl.concat(snps).drop([] if scenario == "phased" else "phase").write_parquet(out / "snps.parquet")
    pl.concat(truths).write_parquet(out / "truth.parquet")
    pl.DataFrame(rows).write_csv(out / "cells.tsv", separator="\t")
