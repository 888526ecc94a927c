"""The steps of `call_bulk`, one at a time. Each takes depth in any form that `load_depth` does."""

import polars as pl

from depthcall.bulk.fitting import fit_parameters
from depthcall.bulk.options import Options
from depthcall.bulk.published import PUBLISHED_PRIOR, DepthModel, walk_table
from depthcall.bulk.scale.levels import find_levels
from depthcall.bulk.segmentation.levels import Walk
from depthcall.bulk.signal.sample import prepare_sample
from depthcall.bulk.signal.steps import find_steps
from depthcall.errors import InputError
from depthcall.inputs.depth.values import Depth
from depthcall.inputs.loading import load_depth
from depthcall.inputs.tables.text import TableSource


def fit_depth_model(
    source: Depth | TableSource, *, ploidy: float | None = None, purity: float = 1.0
) -> DepthModel:
    """Return the likeliest ν, σ and γ. The expected `ploidy` chooses between ν and its fractions."""
    options = Options(as_published=True, ploidy=ploidy, purity=purity)
    return fit_parameters(prepare_sample(load_depth(source)).sexed(), options)[0]


def search_depth(
    source: Depth | TableSource,
    model: DepthModel,
    *,
    min_length: int,
    jump_prior: float = PUBLISHED_PRIOR,
    max_copy_number: int = 15,
    search: str = "network",
) -> pl.DataFrame:
    """Return ``chrom start end copy_number`` of the path through every base, in O(bases × states) time.

    Parameters
    ----------
    min_length
        `L`, the bases that a jump spans.
    jump_prior
        α, the log-prior of a jump.
    search
        ``"network"`` for the path with the highest score, or ``"scan"`` for the greedy search.
    """
    Options(
        as_published=True,
        min_length=min_length,
        jump_prior=jump_prior,
        max_copy_number=max_copy_number,
        search=search,
    )
    sample = prepare_sample(load_depth(source)).sexed()
    segments = walk_table(sample, model, max_copy_number, Walk(min_length, jump_prior, search == "scan"))
    return sample.regions.axis.frame(segments.start, segments.end).with_columns(copy_number=segments.copies)


def depth_levels(source: Depth | TableSource) -> pl.DataFrame:
    """Return ``depth variance length`` of the autosomal stretches of even depth, for `rank_scales`."""
    return find_levels(prepare_sample(load_depth(source)).sexed()).frame()


def depth_steps(source: Depth | TableSource) -> pl.DataFrame:
    """Return ``chrom position size`` of the bases at which more reads start or stop than chance suggests.

    ``position`` is the first base at the new depth. Indels inside reads, and spikes, are left out.
    """
    sample = prepare_sample(load_depth(source))
    if sample.track is None:
        raise InputError(
            f"{sample.depth.source} holds bins, which show no steps.", "give depth for each base."
        )
    steps = find_steps(sample.track, sample.first_pass)[0]
    places = sample.regions.axis.frame(steps.position, steps.position)
    return places.select("chrom", position="start").with_columns(size=steps.size)
