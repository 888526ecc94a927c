"""Finds the clones, and how many there are.

Cells are compared with a clone one chunk at a time, a chunk being about a chromosome. A chunk that does not
match costs the same however large the difference, since one event of the cell's own explains it. So a
clone needs events that several cells share, and a private arm does not make one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, evenly, exact, lumped, sums
from depthcall.cells.decoding import Model, Profile, decode, flat_guide, jump_cost
from depthcall.cells.noise import Noise

MAX_CLONES = 64

# A block's level is never known better than this, relative to its copy number.
_LEVEL_ERROR = 0.04
# The log of the number of ways in which a chunk may differ and still look the same.
_EVENT_KINDS = 3.5
# What a clone has to gain beyond the cost of describing one event.
_OPENING_COST = 6.0
# A block that straddles an edge fits no integer, so one copy over fewer blocks tells no clones apart.
_SHORTEST_DIFFERENCE = 3
# Waves are measured in this many stretches, each about as long as a small arm.
_STRETCHES = 80
_SEEDS, _ROUNDS, _FOUNDERS = 48, 8, 5
_SHARES = 2.0 ** -np.arange(0.5, 16)


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each cell's clone, or -1 if it fits none, and the chunks of blocks in which it matches that clone."""

    labels: Ints
    chunk_edges: Ints
    is_match: Flags


class _Cells:
    """The cells' copy numbers in blocks, with their precisions."""

    def __init__(
        self, observed: Matrix, expected: Matrix, ploidies: Floats, noise: Sequence[Noise], contig_edges: Ints
    ) -> None:
        blocks = observed.shape[1]
        self.contig_edges = contig_edges
        self.chunk_edges = divided(lumped(contig_edges, blocks / 200), max(blocks / 10, 8))
        # Amplifications all look alike here.
        self.states = np.arange(max(8, int(2 * np.median(ploidies)) + 4, int(1.5 * ploidies.max()) + 1))
        self.ploidies = ploidies
        self.own = np.empty(observed.shape, np.uint8)
        self.weights, self.weighted = np.empty_like(observed), np.empty_like(observed)
        self.own_misfit = np.empty((len(observed), len(self.chunk_edges) - 1))
        for rows in _slices(len(observed)):
            per_copy = expected[rows] / ploidies[rows, None]
            copies = np.minimum(observed[rows] / per_copy, self.states[-1])
            models = [
                Model(p, n, jump_cost(blocks), flat_guide(p, blocks), self.states)
                for p, n in zip(ploidies[rows], noise[rows], strict=True)
            ]
            self.own[rows] = [
                p.painted()
                for p in decode((copies * per_copy).astype(np.float32), expected[rows], contig_edges, models)
            ]
            level = np.maximum(self.own[rows], 1)
            dispersion = np.array([[own.dispersion] for own in noise[rows]])
            precisions = 1 / (dispersion * level / per_copy + (_LEVEL_ERROR * level) ** 2)
            weights = exact(precisions / self._waviness(copies - self.own[rows], precisions), 2**-14)
            self.weights[rows], self.weighted[rows] = weights, exact(weights * copies, 2**-14)
            misfit = self.own[rows] * (weights * self.own[rows] / 2 - self.weighted[rows])
            self.own_misfit[rows] = np.add.reduceat(misfit, self.chunk_edges[:-1], axis=1)

    def _waviness(self, residuals: Floats, precisions: Floats) -> Floats:
        """Return how many times more each cell's residuals vary over long stretches than their blocks predict."""
        edges = divided(self.chunk_edges, residuals.shape[1] / _STRETCHES)
        squares = sums(residuals * precisions, edges) ** 2 / sums(precisions, edges)
        return np.asarray(np.maximum(squares.mean(axis=1, keepdims=True), 1))

    def misfits(self, profiles: Ints | Floats, cells: Ints) -> Iterator[tuple[slice, Floats]]:
        """Yield some of `cells` × chunks × `profiles`: how much worse a profile fits than the cell's own."""
        levels = profiles.astype(np.float64).T
        for rows in _slices(len(cells)):
            weights, weighted = (
                values[cells[rows]].astype(np.float64) for values in (self.weights, self.weighted)
            )
            chunks = [
                weights[:, a:b] @ (levels[a:b] ** 2 / 2) - weighted[:, a:b] @ levels[a:b]
                for a, b in pairwise(self.chunk_edges)
            ]
            yield rows, np.stack(chunks, axis=1) - self.own_misfit[cells[rows], :, None]

    def costs(self, profiles: Ints | Floats, cells: Ints, event_cost: float) -> Floats:
        """Return `cells` × `profiles`: minus the log-likelihood, with any chunk explained at `event_cost`."""
        return np.vstack(
            [np.minimum(part, event_cost).sum(axis=1) for _, part in self.misfits(profiles, cells)]
        )

    def consensus(self, groups: Sequence[Ints], parents: Sequence[Ints | None]) -> Ints:
        """Return each group's profile. What its cells cannot tell, it takes from its parent."""
        weights, weighted = (
            np.array([values[group].sum(axis=0) for group in groups])
            for values in (self.weights, self.weighted)
        )
        blocks, models = weights.shape[1], []
        for group, parent in zip(groups, parents, strict=True):
            guide = (
                flat_guide(float(self.ploidies[group].mean()), blocks)
                if parent is None
                else Profile(np.arange(blocks + 1), parent).merged(self.contig_edges)
            )
            models.append(_GaussianModel(1, Noise(1, 1), jump_cost(blocks), guide, self.states))
        return np.array(
            [profile.painted() for profile in decode(weighted, weights, self.contig_edges, models)]
        )

    def blend(self, group: Ints, first: Ints, second: Ints) -> Floats:
        """Return what two profiles share, and the group's mean copy number in each stretch where they differ."""
        run = np.cumsum(np.r_[0, (np.diff(first) != 0) | (np.diff(second) != 0)])
        weighted, weights = (
            np.bincount(run, values[group].sum(axis=0)) for values in (self.weighted, self.weights)
        )
        return np.where(first == second, first, exact(weighted / np.maximum(weights, 1e-9), 2**-4)[run])


class _GaussianModel(Model):
    """Decodes sums of precision × copy number against sums of precision."""

    def scores(self, copies: Ints) -> tuple[Floats, Floats]:
        return copies.astype(np.float64), copies**2 / 2


def find_clones(
    observed: Matrix,
    expected: Matrix,
    ploidies: Floats,
    noise: Sequence[Noise],
    is_good: Flags,
    contig_edges: Ints,
) -> Clustering:
    """Find clones among the good cells, from their sums in blocks, and give every cell the clone that it fits."""
    cells = _Cells(observed, expected, ploidies, noise, contig_edges)
    good, chunks = np.flatnonzero(is_good), len(cells.chunk_edges) - 1
    if not len(good):
        return Clustering(
            np.full(len(is_good), -1), cells.chunk_edges, np.zeros((len(is_good), chunks), bool)
        )
    fewest = int(np.clip(np.ceil(len(good) / 20), 2, 4))
    profiles, event_cost = cells.consensus([good], [None]), _EVENT_KINDS + 2.5
    is_tried = np.zeros(len(good), bool)
    for _ in range(_ROUNDS if len(good) > fewest else 0):
        costs = cells.costs(profiles, good, event_cost)
        untried = np.flatnonzero(~is_tried)
        worst = untried[np.argsort(-costs.min(axis=1)[untried], kind="stable")]
        seeds = np.union1d(evenly(worst[: 2 * _SEEDS], _SEEDS // 2), evenly(worst, _SEEDS // 2))
        if not len(seeds):
            break
        is_tried[seeds] = True
        born = _new_clones(cells, good, profiles, costs, seeds, event_cost, fewest)
        before, earlier_cost = len(profiles), event_cost
        profiles = _settled(cells, good, np.vstack([profiles, *born]), event_cost, fewest)
        event_rate = (~_assigned(cells, good, profiles, good, event_cost)[1]).mean()
        event_cost = _EVENT_KINDS - np.log(np.clip(event_rate, 1e-3, 0.1))
        if len(profiles) <= before and event_cost < earlier_cost + 1:
            break
    for clone in range(1, len(profiles)):
        profiles[clone] = _essence(profiles[clone], _nearest(profiles[:clone], profiles[clone]))
    labels, is_match = _assigned(cells, good, profiles, np.arange(len(is_good)), event_cost)
    labels[is_match.mean(axis=1) < 0.5] = -1
    sizes = np.bincount(labels[is_good & (labels >= 0)], minlength=len(profiles))
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return Clustering(
        np.where((labels >= 0) & (sizes[labels] > 0), rank[labels], -1), cells.chunk_edges, is_match
    )


def _nearest(profiles: Ints, profile: Ints) -> Ints:
    return np.asarray(profiles[(profiles != profile).sum(axis=1).argmin()])


def _essence(profile: Ints, other: Ints) -> Ints:
    """Return `other` with only the long or large differences of `profile`."""
    sign = np.sign(profile - other)
    run = np.cumsum(np.r_[0, np.diff(sign) != 0])
    return np.where(
        (np.bincount(run)[run] >= _SHORTEST_DIFFERENCE) | (np.abs(profile - other) > 1), profile, other
    )


def _mixture(costs: Floats) -> tuple[Floats, Floats]:
    """Return each cell's cost under the best mixture of the clones, and the clones' shares."""
    least = costs.min(axis=1)
    likelihoods, shares = np.exp(least[:, None] - costs), np.full(costs.shape[1], 1 / costs.shape[1])
    for _ in range(8):
        weighted = likelihoods * shares
        shares = (weighted / weighted.sum(axis=1, keepdims=True)).mean(axis=0) + 1e-9
    return least - np.log((likelihoods * shares).sum(axis=1)), shares


def _worth(gains: Floats, fewest: int) -> tuple[float, float]:
    """Return what a new clone adds to the log-likelihood, given each cell's gain in it, and its best share."""
    # Its best cells would gain from their own private events, so they count as the next best do.
    gains = np.minimum(gains, np.sort(gains)[-min(fewest, len(gains))])
    totals = np.logaddexp(np.log1p(-_SHARES)[:, None], np.log(_SHARES)[:, None] + gains).sum(axis=1)
    return float(totals.max()), float(_SHARES[totals.argmax()])


def _new_clones(
    cells: _Cells, good: Ints, profiles: Ints, costs: Floats, seeds: Ints, event_cost: float, fewest: int
) -> list[Ints]:
    """Grow a candidate from each seed cell, and return those that are worth adding."""
    current = _mixture(costs)[0]
    parents = list(profiles[costs[seeds].argmin(axis=1)])
    candidates = cells.own[good[seeds]].astype(np.int64)
    founders = min(_FOUNDERS, fewest + 1)
    for step in range(3):
        gains = current - cells.costs(candidates, good, event_cost).T
        groups = []
        for own in gains:
            size = (own > -np.log(_worth(own, fewest)[1])).sum() if step else founders
            groups.append(good[np.argsort(-own, kind="stable")[: max(size, fewest)]])
        candidates = np.array(list(map(_essence, cells.consensus(groups, parents), parents)))
    offered = cells.costs(candidates, good, event_cost).T
    born: list[Ints] = []
    for candidate in np.argsort([-_worth(current - own, fewest)[0] for own in offered], kind="stable"):
        worth, share = _worth(current - offered[candidate], fewest)
        if worth > event_cost + _OPENING_COST and len(profiles) + len(born) < MAX_CLONES:
            born.append(candidates[candidate])
            current = -np.logaddexp(np.log1p(-share) - current, np.log(share) - offered[candidate])
    return born


def _settled(cells: _Cells, good: Ints, profiles: Ints, event_cost: float, fewest: int) -> Ints:
    """Refit each clone to its cells, and drop those that the others can stand in for."""
    for _ in range(2):
        labels = _assigned(cells, good, profiles, good, event_cost)[0]
        kept = np.unique(labels)
        profiles = cells.consensus([good[labels == clone] for clone in kept], list(profiles[kept]))
        costs = cells.costs(profiles, good, event_cost)
        is_kept = np.ones(len(kept), bool)
        for clone in np.argsort(_mixture(costs)[1], kind="stable"):
            is_kept[clone] = False
            if is_kept.any():
                other = _nearest(profiles[is_kept], profiles[clone])
                essence = _essence(profiles[clone], other)
                is_either = (profiles == other).all(axis=1) | (np.arange(len(kept)) == clone)
                # Cells that all lie between two integers, through bias, are one clone and not two.
                blend = cells.blend(good[np.isin(labels, kept[is_either])], essence, other)
                apart, blended = cells.costs(np.array([essence, blend]), good, event_cost).T
                gains = _mixture(np.column_stack([costs[:, is_kept], blended]))[0] - apart
                is_kept[clone] = _worth(gains, fewest)[0] > event_cost + _OPENING_COST
            else:
                is_kept[clone] = True
        profiles = profiles[is_kept]
    return profiles


def _assigned(
    cells: _Cells, good: Ints, profiles: Ints, which: Ints, event_cost: float
) -> tuple[Ints, Flags]:
    """Return the likeliest clone of `which` cells, and the chunks in which each matches it."""
    log_shares = np.log(_mixture(cells.costs(profiles, good, event_cost))[1])
    labels, chunk_misfits = np.empty(len(which), np.int64), np.empty((len(which), len(cells.chunk_edges) - 1))
    for rows, misfits in cells.misfits(profiles, which):
        # Where several clones need an event of the cell's own, the smaller event is the likelier.
        costs = np.minimum(misfits, event_cost) + np.log(np.maximum(misfits / event_cost, 1))
        labels[rows] = (costs.sum(axis=1) - log_shares).argmin(axis=1)
        chunk_misfits[rows] = misfits[np.arange(len(misfits)), :, labels[rows]]
    # A misfit that nearly all of a clone's cells have is the fault of its coarse profile, and no event of theirs.
    for clone in np.flatnonzero(np.bincount(labels) >= _FOUNDERS):
        shared = np.quantile(chunk_misfits[labels == clone], 0.25, axis=0)
        chunk_misfits[labels == clone] -= 2 * np.clip(shared, 0, 4 * event_cost)
    return labels, chunk_misfits < event_cost


def _slices(length: int) -> list[slice]:
    return [slice(first, first + 256) for first in range(0, length, 256)]
