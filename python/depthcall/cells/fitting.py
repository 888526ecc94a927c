"""What can be said of a cell before its scale is known: its GC curve, its noise and its segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthcall import _core
from depthcall.cells import curves
from depthcall.cells.arrays import Floats, Ints, Matrix, divided, sums
from depthcall.cells.layout import SMALL_BIN, Layout
from depthcall.cells.noise import Noise, dispersions, event_windows, measure_noise, windows_of
from depthcall.cells.settings import Settings

# Until segments are known, the curve is fitted within stretches that seldom hold a breakpoint.
_STRETCH_BASES, _STRETCH_BINS = 10_000_000, 8
_COLD_STEPS = 3


@dataclass(frozen=True, eq=False)
class Segments:
    """Stretches of one cell. `expected` sums to the cell's reads, so `levels` average 1."""

    edges: Ints
    observed: Floats
    expected: Floats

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
    """A batch of cells. The matrices are cells × usable bins, and each row of both has the same sum."""

    counts: Matrix
    expected: Matrix
    curves: Floats
    noise: list[Noise]
    segments: list[Segments]

    def between(self, cell: int, edges: Ints) -> Segments:
        """Return the sums of a cell between other edges."""
        return _between(self.counts[cell], self.expected[cell], edges)


def fit_cells(counts: Matrix, layout: Layout, settings: Settings, start: Floats | None = None) -> Fit:
    """Fit a batch of cells. `start` has their curves from an earlier fit, which saves steps."""
    if start is None:
        windows = windows_of(settings.window_reads, counts.mean(axis=1, dtype=np.float64), len(layout))
        start = (curves.least_entropy_parabolas if settings.as_published else _first_splines)(
            counts, layout, windows
        )
    return segment_cells(counts, expected_counts(counts, layout, settings, start), layout, settings, start)


def segment_cells(
    counts: Matrix, expected: Matrix, layout: Layout, settings: Settings, fitted: Floats | None = None
) -> Fit:
    """Find the cells' segments and noise. The default model lowers lone spikes of `counts` in place.

    Given the `fitted` curves behind `expected`, the default model improves them within the segments.
    """
    mean_counts = counts.mean(axis=1, dtype=np.float64)
    windows = windows_of(settings.window_reads, mean_counts, len(layout))
    whole = [layout.contig_edges] * len(counts)
    dispersion = dispersions(counts, expected, whole, windows[:, None])[:, 0]
    wide = event_windows(mean_counts, layout, settings.window_reads, dispersion)
    if settings.as_published:
        edges = _find_edges(counts, expected, layout, settings, windows, np.ones(len(counts)))
    else:
        if layout.bin_size < SMALL_BIN:
            _core.clip_spikes(counts, expected, dispersion.tolist())
        dispersion = np.maximum(dispersion, dispersions(counts, expected, whole, wide[:, None])[:, 0])
        windows = windows_of(settings.window_reads * dispersion, mean_counts, len(layout))
        edges = _find_edges(counts, expected, layout, settings, windows, dispersion)
        if fitted is not None:
            fitted = curves.improve_splines(counts, expected, layout, fitted, edges, dispersion)
            expected = expected_counts(counts, layout, settings, fitted)
    noise = measure_noise(counts, expected, edges, mean_counts, wide)
    segments = list(map(_between, counts, expected, edges))
    return Fit(counts, expected, np.zeros((len(counts), 0)) if fitted is None else fitted, noise, segments)


def expected_counts(counts: Matrix, layout: Layout, settings: Settings, fitted: Floats) -> Matrix:
    """Return the counts that the `fitted` curves predict at a constant copy number."""
    expected = (curves.parabola_expected if settings.as_published else curves.spline_expected)(layout, fitted)
    expected *= np.maximum(counts.sum(axis=1, keepdims=True), 1e-3) / expected.sum(axis=1, keepdims=True)
    return expected


def _find_edges(
    counts: Matrix, expected: Matrix, layout: Layout, settings: Settings, windows: Ints, dispersion: Floats
) -> list[Ints]:
    """Return each cell's edges by the LLR search, with the evidence divided by its `dispersion`."""
    thresholds = settings.threshold(len(layout)) * dispersion
    searches = list(zip(windows.tolist(), thresholds.tolist(), strict=True))
    return [
        np.array(own) for own in _core.segment_cells(counts, expected, layout.contig_edges.tolist(), searches)
    ]


def _first_splines(counts: Matrix, layout: Layout, windows: Ints) -> Floats:
    stretches = [divided(layout.contig_edges, max(layout.bins_in(_STRETCH_BASES), _STRETCH_BINS))] * len(
        counts
    )
    fitted = np.zeros((len(counts), len(layout.terms)))
    expected = curves.spline_expected(layout, fitted)
    dispersion = dispersions(counts, expected, stretches, (windows[:, None] + 9) // 10)[:, 0]
    for step in range(_COLD_STEPS):
        expected = curves.spline_expected(layout, fitted) if step else expected
        fitted = curves.improve_splines(counts, expected, layout, fitted, stretches, dispersion)
    return fitted


def _between(counts: Matrix, expected: Matrix, edges: Ints) -> Segments:
    return Segments(edges, sums(counts, edges), sums(expected, edges))
