"""Makes a targeted sample ready for the model of whole genomes: each bin becomes a block."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.bulk.bias import matched_normal
from depthcall.bulk.bias.correction import LEAST_MAPPABILITY, Bias, Controls, warn_of_lack
from depthcall.bulk.bias.gc import binned_measure, sequence_gc
from depthcall.bulk.bias.panel import panel_contigs, warn_if_foreign
from depthcall.bulk.scale.sex import Karyotype
from depthcall.bulk.signal.blocks import Blocks, bin_blocks
from depthcall.bulk.signal.callable_regions import CallableRegions, find_callable_regions
from depthcall.bulk.signal.first_pass import FirstPass
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.targets.bins import TargetBins
from depthcall.bulk.targets.checks import check_kit, check_targets
from depthcall.bulk.targets.normalising import expect_targets
from depthcall.bulk.targets.prior import gap_room
from depthcall.bulk.targets.table import target_table
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Stretches, contig_of
from depthcall.genome.sequence import Genome
from depthcall.genome.sex import sex_chromosomes
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth
from depthcall.inputs.tables.targets import read_targets
from depthcall.inputs.tables.text import TableSource, source_name
from depthcall.normals.expectation import Covariates, Expectation
from depthcall.normals.matching import Matched, match_panel, without_sample
from depthcall.normals.panel import Panel
from depthcall.normals.pooling import depth_in, stated_contigs
from depthcall.normals.targets import target_depth
from depthcall.normals.variance import tail_dof

_logger = logging.getLogger(__name__)

# Share of the median target's depth under which a control's target has failed.
_FAILED_TARGET = 0.02
# Share by which a normal's X or Y may miss a whole copy number, since a kit favours some genes.
_WHOLE_TOLERANCE = 0.5
# Degrees of freedom of a bin's Student t when no control shows the collapsed repeats and failed baits.
_UNCONTROLLED_TAIL = 3.0
# The least relative variance of a target, which keeps the weights of noiseless depth finite.
_LEAST_VARIANCE = 1e-5

_UNCONTROLLED = (
    "with neither --pon nor --normal, targets are corrected only for their GC and size. Each keeps the bias "
    "of its own capture, so only changes of many targets can be found. Give --pon: `depthcall pon` makes one "
    "from normals, or from this sample's own batch."
)


def prepare_targets(
    depth: Depth, bed: TableSource, genome: Genome | None, exclude: TableSource | None, controls: Controls
) -> tuple[Sample, Bias]:
    """Return the sample with its bias, as `prepare_sample` and `correct_bias` do for a whole genome.

    Raises
    ------
    InputError
        If the reads do not fit the targets, or a control does not fit the sample.
    """
    sample, targets, is_target = _sample(depth, bed, genome, exclude)
    notes: list[str] = []
    known, matched, normal_sex = _covariates(sample, controls), None, None
    is_usable, least = sample.blocks.bias > 0, np.where(is_target, _FAILED_TARGET, matched_normal.LEAST_LEVEL)
    if known.mappability is not None:
        is_usable &= is_target | ~(known.mappability < LEAST_MAPPABILITY)
    if controls.panel is not None:
        matched = _matched(sample, controls.panel, is_target, source_name(bed))
        known = matched.added_to(known)
        is_usable &= ~(matched.column("mean") < least) & (is_target | (matched.column("is_variable", 0) == 0))
    elif controls.normal is None and known.gc is not None:
        is_usable &= is_target | ~np.isnan(known.gc)
    if controls.normal is not None:
        own = _normal_blocks(sample, controls.normal, is_target, source_name(bed))
        warn_of_lack(sample, own.bias == 0, controls.normal.source, "reads", notes)
        own = replace(own, bias=expect_targets(own.depth, known, is_target, is_usable & (own.bias > 0)).bias)
        normal = matched_normal.at_two_copies(own, sample, _WHOLE_TOLERANCE)
        ratio, normal_sex = np.where(normal.blocks.bias > 0, normal.blocks.corrected, np.nan), normal.sex
        is_usable &= ~(ratio < least)
        known = replace(known, normal=ratio, normal_reads=own.depth * known.size)
    if not sample.blocks.depth[is_usable & is_target].any():
        raise InputError(
            f"{depth.source} has no reads on the targets where its controls have.",
            "check that all are of one kit.",
        )

    found = expect_targets(sample.blocks.depth, known, is_target, is_usable)
    foreign = [] if matched is None else warn_if_foreign(matched.panel, found.share, logging.WARNING)
    is_controlled = controls.normal is not None or (matched is not None and not foreign)
    if controls.normal is None and matched is None:
        notes.append(_UNCONTROLLED)
        _logger.info("%s", _UNCONTROLLED)
    weighed = _weighed(sample, targets, is_target, found, matched, is_controlled=is_controlled)
    return weighed, Bias(True, normal_sex, found.share, None, (*notes, *foreign))


def _weighed(
    sample: Sample,
    targets: pl.DataFrame,
    is_target: Flags,
    found: Expectation,
    matched: Matched | None,
    *,
    is_controlled: bool,
) -> Sample:
    """The sample with what was `found` in its blocks, and its `TargetBins`."""
    blocks = sample.blocks
    typical = float(np.median(found.bias[is_target & (found.bias > 0)]))
    bias, variance = found.bias / typical, found.sampling + found.excess + _LEAST_VARIANCE
    # Weights are one over the variance, in a unit that keeps each under its block's bases.
    worth = np.where(bias > 0, variance * (blocks.end - blocks.start), np.inf)
    unit = (worth * np.where(bias > 0, np.minimum(bias, 1), 1)).min()
    reliability = unit / (worth * np.where(bias > 0, bias, 1))
    blocks = replace(blocks, bias=bias.astype(np.float32), reliability=reliability.astype(np.float32))
    tail, spread = np.full(len(blocks), np.inf if is_controlled else _UNCONTROLLED_TAIL), None
    if matched is not None:
        blocks = replace(blocks, is_variable=matched.column("is_variable", 0) > 0)
        tail = np.minimum(tail, tail_dof(matched.column("doubt", 1), matched.column("outlier_rate", 1)))
        spread = np.sqrt(matched.column("sampling") + matched.column("variance"))
    bins = TargetBins(
        is_target=is_target,
        sampling_share=found.sampling / variance,
        tail=tail,
        table=target_table(sample, targets, is_target, found, spread),
        room=gap_room(blocks, is_target),
        odds=np.ones(len(blocks)),
        is_controlled=is_controlled,
    )
    return replace(sample, first_pass=replace(sample.first_pass, depth=typical), blocks=blocks, targets=bins)


def _normal_blocks(sample: Sample, normal: Depth, is_target: Flags, bed: str) -> Blocks:
    own = matched_normal.normal_blocks(sample, normal, is_targeted=True)
    y = sample.regions.whole(sex_chromosomes(sample.regions.contigs)[1]).holds(own.start)
    has_data = own.bias > 0
    share = float(has_data[is_target & ~y].mean())
    check_targets(
        normal.source, bed, share, own.depth[is_target & has_data], own.depth[~is_target & has_data]
    )
    return own


def _sample(
    depth: Depth, bed: TableSource, genome: Genome | None, exclude: TableSource | None
) -> tuple[Sample, pl.DataFrame, Flags]:
    """The sample with no bias yet, the BED's targets, and which blocks lie on them."""
    contigs = stated_contigs(depth)
    targets = read_targets(bed, contigs, has_true_lengths=depth.contigs is not None)
    binned = target_depth(depth, targets, contigs) if isinstance(depth, BaseDepth) else depth
    regions = find_callable_regions(binned, genome, exclude)
    blocks = bin_blocks(binned, regions).masked_in(regions.uncallable)
    wanted = regions.axis.stretches(targets)
    is_target = wanted.overlap(blocks.start, blocks.end) > 0

    y = regions.whole(sex_chromosomes(regions.contigs)[1])
    is_judged, between = ~y.holds(blocks.start), blocks.depth[~is_target]
    if isinstance(depth, BaseDepth):
        gaps = _spans(regions) - wanted
        between = depth_in(depth, regions.axis.frame(gaps.start, gaps.end), contigs, depth.source)[0]
    covered = regions.covered.overlap(wanted.start, wanted.end)[~y.holds(wanted.start)] > 0
    check_targets(
        depth.source,
        source_name(bed),
        float(covered.mean()) if len(covered) else 0,
        blocks.depth[is_target & is_judged],
        between,
    )
    # A segment runs from target to target, through what lies between.
    regions = replace(regions, read=_spans(regions), covered=_spans(regions))
    first_pass = FirstPass(float(np.median(blocks.depth[is_target])), 0.0, 1, 0.0)
    return Sample(binned, regions, first_pass, blocks, Karyotype.sexless()), targets, is_target


def _spans(regions: CallableRegions) -> Stretches:
    """Each contig from its first bin to its last."""
    covered = regions.covered
    is_first = np.diff(contig_of(covered.start), prepend=-1) > 0
    return Stretches(covered.start[is_first], covered.end[np.roll(is_first, -1)])


def _covariates(sample: Sample, controls: Controls) -> Covariates:
    blocks, regions = sample.blocks, sample.regions
    assert isinstance(sample.depth, BinnedDepth)
    bins = sample.depth.bins if controls.bins is None else controls.bins
    gc, mappability = (binned_measure(blocks, regions, bins, name) for name in ("gc", "mappability"))
    if gc is None and regions.genome is not None:
        gc = sequence_gc(blocks, regions)
    size = (blocks.end - blocks.start).astype(np.float64)
    return Covariates(contig=contig_of(blocks.start), size=size, gc=gc, mappability=mappability)


def _matched(sample: Sample, panel: Panel, is_target: Flags, bed: str) -> Matched:
    source = sample.depth.source
    places, contigs = sample.regions.axis.frame(sample.blocks.start, sample.blocks.end), panel_contigs(sample)
    check_kit(match_panel(panel, places, contigs, source, is_exact=False), is_target, source, bed)
    return match_panel(without_sample(panel, sample.depth), places, contigs, source)
