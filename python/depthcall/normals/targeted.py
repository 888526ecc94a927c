"""Tells captured or amplified targets from a whole genome."""

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.errors import InputError
from depthcall.genome.axis import Axis, Floats, Stretches, contig_of, weighted_median
from depthcall.genome.contigs import mark_baseline
from depthcall.inputs.depth.values import BaseDepth, Depth
from depthcall.normals.pooling import covered_rows

# Bases in the longest target: an exon or a few. Whole-genome depth has no such islands.
_TARGET_LENGTH = 10_000
# Fewest islands that make a panel. A few may be collapsed repeats.
_FEWEST_TARGETS = 10
# Times the mean depth that an island has.
_ISLAND_DEPTH = 4
# Reads that an island has at least. In a very shallow genome single reads are islands too.
_ISLAND_READS = 5
# Share of the depth in islands above which a library is targeted. A poor capture still has half there.
_ON_TARGET_SHARE = 0.4
# A bin this many times shorter and deeper than the typical one is a target among off-target bins.
_TARGET_CONTRAST = 20
# Bases in the bins in which a normal's per-base depth is searched for islands.
_SEARCH_SIZE = 1000

GIVE_TARGETS = "give the kit's BED file as --targets."


def refuse_targeted(
    bins: Stretches, depth: Floats, span: int, read_length: float, source: str, hint: str = GIVE_TARGETS
) -> None:
    """Raise `InputError` if the `bins` of the chromosomes, which `span` so many bases, are of targets."""
    if len(bins) == 0:
        return
    some = bins.lengths[:: 1 + len(bins) // 16_000]
    size = weighted_median(some.astype(float), some)
    if sign := _islands(bins, depth, size, span, read_length) or _short_deep_bins(bins, depth, size):
        raise InputError(f"{source} looks like an exome or a panel: {sign}.", hint)


def refuse_targeted_normal(depth: Depth) -> None:
    """Raise `InputError` if a normal is of targets."""
    rows = covered_rows(depth)
    ends = rows.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max())
    axis = Axis(ends["chrom"].to_list())
    bins = Stretches(*axis.positions(rows))
    if isinstance(depth, BaseDepth):
        bins = bins.tiled(_SEARCH_SIZE)
        values = _core.mean_depths(depth.track, bins.start, bins.end)
    else:
        values = rows["depth"].to_numpy()
    is_kept = mark_baseline(ends)["is_baseline"].to_numpy()[contig_of(bins.start)]
    bins = bins.where(is_kept)
    steps = np.diff(bins.end, prepend=0)
    span = int(np.where(np.diff(contig_of(bins.start), prepend=-1) > 0, bins.lengths, steps).sum())
    # The reads' length is not known yet, so an island has to be deep enough for reads as long as a bin.
    read_length = _SEARCH_SIZE if isinstance(depth, BaseDepth) else 0
    refuse_targeted(bins, values[is_kept], span, read_length, depth.source)


def _islands(bins: Stretches, depth: Floats, size: float, span: int, read_length: float) -> str | None:
    """Captured libraries have most of their reads in many short islands, far above the mean depth."""
    reads = depth * bins.lengths.astype(np.float32)
    total = float(reads.sum(dtype=np.float64))
    high = np.flatnonzero(depth > _ISLAND_DEPTH * total / max(span, 1))
    if len(high) == 0:
        return None
    islands = np.flatnonzero(np.append(True, bins.start[high[1:]] > bins.end[high[:-1]]))
    is_short = np.add.reduceat(bins.end[high] - bins.start[high], islands) <= max(_TARGET_LENGTH, 2 * size)
    in_targets = np.add.reduceat(reads[high], islands)[is_short]
    in_targets = in_targets[in_targets > _ISLAND_READS * read_length]
    if len(in_targets) < _FEWEST_TARGETS or (share := in_targets.sum() / total) <= _ON_TARGET_SHARE:
        return None
    return f"{share:.0%} of its depth lies in {len(in_targets):,} short islands"


def _short_deep_bins(bins: Stretches, depth: Floats, size: float) -> str | None:
    """A table of targets and off-target bins shows by its layout, however few reads are on target."""
    short = np.flatnonzero(bins.lengths < min(size / _TARGET_CONTRAST, _TARGET_LENGTH))
    if len(short) < _FEWEST_TARGETS:
        return None
    typical = np.quantile(depth[bins.lengths >= size], 0.75)
    deep = np.count_nonzero(depth[short] > _TARGET_CONTRAST * typical)
    if typical == 0 or deep < max(_FEWEST_TARGETS, len(short) / 2):
        return None
    return f"{deep:,} short bins are far deeper than the long ones between them"
