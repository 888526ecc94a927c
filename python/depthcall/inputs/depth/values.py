"""The depth of one bulk sample, for each base or in bins."""

from dataclasses import dataclass

import polars as pl

from depthcall import _core


@dataclass(frozen=True)
class BaseDepth:
    """Depth for each base, packed in memory.

    Attributes
    ----------
    source
        The file's name, for messages.
    track
        The contigs that have data, each from its first to its last row or read.
    contigs
        ``chrom length`` of every contig in the file's header. None if the format has no header.
    ambiguous
        ``chrom start end`` of the stretches where most reads have MAPQ 0. None unless read from alignments.
    """

    source: str
    track: _core.Track
    contigs: pl.DataFrame | None = None
    ambiguous: pl.DataFrame | None = None


@dataclass(frozen=True)
class BinnedDepth:
    """Mean depth in bins.

    Attributes
    ----------
    source, contigs
        As in `BaseDepth`.
    bins
        ``chrom start end depth``, grouped by contig and sorted within each, with no overlap.
    """

    source: str
    bins: pl.DataFrame
    contigs: pl.DataFrame | None = None


Depth = BaseDepth | BinnedDepth
