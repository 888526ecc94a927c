from collections.abc import Sequence
from typing import final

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

# Depth tracks

# Alignments

# Single-cell kernels

# Bulk kernels
