"""Measures the variance function on blocks."""

from dataclasses import replace

import numpy as np

from depthcall import _core
from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.first_pass import FirstPass
from depthcall.genome.axis import Floats
from depthcall.model.noise import Noise

# Misaligned reads give even a lost region some noise: that of this share of the typical depth.
_STRAY_SHARE = 0.05
# The relative variance of a window of noiseless depth, which keeps every score finite.
_LEAST_DISPERSION = 1e-5
# Doublings of the shortest window that few breakpoints fall in, so that they need no first call.
_SHORT_DOUBLINGS = 2


def rough_noise(blocks: Blocks, first_pass: FirstPass) -> Noise:
    """Measure the noise of short windows, before any level is known."""
    return _measure(blocks, None, _SHORT_DOUBLINGS, first_pass)


def residual_noise(blocks: Blocks, levels: Floats, first_pass: FirstPass) -> Noise:
    """Measure the noise at every length, from how the blocks stray from their `levels`."""
    return _measure(blocks, running_total(blocks.weight * levels), len(blocks).bit_length(), first_pass)


def _measure(blocks: Blocks, fitted: Floats | None, doublings: int, first_pass: FirstPass) -> Noise:
    read_length, stray = first_pass.read_length, _STRAY_SHARE * first_pass.depth
    window = max(1, int(np.ceil(2 * read_length / blocks.size)))
    dispersion, shortest, waves, tail = _core.measure_noise(
        (*blocks.totals, fitted), blocks.runs.tolist(), window, doublings, read_length, stray
    )
    noise = Noise(dispersion, read_length, stray, shortest if waves else blocks.size, tuple(waves), tail)
    # A few windows may look calmer than reads can be. Bins may be in any unit, so they have no such bound.
    poisson = read_length if first_pass.roughness > 0 else 0
    least = max(poisson, _LEAST_DISPERSION * first_pass.depth * window * blocks.size)
    return replace(noise, dispersion=max(dispersion, least))
