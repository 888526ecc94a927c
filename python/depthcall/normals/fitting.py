"""From the normals' reads to what a panel says of each bin."""

from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.normals.cohort import Cohort
from depthcall.normals.common_variants import regroup
from depthcall.normals.components import find_components
from depthcall.normals.expectation import Covariates
from depthcall.normals.odd import find_odd
from depthcall.normals.sexes import find_sexes
from depthcall.normals.variance import bin_noise

STATISTICS = ("mean", "sampling", "variance", "doubt", "outlier_rate", "is_variable")
"""The columns that `fit_normals` adds to the bins."""

# Share of the normals with an event in a bin above which an event there is no news.
_VARIABLE_SHARE = 0.15


class Fit(NamedTuple):
    """The bins with `STATISTICS`, components × bins, and each normal's sex and the reason to leave it out."""

    bins: pl.DataFrame
    components: Floats
    sexes: list[str | None]
    reasons: list[str | None]
    is_sex_assumed: bool


def covariates(bins: pl.DataFrame) -> Covariates:
    """Return what ``chrom start end``, and any ``gc mappability``, say of the bins."""
    gc, mappability = (
        bins[name].cast(pl.Float64).to_numpy() if name in bins and bins[name].count() else None
        for name in ("gc", "mappability")
    )
    size = (bins["end"] - bins["start"]).to_numpy().astype(np.float64)
    return Covariates(
        contig=bins["chrom"].rle_id().to_numpy().astype(np.int64), size=size, gc=gc, mappability=mappability
    )


def fit_normals(
    bins: pl.DataFrame, contigs: pl.DataFrame, reads: Floats, sex: str | None, *, drops_odd: bool = True
) -> Fit:
    """Fit normals × bins of `reads`, in ``chrom start end gc mappability is_target``.

    A library's share of reads on target is its own, so targets and other bins are fitted apart.
    """
    sexes, known, is_target = (
        find_sexes(bins, contigs, reads, sex),
        covariates(bins),
        bins["is_target"].to_numpy(),
    )
    kinds: list[tuple[Ints, Cohort]] = []
    reasons: list[str | None] = [None] * len(reads)
    for is_targeted in (True, False):
        rows = np.flatnonzero(is_target == is_targeted)
        own = reads if len(rows) == len(bins) else reads.take(rows, axis=1)
        if 2 * own.any(axis=1).sum() < len(own) and (kinds or not own.any()):
            continue
        cohort = Cohort.fitted(
            own, sexes.dosage(rows), known.where(is_target == is_targeted), is_targeted=is_targeted
        )
        cohort.refine_mean()
        found = find_odd(cohort, bins["chrom"].gather(rows), ~(sexes.x | sexes.y)[rows])
        reasons = [old or new for old, new in zip(reasons, found, strict=True)]
        kinds.append((rows, cohort))
    if not kinds:
        raise InputError("the normals have no reads in their bins.", "check the files, and any --targets.")
    # Where most are odd, as in a batch of tumours, there is no norm to hold them to. Their events are masked.
    if not drops_odd or 2 * sum(reason is not None for reason in reasons) > len(reasons):
        is_empty = ~np.all([cohort.exposure.any(axis=1) for _, cohort in kinds], axis=0)
        reasons = [reason if empty else None for reason, empty in zip(reasons, is_empty, strict=True)]
    is_odd = np.array([reason is not None for reason in reasons])

    columns, components = (
        np.full((len(STATISTICS), len(bins)), np.nan, np.float32),
        np.zeros((0, len(bins)), np.float32),
    )
    while kinds:
        rows, cohort = kinds.pop()
        cohort = cohort.without(is_odd)
        columns[:, rows], found_components = _describe(
            cohort, known.size[rows], bins["mappability"].gather(rows)
        )
        components = np.pad(components, ((0, max(len(found_components) - len(components), 0)), (0, 0)))
        components[: len(found_components), rows] = found_components
    columns[0, sexes.has_stray_reads(reads)] = 0
    statistics = pl.DataFrame(dict(zip(STATISTICS, columns, strict=True)), nan_to_null=True)
    statistics = statistics.with_columns(pl.col("is_variable").fill_null(0) > 0)
    return Fit(bins.hstack(statistics), components, sexes.names, reasons, sexes.is_assumed)


def _describe(cohort: Cohort, size: Floats, mappability: pl.Series) -> tuple[list[Floats | Flags], Floats]:
    """The `STATISTICS` of one kind of bin, and its components."""
    is_common = regroup(cohort, size * mappability.fill_null(1).clip(0.01).to_numpy())
    cohort.refine_mean()
    exposure = cohort.exposure.copy()
    carriers = cohort.mask_events()
    # Where many normals seem to have events, the bin is erratic, and they are its variance.
    is_erratic = (carriers > _VARIABLE_SHARE) & (carriers * len(cohort) > 1.5)
    is_kept = is_erratic | ~cohort.exposure.any(axis=0)
    cohort.exposure[:, is_kept] = exposure[:, is_kept]
    del exposure
    cohort.refine_mean()
    components, residuals = find_components(cohort)
    noise = bin_noise(cohort, residuals)
    cohort.refine_mean(noise.variance)
    depth = cohort.mean / size
    mean = depth / np.median(depth[depth > 0])
    return [mean, *noise, is_common | is_erratic], components
