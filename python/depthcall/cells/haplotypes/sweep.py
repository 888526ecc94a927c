"""Measures every cell's imbalance along the genome, before any phase or state is known.

The sweep walks along each contig. It phases a window with the imbalances of the windows before, and then
measures the cells against that phase. This is a power iteration whose every step has fresh reads, so it finds
any group of cells that share an imbalance, and cannot fit noise.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, divided
from depthcall.cells.haplotypes.reads import SiteReads
from depthcall.cells.layout import Layout
from depthcall.model.noise import CHI2_MEDIAN

FLOOR_VARIANCE = 0.05**2
"""The variance of a clone's imbalance about that of its state, since the phase is never exact."""
WAVE_WINDOWS = 6
"""The windows over which depth and imbalance stray as one: about half an arm."""

# Bases in a window: about 100 allele reads of a usual cell, and a tenth of an arm.
_WINDOW_BASES = 5_000_000
# The share of what earlier windows showed that carries on to the next.
_MEMORY = 0.7
# The prior standard deviation of a clone's imbalance.
_CLONE_SPREAD = 0.5
# The same for a cell about its clone.
_CELL_SPREAD = 0.25
# The least imbalance that a clone is tried with. With none, its reads would phase nothing and show nothing.
_PROBE = 0.15
# The imbalance above which a stretch has lost a haplotype. Three copies to one give 0.5.
_LOST = 0.58
# The imbalance of a lost haplotype at most, since some reads always stray.
_HIGHEST_CONTRAST = 0.98


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches of the layout's blocks: their edges, and those of the contigs and chunks among them."""

    in_blocks: Ints
    in_bins: Ints
    contigs: Ints
    chunks: Ints

    @classmethod
    def of(cls, layout: Layout) -> "Windows":
        """Cut the genome into windows. A small one still gets 200."""
        parts = np.union1d(layout.block_contig_edges, layout.chunk_edges)
        edges = divided(parts, min(_WINDOW_BASES / layout.block_size, parts[-1] / 200))
        contigs, chunks = (
            edges.searchsorted(layout.block_contig_edges),
            edges.searchsorted(layout.chunk_edges),
        )
        return cls(edges, layout.block_edges[edges], contigs, chunks)

    @property
    def middles(self) -> Ints:
        """Each window's middle block."""
        return (self.in_blocks[:-1] + self.in_blocks[1:]) // 2


@dataclass(frozen=True, eq=False)
class Imbalances:
    """Windows × owners. `scores` over `precisions` estimates an imbalance, with that precision.

    Both are already divided by `dispersions`: the factor by which each cell's reads overstate their evidence.
    """

    windows: Windows
    scores: Matrix
    precisions: Matrix
    dispersions: Matrix = field(default_factory=lambda: np.ones(1, np.float32))

    def pooled(self, labels: Ints) -> "Imbalances":
        """Return the sums of the cells with each label from 0 up."""
        each = np.stack([np.broadcast_to(own, len(labels)) for own in (self.dispersions, np.float32(1))])
        dispersions, sizes = _by_label(each, labels)
        sums = _by_label(self.scores, labels), _by_label(self.precisions, labels)
        return Imbalances(self.windows, *sums, np.maximum(dispersions, 1) / np.maximum(sizes, 1))

    @cached_property
    def means(self) -> Matrix:
        """The estimates, drawn towards 0 where there are few reads."""
        return np.clip(self.scores / (self.precisions + _CLONE_SPREAD**-2), -1, 1)

    def smoothed(self) -> "Imbalances":
        """Return the sums of each window and its neighbours."""
        padded = (np.pad(own, ((1, 1), (0, 0))) for own in (self.scores, self.precisions))
        scores, precisions = (own[:-2] + own[1:-1] + own[2:] for own in padded)
        return replace(self, scores=scores, precisions=precisions)

    def spreads(self, labels: Ints) -> Matrix:
        """Return windows × labels: the variance of the true imbalance among the cells with each label."""
        pools = self.pooled(labels)
        excess = _by_label(self.scores**2 / (self.precisions + 1e-9) - (self.precisions > 0), labels) + 1
        excess -= pools.scores**2 / (pools.precisions + 1e-9)
        return np.asarray(np.maximum(excess, 0) / (pools.precisions + 1), np.float32)

    def tempered(self, labels: Ints) -> "Imbalances":
        """Return these cells with the precision that they show about their clones, over long stretches.

        Amplification may favour one haplotype over much of a chromosome. A cell of no clone is taken to
        stray as the worst tenth do.
        """
        expected = np.pad(self.pooled(labels).means, ((0, 0), (0, 1)))[:, labels]
        firsts = divided(self.windows.contigs, WAVE_WINDOWS)[:-1]
        residuals, precisions = np.add.reduceat(
            [self.scores - expected * self.precisions, self.precisions], firsts, 1
        )
        squares = np.sort(np.where(precisions < 1, -1, residuals**2 / np.maximum(precisions, 1)), axis=0)
        medians = squares[-1 - (precisions >= 1).sum(axis=0) // 2, np.arange(len(labels))]
        dispersions = np.maximum(medians / CHI2_MEDIAN, 1).astype(np.float32)
        dispersions[labels < 0] = np.quantile(dispersions[labels >= 0], 0.9) if labels.max() >= 0 else 1
        return Imbalances(self.windows, self.scores / dispersions, self.precisions / dispersions, dispersions)

    def contrast(self) -> float:
        """Return the imbalance that these clones show where they have lost a haplotype."""
        means, weights = np.abs(self.means), self.precisions
        is_lost = (means - 2 / np.sqrt(weights + 1e-9) > _LOST) & (weights > 0)
        if is_lost.sum() < 3:
            return _HIGHEST_CONTRAST
        median = np.quantile(means[is_lost], 0.5, weights=weights[is_lost], method="inverted_cdf")
        return min(float(median), _HIGHEST_CONTRAST)


def sweep(
    reads: SiteReads, layout: Layout, labels: Ints, totals: Ints, *, is_backward: bool = False
) -> tuple[Imbalances, SiteReads]:
    """Return the cells' imbalances, and the `reads` with the overdispersion that they show.

    `totals` is windows × cells of copy numbers, and a cell with a negative label has no clone.
    """
    windows = Windows.of(layout)
    ranges, sizes = reads.ranges(layout, windows.in_bins), np.diff(windows.contigs)
    moments = np.zeros((4, *totals.shape), np.float32)
    scores, precisions = memory = np.zeros((2, len(sizes), len(labels)), np.float32)
    for step in range(sizes.max()):
        contigs = np.flatnonzero(sizes > step)
        at = windows.contigs[contigs + 1] - 1 - step if is_backward else windows.contigs[contigs] + step
        earlier = Imbalances(windows, scores[contigs], precisions[contigs])
        shared = np.pad(earlier.pooled(labels).means, ((0, 0), (0, 1)))[:, labels]
        own = (earlier.scores - shared * earlier.precisions) / (earlier.precisions + _CELL_SPREAD**-2)
        moments[:, at] = found = reads.moments(
            ranges[at], possible(_at_least(shared, _PROBE) + own, totals[at])
        )
        memory[:, contigs] = _MEMORY * memory[:, contigs] + found[:2]

    cells = Imbalances(windows, moments[0], moments[1])
    clones = cells.pooled(labels)
    is_balanced = (np.abs(np.pad(clones.means, ((0, 0), (0, 1))))[:, labels] < _PROBE) & (totals % 2 == 0)
    excess, pairs = moments[2:].sum(axis=(1, 2), where=is_balanced, dtype=np.float64)
    overdispersion = float(np.clip(excess / (pairs + 100), 1e-3, 0.95))
    cells.scores[:] *= _continuous(clones, np.bincount(labels[labels >= 0]))[:, None]
    return cells, replace(reads, model=replace(reads.model, overdispersion=overdispersion))


def possible(imbalances: Matrix | Floats, totals: Ints) -> Floats:
    """Return `imbalances`, no smaller than an odd total needs, and short of certainty."""
    return np.clip(_at_least(imbalances, 0.8 * (totals % 2) / np.maximum(totals, 1)), -0.95, 0.95)


def _at_least(values: Matrix | Floats, least: Floats | float) -> Floats:
    return np.asarray(np.copysign(np.maximum(np.abs(values), least), values + 1e-9))


def _by_label(values: Matrix, labels: Ints) -> Matrix:
    sums = np.zeros((len(values), labels.max() + 1), np.float32)
    for label in range(sums.shape[1]):
        sums[:, label] = values[:, labels == label].sum(axis=1)
    return sums


def _continuous(clones: Imbalances, sizes: Ints) -> Matrix:
    """Return, for each window, the sign that lets the most cells keep their imbalance from those before."""
    signs = np.ones(len(clones.scores), np.float32)
    for first, end in pairwise(clones.windows.contigs):
        before = np.zeros(len(sizes))
        for at in range(first, end):
            signs[at] = -1 if (before * clones.means[at] * sizes).sum() < 0 else 1
            before = before / 2 + signs[at] * clones.means[at]
    return signs
