"""Weighs each clone's ploidies by whether their totals allow its imbalances.

Three copies to one, or a balanced stretch with the depth of one copy, show a doubling that depth cannot.
"""

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, sums
from depthcall.cells.haplotypes.reads import SiteReads
from depthcall.cells.haplotypes.states import SECOND_EVENT_COST, TRIED, Totals, divide, shift_costs
from depthcall.cells.haplotypes.sweep import FLOOR_VARIANCE, WAVE_WINDOWS, Imbalances, Windows
from depthcall.cells.layout import Layout
from depthcall.cells.scale.ploidy import Solutions
from depthcall.cells.study import Study

# The most that a window counts against a ploidy, in nats. One in a hundred straddles a breakpoint.
_WINDOW_COST = 4.5
# Copies from a whole number beyond which a window's total is too doubtful to judge a ploidy.
_DOUBTFUL_COPIES = 0.3
# Ploidies within this factor are one solution.
_SAME_PLOIDY = 1.12
# Cells that it takes to show a higher ploidy, which has a state for whatever uneven amplification gives.
_FEWEST_WITNESSES = 3
# The most nats that depth holds against a doubling, which it cannot see, or against a normal cell with waves.
_BLIND_COST = 12.0
# The share of the genome that nearly every aneuploid tumour has lost a haplotype in: about one arm.
_LEAST_LOST = 0.02
# The odds that a cell of no clone which has lost less is aneuploid all the same.
_WITHOUT_LOSS = 0.1


def levels(study: Study, members: Ints, windows: Windows) -> Floats:
    """Return the depth of those cells together in each window, relative to their mean."""
    observed, expected = (
        sums(own[members].sum(axis=0), windows.in_blocks)
        for own in (study.first.observed, study.first.expected)
    )
    return observed / np.maximum(expected, 1e-30)


def reweighted(
    reads: SiteReads,
    cells: Imbalances,
    study: Study,
    labels: Ints,
    layout: Layout,
    *,
    contrast: float,
    bounds: tuple[float, float],
    is_stated: Flags,
) -> Solutions:
    """Return the solutions in the light of the alleles. A good cell of no clone is judged by itself."""
    groups = np.where(study.is_good & (labels < 0), labels.max() + 1 + np.arange(len(labels)), labels)
    present = np.unique(groups[study.is_good])
    if is_stated.all() or not len(present):
        return study.solutions
    groups = np.where(np.isin(groups, present), present.searchsorted(groups), -1)
    good, windows = np.where(study.is_good, groups, -1), cells.windows
    pools, ranges = cells.pooled(good), reads.ranges(layout, windows.in_bins)
    curves = reads.pooled(good, len(present)).curves(ranges, pools.means.clip(-0.95, 0.95), contrast * TRIED)[
        0
    ]
    curves -= curves.max(axis=2, keepdims=True)
    # Cells that differ sum to a share that only a higher ploidy has, so a window counts as far as they agree.
    variances = FLOOR_VARIANCE + cells.smoothed().spreads(good)
    curves /= (pools.dispersions * (1 + variances * pools.precisions))[..., None]

    ploidies, logs = _with_blind_spots(study, bounds, is_stated)
    for group in range(len(present)):
        members, own = np.flatnonzero((groups == group) & ~is_stated), np.flatnonzero(good == group)
        middle = own[ploidies[own, 0].argsort(kind="stable")[len(own) // 2]]
        candidates = ploidies[middle][~np.isnan(ploidies[middle])]
        baseline = study.sexes.baselines[study.sexes.of_baseline()[middle], windows.middles]
        scores = _scores(levels(study, own, windows), candidates, baseline, curves[:, group], windows)
        if len(own) < _FEWEST_WITNESSES:
            scores = np.where(
                candidates > _SAME_PLOIDY * candidates[0], np.minimum(scores, scores[0]), scores
            )
        distances = np.abs(np.log(np.nan_to_num(ploidies[members, :, None], nan=1) / candidates))
        is_near = distances.min(axis=2) < np.log(_SAME_PLOIDY)
        logs[members] += np.where(is_near, scores[distances.argmin(axis=2)], scores.min())
        if labels[middle] < 0 and _has_both_haplotypes(curves[:, group]):
            # Waves can fit a high ploidy, but a cell like no other that has lost nothing is mostly normal.
            is_diploid = np.abs(np.log(ploidies[members] / 2)) < np.log(_SAME_PLOIDY)
            best = logs[members].max(axis=1, keepdims=True)
            logs[members] = np.where(is_diploid, best - np.log(_WITHOUT_LOSS), logs[members])
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    order = np.argsort(-logs, axis=1, kind="stable")[:, : study.solutions.ploidies.shape[1]]
    probabilities = np.take_along_axis(weights / weights.sum(axis=1, keepdims=True), order, axis=1)
    is_assumed = study.solutions.is_assumed & (order[:, 0] == 0)
    return Solutions(np.take_along_axis(ploidies, order, axis=1), probabilities, is_assumed)


def _has_both_haplotypes(curves: Matrix) -> bool:
    """Return whether most windows can tell a lost haplotype, and almost none of them shows one."""
    gains = curves[:, [0, -1]].max(axis=1) - curves[:, TRIED == 0][:, 0]
    return bool((gains < -1).mean() > 0.5 and (gains > 1).mean() < _LEAST_LOST)


def _with_blind_spots(study: Study, bounds: tuple[float, float], is_stated: Flags) -> tuple[Floats, Floats]:
    """Return each cell's ploidies and their log-probabilities. Twice the first, and 2, are among them."""
    ploidies = np.pad(study.solutions.ploidies, ((0, 0), (0, 2)), constant_values=np.nan)
    with np.errstate(divide="ignore"):
        logs = np.log(np.pad(study.solutions.probabilities, ((0, 0), (0, 2))))
    for spare, wanted in ((-2, 2 * ploidies[:, 0]), (-1, np.full(len(logs), 2.0))):
        rows = np.flatnonzero((bounds[0] <= wanted) & (wanted <= bounds[1]) & ~is_stated)
        is_near = np.abs(np.log(ploidies[rows] / wanted[rows, None])) < np.log(_SAME_PLOIDY)
        at = rows, np.where(is_near.any(axis=1), is_near.argmax(axis=1), spare)
        ploidies[at] = np.where(is_near.any(axis=1), ploidies[at], wanted[rows])
        logs[at] = np.maximum(logs[at], -_BLIND_COST)
    return ploidies, logs


def _scores(depth: Floats, ploidies: Floats, baseline: Ints, curves: Matrix, windows: Windows) -> Floats:
    """Return the log-likelihood of a clone's `curves` at each of its `ploidies`. Depth chose the first."""
    copies = depth * ploidies[0]
    whole, ratios = np.rint(copies), ploidies[:, None] / ploidies[0]
    # A step of one window may be bias. Only steady depth near a whole number is a total to judge by.
    is_steady = np.r_[False, (whole[2:] == whole[1:-1]) & (whole[1:-1] == whole[:-2]), False]
    is_sure = is_steady & (np.abs(copies - whole) < _DOUBTFUL_COPIES) & (baseline > 1)
    if not len(sure := np.flatnonzero(is_sure)):
        return np.zeros(len(ploidies))
    is_multiple = np.abs(ratios / np.maximum(np.rint(ratios), 1) - 1) < 0.05
    totals = np.rint(np.where(is_multiple, whole * np.rint(ratios), copies * ratios)).astype(np.int64)[
        :, sure
    ]
    # At a ploidy of 2 the cells may also be normal, with nothing but waves in their depth.
    totals = np.vstack([totals, np.full(len(sure), 2)])
    halves = np.maximum(np.ceil(np.median(totals, axis=1) / 2 - 0.6), 1).astype(np.int64).repeat(len(sure))
    is_first = np.tile(np.diff(windows.contigs.searchsorted(sure, side="right"), prepend=0) > 0, len(totals))
    # A higher ploidy has to beat a lower one even if that has some wrong totals, as it will in uneven depth.
    variance = np.mean(((copies - whole) / np.maximum(whole, 1)).clip(-0.5, 0.5) ** 2)
    costs = (
        shift_costs(totals, np.vstack([copies * ratios, copies * 2 / ploidies[0]])[:, sure], variance)
        / WAVE_WINDOWS
    )
    costs[:, np.r_[ploidies > _SAME_PLOIDY * ploidies[0], True]] = np.inf
    pieces = Totals(
        is_first, totals.ravel(), np.stack([halves, halves]), np.zeros_like(is_first), costs.reshape(2, -1)
    )
    found = divide(pieces, np.tile(np.maximum(curves[sure], -_WINDOW_COST), (len(totals), 1)))
    # Each stretch that a doubling alone cannot give took a later event.
    is_later = (
        found.b.reshape(totals.shape) % np.r_[np.where(is_multiple, np.rint(ratios), 1)[:, 0], 1][:, None] > 0
    )
    events = np.diff(is_later.astype(int), prepend=0).clip(0).sum(axis=1)
    *scores, normal = found.scores.reshape(totals.shape).sum(axis=1) - SECOND_EVENT_COST * events
    is_diploid = np.abs(np.log(ploidies / 2)) < np.log(_SAME_PLOIDY)
    return np.asarray(np.where(is_diploid, np.maximum(scores, normal), scores))
