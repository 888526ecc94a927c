from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, final

import numpy as np
from numpy.typing import NDArray

__version__: str

# The layered network

MAX_STATES: int

def best_path(
    scores: NDArray[np.float32],
    priors: NDArray[np.float64],
    sites: Sequence[int],
    site_priors: NDArray[np.float64],
    min_length: int,
) -> list[tuple[int, int]]:
    """Return each segment's first position and state."""

def use_portable_path(portable: bool) -> None:
    """Make every kernel run as on a CPU without vector extensions."""

# Packed depth

@final
class Track:
    def __new__(cls, contigs: Sequence[tuple[str, int, NDArray[np.uint64], NDArray[np.uint32]]]) -> Track:
        """Pack each contig from its name, first position, and the lengths and depths of its runs."""
    def spans(self) -> list[tuple[str, int, int]]:
        """Return each contig's name, and the start and end of its data."""
    def packed_bytes(self) -> int: ...
    def unpack(self, contig: int, start: int, end: int) -> NDArray[np.uint32]:
        """Return the depth of the part of ``[start, end)`` that has data."""

# FASTA

GC_BLOCK: int
READ_LENGTHS: tuple[int, int]

def read_fasta(
    path: Path, advance: Callable[[int], None]
) -> tuple[list[tuple[str, int]], NDArray[np.uint64], NDArray[np.int64]]:
    """Return the contigs' names and lengths, their packed bases, and the edges of the unknown runs."""

def count_gc(
    words: NDArray[np.uint64], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> NDArray[np.uint64]: ...
def gc_blocks(words: NDArray[np.uint64], start: int, end: int) -> NDArray[np.uint8]: ...
def confident_reads(
    words: NDArray[np.uint64],
    stretches: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]],
    read_length: int,
    blocks: int,
    advance: Callable[[int], None],
) -> NDArray[np.uint8]:
    """Count the confident reads per block, given each stretch's start, end and start in the output."""

# Depth tracks

@final
class Intervals:
    """Rows grouped by contig and sorted within each, with no overlap."""

    def names(self) -> list[str]: ...
    def take_columns(
        self,
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        """Give up each row's index into `names`, its start, its end and its value."""

def read_intervals(
    path: str, advance: Callable[[int], None] | None = None
) -> tuple[Intervals, list[tuple[str, int]] | None]:
    """Return the rows of a bedGraph, WIG or bigWig, and the contig lengths if it has them."""

def read_depth(
    path: str, layout: str | None, sample: str | None, advance: Callable[[int], None] | None = None
) -> tuple[Track | Intervals, list[tuple[str, int]] | None]:
    """Return depth for each base or in bins, and the contig lengths if the file has them."""

def depth_from_rows(
    source: str,
    layout: str | None,
    names: Sequence[str],
    contigs: NDArray[np.uint32],
    starts: NDArray[np.uint64],
    ends: NDArray[np.uint64],
    depths: NDArray[np.float64],
) -> Track | Intervals:
    """Like `read_depth`, for rows in memory."""

# Alignments

# Single-cell kernels

# Bulk kernels. Positions are on one axis: contig << CONTIG_BITS | base.

CONTIG_BITS: int
LOG_FLOOR: float

_Columns = tuple[NDArray[np.int64], NDArray[np.int64]]
_Stretches = Sequence[Sequence[int]]

class _Walk(Protocol):
    @property
    def min_length(self) -> int: ...
    @property
    def prior(self) -> float: ...
    @property
    def is_scan(self) -> bool: ...

def mean_depths(track: Track, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.float32]: ...
def depth_histogram(
    track: Track, starts: NDArray[np.int64], ends: NDArray[np.int64], shift: int, rows: int
) -> NDArray[np.uint64]: ...
def find_steps(track: Track, width: int, threshold: float) -> _Columns:
    """Return each step's position and size."""

def likelihood_table(
    means: Sequence[float], sigma: float, gamma: float, rows: int
) -> NDArray[np.float64]: ...
def walk_bases(
    track: Track, stretches: _Stretches, table: NDArray[np.float32], shift: int, walk: _Walk
) -> _Columns:
    """Return each segment's first position and state."""

def walk_bins(
    bins: tuple[NDArray[np.uint32], NDArray[np.float32]],
    stretches: _Stretches,
    table: NDArray[np.float32],
    shift: int,
    walk: _Walk,
) -> _Columns:
    """Take the bins' depths and widths, and return each segment's first bin and state."""

def walk_levels(
    blocks: tuple[NDArray[np.float32], NDArray[np.float32]],
    stretches: _Stretches,
    lines: Sequence[Sequence[float]],
    steps: tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]],
    walk: _Walk,
) -> _Columns:
    """Take depths and weights, and the steps' sites, kinds and priors. Return first blocks and states."""
