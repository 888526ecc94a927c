"""Tells captured or amplified targets from a whole genome."""

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.errors import InputError
from depthcall.genome.axis import Floats

# Bases in the longest target: an exon or a few. Whole-genome depth has no such islands.
_TARGET_LENGTH = 10_000
# Fewest islands that make a panel. A few may be collapsed repeats.
_FEWEST_TARGETS = 10
# Share of the depth in islands above which a library is targeted. A poor capture still has half there.
_ON_TARGET_SHARE = 0.4
# A bin this many times shorter and deeper than the typical one is a target among off-target bins.
_TARGET_CONTRAST = 20


def refuse_targets(
    blocks: Blocks, regions: CallableRegions, source: str, read_length: float, *, is_normal: bool = False
) -> None:
    """Raise `InputError` if the blocks are those of an exome or a panel."""
    if sign := _islands(blocks, regions, read_length) or _short_deep_bins(blocks):
        raise InputError(
            f"{source} looks like an exome or a panel: {sign}.",
            "a whole genome needs a normal that is a whole genome too. If both are targeted, give --targets."
            if is_normal
            else "give the kit's BED file as --targets.",
        )


def _islands(blocks: Blocks, regions: CallableRegions, read_length: float) -> str | None:
    """Captured libraries have most of their reads in many short islands, far above the mean depth."""
    is_baseline = np.repeat(regions.is_baseline(blocks.start[blocks.runs[:-1]]), np.diff(blocks.runs))
    reads: Floats = blocks.depth * blocks.weight * is_baseline
    first, last = blocks.runs[:-1], blocks.runs[1:] - 1
    span = (blocks.end[last] - blocks.start[first])[is_baseline[first]].sum()
    span -= regions.uncallable.overlap(blocks.start[first], blocks.end[last])[is_baseline[first]].sum()
    high = np.flatnonzero(is_baseline & (blocks.depth > 4 * float(reads.sum()) / max(span, 1)))
    if len(high) == 0:
        return None
    islands = np.flatnonzero(np.append(True, blocks.start[high[1:]] > blocks.end[high[:-1]]))
    lengths = np.add.reduceat(blocks.end[high] - blocks.start[high], islands)
    is_target = lengths <= max(_TARGET_LENGTH, 2 * blocks.size)
    in_targets = np.add.reduceat(reads[high], islands)[is_target]
    # In a very shallow genome single reads are islands too, but each holds just one read.
    in_targets = in_targets[in_targets > 5 * read_length]
    if len(in_targets) < _FEWEST_TARGETS or (share := in_targets.sum() / reads.sum()) <= _ON_TARGET_SHARE:
        return None
    return f"{share:.0%} of its depth lies in {len(in_targets):,} short islands"


def _short_deep_bins(blocks: Blocks) -> str | None:
    """A table of targets and off-target bins shows by its layout, however few reads are on target."""
    short = np.flatnonzero(blocks.end - blocks.start < min(blocks.size / _TARGET_CONTRAST, _TARGET_LENGTH))
    if len(short) < _FEWEST_TARGETS:
        return None
    typical = np.quantile(blocks.depth[blocks.end - blocks.start >= blocks.size], 0.75)
    deep = np.count_nonzero(blocks.depth[short] > _TARGET_CONTRAST * typical)
    if typical == 0 or deep < max(_FEWEST_TARGETS, len(short) / 2):
        return None
    return f"{deep:,} short bins are far deeper than the long ones between them"
