"""Compares a genome with no tumour to tumours of every purity and ploidy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from depthcall.bulk.scale.levels import Levels
from depthcall.bulk.signal.blocks import running_total
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.scale import Straying, log_likelihoods, log_posterior, log_prior

MIN_PURITY = 0.01
"""The lowest purity that is searched, or may be given."""

# Errors of long segments, as multiples of `Levels.unevenness`.
_UNEVENNESS = 2.0 ** np.arange(-3, 3)
# Standard deviation of the logarithm by which a healthy sample's errors exceed that.
_EXCESS_SPREAD = 0.35
# Shares of a tumour's segments that are subclonal: few, or many.
_SUBCLONAL_SHARES = (0.03, 0.2)
# Share of the segments that are mosaic in a sample with no tumour.
_MOSAIC_SHARE = 0.005
# Prior probability of a tumour that depth or alleles can show. Most plasmas, and all controls, have none.
_TUMOUR_PRIOR = 0.2
# Share of the tumours that are cell lines, and the scale of their purity's distance from 1.
_PURE_SHARE, _PURE_SPREAD = 0.15, 0.015
# Bases of homozygous loss that cost a nat. In 99% of TCGA's tumours no such loss is this long.
_HOMOZYGOUS_LENGTH = 10_000_000
# Copies below which a segment has none.
_NO_COPY = 0.3
# Level, as a share of the mean, below which a segment has no copy at any purity.
_STRAY_LEVEL = 0.1
# Step of the grid in the logarithm of the ploidy.
_PLOIDY_STEP = 0.015
# Steps of the grid in purity: the lesser of this difference, and this share of the purity.
_PURITY_STEP, _PURITY_RATIO = 0.02, 0.06
# Ratio to the organism's ploidy within which the mean of a genome with no tumour is sought.
_HEALTHY_REACH = 1.4
# Peaks of the grid that are kept.
_MOST_PEAKS = 24
# Cells of each peak that are scored again, since a sharp peak is narrower than a cell.
_REFINED_CELLS = 6
# Parts that each of their sides is cut into, and how often. That leaves steps of 0.06% in the ploidy.
_REFINED_PARTS, _REFINEMENTS = 5, 2


class Peak(NamedTuple):
    """A solution, with the log of its share of the posterior up to a constant."""

    ploidy: float
    purity: float
    log_mass: float


@dataclass(frozen=True)
class _Cells:
    """Rectangles, as rows of the ploidy's logarithm and the purity. A known value has a size of 0."""

    corners: Floats
    sizes: Floats

    @classmethod
    def grid(cls, rows: Floats, columns: Floats) -> Self:
        def pairs(first: Floats, second: Floats) -> Floats:
            return np.stack(np.meshgrid(first, second, indexing="ij"), axis=-1).reshape(-1, 2)

        return cls(pairs(rows[:-1], columns[:-1]), pairs(np.diff(rows), np.diff(columns)))

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The ploidy and the purity at each centre."""
        centres = self.corners + self.sizes / 2
        return np.exp(centres[:, 0]), centres[:, 1]

    @property
    def log_areas(self) -> Floats:
        return np.asarray(np.log(np.where(self.sizes > 0, self.sizes, 1)).sum(axis=1))

    def take(self, is_kept: Flags) -> Self:
        return type(self)(self.corners[is_kept], self.sizes[is_kept])

    def split(self) -> Self:
        unit = self.grid(*(np.linspace(0, 1, 1 + (_REFINED_PARTS if size else 1)) for size in self.sizes[0]))
        corners = self.corners[:, None] + self.sizes[:, None] * unit.corners
        return type(self)(corners.reshape(-1, 2), (self.sizes[:, None] * unit.sizes).reshape(-1, 2))


@dataclass(frozen=True)
class Search:
    """The levels, the ploidies to search, and the one that is expected if any is."""

    levels: Levels
    bounds: tuple[float, float]
    expected: float | None

    def without_tumour(self, *, is_known: bool) -> Peak:
        """Return the best pure genome with few events. If it `is_known` to be no tumour, with any."""
        centre = self.expected or 2
        low, high = np.clip([centre / _HEALTHY_REACH, centre * _HEALTHY_REACH], *self.bounds)
        low, high = (low, high) if low < high else self.bounds
        cells = _Cells.grid(_ploidy_edges(low, high), np.ones(2))
        odds = -((np.log(np.maximum(_UNEVENNESS, 1)) / _EXCESS_SPREAD) ** 2) / 2
        odds -= np.logaddexp.reduce(odds)

        def density(ploidies: Floats, purities: Floats) -> Floats:
            each = [
                self._likelihoods(ploidies, purities, [self._straying(size, _MOSAIC_SHARE)]) + share
                for size, share in zip(self.levels.unevenness * _UNEVENNESS, odds, strict=True)
            ]
            joint = np.logaddexp.reduce(each) + log_prior(ploidies, centre)
            # The first class is the quiet one, which then has all of the prior.
            scores = np.logaddexp.reduce(joint, axis=1) if is_known else joint[:, 0] + np.log(joint.shape[1])
            return np.asarray(scores + np.log((1 - _TUMOUR_PRIOR) / ploidies))

        return _peak(cells, density(*cells.points), density)

    def tumours(self, purity: float | None) -> tuple[list[Peak], pl.DataFrame]:
        """Return the peaks of the posterior, and ``purity ploidy log_likelihood`` on the grid."""
        rows = _ploidy_edges(*self.bounds)
        cells = _Cells.grid(rows, _purity_edges() if purity is None else np.full(2, purity))
        sizes = self.levels.unevenness * _UNEVENNESS[:-1]
        strayings = [self._straying(size, share) for size in sizes for share in _SUBCLONAL_SHARES]

        def density(ploidies: Floats, purities: Floats, likelihoods: Floats | None = None) -> Floats:
            if likelihoods is None:
                likelihoods = self._likelihoods(ploidies, purities, strayings)
            scores = log_posterior(likelihoods, log_prior(ploidies, self.expected))
            # The unknown is the depth of a copy, which the ploidy moves by the tumour's share of the DNA.
            scores += np.log(_TUMOUR_PRIOR * purities / (purities * ploidies + 2 * (1 - purities)))
            scores -= self._lost_bases(ploidies, purities) / _HOMOZYGOUS_LENGTH
            return scores + (_log_purity_prior(purities) if purity is None else 0)

        ploidies, purities = cells.points
        likelihoods = self._likelihoods(ploidies, purities, strayings)
        scores = density(ploidies, purities, likelihoods)
        basin = _basins(scores.reshape(len(rows) - 1, -1))
        tops = np.unique(basin)
        tops = tops[np.argsort(-(scores + cells.log_areas)[tops], kind="stable")[:_MOST_PEAKS]]
        peaks = [_peak(cells.take(basin == top), scores[basin == top], density) for top in tops]
        surface = log_posterior(likelihoods, np.zeros(1))
        columns = {"purity": purities, "ploidy": ploidies, "log_likelihood": surface - surface.max()}
        return peaks, pl.DataFrame(columns).cast(pl.Float32)

    def _straying(self, unevenness: float, subclonal: float) -> Straying:
        return Straying(unevenness, subclonal, has_heavy_tails=not self.levels.has_panel)

    def _likelihoods(self, ploidies: Floats, purities: Floats | float, strayings: list[Straying]) -> Floats:
        rows, alleles = self.levels.rows
        return np.asarray(
            log_likelihoods([rows], ploidies, purities, strayings=strayings, alleles=alleles)[0]
        )

    def _lost_bases(self, ploidies: Floats, purities: Floats) -> Floats:
        """The bases that have reads, but that each point leaves with no copy."""
        levels = self.levels
        order = np.argsort(levels.depth)
        level = levels.depth[order] / levels.mean
        totals = running_total((levels.length * (levels.normal == 2))[order] * (level > _STRAY_LEVEL))
        highest = (_NO_COPY * purities + 2 * (1 - purities)) / (purities * ploidies + 2 * (1 - purities))
        return np.asarray(totals[np.searchsorted(level, highest)])


def _peak(cells: _Cells, scores: Floats, density: Callable[[Floats, Floats], Floats]) -> Peak:
    """The best point of the `cells`, and the integral over them of the `density` that gave their `scores`."""
    log_mass = -np.inf
    for _ in range(_REFINEMENTS):
        is_best = np.argsort(np.argsort(-scores, kind="stable")) < _REFINED_CELLS
        log_mass = np.logaddexp.reduce((scores + cells.log_areas)[~is_best], initial=log_mass)
        cells = cells.take(is_best).split()
        scores = density(*cells.points)
    ploidy, purity = (float(values[scores.argmax()]) for values in cells.points)
    return Peak(ploidy, purity, float(np.logaddexp.reduce(scores + cells.log_areas, initial=log_mass)))


def _log_purity_prior(purities: Floats) -> Floats:
    pure = _PURE_SHARE / _PURE_SPREAD * np.exp((purities - 1) / _PURE_SPREAD)
    return np.asarray(np.log(1 - _PURE_SHARE + pure))


def _ploidy_edges(low: float, high: float) -> Floats:
    return np.linspace(np.log(low), np.log(high), 2 + int(np.log(high / low) / _PLOIDY_STEP))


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
