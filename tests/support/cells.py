"""Draws single cells with known copy number, on a genome of ten 100 Mb contigs unless told otherwise."""

import numpy as np
import polars as pl

from depthcall import copy_number_matrix


class Genome:
    def __init__(self, names=None, *, length=100_000_000, bin_size=100_000, seed=0):
        self.rng = np.random.default_rng(seed)
        names = names or [f"chr{number}" for number in range(1, 11)]
        lengths = names if isinstance(names, dict) else dict.fromkeys(names, length)
        bins = pl.concat(
            pl.select(chrom=pl.lit(name), start=pl.int_range(0, size, bin_size)).with_columns(
                end=(pl.col("start") + bin_size).clip(upper_bound=size)
            )
            for name, size in lengths.items()
        )
        regional = np.repeat(self.rng.normal(0, 0.03, len(bins) // 20 + 1), 20)[: len(bins)]
        self.bins = bins.with_columns(
            gc=0.42 + regional + self.rng.normal(0, 0.03, len(bins)),
            mappability=self.rng.uniform(0.94, 1, len(bins)),
        )
        self.bias = np.ones(len(bins))

    def within(self, chrom, start=0, end=np.inf):
        """Whether each bin starts in that region, given in megabases."""
        inside = (pl.col("chrom") == chrom) & pl.col("start").is_between(
            start * 1e6, end * 1e6, closed="left"
        )
        return self.bins.select(inside).to_series().to_numpy()

    def profile(self, base=2, *events):
        """`base` is a copy number or a profile, and an event is ``copies, chrom[, start, end]``."""
        copies = np.full(len(self.bins), base, float)
        for value, *region in events:
            copies[self.within(*region)] = value
        return copies

    def tumour(self):
        return self.profile(
            2, (3, "chr1", 0, 60), (1, "chr2"), (4, "chr3", 50), (3, "chr5"), (1, "chr7", 0, 40)
        )

    def cell(self, copies, *, reads=300_000, linear=0.0, quadratic=0.0, dispersion=1.0, waves=0.0):
        offsets = self.bins["gc"].fill_nan(0.45).to_numpy() - 0.45
        mean = copies * self.bias * np.maximum(1 + linear * offsets + quadratic * offsets**2, 0.05)
        mean = (
            mean
            * self.bins.select((pl.col("end") - pl.col("start")) * pl.col("mappability"))
            .to_series()
            .to_numpy()
        )
        mean *= np.exp(np.repeat(self.rng.normal(0, waves, len(mean) // 15 + 1), 15)[: len(mean)])
        mean *= reads / mean.sum()
        if dispersion > 1:
            mean = self.rng.gamma(mean / (dispersion - 1), dispersion - 1)
        return self.rng.poisson(mean)

    def table(self, cells):
        """`cells` has the counts of each, in a list or under their names."""
        named = (
            cells if isinstance(cells, dict) else {f"cell{i:04}": counts for i, counts in enumerate(cells)}
        )
        return self.bins.hstack(pl.DataFrame(named))

    def sample(self, profiles, **options):
        return self.table([self.cell(copies, **options) for copies in profiles])


def called(run):
    """Cells × bins, with -1 for a no-call."""
    return copy_number_matrix(run.segments, run.bins, run.cells["cell"].to_list())


def wrong_shares(run, profiles):
    return (called(run) != np.asarray(profiles)).mean(axis=1)
