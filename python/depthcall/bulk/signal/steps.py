"""Steps in the depth, and what they say about a change of copy number.

Depth is correlated, but its changes are nearly independent, as each read starts and ends once. At a junction
the reads of each changed copy stop at one base, which chance almost never makes them do.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from depthcall import _core
from depthcall.bulk.segmentation.levels import Sites
from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.first_pass import FirstPass
from depthcall.genome.axis import Floats, Ints, Stretches

# Reads longer than this have indels worth bridging, and ends so rare that a wide cell adds little noise.
_LONG_READ = 2000
_LONG_READ_CELL = 16
_STEP_DEVIATIONS = 3.5
# Reads align past a junction as far as its two sides agree, which is seldom more bases than this.
_MICROHOMOLOGY = 10
# The share of a change in level that its step shows. Aligners clip only reads with sequence on both sides.
_SPLIT_SHARE = 0.95
# How much that share varies between junctions.
_SPLIT_SPREAD = 0.2
# At this share of junctions any part of the reads is clipped, as the rest align on with mismatches.
_PARTIAL_SHARE = 0.2
# The bases for each breakpoint, before a first call has counted them. Half are taken to have split reads.
_BASES_PER_BREAKPOINT = 1e6
# Breakpoints added to that count, so that a flat sample may still have one.
_PRIOR_BREAKPOINTS = 2
# Sizes within this ratio count as alike.
_ALIKE = 1.15


def _no_values() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Steps:
    """Sudden changes of depth, in the order of the axis.

    Attributes
    ----------
    position, size
        The first base at the new depth, and the new depth less the old.
    spread
        How far from its position a step's junction may be.
    """

    position: Ints = field(default_factory=_no_values)
    size: Ints = field(default_factory=_no_values)
    spread: int = 0


def find_steps(track: _core.Track, first_pass: FirstPass) -> tuple[Steps, Stretches]:
    """Return the steps that last, and the spikes: large steps that are undone within the minimum length."""
    cell = _LONG_READ_CELL if first_pass.read_length >= _LONG_READ else 1
    # Long reads' roughness is that of their indels, which cells bridge. Their ends are all that is left.
    roughness = 2 * cell / first_pass.read_length if cell > 1 else first_pass.roughness
    position, size = _core.find_steps(track, cell, _STEP_DEVIATIONS**2 * 2 * roughness)
    is_lasting = np.ones(len(size), bool)
    spikes = Stretches(_no_values(), _no_values())
    for distance in (1, 2, 3):
        first, second = size[:-distance], size[distance:]
        is_undone = (
            (position[distance:] - position[:-distance] < first_pass.min_length)
            & (2 * np.abs(first + second) <= np.maximum(np.abs(first), np.abs(second)))
            & is_lasting[:-distance]
            & is_lasting[distance:]
        )
        is_spike = is_undone & (np.minimum(np.abs(first), np.abs(second)) > first_pass.depth / 2)
        # Short reads make so many small steps by chance that one would often undo a true one.
        is_undone = is_undone if cell > 1 else is_spike
        is_lasting[:-distance] &= ~is_undone
        is_lasting[distance:] &= ~is_undone
        spikes |= Stretches.merged(position[:-distance][is_spike], position[distance:][is_spike])
    return Steps(position[is_lasting], size[is_lasting], max(cell, _MICROHOMOLOGY)), spikes


@dataclass(frozen=True)
class BreakpointPrior:
    """The odds of a breakpoint, at a step and elsewhere.

    Attributes
    ----------
    bases
        The callable bases.
    sharp, blurred
        The expected number of breakpoints with a step, and without.
    chance_sizes
        The sorted absolute sizes of the steps that no breakpoint explains.
    """

    bases: int
    sharp: float
    blurred: float
    chance_sizes: Ints

    @classmethod
    def initial(cls, steps: Steps, bases: int) -> Self:
        breakpoints = max(bases / _BASES_PER_BREAKPOINT, _PRIOR_BREAKPOINTS)
        return cls(bases, breakpoints / 2, breakpoints / 2, np.sort(np.abs(steps.size)))

    def learnt(self, steps: Steps, breakpoint_steps: Ints) -> Self:
        """Return the prior that a first call implies, given each breakpoint's step or -1."""
        used = breakpoint_steps[breakpoint_steps >= 0]
        return replace(
            self,
            sharp=len(used) + _PRIOR_BREAKPOINTS / 2,
            blurred=len(breakpoint_steps) - len(used) + _PRIOR_BREAKPOINTS / 2,
            chance_sizes=np.sort(np.abs(np.delete(steps.size, used))),
        )

    def without_step(self, width: Floats | float) -> Floats:
        """Return the log-odds of a given change somewhere in `width` bases."""
        return np.asarray(
            np.log(np.minimum(_core.ONE_COPY_SHARE * self.blurred * np.asarray(width) / self.bases, 0.1))
        )

    def at_step(self, size: Ints, change: Floats) -> Floats:
        """Return the log-odds that a step of `size` is a breakpoint with this `change` of level."""
        expected, height = _SPLIT_SHARE * np.abs(change) + 1e-9, np.maximum(np.abs(size), 1)
        # The root of a Poisson count is normal, with a variance of 1/4.
        variance = (1 + _SPLIT_SPREAD**2 * expected) / 4
        log_density = -((np.sqrt(height) - np.sqrt(expected)) ** 2) / (2 * variance)
        log_density -= np.log(8 * np.pi * variance * height) / 2
        partial = np.where(height < expected, np.log(_PARTIAL_SHARE / expected), -np.inf)
        log_density = np.logaddexp(np.log1p(-_PARTIAL_SHARE) + log_density, partial)
        low, high = np.ceil(height / _ALIKE), np.floor(height * _ALIKE)
        alike = np.searchsorted(self.chance_sizes, high, "right") - np.searchsorted(self.chance_sizes, low)
        by_chance = (alike + 1) / (2 * (high - low + 1))
        odds = np.log(_core.ONE_COPY_SHARE * self.sharp / by_chance) + log_density
        return np.where(size * change > 0, odds, -np.inf)

    def sites(self, steps: Steps, blocks: Blocks, levels: Floats, ordinary: float) -> Sites:
        """Return the network's sites: the largest step at each border between blocks."""
        block = np.searchsorted(blocks.start, steps.position - blocks.size // 2)
        order = np.lexsort((-np.abs(steps.size), block))
        block, first = np.unique(block[order], return_index=True)
        size = steps.size[order[first]]
        # Large sizes are rounded to within a few percent, which bounds the number of kinds.
        rounded = np.sign(size) * np.rint(np.exp(np.rint(16 * np.log(np.abs(size))) / 16)).astype(np.int64)
        sizes, kind = np.unique(rounded, return_inverse=True)
        odds = self.at_step(sizes[:, None, None], levels[None, :] - levels[:, None])
        is_useful = (odds.max(axis=(1, 2), initial=-np.inf) > ordinary - 1)[kind]
        return block[is_useful], kind[is_useful].astype(np.uint32), np.logaddexp(odds, ordinary)
