"""Fits a sample's bias, noise and scale, and finds its segments: by the default model, or as published."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from depthcall.bulk.options import Options
from depthcall.bulk.published import PUBLISHED_PRIOR, DepthModel, fit_table, highest_copy_number, walk_table
from depthcall.bulk.scale.solutions import Scale, given_scale, rank_scales, with_exact_scale
from depthcall.bulk.segmentation.decoding import decode
from depthcall.bulk.segmentation.levels import Path, Walk, free_path
from depthcall.bulk.segmentation.rescoring import Calls, score_segments
from depthcall.bulk.segmentation.segments import Model
from depthcall.bulk.signal.noise import rough_noise
from depthcall.bulk.signal.sample import Sample
from depthcall.bulk.signal.steps import BreakpointPrior, Steps, find_steps
from depthcall.errors import UsageError
from depthcall.genome.axis import weighted_median
from depthcall.model.noise import Noise
from depthcall.model.ploidy import ploidy_bounds
from depthcall.model.rescoring import CopyScale

MAX_MAIN_COPIES = 100
"""The highest copy number of the typical depth, so that the states around it fit the network."""


@dataclass(frozen=True)
class Fit:
    """The segments, the model that gave them, the ranked scales, and the published table's parameters."""

    model: Model
    calls: Calls
    solutions: pl.DataFrame
    table: DepthModel | None = None


def fit_default(sample: Sample, options: Options) -> Fit:
    """Rank the scales on free levels, and decode with the best."""
    steps = Steps()
    if sample.track is not None:
        steps, spikes = find_steps(sample.track, sample.first_pass)
        sample = replace(sample, blocks=sample.blocks.masked_in(spikes))
    noise, path = rough_levels(sample)
    levels = sample.levels(path, noise)
    solutions = _solutions(levels, options, options.purity)
    model = _model(sample, noise, _best(solutions), steps, levels, solutions, options)
    model, calls = decode(model, sample.blocks.start[path.bounds[:-1]], options)
    return Fit(model, calls, with_exact_scale(solutions, model.scale))


def fit_published(sample: Sample, options: Options) -> Fit:
    """Fit the likelihood table, and walk every base with it."""
    table, noise, levels, solutions = fit_parameters(sample, options)
    prior = PUBLISHED_PRIOR if options.jump_prior is None else options.jump_prior
    highest = options.max_copy_number or highest_copy_number(levels, table.scale)
    segments = walk_table(
        sample, table, highest, Walk(sample.first_pass.min_length, prior, options.search == "scan")
    )
    model = _model(sample, noise, table.scale, Steps(), levels, solutions, options)
    return Fit(model, score_segments(model, segments), with_exact_scale(solutions, table.scale), table)


def fit_parameters(sample: Sample, options: Options) -> tuple[DepthModel, Noise, pl.DataFrame, pl.DataFrame]:
    """Return the published model's parameters, with the noise, levels and solutions that anchor them."""
    noise, path = rough_levels(sample)
    levels = sample.levels(path, noise)
    solutions = _solutions(levels, options, options.purity or 1.0)
    is_known = options.depth_per_copy is not None
    table = fit_table(
        sample, levels, _best(solutions), is_scale_known=is_known, sigma=options.sigma, gamma=options.gamma
    )
    return table, noise, levels, solutions


def rough_levels(sample: Sample) -> tuple[Noise, Path]:
    """Return the noise and the segments of even depth, as far as they show before the scale is known."""
    first_pass = sample.first_pass
    noise = rough_noise(sample.blocks, first_pass)
    return noise, free_path(sample.blocks, noise, first_pass.depth, first_pass.min_length)


def _solutions(levels: pl.DataFrame, options: Options, purity: float | None) -> pl.DataFrame:
    if options.depth_per_copy is not None:
        return given_scale(levels, Scale(options.depth_per_copy, purity or 1.0))
    bounds = ploidy_bounds(options.ploidy, options.ploidy_range)
    return rank_scales(levels, ploidy_range=bounds, ploidy=options.ploidy, purity=purity)


def _best(solutions: pl.DataFrame) -> Scale:
    return Scale(solutions["depth_per_copy"][0], solutions["purity"][0])


def _model(
    sample: Sample,
    noise: Noise,
    scale: Scale,
    steps: Steps,
    levels: pl.DataFrame,
    solutions: pl.DataFrame,
    options: Options,
) -> Model:
    blocks = sample.blocks
    missing = (2 - sample.normal_copies(blocks.start[blocks.runs[:-1]])) * scale.normal_share
    if missing.any():
        lift = np.repeat(missing.astype(np.float32), np.diff(blocks.runs))
        sample = replace(sample, blocks=replace(blocks, lift=lift))
    main = weighted_median(scale.copies(levels["depth"].to_numpy()), levels["length"].to_numpy())
    if main > MAX_MAIN_COPIES:
        raise UsageError(
            f"a depth per copy of {scale.depth_per_copy:g} at purity {scale.purity:g} gives most of "
            f"{sample.depth.source} {main:,.0f} copies, and at most {MAX_MAIN_COPIES} are supported.",
            f"check --depth-per-copy and --purity against its median depth of {sample.first_pass.depth:.3g}.",
        )
    prior = BreakpointPrior.initial(steps, int(sample.regions.callable.lengths.sum()))
    main_copies = max(round(main), 1)
    baseline = main_copies if scale.purity == 1 and main_copies in (1, options.ploidy) else 2
    alternatives = [
        (probability, CopyScale(depth * purity, 2 * depth * (1 - purity)))
        for probability, depth, purity in solutions[1:]
        .select("probability", "depth_per_copy", "purity")
        .rows()
    ]
    return Model(sample, noise, scale, steps, prior, main_copies, baseline, alternatives, options.jump_prior)
