"""Cells in coarse blocks, and how well a profile fits each of their chunks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, divided, evenly, exact, lumped, sums
from depthcall.cells.batches import map_batches
from depthcall.cells.calls.decoding import Model, Profile, decode, flat_guide, jump_cost
from depthcall.cells.signal.noise import Noise

# A block's level is never known better than this, relative to its copy number.
_LEVEL_ERROR = 0.04
# Waves are measured in this many stretches, each about as long as a small arm.
_STRETCHES = 80
# Comparing every pair of cells is affordable in this many blocks, which still show any arm.
_SKETCH_BLOCKS = 400
_CELLS_AT_ONCE = 256


class Blocks:
    """The cells' copy numbers in blocks, with their precisions.

    A chunk is a chromosome, a tenth of the genome if that is less, or a run of small contigs.
    """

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
        # Both summed up to each block, with the cells last.
        self._totals = np.zeros((2, blocks + 1, len(observed)))
        self.own_misfit = np.empty((len(observed), len(self.chunk_edges) - 1))

        def work(rows: Ints) -> None:
            own_noise = [noise[row] for row in rows]
            per_copy = expected[rows] / ploidies[rows, None]
            copies = np.minimum(observed[rows] / per_copy, self.states[-1])
            models = [
                Model(p, n, jump_cost(blocks), flat_guide(p, blocks), self.states)
                for p, n in zip(ploidies[rows], own_noise, strict=True)
            ]
            self.own[rows] = [
                p.painted()
                for p in decode((copies * per_copy).astype(np.float32), expected[rows], contig_edges, models)
            ]
            level = np.maximum(self.own[rows], 1)
            dispersion = np.array([[own.dispersion] for own in own_noise])
            precisions = 1 / (dispersion * level / per_copy + (_LEVEL_ERROR * level) ** 2)
            weights = exact(precisions / self._waviness(copies - self.own[rows], precisions), 2**-14)
            self.weights[rows], self.weighted[rows] = weights, exact(weights * copies, 2**-14)
            for totals, values in zip(self._totals, (self.weights, self.weighted), strict=True):
                totals[1:, rows] = np.cumsum(values[rows], axis=1, dtype=np.float64).T
            misfit = self.own[rows] * (weights * self.own[rows] / 2 - self.weighted[rows])
            self.own_misfit[rows] = np.add.reduceat(misfit, self.chunk_edges[:-1], axis=1)

        list(map_batches(work, np.arange(len(observed)), bins=blocks, description="Comparing cells"))

    def _waviness(self, residuals: Floats, precisions: Floats) -> Floats:
        """Return how many times more each cell varies over long stretches than its blocks predict."""
        edges = divided(self.chunk_edges, residuals.shape[1] / _STRETCHES)
        squares = sums(residuals * precisions, edges) ** 2 / sums(precisions, edges)
        return np.asarray(np.maximum(squares.mean(axis=1, keepdims=True), 1))

    def misfits(self, profiles: Ints | Floats, cells: Ints) -> Iterator[Floats]:
        """Yield, for each chunk, `cells` × `profiles`: how much worse each fits than the cell's own."""
        # The blocks between two edges of any profile count as one.
        edges = np.union1d(np.flatnonzero(np.diff(profiles).any(axis=0)) + 1, self.chunk_edges)
        for chunk, (first, last) in enumerate(pairwise(edges.searchsorted(self.chunk_edges))):
            levels = profiles[:, edges[first:last]].T
            weights, weighted = np.diff(self._totals[:, edges[first : last + 1]], axis=1)
            misfits = weights.T @ (levels**2 / 2) - weighted.T @ levels
            yield misfits[cells] - self.own_misfit[cells, chunk, None]

    def costs(self, profiles: Ints | Floats, cells: Ints, event_cost: float) -> Floats:
        """Return `cells` × `profiles`: minus the log-likelihood, with any chunk explained at `event_cost`."""
        return np.asarray(sum(np.minimum(chunk, event_cost) for chunk in self.misfits(profiles, cells)))

    def shared_events(self, cells: Ints, profiles: Ints, labels: Ints, others: int) -> Floats:
        """Return about how many departures from its clone each of `cells` shares with several `others`."""
        blocks = evenly(np.arange(self.chunk_edges[-1]), _SKETCH_BLOCKS)
        signs = np.sign(self.own[:, blocks][cells] - profiles[:, blocks][labels])
        edges = np.unique(blocks.searchsorted(self.chunk_edges))
        # Each chunk is scaled to length 1, so that the product of two cells counts their common events.
        lengths = np.repeat(np.sqrt(np.maximum(sums(np.abs(signs), edges), 1)), np.diff(edges), axis=1)
        sketch = exact(signs / lengths, 2**-6).astype(np.float32)
        rank = -min(others + 1, len(cells))
        parts = np.array_split(sketch, 1 + len(cells) // _CELLS_AT_ONCE)
        return np.concatenate(
            [np.partition(part @ sketch.T, rank, axis=1)[:, rank].copy() for part in parts], dtype=np.float64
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
        """Return what two profiles share, and the group's mean in each stretch where they differ."""
        run = np.cumsum(np.r_[0, (np.diff(first) != 0) | (np.diff(second) != 0)])
        weighted, weights = (
            np.bincount(run, values[group].sum(axis=0)) for values in (self.weighted, self.weights)
        )
        return np.where(first == second, first, exact(weighted / np.maximum(weights, 1e-9), 2**-4)[run])


class _GaussianModel(Model):
    """Decodes sums of precision × copy number against sums of precision."""

    def scores(self, copies: Ints) -> tuple[Floats, Floats]:
        return copies.astype(np.float64), copies**2 / 2
