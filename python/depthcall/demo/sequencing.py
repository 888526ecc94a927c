"""Sequences a simulated tumour: cell by cell into counts, and in bulk into reads and depth."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.demo.tumour import Positions, Profile, Tumour, mutate


def sequence_cells(
    tumour: Tumour, rng: np.random.Generator, *, cells: int, reads_per_bin: float, bin_size: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a counts table, and the true ``cell clone chrom start end copy_number b_copy_number``.

    Each cell has its own depth, GC curve, unevenness and, in the tumour, private events. All cells share a
    bias for each bin, and an unmappable centromere on each contig.
    """
    genome = tumour.trunk
    starts = np.concatenate([np.arange(*span, bin_size) for span in pairwise(genome.contig_edges)])
    along_contig = pl.col("start") / pl.col("end").max().over("chrom")
    bins = genome.place(starts, starts + bin_size).with_columns(
        gc=0.41 + 0.04 * waves(rng, len(starts), 20) + 0.02 * rng.standard_normal(len(starts)),
        mappability=pl.when(along_contig.is_between(0.4, 0.42)).then(0.1).otherwise(1.0),
    )
    sizes = (bins["end"] - bins["start"]).to_numpy()
    shared = bins["mappability"].to_numpy() * sizes * rng.lognormal(0, 0.06, len(bins))
    gc = bins["gc"].to_numpy() - 0.45

    counts, truths = {}, []
    for number, clone in enumerate(rng.choice(len(tumour.clones), cells, p=tumour.shares), start=1):
        name = f"cell{number:0{len(str(cells))}d}"
        profile = mutate(tumour.clones[clone], rng, arms=0, focal=rng.poisson(0.7) if clone else 0)
        own = rng.normal(-1, 0.8) * gc + rng.normal(-4, 2) * gc**2 + 0.03 * waves(rng, len(bins), 20)
        rates = profile.at(starts + sizes // 2) * shared * np.exp(own)
        counts[name] = rng.poisson(rates / rates.mean() * reads_per_bin * rng.lognormal(0, 0.3)).astype(
            np.uint16
        )
        truths.append(
            profile.segments().select(pl.lit(name).alias("cell"), pl.lit(clone).alias("clone"), pl.all())
        )
    return bins.hstack(pl.DataFrame(counts)), pl.concat(truths)


def sequence_bulk(
    tumour: Tumour, rng: np.random.Generator, *, depth: float, read_length: int
) -> pl.DataFrame:
    """Return the aligned reads as ``chrom start end``, sorted. `depth` is that of two copies.

    A read that crosses a junction is clipped there, as an aligner splits it.
    """
    pieces = [
        _reads_from(start, end, share * depth / 2, read_length, rng)
        for clone, share in zip(tumour.clones, tumour.shares, strict=True)
        for start, end in _molecules(clone)
    ]
    starts, ends = np.concatenate(pieces, axis=1)
    order = np.argsort(starts)
    return tumour.trunk.place(starts[order], ends[order])


def pile_up(reads: pl.DataFrame) -> pl.DataFrame:
    """Return the depth of reads on one or more contigs as ``chrom start end depth``."""
    steps = pl.concat([reads.select("chrom", "start", step=1), reads.select("chrom", start="end", step=-1)])
    contigs = [
        on_contig.sort("start")
        .select("chrom", "start", end=pl.col("start").shift(-1), depth=pl.col("step").cum_sum())
        .filter(pl.col("end") > pl.col("start"))
        for on_contig in steps.partition_by("chrom")
    ]
    return pl.concat(contigs)


def waves(rng: np.random.Generator, size: int, period: int) -> NDArray[np.float64]:
    """Return noise that drifts over about `period` values."""
    knots = rng.standard_normal(size // period + 2)
    return np.asarray(np.interp(np.arange(size) / period, np.arange(len(knots)), knots))


def _molecules(profile: Profile) -> list[tuple[int, int]]:
    """Return unbroken stretches of DNA that together give the profile."""
    molecules = []
    open_since: list[int] = []
    for edge, copies in zip(profile.edges.tolist(), [*profile.copies.tolist(), 0], strict=True):
        while len(open_since) > (0 if edge in profile.contig_edges else copies):
            molecules.append((open_since.pop(), edge))
        open_since += [edge] * (copies - len(open_since))
    return molecules


def _reads_from(start: int, end: int, depth: float, read_length: int, rng: np.random.Generator) -> Positions:
    earliest = start - read_length + 1
    starts = rng.integers(earliest, end, rng.poisson(depth * (end - earliest) / read_length))
    return np.stack([starts, starts + read_length]).clip(start, end)
