"""Draws the clones of a tumour. Positions are on one axis, with the contigs laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Profile:
    """Copy number along a genome: ``copies[i]`` holds from ``edges[i]`` to ``edges[i + 1]``.

    Of those copies, ``b[i]`` are of haplotype B.
    """

    contig_edges: Positions
    edges: Positions
    copies: NDArray[np.int64]
    b: NDArray[np.int64]

    @classmethod
    def diploid(cls, lengths: Sequence[int]) -> "Profile":
        """Return two copies of contigs with these lengths."""
        edges = np.cumsum([0, *lengths])
        return cls(edges, edges, np.full(len(lengths), 2), np.full(len(lengths), 1))

    def at(self, positions: Positions) -> NDArray[np.int64]:
        """Return the copy number at each position."""
        return self.copies[np.searchsorted(self.edges, positions, "right") - 1]

    def b_at(self, positions: Positions) -> NDArray[np.int64]:
        """Return the copies of haplotype B at each position."""
        return self.b[np.searchsorted(self.edges, positions, "right") - 1]

    def changed(self, start: int, end: int, by: int) -> "Profile":
        """Return the profile after one event. The last copy of a stretch is never lost.

        The event falls on B if it starts at an odd position, and else on A, wherever that haplotype is left.
        """
        edges = np.union1d(self.edges, [start, end])
        starts = edges[:-1]
        before, b = self.at(starts), self.b_at(starts)
        copies = np.maximum(before + by * ((start <= starts) & (starts < end)), 1)
        is_on_b = (b == before) | ((b > 0) & (start % 2 == 1))
        return Profile(self.contig_edges, edges, copies, np.clip(b + is_on_b * (copies - before), 0, copies))

    def place(self, starts: Positions, ends: Positions) -> pl.DataFrame:
        """Return intervals of the axis as ``chrom start end``, cut off at the end of their contig."""
        contig = np.searchsorted(self.contig_edges, starts, "right") - 1
        offset, limit = self.contig_edges[contig], self.contig_edges[contig + 1]
        names = pl.Series([f"chr{number}" for number in range(1, len(self.contig_edges))])
        return pl.DataFrame(
            {"chrom": names[contig], "start": starts - offset, "end": np.minimum(ends, limit) - offset}
        )

    def segments(self) -> pl.DataFrame:
        """Return ``chrom start end copy_number b_copy_number``."""
        places = self.place(self.edges[:-1], self.edges[1:])
        return places.with_columns(copy_number=self.copies, b_copy_number=self.b)


@dataclass(frozen=True)
class Tumour:
    """Clones with their shares of the cells. The first clone is the normal cells."""

    clones: list[Profile]
    shares: tuple[float, ...]

    @property
    def purity(self) -> float:
        """The share of the cells that are not normal."""
        return 1 - self.shares[0]

    @property
    def trunk(self) -> Profile:
        """The clone that the other tumour cells descend from."""
        return self.clones[1]


def grow_tumour(lengths: Sequence[int], rng: np.random.Generator) -> Tumour:
    """Return normal cells, a trunk with gains, losses, an amplicon and neutral LOH, and two subclones."""
    normal = Profile.diploid(lengths)
    trunk = mutate(normal, rng, arms=len(lengths), focal=len(lengths))
    trunk = trunk.changed(*_focal_event(normal, rng), by=12)
    trunk = replace(trunk, b=trunk.b * (trunk.edges[:-1] < trunk.contig_edges[-2]))
    subclones = [mutate(trunk, rng, arms=2, focal=2) for _ in range(2)]
    return Tumour([normal, trunk, *subclones], shares=(0.2, 0.56, 0.14, 0.1))


def mutate(profile: Profile, rng: np.random.Generator, *, arms: int, focal: int) -> Profile:
    """Return `profile` after some events that reach the end of a contig, and some within one."""
    for event in [_arm_event] * arms + [_focal_event] * focal:
        profile = profile.changed(*event(profile, rng), by=rng.choice([-1, 1, 2], p=[0.45, 0.45, 0.1]))
    return profile


def _arm_event(profile: Profile, rng: np.random.Generator) -> tuple[int, int]:
    start, end = _any_contig(profile, rng)
    cut = int(start + (end - start) * rng.uniform(0.3, 0.7))
    return (start, cut) if rng.random() < 0.5 else (cut, end)


def _focal_event(profile: Profile, rng: np.random.Generator) -> tuple[int, int]:
    start, end = _any_contig(profile, rng)
    size = int((end - start) * rng.uniform(0.01, 0.08))
    first = int(rng.integers(start + size, end - 2 * size))
    return first, first + size


def _any_contig(profile: Profile, rng: np.random.Generator) -> tuple[int, int]:
    contig = rng.integers(len(profile.contig_edges) - 1)
    return int(profile.contig_edges[contig]), int(profile.contig_edges[contig + 1])
