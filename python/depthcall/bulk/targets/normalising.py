"""The expected depth of targets and of the bins between them, on one scale."""

import numpy as np

from depthcall.genome.axis import Flags, Floats, weighted_median
from depthcall.model.contrasts import moving_mean
from depthcall.normals.expectation import Covariates, Expectation, expect, typical_ratio

# Off-target bins to either side whose mean is the level that a target is tied to.
_TIE_REACH = 8
# Relative difference from that level beyond which a gene has an event of its own, and no say in the tie.
_FOCAL_CHANGE = 0.1
# Fewest off-target bins that are used. Fewer cannot show their own noise.
_FEWEST_OFF_TARGET = 50
# Relative variance of the median off-target bin above which they are only strays, as of amplicons.
_NOISIEST_OFF_TARGET = 1.0


def expect_targets(depth: Floats, known: Covariates, is_target: Flags, is_usable: Flags) -> Expectation:
    """Return each bin's expectation, with a bias that makes the typical target's ratio 1, or 0 if unused.

    The share of reads on target is each library's own, so the two kinds of bin are fitted apart. Then they are
    tied by how targets compare with the bins around them, which holds whatever the copy numbers.
    """
    bias, sampling, excess, share = np.zeros(len(depth)), np.ones(len(depth)), np.zeros(len(depth)), None
    on, off = is_usable & is_target, is_usable & ~is_target
    for is_targeted, rows in ((True, on), (False, off)):
        if np.count_nonzero(depth[rows]) < (1 if is_targeted else _FEWEST_OFF_TARGET):
            continue
        own = known.where(rows)
        found = expect(depth[rows], own, is_targeted=is_targeted)
        if is_targeted or np.median(found.sampling + found.excess) < _NOISIEST_OFF_TARGET:
            bias[rows] = found.bias * typical_ratio(depth[rows] * own.size, found.bias * own.size)
            sampling[rows], excess[rows] = found.sampling, found.excess
            share = found.share if is_targeted else share
    if bias[off].any() and bias[on].any():
        ratio = depth / np.where(bias > 0, bias, np.inf)
        bias[off] /= _tie(ratio, 1 / (sampling + excess), known, on, off)
    return Expectation(bias, sampling, excess, share)


def _tie(ratio: Floats, weight: Floats, known: Covariates, on: Flags, off: Flags) -> float:
    """The level of targets over that of the off-target bins around them."""
    around = moving_mean(ratio[off], weight[off], known.where(off).runs, _TIE_REACH)
    nearest = np.minimum(np.cumsum(off)[on], len(around) - 1)
    # A gene's targets share their bias, so those between two off-target bins count as one.
    total = np.bincount(nearest, weight[on] * (known.contig[off][nearest] == known.contig[on]), len(around))
    level = np.bincount(nearest, weight[on] * ratio[on], len(around)) / np.maximum(
        np.bincount(nearest, weight[on], len(around)), 1e-30
    )
    is_used = (total > 0) & (around > 0) & (level > 0)
    if not is_used.any():
        return 1.0
    logs, weights = (
        np.log(level[is_used] / around[is_used]),
        1 / (1 / total[is_used] + (_FOCAL_CHANGE / 4) ** 2),
    )
    centre = weighted_median(logs, weights)
    is_near = np.abs(logs - centre) < _FOCAL_CHANGE + 2 * weights**-0.5
    return float(np.exp(np.average(logs[is_near], weights=weights[is_near])))
