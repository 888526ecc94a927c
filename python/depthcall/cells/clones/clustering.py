"""Finds the clones, and how many there are.

Cells are compared with a clone one chunk at a time, a chunk being about a chromosome. A chunk that does not
match costs the same however large the difference, since one event of the cell's own explains it. So a
clone needs events that several cells share, and a private arm does not make one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, evenly, exact, sums
from depthcall.cells.layout import Layout
from depthcall.cells.signal.first_pass import FirstPass

Profiles = NDArray[np.uint8]

MAX_CLONES = 64
"""More would not be told apart in a figure, and each takes time."""

# Penalty, in nats, for a private event on one chromosome: about 30 events look alike at this resolution.
_EVENT_KINDS = 3.5
# Nats that a clone has to gain beyond the cost of describing one event.
_OPENING_COST = 6.0
# Cells from which candidate clones grow in each round.
_SEEDS = 48
# Rounds of new clones at most.
_ROUNDS = 16
# Cells that are compared pair by pair for seeds: those that their clone fits worst.
_MOST_PAIRED = 1000


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each cell's clone or -1, the chunks in which it matches that, and its own copies in each block."""

    labels: Ints
    is_match: Flags
    own: Profiles


def find_clones(cells: FirstPass, ploidies: Floats, is_good: Flags, layout: Layout) -> Clustering:
    """Find clones among the good cells, and give each cell one that it fits. Larger clones come first."""
    search = _Search(cells, ploidies, np.flatnonzero(is_good), layout)
    if not is_good.any():
        return Clustering(
            np.full(len(is_good), -1), np.zeros((len(is_good), search.chunks), bool), search.own
        )
    profiles = search.consensus([search.good], search.own[:0])
    for _ in range(_ROUNDS if len(search.good) > search.fewest else 0):
        before, earlier_cost = len(profiles), search.event_cost
        profiles = search.refitted(np.vstack([profiles, *search.new_clones(profiles)]))
        event_rate = (~search.assigned(profiles, search.good)[1]).mean()
        search.event_cost = _EVENT_KINDS - float(np.log(np.clip(event_rate, 1e-3, 0.1)))
        if len(profiles) <= before and search.event_cost < earlier_cost + 1:
            break
    labels, is_match = search.assigned(profiles, np.arange(len(is_good)))
    unlike = np.flatnonzero(is_match.mean(axis=1) < 0.5)
    labels[unlike[~search.has_its_events(profiles, unlike, labels[unlike], ploidies[unlike])]] = -1
    sizes = np.bincount(labels[search.good] + 1, minlength=MAX_CLONES + 1)
    labels[sizes[labels + 1] < min(search.fewest, len(search.good))] = -1
    return Clustering(by_size(labels, is_good)[labels], is_match, search.own)


def by_size(labels: Ints, is_counted: Flags) -> Ints:
    """Return each label's rank by its counted cells. It is -1 for a label that has none, and at index -1."""
    sizes = np.bincount(labels[is_counted & (labels >= 0)], minlength=MAX_CLONES + 1)
    return np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), -1)


class _Search:
    """A mixture of profiles in blocks, fitted to the `good` cells."""

    def __init__(self, cells: FirstPass, ploidies: Floats, good: Ints, layout: Layout) -> None:
        # Amplifications all look alike here.
        highest = min(
            max(7, int(2 * np.median(ploidies)) + 3, int(1.5 * ploidies.max())), _core.MAX_STATES - 1
        )
        edges = layout.block_contig_edges.tolist(), layout.chunk_edges.tolist()
        self.blocks = _core.CellBlocks(cells.observed, cells.expected, ploidies.tolist(), *edges, highest)
        self.own = self.blocks.own().reshape(cells.observed.shape)
        self.good, self.chunk_edges, self.chunks = good, layout.chunk_edges, len(layout.chunk_edges) - 1
        self.fewest = int(np.clip(np.ceil(len(good) / 20), 2, 4))
        self.event_cost = _EVENT_KINDS - float(np.log(0.1))

    def consensus(self, groups: Sequence[Ints], parents: Profiles) -> Profiles:
        return self.blocks.consensus([group.tolist() for group in groups], parents).reshape(len(groups), -1)

    def costs(self, profiles: Profiles | Matrix) -> Matrix:
        """Return profiles × good cells: minus the log-likelihood, with any chunk explained by an event."""
        costs = self.blocks.misfits(profiles.astype(np.float32), self.good.tolist(), self.event_cost)
        return np.ascontiguousarray(costs.reshape(len(self.good), -1).T)

    def assigned(self, profiles: Profiles, cells: Ints) -> tuple[Ints, Flags]:
        """Return the likeliest clone of those cells, and the chunks in which each matches it."""
        misfits = self.blocks.misfits(profiles.astype(np.float32), cells.tolist(), None)
        misfits = misfits.reshape(len(cells), len(profiles), -1)
        # Where several clones need an event of the cell's own, the smaller event is the likelier.
        costs = (np.minimum(misfits, self.event_cost) + np.log(np.maximum(misfits / self.event_cost, 1))).sum(
            axis=2
        )
        labels = (costs - np.log(_mixture(costs[np.isin(cells, self.good)].T)[1])).argmin(axis=1)
        return labels, misfits[np.arange(len(cells)), labels] < self.event_cost

    def has_its_events(self, profiles: Profiles, cells: Ints, labels: Ints, ploidies: Floats) -> Flags:
        """Return which cells have their clone's ploidy, and fit it far better than they do a flat genome."""
        flat = np.broadcast_to(np.median(profiles, axis=1, keepdims=True), profiles.shape)
        misfits = self.blocks.misfits(np.vstack([flat, profiles], dtype=np.float32), cells.tolist(), None)
        gains = -np.diff(misfits.reshape(len(cells), 2, len(profiles), self.chunks), axis=1)
        votes = np.trunc(gains[np.arange(len(cells)), 0, labels] / _EVENT_KINDS).clip(-1, 1).sum(axis=1)
        return np.asarray(
            (votes > self.chunks / 5) & (np.abs(ploidies / profiles.mean(axis=1)[labels] - 1) < 0.2)
        )

    def new_clones(self, profiles: Profiles) -> list[Profiles]:
        """Grow a candidate from each seed cell, and return those that are worth adding."""
        costs = self.costs(profiles)
        current, parents = _mixture(costs)[0], profiles[costs.argmin(axis=0)]
        by_fit = np.argsort(-costs.min(axis=0), kind="stable")
        seeds = np.union1d(self._sharing_events(by_fit[:_MOST_PAIRED], parents), evenly(by_fit, _SEEDS // 2))
        candidates, parents = self.own[self.good[seeds]], parents[seeds]
        for step in range(3):
            gains = current - self.costs(candidates)
            sizes = (
                (gains > -np.log(self._worth(gains)[1])[:, None]).sum(axis=1)
                if step
                else [self.fewest + 1] * len(candidates)
            )
            groups = [
                self.good[_highest(own, max(size, self.fewest))]
                for own, size in zip(gains, sizes, strict=True)
            ]
            candidates = self.consensus(groups, parents)
            # Most seeds grow into one of a few profiles.
            keys = [row.tobytes() for row in np.hstack([candidates, parents])]
            distinct = [at for at, key in enumerate(keys) if keys.index(key) == at]
            candidates, parents = candidates[distinct], parents[distinct]
        offered = self.costs(candidates)
        born: list[Profiles] = []
        while len(profiles) + len(born) < MAX_CLONES:
            worths, shares = self._worth(current - offered)
            if worths[best := worths.argmax()] <= self.event_cost + _OPENING_COST:
                break
            born.append(candidates[best])
            current = -np.logaddexp(np.log1p(-shares[best]) - current, np.log(shares[best]) - offered[best])
        return born

    def refitted(self, profiles: Profiles) -> Profiles:
        """Refit each clone to its cells, and drop those that the larger ones can stand in for."""
        for _ in range(3):
            labels = self.assigned(profiles, self.good)[0]
            sizes = np.bincount(labels)
            order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            groups = [self.good[labels == clone] for clone in order]
            before, profiles = profiles, self.consensus(groups, profiles[order])
            nearest = [0] + [
                (profiles[:at] != profiles[at]).sum(axis=1).argmin() for at in range(1, len(order))
            ]
            pooled = np.array([self.blocks.pooled(group.tolist()) for group in groups])
            # Cells that all lie between two integers, through bias, are one clone and not two.
            blends = _blend(pooled + pooled[nearest], profiles, profiles[nearest])
            costs, blend_costs = np.vsplit(self.costs(np.vstack([profiles, blends])), 2)
            kept = [0]
            for clone in range(1, len(profiles)):
                gains = _mixture(np.vstack([costs[kept], blend_costs[clone]]))[0] - costs[clone]
                if self._worth(gains[None])[0][0] > self.event_cost + _OPENING_COST:
                    kept.append(clone)
            profiles = profiles[kept]
            if np.array_equal(profiles, before):
                break
        return profiles

    def _sharing_events(self, cells: Ints, parents: Profiles) -> Ints:
        """Return some good `cells` that share the most departures from their clone with several others."""
        blocks = evenly(np.arange(self.chunk_edges[-1]), 400)
        own, theirs = self.own[self.good[cells]].take(blocks, axis=1), parents[cells].take(blocks, axis=1)
        signs = np.sign(np.subtract(own, theirs, dtype=np.float32))
        edges = np.unique(blocks.searchsorted(self.chunk_edges))
        # Each chunk is scaled to length 1, so that the product of two cells counts their common events.
        lengths = np.repeat(np.sqrt(np.maximum(sums(np.abs(signs), edges), 1)), np.diff(edges), axis=1)
        sketch = exact(signs / lengths, 2**-6).astype(np.float32)
        rank = max(len(cells) - self.fewest, 0)
        shared = np.partition(sketch @ sketch.T, rank, axis=1)[:, rank]
        return evenly(cells[np.argsort(-shared, kind="stable")[:_SEEDS]], _SEEDS // 2)

    def _worth(self, gains: Matrix) -> tuple[Floats, Matrix]:
        """Return the log-likelihood that each clone adds, given each cell's gain, and its best share."""
        worths, shares = np.array(_core.clone_worths(np.ascontiguousarray(gains, np.float32), self.fewest)).T
        return worths, shares.astype(np.float32)


def _highest(values: Matrix, count: int) -> Ints:
    """Return where the `count` highest values are. Of equal ones, the first are taken."""
    rank = max(len(values) - count, 0)
    least = np.partition(values, rank)[rank]
    return np.concatenate([np.flatnonzero(values > least), np.flatnonzero(values == least)])[:count]


def _blend(pooled: Matrix, first: Profiles, second: Profiles) -> Matrix:
    """Return what two profiles share, and their cells' mean in each stretch where they differ."""
    is_start = (np.diff(first, prepend=-1) != 0) | (np.diff(second, prepend=-1) != 0)
    runs = np.cumsum(is_start.ravel()) - 1
    precisions, weighted = (np.bincount(runs, pooled[:, side].ravel()) for side in (0, 1))
    means = (weighted / np.maximum(precisions, 1e-9))[runs].reshape(first.shape)
    return np.where(first == second, first, means).astype(np.float32)


def _mixture(costs: Matrix) -> tuple[Matrix, Matrix]:
    """Return each cell's cost under the best mixture of clones × cells `costs`, and the clones' shares."""
    least = costs.min(axis=0)
    likelihoods, shares = (
        np.exp(np.maximum(least - costs, -50)),
        np.full(len(costs), 1 / len(costs), np.float32),
    )
    for _ in range(8):
        weighted = likelihoods * shares[:, None]
        weighted /= weighted.sum(axis=0)
        shares = weighted.sum(axis=1) / np.float32(len(least)) + np.float32(1e-9)
    return least - np.log((likelihoods * shares[:, None]).sum(axis=0)), shares
