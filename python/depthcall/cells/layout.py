"""The usable bins, in an order that does not depend on the input's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, divided, evenly, lumped, moving_means, running
from depthcall.model.gc import GcBasis

Region = tuple[str, int, int]
Runs = tuple[pl.Series, Ints]

# Blocks in which cells are compared: 1 Mb each in a human, near the smallest event that a cell shows.
_BLOCKS = 3000
# The share of the median from which a bin is well mappable. The median depends on the reads' length.
_CLEAN = 0.92
# Bases around a bin whose GC tells its replication timing and chromatin.
_REGION = 1_000_000
# Prior precisions of the response to regional GC, and of the departure from mappability as a plain factor.
_EXTRA_PRECISIONS = (0.1**-2, 0.5**-2)
# Bins whose terms are worked out at once, so that the steps between stay in the cache.
_TILE = 1 << 14


def contig_runs(bins: pl.DataFrame) -> Runs:
    """Return the contigs of `bins` in order, and the rows at which each starts and the last ends."""
    sizes, names = bins["chrom"].rle().struct.unnest()
    return names, np.r_[0, np.cumsum(sizes.to_numpy(), dtype=np.int64)]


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
    runs: Runs
    bin_size: float
    basis: GcBasis
    terms: Matrix
    precisions: Floats

    @classmethod
    def of(cls, bins: pl.DataFrame, runs: Runs | None = None) -> "Layout":
        """Lay out `bins`, of which at least one is usable. Their `runs` need not be found again."""
        names, edges = runs or contig_runs(bins)
        usable = np.flatnonzero(bins["is_usable"].to_numpy())
        by_contig = np.split(usable, usable.searchsorted(edges[1:-1]))
        by_name = [rows for at in names.arg_sort().to_list() if len(rows := by_contig[at])]
        index = np.concatenate(by_name)
        sampled = evenly(index, _BLOCKS)
        bin_size = float(np.median(bins["end"].to_numpy()[sampled] - bins["start"].to_numpy()[sampled]))
        gc = bins["gc"].to_numpy().take(index)
        basis = GcBasis.spanning(gc[:: 1 + len(gc) // 20_000])
        precisions = np.r_[basis.precisions, _EXTRA_PRECISIONS]
        terms = np.empty((len(precisions), len(index)), np.float32)
        for first in range(0, len(index), _TILE):
            terms[:-2, first : first + _TILE] = basis.rows(gc[first : first + _TILE])
        regional = moving_means(gc, int(_REGION / bin_size) | 1)
        np.divide(np.subtract(regional, gc, out=regional), basis.spread, out=terms[-2])
        np.log(bins["mappability"].to_numpy().take(index), out=terms[-1], dtype=np.float32)
        contig_edges = np.cumsum([0, *map(len, by_name)])
        return cls(bins, index, contig_edges, (names, edges), bin_size, basis, terms, precisions)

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
        edges = self._doubled_centres[first:last].searchsorted([2 * region[1], 2 * region[2]])
        return slice(*(first + edges).tolist())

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
        bases = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self._sizes, out=bases[1:])
        return bases

    @cached_property
    def _sizes(self) -> Ints:
        return np.asarray((self.bins["end"].to_numpy() - self.bins["start"].to_numpy()).take(self.index))

    @cached_property
    def _doubled_centres(self) -> Ints:
        return np.asarray((self.bins["start"].to_numpy() + self.bins["end"].to_numpy()).take(self.index))

    @cached_property
    def contig_names(self) -> dict[str, int]:
        """Each contig's place in `contig_edges`."""
        names = self.bins["chrom"].gather(self.index[self.contig_edges[:-1]])
        return dict(zip(names, range(len(names)), strict=True))

    def breaks(self, max_imputed: int) -> Ints:
        """Return the edges that no row of calls may span: long unusable stretches, and excluded ones."""
        places, gaps = self._gaps
        return places[gaps >= max(max_imputed, 1)]

    @cached_property
    def _gaps(self) -> tuple[Ints, Floats]:
        """The usable bins that may not touch the one before, and the bases between."""
        starts, ends = self.bins["start"].to_numpy(), self.bins["end"].to_numpy()
        is_apart = np.r_[False, starts[1:] != ends[:-1]].take(self.index[1:]) | (np.diff(self.index) != 1)
        places = np.flatnonzero(is_apart) + 1
        before, after = self.index[places - 1], self.index[places]
        excluded = np.flatnonzero(self.bins["is_excluded"].to_numpy())
        has_excluded = excluded.searchsorted(before) != excluded.searchsorted(after)
        return places, np.where(has_excluded, np.inf, starts[after] - ends[before])

    @cached_property
    def clean_bases(self) -> Floats:
        """`bases`, where those of a bin that is not well mappable count for a quarter."""
        mappability = self.bins["mappability"].to_numpy()
        is_poor = (mappability < _CLEAN * np.median(mappability[evenly(self.index, _BLOCKS)])).take(
            self.index
        )
        totals = np.zeros(len(self) + 1)
        np.multiply(self._sizes, np.float32(1) - is_poor * np.float32(0.75), out=totals[1:])
        return np.cumsum(totals, out=totals)

    @cached_property
    def exposure(self) -> Matrix:
        """The reads that each bin gets for each copy, up to a cell's own curve and scale."""
        exposure = self._sizes / self.bin_size
        exposure *= self.column("mappability")
        exposure *= self.column("bias")
        return exposure.astype(np.float32)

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
