"""How likely a breakpoint is in each gap between targets."""

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.genome.axis import Flags, Floats, Ints

# Share of the breakpoints that fall evenly on the gaps. The rest go by the gaps' lengths.
_EVEN_SHARE = 0.5
# Times the length of the median gap beyond which more room adds nothing, as events are seldom longer.
_WIDEST_GAP = 20
# Bins with one event that stand for what is known of the rate before the sample is seen.
_PRIOR_BINS = 1000


def gap_room(blocks: Blocks, is_target: Flags) -> Floats:
    """Return the odds of a breakpoint before each block by its distance from the last, with a mean of 1."""
    room, used = np.ones(len(blocks)), np.flatnonzero(blocks.bias > 0)
    distance = np.abs(np.diff((blocks.start + blocks.end)[used], prepend=0))
    for is_kind in _kinds(is_target[used]):
        share = np.minimum(distance[is_kind] / np.median(distance[is_kind]), _WIDEST_GAP)
        room[used[is_kind]] = _EVEN_SHARE + (1 - _EVEN_SHARE) * share / share.mean()
    return room


def event_rates(blocks: Blocks, is_target: Flags, breakpoints: Ints) -> Floats:
    """Return the chance that an event starts in a usual gap before each block, from a call's `breakpoints`."""
    rates, used = np.zeros(len(blocks)), np.flatnonzero(blocks.bias > 0)
    found = np.minimum(np.searchsorted(blocks.start[used], breakpoints), len(used) - 1)
    for is_kind in _kinds(is_target[used]):
        rates[used[is_kind]] = (np.count_nonzero(is_kind[found]) / 2 + 1) / (is_kind.sum() + _PRIOR_BINS)
    return np.where(rates > 0, rates, rates[used].mean())


def _kinds(is_target: Flags) -> list[Flags]:
    """The gaps beside a target, and any others. Focal events are found at genes, so each has its own rate."""
    is_beside = is_target | np.roll(is_target, 1)
    return [is_kind for is_kind in (is_beside, ~is_beside) if is_kind.any()]
