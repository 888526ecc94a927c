"""Weighs each segment against its alternatives, with the noise at its own length.

The network tempers all evidence alike, but waves mislead more over long stretches than its one factor allows
for. So its segments are tried again here, and the same odds give their confidence.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from depthcall.bulk.segmentation.breakpoints import TAIL
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.confidence import phred

# A contig of one segment has no edge to pay for, so this is its log-odds of differing from the rest.
_WHOLE_CONTIG_PRIOR = -5.0
# A segment is subclonal if it lies this many copies, and this many standard deviations, from an integer.
_SUBCLONAL_COPIES, _SUBCLONAL_DEVIATIONS = 0.2, 3.5
# However long a gap is, its two sides mostly have one copy number.
_LIKELIEST_EDGE = -3.0
# Real noise has heavy tails: this share of a genome has this many times the usual variance.
_ROUGH_SHARE, _ROUGH_VARIANCE = 0.05, 2.5
_MOST_ROUNDS = 64
_FORCED = 1e9


def settle(model: Model, segments: Segments) -> Segments:
    """Return the segments once none is too short, or likelier at another copy number or a neighbour's."""
    for _ in range(_MOST_ROUNDS):
        copies, odds = _alternatives(model, segments)
        must_join = _must_join(model, segments)
        is_forced = must_join[:, 0] | must_join[:, 1]
        odds[is_forced, :-2] = -np.inf
        odds[is_forced, -2:] = np.where(must_join, odds[:, -2:], -np.inf)[is_forced]
        rows, best = np.arange(len(segments)), odds.argmax(axis=1)
        # The shortest go first. Neighbours wait, as their odds change with it.
        gain = np.where(is_forced, _FORCED + 1e3 / (segments.end - segments.start), odds[rows, best])
        gain[copies[rows, best] == segments.copies] = 0
        before, after = np.roll(gain, 1) * ~segments.is_first, np.roll(gain, -1) * ~segments.is_last
        is_changed = (gain > 0) & (gain > before) & (gain >= after)
        if not is_changed.any():
            break
        segments = replace(
            segments, copies=np.where(is_changed, copies[rows, best], segments.copies)
        ).joined()
    return segments


def confidence(model: Model, segments: Segments) -> NDArray[np.uint8]:
    """Return the Phred-scaled chance that each segment has another copy number."""
    log_error = np.logaddexp(
        _log_error(model, segments, 1), np.log(_ROUGH_SHARE) + _log_error(model, segments, _ROUGH_VARIANCE)
    )
    # An edge may be so far off that most of the segment belongs to its neighbour.
    half = (segments.end - segments.start) / 2
    for reach in (segments.high - segments.start, np.roll(segments.start - segments.low, -1)):
        log_error = np.logaddexp(log_error, np.log(0.5) + np.log(2 * TAIL) * half / np.maximum(reach, 1e-3))
    # Between two integers, the distance is the share of cells that have the other.
    distance = np.abs(model.scale.copies(segments.means(model.blocks)[0]) - segments.copies)
    mixed = np.log(np.clip(distance, 1e-9, 1))
    return phred(np.where(is_subclonal(model, segments), np.maximum(log_error, mixed), log_error))


def is_subclonal(model: Model, segments: Segments, *, deviations: float = _SUBCLONAL_DEVIATIONS) -> Flags:
    """Return whether each segment lies clearly between two integers."""
    mean, weight = segments.means(model.blocks)
    copies = np.maximum(model.scale.copies(mean), 0)
    distance = np.abs(copies - np.rint(copies))
    deviation = np.sqrt(model.noise.variance(mean, weight)) / model.scale.spacing
    return np.asarray((distance > np.maximum(_SUBCLONAL_COPIES, deviations * deviation)) & (weight > 0))


def _log_error(model: Model, segments: Segments, inflation: float) -> Floats:
    copies, odds = _alternatives(model, segments, inflation)
    is_repeat = np.tril(copies[:, :, None] == copies[:, None, :], -1).any(axis=2)
    wrong = np.logaddexp.reduce(np.where(is_repeat, -np.inf, odds)[:, 1:], axis=1)
    return np.asarray(wrong - np.logaddexp(wrong, 0))


def _alternatives(model: Model, segments: Segments, inflation: float = 1) -> tuple[Ints, Floats]:
    """Segments × candidate copy numbers, and the log-odds of each against the first, the present one.

    The last two are the neighbours'.
    """
    own, scale = segments.copies, model.scale
    mean, weight = segments.means(model.blocks)
    mean = np.maximum(mean, 2 * scale.normal_share)
    left = np.where(segments.is_first, own, np.roll(own, 1))
    right = np.where(segments.is_last, own, np.roll(own, -1))
    is_whole = segments.is_first & segments.is_last
    usual = np.where(is_whole, model.main_copies * model.sample.normal_copies(segments.start) // 2, own)
    nearest = np.rint(scale.copies(mean)).astype(np.int64)
    copies = np.column_stack([own, np.maximum(own - 1, 0), own + 1, nearest, usual, left, right])

    level = scale.level(copies)
    variance = model.noise.variance((level + mean[:, None]) / 2, weight[:, None])
    score = -((mean[:, None] - level) ** 2) / (2 * inflation * variance) * (weight > 0)[:, None]
    score += _WHOLE_CONTIG_PRIOR * (is_whole[:, None] & (copies != usual[:, None]))
    crowding = model.prior.crowding(segments.start, segments.end)[:, None]
    size = np.append(model.steps.size, 0)[segments.step]
    # An edge at a no-call may lie anywhere in it.
    callable_ = model.sample.regions.callable
    after = np.searchsorted(callable_.end, segments.start, "right").clip(1, len(callable_)) % len(callable_)
    unseen = np.where(
        segments.start <= callable_.start[after], callable_.start[after] - callable_.end[after - 1], 0
    )
    ordinary = np.minimum(
        model.ordinary_prior + np.log1p(np.maximum(unseen, 0) / model.edge_width), _LIKELIEST_EDGE
    )
    for shift, change, is_end in (
        (0, copies - left[:, None], segments.is_first),
        (-1, right[:, None] - copies, segments.is_last),
    ):
        at_step = model.prior.at_step(np.roll(size, shift)[:, None], change * scale.spacing)
        odds = np.logaddexp(at_step, np.roll(ordinary, shift)[:, None])
        score += np.where((change == 0) | is_end[:, None], 0, odds + crowding)
    return copies, score - score[:, :1]


def _must_join(model: Model, segments: Segments) -> Flags:
    """Segments × left and right: whether a segment has to become part of that neighbour, or of one of two."""
    mean, weight = segments.means(model.blocks)
    length = model.sample.regions.callable.overlap(segments.start, segments.end)
    # Depth tapers over a read's length at the end of a contig.
    shortest = np.where(segments.is_first | segments.is_last, model.noise.read_length, 0)
    is_short = (length < np.maximum(shortest, model.sample.first_pass.min_length)) | (weight == 0)
    variance = model.noise.variance(mean, weight)
    sides = []
    for shift, is_end in ((1, segments.is_first), (-1, segments.is_last)):
        # A level midway between two integers makes the network go back and forth, with no real change.
        difference = np.abs(mean - np.roll(mean, shift)) + np.sqrt(variance + np.roll(variance, shift))
        is_alike = (difference < model.scale.spacing / 2) & (length <= np.roll(length, shift))
        sides.append((is_short | is_alike) & ~is_end)
    return np.column_stack(sides)
