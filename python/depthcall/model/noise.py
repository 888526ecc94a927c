"""The variance function: how far the mean of a stretch strays from its level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from depthcall import _core
from depthcall.genome.axis import Floats

CHI2_MEDIAN = 0.455
"""The median of a squared normal deviate."""

# Standard deviations at which a difference counts as resolved.
_RESOLVED = 5


@dataclass(frozen=True)
class Noise:
    """Sampling noise, which averages out over reads, and slow waves, which are a share of the level.

    A stretch's weight is its bases, or its expected reads, counting less where bins are less reliable.

    Attributes
    ----------
    dispersion
        The variance of a long stretch's mean, times its weight, over its level. For the depth of Poisson
        reads it is their length: the factor by which a sum over bases overstates the evidence.
    read_length
        The weight over which bins share their reads.
    stray
        The level of misaligned reads, which give even a lost region some noise.
    shortest, waves
        The relative variance that waves add to a stretch of the `shortest` weight, and at each doubling.
    tail
        Degrees of freedom of the Student t that the means follow.
    """

    dispersion: float
    read_length: float
    stray: float
    shortest: float
    waves: tuple[float, ...]
    tail: float

    @property
    def longest(self) -> float:
        """The weight of the longest stretch whose waves were measured."""
        return self.shortest * 2.0 ** max(len(self.waves) - 1, 0)

    def variance(self, level: ArrayLike, weight: ArrayLike) -> Floats:
        """Return the variance of the mean of a stretch of this `weight` at this `level`."""
        levels, weights = np.broadcast_arrays(np.asarray(level, np.float64), np.asarray(weight, np.float64))
        return _core.noise_variances(self, levels.flatten(), weights.flatten()).reshape(levels.shape)

    def wave(self, weight: ArrayLike) -> Floats:
        """Return the relative variance that waves add to the mean of a stretch of this `weight`."""
        return replace(self, dispersion=0).variance(1, weight)

    def terms(self, weights: Floats) -> dict[str, Floats | float]:
        """Return the fields of `Pieces` that describe the noise of neighbouring stretches."""
        sampling, wave, covariance = _core.noise_terms(self, weights.astype(np.float64)).reshape(-1, 3).T
        return {
            "stray": self.stray,
            "sampling": sampling,
            "wave": wave,
            "covariance": covariance,
            "tail": self.tail,
        }

    def calmed(self, share: float) -> Self:
        """Return the noise with only this share of its waves."""
        return replace(self, waves=tuple(wave * share for wave in self.waves))

    def resolving_length(self, level: Floats, difference: Floats) -> Floats:
        """Return about the least weight over which `difference` stands clear of the noise at `level`."""
        lengths = self.shortest * 2 ** np.arange(0, 12, 0.5)
        is_clear = difference[:, None] ** 2 >= _RESOLVED**2 * self.variance(level[:, None], lengths)
        # Where waves hide the difference at every length, little is gained past the measured ones.
        hidden = max(self.longest, lengths[8])
        return np.asarray(np.where(is_clear.any(axis=1), lengths[is_clear.argmax(axis=1)], hidden))

    def long_run_variance(self, level: Floats, difference: Floats) -> Floats:
        """Return the variance, for a unit of weight, that tempers evidence for `difference` at `level`."""
        length = self.resolving_length(level, difference)
        return self.dispersion * (level + self.stray) + level**2 * self.wave(length) * length
