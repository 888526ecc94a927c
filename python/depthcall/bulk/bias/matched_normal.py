"""What a matched normal, or another control, says of the sample's blocks."""

from dataclasses import dataclass, replace

import numpy as np

from depthcall.bulk.bias.grid import Grid, sampled_stretches, window_means
from depthcall.bulk.segmentation.levels import free_path
from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.noise import rough_noise
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.targets.detection import refuse_targets
from depthcall.errors import InputError
from depthcall.genome.axis import Floats, weighted_median
from depthcall.genome.sex import infer_sex, pseudoautosomal, sex_chromosomes
from depthcall.inputs.depth.values import Depth
from depthcall.model.contrasts import Terms, fit_bias
from depthcall.normals.pooling import depth_in, stated_contigs

LEAST_LEVEL = 0.25
"""Share of its usual depth below which a control has nothing to divide by: that would only magnify noise."""

# A stretch of the normal that is off by this factor is inherited or unmappable, and so in the sample too.
# A lesser one may be the normal's own wave.
_INHERITED_FACTOR = 1.25
# X or Y within this share of one or two copies has just so many. Otherwise the normal is mosaic there.
_WHOLE_TOLERANCE = 0.15
# Blocks to either side over which the normal's pattern within a bin of the grid is smoothed.
_REACHES = (0, 2, 8)


@dataclass(frozen=True)
class Normal:
    """A normal on the sample's blocks.

    Attributes
    ----------
    blocks
        Its depth, with a bias that makes the corrected depth 1 at two copies. They are masked where it has
        nothing to say, as on a woman's Y.
    sex
        None if it does not show X beside autosomes. One X makes a male, since normal cells seldom lose one.
    """

    blocks: Blocks
    sex: str | None


def normal_blocks(sample: Sample, control: Depth, *, is_targeted: bool = False) -> Blocks:
    """Return the control's depth in the sample's blocks, masked where it has no data.

    Raises
    ------
    InputError
        If the control is of another genome, is targeted when the sample is not, or has no reads.
    """
    blocks, contigs = sample.blocks, stated_contigs(sample.depth)
    places = sample.regions.axis.frame(blocks.start, blocks.end)
    depth, has_data = depth_in(control, places, contigs, sample.depth.source)
    # A contig with no read at all is missing from the file, however its rows read.
    has_data &= np.repeat(np.maximum.reduceat(depth, blocks.runs[:-1]) > 0, np.diff(blocks.runs))
    own = replace(blocks, depth=depth, bias=((blocks.bias > 0) & has_data).astype(np.float32))
    if not (own.depth * own.bias).any():
        raise InputError(
            f"{control.source} has no reads where {sample.depth.source} has.",
            "give a control of the same regions.",
        )
    if not is_targeted:
        refuse_targets(own, sample.regions, control.source, sample.first_pass.read_length, is_normal=True)
    return own


def at_two_copies(own: Blocks, sample: Sample, tolerance: float = _WHOLE_TOLERANCE) -> Normal:
    """Return the normal whose corrected blocks are `own`, scaled by its depth and its sex chromosomes."""
    regions = sample.regions
    bounds = own.groups(int(np.clip(len(own) // 1000, 1, 64)))
    start, (depth, weight) = own.start[bounds[:-1]], own.means(bounds[:-1], bounds[1:])
    bases = np.add.reduceat((own.end - own.start) * (own.bias > 0), bounds[:-1])
    par = regions.axis.stretches(pseudoautosomal(regions.contigs))
    x, y = (regions.whole(name) - par for name in sex_chromosomes(regions.contigs))
    has_reads = (depth > 0) & (weight > 0)
    is_autosomal = has_reads & ~(x | y).holds(start) & regions.is_baseline(start)
    used = is_autosomal if is_autosomal.any() else has_reads
    typical = weighted_median(depth[used], bases[used])

    bias, levels = own.bias * np.float32(typical), []
    for part in (x, y):
        inside = part.holds(start) & (weight > 0)
        level = weighted_median(depth[inside], bases[inside]) / typical if inside.any() else np.nan
        levels.append(level)
        if inside.any():
            whole = 1.0 if level > 0.75 else 0.5
            scale = whole if abs(level / whole - 1) < tolerance else level
            # What is left of a Y that is mostly lost is no guide to a whole one.
            bias[part.holds(own.start)] *= scale if level >= LEAST_LEVEL else 0
    is_male, is_doubtful = (bool(flag[0]) for flag in infer_sex(*np.array(levels)[:, None]))
    is_known = is_autosomal.any() and not np.isnan(levels[0])
    sex = None if not is_known else "male" if is_male or is_doubtful else "female"
    return Normal(replace(own, bias=bias), sex)


def inherited_levels(normal: Blocks, sample: Sample) -> Floats:
    """Return the level of the normal's segment at each block, or 1 where that is near enough."""
    typical = sample.first_pass.depth
    scaled = replace(
        normal, depth=normal.corrected * np.float32(typical), bias=(normal.bias > 0) * np.float32(1)
    )
    noise = rough_noise(scaled, replace(sample.first_pass, roughness=0))
    path = free_path(scaled, noise, typical, sample.first_pass.min_length)
    means, weights = path.means(scaled)
    level = np.where(weights > 0, means / typical, 1)
    return path.paint(np.where((level > _INHERITED_FACTOR) | (level < 1 / _INHERITED_FACTOR), level, 1))


def fine_bias(blocks: Blocks, ratio: Floats, grid: Grid, read_length: float) -> Floats:
    """Return the bias within the bins of `grid`, as far as the normal's `ratio` predicts the sample's."""
    even = np.ones(len(ratio), np.float32)
    totals = running_total(np.clip(ratio - grid.paint(grid.means(ratio, even)), -1, 1))
    sample = sampled_stretches(blocks, read_length)
    terms = Terms.of([window_means(totals, reach, sample) for reach in _REACHES], 0.5)
    weight = blocks.weight[sample].astype(np.float64)
    shares = fit_bias(blocks.corrected[sample] * weight, weight, terms).astype(np.float32)
    shared = sum(share * window_means(totals, reach) for share, reach in zip(shares, _REACHES, strict=True))
    factor = np.exp(shared)
    return np.asarray(factor / grid.paint(grid.means(factor, even)))
