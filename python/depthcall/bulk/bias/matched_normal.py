"""Bias that a matched normal, or another control, shares with the sample."""

from dataclasses import replace

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.bulk.bias.gc import fit_log_bias, moving_mean
from depthcall.bulk.scale.sex import find_karyotype
from depthcall.bulk.segmentation.levels import free_path
from depthcall.bulk.signal.blocks import running_total
from depthcall.bulk.signal.callable_regions import data_rows
from depthcall.bulk.signal.noise import rough_noise
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import InputError
from depthcall.genome.axis import Axis, Flags, Floats, Stretches, weighted_median
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.depth.values import BaseDepth, Depth

# Where the control has less than this share of its usual depth, dividing by it would only magnify noise.
_LEAST_LEVEL = 0.25
# The control is smoothed over each of these numbers of blocks to either side, and a regression blends them.
_REACHES = (0, 2, 8, 32)


def divide_by_normal(sample: Sample, control: Depth) -> Sample:
    """Return the sample with the control's bias, and with no call where the control has next to no reads.

    The control's segments count in full. Its finer pattern counts as far as it predicts the sample's, so a
    shallow control adds little noise of its own.

    Raises
    ------
    InputError
        If the control is of another genome, or has no reads where the sample does.
    """
    blocks, first_pass = sample.blocks, sample.first_pass
    depth, has_data = _depth_in_blocks(control, sample)
    own = replace(blocks, depth=depth, bias=blocks.bias * has_data)
    bounds = own.groups(int(np.clip(len(own) // 1000, 1, 256)))
    means, weights = own.means(bounds[:-1], bounds[1:])
    if not (means * weights).any():
        raise InputError(
            f"{control.source} has no reads where {sample.depth.source} has.",
            "give a control of the same regions.",
        )
    typical = weighted_median(means, weights * (means > 0))
    karyotype = find_karyotype(own, sample.regions, typical, None)
    copies = np.repeat(karyotype.normal_copies(own.start[own.runs[:-1]]), np.diff(own.runs))
    own = replace(own, bias=own.bias * (copies / 2).astype(np.float32))

    path = free_path(
        own, rough_noise(own, replace(first_pass, depth=typical, roughness=0)), typical, first_pass.min_length
    )
    means, weights = path.means(own)
    level = path.paint(np.where(weights > 0, means / typical, 1))
    is_empty = level < _LEAST_LEVEL
    blocks = replace(blocks, bias=blocks.bias * level * ~is_empty)

    pattern = np.clip(own.corrected / (typical * np.maximum(level, _LEAST_LEVEL)) - 1, -1, 1) * (own.bias > 0)
    totals, noise = running_total(pattern), rough_noise(blocks, first_pass)
    groups = free_path(blocks, noise, first_pass.depth, first_pass.min_length).segment_of(blocks.sample())
    terms = np.array([moving_mean(totals, reach, blocks.sample()) for reach in _REACHES])
    shares = fit_log_bias(blocks, noise, groups, terms, np.full(len(_REACHES), 4.0))[0]
    shared = sum(share * moving_mean(totals, reach) for share, reach in zip(shares, _REACHES, strict=True))
    blocks = replace(blocks, bias=blocks.bias * np.maximum(1 + shared, _LEAST_LEVEL).astype(np.float32))
    return replace(sample, blocks=blocks).without(
        Stretches.merged(blocks.start[is_empty], blocks.end[is_empty])
    )


def _depth_in_blocks(control: Depth, sample: Sample) -> tuple[Floats, Flags]:
    """The control's mean depth in each of the sample's blocks, and whether it has data there."""
    rows, blocks = data_rows(control), sample.blocks
    unknown = pl.lit(None, pl.Int64).alias("length")
    contigs = rows.select(pl.col("chrom").cast(pl.String).unique(maintain_order=True)).with_columns(unknown)
    names = match_contigs(
        sample.regions.contigs
        if sample.depth.contigs is not None
        else sample.regions.contigs.with_columns(unknown),
        contigs if control.contigs is None else control.contigs,
        source=sample.depth.source,
        other_source=control.source,
    )
    axis = Axis(contigs["chrom"].to_list())
    places = sample.regions.axis.frame(blocks.start, blocks.end)
    start, end = axis.positions(places.with_columns(pl.col("chrom").replace_strict(names, default=None)))
    has_data = (start >= 0) & (axis.stretches(rows).overlap(start, end) == end - start)
    start, end = start[has_data], end[has_data]
    depth = np.zeros(len(blocks), np.float32)
    if isinstance(control, BaseDepth):
        depth[has_data] = _core.mean_depths(control.track, start, end)
        return depth, has_data
    bins, values = Stretches(*axis.positions(rows)), rows["depth"].to_numpy()
    totals = running_total(values * bins.lengths)
    first, last = (np.searchsorted(bins.start, positions, "right") - 1 for positions in (start, end - 1))
    reads = totals[last] + values[last] * (end - bins.start[last])
    reads -= totals[first] + values[first] * (start - bins.start[first])
    depth[has_data] = np.maximum(reads, 0) / (end - start)
    return depth, has_data
