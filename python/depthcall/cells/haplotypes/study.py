"""Lets the alleles correct what depth said of the clones, the ploidies and the doublets."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix
from depthcall.cells.clones.clustering import by_size, find_clones
from depthcall.cells.haplotypes.clones import EVENT_COST, divide_clones, look_alike
from depthcall.cells.haplotypes.ploidy import levels, reweighted
from depthcall.cells.haplotypes.reads import SiteReads
from depthcall.cells.haplotypes.sweep import Imbalances, Windows, sweep
from depthcall.cells.layout import Layout
from depthcall.cells.quality import REASONS
from depthcall.cells.study import Study

# The overdispersion below which a sweep that did not know it stands.
_SLIGHT = 0.01
# The share of the cells that a clone needs to be a likely half of a doublet, and no heap of doublets itself.
_COMMON_SHARE = 0.08
# Nats by which a pair of clones must beat each one alone: more than two chromosomes can give.
_DOUBLET_COST = 2.5 * EVENT_COST


@dataclass(frozen=True, eq=False)
class AlleleStudy:
    """What the alleles showed before any call.

    Attributes
    ----------
    cells
        Each cell's imbalances.
    places
        Where each window of `cells` starts among the sites.
    contrast
        The imbalance of a lost haplotype. Stray reads and errors of phase keep it under 1.
    """

    reads: SiteReads
    cells: Imbalances
    places: Ints
    contrast: float

    @cached_property
    def own(self) -> Matrix:
        """Windows × cells: the imbalance that each cell shows by itself."""
        return self.cells.smoothed().means

    def windows_of(self, ranges: NDArray[np.uintp]) -> Ints:
        """Return the window in which each range of sites starts."""
        return self.places.searchsorted(ranges[:, 0].astype(np.int64), side="right") - 1


def study_alleles(
    reads: SiteReads, study: Study, layout: Layout, bounds: tuple[float, float], is_stated: Flags
) -> tuple[Study, AlleleStudy]:
    """Return `study` as the alleles correct it. A cell whose ploidy `is_stated` keeps it."""
    labels, windows = study.clustering.labels, Windows.of(layout)
    totals = study.clustering.own[:, windows.middles].T.astype(np.int64)
    # A second sweep knows the clones and the overdispersion, and comes at each event from its other end.
    for is_backward in (False, True):
        cells, reads = sweep(
            reads, layout, np.where(study.is_good, labels, -1), totals, is_backward=is_backward
        )
        cells = cells.tempered(labels)
        contrast = cells.pooled(np.where(study.is_good, labels, -1)).contrast()
        labels = divide_clones(cells, study.clustering.labels, study.is_good, contrast)
        if labels.max() == study.clustering.labels.max() and reads.model.overdispersion < _SLIGHT:
            break

    is_doublet = _is_doublet(cells, study, labels) & ~is_stated
    is_flagged = is_doublet & (study.is_good | (study.reasons > REASONS.index("doublet")))
    labels[is_doublet] = -1
    study = replace(study, reasons=np.where(is_flagged, REASONS.index("doublet"), study.reasons))
    solutions = reweighted(
        reads, cells, study, labels, layout, contrast=contrast, bounds=bounds, is_stated=is_stated
    )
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
    return study, AlleleStudy(reads, cells, places, contrast)


def _is_doublet(cells: Imbalances, study: Study, labels: Ints) -> Flags:
    """Return which cells fit the sum of two common clones, or of one and a normal cell, better than one."""
    good = np.where(study.is_good, labels, -1)
    sizes, means = np.bincount(good[good >= 0]), cells.pooled(good).means
    copies = [
        levels(study, own, cells.windows) * np.median(study.solutions.ploidies[own, 0])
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
