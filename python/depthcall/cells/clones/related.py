"""Decides at full resolution between clones that differ by too little for coarse blocks to show."""

from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Floats, Ints, sums
from depthcall.cells.calls.decoding import Profile, quasi_scores
from depthcall.cells.layout import Layout
from depthcall.cells.signal.fitting import Segments
from depthcall.cells.signal.noise import Noise

# Clones are siblings if they differ in under this share of the genome.
_NEAR = 0.02
# What one private event explains away, as a log-likelihood.
_EVENT_COST = 6.0


@dataclass(frozen=True, eq=False)
class Siblings:
    """A clone and those near it, with each one's copy numbers between the `edges` of all."""

    labels: Ints
    edges: Ints
    copies: Ints
    log_shares: Floats

    @classmethod
    def of_each(cls, profiles: list[Profile], sizes: Ints) -> list["Siblings"]:
        """Return the siblings of each clone, which has that many cells."""
        if not profiles:
            return []
        every_edge = np.unique(np.concatenate([profile.edges for profile in profiles]))
        copies = np.array([profile.at(every_edge[:-1]) for profile in profiles])
        families = []
        for own in copies:
            labels = np.flatnonzero(np.average(copies != own, axis=1, weights=np.diff(every_edge)) < _NEAR)
            edges = np.unique(np.concatenate([profiles[label].edges for label in labels]))
            families.append(
                cls(
                    labels,
                    edges,
                    copies[labels][:, every_edge.searchsorted(edges[:-1])],
                    np.log(sizes[labels]),
                )
            )
        return families

    def likeliest(self, segments: Segments, ploidy: float, noise: Noise, layout: Layout) -> int:
        """Return the clone that fits a cell best. The edges of its `segments` include these clones'."""
        if len(self.labels) == 1:
            return int(self.labels[0])
        own = segments.joined(self.edges)
        gains, costs = quasi_scores(self.copies, ploidy, noise)
        # A level that is far from every clone's is the cell's own event, and favours none.
        is_telling = np.abs(own.levels * ploidy - self.copies).min(axis=0) < 0.5 + 2 * ploidy * np.sqrt(
            noise.dispersion * own.levels / own.expected
        )
        # One copy more or less in an amplification is within the error of the clones' own calls.
        is_telling &= np.ptp(self.copies, axis=0) > 0.15 * self.copies.max(axis=0)
        scores = sums(
            (own.observed * gains - own.expected * costs) * is_telling,
            self.edges.searchsorted(layout.contig_edges),
        )
        misfits = np.minimum(scores.max(axis=0) - scores, _EVENT_COST).sum(axis=1)
        return int(self.labels[(misfits - self.log_shares).argmin()])
