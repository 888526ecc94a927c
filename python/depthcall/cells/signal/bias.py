"""The bias of each bin that all cells share, shrunk by how well two halves of the cells agree on it."""

from dataclasses import dataclass

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats

# The bias is learnt in bands of length, each this many times wider than the last.
_BAND_RATIO = 7
# The widest band is the first to reach these bases. Anything wider is left to copy number.
_WIDEST_BASES = 20_000_000

BIAS_LIMITS = (0.2, 5.0)
"""A bin beyond these holds a repeat or a gap, and its reads say little of its copy number."""


@dataclass(frozen=True)
class BiasPrior:
    """For each band of length, the variance of the shared bias and the dispersion of the cells' own noise.

    A tally is 2 × bins: the reads of some cells, and those expected from their curves and copy numbers.
    """

    widths: list[int]
    bands: list[list[float]]

    @classmethod
    def from_halves(cls, first: Floats, second: Floats, bin_size: float) -> "BiasPrior":
        """Learn it from the tallies of two sets of cells. What they agree on is bias, the rest noise."""
        widths = [1, _BAND_RATIO]
        while widths[-1] * bin_size < _WIDEST_BASES and widths[-1] < first.shape[1]:
            widths.append(widths[-1] * _BAND_RATIO)
        return cls(widths, _core.bias_priors(_doubles(first), _doubles(second), widths))

    def shrunk(self, tally: Floats) -> Floats:
        """Return the bias that `tally` shows, with each band shrunk by its share of noise."""
        bias = _core.shrunk_bias(_doubles(tally), self.widths, self.bands)
        return np.clip(bias, *BIAS_LIMITS, out=bias)


def _doubles(tally: Floats) -> Floats:
    return np.ascontiguousarray(tally, np.float64)
