"""Simulate single-cell read counts on the real 20 kb bins of GRCh38, with known copy number.

The noise is set from real libraries: a GC curve per cell that is not quite a
parabola, a bias per bin that all cells share, waves of each cell's own, and overdispersion.

Writes counts.parquet, truth.parquet and cells.tsv into a folder.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from accuracy import data
from accuracy.simulate.bulk import smooth_noise


@dataclass(frozen=True)
class Noise:
    linear: tuple[float, float]  # mean and spread of the GC terms over cells
    quadratic: tuple[float, float]
    shared: float  # standard deviation of the log of the bias per bin
    waves: float  # the same for a cell's own unevenness
    dispersion: float  # variance / mean within one bin


DROPLET = Noise((-0.8, 0.9), (-3, 3), shared=0.06, waves=0.035, dispersion=1.06)
AMPLIFIED = Noise((-2.4, 0.6), (-20, 4), shared=0.2, waves=0.05, dispersion=4.5)


@dataclass(frozen=True)
class Scenario:
    reads: int  # median per cell
    noise: Noise
    normal: float  # share of normal cells
    clones: int = 4
    doubled: bool = False
    losses: int = 10  # of arm size, in the trunk
    gains: int = 10
    replicating: float = 0.0
    empty: float = 0.0
    male: bool = False


SCENARIOS = {
    "droplet": Scenario(
        550_000, DROPLET, 0.25, doubled=True, losses=34, gains=6, replicating=0.08, empty=0.02
    ),
    "shallow": Scenario(100_000, DROPLET, 0.2, male=True),
    "amplified": Scenario(2_000_000, AMPLIFIED, 0.3, losses=20, gains=5),
    "doubled": Scenario(800_000, DROPLET, 0.0, doubled=True, losses=5, gains=3),
    "normal": Scenario(550_000, DROPLET, 1.0, male=True),
    "made-up": Scenario(550_000, DROPLET, 0.25, replicating=0.05),
}


class Genome:
    """Draws events onto two haplotypes, held as a (2, bins) array."""

    def __init__(self, bins: pl.DataFrame, rng: np.random.Generator):
        self.rng = rng
        self.chrom = bins["chrom"].to_numpy()
        starts = np.flatnonzero(np.append(True, self.chrom[1:] != self.chrom[:-1]))
        spans = np.column_stack([starts, np.append(starts[1:], len(bins))])
        self.spans = spans[self.chrom[starts] != "chrY"]

    def normal(self, male: bool) -> np.ndarray:
        copies = np.ones((2, len(self.chrom)), np.int8)
        copies[0, self.chrom == "chrY"] = male
        copies[1, self.chrom == "chrY"] = 0
        copies[1, self.chrom == "chrX"] = not male
        return copies

    def arm(self) -> slice:
        left, right = self.rng.choice(self.spans)
        cut = int(left + (right - left) * self.rng.uniform(0.2, 0.8))
        return [slice(left, cut), slice(cut, right), slice(left, right)][self.rng.integers(3)]

    def focal(self, shortest: int, longest: int) -> slice:
        left, right = self.rng.choice(self.spans)
        size = int(np.exp(self.rng.uniform(np.log(shortest), np.log(longest))))
        start = int(self.rng.integers(left, right - size))
        return slice(start, start + size)

    def change(self, copies: np.ndarray, where: slice, by: int) -> None:
        """A lost haplotype never comes back, and a long stretch keeps at least one copy."""
        side = self.rng.integers(2)
        changed = np.where(copies[side, where] > 0, np.maximum(copies[side, where] + by, 0), 0)
        if where.stop - where.start < 150 or (changed + copies[1 - side, where]).min() > 0:
            copies[side, where] = changed

    def mutate(self, copies, losses: int, gains: int, focal: int, sizes: tuple[int, int]):
        copies = copies.copy()
        for by in self.rng.permutation([-1] * losses + [1] * gains):
            self.change(copies, self.arm(), by)
        for by in self.rng.choice([-1, 1, 2], focal, p=[0.5, 0.4, 0.1]):
            self.change(copies, self.focal(*sizes), by)
        return copies

    def clones(self, s: Scenario) -> list[np.ndarray]:
        trunk = self.mutate(self.normal(s.male), 3, 0, 4, (10, 500))
        trunk = self.mutate(trunk * (2 if s.doubled else 1), s.losses, s.gains, 24, (10, 500))
        for _ in range(3):
            self.change(trunk, self.focal(10, 100), int(self.rng.integers(6, 30)))
        clones = [trunk]
        while len(clones) < s.clones:
            parent = clones[self.rng.integers(len(clones))]
            clones.append(self.mutate(parent, 1, 1, 5, (10, 500)))
        return clones


def unevenness(rng: np.random.Generator, size: int, weights: dict[int, float]) -> np.ndarray:
    return sum(weight * smooth_noise(rng, size, width) for width, weight in weights.items())


class Library:
    """Turns a cell's DNA into reads per bin."""

    def __init__(self, bins: pl.DataFrame, noise: Noise, rng: np.random.Generator):
        self.noise, self.rng = noise, rng
        self.gc = np.nan_to_num(bins["gc"].to_numpy().astype(float), nan=0.41) - 0.45
        self.shared = np.exp(noise.shared * unevenness(rng, len(bins), {1: 0.9, 10: 0.35, 200: 0.2}))
        self.shared[rng.random(len(bins)) < 0.001] *= 3  # repeats that the mappability misses
        self.shared *= bins["mappability"].to_numpy() * (bins["end"] - bins["start"]).to_numpy() / 20_000

    def weights(self, dna: np.ndarray) -> np.ndarray:
        """Expected reads up to a factor, under a GC curve and waves drawn for this cell."""
        rng, noise, gc = self.rng, self.noise, self.gc
        curve = 1 + rng.normal(*noise.linear) * gc + rng.normal(*noise.quadratic) * gc**2
        curve = np.logaddexp(10 * curve, 1) / 10 * np.exp(rng.normal(0, 15) * gc**3)
        waves = noise.waves * rng.lognormal(0, 0.35) * unevenness(rng, len(gc), {10: 0.9, 100: 0.7})
        return (dna + 0.01) * self.shared * curve * np.exp(waves)

    def counts(self, weights: np.ndarray, reads: float) -> np.ndarray:
        mean, excess = weights * (reads / weights.sum()), self.noise.dispersion - 1
        return self.rng.poisson(self.rng.gamma(mean / excess, excess)).astype(np.uint16)


def as_segments(cell: str, bins: pl.DataFrame, copies: np.ndarray) -> pl.DataFrame:
    return (
        bins.select("chrom", "start", "end", copy_number=copies)
        .group_by("chrom", pl.col("copy_number").rle_id().alias("run"), maintain_order=True)
        .agg(pl.col("start").min(), pl.col("end").max(), pl.col("copy_number").first())
        .select(pl.lit(cell).alias("cell"), pl.exclude("run"))
    )


def human_bins() -> pl.DataFrame:
    return pl.read_parquet(data.folder() / "tracks" / "hg38_20kb.parquet")


def made_up_bins() -> pl.DataFrame:
    """A human-sized genome whose GC drifts, for the one case that needs no data."""
    rng, sizes = np.random.default_rng(0), np.linspace(11_000, 2500, 22).astype(int)
    start = np.concatenate([np.arange(size) * 20_000 for size in sizes])
    gc = 0.41 + unevenness(rng, len(start), {1: 0.025, 10: 0.025, 200: 0.035})
    chrom = np.repeat([f"chr{number}" for number in range(1, 23)], sizes)
    return pl.DataFrame({"chrom": chrom, "start": start, "end": start + 20_000, "gc": gc, "mappability": 1.0})


def simulate(scenario: str, out: Path, seed: int, cells: int = 200) -> None:
    s, rng = SCENARIOS[scenario], np.random.default_rng(seed)
    bins = made_up_bins() if scenario == "made-up" else human_bins()
    size, genome, library = len(bins), Genome(bins, rng), Library(bins, s.noise, rng)
    lateness = unevenness(rng, size, {60: 0.8}) - np.convolve(library.gc, np.ones(50) / 50, "same") / 0.06
    lateness = np.argsort(np.argsort(lateness)) / size

    clones = genome.clones(s)
    shares = rng.dirichlet(np.full(s.clones, 4))
    counts, truths, rows = {}, [], []
    for i in range(cells):
        cell = f"cell{i:05d}"
        if rng.random() < s.normal:
            clone, rare = "normal", rng.binomial(1, 0.05, 3)
            copies = genome.mutate(genome.normal(s.male), *rare, (50, 1000)).sum(0)
        else:
            clone = f"clone{(k := rng.choice(s.clones, p=shares))}"
            copies = genome.mutate(clones[k], *rng.poisson([0.3, 0.3, 2]), (50, 1000)).sum(0)
        kind = rng.choice(
            ["replicating", "empty", "good"], p=[s.replicating, s.empty, 1 - s.replicating - s.empty]
        )

        dna = copies.astype(float)
        if kind == "replicating":
            done = 1 / (1 + np.exp((lateness - rng.uniform(0.2, 0.8)) / 0.08))
            draws = np.repeat(rng.random((2, size // 10 + 1)), 10, axis=1)[:, :size]
            dna *= 1 + (draws < done).mean(0)
        weights = library.weights(dna)
        reads = rng.integers(0, 2000) if kind == "empty" else s.reads * rng.lognormal(0, 0.45)
        counts[cell] = library.counts(weights, reads)
        truths.append(as_segments(cell, bins, copies))
        rows.append({"cell": cell, "clone": clone, "kind": str(kind)})

    out.mkdir(parents=True, exist_ok=True)
    bins.hstack(pl.DataFrame(counts)).write_parquet(out / "counts.parquet")
    pl.concat(truths).write_parquet(out / "truth.parquet")
    pl.DataFrame(rows).write_csv(out / "cells.tsv", separator="\t")
