"""The depth of one bulk sample, for each base or in bins."""

from dataclasses import dataclass

import polars as pl

from depthcall import _core
from depthcall.staging import Sourced


@dataclass(frozen=True)
class BaseDepth(Sourced):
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
    sample
        The column that was picked, or the reads' ``SM``. None if the input names no sample.
    alleles
        Allele counts, by site or by bin, as `read_alleles` gives them.
    """

    source: str
    track: _core.Track
    contigs: pl.DataFrame | None = None
    ambiguous: pl.DataFrame | None = None
    sample: str | None = None
    alleles: pl.DataFrame | None = None


@dataclass(frozen=True)
class BinnedDepth(Sourced):
    """Mean depth in bins.

    Attributes
    ----------
    source, contigs, sample, alleles
        As in `BaseDepth`.
    bins
        ``chrom start end depth``, grouped by contig and sorted within each, with no overlap. Counts of
        reads also have ``reads``, and their ``depth`` is reads per bin of the median size, not yet divided by
        mappability. ``gc`` and ``mappability`` are there if known. An unusable bin has a null ``gc``.
    """

    source: str
    bins: pl.DataFrame
    contigs: pl.DataFrame | None = None
    sample: str | None = None
    alleles: pl.DataFrame | None = None


Depth = BaseDepth | BinnedDepth


def data_contigs(depth: Depth) -> pl.DataFrame:
    """Return ``chrom length`` as the header gives it, or else as far as the data reach."""
    if depth.contigs is not None:
        return depth.contigs
    if isinstance(depth, BinnedDepth):
        return depth.bins.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max())
    return pl.DataFrame(depth.track.spans(), ["chrom", "start", "length"], orient="row").drop("start")


def with_reads(bins: pl.DataFrame, reads: pl.Series) -> pl.DataFrame:
    """Return the bins of a `BinnedDepth` for counts of reads, with whichever annotation `bins` really has."""
    width, reads = bins["end"] - bins["start"], reads.cast(pl.Float64)
    return with_depth(bins, reads * (width.median() / width)).insert_column(4, reads.alias("reads"))


def with_depth(bins: pl.DataFrame, depth: pl.Series) -> pl.DataFrame:
    """Return the bins of a `BinnedDepth` for mean depth, with whichever annotation `bins` really has."""
    columns = [depth.alias("depth")]
    if has_gc := "gc" in bins and (bins["gc"] > 0).any():
        columns.append(bins["gc"].set(bins["gc"] <= 0, None))
    # Bins that came with no annotation have a mappability of 1, which says nothing.
    if "mappability" in bins and (has_gc or (bins["mappability"] < 1).any()):
        columns.append(bins["mappability"])
    return bins.select("chrom", "start", "end", *columns)
