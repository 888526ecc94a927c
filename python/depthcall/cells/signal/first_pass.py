"""The first look at the cells: enough of each to choose its ploidy, judge its quality and find its clone."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, evenly, sums
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.layout import Layout
from depthcall.cells.quality import is_uneven, unevenness
from depthcall.cells.scale.ploidy import log_likelihoods
from depthcall.cells.settings import Settings
from depthcall.cells.signal.bias import BiasPrior, Tally
from depthcall.cells.signal.fitting import Segments, fit_cells
from depthcall.cells.signal.noise import Noise
from depthcall.inputs.counts.matrix import Counts

# Enough cells for a first bias whose error is small beside one cell's noise.
_PILOT_CELLS = 64


@dataclass(frozen=True, eq=False)
class Survey:
    """One entry for each cell. `observed` and `expected` are summed in the layout's blocks."""

    curves: Floats
    noise: list[Noise]
    segments: list[Segments]
    unevenness: Floats
    likelihoods: Floats
    observed: Matrix
    expected: Matrix


def pilot_bias(counts: Counts, cells: Ints, layout: Layout, settings: Settings) -> tuple[BiasPrior, Tally]:
    """Return the prior of the bias, and a tally of some of `cells` against their own segments.

    This tally takes a small event that all cells have for bias. So it serves only for ploidies and clones.
    """

    def work(batch: Ints) -> list[tuple[float, Matrix, Matrix]]:
        observed = gather(counts, batch, layout.index)
        fit = fit_cells(observed.copy(), layout, settings)
        for expected, own in zip(fit.expected, fit.segments, strict=True):
            expected *= np.repeat(own.levels.astype(np.float32), np.diff(own.edges))
        return list(zip(unevenness(fit, layout), observed, fit.expected, strict=True))

    pilots = evenly(cells, int(np.clip(2**27 // len(layout), 4, _PILOT_CELLS)))
    batches = map_batches(work, pilots, bins=len(layout), description="Learning the bias")
    fitted = [cell for batch in batches for cell in batch]
    halves = [Tally.empty(len(layout)), Tally.empty(len(layout))]
    for turn, cell in enumerate(np.flatnonzero(~is_uneven(np.array([cell[0] for cell in fitted])))):
        halves[turn % 2].observed[:] += fitted[cell][1]
        halves[turn % 2].expected[:] += fitted[cell][2]
    return BiasPrior.from_halves(halves[0], halves[1], layout), halves[0] + halves[1]


def survey_cells(counts: Counts, cells: Ints, layout: Layout, settings: Settings, grid: Floats) -> Survey:
    """Fit each of `cells`, and keep what is small."""

    def work(batch: Ints) -> Survey:
        fit = fit_cells(gather(counts, batch, layout.index), layout, settings)
        dispersions = [noise.dispersion for noise in fit.noise]
        observed, expected = (
            sums(values, layout.block_edges).astype(np.float32) for values in (fit.counts, fit.expected)
        )
        return Survey(
            fit.curves,
            fit.noise,
            fit.segments,
            unevenness(fit, layout),
            np.zeros((len(batch), 0))
            if settings.as_published
            else log_likelihoods(fit.segments, dispersions, layout.bases, grid),
            observed,
            expected,
        )

    parts = list(map_batches(work, cells, bins=len(layout), description="Fitting cells"))
    return Survey(
        np.concatenate([part.curves for part in parts]),
        [noise for part in parts for noise in part.noise],
        [segments for part in parts for segments in part.segments],
        *(
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("unevenness", "likelihoods", "observed", "expected")
        ),
    )
