"""The bias of each bin that all cells share, shrunk by how well two halves of the cells agree on it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from depthcall.cells.arrays import Floats, moving_sums, running

# The bias is learnt in bands of length, each this many times wider than the last.
_BAND_RATIO = 7
# The widest band is the first to reach these bases. Anything wider is left to copy number.
_WIDEST_BASES = 20_000_000
# Standard deviations of noise beyond which a bias is no ordinary one, and is hardly shrunk.
_OUTLIER_DEVIATIONS = 3.5

BIAS_LIMITS = (0.2, 5.0)
"""A bin beyond these holds a repeat or a gap, and its reads say little of its copy number."""


@dataclass(frozen=True)
class BiasPrior:
    """For each band of length, the variance of the shared bias and the dispersion of the cells' own noise.

    A tally is 2 × bins: the reads of some cells, and those expected from their curves and copy numbers.
    """

    widths: list[int]
    variances: list[float]
    dispersions: list[float]

    @classmethod
    def from_halves(cls, first: Floats, second: Floats, bin_size: float) -> "BiasPrior":
        """Learn it from the tallies of two sets of cells. What they agree on is bias, the rest noise."""
        widths = [1, _BAND_RATIO]
        while widths[-1] * bin_size < _WIDEST_BASES and widths[-1] < first.shape[1]:
            widths.append(widths[-1] * _BAND_RATIO)
        variances, dispersions = [], []
        for (a, noise_a), (b, noise_b) in zip(_bands(first, widths), _bands(second, widths), strict=True):
            variances.append(max(0.0, (_robust_variance(a + b) - _robust_variance(a - b)) / 4))
            dispersions.append(max(1.0, _robust_variance((a - b) / np.sqrt(noise_a + noise_b))))
        return cls(widths, variances, dispersions)

    def shrunk(self, tally: Floats) -> Floats:
        """Return the bias that `tally` shows, with each band shrunk by its share of noise."""
        bias = np.ones(tally.shape[1])
        bands = zip(_bands(tally, self.widths), self.variances, self.dispersions, strict=True)
        for (values, poisson), variance, dispersion in bands:
            noise = dispersion * poisson
            # Bias has heavy tails, so a value that noise cannot explain shows a variance of its own.
            own = np.maximum(values * values - _OUTLIER_DEVIATIONS**2 * noise, variance)
            bias += values * own / (own + noise)
        return np.clip(bias, *BIAS_LIMITS)


def _bands(tally: Floats, widths: list[int]) -> list[tuple[Floats, Floats]]:
    """Return observed over expected, split by length: each band's values, and their Poisson variance."""
    smooth, (observed, expected) = [], map(running, tally)
    for width in widths:
        # One read of padding makes the ratio 1 where nothing is expected.
        variance = 1 / (moving_sums(expected, width) + 1)
        smooth.append(((moving_sums(observed, width) + 1) * variance, variance))
    return [(fine[0] - wide[0], np.maximum(fine[1] - wide[1], 1e-12)) for fine, wide in pairwise(smooth)]


def _robust_variance(values: Floats) -> float:
    """Return the mean square, without the largest 2%, scaled to suit a normal distribution."""
    squares = values**2
    kept = max(1, int(0.98 * len(squares)))
    return float(np.partition(squares, kept - 1)[:kept].mean() / 0.874)
