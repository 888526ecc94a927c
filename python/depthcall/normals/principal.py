"""Principal components of normals × bins, and each normal's prediction from the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from depthcall.genome.axis import Flags, Floats

# Normals for each component. With fewer, components are single normals' noise.
_NORMALS_EACH = 3
# Least share of a component's variance that is taken for signal, so that a sample may still show it.
_LEAST_SIGNAL = 0.05
# Times the noise that a component must reach, in the median bin, to be a batch. A variant touches few bins.
_BATCH_STRENGTH = 3.0


@dataclass(frozen=True)
class Principal:
    """The first components of a pattern.

    Attributes
    ----------
    noise
        Each normal's standard deviation, up to a factor.
    vectors
        Normals × components.
    signal
        The share of each component's variance that is not noise.
    is_batch
        Whether it moves most bins by far more than noise does.
    """

    noise: Floats
    vectors: Floats
    signal: Floats
    is_batch: Flags

    @classmethod
    def of(cls, pattern: Floats, noise: Floats, most: int) -> Self:
        count, centring = min(most, len(noise) // _NORMALS_EACH), _centring(noise)
        if count == 0:
            return cls(noise, np.empty((len(noise), 0)), np.empty(0), np.empty(0, bool))
        scaled = pattern / noise[:, None].astype(np.float32)
        # No bin may count for much more than the typical one.
        size = np.einsum("nb,nb->b", scaled, scaled) / len(scaled)
        scaled /= np.sqrt(size + np.median(size) + 1e-30)
        values, vectors = np.linalg.eigh(centring @ (scaled @ scaled.T) @ centring)
        floor = max(values[1 : len(values) - count].mean(), 1e-30)
        values, vectors = np.maximum(values[::-1][:count], floor), centring @ vectors[:, ::-1]
        some = scaled[:, :: 1 + scaled.shape[1] // 4000]
        strength = np.median(np.square(vectors[:, :-1].T @ some), axis=1)
        is_batch = strength[:count] > _BATCH_STRENGTH * np.median(strength)
        return cls(noise, vectors[:, :count], 1 - floor / values, is_batch)

    def batches(self) -> Self:
        """Return only the components that are batches."""
        kept = self.is_batch
        return type(self)(self.noise, self.vectors[:, kept], self.signal[kept], kept[kept])

    def components(self, pattern: Floats) -> Floats:
        """Return components × bins, each at one standard deviation of the normals."""
        size = np.median(self.noise) * np.sqrt(np.maximum(self.signal, _LEAST_SIGNAL) / len(self.noise))
        return np.asarray((self.vectors.T / self.noise * size[:, None]).astype(np.float32) @ pattern)

    def predicted(self, pattern: Floats) -> Floats:
        """Return each normal's row as the mean and the components of the others predict it."""
        if len(self.noise) < 2:
            return np.zeros_like(pattern)
        precision = _centring(self.noise) - (self.vectors * self.signal) @ self.vectors.T
        residual = (
            precision / np.maximum(precision.diagonal(), 1e-9)[:, None] * self.noise[:, None] / self.noise
        )
        return np.asarray((np.eye(len(self.noise)) - residual).astype(np.float32) @ pattern)


def _centring(noise: Floats) -> Floats:
    """The projection that removes the weighted mean from rows that were divided by their `noise`."""
    level = (1 / noise) / np.linalg.norm(1 / noise)
    return np.asarray(np.eye(len(noise)) - np.outer(level, level))
