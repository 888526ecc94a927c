"""How likely a breakpoint is in each gap between targets."""

import numpy as np

from depthcall.bulk.segmentation.segments import LOG_LENGTH_RANGE
from depthcall.bulk.signal.blocks import Blocks
from depthcall.genome.axis import Flags, Floats, Ints

LENGTH_POWER = 1.6
"""The share of events that span `k` bins falls as `k` to this power, as in inherited variants of exomes."""

# The share that span one bin, with which all the shares add up to 1.
_SINGLE_SHARE = 0.44
# Share of the events whose length goes by bases instead, evenly on a log scale, as a tumour's do.
_BY_BASES = 0.25
# Standard deviations at which an event is likelier than not to be called.
_VISIBLE = 4.5
# Share of the breakpoints that fall evenly on the gaps. The rest go by the gaps' lengths.
_EVEN_SHARE = 0.5
# Times the length of the median gap beyond which more room adds nothing, as events are seldom longer.
_WIDEST_GAP = 20
# Bins with one event that stand for what is known of the rate before the sample is seen.
_PRIOR_BINS = 500


def gap_room(blocks: Blocks, is_target: Flags) -> Floats:
    """Return the odds of a breakpoint before each block by its distance from the last, with a mean of 1."""
    room, used = np.ones(len(blocks)), np.flatnonzero(blocks.bias > 0)
    distance = np.abs(np.diff((blocks.start + blocks.end)[used], prepend=0))
    for is_kind in _kinds(is_target[used]):
        share = np.minimum(distance[is_kind] / np.median(distance[is_kind]), _WIDEST_GAP)
        room[used[is_kind]] = _EVEN_SHARE + (1 - _EVEN_SHARE) * share / share.mean()
    return room


def event_rates(blocks: Blocks, is_target: Flags, breakpoints: Ints, deviations: Floats) -> Floats:
    """Return the chance that an event starts in a usual gap before each block, from a call's `breakpoints`.

    `deviations` are the standard deviations by which one copy moves each block. Where they are few, events of
    one bin go unseen, so those that were seen stand for more.
    """
    rates, used = np.zeros(len(blocks)), np.flatnonzero(blocks.bias > 0)
    found = np.minimum(np.searchsorted(blocks.start[used], breakpoints), len(used) - 1)
    seen = 1 - _SINGLE_SHARE * (deviations[used] < _VISIBLE)
    for is_kind in _kinds(is_target[used]):
        rates[used[is_kind]] = (np.count_nonzero(is_kind[found]) / 2 + 1) / (
            seen[is_kind].sum() + _PRIOR_BINS
        )
    return np.where(rates > 0, rates, rates[used].mean())


def length_chance(bins: Floats | Ints, reach: Floats, gap: Floats) -> Floats:
    """Return the chance that an event ends after so many `bins`, in a `gap` that is `reach` bases on."""
    by_bases = np.log1p(gap / reach) / LOG_LENGTH_RANGE
    return np.asarray((1 - _BY_BASES) * _SINGLE_SHARE * bins**-LENGTH_POWER + _BY_BASES * by_bases)


def _kinds(is_target: Flags) -> list[Flags]:
    """The gaps beside a target, and any others. Focal events are found at genes, so each has its own rate."""
    is_beside = is_target | np.roll(is_target, 1)
    return [is_kind for is_kind in (is_beside, ~is_beside) if is_kind.any()]
