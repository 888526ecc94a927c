"""Fits a sample's bias, noise and scale, and finds its segments: by the default model, or as published."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from depthcall.bulk.alleles.genotypes import Alleles, find_sites
from depthcall.bulk.options import Options
from depthcall.bulk.published import PUBLISHED_PRIOR, DepthModel, fit_table, highest_copy_number, walk_table
from depthcall.bulk.scale.choice import Choice, choose_scale
from depthcall.bulk.scale.levels import find_levels
from depthcall.bulk.scale.solutions import Scale
from depthcall.bulk.segmentation.decoding import decode
from depthcall.bulk.segmentation.levels import Path, Walk, free_path
from depthcall.bulk.segmentation.rescoring import Calls, score_segments
from depthcall.bulk.segmentation.segments import Model
from depthcall.bulk.signal.noise import rough_noise
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.signal.steps import BreakpointPrior, Steps, find_steps
from depthcall.bulk.targets.decoding import decode_targets
from depthcall.errors import UsageError
from depthcall.genome.axis import weighted_median
from depthcall.model.noise import Noise

MAX_MAIN_COPIES = 100
"""The highest copy number of the typical depth, so that the states around it fit the network."""


@dataclass(frozen=True)
class Fit:
    """The segments, the model that gave them, the ranked scales, and the published table's parameters."""

    model: Model
    calls: Calls
    choice: Choice
    table: DepthModel | None = None


def fit_default(
    sample: Sample, options: Options, alleles: Alleles | None = None, *, has_panel: bool = False
) -> Fit:
    """Choose the scale, and decode with it."""
    steps = Steps()
    if sample.track is not None:
        steps, spikes = find_steps(sample.track, sample.first_pass)
        sample = replace(sample, blocks=sample.blocks.masked_in(spikes))
    noise, path = rough_levels(sample)
    sites = alleles and find_sites(sample, alleles)
    choice = choose_scale(
        find_levels(sample, sites, has_panel=has_panel, is_tumour=(options.purity or 1) < 1), options
    )
    model = replace(_model(sample, noise, choice.scale, steps, choice, options), sites=sites)
    model, calls = (decode if sample.targets is None else decode_targets)(
        model, np.union1d(sample.blocks.start[path.bounds[:-1]], choice.levels.cuts), options
    )
    return Fit(model, calls, choice)


def fit_published(sample: Sample, options: Options) -> Fit:
    """Fit the likelihood table, and walk every base with it."""
    table, noise, levels, choice = fit_parameters(sample, options)
    prior = PUBLISHED_PRIOR if options.jump_prior is None else options.jump_prior
    highest = options.max_copy_number or highest_copy_number(levels, table.scale)
    segments = walk_table(
        sample, table, highest, Walk(sample.first_pass.min_length, prior, options.search == "scan")
    )
    model = _model(sample, noise, table.scale, Steps(), choice, options)
    return Fit(model, score_segments(model, segments), choice, table)


def fit_parameters(sample: Sample, options: Options) -> tuple[DepthModel, Noise, pl.DataFrame, Choice]:
    """Return the published model's parameters, with the noise, levels and solutions that anchor them."""
    noise, path = rough_levels(sample)
    levels = sample.levels(path, noise)
    choice = choose_scale(find_levels(sample), options)
    is_known = options.depth_per_copy is not None
    table = fit_table(
        sample, levels, choice.scale, is_scale_known=is_known, sigma=options.sigma, gamma=options.gamma
    )
    return table, noise, levels, choice


def rough_levels(sample: Sample) -> tuple[Noise, Path]:
    """Return the noise and the segments of even depth, as far as they show before the scale is known."""
    first_pass = sample.first_pass
    noise = rough_noise(sample.blocks, first_pass)
    return noise, free_path(sample.blocks, noise, first_pass.depth, first_pass.min_length)


def _model(
    sample: Sample, noise: Noise, scale: Scale, steps: Steps, choice: Choice, options: Options
) -> Model:
    blocks = sample.blocks
    missing = (2 - sample.normal_copies(blocks.start[blocks.runs[:-1]])) * scale.normal_share
    if missing.any():
        lift = np.repeat(missing.astype(np.float32), np.diff(blocks.runs))
        sample = replace(sample, blocks=replace(blocks, lift=lift))
    main = weighted_median(scale.copies(choice.levels.depth), choice.levels.shares)
    if main > MAX_MAIN_COPIES:
        raise UsageError(
            f"a depth per copy of {scale.depth_per_copy:g} at purity {scale.purity:g} gives most of "
            f"{sample.depth.source} {main:,.0f} copies, and at most {MAX_MAIN_COPIES} are supported.",
            f"check --depth-per-copy and --purity against its median depth of {sample.first_pass.depth:.3g}.",
        )
    prior = BreakpointPrior.initial(steps, int(sample.regions.callable.lengths.sum()))
    main_copies = max(round(main), 1)
    return Model(
        sample,
        noise,
        scale,
        steps,
        prior,
        main_copies,
        options.baseline,
        choice.alternatives,
        options.jump_prior,
    )
