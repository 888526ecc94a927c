"""Refuses the blocks of an exome or a panel where a whole genome is expected."""

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Stretches
from depthcall.normals.targeted import GIVE_TARGETS, refuse_targeted

_OF_A_NORMAL = (
    "a whole genome needs a normal that is a whole genome too. If both are targeted, give --targets."
)


def refuse_targets(
    blocks: Blocks, regions: CallableRegions, source: str, read_length: float, *, is_normal: bool = False
) -> None:
    """Raise `InputError` if the blocks are those of an exome or a panel."""
    first, last = blocks.runs[:-1], blocks.runs[1:] - 1
    is_baseline = regions.is_baseline(blocks.start[first])
    spans = Stretches(blocks.start[first], blocks.end[last]).where(is_baseline)
    span = int((spans.lengths - regions.uncallable.overlap(spans.start, spans.end)).sum())
    depth = blocks.depth * (np.repeat(is_baseline, np.diff(blocks.runs)) & (blocks.bias > 0))
    hint = _OF_A_NORMAL if is_normal else GIVE_TARGETS
    refuse_targeted(Stretches(blocks.start, blocks.end), depth, span, read_length, source, hint)
