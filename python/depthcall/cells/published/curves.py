"""The published GC curve: a parabola, chosen so that the corrected coverage has the least entropy."""

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.layout import Layout

GC_CENTRE = 0.45
"""The GC fraction at which the curve is 1."""

# The first grid of ``l q`` has this centre, and spans the terms of real libraries, amplified ones included.
_GRID_CENTRE = (0.0, -8.0)
# Its steps in ``l`` and ``q``.
_GRID_STEP = (0.8, 4.0)
# The steps to either side in each grid. Each grid is twice as fine as the one before.
_GRID_REACHES = (7, 2, 2, 2, 2)


def windows_of(reads: float, mean_counts: Floats, bins: int) -> Ints:
    """Return the bins that hold about that many reads in each cell."""
    return np.clip(np.rint(reads / np.maximum(mean_counts, 1e-9)), 1, bins).astype(np.int64)


def total_reads(counts: Matrix) -> Floats:
    """Return each cell's reads, kept just above 0."""
    return np.asarray(np.maximum(counts.sum(axis=1), 1e-3), np.float64)


def nearest_parabolas(layout: Layout, coefficients: Floats) -> Floats:
    """Return the published terms ``l q`` that best describe each default curve, within most bins' GC."""
    basis = layout.basis
    if basis.spread == np.inf:
        return np.zeros((len(coefficients), 2))
    gc = np.r_[
        GC_CENTRE, np.linspace(basis.centre - 1.5 * basis.spread, basis.centre + 2.5 * basis.spread, 17)
    ]
    terms = basis.terms(gc)
    logs = np.einsum("ct,tg->cg", coefficients[:, : len(terms)], terms)
    powers = (gc[:, None] - GC_CENTRE) ** [1, 2]
    return np.asarray(np.einsum("cg,pg->cp", np.expm1(logs - logs[:, :1]), np.linalg.pinv(powers)))


def parabola_expected(layout: Layout, parabolas: Floats, reads: Floats) -> Matrix:
    """Return cells × bins: each cell's `reads` spread by its curve ``1 + l(g - 0.45) + q(g - 0.45)²``."""
    offsets = (layout.column("gc") - GC_CENTRE).astype(np.float32)
    linear, quadratic = parabolas.astype(np.float32).T[:, :, None]
    curves = np.maximum(1 + offsets * (linear + quadratic * offsets), _core.GC_CURVE_FLOOR)
    curves *= layout.exposure
    return np.asarray(curves * (reads / curves.sum(axis=1)).astype(np.float32)[:, None])


def least_entropy_parabolas(counts: Matrix, layout: Layout, windows: Ints) -> Floats:
    """Return each cell's ``l q`` with the least entropy. The objective is rough, so a grid is refined."""
    if layout.basis.spread == np.inf:
        return np.zeros((len(counts), 2))
    offsets = (layout.column("gc") - GC_CENTRE).astype(np.float32)
    exposure = np.tile(layout.exposure, (len(counts), 1))
    best, step = np.tile(_GRID_CENTRE, (len(counts), 1)), np.array(_GRID_STEP)
    for reach in _GRID_REACHES:
        moves = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        grids = best[:, None] + moves * step
        # Ties go to the flattest curve.
        flatness = 1e-9 * np.abs(grids / _GRID_STEP).sum(axis=2)
        searches = list(zip(windows.tolist(), grids.tolist(), strict=True))
        entropies = (
            _core.gc_entropies(counts, exposure, offsets, searches).reshape(len(counts), -1) + flatness
        )
        best, step = grids[np.arange(len(counts)), entropies.argmin(axis=1)], step / 2
    return best
