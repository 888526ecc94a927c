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
from depthcall.bulk.targets.pieces import breakpoint_odds
from depthcall.bulk.targets.prior import event_rates
from depthcall.genome.axis import Flags, Ints

# The log-odds of a breakpoint in the search. An event that cannot pay for two is never confident.
_SEARCH_PRIOR = -4.0
# Targets in a few genes, over which the bias of a capture evens out.
_FEW_GENES = 64
# Times that the rate of events is learnt from a call.
_RATE_ROUNDS = 3
# The share of events that gain exactly one copy: more than of a genome's breakpoints, as most are inherited.
_ONE_COPY_SHARE = 0.4
# Bins within which another candidate is only a rougher measure of one that the network found.
_MARGIN = 10
# Bases between two bins beyond which they are in different genes, which an event need not both reach.
_WIDE_GAP = 1_000_000
# Share of the posterior beyond each end of an interval.
_TAIL = 0.025


def decode_targets(model: Model, others: Ints, options: Options) -> tuple[Model, Calls]:
    """Return the calls, and the model as a first call has refined it, as `decode` does for a whole genome."""
    if model.sample.targets is not None and model.sample.targets.is_controlled:
        # Until levels are known, events pass for waves and heavy tails, so the first call reckons with none.
        model = replace(model, noise=replace(model.noise.calmed(0), tail=np.inf))
    model = _with_prior(model, others[:0], options)
    draft = rescore_candidates(model, _propose(model, others[:0])).segments
    believed = _believed(model, draft)
    model = _with_noises(refined(model, believed, options), believed)
    candidates = _propose(model, others)
    # A higher rate of events shows more of them, so it is learnt in steps.
    for _ in range(_RATE_ROUNDS):
        model = _with_prior(model, draft.start[~draft.is_first], options)
        calls = rescore_candidates(model, candidates)
        draft = calls.segments
    return model, replace(calls, segments=_placed(model, calls.segments))


def _believed(model: Model, draft: Segments) -> Segments:
    """The first call that noise is measured about. With no control, a gene's own bias is noise."""
    if model.sample.targets is None or model.sample.targets.is_controlled:
        return draft
    first, last = model.blocks.within(draft.start, draft.end)
    usual = model.sample.normal_copies(draft.start, model.main_copies)
    return replace(draft, copies=np.where(last - first < _FEW_GENES, usual, draft.copies))


def _with_prior(model: Model, breakpoints: Ints, options: Options) -> Model:
    targets = model.sample.targets
    assert targets is not None
    spreads = np.sqrt(model.noise.variance(model.sample.first_pass.depth, model.blocks.weight))
    rates = event_rates(model.blocks, targets.is_target, breakpoints, model.scale.spacing / spreads)
    usual = float(rates.mean())
    jump_prior = float(np.log(_ONE_COPY_SHARE * usual)) if options.jump_prior is None else options.jump_prior
    sample = replace(model.sample, targets=replace(targets, odds=rates / usual))
    return replace(model, sample=sample, jump_prior=jump_prior)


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
    # The network knows no distances, so it may run on into the next gene for one stray target.
    wide = np.flatnonzero(np.diff(starts) > _WIDE_GAP) + 1
    wide = wide[found.copies[np.searchsorted(own, wide, "right") - 1] != model.main_copies]
    cuts = np.setdiff1d(np.concatenate([own, more[is_clear], wide]), np.append(firsts, len(starts)))
    return found.starting_at(np.flatnonzero(found.is_first)).cut(starts[cuts])


def _placed(model: Model, segments: Segments) -> Segments:
    """Give each breakpoint an interval that spans the gaps it may lie in.

    The segment that is further from the baseline ends with its own last bin, so that it claims no more than
    was seen.
    """
    used = np.flatnonzero(model.blocks.bias > 0)
    start, end = model.blocks.start[used], model.blocks.end[used]
    right, gaps, odds = breakpoint_odds(model, segments)
    chances, at = np.cumsum(odds, axis=1), gaps[:, gaps.shape[1] // 2]
    first, last = (
        gaps[np.arange(len(at)), (chances > share * chances[:, -1:]).argmax(axis=1)]
        for share in (_TAIL, 1 - _TAIL)
    )
    change = np.abs(segments.copies - model.sample.normal_copies(segments.start, model.baseline))
    position, low, high = (segments.start.copy() for _ in range(3))
    position[right] = np.where(change[right - 1] > change[right], end[at - 1], start[at])
    low[right], high[right] = end[np.minimum(first, at) - 1], start[np.maximum(last, at)]
    return replace(segments.with_starts(position), low=low, high=high)
