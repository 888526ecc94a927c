"""Array types, and arithmetic on stretches of bins. Edges rise from 0 to the number of bins."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", bound=np.generic)
Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def sums(values: Matrix | Floats | Ints, edges: Ints) -> Floats:
    """Return the sum of each stretch, along the last axis."""
    return np.add.reduceat(values, edges[:-1], axis=-1).astype(np.float64)


def divided(edges: Ints, most: float) -> Ints:
    """Return `edges` with each stretch cut evenly into parts of about `most` bins or fewer."""
    sizes = np.diff(edges)
    parts = np.ceil(sizes / max(1, most)).astype(np.int64)
    stretch = np.repeat(np.arange(len(sizes)), parts)
    part = np.arange(len(stretch)) - (np.cumsum(parts) - parts)[stretch]
    return np.append(edges[stretch] + part * sizes[stretch] // parts[stretch], edges[-1])


def lumped(edges: Ints, least: float) -> Ints:
    """Return `edges` with each run of stretches under `least` bins joined into one."""
    is_long = np.diff(edges) >= least
    return edges[np.r_[True, is_long[:-1] | is_long[1:], True]]


def moving_means(values: Floats, width: int) -> Floats:
    """Return the mean of the odd `width` values around each, or of fewer at the ends."""
    totals, reach, count = running(values), width // 2, len(values)
    means = np.empty(count)
    inner = means[reach : max(count - reach, reach)]
    np.divide(np.subtract(totals[width:], totals[: len(inner)], out=inner), width, out=inner)
    outer = np.r_[: min(reach, count), reach + len(inner) : count]
    firsts, ends = np.maximum(outer - reach, 0), np.minimum(outer + reach + 1, count)
    means[outer] = (totals[ends] - totals[firsts]) / (ends - firsts)
    return means


def running(values: Floats | Matrix | Flags) -> Floats:
    """Return the sum before each value, and after the last."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=np.float64, out=totals[1:])
    return totals


def evenly(items: NDArray[Number], most: int) -> NDArray[Number]:
    """Return at most `most` of `items`, evenly spaced."""
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def exact(values: Floats | Matrix, step: float) -> Floats:
    """Round to multiples of `step`, a power of two, so that BLAS sums them alike on any threads and CPU."""
    return np.rint(np.asarray(values, np.float64) / step) * step
