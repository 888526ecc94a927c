"""The noise and the prior of stretches of targets, for the shared core."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.bulk.signal.blocks import running_total
from depthcall.genome.axis import Floats
from depthcall.model.rescoring import Pieces

# The share of events that span `k` bins is this over `k` to the power below, so that they add up to 1.
_SINGLE_SHARE = 0.38
_LENGTH_POWER = 1.5
# Share of the breakpoints that fall evenly on the gaps. The rest go by the gaps' lengths.
_EVEN_SHARE = 0.5
# Times the odds of a usual gap that the widest has. Beyond an event's length, more room adds little.
_WIDEST_GAP = 20
# The log-odds that a contig starts one copy above the rest of the genome.
_CONTIG_PRIOR = -5.0


def gap_odds(model: Model) -> Floats:
    """Return the odds of a breakpoint before each block, by its distance from the last, with a mean of 1."""
    blocks = model.blocks
    used = np.flatnonzero(blocks.bias > 0)
    distance = np.diff((blocks.start + blocks.end)[used], prepend=0)
    share = np.minimum(distance / np.median(distance), _WIDEST_GAP)
    odds = np.ones(len(blocks))
    odds[used] = _EVEN_SHARE + (1 - _EVEN_SHARE) * share / share.mean()
    return odds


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
    heaviness = np.maximum(sums(each**2 / targets.tail) / square, 1e-3)
    count = np.maximum(sums(each > 0), 1)
    tail = 1 / heaviness
    if np.isinf(targets.tail).all():
        tail = np.minimum(tail, model.noise.tail)
    jump = model.ordinary_prior + np.log(gap_odds(model)[np.minimum(first, len(blocks) - 1)])
    ending = np.log(_SINGLE_SHARE) - _LENGTH_POWER * np.log(np.roll(count, 1))
    return replace(
        pieces,
        mean=mean,
        weight=weight,
        jump=np.where(candidates.is_first, _CONTIG_PRIOR, jump),
        reversal=np.maximum(ending - jump, 0),
        sampling=sampling + 1e-30,
        wave=wave,
        tail=tail,
    )
