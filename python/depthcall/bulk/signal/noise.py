"""Measures the variance function on blocks."""

from dataclasses import replace

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.first_pass import FirstPass
from depthcall.genome.axis import Floats, Ints, expand
from depthcall.model.noise import CHI2_MEDIAN, Noise

# Misaligned reads give even a lost region some noise: that of this share of the typical depth.
_STRAY_SHARE = 0.05
# The relative variance of a window of noiseless depth, which keeps every score finite.
_LEAST_DISPERSION = 1e-5
# Doublings of the shortest window that few breakpoints fall in, so that they need no first call.
_SHORT_DOUBLINGS = 2
# Pairs of windows that measure a stretch's roughness well enough.
_MOST_PAIRS = 100
# The fewest that do. A shorter stretch is measured with its flanks.
_FEWEST_PAIRS = 24


def rough_noise(blocks: Blocks, first_pass: FirstPass) -> Noise:
    """Measure the noise of short windows, before any level is known."""
    return _measure(blocks, None, _SHORT_DOUBLINGS, first_pass)


def residual_noise(blocks: Blocks, levels: Floats, first_pass: FirstPass) -> Noise:
    """Measure the noise at every length, from how the blocks stray from their `levels`."""
    return _measure(blocks, running_total(blocks.weight * levels), len(blocks).bit_length(), first_pass)


def roughness(blocks: Blocks, noise: Noise, start: Ints, end: Ints) -> tuple[Floats, Ints]:
    """Return how much neighbouring windows differ in and about each stretch, over the usual, and how many do.

    It is the median difference, which a few breakpoints or spikes do not move.
    """
    first, last = blocks.within(start, end)
    window = _window(blocks, noise.read_length)
    margin = (_FEWEST_PAIRS * window - (last - first)).clip(0) // 2
    first, last = (first - margin).clip(0), (last + margin).clip(max=len(blocks))
    room = ((last - first) // window - 1).clip(0)
    pairs = np.minimum(room, _MOST_PAIRS)
    owner, index = expand(np.zeros_like(pairs), pairs)
    at = first[owner] + index * room[owner] // pairs[owner] * window
    (left, left_weight), (right, right_weight) = (blocks.means(at + n, at + n + window) for n in (0, window))
    weight, level = (
        left_weight * right_weight / np.maximum(left_weight + right_weight, 1e-9),
        (left + right) / 2,
    )
    # At worst all of the noise is bias, which grows with the level.
    variance = noise.dispersion * (level + noise.stray) * np.maximum(level * _STRAY_SHARE / noise.stray, 1)
    squares = pl.DataFrame({"owner": owner, "square": (left - right) ** 2 * weight / variance}).filter(
        weight > 0
    )
    owners, medians, counts = squares.group_by("owner").agg(pl.col("square").median(), pl.len())
    ratios, pairs = np.zeros(len(start)), np.zeros(len(start), np.int64)
    ratios[owners], pairs[owners] = medians / CHI2_MEDIAN, counts
    return ratios, pairs


def _window(blocks: Blocks, read_length: float) -> int:
    """The fewest blocks whose reads are mostly their own."""
    return max(1, int(np.ceil(2 * read_length / blocks.size)))


def _measure(blocks: Blocks, fitted: Floats | None, doublings: int, first_pass: FirstPass) -> Noise:
    read_length, stray = first_pass.read_length, _STRAY_SHARE * first_pass.depth
    window = _window(blocks, read_length)
    dispersion, shortest, waves, tail = _core.measure_noise(
        (*blocks.totals, fitted), blocks.runs.tolist(), window, doublings, read_length, stray
    )
    noise = Noise(dispersion, read_length, stray, shortest if waves else blocks.size, tuple(waves), tail)
    # A few windows may look calmer than reads can be. Bins may be in any unit, so they have no such bound.
    poisson = read_length if first_pass.roughness > 0 else 0
    least = max(poisson, _LEAST_DISPERSION * first_pass.depth * noise.shortest)
    return replace(noise, dispersion=max(dispersion, least))
