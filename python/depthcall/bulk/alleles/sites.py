"""The sites whose alleles count, and what they say of a stretch's minor allele fraction."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.alleles import FRACTIONS, AlleleCounts, AlleleModel

LOCUS_LENGTH = 100_000
"""Bases in a locus: about a haplotype block, as long as an outbred genome's homozygous stretches."""

# Error of a long segment's allele fraction that no number of sites removes.
_FRACTION_ERROR = 0.005
# The same near a half, where a slight imbalance looks just like a little more overdispersion.
_BALANCE_ERROR = 0.012
# Groups of sites whose likelihoods are kept, at most: 25 MB.
_MOST_GROUPS = 30_000
# Sites in a group, at least. The phase starts afresh in each.
_FEWEST_IN_GROUP = 64
# Sites to either side over which a breakpoint is sought, at least.
_SEARCHED_SITES = 100
# Parts of the genome, of which one is searched where that has more sites: 3 Mb in a human.
_SEARCHED_PARTS = 1000
# Nats by which two fractions have to fit better than one, for the alleles to place a breakpoint.
_CLEAR_CHANGE = 3.5
# Nats for each locus whose sites are all skewed by a paralogue's reads.
_MISALIGNED_COST = 2.0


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

    def take(self, is_kept: Flags) -> Self:
        kept = np.flatnonzero(is_kept)
        return replace(self, position=self.position[kept], counts=self.counts.take(kept))

    def within(self, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Return the range of sites in each stretch."""
        return np.searchsorted(self.position, start), np.searchsorted(self.position, end)

    @cached_property
    def _totals(self) -> tuple[int, Floats]:
        """The sites in a group, and the log-likelihoods of all sites before each group."""
        size = max(_FEWEST_IN_GROUP, len(self.position) // _MOST_GROUPS)
        bounds = np.arange(0, len(self.position) + 1, size)
        curves = self.model.log_likelihoods(self.counts, bounds[:-1], bounds[1:])
        return size, np.cumsum(np.pad(curves, ((1, 0), (0, 0))), axis=0)

    def log_likelihoods(self, start: Ints, end: Ints) -> Floats:
        """Return stretches × `FRACTIONS`. Only the sites beyond a stretch's whole groups are scored anew."""
        (first, last), (size, totals) = self.within(start, end), self._totals
        low = np.minimum(-(-first // size), len(totals) - 1)
        high = np.maximum(last // size, low)
        inner_first = np.clip(low * size, first, last)
        inner_last = np.clip(high * size, inner_first, last)
        ends = self.model.log_likelihoods(
            self.counts, np.append(first, inner_last), np.append(inner_first, last)
        )
        return np.asarray(totals[high] - totals[low] + ends[: len(start)] + ends[len(start) :])

    def breakpoints(self, start: Ints, guess: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Return the indices of the `guess`es where the fraction changes, and a column for each of those.

        The rows are the likeliest place, and the ends of its 95% interval. The fractions are those from
        `start` to `guess`, and from there to `end`. A place stays nearer to its guess than to either, so that
        neighbouring breakpoints keep their order.
        """
        left, right = self.log_likelihoods(start, guess), self.log_likelihoods(guess, end)
        gain = left.max(axis=1) + right.max(axis=1) - (left + right).max(axis=1)
        sides = FRACTIONS[np.column_stack([left.argmax(axis=1), right.argmax(axis=1)])]
        first, last = self.within((start + guess) // 2 + 1, (guess + end) // 2)
        middle = np.searchsorted(self.position, guess)
        reach = max(_SEARCHED_SITES, len(self.position) // _SEARCHED_PARTS)
        first, last = np.maximum(first, middle - reach), np.minimum(last, middle + reach)
        placed, rows = np.array([guess] * 3), np.flatnonzero((last - first > 1) & (gain > _CLEAR_CHANGE))
        for row in rows:
            index, fractions = np.arange(last[row] - first[row]), sides[row]
            each = self.model.log_likelihoods(
                self.counts.take(first[row] + index), index, index + 1, fractions
            )
            scores = np.cumsum(each[:-1, 0] - each[:-1, 1])
            total = np.cumsum(np.exp(scores - scores.max()))
            low, median, high = first[row] + np.searchsorted(total, total[-1] * np.array([0.025, 0.5, 0.975]))
            best = (self.position[median] + self.position[median + 1] + 1) // 2
            placed[:, row] = best, min(self.position[low] + 1, best), self.position[high + 1]
        return rows, placed[:, rows]

    def tempered(self, start: Ints, end: Ints, *, tail: int, autozygous: float = 0) -> Floats:
        """Return the likelihoods of `FRACTIONS`, up to a factor in each row, for real stretches.

        Their fractions stray as a Student t with `tail` degrees of freedom. A short one may have any
        fraction, as misaligned reads give. Without a normal it may also have been homozygous from birth, and
        so may the share `autozygous` of long ones.
        """
        curves = self.log_likelihoods(start, end)
        blurred = np.exp(curves - curves.max(axis=1, keepdims=True)) @ _blur(tail)
        first, last = self.within(start, end)
        loci = (self._loci[last] - self._loci[first] + (last > first))[:, None]
        chance = blurred.mean(axis=1, keepdims=True) * np.exp(-_MISALIGNED_COST * loci)
        if not self.is_genotyped:
            chance += blurred[:, :1] * (np.exp(-loci) + autozygous)
        return np.asarray(blurred + chance)

    @cached_property
    def _loci(self) -> Ints:
        """The number of times that the sites before each have entered another locus."""
        return np.append([0, 0], np.cumsum(np.diff(self.position // LOCUS_LENGTH) != 0))


@cache
def _blur(tail: int) -> Floats:
    """The chance of each true fraction, in rows, about each expected one."""
    near_balance = _BALANCE_ERROR**2 / (0.5 - FRACTIONS + _BALANCE_ERROR)
    squares = (FRACTIONS[:, None] - FRACTIONS) ** 2 / (_FRACTION_ERROR**2 + near_balance**2)
    density = (1 + squares / tail) ** (-(tail + 1) / 2)
    return np.asarray(density / density.sum(axis=0))
