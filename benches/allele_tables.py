"""A bulk tumour as depth in bins, with a table of two million sites."""

from pathlib import Path

import numpy as np
import polars as pl

CHROMOSOMES, LENGTH = 22, 130_000_000
BIN_SIZE, SITE_SPACING = 50_000, 1430
PURITY, DEPTH = 0.6, 40
# The copies of the two haplotypes that a third of a chromosome may have.
STATES = np.array([(1, 1), (1, 1), (1, 1), (2, 1), (2, 1), (1, 0), (2, 0), (2, 2)])


def write_tumour(folder: Path) -> None:
    """Write ``depth.tsv``, and the same sites as ``paired.tsv`` and ``alone.tsv``."""
    rng = np.random.default_rng(1)
    mixed = PURITY * STATES[rng.integers(len(STATES), size=(CHROMOSOMES, 3))] + 1 - PURITY

    def places(step: int) -> tuple[pl.DataFrame, np.ndarray]:
        contig, start = np.indices((CHROMOSOMES, LENGTH // step)).reshape(2, -1) * [[1], [step]]
        frame = pl.DataFrame({"chrom": contig + 1, "start": start})
        return frame.with_columns(chrom=pl.format("chr{}", "chrom")), mixed[contig, 3 * start // LENGTH]

    bins, copies = places(BIN_SIZE)
    bins = bins.with_columns(
        end=pl.col("start") + BIN_SIZE, depth=rng.poisson(5000 * copies.sum(axis=1)) / 250
    )
    bins.write_csv(folder / "depth.tsv", separator="\t")

    sites, copies = places(SITE_SPACING)
    inherited = rng.choice([0.002, 0.5, 0.998], len(sites), p=[0.2, 0.6, 0.2])
    share = copies[np.arange(len(sites)), rng.integers(2, size=len(sites))] / copies.sum(axis=1)
    share = np.where(inherited == 0.5, share, inherited)
    depth = DEPTH * copies.sum(axis=1) / 2
    sites = sites.select(
        "chrom",
        pos=pl.col("start") + 1,
        ref_count=rng.poisson(depth * (1 - share)),
        alt_count=rng.poisson(depth * share),
        normal_ref_count=rng.poisson(DEPTH * (1 - inherited)),
        normal_alt_count=rng.poisson(DEPTH * inherited),
    )
    sites.write_csv(folder / "paired.tsv", separator="\t")
    sites.drop("^normal_.*$").write_csv(folder / "alone.tsv", separator="\t")
