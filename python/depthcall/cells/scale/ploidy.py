"""Each cell's ploidy: the lattice's likelihood, under a prior that similar cells inform."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Flags, Floats, exact
from depthcall.cells.layout import Layout
from depthcall.cells.scale.similar import Similar
from depthcall.cells.scale.stated import ploidy_grid
from depthcall.cells.signal.baseline import Sexes
from depthcall.cells.signal.first_pass import Segments
from depthcall.model.scale import log_likelihoods, log_posterior, log_prior, votes

# The relative step between the ploidies that are tried.
_GRID_STEP = 0.01
# The relative spread of similar cells' ploidies, from events of their own.
_SPREAD = 0.03
# The share of cells whose ploidy is not that of similar ones, as after a doubling.
_UNLIKE = 0.003
# Similar cells have one karyotype between them, so together they count as at most this many.
_MOST_VOTES = 8
# Cells that a sample needs before being like no other is a sign of a normal cell.
_FEWEST_COMPARED = 5
# Ploidies within this factor of a peak belong to its solution.
_SOLUTION_WIDTH = 1.12
# Solutions listed for each cell.
_SOLUTIONS = 5
# The share of a genome at one copy number that makes it flat.
_FLAT_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Solutions:
    """Cells × candidate ploidies, best first and padded with NaN. As published, probabilities are NaN."""

    ploidies: Floats
    probabilities: Floats
    is_assumed: Flags

    def log_errors(self) -> Floats:
        """Return the log-probability that each cell's first solution is wrong."""
        return np.log(np.maximum(1 - self.probabilities[:, 0], 1e-10))


def likely_solutions(
    segments: Segments,
    similar: Similar,
    sexes: Sexes,
    layout: Layout,
    bounds: tuple[float, float],
    given: Floats,
) -> Solutions:
    """Rank the peaks of each cell's posterior. `given` has the stated ploidies, or NaN."""
    grid, autosomal = ploidy_grid(bounds, _GRID_STEP), sexes.autosomal_levels
    normal = sexes.baselines[sexes.of_baseline()[segments.cell], segments.first + segments.blocks // 2]
    normal = 2 * normal / sexes.baselines.max()
    shares = votes(segments.blocks * layout.block_size, layout.bases[-1])
    scale = autosomal[segments.cell]
    rows = np.column_stack([segments.levels / scale, segments.variances / scale**2, shares, normal])
    is_kept = (normal > 0) & (shares >= 0.1)
    firsts = segments.cell[is_kept].searchsorted(np.arange(1, len(given)))
    likelihoods = log_likelihoods(np.split(rows[is_kept].astype(np.float32), firsts), grid)

    prior = log_prior(grid)
    population = np.asarray(log_posterior(np.zeros(1), prior), np.float64)
    evidence = np.asarray(log_posterior(likelihoods, prior) - population, np.float64)
    posterior = _scaled(evidence) * _prior(evidence, population, similar, grid)
    if len(stated := np.flatnonzero(~np.isnan(given))):
        ratios = grid / (given * autosomal)[stated, None]
        near = log_posterior(likelihoods[stated], log_prior(ratios.ravel(), 1.0).reshape(*ratios.shape, -1))
        # Solutions lie a factor of up to 2 apart, so the nearest is never further than this.
        posterior[stated] = _scaled(near - 1e4 * (np.abs(np.log(ratios)) > np.log(1.5)))
    ploidies, probabilities = _peaks(posterior / posterior.sum(axis=1, keepdims=True), grid)

    copies = rows[:, 0] * ploidies[segments.cell, 0]
    is_usual = np.rint(copies) == np.rint(ploidies[segments.cell, 0] * normal / 2)
    is_assumed = np.isnan(given) & (segments.share(is_usual) >= _FLAT_SHARE)
    return Solutions(np.clip(ploidies / autosomal[:, None], *bounds), probabilities, is_assumed)


def _prior(evidence: Floats, population: Floats, similar: Similar, grid: Floats) -> Floats:
    """Return each cell's prior: mostly what similar cells show, and else that of all tumours."""
    # Past six standard deviations the kernel rounds to 0, and the exponential is slow.
    deviates = np.minimum(np.abs(np.log(grid)[:, None] - np.log(grid)) / _SPREAD, 6)
    kernel = exact(np.exp(-0.5 * deviates**2), 2**-16)

    def blurred(values: Floats) -> Floats:
        return np.asarray(exact(values, 2**-30) @ kernel / kernel.sum(axis=0))

    # The floor keeps one cell of another ploidy from vetoing the rest.
    opinions = np.log(blurred(_scaled(evidence)) + _UNLIKE**2)
    others = similar.is_similar.sum(axis=1, keepdims=True)
    common = _scaled(
        population + similar.total(opinions) * np.minimum(1, _MOST_VOTES / np.maximum(others, 1))
    )
    common = blurred(common) * (others > 0)

    # The share of similar cells that have doubled since, fitted by expectation-maximisation.
    doubled = np.zeros_like(common)
    shift = min(round(np.log(2) / np.log(grid[1] / grid[0])), len(grid))
    doubled[:, shift:] = common[:, : len(grid) - shift]
    fits = [(_scaled(evidence) * own).sum(axis=1, keepdims=True) + 1e-30 for own in (common, doubled)]
    share = np.full(others.shape, 0.1)
    for _ in range(10):
        chance = share * fits[1] / ((1 - share) * fits[0] + share * fits[1])
        share = similar.total(chance) / (others + 1)
    prior = (1 - share) * common + share * doubled + _UNLIKE * _scaled(population)
    if len(evidence) >= _FEWEST_COMPARED:
        # In a large sample, a cell that is like no other is most often a normal one.
        prior[(others[:, 0] == 0) & ~similar.is_doublet] += _scaled(-0.5 * (np.log(grid / 2) / _SPREAD) ** 2)
    return np.asarray(prior)


def _scaled(logs: Floats) -> Floats:
    """Return the probabilities that `logs` are in proportion to, along the last axis."""
    values = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(values / values.sum(axis=-1, keepdims=True))


def _peaks(posterior: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """Return the highest peaks' ploidies and their probabilities, in the order of those."""
    ploidies, masses = np.empty((2, len(posterior), _SOLUTIONS))
    for rank in range(_SOLUTIONS):
        ploidies[:, rank] = grid[posterior.argmax(axis=1)]
        is_near = np.abs(np.log(grid) - np.log(ploidies[:, rank, None])) < np.log(_SOLUTION_WIDTH)
        masses[:, rank] = posterior.sum(axis=1, where=is_near)
        posterior = np.where(is_near, 0, posterior)
    order = np.argsort(-masses, axis=1, kind="stable")
    ploidies, masses = (np.take_along_axis(values, order, axis=1) for values in (ploidies, masses))
    return np.where(masses > 0, ploidies, np.nan), masses
