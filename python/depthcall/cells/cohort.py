"""What the cells decide together: each one's scale, which are noisy, the clones and the bias."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells import quality
from depthcall.cells.arrays import Flags, Floats, Ints, divided, sums
from depthcall.cells.calls.integers import Call, refined_ploidy
from depthcall.cells.clones.clustering import find_clones
from depthcall.cells.clones.pseudobulk import call_clones, pool_clones
from depthcall.cells.layout import Layout
from depthcall.cells.published.scale import Solutions, published_solutions
from depthcall.cells.scale.ploidy import common_ploidies, likely_solutions
from depthcall.cells.settings import Settings
from depthcall.cells.signal.first_pass import Survey, pilot_bias, survey_cells
from depthcall.cells.signal.noise import Noise
from depthcall.inputs.counts.matrix import Counts

# Cells are related if their profiles correlate at this scale, where even a shallow one has little noise.
_KIN_BASES = 5_000_000
# In a smaller sample, having no kin says nothing about a cell.
_FEWEST_FOR_KIN = 5
# A normal cell added to one of ploidy 5 raises it by this factor.
_DOUBLET_RATIO = 1.4


@dataclass(frozen=True, eq=False)
class Cohort:
    """The arrays have an entry for each cell. A label indexes `clones`, or is -1."""

    layout: Layout
    clones: list[Call]
    curves: Floats
    edges: list[Ints]
    noise: list[Noise]
    solutions: list[Solutions]
    reasons: list[str | None]
    labels: Ints


def study_cohort(
    counts: Counts,
    cells: Ints,
    reads: Floats,
    layout: Layout,
    settings: Settings,
    *,
    grid: Floats,
    given: Floats,
) -> Cohort:
    """Study `cells`, which have those `reads` and those `given` ploidies or NaN."""
    is_thin = quality.has_too_few_reads(reads, layout)
    prior = None
    if not settings.as_published and (~is_thin).sum() > 1:
        prior, tally = pilot_bias(counts, cells[~is_thin], layout, settings)
        layout = layout.with_bias(prior.shrunk(tally))
    survey = survey_cells(counts, cells, layout, settings, grid)

    is_uneven = np.zeros(len(cells), bool)
    is_uneven[~is_thin] = quality.is_uneven(survey.unevenness[~is_thin])
    solutions, common = _solutions(survey, ~is_thin & ~is_uneven, layout, settings, grid, given)
    ploidies = np.array(
        [refined_ploidy(own, best.ploidies[0]) for own, best in zip(survey.segments, solutions, strict=True)]
    )
    is_misfit = quality.is_poor_fit(
        np.array(list(map(quality.off_integer_share, survey.segments, ploidies, survey.noise)))
    )
    is_good = ~(is_thin | is_uneven | is_misfit)

    clustering = find_clones(
        survey.observed, survey.expected, ploidies, survey.noise, is_good, layout.block_contig_edges
    )
    # Two cells in one have whole copy numbers too, but more of them than their kin, and match no clone.
    is_doublet = np.isnan(given) & (clustering.labels < 0) & (ploidies > _DOUBLET_RATIO * common)
    is_good &= ~is_doublet
    clones: list[Call] = []
    surveyed = layout.index
    # A lone cell is its own pool, and would only repeat its call.
    if is_good.any() and len(cells) > 1:
        pools = pool_clones(
            counts, cells, np.flatnonzero(is_good), survey, ploidies, clustering, layout, settings
        )
        clones, layout = call_clones(pools, prior, layout, settings)

    kept_before = np.r_[0, np.cumsum(layout.bins["is_usable"].to_numpy()[surveyed])]

    reasons = np.select(
        [
            is_thin,
            is_uneven & _leans_to_gc(survey, is_good, layout, settings),
            is_uneven,
            is_misfit,
            is_doublet,
        ],
        [quality.TOO_FEW_READS, quality.REPLICATING, quality.UNEVEN, quality.POOR_FIT, quality.DOUBLET],
        "",
    )
    return Cohort(
        layout,
        clones[: clustering.labels.max() + 1],
        survey.curves,
        [np.unique(kept_before[own.edges]) for own in survey.segments],
        survey.noise,
        solutions,
        [str(reason) or None for reason in reasons],
        clustering.labels,
    )


def _solutions(
    survey: Survey, is_donor: Flags, layout: Layout, settings: Settings, grid: Floats, given: Floats
) -> tuple[list[Solutions], Floats]:
    """Return each cell's solutions, and the ploidy of its kin or NaN."""
    if settings.as_published:
        return [
            published_solutions(own, grid, ploidy) for own, ploidy in zip(survey.segments, given, strict=True)
        ], np.full(len(given), np.nan)
    blocks = len(layout.block_edges) - 1
    edges = divided(np.array([0, blocks]), min(_KIN_BASES / layout.bases[-1], 0.02) * blocks)
    # Amplifications would decide a correlation alone.
    profiles = np.minimum(sums(survey.observed, edges) / sums(survey.expected, edges), 2.5)
    common = common_ploidies(survey.likelihoods, profiles, is_donor, grid)
    return [
        likely_solutions(
            survey.segments[cell],
            survey.noise[cell].dispersion,
            survey.likelihoods[cell],
            grid,
            common=common[cell],
            given=given[cell],
            is_alone=len(given) < _FEWEST_FOR_KIN,
        )
        for cell in range(len(given))
    ], common


def _leans_to_gc(survey: Survey, is_good: Flags, layout: Layout, settings: Settings) -> Flags:
    """Return which cells favour GC-rich regions more than the good cells do. Those replicate first."""
    slopes = survey.curves[:, 0] if settings.as_published else survey.curves[:, -2]
    return np.asarray(slopes > (np.quantile(slopes[is_good], 0.9) if is_good.any() else 0))
