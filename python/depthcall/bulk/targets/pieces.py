"""The noise and the prior of stretches of targets, for the shared core."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.segmentation.segments import CONTIG_PRIOR, Model, Segments
from depthcall.bulk.signal.blocks import running_total
from depthcall.bulk.targets.prior import LENGTH_POWER, length_chance
from depthcall.genome.axis import Floats, Ints
from depthcall.model.rescoring import Kind, Pieces, States

# Bins to either side of a breakpoint in which it may really lie.
_REACH = 24


def breakpoint_odds(model: Model, segments: Segments) -> tuple[Ints, Ints, Floats]:
    """Return the segments that start with a breakpoint, the gaps around each, and each gap's odds against it.

    A gap is the number of bins in use before it. The odds are those of the depth, the gaps' lengths and the
    length of the shorter segment.
    """
    assert model.sample.targets is not None
    blocks, used = model.blocks, np.flatnonzero(model.blocks.bias > 0)
    bounds = np.append(np.searchsorted(blocks.start[used], segments.start), len(used))
    right = np.flatnonzero(~segments.is_first)
    gaps = bounds[right, None] + np.arange(-_REACH, _REACH + 1)
    shorter = np.minimum(gaps - bounds[right - 1, None], bounds[right + 1, None] - gaps)
    gaps = np.clip(gaps, 1, len(used) - 1)
    levels, passed = blocks.means(*blocks.within(segments.start, segments.end))[0], used[gaps - 1]
    depth = blocks.corrected[passed]
    sampling = model.noise.dispersion / blocks.weight[passed]

    def misfit(level: Floats) -> Floats:
        return np.asarray((depth - level) ** 2 / (sampling * (depth + level + 2 * model.noise.stray)))

    scores = np.cumsum(misfit(levels[right, None]) - misfit(levels[right - 1, None]), axis=1)
    scores += np.log(model.sample.targets.room[used[gaps]]) - LENGTH_POWER * np.log(np.maximum(shorter, 1))
    # A likelier gap than the breakpoint's own counts as no more than that, as only its own was rescored.
    odds = np.exp(np.minimum(scores - scores[:, _REACH, None], 0))
    return right, gaps, odds * ((shorter > 0) | (np.arange(-_REACH, _REACH + 1) == 0))


def anchored(states: States, main_copies: int) -> States:
    """Return the states with no doubt about the typical level, since targets were normalised to it."""
    is_typical = (states.kind == Kind.CLONAL) & (states.copies == main_copies)
    return states._replace(spread=np.where(is_typical, 0, states.spread))


def of_targets(pieces: Pieces, model: Model, candidates: Segments) -> Pieces:
    """Return the `pieces` with the variance and tails of their own targets, and a prior by the gaps."""
    blocks, targets = model.blocks, model.sample.targets
    assert targets is not None
    first, last = blocks.within(candidates.start, candidates.end)

    def sums(values: Floats) -> Floats:
        totals = running_total(values)
        return np.asarray(totals[last] - totals[first])

    each = blocks.weight.astype(np.float64)
    mean, weight = blocks.means(first, last)
    square, sampling, wave = np.maximum(weight, 1e-9) ** 2, 0.0, 0.0
    for is_kind, noise in zip(
        (targets.is_target, ~targets.is_target), model.target_noises or (model.noise,) * 2, strict=True
    ):
        own, counted = sums(each * is_kind), sums(each * is_kind * targets.sampling_share)
        sampling += noise.dispersion * counted / square
        wave += (
            noise.dispersion * (own - counted) / model.sample.first_pass.depth + own**2 * noise.wave(own)
        ) / square
    # Kurtosis, which is about 6 over the degrees of freedom, adds up by the squares of the weights.
    heaviness = np.maximum(sums(each**2 / np.minimum(targets.tail, model.noise.tail)) / square, 1e-3)
    # Without a panel, a whole gene may be as far off as one of its targets.
    tail = np.minimum(1 / heaviness, model.noise.tail if blocks.is_variable is None else np.inf)
    count = np.maximum(sums(np.sign(each)), 1)
    at = np.minimum(first, len(blocks) - 1)
    jump = model.ordinary_prior + np.log(targets.odds[at] * targets.room[at])
    # The piece before reaches from within the gap at its start to the end of its last bin.
    reach = np.maximum(blocks.end[last - 1] - blocks.start[at], 1)
    gap = np.where(candidates.is_first, 0, np.maximum(blocks.start[at] - blocks.end[at - 1], 0))
    gap = gap + (blocks.end - blocks.start)[at] / 2
    ending = np.log(length_chance(np.roll(count, 1), np.roll(reach + gap / 4, 1), gap))
    # An event's probability is the sum over all the gaps that its breakpoints may lie in.
    right, _, odds = breakpoint_odds(model, candidates)
    leeway = np.zeros(len(first))
    leeway[right] = np.log(odds.sum(axis=1))
    return replace(
        pieces,
        mean=mean,
        weight=weight,
        jump=np.where(candidates.is_first, CONTIG_PRIOR, jump + leeway),
        reversal=np.maximum(ending - jump, 0),
        sampling=sampling + 1e-30,
        wave=wave,
        tail=tail,
    )
