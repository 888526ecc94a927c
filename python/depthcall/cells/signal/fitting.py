"""What can be said of a cell before its scale is known: its GC curve, its noise and its segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix, divided, sums
from depthcall.cells.layout import SMALL_BIN, Layout
from depthcall.cells.settings import Settings
from depthcall.cells.signal import curves
from depthcall.cells.signal.noise import Noise, dispersions, event_windows, measure_noise, windows_of

# Until segments are known, the curve is fitted within stretches that seldom hold a breakpoint.
_STRETCH_BASES, _STRETCH_BINS = 10_000_000, 8
# Newton's method squares its error, so after a step this small the one within the segments finishes the fit.
_SETTLED, _MOST_STEPS = 0.2, 8
_HIGHEST_LEVEL = 5


@dataclass(frozen=True, eq=False)
class Segments:
    """Stretches of one cell. `expected` sums to the cell's reads, so `levels` average 1."""

    edges: Ints
    observed: Floats
    expected: Floats

    @classmethod
    def between(cls, counts: Matrix, expected: Matrix, edges: Ints) -> "Segments":
        """Return the sums of one cell's bins between `edges`."""
        return cls(edges, sums(counts, edges), sums(expected, edges))

    @cached_property
    def levels(self) -> Floats:
        """Each segment's coverage, relative to the cell's mean."""
        return self.observed / np.maximum(self.expected, 1e-30)

    def joined(self, edges: Ints) -> "Segments":
        """Return the sums between `edges`, which are some of these segments' own."""
        kept = self.edges.searchsorted(edges)
        return Segments(edges, sums(self.observed, kept), sums(self.expected, kept))


@dataclass(frozen=True, eq=False)
class Fit:
    """A batch of cells. The matrices are cells × usable bins, and each row of both sums to its `reads`."""

    counts: Matrix
    expected: Matrix
    reads: Floats
    curves: Floats
    noise: list[Noise]
    segments: list[Segments]

    def between(self, cell: int, edges: Ints) -> Segments:
        """Return the sums of a cell between other edges."""
        return Segments.between(self.counts[cell], self.expected[cell], edges)


def fit_cells(counts: Matrix, layout: Layout, settings: Settings) -> Fit:
    """Fit a batch of cells from nothing. The default model lowers lone spikes of `counts` in place."""
    reads = total_reads(counts)
    windows = windows_of(settings.window_reads, reads / len(layout), len(layout))
    fitted = (curves.least_entropy_parabolas if settings.as_published else _first_splines)(
        counts, layout, windows
    )
    expected = expected_counts(reads, layout, settings, fitted)
    edges, dispersion, wide = _search(counts, expected, reads, layout, settings)
    if not settings.as_published:
        reads = total_reads(counts)
        fitted = curves.improve_splines(counts, expected, layout, fitted, edges, dispersion)
        expected = expected_counts(reads, layout, settings, fitted)
    return _measured(counts, expected, reads, fitted, edges, wide)


def fit_pool(counts: Matrix, expected: Matrix, layout: Layout, settings: Settings) -> Fit:
    """Fit pools, whose `expected` counts already have their cells' curves."""
    reads = total_reads(counts)
    edges, _, wide = _search(counts, expected, reads, layout, settings)
    return _measured(counts, expected, reads, np.zeros((len(counts), 0)), edges, wide)


def refit_cells(
    counts: Matrix, layout: Layout, settings: Settings, fitted: Floats, edges: list[Ints], noise: list[Noise]
) -> Fit:
    """Fit cells under another bias, keeping the curves and edges of an earlier fit with that `noise`."""
    reads = total_reads(counts)
    expected = expected_counts(reads, layout, settings, fitted)
    dispersion = np.array([own.dispersion for own in noise])
    if _clip_spikes(counts, expected, layout, settings, dispersion):
        clipped = total_reads(counts)
        expected *= (clipped / reads).astype(np.float32)[:, None]
        reads = clipped
    wide = event_windows(reads / len(layout), layout, settings.window_reads, dispersion)
    return _measured(counts, expected, reads, fitted, edges, wide)


def total_reads(counts: Matrix) -> Floats:
    """Return each cell's reads, kept just above 0."""
    return np.asarray(np.maximum(counts.sum(axis=1), 1e-3), np.float64)


def expected_counts(reads: Floats, layout: Layout, settings: Settings, fitted: Floats) -> Matrix:
    """Return how the `fitted` curves spread each cell's `reads`, at a constant copy number."""
    return (curves.parabola_expected if settings.as_published else curves.spline_expected)(
        layout, fitted, reads
    )


def _first_splines(counts: Matrix, layout: Layout, windows: Ints) -> Floats:
    stretches = divided(layout.contig_edges, max(layout.bins_in(_STRETCH_BASES), _STRETCH_BINS))
    # An amplification within a stretch would otherwise outweigh the rest of the genome.
    counts = np.minimum(counts, (_HIGHEST_LEVEL * (counts.mean(axis=1, keepdims=True) + 2)))
    fitted = np.zeros((len(counts), len(layout.terms)))
    expected = np.tile(layout.exposure, (len(counts), 1))
    dispersion = dispersions(counts, expected, [stretches] * len(counts), (windows[:, None] + 9) // 10)[:, 0]
    moving = np.arange(len(counts))
    for _ in range(_MOST_STEPS):
        before = fitted[moving]
        fitted[moving] = curves.improve_splines(
            counts, expected, layout, before, [stretches] * len(moving), dispersion[moving]
        )
        is_moving = np.abs(fitted[moving] - before).sum(axis=1) > _SETTLED
        if not is_moving.any():
            break
        moving, counts = moving[is_moving], counts[is_moving]
        expected = curves.spline_expected(layout, fitted[moving], np.full(len(moving), len(layout)))
    return fitted


def _search(
    counts: Matrix, expected: Matrix, reads: Floats, layout: Layout, settings: Settings
) -> tuple[list[Ints], Floats, Ints]:
    """Return each cell's edges, the dispersion that its evidence was divided by, and its event window."""
    mean_counts, whole = reads / len(layout), [layout.contig_edges] * len(counts)
    windows = windows_of(settings.window_reads, mean_counts, len(layout))
    dispersion = dispersions(counts, expected, whole, windows[:, None])[:, 0]
    wide = event_windows(mean_counts, layout, settings.window_reads, dispersion)
    _clip_spikes(counts, expected, layout, settings, dispersion)
    if settings.as_published:
        dispersion = np.ones(len(counts))
    else:
        dispersion = np.maximum(dispersion, dispersions(counts, expected, whole, wide[:, None])[:, 0])
        windows = windows_of(settings.window_reads * dispersion, mean_counts, len(layout))
    thresholds = settings.threshold(len(layout)) * dispersion
    searches = list(zip(windows.tolist(), thresholds.tolist(), strict=True))
    edges = _core.segment_cells(counts, expected, layout.contig_edges.tolist(), searches)
    return list(map(np.array, edges)), dispersion, wide


def _clip_spikes(
    counts: Matrix, expected: Matrix, layout: Layout, settings: Settings, dispersion: Floats
) -> bool:
    is_wanted = not settings.as_published and layout.bin_size < SMALL_BIN
    if is_wanted:
        _core.clip_spikes(counts, expected, dispersion.tolist())
    return is_wanted


def _measured(
    counts: Matrix, expected: Matrix, reads: Floats, fitted: Floats, edges: list[Ints], wide: Ints
) -> Fit:
    noise = measure_noise(counts, expected, edges, reads / counts.shape[1], wide)
    return Fit(counts, expected, reads, fitted, noise, list(map(Segments.between, counts, expected, edges)))
