"""Divides the clones that depth found, where their cells differ by haplotype."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints
from depthcall.cells.clones.clustering import MAX_CLONES, by_size
from depthcall.cells.haplotypes.sweep import FLOOR_VARIANCE, Imbalances

EVENT_COST = 6.0
"""The most that one chromosome counts against a clone, in nats: an event of the cell's own explains it."""

# Nats that it costs to describe a difference between two clones: its place, its length and its size.
_DIFFERENCE_COST = 10.0
# The least difference of imbalance between two states, a third, less a margin.
_LEAST_DIFFERENCE = 0.25
# Chunks from which a division is tried: those along which the cells vary most.
_SEEDS = 3


def divide_clones(cells: Imbalances, labels: Ints, is_good: Flags, contrast: float) -> Ints:
    """Return finer labels, with larger clones first. Only good cells shape them, but all get one."""
    labels, fewest = labels.copy(), int(np.clip(np.ceil(is_good.sum() / 20), 2, 4))
    waiting = list(range(labels.max() + 1))
    while waiting and labels.max() + 1 < MAX_CLONES:
        members = np.flatnonzero(labels == (label := waiting.pop(0)))
        if is_good[members].sum() < 2 * fewest:
            continue
        clone = _Clone.of(cells, members, is_good[members], fewest, _LEAST_DIFFERENCE * contrast)
        gain, is_apart = max(map(clone.refined, clone.seeds()), key=lambda division: division[0])
        if gain > 0:
            labels[members[is_apart]] = labels.max() + 1
            waiting += [label, labels.max()]
    return by_size(labels, is_good)[labels]


def look_alike(clones: Imbalances, contrast: float) -> Flags:
    """Return clones × clones: whether no stretch of three windows sets them apart by haplotype."""
    means, variances = clones.means, 1 / (clones.precisions + 1e-9)
    alike = []
    for own, variance in zip(means.T, variances.T, strict=True):
        least = np.maximum(_LEAST_DIFFERENCE * contrast, 3 * np.sqrt(variances + variance[:, None]))
        differs = np.abs(means - own[:, None]) > least
        alike.append(~(differs[2:] & differs[1:-1] & differs[:-2]).any(axis=0))
    return np.array(alike)


@dataclass(frozen=True, eq=False)
class _Clone:
    """One clone's cells. `totals` has their scores and precisions before each window, and after the last."""

    totals: Floats
    chunks: Ints
    is_good: Flags
    fewest: int
    least: float

    @classmethod
    def of(cls, cells: Imbalances, members: Ints, is_good: Flags, fewest: int, least: float) -> "_Clone":
        both = np.stack([cells.scores[:, members], cells.precisions[:, members] + 1e-6])
        totals = np.pad(both.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0), (0, 0)))
        return cls(totals, cells.windows.chunks, is_good, fewest, least)

    def seeds(self) -> list[Flags]:
        """Return first divisions: in two along the main direction in which the cells vary in some chunk."""
        scores, precisions = np.diff(self.totals[..., self.is_good], axis=1)
        means = scores.sum(axis=1, keepdims=True) / precisions.sum(axis=1, keepdims=True)
        residuals, found = (scores - means * precisions) / np.sqrt(precisions), []
        for first, end in pairwise(self.chunks):
            own = residuals[first:end]
            # The cells that stray most would show their private events, so they count as the next ones do.
            lengths = np.linalg.norm(own, axis=0) + 1e-9
            own = own * np.minimum(1, np.sort(lengths)[-self.fewest] / lengths)
            along = np.linalg.eigh(own @ own.T)[1][:, -1] @ own
            order, sizes = along.argsort(kind="stable"), np.arange(self.fewest, len(along) - self.fewest + 1)
            between = np.cumsum(along[order] - along.mean())[sizes - 1] ** 2 / (sizes * (len(along) - sizes))
            is_apart = np.zeros(len(self.is_good), bool)
            is_apart[np.flatnonzero(self.is_good)[order[: sizes[between.argmax()]]]] = True
            found.append((between.max(), is_apart))
        return [is_apart for _, is_apart in sorted(found, key=lambda seed: -seed[0])[:_SEEDS]]

    def refined(self, is_apart: Flags) -> tuple[float, Flags]:
        """Return what a division gains in nats, once refitted, and its two sides."""
        for _ in range(4):
            sides = [self.is_good & ~is_apart, self.is_good & is_apart]
            if min(side.sum() for side in sides) < self.fewest:
                return 0, is_apart
            firsts, ends = self._differences(sides)
            scores, precisions = self.totals[:, ends] - self.totals[:, firsts]
            means = scores / precisions
            centres = np.array([np.median(means[:, own], axis=1) for own in (*sides, self.is_good)])
            is_kept = np.abs(centres[0] - centres[1]) > self.least
            squares = (means - centres[..., None]) ** 2 / (1 / precisions + FLOOR_VARIANCE)
            costs = np.minimum(squares / 2, EVENT_COST)[:, is_kept]
            shares = np.array([[side.sum()] for side in sides]) / self.is_good.sum()
            fits = np.log(shares) - costs[:2].sum(axis=1)
            before, is_apart = is_apart, fits[1] > fits[0]
            if np.array_equal(before, is_apart):
                break
        undivided = costs[..., self.is_good].sum(axis=2).min(axis=0).sum()
        gain = undivided + np.logaddexp(*fits)[self.is_good].sum() - _DIFFERENCE_COST * is_kept.sum()
        sizes = np.bincount(is_apart[self.is_good], minlength=2)
        return (float(gain) if sizes.min() >= self.fewest else 0), is_apart

    def _differences(self, sides: list[Flags]) -> tuple[Ints, Ints]:
        """Return the windows, at most one run in each chunk, where the two sides differ clearly."""
        (first, own), (second, other) = (np.diff(self.totals[..., side].sum(axis=2)) for side in sides)
        weights = 1 / (1 / own + 1 / other + FLOOR_VARIANCE)
        sums = np.pad(
            np.cumsum([weights * (first / own - second / other), weights], axis=1), ((0, 0), (1, 0))
        )
        found = []
        for start, end in pairwise(self.chunks):
            score, precision = sums[:, None, start : end + 1] - sums[:, start : end + 1, None]
            gains = np.where(precision > 0, score**2, 0) / (2 * np.abs(precision) + 1e-9)
            if gains.max() > _DIFFERENCE_COST:
                found.append(start + np.array(np.unravel_index(gains.argmax(), gains.shape)))
        firsts, ends = np.array(found, np.int64).reshape(-1, 2).T
        return firsts, ends
