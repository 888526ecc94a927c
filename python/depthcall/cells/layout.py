"""The usable bins, in an order that does not depend on the input's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, evenly, lumped, moving_sums, running
from depthcall.model.gc import GcBasis

Region = tuple[str, int, int]

# Blocks in which cells are compared: 1 Mb each in a human, near the smallest event that a cell shows.
_BLOCKS = 3000
# The share of the median from which a bin is well mappable. The median depends on the reads' length.
_CLEAN = 0.92
# Bases around a bin whose GC tells its replication timing and chromatin.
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
    runs
        The `contig_runs` of `bins`.
    bin_size
        The median size of a bin.
    terms, precisions
        The properties of the bins that a cell's curve responds to, and the prior on each response.
    """

    bins: pl.DataFrame
    index: Ints
    contig_edges: Ints
    runs: tuple[pl.Series, Ints]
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
        bin_size = float(np.median(evenly(end - start, _BLOCKS)))
        basis = GcBasis.spanning(gc[:: 1 + len(gc) // 20_000])
        width = int(_REGION / bin_size) | 1
        regional = moving_sums(running(gc), width) / moving_sums(np.arange(len(gc) + 1.0), width) - gc
        extras = [regional / basis.spread, np.log(mappability.astype(np.float32))]
        return cls(
            bins,
            index,
            np.r_[0, np.flatnonzero(np.diff(rank[index])) + 1, len(index)],
            (names, edges),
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
        contig_edges = np.unique(running(is_kept)[self.contig_edges]).astype(np.int64)
        bins, terms = self.bins.with_columns(is_usable=is_usable), self.terms.compress(is_kept, axis=1)
        return replace(self, bins=bins, index=self.index[is_kept], contig_edges=contig_edges, terms=terms)

    def span(self, region: Region) -> slice:
        """Return the usable bins that have their centre in a region."""
        if (contig := self.contig_names.get(region[0])) is None:
            return slice(0, 0)
        first, last = self.contig_edges[contig : contig + 2]
        return slice(*(first + self.centres[first:last].searchsorted(region[1:])).tolist())

    def within(self, regions: Iterable[Region]) -> Flags:
        """Return which usable bins have their centre in one of a few regions."""
        is_inside = np.zeros(len(self), bool)
        for region in regions:
            is_inside[self.span(region)] = True
        return is_inside

    def bins_in(self, bases: float) -> int:
        """Return the number of bins, at least 1, that span about that many bases."""
        return max(1, round(bases / self.bin_size))

    @cached_property
    def bases(self) -> Ints:
        """The usable bases before each bin, and after the last."""
        return np.cumsum(np.r_[0, self._spans[1] - self._spans[0]], dtype=np.int64)

    @cached_property
    def centres(self) -> Floats:
        """The middle of each usable bin, on its contig."""
        return (self._spans[0] + self._spans[1]) / 2

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        return self.column("start"), self.column("end")

    @cached_property
    def contig_names(self) -> dict[str, int]:
        """Each contig's place in `contig_edges`."""
        names = self.bins["chrom"].gather(self.index[self.contig_edges[:-1]])
        return dict(zip(names, range(len(names)), strict=True))

    def breaks(self, max_imputed: int) -> Ints:
        """Return the edges that no row of calls may span: long unusable stretches, and excluded ones."""
        return np.flatnonzero(self._gaps >= max(max_imputed, 1)) + 1

    @cached_property
    def _gaps(self) -> Floats:
        excluded_before = np.cumsum(self.bins["is_excluded"].to_numpy())[self.index]
        return np.where(np.diff(excluded_before), np.inf, self._spans[0][1:] - self._spans[1][:-1])

    @cached_property
    def clean_bases(self) -> Floats:
        """`bases`, where those of a bin that is not well mappable count for a quarter."""
        mappability = self.column("mappability")
        is_clean = mappability >= _CLEAN * np.median(evenly(mappability, _BLOCKS))
        return running(np.diff(self.bases) * np.where(is_clean, 1, 0.25))

    @cached_property
    def exposure(self) -> Matrix:
        """The reads that each bin gets for each copy, up to a cell's own curve and scale."""
        size = np.diff(self.bases) / self.bin_size
        return (size * self.column("mappability") * self.column("bias")).astype(np.float32)

    @cached_property
    def kernel(self) -> _core.CellGenome:
        """The usable bins, as the kernels take them."""
        rows, contigs = self.index.astype(np.uint32), self.contig_edges.tolist()
        return _core.CellGenome(rows, self.exposure, self.terms, self.bases, contigs)

    @cached_property
    def block_edges(self) -> Ints:
        """The coarse blocks in which cells are compared. Only contigs smaller than a block share one."""
        size = np.ceil(len(self) / _BLOCKS)
        return divided(lumped(self.contig_edges, size), size)

    @cached_property
    def block_contig_edges(self) -> Ints:
        """`contig_edges` in blocks."""
        return np.flatnonzero(np.isin(self.block_edges, self.contig_edges))

    @cached_property
    def chunk_edges(self) -> Ints:
        """In blocks: the chromosomes, cut to a tenth of the genome at most, with small contigs joined."""
        blocks = len(self.block_edges) - 1
        return divided(lumped(self.block_contig_edges, blocks / 200), max(blocks / 10, 8))

    @property
    def block_size(self) -> float:
        """The mean bases in a block."""
        return float(self.bases[-1] / (len(self.block_edges) - 1))
