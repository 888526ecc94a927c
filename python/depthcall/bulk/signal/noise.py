"""How far the mean depth of a stretch strays from its level, by the level and the stretch's length."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.first_pass import FirstPass
from depthcall.genome.axis import Floats, Ints

# Misaligned reads give even a lost region some noise: that of this share of the typical depth.
_STRAY_SHARE = 0.05
# No real library is more even than this over long stretches, whatever a short sample suggests.
_LEAST_WAVE = 0.01
# The relative variance of a window of noiseless depth, which keeps every score finite.
_LEAST_DISPERSION = 1e-5
_FEWEST_WINDOWS = 12
# Waves longer than a window add to its variance, but not to its difference from the next: up to this factor.
_LONGER_WAVES = 3
# A squared normal deviate has this median, and this mean when cut off at three standard deviations.
_CHI2_MEDIAN, _CHI2_CUT, _CHI2_CUT_MEAN = 0.455, 9, 0.973


@dataclass(frozen=True)
class Noise:
    """Sampling noise, which averages out over reads, and slow waves, which are a share of the level.

    Attributes
    ----------
    dispersion
        The variance of a long stretch's mean, times its length, over its level. For Poisson reads it is
        their length: the factor by which a sum over bases overstates the evidence.
    stray
        The depth added to a level before its sampling noise is taken.
    lengths, waves
        The relative variance that waves add to the mean of a stretch of each length.
    """

    dispersion: float
    read_length: float
    stray: float
    lengths: Floats
    waves: Floats

    def wave(self, length: ArrayLike) -> Floats:
        measured = np.interp(np.log(np.maximum(length, 1)), np.log(self.lengths), self.waves)
        return np.maximum(measured, _LEAST_WAVE**2)

    def calmed(self, share: float) -> Self:
        """Return the noise with only this share of its waves."""
        return replace(self, waves=self.waves * share)

    def variance(self, level: Floats | float, length: Floats | float) -> Floats:
        """Return the variance of the mean of `length` bases at `level`."""
        # A stretch shorter than a read still sees all the reads that cross it.
        span = (length**1.5 + self.read_length**1.5) ** (2 / 3) + 1e-9
        return np.asarray(self.dispersion * (level + self.stray) / span + level**2 * self.wave(length))

    def resolving_length(self, level: Floats, difference: Floats) -> Floats:
        """Return about the shortest length over which `difference` is 5 standard deviations at `level`."""
        lengths = self.lengths[0] * 2 ** np.arange(0, 12, 0.5)
        is_clear = difference[:, None] ** 2 >= 25 * self.variance(level[:, None], lengths)
        # Where waves hide the difference at every length, little is gained past the measured ones.
        hidden = max(self.lengths[-1], lengths[8])
        return np.asarray(np.where(is_clear.any(axis=1), lengths[is_clear.argmax(axis=1)], hidden))

    def long_run_variance(self, level: Floats, difference: Floats) -> Floats:
        """Return the variance for each base that tempers the evidence for `difference` at `level`."""
        length = self.resolving_length(level, difference)
        return self.dispersion * (level + self.stray) + level**2 * self.wave(length) * length


def rough_noise(blocks: Blocks, first_pass: FirstPass) -> Noise:
    """Measure the noise before any level is known, from the differences between neighbouring windows."""
    typical, read_length = first_pass.depth, first_pass.read_length
    count = _window_blocks(blocks, read_length)
    dispersion = _dispersion(blocks, count, first_pass)
    lengths = np.array([count, 4 * count], float) * blocks.size
    excess = 0.0
    if len(blocks) >= 8 * count * _FEWEST_WINDOWS:
        # More than doubling is the work of edges, in a genome that is full of them.
        excess = min(max(_neighbour_dispersion(blocks, 4 * count, typical) - dispersion, 0), dispersion)
    waves = np.array([0, excess / (lengths[1] * typical)])
    return Noise(dispersion, read_length, _STRAY_SHARE * typical, lengths, waves)


def residual_noise(blocks: Blocks, levels: Floats, first_pass: FirstPass) -> Noise:
    """Measure the noise at every length, from how the blocks stray from their `levels`."""
    typical, read_length = first_pass.depth, first_pass.read_length
    stray = _STRAY_SHARE * typical
    expected = running_total(blocks.weight * levels)
    count = _window_blocks(blocks, read_length)
    dispersion = _dispersion(blocks, count, first_pass)
    lengths, waves, most = [count * blocks.size], [0.0], np.inf
    while (count := 2 * count) * _FEWEST_WINDOWS <= len(blocks):
        first = _window_starts(blocks, count)
        mean, weight = blocks.means(first, first + count)
        level = (expected[first + count] - expected[first]) / np.maximum(weight, 1e-9)
        is_used = level > 4 * stray
        if not is_used.any():
            break
        mean, weight, level = mean[is_used], weight[is_used], level[is_used]
        total = _mean_square((mean - level) ** 2 * weight / (level + stray))
        # Subclones and a wrong scale stray too, but only waves also differ from window to window.
        if 2 * count * _FEWEST_WINDOWS <= len(blocks):
            local = _neighbour_dispersion(blocks, count, typical) * (1 + 3 * np.sqrt(count / len(blocks)))
            most = _LONGER_WAVES * max(local - dispersion, 0) / (count * blocks.size * typical)
        lengths.append(count * blocks.size)
        waves.append(min(max(total - dispersion, 0) / float(np.median(weight * level)), most))
    return Noise(dispersion, read_length, stray, np.array(lengths, float), np.array(waves))


def _neighbour_dispersion(blocks: Blocks, count: int, typical: float) -> float:
    """Return the dispersion that the differences between neighbouring windows of `count` blocks imply."""
    first = _window_starts(blocks, 2 * count)
    left, left_weight = blocks.means(first, first + count)
    right, right_weight = blocks.means(first + count, first + 2 * count)
    stray = _STRAY_SHARE * typical
    is_used = (left + right > 4 * stray) & (left_weight > 0) & (right_weight > 0)
    weight = left_weight * right_weight / np.maximum(left_weight + right_weight, 1e-9)
    return _mean_square(((left - right) ** 2 * weight / ((left + right) / 2 + stray))[is_used])


def _window_blocks(blocks: Blocks, read_length: float) -> int:
    return max(1, int(np.ceil(2 * read_length / blocks.size)))


def _dispersion(blocks: Blocks, count: int, first_pass: FirstPass) -> float:
    length = count * blocks.size
    # Neighbouring windows share the reads that cross their border, which hides this much of the noise.
    measured = _neighbour_dispersion(blocks, count, first_pass.depth) / (
        1 - first_pass.read_length / (2 * length)
    )
    # A few windows may look calmer than reads can be. Bins may be in any unit, so they have no such bound.
    poisson = first_pass.read_length if first_pass.roughness > 0 else 0
    return max(measured, poisson, _LEAST_DISPERSION * first_pass.depth * length)


def _window_starts(blocks: Blocks, count: int) -> Ints:
    first = blocks.sample()
    first = first[:: 1 + min(count * len(first) // (4 * len(blocks)), len(first) // 1000)]
    return first[first + count <= blocks.runs[blocks.run_of(first) + 1]]


def _mean_square(squares: Floats) -> float:
    """The mean of squared deviates, without the outliers that edges and spikes make."""
    if len(squares) == 0:
        return 0.0
    estimate = float(np.median(squares)) / _CHI2_MEDIAN
    for _ in range(3):
        estimate = float(squares[squares <= _CHI2_CUT * estimate].mean()) / _CHI2_CUT_MEAN
    return estimate
