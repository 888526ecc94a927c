"""The sites whose alleles count, and what they say of a stretch's minor allele fraction."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from depthcall.genome.axis import Floats, Ints
from depthcall.model.alleles import FRACTIONS, AlleleCounts, AlleleModel

# Error of a long segment's allele fraction that no number of sites removes.
_FRACTION_ERROR = 0.005
# The same near a half, where a slight imbalance looks just like a little more overdispersion.
_BALANCE_ERROR = 0.012
# Mean length, in bases, of the homozygous stretches that every outbred genome has.
_HOMOZYGOUS_LENGTH = 100_000


@dataclass(frozen=True, eq=False)
class Sites:
    """Sites in the order of the axis, where normal cells have two copies.

    Attributes
    ----------
    is_genotyped
        Whether a normal has shown them to be heterozygous.
    contamination
        The share of the reads that are another person's, where homozygous sites tell it.
    notes
        Warnings about whose reads they are, which have been logged.
    """

    position: Ints
    counts: AlleleCounts
    model: AlleleModel
    is_genotyped: bool
    contamination: float | None = None
    notes: tuple[str, ...] = ()

    def within(self, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Return the range of sites in each stretch."""
        return np.searchsorted(self.position, start), np.searchsorted(self.position, end)

    def log_likelihoods(self, start: Ints, end: Ints, fractions: Floats = FRACTIONS) -> Floats:
        """Return stretches × `fractions`."""
        return self.model.log_likelihoods(self.counts, *self.within(start, end), fractions)

    def tempered(self, curves: Floats, length: Floats | Ints, *, tail: int) -> Floats:
        """Return the likelihoods of `log_likelihoods`, up to a factor in each row, for real segments.

        Their fractions stray as a Student t with `tail` degrees of freedom. Without a normal, a stretch may
        also have been homozygous from birth, whatever its copies.
        """
        relative = np.exp(curves - curves.max(axis=1, keepdims=True))
        blurred = relative @ _blur(tail)
        if not self.is_genotyped:
            blurred += blurred[:, :1] * np.exp(-length[:, None] / _HOMOZYGOUS_LENGTH)
        return np.asarray(blurred)


@cache
def _blur(tail: int) -> Floats:
    """The chance of each true fraction, in rows, about each expected one."""
    near_balance = _BALANCE_ERROR**2 / (0.5 - FRACTIONS + _BALANCE_ERROR)
    squares = (FRACTIONS[:, None] - FRACTIONS) ** 2 / (_FRACTION_ERROR**2 + near_balance**2)
    density = (1 + squares / tail) ** (-(tail + 1) / 2)
    return np.asarray(density / density.sum(axis=0))
