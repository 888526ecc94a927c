"""The path through the stretches between candidate breakpoints, and how sure each of its segments is.

``src/kernels/src/model`` has the model, and describes each field.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from depthcall import _core
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.confidence import phred

_NO_HINTS = np.empty((0, 0))


class Kind(IntEnum):
    """What a state stands for."""

    CLONAL, SUBCLONAL, AMPLIFIED, INHERITED, ARTEFACT = range(5)


class CopyScale(NamedTuple):
    """So many copies have the level ``offset + spacing × copies``."""

    spacing: float
    offset: float


@dataclass(frozen=True, kw_only=True)
class Pieces:
    """The stretches between candidate breakpoints. A number stands for all of them.

    Attributes
    ----------
    is_first
        Whether it starts a contig.
    mean, weight, length
        Its level, its weight as in `Noise`, and its bases.
    jump
        The log-odds that it starts with a gain of one copy, or for a first piece that it has one too many.
    reversal
        The log of how much likelier that is if it undoes a change at the start of the piece before.
    artefact
        The log of how much likelier than usual an artefact is there.
    usual, baseline
        The copy number of the sample's typical level there, and the one that is no event.
    stray, sampling, wave, covariance, tail
        At a level `m` its mean has the variance ``sampling × (m + stray) + wave × m²``,
        as from `Noise.terms`.
    """

    is_first: Flags
    mean: Floats
    weight: Floats
    length: Floats | Ints
    jump: Floats | float
    reversal: Floats | float = 0.0
    artefact: Floats | float = 0.0
    usual: Floats | Ints | float
    baseline: Floats | Ints | float
    stray: Floats | float
    sampling: Floats | float
    wave: Floats | float
    covariance: Floats | float
    tail: Floats | float

    def matrix(self) -> NDArray[np.float64]:
        columns = np.broadcast_arrays(*(getattr(self, field.name) for field in fields(self)))
        return np.ascontiguousarray(np.column_stack(columns), np.float64)


class States(NamedTuple):
    """The table of states, as columns. Without alleles `minor` is NaN, and an artefact has no `copies`."""

    kind: Floats
    copies: Floats
    minor: Floats
    level: Floats
    spread: Floats
    odds: Floats


class StepOdds(NamedTuple):
    """Odds, as pieces × `changes`, that a piece starts with about that change of level."""

    changes: Floats
    odds: Floats


class Rescored(NamedTuple):
    """The Viterbi path, and its alternatives.

    Attributes
    ----------
    segments
        ``first state kind mean copy_number copy_number_low copy_number_high minor confidence
        event_confidence``, where ``first`` is the index of the segment's first piece.
    posterior
        The probability of each state, as pieces × states.
    log_evidence
        The log of the sum over all paths.
    """

    segments: pl.DataFrame
    posterior: Floats
    log_evidence: float


def state_table(
    pieces: Pieces,
    scale: CopyScale,
    *,
    highest_clonal: int,
    highest_subclonal: int = 0,
    has_alleles: bool = False,
) -> States:
    """Return whole copy numbers up to `highest_clonal`, thirds below `highest_subclonal`, and the rest."""
    table = _core.state_table(pieces.matrix(), scale, highest_clonal, highest_subclonal, has_alleles)
    return States(*table.reshape(-1, len(States._fields)).T)


def rescore(
    pieces: Pieces,
    states: States,
    scale: CopyScale,
    *,
    alternatives: Sequence[tuple[float, CopyScale]] = (),
    evidence: Floats | None = None,
    steps: StepOdds | None = None,
    path: ArrayLike = (),
) -> Rescored:
    """Return the best path through the `pieces`, in O(pieces × states²) time.

    Parameters
    ----------
    alternatives
        The other purities and ploidies that may be true, each with its probability.
    evidence
        Further log-likelihoods as pieces × states, such as those of alleles.
    path
        The state of each piece, to score that path in place of the best.
    """
    columns = np.zeros(len(states.level) ** 2, np.int64)
    if steps is not None:
        change = np.nan_to_num(states.level - states.level[:, None]).ravel()
        columns = np.searchsorted((steps.changes[1:] + steps.changes[:-1]) / 2, change)
    rows, posterior, log_evidence = _core.rescore(
        pieces.matrix(),
        np.ascontiguousarray(np.column_stack(states)),
        scale,
        [(probability, *other) for probability, other in alternatives],
        np.ascontiguousarray(_NO_HINTS if evidence is None else evidence, np.float64),
        (np.ascontiguousarray(_NO_HINTS if steps is None else steps.odds, np.float64), columns.tolist()),
        np.asarray(path, np.int64).tolist(),
    )
    first, state, mean, copies, low, high, error, event_error = rows.reshape(-1, 8).T
    row = state.astype(np.int64)
    with np.errstate(divide="ignore"):
        segments = {
            "first": first.astype(np.int64),
            "state": row,
            "kind": states.kind[row].astype(np.uint8),
            "mean": mean,
            "copy_number": copies.astype(np.int64),
            "copy_number_low": low.astype(np.int64),
            "copy_number_high": high.astype(np.int64),
            "minor": states.minor[row],
            "confidence": phred(np.log(error)),
            "event_confidence": phred(np.log(event_error)),
        }
    return Rescored(
        pl.DataFrame(segments, nan_to_null=True), posterior.reshape(-1, len(states.level)), log_evidence
    )
