"""A cohort's tables: each sample's segments laid over bins, arms and genes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import progress
from depthcall.genes.calls import CALLS, GAINS, LOSSES, weighted_mean
from depthcall.genes.labels import chromosome_labels
from depthcall.genes.overlaps import Axis, Overlaps
from depthcall.genes.table import deciding_overlaps
from depthcall.genome.builds import Build
from depthcall.runs.changes import is_loh

OWN_COLUMNS = ("gene", "arm", "chrom", "start", "end", "samples", "gained", "lost", "amplified", "deleted")
"""The columns that stand before those of the samples."""

# Share of an arm that must be called. Heterochromatin takes half of Yq, and a fifth of 9q and 16q.
_LEAST_CALLED = 0.25
_DIGITS = 4

Profiles = dict[str, pl.DataFrame]
"""Each sample's called segments."""


def genome_shares(segments: pl.DataFrame, length: int) -> pl.DataFrame:
    """Return for each ``sample`` the share of the genome that is called, and of that which is altered."""
    call = pl.col("call")
    shares = segments.group_by("sample").agg(
        share_called=(pl.col("end") - pl.col("start")).sum() / length,
        share_altered=weighted_mean(call != "neutral"),
        share_gained=weighted_mean(call.is_in(GAINS)),
        share_lost=weighted_mean(call.is_in(LOSSES)),
        share_loh=weighted_mean(pl.when(pl.col("baseline") > 1).then(is_loh())),
    )
    return shares.with_columns(pl.col(pl.Float64).round(_DIGITS))


def bin_tables(profiles: Profiles, contigs: pl.DataFrame, size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return each sample's mean log2 ratio in even bins, and how often most of a bin is gained or lost."""
    bins = (
        contigs.select("chrom", "length", start=pl.int_ranges(0, "length", size))
        .explode("start")
        .select("chrom", "start", end=pl.min_horizontal(pl.col("start") + size, "length"))
    )
    columns, counts = [], np.zeros((3, len(bins)))
    for name, segments, overlaps in _laid_over(bins, profiles, "Binning samples"):
        ratios = overlaps.mean(segments["log2_ratio"].to_numpy(), len(bins))
        columns.append(pl.Series(name, ratios.round(_DIGITS), nan_to_null=True))
        counts += [~np.isnan(ratios), *_mostly(segments, overlaps, len(bins))]
    return bins.hstack(columns), bins.hstack(_frequencies(counts))


def arm_table(profiles: Profiles, build: Build) -> pl.DataFrame:
    """Return each arm's call in each sample: a gain or a loss if over half of its called bases are."""
    # The short arms of the acrocentric chromosomes are repeats that they share.
    stalks = build.cytobands.filter(stain="stalk").select("chrom", arm=pl.lit("p"))
    arms = build.arms.join(stalks, on=["chrom", "arm"], how="anti", maintain_order="left").select(
        (chromosome_labels(build) + pl.col("arm")).alias("arm"), "chrom", "start", "end"
    )
    sizes, columns, counts = (arms["end"] - arms["start"]).to_numpy(), [], np.zeros((3, len(arms)))
    calls = pl.Series([None, "neutral", "gain", "loss"], dtype=pl.String)
    for name, segments, overlaps in _laid_over(arms, profiles, "Calling arms"):
        is_called = overlaps.total(np.ones(len(segments)), len(arms)) >= _LEAST_CALLED * sizes
        is_gained, is_lost = (is_called & most for most in _mostly(segments, overlaps, len(arms)))
        columns.append(calls.gather(is_called + 1 * is_gained + 2 * is_lost).alias(name))
        counts += [is_called, is_gained, is_lost]
    return arms.hstack([*_frequencies(counts), *columns])


def gene_matrix(profiles: Profiles, annotation: pl.DataFrame) -> pl.DataFrame:
    """Return each gene's copy number in each sample, which is 0 if any part of it has no copy."""
    genes = annotation.select("gene", "chrom", "start", "end")
    columns, counts = [], np.zeros((len(CALLS), len(genes)))
    for name, segments, overlaps in _laid_over(genes, profiles, "Calling genes"):
        copies = segments["copy_number"].to_numpy()
        chosen = deciding_overlaps(overlaps, copies)[1]
        rows, hit = overlaps.segment[chosen], overlaps.region[chosen]
        values = np.full(len(genes), np.nan)
        values[hit] = copies[rows]
        columns.append(pl.Series(name, values, nan_to_null=True).cast(pl.Int32))
        counts[segments["call"].cast(pl.Enum(CALLS)).to_physical().to_numpy()[rows], hit] += 1
    deleted, lost, _, gained, amplified = counts
    totals = np.array([counts.sum(axis=0), gained + amplified, lost + deleted, amplified, deleted])
    return genes.hstack([*_frequencies(totals), *columns])


def _laid_over(
    regions: pl.DataFrame, profiles: Profiles, task: str
) -> Iterator[tuple[str, pl.DataFrame, Overlaps]]:
    axis = Axis(regions, *profiles.values())
    placed = axis.place(regions)
    with progress.task(task, len(profiles)) as advance:
        for name, segments in profiles.items():
            yield name, segments, Overlaps.of(placed, axis.place(segments))
            advance(1)


def _mostly(segments: pl.DataFrame, overlaps: Overlaps, regions: int) -> list[NDArray[np.bool_]]:
    """Whether over half of each region's called bases are gained, and whether they are lost."""
    calls = segments["call"].to_numpy()
    return [overlaps.mean(np.isin(calls, kind).astype(float), regions) > 0.5 for kind in (GAINS, LOSSES)]


def _frequencies(counts: NDArray[np.float64]) -> list[pl.Series]:
    """Turn counts of ``samples gained lost [amplified deleted]`` into shares of the first."""
    with np.errstate(invalid="ignore"):
        shares = (counts[1:] / counts[0]).round(_DIGITS)
    names = ("gained", "lost", "amplified", "deleted")
    return [
        pl.Series("samples", counts[0]).cast(pl.Int64),
        *(pl.Series(name, share, nan_to_null=True) for name, share in zip(names, shares, strict=False)),
    ]
