"""Each cell's expected counts at a constant copy number: the exposure times its own GC curve."""

from collections.abc import Sequence

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.layout import Layout
from depthcall.model.gc import newton_step

GC_CENTRE = 0.45

# The first grid of the entropy search spans the terms of real libraries, amplified ones included.
_GRID_CENTRE, _GRID_STEP = (0.0, -8.0), (0.8, 4.0)
_GRID_REACH, _REFINEMENTS = 7, 4


def spline_expected(layout: Layout, coefficients: Floats, reads: Floats) -> Matrix:
    """Return cells × bins: how the default curves spread each cell's `reads`."""
    return _core.expected_counts(
        layout.exposure, layout.terms, np.ascontiguousarray(coefficients), reads.tolist()
    )


def improve_splines(
    counts: Matrix,
    expected: Matrix,
    layout: Layout,
    coefficients: Floats,
    edges: Sequence[Ints],
    dispersions: Floats,
) -> Floats:
    """Return the `coefficients` behind `expected` after a Newton step, with a free level between `edges`."""
    gradients, informations = _core.curve_derivatives(
        counts, expected, layout.terms, [e.tolist() for e in edges]
    )
    width = len(layout.terms)
    information = np.reshape(informations, (-1, width, width)) / dispersions[:, None, None]
    return newton_step(
        coefficients, np.array(gradients) / dispersions[:, None], information, layout.precisions
    )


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
    """Return the same under the published curve ``1 + l(g - 0.45) + q(g - 0.45)²``."""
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
    for reach in [_GRID_REACH] + [2] * _REFINEMENTS:
        moves = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        grids = best[:, None] + moves * step
        # Ties go to the flattest curve.
        flatness = 1e-9 * np.abs(grids / _GRID_STEP).sum(axis=2)
        searches = list(zip(windows.tolist(), grids.tolist(), strict=True))
        entropies = np.array(_core.gc_entropies(counts, exposure, offsets, searches)) + flatness
        best, step = grids[np.arange(len(counts)), entropies.argmin(axis=1)], step / 2
    return best
