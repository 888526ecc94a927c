"""Divides known totals between the haplotypes, on the shared core.

A state is how far ``A − B`` lies from that of a reference: the clone for a cell, and an even genome for a clone.
So a path pays for the owner's own events alone.
"""

from typing import NamedTuple

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix
from depthcall.model.rescoring import CopyScale, Kind, Pieces, States, rescore

TRIED = np.array(
    sorted(
        [0, 1 / 7, *(side * own for own in (1 / 5, 1 / 3, 1 / 2, 3 / 5, 2 / 3, 0.8, 1) for side in (-1, 1))]
    )
)
"""The imbalances at which curves are taken: those of up to six copies, and of a loss with many stray reads."""

BREAKPOINT_COST = 7.0
"""Nats for a change of haplotypes that keeps the total: a cell has about one, at any of a thousand places."""

# The largest departure of A − B that is a state.
_WIDEST = 8
# The largest change of the total that the states cover in full. Above, one haplotype takes nearly all of it.
_LARGEST_CHANGE = 4
# Nats for each trade of a copy between the haplotypes that comes with a change of the total, or a contig's start.
_TRADE_COST = 4.0
# The chance that a change falls on a haplotype which the reference lacks.
_REGAINED = 0.02
# Nats against a lost haplotype having more stray reads than it has in the sample's other cells.
_STRAY_COST = 4.0
_IMPOSSIBLE = -1e4

_DEPARTURES = np.arange(-_WIDEST, _WIDEST + 1)
_STATES = States(
    *np.broadcast_arrays(
        float(Kind.CLONAL), _DEPARTURES.astype(float), np.nan, _DEPARTURES + 2.0 * _WIDEST, 0.0, 1.0
    )
)


class Divided(NamedTuple):
    """Each piece's copies of B, the chance that A has as many, and the log-likelihood of the whole path."""

    b: Ints
    balanced: Floats
    score: float


def divide(
    is_first: Flags,
    totals: Ints,
    reference: Ints,
    curves: Matrix | Floats,
    is_haploid: Flags,
    *,
    unit: int = 1,
) -> Divided:
    """Return the likeliest haplotypes of consecutive pieces.

    Parameters
    ----------
    reference
        The copies of A and of B that each piece would have without an event.
    curves
        Pieces × log-likelihoods at `TRIED`.
    is_haploid
        Where only A was inherited, as on a male's X.
    unit
        The copies that the score counts as one event: 2 after a doubling.
    """
    change = totals - reference.sum(axis=0)
    skipped = (np.maximum(np.abs(change) - _LARGEST_CHANGE, 0) + 1) // 2 * 2
    twice_b = (change + 2 * reference[1])[:, None] - _DEPARTURES - np.sign(_DEPARTURES) * skipped[:, None]
    is_possible = (
        (twice_b % 2 == 0) & (twice_b >= 0) & (twice_b <= 2 * np.where(is_haploid, 0, totals)[:, None])
    )
    piece, state = np.nonzero(is_possible)
    b = twice_b[piece, state] // 2
    copies = np.stack([totals[piece] - b, b])

    # Where the total changes, so must the state, and each haplotype is hit in proportion to its copies.
    is_free = is_first | (np.diff(change, prepend=0) != 0)
    steps = np.abs(copies - reference[:, piece])
    trades = (steps.sum(axis=0) - np.abs(change[piece])) / (2 * unit)
    shares = reference / np.maximum(reference.max(axis=0), 1)
    hits = (np.minimum(steps, 3) * np.log(np.maximum(shares, _REGAINED))[:, piece]).sum(axis=0)
    evidence = np.full(is_possible.shape, _IMPOSSIBLE)
    evidence[piece, state] = _at(curves, piece, copies) + is_free[piece] * (hits - _TRADE_COST * trades)

    ones = np.ones(len(totals))
    jump = np.where(is_free, 0, -BREAKPOINT_COST)
    # With no weight, the depth has no say.
    depth = {
        "mean": ones,
        "weight": 0 * ones,
        "length": ones,
        "stray": 0,
        "sampling": 1,
        "wave": 0,
        "covariance": 0,
    }
    pieces = Pieces(is_first=is_first, jump=jump, usual=0, baseline=0, tail=1, **depth)  # type: ignore[arg-type]
    rescored = rescore(pieces, _STATES, CopyScale(1, 2 * _WIDEST), evidence=evidence)
    firsts, states = (rescored.segments[name].to_numpy() for name in ("first", "state"))
    path, every = np.repeat(states, np.diff(firsts, append=len(totals))), np.arange(len(totals))
    chosen = np.clip(twice_b[every, path] // 2, 0, np.where(is_haploid, 0, totals))
    balanced = (rescored.posterior * (twice_b == totals[:, None])).sum(axis=1)
    fits = np.where(is_possible[every, path], evidence[every, path], 0)
    return Divided(chosen, balanced, float(fits.sum() + jump[firsts].sum()))


def imbalance(totals: Ints, b: Ints) -> Floats:
    """Return ``(A − B) / (A + B)``, or 0 where there is no copy."""
    return (totals - 2 * b) / np.maximum(totals, 1)


def _at(curves: Matrix | Floats, piece: Ints, copies: Ints) -> Floats:
    """Return the `curves` of those pieces at the imbalances of their `copies`."""
    place = np.interp(imbalance(copies.sum(axis=0), copies[1]), TRIED, np.arange(len(TRIED)))
    low = np.minimum(place.astype(np.int64), len(TRIED) - 2)
    left, right = curves[piece, low], curves[piece, low + 1]
    values = left + (place - low) * (right - left)
    strayed = np.where(low == 0, right, left) - _STRAY_COST
    return np.where(copies.min(axis=0) == 0, np.maximum(values, strayed), values) * (copies.max(axis=0) > 0)
