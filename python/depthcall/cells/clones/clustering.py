"""Finds the clones, and how many there are.

Cells are compared with a clone one chunk at a time, a chunk being about a chromosome. A chunk that does not
match costs the same however large the difference, since one event of the cell's own explains it. So a
clone needs events that several cells share, and a private arm does not make one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, evenly
from depthcall.cells.clones.blocks import Blocks
from depthcall.cells.signal.noise import Noise

MAX_CLONES = 64

# The log of the number of ways in which a chunk may differ and still look the same.
_EVENT_KINDS = 3.5
# What a clone has to gain beyond the cost of describing one event.
_OPENING_COST = 6.0
# A block that straddles an edge fits no integer, so one copy over fewer blocks tells no clones apart.
_SHORTEST_DIFFERENCE = 3
# Each round grows candidates from this many cells, each first joined by the few that are most like it.
_SEEDS, _ROUNDS, _FOUNDERS = 48, 16, 5
_REFITS = 3
_SHARES = 2.0 ** -np.arange(0.5, 16)


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each cell's clone, or -1 if it fits none, and the chunks of blocks in which it matches that clone."""

    labels: Ints
    chunk_edges: Ints
    is_match: Flags


def find_clones(
    observed: Matrix,
    expected: Matrix,
    ploidies: Floats,
    noise: Sequence[Noise],
    is_good: Flags,
    contig_edges: Ints,
) -> Clustering:
    """Find clones among the good cells, from their sums in blocks, and give each cell one that it fits."""
    cells = Blocks(observed, expected, ploidies, noise, contig_edges)
    good, chunks = np.flatnonzero(is_good), len(cells.chunk_edges) - 1
    if not len(good):
        return Clustering(
            np.full(len(is_good), -1), cells.chunk_edges, np.zeros((len(is_good), chunks), bool)
        )
    fewest = int(np.clip(np.ceil(len(good) / 20), 2, 4))
    profiles, event_cost = cells.consensus([good], [None]), _EVENT_KINDS + 2.5
    for _ in range(_ROUNDS if len(good) > fewest else 0):
        costs = cells.costs(profiles, good, event_cost)
        # Seeds are the cells that share the most unexplained events, and some of every degree of fit.
        shared = cells.shared_events(good, profiles, costs.argmin(axis=1), fewest - 1)
        by_sharing, by_fit = np.argsort(-shared, kind="stable"), np.argsort(-costs.min(axis=1), kind="stable")
        seeds = np.union1d(evenly(by_sharing[:_SEEDS], _SEEDS // 2), evenly(by_fit, _SEEDS // 2))
        born = _new_clones(cells, good, profiles, costs, seeds, event_cost, fewest)
        before, earlier_cost = len(profiles), event_cost
        profiles = _settled(cells, good, np.vstack([profiles, *born]), event_cost, fewest)
        event_rate = (~_assigned(cells, good, profiles, np.ones(len(good), bool), event_cost)[1]).mean()
        event_cost = _EVENT_KINDS - np.log(np.clip(event_rate, 1e-3, 0.1))
        if len(profiles) <= before and event_cost < earlier_cost + 1:
            break
    for clone in range(1, len(profiles)):
        profiles[clone] = _essence(profiles[clone], profiles[_nearest(profiles[:clone], profiles[clone])])
    labels, is_match = _assigned(cells, np.arange(len(is_good)), profiles, is_good, event_cost)
    labels[is_match.mean(axis=1) < 0.5] = -1
    sizes = np.bincount(labels[is_good & (labels >= 0)], minlength=len(profiles))
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return Clustering(
        np.where((labels >= 0) & (sizes[labels] > 0), rank[labels], -1), cells.chunk_edges, is_match
    )


def _nearest(profiles: Ints, profile: Ints) -> int:
    return int((profiles != profile).sum(axis=1).argmin())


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
    """Return what a clone adds to the log-likelihood, given each cell's gain in it, and its best share."""
    # Its best cells would gain from their own private events, so they count as the next best do.
    gains = np.minimum(gains, np.sort(gains)[-min(fewest, len(gains))])
    # Unlike `logaddexp`, this takes its exponentials once for all the shares.
    larger = np.maximum(gains, 0)
    mixed = (1 - _SHARES[:, None]) * np.exp(-larger) + _SHARES[:, None] * np.exp(gains - larger)
    totals = np.log(mixed).sum(axis=1) + larger.sum()
    return float(totals.max()), float(_SHARES[totals.argmax()])


def _new_clones(
    cells: Blocks, good: Ints, profiles: Ints, costs: Floats, seeds: Ints, event_cost: float, fewest: int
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


def _settled(cells: Blocks, good: Ints, profiles: Ints, event_cost: float, fewest: int) -> Ints:
    """Refit each clone to its cells, and drop those that the larger ones can stand in for."""
    for _ in range(_REFITS):
        labels = _assigned(cells, good, profiles, np.ones(len(good), bool), event_cost)[0]
        sizes = np.bincount(labels)
        by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        groups = [good[labels == clone] for clone in by_size]
        before, profiles = profiles, cells.consensus(groups, list(profiles[by_size]))
        essences, blends = profiles.copy(), profiles.astype(np.float64)
        for clone in range(1, len(profiles)):
            other = _nearest(profiles[:clone], profiles[clone])
            essences[clone] = _essence(profiles[clone], profiles[other])
            # Cells that all lie between two integers, through bias, are one clone and not two.
            blends[clone] = cells.blend(np.r_[groups[clone], groups[other]], essences[clone], profiles[other])
        costs, apart, blended = np.hsplit(
            cells.costs(np.vstack([profiles, essences, blends]), good, event_cost), 3
        )
        kept = [0]
        for clone in range(1, len(profiles)):
            gains = _mixture(np.column_stack([costs[:, kept], blended[:, clone]]))[0] - apart[:, clone]
            if _worth(gains, fewest)[0] > event_cost + _OPENING_COST:
                kept.append(clone)
        profiles = profiles[kept]
        if np.array_equal(profiles, before):
            break
    return profiles


def _assigned(
    cells: Blocks, which: Ints, profiles: Ints, is_good: Flags, event_cost: float
) -> tuple[Ints, Flags]:
    """Return the likeliest clone of `which` cells, and the chunks in which each matches it."""
    misfits = np.stack(list(cells.misfits(profiles, which)), axis=1, dtype=np.float32)
    # Where several clones need an event of the cell's own, the smaller event is the likelier.
    costs = np.minimum(misfits, event_cost).sum(axis=1, dtype=np.float64)
    costs += np.log(np.maximum(misfits / event_cost, 1)).sum(axis=1)
    labels = (costs - np.log(_mixture(costs[is_good])[1])).argmin(axis=1)
    chunk_misfits = misfits[np.arange(len(which)), :, labels]
    # A misfit in nearly all of a clone's cells is the fault of its coarse profile, and no event of theirs.
    for clone in np.flatnonzero(np.bincount(labels) >= _FOUNDERS):
        shared = np.quantile(chunk_misfits[labels == clone], 0.25, axis=0)
        chunk_misfits[labels == clone] -= 2 * np.clip(shared, 0, 4 * event_cost)
    return labels, chunk_misfits < event_cost
