"""Divides the clones' calls between the haplotypes, and then each cell's, with its clone as the prior."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from depthcall import progress
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, lumped
from depthcall.cells.haplotypes.rows import Rows
from depthcall.cells.haplotypes.states import BREAKPOINT_COST, TRIED, divide, imbalance
from depthcall.cells.haplotypes.study import AlleleStudy
from depthcall.cells.haplotypes.sweep import possible
from depthcall.cells.layout import Layout
from depthcall.inputs.threads import in_threads

# Blocks in the genome: 2 Mb each in a human, where a cell has some 40 allele reads.
_BLOCKS = 1400
# Parts into which a clone's block is cut beside a breakpoint that only alleles show.
_FINER = 25
# Times that the clones phase the sites for each other.
_ROUNDS = 3
# The change of a clone's imbalance from which the phase of a block is taken again.
_REPHASED = 0.2
# The imbalances at which a cell's own events are sought. Those of other states lie near one of them.
_SOUGHT = TRIED.searchsorted([-1, -0.5, 0, 0.5, 1])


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
    blocks, by_depth = divided(layout.contig_edges, np.ceil(len(layout) / _BLOCKS)), Rows(clones, layout)
    if clones.is_empty():
        clones = clones.with_columns(b_copy_number=pl.lit(0, pl.Int64))
    else:
        clones = _call_clones(alleles, by_depth, np.where(is_good, labels, -1), blocks)
    cells, found = _Cells(alleles, Rows(calls, layout), by_depth, Rows(clones, layout), labels), []
    with progress.task("Calling haplotypes", len(layout)) as advance:
        parts = [
            blocks[(first <= blocks) & (blocks <= end)]
            for first, end in pairwise(lumped(layout.contig_edges, len(layout) / 200).tolist())
        ]
        for own, part in zip(in_threads(cells.call, parts), parts, strict=True):
            found.append(own)
            advance(int(part[-1] - part[0]))
    rows, reads = zip(*found, strict=True)
    has_sites = np.diff(alleles.reads.ranges(layout, layout.contig_edges))[:, 0] > 0
    calls, clones = (
        _known(own, layout, has_sites) for own in (pl.concat(rows).sort("owner", "first"), clones)
    )
    return calls, clones, _reads_table(np.concatenate(reads), blocks, layout)


def _call_clones(alleles: AlleleStudy, clones: Rows, labels: Ints, blocks: Ints) -> pl.DataFrame:
    """Return the clones' calls by haplotype. Each is scored under the phase that the others give."""
    layout, bins, count = clones.layout, len(clones.layout), int(clones.whole("owner")[-1]) + 1
    pools, edges = alleles.reads.pooled(labels, count), np.union1d(blocks, clones.keys % bins)
    means = alleles.cells.pooled(labels).means[alleles.windows_of(pools.ranges(layout, edges))]
    totals = clones.whole("copy_number", clones.at(np.arange(count) * bins + edges[:-1, None]))
    used = possible(np.pad(means, ((0, 0), (0, count - means.shape[1]))), totals)
    dispersions = alleles.cells.pooled(labels).dispersions
    dispersions = np.pad(dispersions, (0, count - len(dispersions)), constant_values=1)
    curves = np.zeros((*used.shape, len(TRIED)), np.float32)
    is_stale: Flags = np.ones(len(used), bool)
    for turn in range(_ROUNDS):
        ranges = pools.ranges(layout, edges)[is_stale]
        curves[is_stale] = (
            pools.curves(ranges, used[is_stale], alleles.contrast * TRIED)[0] / dispersions[:, None]
        )
        keys = (np.arange(count)[:, None] * bins + edges[:-1]).ravel()
        found = divide(clones.totals(keys, bins), curves.swapaxes(0, 1).reshape(len(keys), -1))
        imbalances = alleles.contrast * imbalance(found.copies, found.b).reshape(count, -1).T
        is_stale = np.abs(imbalances - used).max(axis=1) > _REPHASED
        used[is_stale] = imbalances[is_stale]
        if turn == _ROUNDS - 2:
            is_step = (np.diff(found.b, prepend=0) != 0) & (np.diff(clones.at(keys), prepend=-1) == 0)
            is_cut = is_step.reshape(count, -1).any(axis=0)
            is_cut |= np.roll(is_cut, -1)
            cuts = edges[:-1][is_cut, None] + np.diff(edges)[is_cut, None] * np.arange(_FINER) // _FINER
            parents = edges.searchsorted((edges := np.union1d(edges, cuts))[:-1], side="right") - 1
            used, curves, is_stale = used[parents], curves[parents], (is_stale | is_cut)[parents]
    return clones.cut(keys, bins, found)


@dataclass(frozen=True, eq=False)
class _Cells:
    """The cells' `calls`, and their clones' as `by_depth` and by haplotype."""

    alleles: AlleleStudy
    calls: Rows
    by_depth: Rows
    clones: Rows
    labels: Ints

    def call(self, blocks: Ints) -> tuple[pl.DataFrame, Matrix]:
        """Return every cell's calls in some whole contigs, and blocks × cells × its reads of A and B."""
        alleles, layout, bins = self.alleles, self.calls.layout, len(self.calls.layout)
        own, shared = (
            keys[(blocks[0] <= keys % bins) & (keys % bins < blocks[-1])]
            for keys in (self.calls.keys, self.clones.keys)
        )
        edges = np.union1d(blocks, shared % bins)
        ranges = alleles.reads.ranges(layout, edges)
        used = self._expected((edges[:-1] + edges[1:]) // 2, alleles.windows_of(ranges))
        curves, reads = alleles.reads.curves(ranges, used, alleles.contrast * TRIED)
        sums = np.zeros((len(edges), *curves.shape[1:]), np.float32)
        for at, values in enumerate(curves):
            np.add(sums[at], values, out=sums[at + 1])

        candidates = [own, self._own_events(sums, edges)]
        for label in np.unique(self.labels):
            theirs = edges[:-1] if label < 0 else shared[shared // bins == label] % bins
            candidates.append((np.flatnonzero(self.labels == label)[:, None] * bins + theirs).ravel())
        keys = np.unique(np.concatenate(candidates))
        # A block that a cell's own breakpoint cuts speaks for neither side.
        cell, low = keys // bins, edges.searchsorted(keys % bins)
        high = np.maximum(edges.searchsorted(self.calls.ends(keys, blocks[-1]), side="right") - 1, low)
        evidence = (sums[high, cell] - sums[low, cell]) / alleles.cells.dispersions[cell, None]
        return self._divided(keys, blocks[-1], evidence), np.add.reduceat(
            reads, edges.searchsorted(blocks[:-1])
        )

    def _expected(self, middles: Ints, windows: Ints) -> Floats:
        """Return blocks × cells of imbalances: the clone's where a cell has its total, and else its own."""
        bins, labels = len(self.calls.layout), self.labels
        totals = self.calls.whole(
            "copy_number", self.calls.at(np.arange(len(labels))[:, None] * bins + middles)
        ).T
        keys = np.arange(labels.max() + 1) * bins + middles[:, None]
        rows, none = self.clones.at(keys), ((0, 0), (0, 1))
        shared = imbalance(self.clones.whole("copy_number", rows), self.clones.whole("b_copy_number", rows))
        theirs = np.pad(self.by_depth.whole("copy_number", self.by_depth.at(keys)), none, constant_values=-1)
        imbalances = np.pad(self.alleles.contrast * shared, none)[:, labels]
        block, cell = np.nonzero(theirs[:, labels] != totals)
        imbalances[block, cell] = possible(self.alleles.own[windows[block], cell], totals[block, cell])
        return imbalances

    def _own_events(self, sums: Matrix, edges: Ints) -> Ints:
        """Return the keys of both ends of each cell's likeliest event of each kind, where that may be one."""
        # A curve is 0 at the imbalance that was used, so its sum is a log-likelihood ratio.
        sought = sums[..., _SOUGHT]
        gains = sought - np.minimum.accumulate(sought)
        cell, tried = np.nonzero(
            gains.max(axis=0) > self.alleles.cells.dispersions[:, None] * BREAKPOINT_COST / 2
        )
        ends = gains[:, cell, tried].argmax(axis=0)
        firsts = np.where(np.arange(len(edges))[:, None] <= ends, sought[:, cell, tried], np.inf).argmin(
            axis=0
        )
        both = np.r_[firsts, ends]
        return np.asarray((np.r_[cell, cell] * len(self.calls.layout) + edges[both])[both < len(edges) - 1])

    def _divided(self, keys: Ints, last: int, evidence: Floats) -> pl.DataFrame:
        cell, first = np.divmod(keys, len(self.calls.layout))
        members = np.flatnonzero(self.labels[cell] >= 0)
        shared = (self.labels[cell] * len(self.calls.layout) + first)[members]
        theirs, before = self.clones.at(shared), self.by_depth.whole("copy_number", self.by_depth.at(shared))
        copies, b = self.clones.whole("copy_number", theirs), self.clones.whole("b_copy_number", theirs)
        # Where the alleles moved a clone's total, its cells start from the new one.
        shifts = np.zeros(len(keys), np.int64)
        shifts[members] = (copies - before) * (
            self.calls.whole("copy_number", self.calls.at(keys[members])) == before
        )
        totals = self.calls.totals(keys, last, shifts)
        totals.reference[:, members] = copies - b, b
        found = divide(totals, evidence)

        # What a cell takes from its clone has that clone's doubt too.
        is_taken, doubts = (
            (found.copies[members] == copies) & (found.b[members] == b),
            np.zeros((2, len(keys))),
        )
        doubts[:, members] = np.exp(
            [self.clones.values(name, theirs) for name in ("log_error", "log_event_error")]
        )
        doubts[:, members[~is_taken]] = 0
        error, balanced = np.maximum([found.error, found.balanced], doubts)
        return self.calls.cut(keys, last, found._replace(error=error, balanced=balanced))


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
