"""Lets the alleles correct what depth said of the clones, the ploidies and the doublets."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, sums
from depthcall.cells.clones.clustering import by_size, find_clones
from depthcall.cells.haplotypes.clones import EVENT_COST, divide_clones, look_alike
from depthcall.cells.haplotypes.reads import SiteReads
from depthcall.cells.haplotypes.states import TRIED, divide
from depthcall.cells.haplotypes.sweep import FLOOR_VARIANCE, Imbalances, Windows, sweep
from depthcall.cells.layout import Layout
from depthcall.cells.quality import REASONS
from depthcall.cells.scale.ploidy import Solutions
from depthcall.cells.study import Study

# The most that a window counts against a ploidy, in nats. One in twenty straddles a breakpoint or a subclone.
_WINDOW_COST = 3.0
# Copies from a whole number beyond which a window's total is too doubtful to judge a ploidy.
_DOUBTFUL_COPIES = 0.25
# Ploidies within this factor are one solution.
_SAME_PLOIDY = 1.12
# The share of the cells that a clone needs to be a likely half of a doublet, and no heap of doublets itself.
_COMMON_SHARE = 0.08
# Nats by which a pair of clones must beat each one alone: more than two chromosomes can give.
_DOUBLET_COST = 2.5 * EVENT_COST


@dataclass(frozen=True, eq=False)
class AlleleStudy:
    """What the alleles showed before any call.

    Attributes
    ----------
    cells, dispersions
        Each cell's imbalances, and the factor by which its reads overstate their evidence.
    places
        Where each window of `cells` starts among the sites.
    contrast
        The imbalance of a lost haplotype. Stray reads and errors of phase keep it under 1.
    """

    reads: SiteReads
    cells: Imbalances
    dispersions: Floats
    places: Ints
    contrast: float

    @cached_property
    def own(self) -> Matrix:
        """Windows × cells: the imbalance that each cell shows by itself."""
        return self.cells.smoothed()


def study_alleles(
    reads: SiteReads, study: Study, layout: Layout, is_stated: Flags
) -> tuple[Study, AlleleStudy]:
    """Return `study` as the alleles correct it. A cell whose ploidy `is_stated` keeps it."""
    labels, windows = study.clustering.labels, Windows.of(layout)
    totals = study.clustering.own[:, windows.middles].T.astype(np.int64)
    # The second sweep knows the clones and the overdispersion, and comes at each event from its other end.
    for is_backward in (False, True):
        cells, reads = sweep(
            reads, layout, np.where(study.is_good, labels, -1), totals, is_backward=is_backward
        )
        dispersions = cells.dispersions(labels)
        cells = Imbalances(windows, cells.scores / dispersions, cells.precisions / dispersions)
        contrast = cells.pooled(np.where(study.is_good, labels, -1)).contrast()
        labels = divide_clones(cells, study.clustering.labels, study.is_good, contrast)

    is_doublet = _is_doublet(cells, study, labels) & ~is_stated
    is_flagged = is_doublet & (study.is_good | (study.reasons > REASONS.index("doublet")))
    labels[is_doublet] = -1
    study = replace(study, reasons=np.where(is_flagged, REASONS.index("doublet"), study.reasons))
    solutions = _reweighted(cells, study, labels, contrast, is_stated)
    if not np.array_equal(solutions.ploidies[:, 0], study.solutions.ploidies[:, 0]):
        is_doublet |= study.reasons == REASONS.index("doublet")
        study = replace(
            study, clustering=find_clones(study.first, solutions.ploidies[:, 0], study.is_good, layout)
        )
        labels = divide_clones(
            cells, np.where(is_doublet, -1, study.clustering.labels), study.is_good, contrast
        )
    labels = by_size(labels, study.is_good)[labels]
    study = replace(
        study,
        solutions=solutions,
        clustering=replace(study.clustering, labels=labels),
        look_alike=look_alike(cells.pooled(np.where(study.is_good, labels, -1)), contrast),
    )
    places = reads.ranges(layout, windows.in_bins)[:, 0].astype(np.int64)
    return study, AlleleStudy(reads, cells, dispersions.astype(np.float64), places, contrast)


def _levels(study: Study, members: Ints, windows: Windows) -> Floats:
    """Return the depth of those cells together in each window, relative to their mean."""
    observed, expected = (
        sums(own[members].sum(axis=0), windows.in_blocks)
        for own in (study.first.observed, study.first.expected)
    )
    return observed / np.maximum(expected, 1e-30)


def _reweighted(
    cells: Imbalances, study: Study, labels: Ints, contrast: float, is_stated: Flags
) -> Solutions:
    """Return the solutions, where each has gained by how well its totals allow its clone's imbalances."""
    ploidies, windows = study.solutions.ploidies, cells.windows
    logs = np.zeros(ploidies.shape)
    clones = cells.pooled(np.where(study.is_good, labels, -1))
    is_first = np.isin(np.arange(len(clones.scores)), windows.contigs)
    for label in np.unique(labels[study.is_good & (labels >= 0)]):
        members = np.flatnonzero(labels == label)
        good = members[study.is_good[members]]
        candidates = ploidies[good[ploidies[good, 0].argsort(kind="stable")[len(good) // 2]]]
        candidates = candidates[~np.isnan(candidates)]
        copies = _levels(study, good, windows) * candidates[0]
        baseline = study.sexes.baselines[round(study.sexes.of_baseline()[good].mean()), windows.middles]
        is_sure = (np.abs(copies - np.rint(copies)) < _DOUBTFUL_COPIES) & (baseline > 1)
        variances = 1 / (clones.precisions[:, label] + 1e-9) + FLOOR_VARIANCE
        squares = (clones.means[:, label, None] - contrast * TRIED) ** 2 / variances[:, None]
        curves = -np.minimum(squares / 2, _WINDOW_COST) * is_sure[:, None]
        scores = []
        for ploidy in candidates:
            half = max(1, round(np.median(np.rint(copies)) * ploidy / candidates[0] / 2))
            totals = np.rint(np.rint(copies) * np.round(ploidy / candidates[0] * 6) / 6).astype(np.int64)
            reference = np.full((2, len(totals)), half)
            scores.append(
                divide(is_first, totals, reference, curves, np.zeros_like(is_first), unit=half).score
            )
        distances = np.abs(np.log(np.nan_to_num(ploidies[members, :, None], nan=1) / candidates))
        is_near = distances.min(axis=2) < np.log(_SAME_PLOIDY)
        logs[members] = np.where(is_near, np.array(scores)[distances.argmin(axis=2)], min(scores))
    logs[is_stated] = 0
    with np.errstate(divide="ignore"):
        logs += np.log(study.solutions.probabilities)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    order = np.argsort(-weights, axis=1, kind="stable")
    probabilities = np.take_along_axis(weights / weights.sum(axis=1, keepdims=True), order, axis=1)
    is_assumed = study.solutions.is_assumed & (order[:, 0] == 0)
    return Solutions(np.take_along_axis(ploidies, order, axis=1), probabilities, is_assumed)


def _is_doublet(cells: Imbalances, study: Study, labels: Ints) -> Flags:
    """Return which cells fit the sum of two common clones, or of one and a normal cell, and no clone alone."""
    good = np.where(study.is_good, labels, -1)
    sizes, means = np.bincount(good[good >= 0]), cells.pooled(good).means
    copies = [
        _levels(study, own, cells.windows) * np.median(study.solutions.ploidies[own, 0])
        for own in (np.flatnonzero(good == label) for label in range(len(sizes)))
    ]
    means, copies = np.c_[means, np.zeros(len(means))], [*copies, np.full(len(means), 2.0)]
    common = [*np.flatnonzero(sizes >= _COMMON_SHARE * sizes.sum()), len(sizes)]
    if len(common) < 2:
        return np.zeros(len(labels), bool)

    def fits(own: Floats) -> Floats:
        profile = own.astype(np.float32)[:, None]
        return np.add.reduceat(
            profile * (cells.scores - profile / 2 * cells.precisions), cells.windows.chunks[:-1]
        )

    def mixed(pair: tuple[int, int]) -> Floats:
        return np.asarray(
            sum(means[:, own] * copies[own] for own in pair) / (sum(copies[own] for own in pair) + 1e-9)
        )

    singles = np.array([fits(own) for own in means.T])
    margins = np.where(np.isin(np.arange(len(singles)), common), _DOUBLET_COST, -EVENT_COST)[:, None]
    return np.asarray(
        np.any(
            [
                (np.clip(fits(mixed(pair)) - singles, -EVENT_COST, EVENT_COST).sum(axis=1) > margins).all(
                    axis=0
                )
                for pair in combinations(common, 2)
            ],
            axis=0,
        )
    )
