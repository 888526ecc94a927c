"""Whole genomes of 22 equal autosomes, with changes of either haplotype, as depth and allele counts."""

from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.inputs.depth.values import BinnedDepth

MB = 1_000_000
LENGTH = 100 * MB
AUTOSOMES = [f"chr{number}" for number in range(1, 23)]
# Each is (contig, copies of one haplotype, copies of the other), and then any start and end in Mb.
CHANGES = [("chr2", 2, 1), ("chr4", 1, 0), ("chr5", 1, 0, 0, 40), ("chr7", 2, 1), ("chr8", 3, 1, 50, 100)]
CHANGES += [("chr13", 1, 0), ("chr20", 2, 1)]
FEMALE = [("chrX", 1, 1), ("chrY", 0, 0)]
MALE = [("chrX", 1, 0), ("chrY", 1, 0)]


def haplotypes(step, changes, purity, inherited):
    """``chrom start``, and the mean copies of both haplotypes there."""
    names = list(dict.fromkeys([*AUTOSOMES, *(change[0] for change in inherited)]))
    contig, start = np.indices((len(names), LENGTH // step)).reshape(2, -1)
    chrom, start = np.array(names)[contig], start * step

    def painted(rows):
        copies = np.ones((len(start), 2))
        for name, first, second, *span in rows:
            low, high = np.array(span or (0, LENGTH)) * MB
            copies[(chrom == name) & (start >= low) & (start < high)] = first, second
        return copies

    mixed = purity * painted([*inherited, *changes]) + (1 - purity) * painted(inherited)
    return pl.DataFrame({"chrom": chrom, "start": start}), mixed


def depth_of(changes=(), *, purity=1.0, inherited=(), reads=20_000, bias=None, seed=1):
    """Poisson bins of 1 Mb. `bias` has a factor for some contigs."""
    bins, copies = haplotypes(MB, changes, purity, inherited)
    factor = bins["chrom"].replace_strict(bias or {"": 1.0}, default=1.0).to_numpy()
    counts = np.random.default_rng(seed).poisson(reads / 2 * copies.sum(axis=1) * factor)
    return BinnedDepth("sample", bins.with_columns(end=pl.col("start") + MB, depth=counts / 1000))


def sites_of(changes=(), *, purity=1.0, reads=40, has_normal=True, stranger=0.0, normal_seed=1, bias=1.0):
    """A site in each 100 kb, of which half are heterozygous. `stranger` is the share of another's reads."""
    sites, copies = haplotypes(MB // 10, changes, purity, ())
    rng = np.random.default_rng(9)

    def genotypes(seed):
        return np.random.default_rng(seed).integers(2, size=copies.shape)

    def draw(prefix, share, depth):
        share = np.clip(bias * share / (bias * share + 1 - share), 0.002, 0.998)
        return {
            f"{prefix}ref_count": rng.poisson(depth * (1 - share)),
            f"{prefix}alt_count": rng.poisson(depth * share),
        }

    total = copies.sum(axis=1)
    share = (genotypes(1) * copies).sum(axis=1) / np.maximum(total, 1e-9)
    columns = draw("", (1 - stranger) * share + stranger * genotypes(3).mean(axis=1), reads * total / 2)
    if has_normal:
        columns |= draw("normal_", genotypes(normal_seed).mean(axis=1), 40)
    return sites.select("chrom", pos=pl.col("start") + 500, phase=genotypes(1)[:, 1], **columns)


def renamed(depth, names):
    return replace(depth, bins=depth.bins.with_columns(pl.col("chrom").replace(names)))


def call_at(run, chrom, megabase=70, columns=("copy_number",)):
    """The columns of the segment that holds a position."""
    held = run.segments.filter(pl.col("start") <= megabase * MB, pl.col("end") > megabase * MB, chrom=chrom)
    row = held.select(columns).row(0)
    return row if len(row) > 1 else row[0]


def trusted(run):
    """The contigs that have an event which passes the advised filter."""
    return set(run.events.filter(pl.col("event_confidence") >= 20, filter="PASS")["chrom"])
