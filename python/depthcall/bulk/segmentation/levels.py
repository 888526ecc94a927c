"""Paths through a list of depth levels, found on blocks by the layered network."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthcall import _core
from depthcall.bulk.signal.blocks import Blocks
from depthcall.genome.axis import Floats, Ints
from depthcall.model.noise import Noise

Sites = tuple[Ints, NDArray[np.uint32], NDArray[np.float64]]
"""The blocks that start with a step, each step's kind, and log-priors as kinds × left × entered."""

_NO_SITES: Sites = (np.empty(0, np.int64), np.empty(0, np.uint32), np.empty((0, 0, 0)))

# Levels, as multiples of the typical depth, that are 6% apart near it. Means are measured afterwards, so
# the grid only has to notice a change.
_FREE_LEVELS = np.append((np.arange(0, 52, 1) / 32) ** 2, 2.54 * 1.25 ** (np.arange(1, 13) ** 1.3))
# A false breakpoint costs little here, as both sides keep their level; a missed one blends two levels.
_FREE_PRIOR = -7.0


class Walk(NamedTuple):
    """The settings of a search: the shortest segment in positions, a jump's log-prior, and the method."""

    min_length: int
    prior: float
    is_scan: bool = False


@dataclass(frozen=True)
class Path:
    """Segments of blocks: segment `i` spans the blocks from ``bounds[i]`` up to ``bounds[i + 1]``."""

    bounds: Ints
    state: Ints

    def paint(self, values: Floats) -> Floats:
        """Return for each block the value of its segment."""
        return np.repeat(values.astype(np.float32), np.diff(self.bounds))

    def means(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Return each segment's mean corrected depth, and its weight."""
        return blocks.means(self.bounds[:-1], self.bounds[1:])


def level_path(blocks: Blocks, levels: Floats, noise: Noise, walk: Walk, sites: Sites = _NO_SITES) -> Path:
    """Return the best path through the rising `levels`."""
    lines = score_lines(levels, noise.long_run_variance(levels[1:], np.diff(levels)), noise)
    return _walk(blocks.corrected, blocks.weight, blocks.runs, lines, walk, sites)


def free_path(blocks: Blocks, noise: Noise, typical: float, min_length: int) -> Path:
    """Return segments of even depth, with no regard to copy numbers."""
    count = max(1, round(max(min_length, noise.read_length / 2) / blocks.size))
    bounds = blocks.groups(count)
    levels = typical * _FREE_LEVELS
    length = noise.longest
    variance = noise.dispersion * (levels + noise.stray) + levels**2 * noise.wave(length) * length
    depth, weight = blocks.means(bounds[:-1], bounds[1:])
    lines = score_lines(levels, variance[1:], noise)
    path = _walk(depth, weight, np.searchsorted(bounds, blocks.runs), lines, Walk(1, _FREE_PRIOR), _NO_SITES)
    return Path(bounds[path.bounds], path.state)


def dividing_depth(lower: Floats, higher: Floats, noise: Noise) -> Floats:
    """Return the depth that fits both levels equally. It is nearer the lower, whose noise is less."""
    return np.asarray(((np.sqrt(lower + noise.stray) + np.sqrt(higher + noise.stray)) / 2) ** 2 - noise.stray)


def score_lines(levels: Floats, variance: Floats, noise: Noise) -> Floats:
    """Return each level's slope and offset, such that a base scores ``depth × slope − offset``.

    This is the quasi-likelihood, for the given long-run `variance` at the upper of each two levels.
    """
    divide = dividing_depth(levels[:-1], levels[1:], noise)
    rise = np.diff(levels) / (variance * (divide + noise.stray) / (levels[1:] + noise.stray))
    return np.cumsum(np.vstack([[0, 0], np.column_stack([rise, rise * divide])]), axis=0)


def _walk(depth: Floats, weight: Floats, runs: Ints, lines: Floats, walk: Walk, sites: Sites) -> Path:
    values = depth.astype(np.float32, copy=False), weight.astype(np.float32, copy=False)
    stretches = np.column_stack([runs[:-1], runs[1:]]).tolist()
    first, state = _core.walk_levels(values, stretches, lines.tolist(), sites, walk)
    return Path(np.append(first, len(depth)), state)
