"""Counts the alleles of a simulated tumour at heterozygous sites, which come with no phase."""

import numpy as np
import polars as pl

from depthcall.demo.tumour import Tumour

# Share of the reads that show the allele which their molecule lacks.
_ERROR = 0.003


def cell_alleles(
    tumour: Tumour, truth: pl.DataFrame, rng: np.random.Generator, *, sites: int, reads: float
) -> pl.DataFrame:
    """Return ``cell chrom pos ref_count alt_count``, with about so many `reads` for each cell of `truth`."""
    genome = tumour.trunk
    places = np.unique(rng.integers(genome.contig_edges[-1], size=sites))
    is_alt_on_b = rng.random(len(places)) < 0.5
    table = genome.place(places, places + 1).select(
        pl.col("chrom").cast(pl.Categorical), pos=pl.col("end").cast(pl.UInt32)
    )
    parts = []
    for (cell,), own in truth.group_by("cell", maintain_order=True):
        edges = np.asarray(places.searchsorted(np.r_[0, (own["end"] - own["start"]).cum_sum()]))
        copies, b = own["copy_number"].to_numpy(), own["b_copy_number"].to_numpy()
        weights = copies * np.diff(edges)
        segment = np.repeat(np.arange(len(own)), rng.poisson(weights * reads / weights.sum()))
        site = rng.integers(edges[segment], edges[segment + 1])
        is_b = rng.random(len(site)) < (b / copies)[segment]
        is_alt = (is_b == is_alt_on_b[site]) ^ (rng.random(len(site)) < _ERROR)
        covered, row, total = np.unique(site, return_inverse=True, return_counts=True)
        alt = np.bincount(row, is_alt)
        counts = {"ref_count": (total - alt).astype(np.uint16), "alt_count": alt.astype(np.uint16)}
        parts.append(table[covered].select(pl.lit(cell, pl.Categorical).alias("cell"), pl.all(), **counts))
    return pl.concat(parts)


def bulk_alleles(tumour: Tumour, rng: np.random.Generator, *, sites: int, depth: float) -> pl.DataFrame:
    """Return ``chrom pos ref_count alt_count``. `depth` is that of two copies."""
    places = np.unique(rng.integers(tumour.trunk.contig_edges[-1], size=sites))
    copies = np.dot(tumour.shares, [clone.at(places) for clone in tumour.clones])
    b = np.dot(tumour.shares, [clone.b_at(places) for clone in tumour.clones])
    alt = np.where(rng.random(len(places)) < 0.5, b, copies - b) * (1 - 2 * _ERROR) + _ERROR * copies
    ref_count, alt_count = rng.poisson(np.stack([copies - alt, alt]) * depth / 2)
    return tumour.trunk.place(places, places + 1).select(
        "chrom", pos="end", ref_count=ref_count, alt_count=alt_count
    )
