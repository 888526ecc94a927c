"""Divides the totals that depth gave between the haplotypes, on the shared core.

A state is how far ``A − B`` lies from that of a reference: the clone for a cell, and an even genome for a
clone. So a path pays for the owner's own events alone. ``A − B`` is odd where the total is, so every other
state stands for a total that is one copy off, which the alleles may choose where the depth is in doubt.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix
from depthcall.model.rescoring import CopyScale, Kind, Pieces, States, rescore

TRIED = np.array([-1, -0.92, -0.8, -2 / 3, -0.5, -1 / 3, -0.2, 0, 0.1, 0.2, 1 / 3, 0.5, 2 / 3, 0.8, 0.92, 1])
"""The imbalances at which curves are taken: those of the common states, and some for amplicons."""

BREAKPOINT_COST = 7.0
"""Nats for a change of haplotypes that keeps the total: a cell has about one, at any of a thousand places."""
SECOND_EVENT_COST = 4.0
"""Nats for a second event at a change of the total or a contig's start, such as a trade of copies."""

# The largest departure of A − B that is a state.
_WIDEST = 8
# The largest change of the total that the states cover in full. Above, one haplotype takes nearly all of it.
_LARGEST_CHANGE = 4
# The highest total whose neighbours, and whose loss of a haplotype despite stray reads, the alleles can tell.
_HIGHEST_TOLD = 6
# The chance that a change falls on a haplotype which the reference lacks.
_REGAINED = 0.02
# Nats against a lost haplotype keeping a tenth more of the reads than it does in the sample's other cells.
_STRAY_COST = 4.0
# The least standard deviation of a segment's mean, as a share of it.
_LEAST_STRAYING = 0.02
# Nats against a piece's departure towards B. Where no other owner phases it, rounding would else choose.
_TIE_COST = 0.005
# The log-likelihood of a state with negative copies, which the core drops.
_IMPOSSIBLE = -1e4

_DEPARTURES = np.arange(-_WIDEST, _WIDEST + 1)
_SCALE = CopyScale(1, 2 * _WIDEST)
_STATES = States(
    *np.broadcast_arrays(float(Kind.CLONAL), _DEPARTURES * 1.0, np.nan, _DEPARTURES + _SCALE.offset, 0.0, 1.0)
)


@dataclass(frozen=True, eq=False)
class Totals:
    """Consecutive pieces, as depth called them.

    Attributes
    ----------
    reference
        The copies of A and of B that each would have without an event.
    is_haploid
        Whether only A was inherited, as on a male's X.
    costs
        The nats that depth holds against one copy fewer, and against one more. With None, the totals stand.
    """

    is_first: Flags
    copies: Ints
    reference: Ints
    is_haploid: Flags
    costs: Floats | None = None


class Divided(NamedTuple):
    """For each piece: its total and its copies of B; the chances of another total and of ``A = B``; and its
    part of the path's log-likelihood."""

    copies: Ints
    b: Ints
    error: Floats
    balanced: Floats
    scores: Floats


def divide(totals: Totals, curves: Matrix | Floats) -> Divided:
    """Return the likeliest haplotypes, given pieces × log-likelihoods at `TRIED`."""
    is_free = totals.is_first | (np.diff(totals.copies - totals.reference.sum(axis=0), prepend=0) != 0)
    evidence = np.full((len(curves), len(_DEPARTURES)), _IMPOSSIBLE)
    shifts, copies_of_b = np.zeros(evidence.shape, np.int8), np.zeros(evidence.shape, np.int64)
    for shift in (0,) if totals.costs is None else (0, -1, 1):
        piece, state, b, scores = _options(totals, curves, is_free, shift)
        is_better = scores > evidence[piece, state]
        chosen = piece[is_better], state[is_better]
        evidence[chosen], shifts[chosen], copies_of_b[chosen] = scores[is_better], shift, b[is_better]

    jump, ones = np.where(is_free, 0, -BREAKPOINT_COST), np.ones(len(curves))
    # With no weight, a piece's mean has no say.
    pieces = Pieces(
        is_first=totals.is_first,
        jump=jump,
        mean=ones,
        weight=0 * ones,
        length=ones,
        **dict.fromkeys(("usual", "baseline", "stray", "wave", "covariance"), 0.0),
        **dict.fromkeys(("sampling", "tail"), 1.0),
    )
    rescored = rescore(pieces, _STATES, _SCALE, evidence=evidence)
    firsts, states = (rescored.segments[name].to_numpy() for name in ("first", "state"))
    path = np.arange(len(curves)), np.repeat(states, np.diff(firsts, append=len(curves)))
    scores = np.where(evidence[path] > _IMPOSSIBLE, evidence[path], 0)
    scores[firsts] += jump[firsts]
    return Divided(
        totals.copies + shifts[path],
        copies_of_b[path],
        rescored.posterior.sum(axis=1, where=shifts != shifts[path][:, None]),
        rescored.posterior.sum(axis=1, where=2 * copies_of_b == totals.copies[:, None] + shifts),
        scores,
    )


def imbalance(copies: Ints, b: Ints) -> Floats:
    """Return ``(A − B) / (A + B)``, or 0 where there is no copy."""
    return np.asarray((copies - 2 * b) / np.maximum(copies, 1))


def shift_costs(copies: Ints, means: Floats, variances: Floats | float) -> Floats:
    """Return the nats against one copy fewer and one more, given the relative `variances` of `means`."""
    others = np.stack([copies - 1, copies + 1])
    squares = np.maximum((means - others) ** 2 - (means - copies) ** 2, 0)
    return np.asarray(squares / (2 * (variances + _LEAST_STRAYING**2) * ((copies + others) / 2) ** 2))


def _options(
    totals: Totals, curves: Matrix | Floats, is_free: Flags, shift: int
) -> tuple[Ints, Ints, Ints, Floats]:
    """Return the pieces and states that are possible with `shift` more copies, their B and their evidence."""
    pieces, costs = np.arange(len(curves)), np.zeros(len(curves))
    if shift and totals.costs is not None:
        costs = totals.costs[int(shift > 0)] + SECOND_EVENT_COST * is_free
        is_told = (totals.copies + min(shift, 0) > 0) & (totals.copies <= _HIGHEST_TOLD) & ~totals.is_haploid
        # No curve makes up for more than its own range, or for a breakpoint that its neighbours would save.
        pieces = np.flatnonzero(is_told & (costs < np.ptp(curves, axis=1) + 2 * BREAKPOINT_COST))
    copies, reference = totals.copies[pieces] + shift, totals.reference[:, pieces]
    change = copies - reference.sum(axis=0)
    skipped = (np.maximum(np.abs(change) - _LARGEST_CHANGE, 0) + 1) // 2 * 2
    twice_b = (change + 2 * reference[1])[:, None] - _DEPARTURES - np.sign(_DEPARTURES) * skipped[:, None]
    most = np.where(totals.is_haploid[pieces], 0, 2 * copies)[:, None]
    row, state = np.nonzero((twice_b & 1 == 0) & (twice_b >= 0) & (twice_b <= most))
    piece, b = pieces[row], twice_b[row, state] // 2
    scores = _at(curves, piece, copies[row], b) - costs[piece] - _TIE_COST * (_DEPARTURES[state] < 0)

    # Where the total changes, so must the state, and each haplotype is hit in proportion to its copies.
    free = np.flatnonzero(is_free[piece])
    row, reference = row[free], reference[:, row[free]]
    steps = np.abs(np.stack([copies[row] - b[free], b[free]]) - reference)
    trades = (steps.sum(axis=0) - np.abs(change[row])) / (2 * np.maximum(reference.min(axis=0), 1))
    shares = np.maximum(reference / np.maximum(reference.max(axis=0), 1), _REGAINED)
    scores[free] += (np.minimum(steps, 3) * np.log(shares)).sum(axis=0) - SECOND_EVENT_COST * np.ceil(trades)
    return piece, state, b, scores


def _at(curves: Matrix | Floats, piece: Ints, copies: Ints, b: Ints) -> Floats:
    """Return the `curves` of those pieces at their states, by a parabola through the three nearest points."""
    # On the scale of log-odds a binomial's log-likelihood is smooth to the ends.
    nodes, wanted = np.arctanh(0.97 * TRIED), np.arctanh(0.97 * imbalance(copies, b))
    middle = ((nodes[1:] + nodes[:-1]) / 2).searchsorted(wanted).clip(1, len(TRIED) - 2)
    (x0, x1, x2), (y0, y1, y2) = (
        [own[middle + step] for step in (-1, 0, 1)] for own in (nodes, np.arange(len(TRIED)))
    )
    y0, y1, y2 = (curves[piece, at] for at in (y0, y1, y2))
    slope = (y1 - y0) / (x1 - x0)
    values = y0 + (wanted - x0) * (slope + (wanted - x1) * ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0))
    is_lost = ((b == 0) | (b == copies)) & (copies <= _HIGHEST_TOLD)
    strayed = np.where(b == 0, y0, y2) - _STRAY_COST
    return np.asarray(np.where(is_lost, np.maximum(values, strayed), values) * (copies > 0))
