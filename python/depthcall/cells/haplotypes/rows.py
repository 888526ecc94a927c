"""Calls that can be looked up by key, and cut by haplotype.

A key is ``owner × usable bins + bin``, so that all owners' edges lie on one axis.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints
from depthcall.cells.haplotypes.states import Divided, Totals, shift_costs
from depthcall.cells.layout import Layout
from depthcall.model.filters import PASS

# Bases over which depth strays as one, so that a longer segment holds its total more firmly.
_WAVE_BASES = 30_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """A `frame` of calls, sorted by owner and bin."""

    frame: pl.DataFrame
    layout: Layout

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {column.name: column.to_numpy() for column in self.frame if column.dtype.is_numeric()}

    @cached_property
    def keys(self) -> Ints:
        """Where each row starts."""
        return self.whole("owner") * len(self.layout) + self.whole("first")

    def at(self, keys: Ints) -> Ints:
        """Return the row that holds each key."""
        return self.keys.searchsorted(keys, side="right") - 1

    def values(self, name: str, rows: Ints | slice = slice(None)) -> Floats:
        """Return a column of numbers, at some `rows`."""
        return self._columns[name][rows]

    def whole(self, name: str, rows: Ints | slice = slice(None)) -> Ints:
        """Return the same, as integers."""
        return self.values(name, rows).astype(np.int64)

    @cached_property
    def _owners(self) -> tuple[Ints, Floats, Ints]:
        """Each owner's copies of A in an even genome, its segments' relative variance; each row's bases."""
        owner, copies, bases = self.whole("owner"), self.values("copy_number"), self.layout.bases
        sizes = bases[self.whole("end")] - bases[self.whole("first")]
        ploidies = np.bincount(owner, copies * sizes) / bases[-1]
        squares = (
            np.minimum((self.values("fractional_copy_number") - copies) ** 2, 1) / np.maximum(copies, 1) ** 2
        )
        variances = np.bincount(owner, squares * sizes) / bases[-1]
        return np.maximum(np.ceil(ploidies / 2 - 0.6), 1).astype(np.int64), variances, sizes

    def ends(self, keys: Ints, last: int) -> Ints:
        """Return the bin at which each piece ends. They start at `keys`, and each owner's reach `last`."""
        owners, firsts = np.divmod(keys, len(self.layout))
        return np.where(np.diff(owners, append=-1) == 0, np.roll(firsts, -1), last)

    def totals(self, keys: Ints, last: int, shifts: Ints | int = 0) -> Totals:
        """Return those pieces against an even genome, with their totals moved by `shifts`."""
        (owners, firsts), rows, bases = np.divmod(keys, len(self.layout)), self.at(keys), self.layout.bases
        halves, variances, sizes = self._owners
        copies, means = self.whole("copy_number", rows) + shifts, self.values("fractional_copy_number", rows)
        shares = (bases[self.ends(keys, last)] - bases[firsts]) / np.minimum(sizes[rows], _WAVE_BASES)
        is_haploid = self.values("baseline", rows) < 2
        reference = halves[owners] * np.stack([np.ones_like(is_haploid), ~is_haploid])
        is_first = np.isin(firsts, self.layout.contig_edges)
        costs = shift_costs(copies, means, variances[owners]) * shares
        return Totals(is_first, copies, reference, is_haploid, costs)

    def cut(self, keys: Ints, last: int, found: Divided) -> pl.DataFrame:
        """Return the rows of those pieces as they were `found`, merged where they agree."""
        rows, firsts = self.at(keys), keys % len(self.layout)
        sizes, before, baseline = (
            self.ends(keys, last) - firsts,
            self.whole("copy_number", rows),
            self.whole("baseline", rows),
        )
        is_moved = found.copies != before
        is_new = np.diff([found.copies, found.b, baseline, rows], prepend=-1) != 0
        is_new[3] &= ~(is_moved | np.roll(is_moved, 1))
        starts = np.flatnonzero(is_new.any(axis=0) | np.isin(firsts, self.layout.contig_edges))
        lengths = np.add.reduceat(sizes, starts)

        def mean(values: Floats) -> Floats:
            return np.asarray(np.add.reduceat(values * sizes, starts) / lengths)

        error, event_error = (np.exp(self.values(name, rows)) for name in ("log_error", "log_event_error"))
        error = np.where(is_moved, found.error, np.maximum(error, found.error))
        way = np.sign(found.copies - baseline)
        event_error = np.where(way == np.sign(before - baseline), event_error, error)
        is_unequal = (baseline > 1) & (2 * found.b != found.copies)
        event_error = np.where(
            way == 0, np.where(is_unequal, np.minimum(found.balanced, 1 - 1e-9), 1), event_error
        )
        copies, is_event = (
            pl.Series(found.copies[starts], dtype=pl.Float64),
            ((way != 0) | is_unequal)[starts],
        )
        return self.frame[rows[starts]].with_columns(
            first=firsts[starts],
            end=firsts[starts] + lengths,
            copy_number=copies,
            b_copy_number=found.b[starts],
            fractional_copy_number=mean(self.values("fractional_copy_number", rows)),
            copy_number_low=pl.min_horizontal("copy_number_low", copies),
            copy_number_high=pl.max_horizontal("copy_number_high", copies),
            log_error=np.log(mean(error) + 1e-300),
            log_event_error=np.log(mean(event_error) + 1e-300) * is_event,
            filter=pl.when(pl.Series(is_event) | pl.col("is_artefact"))
            .then("filter")
            .otherwise(pl.lit(PASS)),
        )
