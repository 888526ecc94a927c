"""Gives a sample's blocks their bias and their reliability, before any copy number is sought."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from depthcall.bulk.bias import matched_normal
from depthcall.bulk.bias.gc import binned_measure, fragment_bias, sequence_gc
from depthcall.bulk.bias.grid import Grid
from depthcall.bulk.bias.panel import lay_panel, warn_if_foreign
from depthcall.bulk.bias.replication import Replication, replication_bias
from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Floats, Stretches, contig_of
from depthcall.genome.bins import implied_contigs
from depthcall.genome.contigs import list_names, match_contigs
from depthcall.genome.sex import sex_chromosomes
from depthcall.inputs.depth.values import BinnedDepth, Depth
from depthcall.normals.expectation import Covariates, expect
from depthcall.normals.panel import Panel
from depthcall.normals.pooling import stated_contigs

_logger = logging.getLogger(__name__)

LEAST_MAPPABILITY = 0.5
"""Mappability below which a bin's reads tell more of the aligner than of the genome."""

# Share of the genome that a reference or a control may lack without a warning, as it may a few scaffolds.
_MISSABLE_SHARE = 0.02


@dataclass(frozen=True)
class Controls:
    """What the user gives beside the sample.

    Attributes
    ----------
    bins
        ``chrom start end gc mappability``, for depth that has none of its own.
    """

    bins: pl.DataFrame | None = None
    normal: Depth | None = None
    panel: Panel | None = None


@dataclass(frozen=True)
class Bias:
    """What the correction found. `notes` have been logged."""

    has_gc: bool = False
    normal_sex: str | None = None
    panel_share: float | None = None
    replication: Replication | None = None
    notes: tuple[str, ...] = ()

    @property
    def fitted(self) -> dict[str, float | int | str | None]:
        """The entries for a run's ``fitted``."""
        slope = self.replication
        return {
            "normal_sex": self.normal_sex,
            "panel_share": self.panel_share,
            "replication_ratio": slope.ratio if slope else None,
            "replication_origin": slope.origin if slope else None,
        }


def correct_bias(sample: Sample, controls: Controls) -> tuple[Sample, Bias]:
    """Return the sample with the bias of its GC, mappability, controls and replication, and what was found.

    The typical depth stays about as it was. Where reads cannot be trusted, there is no call.

    Raises
    ------
    InputError
        If a control does not fit the sample, or nothing can be corrected.
    """
    notes: list[str] = []
    gc, mappability, is_unusable = _measures(sample, controls, notes)
    sample = _masked(sample, is_unusable)
    if controls.panel is None:
        grid = Grid.even(sample.blocks, sample.first_pass.read_length)
        known = _covariates(sample.blocks, grid, gc, mappability)
    else:
        grid, laid = lay_panel(sample, controls.panel)
        warn_of_lack(sample, grid.paint(laid.matched.rows < 0) > 0, controls.panel.source, "bins", notes)
        sample = _masked(sample, grid.paint(laid.is_empty) > 0)
        sample = replace(sample, blocks=replace(sample.blocks, is_variable=grid.paint(laid.is_variable) > 0))
        known = replace(
            laid.matched.added_to(_covariates(sample.blocks, grid, gc, mappability)), mean=laid.mean
        )
    blocks, normal_sex = _within_bins(sample, sample.blocks, grid, gc, mappability), None

    if controls.normal is not None:
        own = matched_normal.normal_blocks(sample, controls.normal)
        has_data = own.bias > 0
        own = _across_bins(_within_bins(sample, own, grid, gc, mappability), grid, known)[0]
        normal = matched_normal.at_two_copies(own, sample)
        level = matched_normal.inherited_levels(normal.blocks, sample)
        is_empty = level < matched_normal.LEAST_LEVEL
        warn_of_lack(sample, ~has_data | is_empty, controls.normal.source, "reads", notes)
        sample = _masked(replace(sample, blocks=replace(blocks, bias=blocks.bias * level)), is_empty)
        ratio = np.where(
            (normal.blocks.bias > 0) & ~is_empty, normal.blocks.corrected / np.maximum(level, 1e-9), 1
        )
        blocks, normal_sex = sample.blocks, normal.sex
        if grid.is_pooled:
            fine = matched_normal.fine_bias(blocks, ratio, grid, sample.first_pass.read_length)
            blocks = replace(blocks, bias=blocks.bias * fine)
        pooled = np.maximum(grid.means(ratio, blocks.weight), matched_normal.LEAST_LEVEL)
        known = replace(known, normal=pooled, normal_reads=grid.sums(blocks.weight))

    blocks, share = _across_bins(blocks, grid, known)
    if controls.panel is not None:
        notes += warn_if_foreign(controls.panel, share)
    slope, replication = replication_bias(blocks, sample.regions)
    if replication is not None:
        blocks = replace(blocks, bias=blocks.bias * slope)
        notes.append(
            f'"{replication.chrom}" was replicating: its depth is {replication.ratio:.2f} times as high near '
            f"base {replication.origin:,} as near base {replication.terminus:,}. That slope is no event."
        )
        _logger.info("%s", notes[-1])
    return replace(sample, blocks=blocks), Bias(
        known.gc is not None or share is not None, normal_sex, share, replication, tuple(notes)
    )


def _measures(
    sample: Sample, controls: Controls, notes: list[str]
) -> tuple[Floats | None, Floats | None, Flags]:
    """Each block's GC and mappability, where known, and whether they make it unusable."""
    blocks, regions = sample.blocks, sample.regions
    bins = sample.depth.bins if isinstance(sample.depth, BinnedDepth) else controls.bins
    gc, mappability = (
        None if bins is None else binned_measure(blocks, regions, bins, name)
        for name in ("gc", "mappability")
    )
    if controls.bins is not None:
        match_contigs(
            stated_contigs(sample.depth),
            implied_contigs(controls.bins),
            source=sample.depth.source,
            other_source="the reference",
        )
    needs_gc = controls.normal is None and controls.panel is None
    is_unusable = np.isnan(gc) if gc is not None and needs_gc else np.zeros(len(blocks), bool)
    if gc is None and regions.genome is not None:
        gc = sequence_gc(blocks, regions)
    if gc is not None and not (isinstance(sample.depth, BinnedDepth) and "gc" in sample.depth.bins):
        is_lacking = np.repeat(np.logical_and.reduceat(np.isnan(gc), blocks.runs[:-1]), np.diff(blocks.runs))
        warn_of_lack(sample, is_lacking, "the reference", "GC", notes)
        is_unusable &= ~is_lacking
    if mappability is not None:
        is_unusable |= mappability < LEAST_MAPPABILITY
    return gc, mappability, is_unusable


def _covariates(blocks: Blocks, grid: Grid, gc: Floats | None, mappability: Floats | None) -> Covariates:
    def pooled(values: Floats | None) -> Floats | None:
        if values is None or not grid.is_pooled:
            return values
        weights = blocks.weight * ~np.isnan(values)
        return np.where(grid.sums(weights) > 0, grid.means(np.nan_to_num(values), weights), np.nan)

    contig, size = contig_of(blocks.start[grid.first]), grid.sums(blocks.weight)
    return Covariates(contig=contig, size=size, gc=pooled(gc), mappability=pooled(mappability))


def _within_bins(
    sample: Sample, blocks: Blocks, grid: Grid, gc: Floats | None, mappability: Floats | None
) -> Blocks:
    """The blocks with the bias that is too fine for the grid."""
    if grid.is_pooled and mappability is not None and isinstance(sample.depth, BinnedDepth):
        known = np.nan_to_num(mappability, nan=1)
        pooled = grid.paint(np.maximum(grid.means(known, blocks.weight), 1e-9))
        blocks = replace(blocks, bias=blocks.bias * known / pooled)
    if grid.is_pooled and gc is not None:
        blocks = replace(blocks, bias=blocks.bias * fragment_bias(blocks, gc, sample.first_pass.read_length))
    return blocks


def _across_bins(blocks: Blocks, grid: Grid, known: Covariates) -> tuple[Blocks, float | None]:
    """The blocks with the bias and reliability of the grid's bins, and the share that a panel gets."""
    if all(values is None for values in (known.gc, known.mappability, known.mean, known.normal)):
        return blocks, None
    depth, weight = blocks.means(grid.first, grid.bounds[1:])
    is_used = grid.sums(blocks.weight) > 0
    found = expect(depth[is_used], replace(known, size=np.maximum(weight, 1e-9)).where(is_used))
    bias, reliability = np.ones(len(depth)), np.ones(len(depth))
    bias[is_used] = found.bias
    reliability[is_used] = (found.sampling + 1e-30) / (found.sampling + found.excess + 1e-30)
    reliability = np.minimum(reliability / np.median(reliability[is_used]), 1)
    return replace(
        blocks, bias=blocks.bias * grid.paint(bias), reliability=grid.paint(reliability)
    ), found.share


def _masked(sample: Sample, is_masked: Flags) -> Sample:
    """Segments run through a short stretch of masked blocks. A long one gets no call."""
    if not is_masked.any():
        return sample
    blocks = sample.blocks.masked(is_masked)
    if not (blocks.depth * blocks.bias).any():
        raise InputError(
            f"{sample.depth.source} has no reads where its GC, mappability and controls allow a call.",
            "check that the reference and the controls are of the same genome and build.",
        )
    stretches = Stretches.merged(blocks.start[is_masked], blocks.end[is_masked])
    return replace(sample, blocks=blocks).without(
        stretches.where(stretches.lengths >= sample.first_pass.min_length)
    )


def warn_of_lack(sample: Sample, is_lacking: Flags, source: str, what: str, notes: list[str]) -> None:
    """Warn if `source` lacks much of where the sample has reads. A woman's normal rightly lacks Y."""
    blocks, regions = sample.blocks, sample.regions
    if not is_lacking.any():
        return
    y = regions.whole(sex_chromosomes(regions.contigs)[1])
    bases = (blocks.end - blocks.start) * ((blocks.depth > 0) & (blocks.bias > 0) & ~y.holds(blocks.start))
    lacking = np.bincount(contig_of(blocks.start), bases * is_lacking)
    if (share := lacking.sum() / max(bases.sum(), 1)) > _MISSABLE_SHARE:
        names = regions.axis.names.gather(np.argsort(-lacking, kind="stable")[: np.count_nonzero(lacking)])
        notes.append(
            f"{source} has no {what} for {share:.0%} of {sample.depth.source}, on "
            f"{list_names(names.to_list())}, so it cannot correct that part. Check that the file is whole."
        )
        _logger.warning("%s", notes[-1])
