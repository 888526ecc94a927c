"""Integer copy numbers, as the best path through the layered network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix, is_among
from depthcall.cells.signal.noise import Noise

# Mismapped reads give a deleted region about this many copies.
_BACKGROUND = 0.1
# The log-odds of taking a clone's step, and of its state at a contig's end, as shares of a jump's cost.
_FOLLOW, _ANCHOR = 0.6, 0.4


@dataclass(frozen=True, eq=False)
class Profile:
    """Copy numbers along the usable bins: ``copies[i]`` holds from ``edges[i]`` to ``edges[i + 1]``."""

    edges: Ints
    copies: Ints

    def painted(self) -> Ints:
        """Return each bin's copy number."""
        return np.repeat(self.copies, np.diff(self.edges))

    def at(self, bins: Ints) -> Ints:
        """Return the copy numbers of those bins."""
        return self.copies[np.searchsorted(self.edges, bins, side="right") - 1]

    def neighbours(self, contig_edges: Ints) -> tuple[Ints, Ints]:
        """Return the copy numbers before and after each segment. At a contig's end, that is its own."""
        is_inner = ~is_among(self.edges, contig_edges)
        padded = np.r_[0, self.copies, 0]
        return np.where(is_inner[:-1], padded[:-2], self.copies), np.where(
            is_inner[1:], padded[2:], self.copies
        )

    def merged(self, contig_edges: Ints) -> "Profile":
        """Return this profile with equal neighbours joined, within each contig."""
        edges = np.union1d(self.edges[1:-1][np.diff(self.copies) != 0], contig_edges)
        return Profile(edges, self.at(edges[:-1]))


@dataclass(frozen=True, eq=False)
class Model:
    """How one cell is decoded.

    Attributes
    ----------
    ploidy
        The copy number at which the counts equal the expected counts.
    jump_cost
        Minus the log-prior of a jump that `guide` does not have.
    guide
        The profile of the cell's clone, or a flat one.
    states
        The copy numbers to choose from, rising. They include the guide's.
    step, cuts
        A jump may lie only every `step` bins, at the guide's edges, and at `cuts`.
    """

    ploidy: float
    noise: Noise
    jump_cost: float
    guide: Profile
    states: Ints
    step: int = 1
    cuts: Sequence[int] = ()

    def scores(self, copies: Ints) -> tuple[Floats, Floats]:
        """Return this cell's `quasi_scores`."""
        return quasi_scores(copies, self.ploidy, self.noise)

    @cached_property
    def follow(self) -> float:
        """The log-odds of taking a step of the guide."""
        return _FOLLOW * self.jump_cost


def quasi_scores(copies: Ints, ploidy: float, noise: Noise) -> tuple[Floats, Floats]:
    """Return the score of each observed read, and the cost of each expected one, at those copy numbers.

    This is the quasi-likelihood of a level ``r`` with variance ``counting × r + excess × r²``. As the excess
    goes to 0, it becomes Poisson's ``x ln r - e r``.
    """
    level = np.maximum(copies, _BACKGROUND) / ploidy
    # Some of the noise always grows with the level, though the mean level may not show it.
    excess = max(noise.dispersion - noise.counting, 0.1 * noise.dispersion)
    counting = noise.dispersion - excess
    growth = np.log((counting + excess * level) / noise.dispersion)
    return (np.log(level) - growth) / counting, growth / excess


def jump_cost(bins: int) -> float:
    """Return the cost of a jump. It is below ``ln(bins)``, since many bins would serve as the same edge."""
    return max(3.0, 0.6 * float(np.log(bins)))


def flat_guide(ploidy: float, bins: int) -> Profile:
    """Return the guide of a cell that has no clone."""
    return Profile(np.array([0, bins]), np.array([max(1, round(ploidy))]))


def states_for(ploidy: float, seen: Floats, guide: Profile) -> Ints:
    """Return every copy number up to about twice the ploidy, and higher ones that are `seen` or guided."""
    dense = np.arange(max(8, int(2 * ploidy) + 3))
    higher = np.setdiff1d(np.rint(seen).astype(np.int64), dense)
    room = _core.MAX_STATES - len(np.union1d(dense, guide.copies))
    if len(higher) > room:
        higher = higher[np.linspace(0, len(higher) - 1, room).astype(np.int64)]
    return np.unique(np.concatenate([dense, higher, guide.copies]))


def decode(counts: Matrix, expected: Matrix, contig_edges: Ints, models: Sequence[Model]) -> list[Profile]:
    """Return each cell's best profile."""
    arguments: list[dict[str, object]] = []
    for model in models:
        gains, costs = model.scores(model.states)
        guided = model.states.searchsorted(model.guide.copies)
        arguments.append(
            {
                "copies": model.states.tolist(),
                "gains": gains.tolist(),
                "costs": costs.tolist(),
                "guide": list(zip(model.guide.edges[:-1].tolist(), guided.tolist(), strict=True)),
                "jump": -model.jump_cost,
                "follow": model.follow,
                "anchor": _ANCHOR * model.jump_cost,
                "step": model.step,
                "cuts": model.cuts,
            }
        )
    paths = _core.decode_cells(counts, expected, contig_edges.tolist(), arguments)
    return [
        Profile(np.array([*starts, counts.shape[1]]), model.states[states])
        for (starts, states), model in zip(paths, models, strict=True)
    ]
