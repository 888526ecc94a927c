"""How much each cell's counts vary, beyond Poisson and beyond its copy number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.layout import SMALL_BIN, Layout

# A window this small sees duplicates and amplification, but no waves.
_COUNTING_READS = 20
# Telling one copy in three or four takes about this many windows of Poisson reads.
_EVENT_WINDOWS = 3
# Wider windows would take changes of copy number for noise.
_WIDEST_WINDOW = 10_000_000
# A window has to fit in the genome this often for its variance to be known.
_FEWEST_WINDOWS = 40


@dataclass(frozen=True)
class Noise:
    """The variance over the mean of a cell's counts.

    Attributes
    ----------
    dispersion
        At the scale of the smallest events, where calls are decided.
    counting
        The part of it that stays the same at any copy number. The rest grows with the level.
    """

    dispersion: float
    counting: float


def windows_of(reads: float | Floats, mean_counts: Floats, bins: int) -> Ints:
    """Return the bins that hold about that many reads in each cell."""
    return np.clip(np.rint(reads / np.maximum(mean_counts, 1e-9)), 1, bins).astype(np.int64)


def dispersions(counts: Matrix, expected: Matrix, edges: Sequence[Ints], windows: Ints) -> Floats:
    """Return the variance over the mean for cells × `windows`. No library is more even than Poisson."""
    bounded = np.minimum(windows, max(1, counts.shape[1] // _FEWEST_WINDOWS)).tolist()
    arguments = [(own.tolist(), sizes) for own, sizes in zip(edges, bounded, strict=True)]
    return np.fmax(_core.cell_dispersions(counts, expected, arguments), 1)


def event_windows(mean_counts: Floats, layout: Layout, window_reads: float, dispersion: Floats) -> Ints:
    """Return the bins in the smallest events that cells with that dispersion can show."""
    by_reads = windows_of(_EVENT_WINDOWS * window_reads * dispersion, mean_counts, len(layout))
    return np.clip(by_reads, layout.bins_in(SMALL_BIN), layout.bins_in(_WIDEST_WINDOW))


def measure_noise(
    counts: Matrix, expected: Matrix, edges: Sequence[Ints], mean_counts: Floats, windows: Ints
) -> list[Noise]:
    """Return each cell's noise within its `edges`, at the scale of its window."""
    finest = windows_of(_COUNTING_READS, mean_counts, counts.shape[1])
    measured = dispersions(counts, expected, edges, np.column_stack([finest, (windows + 2) // 3, windows]))
    return [Noise(float(scales.max()), float(scales[0])) for scales in measured]
