"""Similar cells: those whose profiles correlate. They share a ploidy, and show a doublet up."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Flags, Floats, Ints, divided, evenly, exact, sums
from depthcall.cells.layout import Layout
from depthcall.cells.signal.first_pass import FirstPass

# Bases in the windows that are correlated. Even a shallow cell has little noise there.
_WINDOW_BASES = 5_000_000
# The correlation above which two cells have most of their events in common.
_SIMILAR = 0.5
# Cells that the others are compared with. More would add time but no evidence.
_MOST_DONORS = 500
# The standard deviation of levels below which cells correlate through their waves, and not through events.
_LEAST_SPREAD = 0.12
# What a doublet shows of its tumour's events. It is 0.43 at a ploidy of 1.5, and 0.75 at 6.
_DOUBLET_SHARES = (0.35, 0.78)
# Chromosomes' worth of diluted events that show a doublet. On fewer, it may be a clone with fewer copies.
_DOUBLET_CHROMOSOMES = 3


@dataclass(frozen=True, eq=False)
class Similar:
    """`is_similar` is cells × `donors`, and leaves out the cell itself."""

    donors: Ints
    is_similar: Flags
    is_doublet: Flags

    @classmethod
    def of(cls, cells: FirstPass, is_donor: Flags, is_autosomal: Flags, layout: Layout) -> "Similar":
        """Compare every cell with some of those that may be donors."""
        blocks = np.flatnonzero(is_autosomal)
        edges = divided(np.array([0, len(blocks)]), min(_WINDOW_BASES / layout.block_size, len(blocks) / 50))
        # Amplifications would decide a correlation alone.
        levels = np.minimum(cells.levels(blocks, edges), 2.5)
        levels = exact(levels - levels.mean(axis=1, keepdims=True), 2**-16)
        donors, squares = evenly(np.flatnonzero(is_donor), _MOST_DONORS), np.square(levels).sum(axis=1)
        is_similar = levels @ levels[donors].T > _SIMILAR * np.sqrt(squares[:, None] * squares[donors])
        is_similar[donors, np.arange(len(donors))] = False

        typical = is_similar @ levels[donors] / np.maximum(is_similar.sum(axis=1, keepdims=True), 1)
        parts = sums(typical**2, np.unique(blocks[edges[:-1]].searchsorted(layout.chunk_edges)))
        size = parts.sum(axis=1)
        is_altered = np.minimum(size, squares) > _LEAST_SPREAD**2 * levels.shape[1]

        # A doublet has all the events of similar cells, but smaller. An ancestor has fewer, at full size.
        shared, (least, most) = (levels * typical).sum(axis=1), _DOUBLET_SHARES
        is_diluted = (least * size < shared) & (shared < most * size) & (shared > squares)
        is_doublet = is_altered & is_diluted & (size**2 > _DOUBLET_CHROMOSOMES * np.square(parts).sum(axis=1))
        return cls(donors, is_similar & ~is_doublet[donors] & (is_altered & ~is_doublet)[:, None], is_doublet)

    def total(self, values: Floats) -> Floats:
        """Return, for each cell, the sum of the rows of `values` over the cells that are similar to it."""
        return np.asarray(self.is_similar @ exact(values[self.donors], 2**-16))
