"""Places each breakpoint at its base, with an interval, from the steps and the levels around it."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.segmentation.levels import dividing_depth
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.bulk.signal.blocks import mean_depths
from depthcall.genome.axis import Floats, Ints, expand

# The cells around a breakpoint in which its posterior is taken.
_CELLS = 96
# How far the cells reach: until the levels alone make a position less likely by this many nats.
_REACH_NATS = 10
# The share of a breakpoint's posterior that lies beyond each end of its interval.
_TAIL = 0.025
_BREAKPOINTS_AT_ONCE = 4096


def place_breakpoints(model: Model, segments: Segments, slack: int = 0) -> Segments:
    """Move each breakpoint to a step that is likelier than not, or else to its posterior median.

    The interval holds 95% of the posterior. `slack` widens the search, for breakpoints that may be far off.
    """
    mean, weight = segments.means(model.blocks)
    spread = 2 * np.sqrt(model.noise.variance(mean, weight))
    # A subclonal or highly amplified segment has a level of its own.
    level = np.maximum(np.clip(model.scale.level(segments.copies), mean - spread, mean + spread), 0)
    middle = (segments.start + segments.end) // 2
    placed = np.array([segments.start, segments.start, segments.start, np.full(len(segments), -1)])
    breakpoints = np.flatnonzero(~segments.is_first)
    for at in (
        breakpoints[first : first + _BREAKPOINTS_AT_ONCE]
        for first in range(0, len(breakpoints), _BREAKPOINTS_AT_ONCE)
    ):
        limits = middle[at - 1] + 1, np.maximum(middle[at], middle[at - 1] + 1)
        placed[:, at] = _place(model, segments.start[at], limits, level[at - 1], level[at], slack)
    # Rescoring may have made a breakpoint by alleles or by roughness. Where depth does not change, it stays.
    is_even = np.abs(np.diff(mean)) < np.hypot(spread[:-1], spread[1:])
    at = breakpoints[is_even[breakpoints - 1] & (placed[3, breakpoints] < 0)]
    guess = segments.start[at]
    placed[:3, at] = guess, np.minimum(placed[1, at], guess), np.maximum(placed[2, at], guess)
    if model.sites is not None:
        # The alleles place a breakpoint where they leave it less room than depth does.
        first, last = model.sites.within(*placed[1:3, breakpoints])
        at = breakpoints[last - first > 1]
        rows, own = model.sites.breakpoints(segments.start[at - 1], segments.start[at], segments.end[at])
        is_closer = own[2] - own[1] < (placed[2] - placed[1])[at[rows]]
        placed[:3, at[rows[is_closer]]], placed[3, at[rows[is_closer]]] = own[:, is_closer], -1
    start, low, high, step = placed
    return replace(segments.with_starts(start), low=low, high=high, step=step)


def _place(
    model: Model, guess: Ints, limits: tuple[Ints, Ints], left: Floats, right: Floats, slack: int
) -> tuple[Ints, Ints, Ints, Ints]:
    blocks, noise, steps = model.blocks, model.noise, model.steps
    change = right - left
    divide = dividing_depth(left, right, noise)
    variance = noise.long_run_variance(divide, change)
    reach = (
        2 * _REACH_NATS * variance / np.maximum(change**2, 1e-12)
        + noise.read_length
        + 2 * blocks.size
        + slack
    )
    reach = np.minimum(reach, 1 << 32).astype(np.int64)
    first, last = np.maximum(guess - reach, limits[0]), np.minimum(guess + reach, limits[1])
    last = np.maximum(first, last)
    bounds = first[:, None] + (last - first)[:, None] * np.arange(_CELLS + 1) // _CELLS
    rows = np.arange(len(guess))

    depth, weight = _cell_depths(model, bounds)
    score = np.zeros(bounds.shape)
    np.cumsum(weight * (divide[:, None] - depth) * (change / variance)[:, None], axis=1, out=score[:, 1:])
    if model.sample.track is None:
        # A breakpoint within a bin gives it a level in between.
        at = np.maximum(np.searchsorted(blocks.start, bounds, "right") - 1, 0)
        share = np.minimum((bounds - blocks.start[at]) / (blocks.end[at] - blocks.start[at]), 1)
        score += share * (1 - share) * blocks.weight[at] * (change**2 / (2 * variance))[:, None]
    score -= score.max(axis=1, keepdims=True)
    cell_width = np.maximum(last - first, 1) / _CELLS
    mass = np.exp(model.ordinary_prior + np.maximum(score[:, :-1], score[:, 1:]))
    mass *= (cell_width / model.breakpoint_width)[:, None]

    earliest = np.searchsorted(steps.position, first)
    breakpoint, step = expand(earliest, np.searchsorted(steps.position, last, "right") - earliest)
    offset = (steps.position[step] - first[breakpoint]) / cell_width[breakpoint]
    cell = np.minimum(offset.astype(np.int64), _CELLS - 1)
    level_score = score[breakpoint, cell] + (offset - cell) * (
        score[breakpoint, cell + 1] - score[breakpoint, cell]
    )
    step_mass = np.exp(level_score + model.prior.at_step(steps.size[step], change[breakpoint]))
    np.add.at(mass, (breakpoint, cell), step_mass)

    total = np.cumsum(mass, axis=1) + 1e-300
    low, median, high = ((total >= share * total[:, -1:]).argmax(axis=1) for share in (_TAIL, 0.5, 1 - _TAIL))
    position = (bounds[rows, median] + bounds[rows, median + 1]) // 2
    low, high = bounds[rows, low], bounds[rows, high + 1]
    position = _snapped(model, position, low, high)

    chosen, share = np.full(len(guess), -1), step_mass / total[breakpoint, -1]
    is_likely, is_sure = share > 0.5, share > 1 - 2 * _TAIL
    chosen[breakpoint[is_likely]], position[breakpoint[is_likely]] = (
        step[is_likely],
        steps.position[step[is_likely]],
    )
    # The reads of one junction end within a few bases of each other, as microhomology lets them.
    low[breakpoint[is_sure]], high[breakpoint[is_sure]] = (
        position[breakpoint[is_sure]] + side * steps.spread for side in (-1, 1)
    )
    return position, np.minimum(low, position), np.maximum(high, position), chosen


def _cell_depths(model: Model, bounds: Ints) -> tuple[Floats, Floats]:
    """The corrected depth and the weight of the cells between `bounds`."""
    blocks, track = model.blocks, model.sample.track
    start, end = bounds[:, :-1].ravel(), bounds[:, 1:].ravel()
    block = np.minimum(np.searchsorted(blocks.end, (start + end) // 2, "right"), len(blocks) - 1)
    is_used = (start < end) & (model.sample.regions.callable.overlap(start, end) == end - start)
    bias, depth = blocks.bias[block] * is_used, blocks.corrected[block]
    if track is not None:
        used = np.flatnonzero(bias > 0)
        depth[used] += (
            mean_depths(track, model.sample.regions, start[used], end[used]) - blocks.depth[block[used]]
        ) / bias[used]
    return depth.reshape(-1, _CELLS), (bias * (end - start)).reshape(-1, _CELLS)


def _snapped(model: Model, position: Ints, low: Ints, high: Ints) -> Ints:
    """A breakpoint goes to a border between bins, or to a no-call, that lies from `low` to `high`."""
    blocks, callable_ = model.blocks, model.sample.regions.callable
    stretch = np.minimum(np.searchsorted(callable_.end, position, "right"), len(callable_) - 1)
    targets = [callable_.start[stretch], callable_.end[stretch]]
    if model.sample.track is None:
        nearest = np.searchsorted(blocks.start, position - blocks.size // 2)
        targets.insert(0, blocks.start[np.minimum(nearest, len(blocks) - 1)])
    for target in targets:
        position = np.where((low <= target) & (target <= high), target, position)
    return position
