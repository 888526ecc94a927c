"""Counts of normals and samples that share a protocol's bias."""

import numpy as np
import polars as pl


def genome_bins(lengths, size):
    rows = [(name, at, at + size) for name, length in lengths.items() for at in range(0, length, size)]
    return pl.DataFrame(rows, ["chrom", "start", "end"], orient="row")


def waves(rng, count, width):
    """Smooth noise with a standard deviation of 1."""
    return np.convolve(rng.normal(size=count + width - 1), np.ones(width) / np.sqrt(width), "valid")


class Protocol:
    """Bins with a bias of their own, a wave that each library has some of, and a GC slope for each."""

    def __init__(self, bins, *, seed=0, spread=0.15, reads=400):
        self.rng = rng = np.random.default_rng(seed)
        gc = 0.42 + 0.03 * waves(np.random.default_rng(0), len(bins), 5)
        self.bins = bins.with_columns(gc=gc, mappability=1.0)
        self.reads = reads * np.exp(spread * (rng.normal(size=len(bins)) + waves(rng, len(bins), 30) / 2))
        self.wave = 0.05 * waves(rng, len(bins), 10)

    def copies(self, *changes, sex="female"):
        """Each change is (contig, copies) or (contig, copies, first bin, bins)."""
        copies = np.full(len(self.bins), 2.0)
        inherited = [("chrY", 0)] if sex == "female" else [("chrX", 1), ("chrY", 1)]
        for chrom, value, *span in (*inherited, *changes):
            rows = np.flatnonzero(self.bins["chrom"] == chrom)
            copies[rows[span[0] :][: span[1]] if span else rows] = value
        return copies

    def draw(self, *changes, sex="female", factor=1.0):
        rng, gc = self.rng, self.bins["gc"].to_numpy()
        own = np.exp(rng.normal() * self.wave + rng.normal(0, 2) * (gc - 0.42) + rng.normal(0, 0.15))
        return rng.poisson(self.reads * own * factor * self.copies(*changes, sex=sex) / 2)

    def table(self, **columns):
        return self.bins.with_columns(**columns)

    def normals(self, count, **more):
        """Women and men by turns."""
        return self.table(**{f"n{n}": self.draw(sex=["female", "male"][n % 2]) for n in range(count)}, **more)

    def sample(self, *changes, **options):
        return self.table(sample=self.draw(*changes, **options))


def trusted(run):
    """(contig, start, end, copy number) of the events that a user would keep."""
    events = run.events.filter(pl.col("event_confidence") >= 20, filter="PASS")
    return events.select("chrom", "start", "end", "copy_number").rows()
