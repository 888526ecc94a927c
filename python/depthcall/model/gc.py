"""The GC curve: its logarithm is a parabola that bends further only where the reads demand it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# In standard deviations of GC. More lie above the mean, where genomes have their long tail.
_KNOTS = (-1.0, 1.0, 2.0, 3.0)
# Prior standard deviations. The parabola is nearly free, and each bend has to earn its place.
_PRIOR_SPREADS = (1.0, 0.3, *[0.03] * len(_KNOTS))
# The curve is flat beyond the rarest GC values, which cannot pin it down.
_TAIL = 0.001
_LEAST_SPREAD = 1e-4


@dataclass(frozen=True)
class GcBasis:
    """The terms of a quadratic spline, scaled to the GC values of one genome."""

    centre: float
    spread: float
    low: float
    high: float

    @classmethod
    def spanning(cls, gc: ArrayLike) -> "GcBasis":
        """Return the basis for these GC fractions. If they do not vary, every term is 0."""
        values = np.asarray(gc, np.float64)
        low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
        spread = float(values.std())
        return cls(float(values.mean()), spread if spread > _LEAST_SPREAD else np.inf, low, high)

    def terms(self, gc: ArrayLike) -> NDArray[np.float32]:
        """Return terms × values. The curve is ``exp(coefficients @ terms)``."""
        return np.stack(self.rows(gc))

    def rows(self, gc: ArrayLike) -> list[NDArray[np.float32]]:
        """Return the rows of `terms`."""
        z = ((np.clip(gc, self.low, self.high) - self.centre) / self.spread).astype(np.float32)
        bends = [np.maximum(z - knot if knot > 0 else knot - z, 0) ** 2 for knot in _KNOTS]
        return [z, z * z, *bends]

    @property
    def precisions(self) -> NDArray[np.float64]:
        """One over the prior variance of each coefficient."""
        return np.asarray(np.power(_PRIOR_SPREADS, -2.0))
