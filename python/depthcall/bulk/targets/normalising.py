"""The expected depth of targets and of the bins between them, on one scale."""

import numpy as np

from depthcall.genome.axis import Flags, Floats, Ints, weighted_median
from depthcall.model.contrasts import moving_mean
from depthcall.normals.expectation import Covariates, Expectation, expect, typical_ratio

# Off-target bins to either side whose mean is the level that a target is tied to.
_TIE_REACH = 8
# The least such level, so that a lost stretch does not magnify its targets' stray reads.
_LEAST_AROUND = 0.25
# Relative difference from that level beyond which a gene has an event of its own, and no say in the tie.
_FOCAL_CHANGE = 0.1
# Fewest off-target bins that are used. Fewer cannot show their own noise.
_FEWEST_OFF_TARGET = 50
# Relative variance of the median off-target bin above which they are only strays, as of amplicons.
_NOISIEST_OFF_TARGET = 1.0


def expect_targets(depth: Floats, known: Covariates, is_target: Flags, is_usable: Flags) -> Expectation:
    """Return each bin's expectation, with a bias that makes the typical target's ratio 1, or 0 if unused.

    The share of reads on target is each library's own, so the two kinds of bin are fitted apart. Targets are
    fitted as a ratio to the bins around them. That ties the two levels whatever the copy numbers, and keeps
    the gains and losses of whole arms from passing for the bias of genes.
    """
    bias, sampling, excess, share = np.zeros(len(depth)), np.ones(len(depth)), np.zeros(len(depth)), None
    on, off = is_usable & is_target, is_usable & ~is_target
    around = np.ones(len(depth))

    def fit(rows: Flags, *, is_targeted: bool) -> Expectation:
        own, level = known.where(rows), depth[rows] / around[rows]
        found = expect(level, own, is_targeted=is_targeted)
        bias[rows] = found.bias * typical_ratio(level * own.size, found.bias * own.size)
        sampling[rows], excess[rows] = found.sampling, found.excess
        return found

    if np.count_nonzero(depth[off]) >= _FEWEST_OFF_TARGET:
        found = fit(off, is_targeted=False)
        if np.median(found.sampling + found.excess) > _NOISIEST_OFF_TARGET:
            bias[off] = 0
    if bias.any():
        around[on] = _level_around(
            depth / np.where(bias > 0, bias, np.inf), 1 / (sampling + excess), known, on, off
        )
    if depth[on].any():
        share = fit(on, is_targeted=True).share
    if bias[off].any() and bias[on].any():
        bias[on] *= _tie(
            depth[on] / (bias * around)[on], 1 / (sampling + excess)[on], np.cumsum(off, dtype=np.int64)[on]
        )
    return Expectation(bias, sampling, excess, share)


def _level_around(ratio: Floats, weight: Floats, known: Covariates, on: Flags, off: Flags) -> Floats:
    """The level of the off-target bins around each target, or 1 on a contig with none."""
    levels = moving_mean(ratio[off], weight[off], known.where(off).runs, _TIE_REACH)
    after = np.minimum(np.cumsum(off, dtype=np.int64)[on], len(levels) - 1)
    nearest = np.where(known.contig[off][after] == known.contig[on], after, np.maximum(after - 1, 0))
    return np.where(
        known.contig[off][nearest] == known.contig[on], np.maximum(levels[nearest], _LEAST_AROUND), 1
    )


def _tie(ratio: Floats, weight: Floats, gene: Ints) -> float:
    """The usual `ratio` of targets to the bins around them. A gene's targets count as one."""
    total, seen = np.bincount(gene, weight), np.bincount(gene, weight * ratio)
    logs = np.log(seen[seen > 0] / total[seen > 0])
    weights = 1 / (1 / total[seen > 0] + (_FOCAL_CHANGE / 4) ** 2)
    is_near = np.abs(logs - weighted_median(logs, weights)) < _FOCAL_CHANGE + 2 * weights**-0.5
    return float(np.exp(np.average(logs[is_near], weights=weights[is_near])))
