"""A reference genome: its contigs, gaps, G+C content and bases."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from depthcall import _core, progress
from depthcall.genome.cache import Arrays, Cache, open_cache
from depthcall.staging import PathLike

GC_BLOCK: int = _core.GC_BLOCK
MIN_GAP = 10
"""GenBank takes a run of this many Ns as a gap. Reads align across a shorter one."""

Positions = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Genome:
    """A FASTA at two bits a base. An *offset* is a position along all its contigs, laid end to end.

    Attributes
    ----------
    contigs
        ``chrom length``, in the file's order.
    words
        Two for each 64 bases: which are G or C, and which are G or T.
    unknown
        The offsets at which each run of bases other than A, C, G and T starts and ends.
    """

    contigs: pl.DataFrame
    words: NDArray[np.uint64]
    unknown: Positions
    cache: Cache

    @cached_property
    def bounds(self) -> Positions:
        """The offset of each contig, and then the total length."""
        return np.concatenate([[0], np.cumsum(self.contigs["length"].to_numpy())])

    @cached_property
    def gap_offsets(self) -> Positions:
        """The rows of `unknown` that are gaps."""
        return self.unknown[self.unknown[:, 1] - self.unknown[:, 0] >= MIN_GAP]

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """``chrom start end`` of each run of at least `MIN_GAP` unknown bases."""
        contig = self.contig_at(self.gap_offsets[:, 0])
        start, end = self.gap_offsets.T - self.bounds[contig]
        return pl.DataFrame({"chrom": self.contigs["chrom"].gather(contig), "start": start, "end": end})

    def contig_at(self, offsets: Positions) -> Positions:
        """Return the index of the contig that holds each offset."""
        return np.searchsorted(self.bounds, offsets, side="right") - 1

    def contig_indices(self, chroms: Iterable[str]) -> Positions:
        """Return the index of each contig, or -1 for one that the genome lacks."""
        return np.array([self._indices.get(chrom, -1) for chrom in chroms], np.int64)

    def gc(self, chrom: str) -> NDArray[np.uint8]:
        """Return the G and C bases in each `GC_BLOCK` bases of a contig. The last block may be short."""
        index = self._indices[chrom]
        return _core.gc_blocks(self.words, int(self.bounds[index]), int(self.bounds[index + 1]))

    def unknown_before(self, offsets: Positions) -> Positions:
        """Return how many unknown bases lie before each offset."""
        starts, ends = self.unknown.T
        begun = np.searchsorted(starts, offsets)
        totals = np.concatenate([[0], np.cumsum(ends - starts)])
        overhang = np.maximum(np.concatenate([[0], ends])[begun] - offsets, 0)
        return np.asarray(totals[begun] - overhang)

    def bases_at(self, chroms: Iterable[str], positions: ArrayLike) -> list[str]:
        """Return the base at each 0-based position, in upper case: N if unknown or outside the genome."""
        return list(self.letters_at(self.contig_indices(chroms), positions).tobytes().decode())

    def letters_at(self, contig: Positions, positions: ArrayLike) -> NDArray[np.uint8]:
        """Return `bases_at` as ASCII codes, for contigs given as their `contig_indices`."""
        within = np.asarray(positions, np.int64)
        is_inside = (contig >= 0) & (within >= 0) & (within < np.diff(self.bounds)[contig])
        offsets = np.where(is_inside, self.bounds[contig] + within, 0)
        planes = self.words.reshape(-1, 2)[offsets // 64] >> (offsets % 64).astype(np.uint64)[:, None] & 1
        is_known = is_inside & (self.unknown_before(offsets + 1) == self.unknown_before(offsets))
        return np.frombuffer(b"ACTGN", np.uint8)[np.where(is_known, planes[:, 0] + 2 * planes[:, 1], 4)]

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.contigs["chrom"])}


def open_genome(fasta: PathLike) -> Genome:
    """Return the genome in a FASTA, plain or gzipped. It is read once, and then mapped from the cache."""
    cache = open_cache(fasta)
    arrays = cache.arrays(("words", "unknown", "names", "lengths"), lambda: _read(Path(fasta)))
    words, unknown, names, lengths = arrays
    contigs = pl.DataFrame({"chrom": names.tobytes().decode().split("\n"), "length": np.array(lengths)})
    return Genome(contigs, words, unknown.reshape(-1, 2), cache)


def _read(fasta: Path) -> Arrays:
    with progress.task(f"Reading {fasta.name}", fasta.stat().st_size if fasta.is_file() else None) as advance:
        contigs, words, unknown = _core.read_fasta(fasta, advance)
    names, lengths = zip(*contigs, strict=True)
    return words, unknown, np.frombuffer("\n".join(names).encode(), np.uint8), np.array(lengths, np.int64)
