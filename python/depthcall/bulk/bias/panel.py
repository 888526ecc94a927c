"""Lays a panel of normals on the blocks of a whole genome."""

import logging
from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.bulk.bias.grid import Grid
from depthcall.bulk.bias.matched_normal import LEAST_LEVEL
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats
from depthcall.genome.bins import usual_width
from depthcall.inputs.depth.values import BinnedDepth
from depthcall.model.contrasts import moving_mean
from depthcall.normals.matching import Matched, match_panel, widened, without_sample
from depthcall.normals.panel import Panel
from depthcall.normals.pooling import known_contigs, stated_contigs

_logger = logging.getLogger(__name__)

# Blocks of per-base depth that a panel's bin must hold, since their edges do not agree.
_BLOCKS_PER_BIN = 4
# A bin that is off its neighbours by this factor has a local cause, which finer blocks do not share evenly.
_LOCAL_FACTOR = 1.33
# Bins to either side that are those neighbours.
_NEIGHBOURS = 16
# Power of the panel's mean under which it is more unlike the sample than like it.
_FOREIGN_SHARE = 0.5


class Laid(NamedTuple):
    """For each bin of a grid: the panel's mean, and whether normals lack reads or vary there."""

    matched: Matched
    mean: Floats
    is_empty: Flags
    is_variable: Flags


def lay_panel(sample: Sample, panel: Panel) -> tuple[Grid, Laid]:
    """Return a grid of the panel's bins, and what it says of each.

    Raises
    ------
    InputError
        If the panel is of targets, of another build, or on bins that cut across the sample's.
    """
    if panel.bins["is_target"].any():
        raise InputError(
            f"{panel.source} is a panel of targets, and {sample.depth.source} is called as a whole genome.",
            "give the kit's BED file as --targets, or a panel of whole genomes.",
        )
    blocks, depth = sample.blocks, sample.depth
    is_binned = isinstance(depth, BinnedDepth)
    contigs = panel_contigs(sample)
    panel = without_sample(panel, depth)
    if not is_binned:
        panel = widened(panel, _BLOCKS_PER_BIN * blocks.size)
    places = sample.regions.axis.frame(blocks.start, blocks.end)
    panel, rows = match_panel(panel, places, contigs, depth.source, is_exact=is_binned)

    is_bound = np.concatenate([[True], np.diff(rows) != 0, [True]])
    is_bound[blocks.runs] = True
    even = Grid.even(blocks, sample.first_pass.read_length).first
    is_bound[even[rows[even] < 0]] = True
    grid = Grid(np.flatnonzero(is_bound))
    matched = Matched(panel, rows[grid.first])
    mean, is_variable = matched.column("mean"), matched.column("is_variable", 0) > 0
    is_empty = mean < LEAST_LEVEL
    if blocks.size < usual_width(panel.bins) / 2:
        is_known = mean >= LEAST_LEVEL
        bounded = np.clip(np.nan_to_num(mean, nan=1), 1 / _LOCAL_FACTOR**2, _LOCAL_FACTOR**2)
        around = moving_mean(bounded, is_known + 1e-9, np.searchsorted(grid.bounds, blocks.runs), _NEIGHBOURS)
        is_local = (mean > around * _LOCAL_FACTOR) | (mean < around / _LOCAL_FACTOR)
        mean, is_variable = np.where(is_local, around, mean), is_variable | is_local
    return grid, Laid(matched, mean, is_empty, is_variable)


def panel_contigs(sample: Sample) -> pl.DataFrame:
    """Return the sample's contigs with the lengths that are really known, to match a panel's against."""
    depth, regions = sample.depth, sample.regions
    if depth.contigs is not None:
        return depth.contigs
    if isinstance(depth, BinnedDepth):
        return known_contigs(depth.bins, regions.contigs)
    # Text ends with its last read, so a length beyond that comes from a reference or a known build.
    contigs = stated_contigs(depth).drop("length").join(regions.contigs, "chrom", maintain_order="left")
    return contigs.with_columns(pl.when(pl.col("length") > pl.col("reach")).then("length"))


def warn_if_foreign(panel: Panel, share: float | None, level: int = logging.INFO) -> list[str]:
    """Log and return a note if the panel's mean predicts little of the sample."""
    if share is None or share >= _FOREIGN_SHARE:
        return []
    text = (
        f"{panel.source} predicts little of this sample, so only {max(share, 0):.0%} of its pattern is used. "
        "Normals of the sample's own protocol would remove more noise."
    )
    _logger.log(level, "%s", text)
    return [text]
