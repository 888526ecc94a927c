"""Divides the calls of the clones between the haplotypes, and then each cell's, with its clone as the prior.

A key is ``owner × usable bins + bin``, so that all owners' edges lie on one axis.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from depthcall import progress
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, lumped
from depthcall.cells.haplotypes.states import BREAKPOINT_COST, TRIED, Divided, divide, imbalance
from depthcall.cells.haplotypes.study import AlleleStudy
from depthcall.cells.haplotypes.sweep import possible
from depthcall.cells.layout import Layout

# Blocks in the genome, for the cells: 2 Mb each in a human, where a cell has some 40 allele reads.
_BLOCKS = 1400
# Parts into which a clone's block is cut beside a breakpoint that only alleles show.
_FINER = 16
# Times that the clones phase the sites for each other.
_ROUNDS = 3
# The imbalances at which a cell's own events are sought. Those of other states lie near one of them.
_SOUGHT = np.abs(TRIED[:, None] - [-1, -0.5, 0, 0.5, 1]).argmin(axis=0)


def call_haplotypes(
    alleles: AlleleStudy,
    layout: Layout,
    calls: pl.DataFrame,
    clones: pl.DataFrame,
    labels: Ints,
    is_good: Flags,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Return the cells' `calls` and the `clones` with ``b_copy_number``, and the cells' phased reads.

    Those are ``owner chrom start end a_count b_count``, in blocks.
    """
    blocks = divided(layout.contig_edges, np.ceil(len(layout) / _BLOCKS))
    if not clones.is_empty():
        clones = _call_clones(alleles, layout, _Rows.of(clones, layout), np.where(is_good, labels, -1))
    else:
        clones = clones.with_columns(b_copy_number=pl.lit(0, pl.Int64))
    cells = _Cells(alleles, layout, _Rows.of(calls, layout), _Rows.of(clones, layout), labels)
    parts = lumped(layout.contig_edges, len(layout) / 200)
    found = []
    with progress.task("Calling haplotypes", len(layout)) as advance:
        for first, end in pairwise(parts.tolist()):
            found.append(cells.call(blocks[(first <= blocks) & (blocks <= end)]))
            advance(end - first)
    rows, reads = zip(*found, strict=True)
    calls = pl.concat(rows).sort("owner", "first")
    has_sites = np.diff(alleles.reads.ranges(layout, layout.contig_edges))[:, 0] > 0
    known = (_known(own, layout, has_sites) for own in (calls, clones))
    return next(known), next(known), _reads_table(np.concatenate(reads), blocks, layout)


@dataclass(frozen=True, eq=False)
class _Rows:
    """Calls, to be looked up by key."""

    frame: pl.DataFrame
    keys: Ints
    bins: int

    @classmethod
    def of(cls, calls: pl.DataFrame, layout: Layout) -> "_Rows":
        return cls(
            calls, (calls["owner"].cast(pl.Int64) * len(layout) + calls["first"]).to_numpy(), len(layout)
        )

    def at(self, keys: Ints) -> Ints:
        """Return the row that holds each key."""
        return self.keys.searchsorted(keys, side="right") - 1

    def whole(self, name: str, rows: Ints) -> Ints:
        return np.asarray(self.frame[name].to_numpy()[rows]).astype(np.int64)

    def even(self, keys: Ints, rows: Ints) -> Ints:
        """Return the copies of A and B in a genome with no event, at about each owner's ploidy."""
        owner, first, end, copies = (
            self.frame[name].to_numpy() for name in ("owner", "first", "end", "copy_number")
        )
        halves = np.maximum(np.rint(np.bincount(owner, copies * (end - first)) / self.bins / 2 - 0.1), 1)
        half = halves.astype(np.int64)[keys // self.bins]
        return np.stack([half, half * (self.whole("baseline", rows) > 1)])

    def cut(
        self, keys: Ints, end: int, found: Divided, least_error: Floats | float = -np.inf
    ) -> pl.DataFrame:
        """Return the rows with the pieces that start at `keys` merged where they agree. The last reach `end`."""
        rows, firsts = self.at(keys), keys % self.bins
        sizes = np.where(np.diff(keys // self.bins, append=-1) == 0, np.roll(firsts, -1), end) - firsts
        starts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(found.b, prepend=-1) != 0))
        lengths = np.add.reduceat(sizes, starts)
        balanced = np.maximum(found.balanced, np.exp(least_error))
        log_balanced = np.log(np.add.reduceat(balanced * sizes, starts) / lengths + 1e-300)
        b, copies = pl.col("b_copy_number"), pl.col("copy_number")
        is_neutral = (copies == pl.col("baseline")) & (copies > 1) & (2 * b != copies)
        return (
            self.frame[rows[starts]]
            .with_columns(first=firsts[starts], end=firsts[starts] + lengths, b_copy_number=found.b[starts])
            .with_columns(
                log_event_error=pl.when(is_neutral).then(pl.Series(log_balanced)).otherwise("log_event_error")
            )
        )


def _call_clones(alleles: AlleleStudy, layout: Layout, clones: _Rows, labels: Ints) -> pl.DataFrame:
    """Return the clones' calls by haplotype. Each is scored under the phase that the others give."""
    count, bins = int(clones.keys[-1]) // len(layout) + 1, len(layout)
    pools, tried = alleles.reads.pooled(labels, count), alleles.contrast * TRIED
    edges = np.union1d(np.r_[layout.block_edges, layout.contig_edges], clones.keys % bins)
    ranges = pools.ranges(layout, edges)
    means = alleles.cells.pooled(labels).means[alleles.places.searchsorted(ranges[:, 0], side="right") - 1]
    imbalances = np.pad(means, ((0, 0), (0, count - means.shape[1]))).T.astype(np.float64)
    for turn in range(_ROUNDS):
        keys = (np.arange(count)[:, None] * bins + edges[:-1]).ravel()
        rows, is_first = clones.at(keys), np.isin(keys % bins, layout.contig_edges)
        totals, reference = clones.whole("copy_number", rows), clones.even(keys, rows)
        used = possible(imbalances, totals.reshape(count, -1)) if turn == 0 else imbalances
        curves = (
            pools.curves(pools.ranges(layout, edges), used.T, tried)[0].swapaxes(0, 1).reshape(len(keys), -1)
        )
        found = divide(is_first, totals, reference, curves, reference[1] == 0)
        imbalances = alleles.contrast * imbalance(totals, found.b).reshape(count, -1)
        if turn == _ROUNDS - 2:
            is_step = (
                np.r_[False, (np.diff(found.b) != 0) & (np.diff(rows) == 0)].reshape(count, -1).any(axis=0)
            )
            beside = np.flatnonzero(is_step | np.roll(is_step, -1))
            cuts = edges[beside, None] + np.diff(edges)[beside, None] * np.arange(_FINER) // _FINER
            before, edges = edges, np.union1d(edges, cuts)
            imbalances = imbalances[:, before.searchsorted(edges[:-1], side="right") - 1]
    return clones.cut(keys, bins, found)


@dataclass(frozen=True, eq=False)
class _Cells:
    alleles: AlleleStudy
    layout: Layout
    calls: _Rows
    clones: _Rows
    labels: Ints

    def call(self, blocks: Ints) -> tuple[pl.DataFrame, Matrix]:
        """Return every cell's calls in some whole contigs, and blocks × cells × its reads of A and B there."""
        bins, cells = len(self.layout), np.arange(len(self.labels))

        def inside(keys: Ints) -> Ints:
            return keys[(blocks[0] <= keys % bins) & (keys % bins < blocks[-1])]

        own, shared = inside(self.calls.keys), inside(self.clones.keys)
        edges = np.union1d(blocks, shared % bins)
        ranges = self.alleles.reads.ranges(self.layout, edges)
        used = self._expected((edges[:-1] + edges[1:]) // 2, ranges[:, 0].astype(np.int64))
        curves, reads = self.alleles.reads.curves(ranges, used, self.alleles.contrast * TRIED)
        sums = np.zeros((len(edges), *curves.shape[1:]), np.float32)
        for at, values in enumerate(curves):
            np.add(sums[at], values, out=sums[at + 1])

        # A curve is 0 at the imbalance that was used, so a stretch where it sums to more may be an event.
        sought = sums[..., _SOUGHT] / self.alleles.dispersions[:, None].astype(np.float32)
        gains = sought - np.minimum.accumulate(sought)
        cell, tried = np.nonzero(gains.max(axis=0) > BREAKPOINT_COST / 2)
        ends = gains[:, cell, tried].argmax(axis=0)
        firsts = np.where(np.arange(len(edges))[:, None] <= ends, sought[:, cell, tried], np.inf).argmin(
            axis=0
        )
        candidates = [own, cell * bins + edges[firsts], (cell * bins + edges[ends])[ends < len(edges) - 1]]
        for label in np.unique(self.labels):
            theirs = edges[:-1] if label < 0 else shared[shared // bins == label] % bins
            candidates.append((cells[self.labels == label, None] * bins + theirs).ravel())
        keys = np.unique(np.concatenate(candidates))

        cell, first = np.divmod(keys, bins)
        end = np.where(np.diff(cell, append=-1) == 0, np.roll(first, -1), blocks[-1])
        # A block that a cell's own breakpoint cuts speaks for neither side.
        low = edges.searchsorted(first)
        high = np.maximum(edges.searchsorted(end, side="right") - 1, low)
        evidence = (sums[high, cell] - sums[low, cell]) / self.alleles.dispersions[cell, None]
        rows = self.calls.at(keys)
        totals, reference = self.calls.whole("copy_number", rows), self.calls.even(keys, rows)
        is_haploid, has_clone = reference[1] == 0, self.labels[cell] >= 0
        theirs = self.clones.at((self.labels[cell] * bins + first)[has_clone])
        b = self.clones.whole("b_copy_number", theirs)
        reference[:, has_clone] = self.clones.whole("copy_number", theirs) - b, b
        found = divide(np.isin(first, self.layout.contig_edges), totals, reference, evidence, is_haploid)
        # What a cell takes from its clone has that clone's doubt too.
        errors = np.full(len(keys), -np.inf)
        errors[has_clone] = self.clones.frame["log_event_error"].to_numpy()[theirs]
        errors[(found.b != reference[1]) | (totals != reference.sum(axis=0))] = -np.inf
        return self.calls.cut(keys, blocks[-1], found, errors), np.add.reduceat(
            reads, edges.searchsorted(blocks[:-1])
        )

    def _expected(self, middles: Ints, sites: Ints) -> Floats:
        """Return blocks × cells of imbalances: the clone's where a cell has its total, and else its own."""
        bins, alleles = len(self.layout), self.alleles
        keys = np.arange(len(self.labels))[:, None] * bins + middles
        totals = self.calls.whole("copy_number", self.calls.at(keys)).T
        imbalances = possible(alleles.own[alleles.places.searchsorted(sites, side="right") - 1], totals)
        if self.labels.max() < 0:
            return imbalances
        rows = self.clones.at(np.arange(self.labels.max() + 1) * bins + middles[:, None])
        copies = self.clones.whole("copy_number", rows)
        shared = alleles.contrast * imbalance(copies, self.clones.whole("b_copy_number", rows))
        return np.where(
            (copies[:, self.labels] == totals) & (self.labels >= 0), shared[:, self.labels], imbalances
        )


def _known(calls: pl.DataFrame, layout: Layout, has_sites: Flags) -> pl.DataFrame:
    """Return `calls` with no haplotypes on a contig that has no site, unless the total leaves no choice."""
    is_measured = pl.Series(
        has_sites[layout.contig_edges.searchsorted(calls["first"].to_numpy(), side="right") - 1]
    )
    is_known = is_measured | (pl.min_horizontal("copy_number", "baseline") < 2)
    return calls.with_columns(b_copy_number=pl.when(is_known).then("b_copy_number"))


def _reads_table(reads: Matrix, blocks: Ints, layout: Layout) -> pl.DataFrame:
    a, b = reads.T.astype(np.int32, order="C")
    owner, block = np.nonzero(a + b)
    bins = layout.bins.select("chrom", "start", "end")
    places = bins[layout.index[blocks[:-1]]].with_columns(bins["end"].gather(layout.index[blocks[1:] - 1]))
    return places[block].select(
        pl.Series("owner", owner), pl.all(), a_count=a[owner, block], b_count=b[owner, block]
    )
