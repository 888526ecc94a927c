"""The likelihood and the prior of purity and ploidy, for a bulk sample or a cell.

Both have a last axis of three classes of genome: quiet, altered and chaotic. `log_posterior` joins them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depthcall import _core
from depthcall.genome.axis import Floats, Ints

# Bases that give a segment a full vote. It is one event, with one error, however much longer it is.
_FULL_VOTE_LENGTH = 20_000_000
# Full votes that a genome has room for at least, so that a small one can tell its scale too.
_FEWEST_VOTES = 25
# Standard deviation of the logarithm of a stated ploidy, which is often a rough figure.
_STATED_PLOIDY_SPREAD = 0.08
_NO_ALLELES = np.empty((0, _core.ALLELE_FRACTIONS), np.float32)


class Straying(NamedTuple):
    """How segments may miss the lattice: by a share of their level, or as the share that is subclonal."""

    unevenness: float
    subclonal: float
    has_heavy_tails: bool = True


CELL_STRAYINGS = tuple(Straying(unevenness, 0.02) for unevenness in (0.01, 0.025, 0.06, 0.15))
"""A cell has no subclones, but a missed breakpoint or replication puts a segment between two levels."""


def votes(lengths: Floats | Ints, genome: float | None = None) -> Floats:
    """Return each segment's share of a full vote, from its bases and the `genome`'s: by default their sum."""
    return np.asarray(
        np.minimum(lengths / min(_FULL_VOTE_LENGTH, (genome or lengths.sum()) / _FEWEST_VOTES), 1)
    )


def log_likelihoods(
    genomes: Sequence[Floats],
    ploidies: Floats,
    purities: Floats | float = 1.0,
    *,
    strayings: Sequence[Straying] = CELL_STRAYINGS,
    alleles: Sequence[Floats] | None = None,
) -> Floats:
    """Return the log-density of each genome's levels, as genomes × points × classes.

    Parameters
    ----------
    genomes
        For each, rows of ``level variance vote normal_copies``, with levels relative to the autosomes' mean.
    ploidies, purities
        The points to score.
    strayings
        The likelihood is the mean over these.
    alleles
        For each genome, levels × `_core.ALLELE_FRACTIONS` likelihoods of minor allele fractions from 0 to ½,
        where each row has a mean of 1.
    """
    curves = [_NO_ALLELES] * len(genomes) if alleles is None else alleles
    pairs = [(_single(levels), _single(own)) for levels, own in zip(genomes, curves, strict=True)]
    points = _single(ploidies), _single(np.broadcast_to(purities, ploidies.shape))
    scores = _core.scale_likelihoods(pairs, *points, strayings)
    return scores.reshape(len(genomes), len(ploidies), scores.shape[1])


def log_prior(ploidies: Floats, expected: float | None = None) -> Floats:
    """Return the log-density of each ploidy's logarithm, as points × classes. `expected` replaces it."""
    prior = _core.ploidy_prior(np.ascontiguousarray(ploidies, np.float64))
    if expected is None:
        return prior
    deviates = np.log(ploidies / expected)[:, None] / _STATED_PLOIDY_SPREAD
    total = prior.shape[1] * _STATED_PLOIDY_SPREAD * np.sqrt(2 * np.pi)
    return np.broadcast_to(-(deviates**2) / 2 - np.log(total), prior.shape)


def log_posterior(likelihoods: Floats, prior: Floats) -> Floats:
    """Return the log of the joint density, summed over the classes."""
    # NumPy reduces a short last axis slowly, so the classes go first.
    joint = np.moveaxis(likelihoods + prior, -1, 0).copy()
    top = joint.max(axis=0)
    return np.asarray(top + np.log(np.exp(joint - top).sum(axis=0)))


def _single(values: Floats) -> np.typing.NDArray[np.float32]:
    return np.ascontiguousarray(values, np.float32)
