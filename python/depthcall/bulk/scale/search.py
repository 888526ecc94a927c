"""Compares a genome with no tumour to tumours of every purity and ploidy."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.bulk.scale.levels import Levels
from depthcall.genome.axis import Floats, Ints
from depthcall.model.scale import Straying, log_likelihoods, log_posterior, log_prior

MIN_PURITY = 0.01
"""The lowest purity that is searched, or may be given."""

# Errors of long segments, as multiples of `Levels.unevenness`.
_UNEVENNESS = 2.0 ** np.arange(-3, 3)
# Standard deviation of the logarithm by which a healthy sample's errors exceed that.
_EXCESS_SPREAD = 0.5
# Shares of a tumour's segments that are subclonal: few, or many.
_SUBCLONAL_SHARES = (0.03, 0.2)
# Share of the segments that are mosaic in a sample with no tumour.
_MOSAIC_SHARE = 0.005
# Prior probability of a tumour that depth or alleles can show.
_TUMOUR_PRIOR = 0.5
# Share of the tumours that are cell lines, and the scale of their purity's distance from 1.
_PURE_SHARE, _PURE_SPREAD = 0.15, 0.015
# Share of the tumours whose purity is even on a logarithmic scale, as in plasma. The rest are even from 0 to 1.
_FAINT_SHARE = 0.3
# Step of the grid in the logarithm of the ploidy.
_PLOIDY_STEP = 0.015
# Steps of the grid in purity: the lesser of this difference, and this share of the purity.
_PURITY_STEP, _PURITY_RATIO = 0.02, 0.06
# Peaks of the grid that are kept.
_MOST_PEAKS = 24
# Cells of each peak that are scored again, and the parts that each of their sides is cut into.
_REFINED_CELLS, _REFINED_PARTS = 6, 5


class Peak(NamedTuple):
    """A solution, with the log of its share of the posterior up to a constant."""

    ploidy: float
    purity: float
    log_mass: float


@dataclass(frozen=True)
class Search:
    """The levels, the ploidies to search, and the one that is expected if any is."""

    levels: Levels
    bounds: tuple[float, float]
    expected: float | None

    def without_tumour(self, *, is_known: bool) -> Peak:
        """Return the best pure genome with few events. If it `is_known` to be no tumour, any number may do."""
        centre = self.expected or 2
        low, high = np.clip([centre / 1.4, centre * 1.4], *self.bounds)
        edges = np.linspace(np.log(low) - 1e-6, np.log(high) + 1e-6, 500)
        ploidies = np.exp(_centres(edges))
        odds = -((np.log(np.maximum(_UNEVENNESS, 1)) / _EXCESS_SPREAD) ** 2) / 2
        each = [
            self._likelihoods(ploidies, 1.0, [self._straying(size, _MOSAIC_SHARE)]) + share
            for size, share in zip(
                self.levels.unevenness * _UNEVENNESS, odds - np.logaddexp.reduce(odds), strict=True
            )
        ]
        joint = np.logaddexp.reduce(each) + log_prior(ploidies, centre) - np.log(ploidies)[:, None]
        # The first class is the quiet one, which then has all of the prior.
        scores = np.logaddexp.reduce(joint, axis=1) if is_known else joint[:, 0] + np.log(joint.shape[1])
        log_mass = np.logaddexp.reduce(scores) + np.log((edges[1] - edges[0]) * (1 - _TUMOUR_PRIOR))
        return Peak(float(np.clip(ploidies[scores.argmax()], *self.bounds)), 1.0, float(log_mass))

    def tumours(self, purity: float | None) -> tuple[list[Peak], pl.DataFrame]:
        """Return the peaks of the posterior, and ``purity ploidy log_likelihood`` on the grid."""
        low, high = np.log(self.bounds)
        rows = np.linspace(low, high, 2 + int((high - low) / _PLOIDY_STEP))
        columns = _purity_edges() if purity is None else np.array([purity, purity])
        row, column = np.indices((len(rows) - 1, len(columns) - 1)).reshape(2, -1)
        ploidies, purities = np.exp(_centres(rows))[row], _centres(columns)[column]
        areas = np.log(
            np.diff(rows)[row] * (np.diff(columns)[column] if purity is None else 1) * _TUMOUR_PRIOR
        )
        density, likelihood = self._posterior(ploidies, purities, is_purity_known=purity is not None)
        basin = _basins(density.reshape(len(rows) - 1, -1))
        tops = np.unique(basin)
        tops = tops[np.argsort(-(density + areas)[tops], kind="stable")[:_MOST_PEAKS]]

        # A sharp peak is narrower than a cell, so its best cells are summed over their parts.
        steps = (np.arange(_REFINED_PARTS) + 0.5) / _REFINED_PARTS
        down, across = (part.ravel() for part in np.meshgrid(steps, steps if purity is None else [0]))
        peaks = []
        for top in tops:
            cells = np.flatnonzero(basin == top)
            cells = cells[np.argsort(-density[cells], kind="stable")]
            best, rest = cells[:_REFINED_CELLS], cells[_REFINED_CELLS:]
            fine_ploidies = np.exp(rows[row[best], None] + np.diff(rows)[row[best], None] * down).ravel()
            fine_purities = (
                columns[column[best], None] + np.diff(columns)[column[best], None] * across
            ).ravel()
            fine = self._posterior(fine_ploidies, fine_purities, is_purity_known=purity is not None)[0]
            masses = np.append(
                fine + np.repeat(areas[best], len(down)) - np.log(len(down)), (density + areas)[rest]
            )
            at = fine.argmax()
            peaks.append(
                Peak(float(fine_ploidies[at]), float(fine_purities[at]), float(np.logaddexp.reduce(masses)))
            )
        surface = {"purity": purities, "ploidy": ploidies, "log_likelihood": likelihood - likelihood.max()}
        return peaks, pl.DataFrame(surface).cast(pl.Float32)

    def _straying(self, unevenness: float, subclonal: float) -> Straying:
        return Straying(unevenness, subclonal, has_heavy_tails=not self.levels.has_panel)

    def _likelihoods(self, ploidies: Floats, purities: Floats | float, strayings: list[Straying]) -> Floats:
        rows, alleles = self.levels.rows()
        return np.asarray(
            log_likelihoods([rows], ploidies, purities, strayings=strayings, alleles=alleles)[0]
        )

    def _posterior(
        self, ploidies: Floats, purities: Floats, *, is_purity_known: bool
    ) -> tuple[Floats, Floats]:
        """The log-density over the purity and the ploidy's logarithm, and the log-likelihood alone."""
        sizes = self.levels.unevenness * _UNEVENNESS[:-1]
        strayings = [self._straying(size, share) for size in sizes for share in _SUBCLONAL_SHARES]
        likelihoods = self._likelihoods(ploidies, purities, strayings)
        density = log_posterior(likelihoods, log_prior(ploidies, self.expected))
        # The unknown is the depth of a copy, which the ploidy moves only by the tumour's share of the DNA.
        density += np.log(purities / (purities * ploidies + 2 * (1 - purities)))
        if not is_purity_known:
            pure = _PURE_SHARE / _PURE_SPREAD * np.exp((purities - 1) / _PURE_SPREAD)
            faint = _FAINT_SHARE / (purities * -np.log(MIN_PURITY))
            density += np.log(1 - _PURE_SHARE - _FAINT_SHARE + pure + faint)
        return density, log_posterior(likelihoods, np.zeros(1))


def _centres(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def _purity_edges() -> Floats:
    turn = _PURITY_STEP / _PURITY_RATIO
    low = np.geomspace(MIN_PURITY, turn, round(np.log(turn / MIN_PURITY) / _PURITY_RATIO), endpoint=False)
    return np.append(low, np.linspace(turn, 1, round((1 - turn) / _PURITY_STEP) + 1))


def _basins(scores: Floats) -> Ints:
    """The flat index of the local maximum that each cell climbs to."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(scores, 1, constant_values=-np.inf), (3, 3))
    down, across = np.divmod(around.reshape(scores.size, 9).argmax(axis=1), 3)
    uphill = np.arange(scores.size) + (down - 1) * scores.shape[1] + across - 1
    for _ in range(scores.size.bit_length()):
        uphill = uphill[uphill]
    return np.asarray(uphill)
