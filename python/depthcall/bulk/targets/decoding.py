"""Segments of targets: the network proposes, and the shared core rescores."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.options import Options
from depthcall.bulk.segmentation.candidates import search
from depthcall.bulk.segmentation.decoding import refined
from depthcall.bulk.segmentation.levels import Walk
from depthcall.bulk.segmentation.rescoring import Calls, rescore_candidates
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.noise import residual_noise
from depthcall.bulk.targets.pieces import gap_odds
from depthcall.genome.axis import Flags, Floats, Ints

# The log-odds of a breakpoint in the search. An event that cannot pay for two is never confident.
_SEARCH_PRIOR = -4.0
# Bins with one event that stand for what is known of the rate before the sample is seen.
_PRIOR_BINS = 1000
# The share of events that gain exactly one copy.
_ONE_COPY_SHARE = 0.4
# Bins within which another candidate is only a rougher measure of one that the network found.
_MARGIN = 10
# Bins to either side of a breakpoint over which its interval is sought.
_REACH = 40
# Share of the posterior beyond each end of an interval.
_TAIL = 0.025


def decode_targets(model: Model, others: Ints, options: Options) -> tuple[Model, Calls]:
    """Return the calls, and the model as a first call has refined it, as `decode` does for a whole genome."""
    model = _with_rate(replace(model, noise=replace(model.noise.calmed(0), tail=np.inf)), 0, options)
    draft = rescore_candidates(model, _propose(model, others[:0])).segments
    model = _with_rate(refined(model, draft, options), np.count_nonzero(~draft.is_first) / 2, options)
    model = _with_noises(model, draft)
    calls = rescore_candidates(model, _propose(model, others))
    return model, replace(calls, segments=_placed(model, calls.segments))


def _with_rate(model: Model, events: float, options: Options) -> Model:
    if options.jump_prior is not None:
        return model
    rate = (events + 1) / (np.count_nonzero(model.blocks.bias) + _PRIOR_BINS)
    return replace(model, jump_prior=float(np.log(_ONE_COPY_SHARE * rate)))


def _with_noises(model: Model, draft: Segments) -> Model:
    """Targets and off-target bins have waves of their own."""
    blocks, targets = model.blocks, model.sample.targets
    assert targets is not None
    if not blocks.bias[~targets.is_target].any():
        return model
    levels = model.scale.level(np.maximum(draft.copies, 0))[
        np.searchsorted(draft.start, blocks.start, "right") - 1
    ]
    on, off = (
        residual_noise(_only(blocks, is_kind), levels[is_kind], model.sample.first_pass)
        for is_kind in (targets.is_target, ~targets.is_target)
    )
    return replace(model, target_noises=(on, off))


def _only(blocks: Blocks, is_kept: Flags) -> Blocks:
    runs = np.unique(np.append(0, np.cumsum(is_kept))[blocks.runs])
    bias = (blocks.weight / (blocks.end - blocks.start))[is_kept]
    return Blocks(blocks.start[is_kept], blocks.end[is_kept], blocks.corrected[is_kept] * bias, bias, runs)


def _propose(model: Model, others: Ints) -> Segments:
    """Stretches that each start with a bin in use, unless they start a contig."""
    blocks = model.blocks
    found = search(model, Walk(1, _SEARCH_PRIOR))
    starts = blocks.start[blocks.bias > 0]
    own, more = (np.searchsorted(starts, positions) for positions in (found.start, others))
    after = np.searchsorted(own, more)
    is_clear = (more - own[after - 1] >= _MARGIN) & (np.append(own, len(starts))[after] - more >= _MARGIN)
    firsts = own[found.is_first]
    cuts = np.setdiff1d(np.append(own, more[is_clear]), np.append(firsts, len(starts)))
    return found.starting_at(np.flatnonzero(found.is_first)).cut(starts[cuts])


def _placed(model: Model, segments: Segments) -> Segments:
    """Give each breakpoint an interval that spans the gaps it may lie in.

    The segment with fewer bins ends with its own last one, so an event claims no more than was seen.
    """
    blocks, used = model.blocks, np.flatnonzero(model.blocks.bias > 0)
    start, end = blocks.start[used], blocks.end[used]
    bounds = np.append(np.searchsorted(start, segments.start), len(used))
    right = np.flatnonzero(~segments.is_first)
    at, counts = bounds[right], np.diff(bounds)
    gaps = at[:, None] + np.arange(-_REACH, _REACH + 1)
    is_open = (gaps > bounds[right - 1, None]) & (gaps < bounds[right + 1, None])
    gaps = np.clip(gaps, 1, len(used) - 1)
    levels, passed = segments.means(blocks)[0], used[gaps - 1]

    def misfit(level: Floats) -> Floats:
        depth, level = blocks.corrected[passed], level[:, None]
        return (depth - level) ** 2 / (2 * model.noise.variance((depth + level) / 2, blocks.weight[passed]))

    scores = np.cumsum((misfit(levels[right]) - misfit(levels[right - 1])) * is_open, axis=1)
    scores = np.where(is_open, scores + np.log(gap_odds(model)[used[gaps]]), -np.inf)
    chances = np.cumsum(np.exp(scores - scores.max(axis=1, keepdims=True)), axis=1)
    first, last = (
        gaps[np.arange(len(at)), (chances > share * chances[:, -1:]).argmax(axis=1)]
        for share in (_TAIL, 1 - _TAIL)
    )
    position, low, high = (segments.start.copy() for _ in range(3))
    position[right] = np.where(counts[right - 1] < counts[right], end[at - 1], start[at])
    low[right], high[right] = end[np.minimum(first, at) - 1], start[np.maximum(last, at)]
    return replace(segments.with_starts(position), low=low, high=high)
