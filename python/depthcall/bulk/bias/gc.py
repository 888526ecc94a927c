"""Bias that GC explains, and the regression that it shares with a control."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.bulk.signal.noise import Noise
from depthcall.genome.axis import Floats, Ints, base_of, contig_of
from depthcall.genome.sequence import GC_BLOCK
from depthcall.model.gc import GcBasis, newton_step

# Short reads feel the GC of their fragment, which is about this long at most.
_FRAGMENT = 1000
# Depth also follows the GC of whole isochores, through replication timing and extraction.
_ISOCHORE = 100_000
_CURVE_POINTS = 1024


class GcBias:
    """The GC around each block, and the curves that it fits to the depth."""

    def __init__(self, blocks: Blocks, regions: CallableRegions) -> None:
        self._totals = running_total(_block_gc(blocks, regions))
        self._reach: int | None = None

    def corrected(self, blocks: Blocks, noise: Noise, groups: Ints) -> Blocks:
        """Return the blocks with the bias of the GC that their reads feel. The first call finds its scale.

        `groups` labels the blocks of `Blocks.sample` that have one level, which the fit leaves free.
        """
        if self._reach is None:
            widest = max(_FRAGMENT, 2 * noise.read_length) / blocks.size
            reaches = [reach for reach in (0, 1, 2, 4, 8, 16, 32) if reach <= widest / 2][-4:]
            self._reach = min(reaches, key=lambda reach: self._fit(blocks, noise, groups, reach)[1])
        return self._apply(blocks, noise, groups, self._reach)

    def corrected_widely(self, blocks: Blocks, noise: Noise, groups: Ints) -> Blocks:
        """Return the blocks with the bias of their isochore's GC too, if there are many isochores."""
        reach = _ISOCHORE // (2 * blocks.size)
        return self._apply(blocks, noise, groups, reach) if 0 < 200 * reach < len(blocks) else blocks

    def _fit(self, blocks: Blocks, noise: Noise, groups: Ints, reach: int) -> tuple[Floats, float]:
        gc = moving_mean(self._totals, reach, blocks.sample())
        basis = GcBasis.spanning(gc)
        terms = basis.terms(gc)
        coefficients, misfit = fit_log_bias(blocks, noise, groups, terms, basis.precisions)
        curve = np.exp(coefficients @ basis.terms(np.linspace(0, 1, _CURVE_POINTS)))
        return curve / np.exp(coefficients @ terms).mean(), misfit

    def _apply(self, blocks: Blocks, noise: Noise, groups: Ints, reach: int) -> Blocks:
        curve = self._fit(blocks, noise, groups, reach)[0].astype(np.float32)
        point = (moving_mean(self._totals, reach) * (_CURVE_POINTS - 1) + 0.5).astype(np.int16)
        return replace(blocks, bias=blocks.bias * curve[point])


def moving_mean(totals: Floats, reach: int, at: Ints | None = None) -> Floats:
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
    means[ends] = moving_mean(totals, reach, ends)
    return means


def fit_log_bias(
    blocks: Blocks, noise: Noise, groups: Ints, terms: Floats, precisions: NDArray[np.float64]
) -> tuple[Floats, float]:
    """Regress the log of the sampled blocks' depth on `terms` × blocks, with a free level for each group.

    Return the coefficients, and a measure of what stays unexplained.
    """
    sample = blocks.sample()
    weight = blocks.weight[sample].astype(np.float64)
    depth = blocks.depth[sample] / np.maximum(blocks.bias[sample], 1e-9)
    # Sampled blocks that share their reads are not separate evidence.
    overlap = max(1, noise.read_length * len(sample) / (len(blocks) * blocks.size))
    coefficients, misfit = np.zeros(len(terms)), 0.0

    def group_mean(values: Floats, weights: Floats) -> Floats:
        return (np.bincount(groups, weights * values) / np.maximum(np.bincount(groups, weights), 1e-30))[
            groups
        ]

    for _ in range(2):
        factor = np.exp(coefficients @ terms)
        expected = factor * group_mean(depth / factor, weight * factor)
        variance = noise.variance(expected, float(blocks.size)) * blocks.size / np.maximum(weight, 1e-9)
        deviation = np.clip((depth - expected) / np.sqrt(variance), -4, 4)
        # Lost regions hold only stray reads, which follow no curve.
        signal = expected / np.sqrt(variance) * (expected > 4 * noise.stray)
        centred = np.array([(term - group_mean(term, signal**2)) * signal for term in terms])
        gradient, information = centred @ deviation / overlap, centred @ centred.T / overlap
        previous, coefficients = coefficients, newton_step(coefficients, gradient, information, precisions)
        misfit = float(np.square(deviation - (coefficients - previous) @ centred).sum())
    return coefficients, misfit


def _block_gc(blocks: Blocks, regions: CallableRegions) -> Floats:
    """Contigs that the reference lacks get the mean, and so no correction."""
    assert regions.genome is not None
    gc = np.full(len(blocks), np.nan, np.float32)
    names = regions.axis.names.gather(contig_of(blocks.start[blocks.runs[:-1]]))
    for name, first, last in zip(names, blocks.runs[:-1].tolist(), blocks.runs[1:].tolist(), strict=True):
        if name in regions.genome_names:
            # The last count may be of only a few bases, so it is left out.
            counts = regions.genome.gc(regions.genome_names[name])[:-1]
            totals = np.zeros(len(counts) + 1, np.uint32)
            np.cumsum(counts, dtype=np.uint32, out=totals[1:])
            low = np.minimum((base_of(blocks.start[first:last]) + GC_BLOCK // 2) // GC_BLOCK, len(counts) - 1)
            high = np.clip(
                (base_of(blocks.end[first:last]) + GC_BLOCK // 2) // GC_BLOCK, low + 1, len(counts)
            )
            if len(counts):
                gc[first:last] = (totals[high] - totals[low]) / ((high - low) * GC_BLOCK)
    is_known = (blocks.bias > 0) & ~np.isnan(gc)
    return np.where(is_known, gc, gc[is_known].mean() if is_known.any() else 0)
