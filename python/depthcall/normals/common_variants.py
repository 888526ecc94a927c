"""Finds where normals fall into groups of whole copy numbers, so that a common variant is not the norm."""

import numpy as np

from depthcall.genome.axis import Flags, Floats
from depthcall.normals.cohort import Cohort

# Fewest normals in which groups can be told from scatter.
_FEWEST = 5
# Share of the normals with a variant at which it is common: it would sway a mean.
_COMMON_SHARE = 0.15
# A bin is tried if that share of the normals is off by this much of the usual depth, and by three deviations.
_LEAST_CHANGE = 0.2
# Correlation over the normals above which two neighbouring bins have the same variant.
_SAME_VARIANT = 0.5
# Highest copy number of the groups: two chromosomes with a duplication each.
_MOST_COPIES = 4
# Standard deviation of a group beyond its normals' own noise, as a share of the commonest level.
_GROUP_SPREAD = 0.04
# Nats by which groups must beat one wide distribution, for their unit and two allele frequencies.
_LEAST_EVIDENCE = 4.0
# Cost, in nats, of groups in other proportions than one population's, as when normals are of several.
_UNMIXED_PENALTY = 3.0


def regroup(cohort: Cohort, usual: Floats) -> Flags:
    """Give the cohort's mean and exposure the copy numbers of common variants. Return where those are.

    `usual` is about the reads that each bin would have at two copies, going by its size alone.
    """
    is_common = np.zeros(len(cohort.mean), bool)
    if len(cohort) < _FEWEST:
        return is_common
    mean, off = cohort.floored_mean, np.zeros(len(is_common))
    for normal in range(len(cohort)):
        deviation, weight = cohort.deviations(normal, mean)
        off += (np.abs(deviation) > _LEAST_CHANGE) & (deviation**2 * weight > 9)
    tried = np.flatnonzero((off >= 2) & (off >= _COMMON_SHARE * (cohort.exposure > 0).sum(axis=0)))
    if len(tried) == 0:
        return is_common
    reads, due = (
        cohort.reads[:, tried].astype(np.float64),
        cohort.exposure[:, tried] * mean[tried].astype(float),
    )
    centred = (reads / np.maximum(due, 1e-20) - 1) * (due > 0)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
    is_joined = (np.diff(tried) == 1) & ((centred[:, 1:] * centred[:, :-1]).sum(axis=0) > _SAME_VARIANT)
    is_first = np.append(True, ~is_joined) | np.isin(tried, cohort.runs)
    first, region = np.flatnonzero(is_first), np.cumsum(is_first) - 1

    offsets = np.log(mean / usual)
    centre = np.median(offsets)
    spread = max(np.median(np.abs(offsets - centre)) / 0.675, 0.1)
    sizes = np.bincount(region)
    reads, due = np.add.reduceat(reads, first, axis=1), np.add.reduceat(due, first, axis=1)
    offset = np.log(np.add.reduceat(mean[tried], first) / np.add.reduceat(usual[tried], first)) - centre
    ratio, has_say = reads / np.maximum(due, 1e-20), due > 0
    sampling = cohort.dispersion[:, None] / np.maximum(due, 1e-20)
    unevenness = cohort.unevenness[:, None] / sizes

    count = np.maximum(has_say.sum(axis=0), 1)
    middle = (ratio * has_say).sum(axis=0) / count
    scatter = ((ratio - middle) ** 2 * has_say).sum(axis=0) / count + 1e-12
    best = (
        -count * (np.log(scatter) + 1) / 2
        + _LEAST_EVIDENCE
        + _level_prior(offset + np.log(middle + 1e-9), spread)
    )
    best_copies, best_unit = np.full(ratio.shape, 2.0), np.full(len(first), np.nan)
    # The anchor is a normal's own value, since a median may fall between two groups.
    present = np.where(has_say & (ratio > 0.25 * np.quantile(ratio * has_say, 0.95, axis=0)), ratio, np.inf)
    anchor = np.sort(present, axis=0)[
        np.isfinite(present).sum(axis=0) // 2 % len(ratio), np.arange(len(first))
    ]
    anchor = np.where(np.isfinite(anchor), anchor, 1)
    for anchor_copies in range(1, _MOST_COPIES + 1):
        unit = anchor / anchor_copies
        for _ in range(2):
            copies = np.minimum(np.rint(ratio / unit), _MOST_COPIES) * has_say
            unit = np.maximum((ratio * (copies > 0)).sum(axis=0), 1e-9) / np.maximum(copies.sum(axis=0), 1)
        level = copies * unit
        variance = sampling * level + unevenness * level**2 + (_GROUP_SPREAD * anchor) ** 2
        fit = -(np.log(variance) + (ratio - level) ** 2 / variance) / 2
        score = (
            (fit * has_say).sum(axis=0)
            + _genotype_prior(copies, has_say)
            + _level_prior(offset + np.log(2 * unit), spread)
        )
        is_better = score > best
        best[is_better], best_unit[is_better] = score[is_better], unit[is_better]
        best_copies[:, is_better] = copies[:, is_better]

    is_grouped = ~np.isnan(best_unit)[region]
    bins, region = tried[is_grouped], region[is_grouped]
    cohort.exposure[:, bins] *= best_copies[:, region] / 2
    cohort.mean[bins] = mean[bins] * 2 * best_unit[region]
    is_common[bins] = True
    return is_common


def _genotype_prior(copies: Floats, has_say: Flags) -> Floats:
    """The log-prior of the copy numbers: in Hardy-Weinberg proportions, or at a cost in any others."""
    chromosomes = 2 * has_say.sum(axis=0) + 1.0
    lost, gained = (
        ((np.maximum(sign * (copies - 2), 0) * has_say).sum(axis=0) + 0.01) / chromosomes for sign in (-1, 1)
    )
    plain = 1 - lost - gained
    chances = np.array(
        [lost**2, 2 * lost * plain, plain**2 + 2 * lost * gained, 2 * gained * plain, gained**2]
    )
    counts = np.array([((copies == count) & has_say).sum(axis=0) for count in range(_MOST_COPIES + 1)])
    free = (counts * np.log(np.maximum(counts, 1) / np.maximum(counts.sum(axis=0), 1))).sum(axis=0)
    return np.asarray(np.maximum((counts * np.log(chances)).sum(axis=0), free - _UNMIXED_PENALTY))


def _level_prior(offset: Floats, spread: float) -> Floats:
    """The log-prior that two copies lie so far, in logs, from a usual bin. It is a t with five degrees."""
    return np.asarray(-3 * np.log1p((offset / spread) ** 2 / 5))
