"""Blocks pooled into the bins on which bias is fitted, and the sample of them on which finer bias is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.genome.axis import Flags, Floats, Ints

# Most bins in a grid: those of a human genome at 20 kb. What is finer has a fit of its own.
_MOST_BINS = 160_000
# Bias finer than the grid is fitted on this many evenly spread stretches,
_STRETCHES = 128
# each of this many blocks.
_STRETCH_BLOCKS = 256


@dataclass(frozen=True)
class Grid:
    """Bin `i` has the blocks from ``bounds[i]`` up to ``bounds[i + 1]``."""

    bounds: Ints

    @classmethod
    def even(cls, blocks: Blocks, read_length: float) -> Self:
        """Return bins that are few enough, and too long to share most of their reads."""
        count = max(-(-len(blocks) // _MOST_BINS), int(np.ceil(2 * read_length / blocks.size)))
        return cls(blocks.groups(count))

    @property
    def first(self) -> Ints:
        return self.bounds[:-1]

    @property
    def is_pooled(self) -> bool:
        return bool(len(self.first) < self.bounds[-1])

    def sums(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self.first), np.float64)

    def means(self, values: Floats, weights: Floats) -> Floats:
        """Return each bin's weighted mean, or 0 if it has no weight."""
        return self.sums(values * weights) / np.maximum(self.sums(weights), 1e-30)

    def paint(self, values: Floats | Flags) -> Floats:
        """Return for each block the value of its bin."""
        return np.repeat(values.astype(np.float32), np.diff(self.bounds))


def sampled_stretches(blocks: Blocks, read_length: float) -> Ints:
    """Return unmasked blocks in stretches all over the genome, a read apart so that they share few reads."""
    step = max(1, round(read_length / blocks.size))
    span = step * _STRETCH_BLOCKS
    starts = np.arange(0, len(blocks), max(span, len(blocks) // _STRETCHES))
    chosen = (starts[:, None] + np.arange(0, span, step)).ravel()
    chosen = chosen[chosen < len(blocks)]
    return np.asarray(chosen[blocks.bias[chosen] > 0])


def window_means(totals: Floats, reach: int, at: Ints | None = None) -> Floats:
    """Return the mean of the values within `reach` of each index, or of those `at`, from `running_total`."""
    count = len(totals) - 1
    if at is not None or count <= 2 * reach:
        at = np.arange(count) if at is None else at
        first, last = np.maximum(at - reach, 0), np.minimum(at + reach + 1, count)
        return np.asarray((totals[last] - totals[first]) / (last - first))
    # Away from the two ends, slices spare the memory of index arrays.
    width, means = 2 * reach + 1, np.empty(count, np.float32)
    np.subtract(totals[width:], totals[:-width], out=means[reach : count - reach], casting="same_kind")
    ends = np.r_[:reach, count - reach : count]
    means[reach : count - reach] /= width
    means[ends] = window_means(totals, reach, ends)
    return means
