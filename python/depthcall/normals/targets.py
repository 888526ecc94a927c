"""Which bins are on target."""

import numpy as np
import polars as pl

from depthcall.genome.axis import Axis, Flags
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth
from depthcall.normals.pooling import depth_in


def on_target(bins: pl.DataFrame, targets: pl.DataFrame) -> Flags:
    """Return whether each of ``chrom start end`` overlaps a target."""
    axis = Axis(bins["chrom"].cast(pl.String).unique(maintain_order=True).to_list())
    return axis.stretches(targets).overlap(*axis.positions(bins)) > 0


def target_depth(depth: BaseDepth, targets: pl.DataFrame, contigs: pl.DataFrame) -> BinnedDepth:
    """Return the mean depth on each target, with those that overlap merged."""
    axis = Axis(contigs["chrom"].to_list())
    merged = axis.stretches(targets)
    bins = axis.frame(merged.start, merged.end)
    means = depth_in(depth, bins, contigs, depth.source)[0].astype(np.float64)
    return BinnedDepth(
        depth.source, bins.with_columns(depth=means), depth.contigs, depth.sample, depth.alleles
    )
