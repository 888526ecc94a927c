"""Gives a stretch between two integers a segment of its own, though it rounds to its neighbours' number."""

import numpy as np

from depthcall.bulk.segmentation.levels import Path
from depthcall.bulk.segmentation.rescoring import is_subclonal
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.genome.axis import Stretches

# A stretch was cut out because it strays, and has no step or integer level to vouch for it.
_DEVIATIONS = 6
_LEAST_CHANGE = 0.15
# A bound this near an edge, as a share of the stretch's length, is that edge.
_SAME_EDGE = 0.25


def split_subclones(model: Model, segments: Segments, free: Path) -> Segments:
    """Return the segments, cut around the clearly subclonal ones among the `free` segments."""
    blocks = model.blocks
    candidates = Segments.of_path(free, blocks, np.zeros(free.state.max() + 1, np.int64))
    is_long = candidates.end - candidates.start >= 2 * model.sample.first_pass.min_length
    is_kept = is_long & is_subclonal(model, candidates, deviations=_DEVIATIONS)
    stretches = Stretches.merged(candidates.start[is_kept], candidates.end[is_kept])
    cuts = np.append(stretches.start, stretches.end)
    holder = np.searchsorted(segments.start, cuts, "right") - 1
    room = np.minimum(cuts - segments.start[holder], segments.end[holder] - cuts)
    is_new = room > np.maximum(_SAME_EDGE * np.tile(stretches.lengths, 2), model.sample.first_pass.min_length)
    cuts = cuts[is_new]
    # One long subclonal stretch may be clear only in parts, which are no segments of their own.
    pieces = segments.cut(cuts)
    mean, weight = pieces.means(blocks)
    variance = model.noise.variance(mean, weight)
    least = np.maximum(
        _LEAST_CHANGE * model.scale.spacing, _DEVIATIONS / 2 * np.sqrt(variance + np.roll(variance, 1))
    )
    return segments.cut(np.intersect1d(cuts, pieces.start[np.abs(mean - np.roll(mean, 1)) > least]))
