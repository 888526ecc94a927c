"""The bias of each bin that all cells share, and the bins that are too odd to use."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from depthcall.cells.arrays import Flags, Floats, moving_sums
from depthcall.cells.layout import SMALL_BIN, Layout

# The bias is learnt in bands of scale, each this many times wider than the last.
_BAND_RATIO = 7
# The widest band is the first to reach this. Anything wider is left to copy number.
_WIDEST_BASES = 20_000_000
_BIAS_LIMITS = (0.2, 5.0)
# An outlier is off by this factor, and by this many standard deviations of noise and ordinary bias.
_OUTLIER_FACTOR, _OUTLIER_Z = 1.8, 4.5


@dataclass(frozen=True, eq=False)
class Tally:
    """Reads in each bin over some cells, and those expected from their curves and copy numbers."""

    observed: Floats
    expected: Floats

    @classmethod
    def empty(cls, bins: int) -> "Tally":
        return cls(np.zeros(bins), np.zeros(bins))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.observed + other.observed, self.expected + other.expected)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.observed - other.observed, self.expected - other.expected)

    def bands(self, widths: list[int]) -> list[tuple[Floats, Floats]]:
        """Return observed over expected, split by scale: each band's values, and their Poisson variance."""
        smooth = []
        for width in widths:
            # One read of padding makes the ratio 1 where nothing is expected.
            precision = moving_sums(self.expected, width) + 1
            smooth.append(((moving_sums(self.observed, width) + 1) / precision, 1 / precision))
        return [(fine[0] - wide[0], np.maximum(fine[1] - wide[1], 1e-12)) for fine, wide in pairwise(smooth)]


@dataclass(frozen=True)
class BiasPrior:
    """For each band of scale, the variance of the shared bias and the dispersion of the cells' own noise."""

    widths: list[int]
    variances: list[float]
    dispersions: list[float]

    @classmethod
    def from_halves(cls, first: Tally, second: Tally, layout: Layout) -> "BiasPrior":
        """Learn it from two sets of cells. What they agree on is bias, and the rest is noise."""
        widths = [1, _BAND_RATIO]
        while widths[-1] * layout.bin_size < _WIDEST_BASES and widths[-1] < len(layout):
            widths.append(widths[-1] * _BAND_RATIO)
        variances, dispersions = [], []
        for (a, noise_a), (b, noise_b) in zip(first.bands(widths), second.bands(widths), strict=True):
            variances.append(max(0.0, (_robust_variance(a + b) - _robust_variance(a - b)) / 4))
            dispersions.append(max(1.0, _robust_variance((a - b) / np.sqrt(noise_a + noise_b))))
        return cls(widths, variances, dispersions)

    def shrunk(self, tally: Tally) -> Floats:
        """Return the bias that `tally` shows, with each band shrunk by its share of noise."""
        bias = np.ones_like(tally.observed)
        bands = zip(tally.bands(self.widths), self.variances, self.dispersions, strict=True)
        for (values, noise), variance, dispersion in bands:
            bias += values * variance / (variance + dispersion * noise)
        return np.clip(bias, *_BIAS_LIMITS)

    def outliers(self, tally: Tally, layout: Layout) -> Flags:
        """Return the bins far from the median of their neighbours, in runs too short for an event."""
        reach = min(4, layout.bins_in(SMALL_BIN))
        if layout.bin_size >= SMALL_BIN or len(layout) < 4 * reach:
            return np.zeros(len(layout), bool)
        expected = tally.expected * tally.observed.sum() / tally.expected.sum()
        ratio = (tally.observed + 1) / (expected + 1)
        around = np.median(sliding_window_view(np.pad(ratio, reach, mode="reflect"), 2 * reach + 1), axis=1)
        noise = self.dispersions[0] / (around * (expected + 1))
        # The square root makes Poisson noise the same on both sides.
        z = 2 * (np.sqrt(ratio / around) - 1) / np.sqrt(noise + self.variances[0])
        return np.asarray(
            (np.abs(np.log(ratio / around)) > np.log(_OUTLIER_FACTOR)) & (np.abs(z) > _OUTLIER_Z)
        )


def _robust_variance(values: Floats) -> float:
    """Return the mean square, without the largest 2%, scaled to suit a normal distribution."""
    squares = values**2
    kept = max(1, int(0.98 * len(squares)))
    return float(np.partition(squares, kept - 1)[:kept].mean() / 0.874)
