"""The usable bins, in an order that does not depend on the input's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, evenly, lumped, moving_means
from depthcall.model.gc import GcBasis

SMALL_BIN = 200_000
"""A lone odd bin below this size is taken for an artefact of mapping. A larger one may be an event."""

# Cells are compared in about this many blocks: 1 Mb in a human, near the smallest event that a cell shows.
_BLOCKS = 3000
# A bin is well mappable at this share of the median, which depends on the length of the reads.
_CLEAN = 0.92
# A median of this many bins is as good as that of all.
_MEDIAN_BINS = 10_000
# A human genome at 20 kb.
_GENOME_BASES, _GENOME_BINS = 2_700_000_000, 135_000
# Replication timing and chromatin follow the GC of the surrounding megabase, beyond that of the bin.
_REGION = 1_000_000
# Prior precisions of the response to regional GC, and of the departure from mappability as a plain factor.
_EXTRA_PRECISIONS = (0.1**-2, 0.5**-2)


def contig_runs(bins: pl.DataFrame) -> tuple[pl.Series, Ints]:
    """Return the contigs of `bins` in order, and the rows at which each starts and the last ends."""
    runs = bins["chrom"].rle().struct
    return runs.field("value"), np.r_[0, np.cumsum(runs.field("len").to_numpy(), dtype=np.int64)]


@dataclass(frozen=True, eq=False)
class Layout:
    """What all cells share.

    Attributes
    ----------
    bins
        All bins in the input's order, with ``is_usable``, ``is_excluded`` and ``bias``.
    index
        The rows of `bins` that are usable, by contig name and position. Every other array follows it.
    contig_edges
        Where each contig starts in `index`, and where the last ends.
    bin_size
        The median size of a bin.
    terms, precisions
        The properties of the bins that a cell's curve responds to, and the prior on each response.
    """

    bins: pl.DataFrame
    index: Ints
    contig_edges: Ints
    bin_size: float
    basis: GcBasis
    terms: Matrix
    precisions: Floats

    @classmethod
    def of(cls, bins: pl.DataFrame) -> "Layout":
        """Lay out `bins`, of which at least one is usable."""
        names, edges = contig_runs(bins)
        rank = np.repeat(names.rank("ordinal").cast(pl.Int64).to_numpy(), np.diff(edges))
        usable = np.flatnonzero(bins["is_usable"].to_numpy())
        index = usable[rank[usable].argsort(kind="stable")]
        gc, mappability, start, end = (
            bins[name].to_numpy()[index] for name in ("gc", "mappability", "start", "end")
        )
        bin_size = float(np.median(evenly(end - start, _MEDIAN_BINS)))
        basis = GcBasis.spanning(gc)
        regional = moving_means(gc, int(_REGION / bin_size) | 1) - gc
        extras = [regional / basis.spread, np.log(mappability.astype(np.float32))]
        return cls(
            bins,
            index,
            np.r_[0, np.flatnonzero(np.diff(rank[index])) + 1, len(index)],
            bin_size,
            basis,
            np.stack([*basis.rows(gc), *extras], dtype=np.float32),
            np.r_[basis.precisions, _EXTRA_PRECISIONS],
        )

    def __len__(self) -> int:
        return len(self.index)

    def column(self, name: str) -> Floats:
        """Return a column of the usable bins."""
        return np.asarray(self.bins[name].to_numpy().take(self.index), np.float64)

    def with_bias(self, bias: Floats) -> "Layout":
        """Return this layout with another bias for each usable bin."""
        everywhere = np.ones(len(self.bins))
        everywhere[self.index] = bias
        return replace(self, bins=self.bins.with_columns(bias=everywhere))

    def keeping(self, is_kept: Flags) -> "Layout":
        """Return this layout with only those usable bins."""
        is_usable = np.zeros(len(self.bins), bool)
        is_usable[self.index[is_kept]] = True
        return self if is_kept.all() else Layout.of(self.bins.with_columns(is_usable=is_usable))

    def bins_in(self, bases: float) -> int:
        """Return the number of bins, at least 1, that span about that many bases."""
        return max(1, round(bases / self.bin_size))

    @cached_property
    def bases(self) -> Ints:
        """The usable bases before each bin, and after the last."""
        return np.cumsum(np.r_[0, self.column("end") - self.column("start")], dtype=np.int64)

    @property
    def places(self) -> int:
        """The bins in which an event may lie. Part of a genome is no richer in events than the whole."""
        return max(len(self), min(self.bins_in(_GENOME_BASES), _GENOME_BINS))

    def breaks(self, max_imputed: int) -> Ints:
        """Return the edges that no row of calls may span: long unusable stretches, and excluded ones."""
        return np.flatnonzero(self._gaps >= max(max_imputed, 1)) + 1

    @cached_property
    def _gaps(self) -> Floats:
        excluded_before = np.cumsum(self.bins["is_excluded"].to_numpy())[self.index]
        return np.where(np.diff(excluded_before), np.inf, self.column("start")[1:] - self.column("end")[:-1])

    @cached_property
    def clean_bins(self) -> Floats:
        """The well mappable bins before each bin, and after the last. Four others count as one."""
        mappability = self.column("mappability")
        return np.cumsum(
            np.r_[
                0,
                np.where(
                    mappability >= _CLEAN * np.median(mappability[:: 1 + len(self) // _MEDIAN_BINS]), 1, 0.25
                ),
            ]
        )

    @cached_property
    def exposure(self) -> Matrix:
        """The reads that each bin gets for each copy, up to a cell's own curve and scale."""
        size = np.diff(self.bases) / self.bin_size
        return (size * self.column("mappability") * self.column("bias")).astype(np.float32)

    @cached_property
    def block_edges(self) -> Ints:
        """The coarse blocks in which cells are compared. Only contigs smaller than a block share one."""
        size = np.ceil(len(self) / _BLOCKS)
        return divided(lumped(self.contig_edges, size), size)

    @cached_property
    def block_contig_edges(self) -> Ints:
        """`contig_edges` in blocks."""
        return np.flatnonzero(np.isin(self.block_edges, self.contig_edges))
