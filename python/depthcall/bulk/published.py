"""Deforester as published: one likelihood table, walked base by base."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.bulk.scale.solutions import Scale
from depthcall.bulk.segmentation.levels import Walk
from depthcall.bulk.segmentation.segments import Segments
from depthcall.bulk.signal.sample import Sample
from depthcall.errors import UsageError
from depthcall.genome.axis import Floats, Ints, Stretches, expand

PUBLISHED_PRIOR = -4.0

# Deeper data is halved until one copy is below this, which keeps the table in the processor's cache.
_DEEPEST_COPY = 256
# The table ends this many standard deviations above the highest state, which wins at any greater depth.
_TABLE_REACH = 4
# Each further state slows the walk, and the table's one σ is far too narrow for higher ones anyway.
_MOST_COPIES = 31


@dataclass(frozen=True)
class DepthModel:
    """The parameters of Deforester's model.

    Attributes
    ----------
    depth_per_copy
        ν. A pure sample has a mean depth of ``q × ν`` at `q` copies.
    sigma
        The standard deviation of the sampling rate. With 0, depth is Poisson.
    gamma
        The standard deviation of the Gaussian error of alignment.
    purity
        The share of tumour cells. The others have two copies.
    """

    depth_per_copy: float
    sigma: float = 0.0
    gamma: float = 0.0
    purity: float = 1.0

    def __post_init__(self) -> None:
        is_valid = 0 < self.depth_per_copy < np.inf and 0 < self.purity <= 1
        if not (is_valid and 0 <= self.sigma < np.inf and 0 <= self.gamma < np.inf):
            raise UsageError(
                f"{self} is out of range.",
                "the depth per copy must be above 0, sigma and gamma at least 0, and the purity in (0, 1].",
            )

    @property
    def scale(self) -> Scale:
        return Scale(self.depth_per_copy, self.purity)


def likelihood_table(
    model: DepthModel, *, copy_numbers: Sequence[int] = range(8), max_depth: int
) -> pl.DataFrame:
    """Return ``depth copy_number log_probability`` for every depth from 0 to `max_depth`.

    The true depth is negative binomial with mean ``μ`` and variance ``μ + σ²``, and a Gaussian of standard
    deviation γ spreads it over the observed depths. Log-probabilities stop at -30.
    """
    means = model.scale.level(np.array(copy_numbers))
    table = _core.likelihood_table(means.tolist(), model.sigma, model.gamma, max(max_depth + 1, 0))
    depth, state = np.indices(table.shape).reshape(2, -1)
    return pl.DataFrame(
        {"depth": depth, "copy_number": np.array(copy_numbers)[state], "log_probability": table.ravel()}
    )


def highest_copy_number(levels: pl.DataFrame, scale: Scale) -> int:
    """Return the highest state that the segments of `Sample.levels` call for."""
    return int(np.clip(np.ceil(scale.copies(levels["depth"].to_numpy().max())) + 1, 4, _MOST_COPIES))


def fit_table(
    sample: Sample,
    levels: pl.DataFrame,
    scale: Scale,
    *,
    is_scale_known: bool = False,
    sigma: float | None = None,
    gamma: float | None = None,
) -> DepthModel:
    """Return the ν, σ and γ that make the histogram of depth likeliest, other than those that are known.

    Half of ν with every copy number doubled fits as well, so `scale` anchors it, and the `levels` give the
    share of the genome at each copy number.
    """
    from scipy.optimize import minimize

    depth, highest = levels["depth"].to_numpy(), highest_copy_number(levels, scale)
    copies = np.clip(np.rint(scale.copies(depth)), 0, highest).astype(np.int64)
    shares = np.bincount(copies, levels["length"].to_numpy())
    shift = _shift(scale)
    histogram = _histogram(sample, shift, int(2 * scale.level(np.array(len(shares)))) // 2**shift + 32)[:-1]
    # Without a reference, the levels leave out what has next to no reads.
    shares[0] += max(histogram.sum() - shares.sum(), 0) if sample.regions.genome is None else 0
    present = np.flatnonzero(shares)
    histogram /= max(histogram.sum(), 1)
    unit = float(np.sqrt(sample.first_pass.depth * 2**shift))

    def model_at(point: Floats) -> DepthModel:
        """A point is the log of ν over its anchor, then σ and γ in Poisson standard deviations."""
        return DepthModel(
            scale.depth_per_copy * (1 if is_scale_known else float(np.exp(point[0]))),
            float(point[1] * unit) if sigma is None else sigma,
            float(point[2] * unit) if gamma is None else gamma,
            scale.purity,
        )

    def cost(point: Floats) -> float:
        model = model_at(point)
        table = _table(model, model.scale.level(present), shift, len(histogram))
        return -float(histogram @ np.log(np.exp(table) @ shares[present]))

    start = np.array([0, 0.5, 0.1])
    simplex = np.vstack([start, start + np.diag([0.03, 0.3, 0.1])])
    best = minimize(
        cost,
        start,
        method="Nelder-Mead",
        bounds=[(-0.2, 0.2), (0, 50), (0, 2)],
        options={"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-7},
    )
    return model_at(best.x)


def walk_table(sample: Sample, model: DepthModel, highest: int, walk: Walk) -> Segments:
    """Return the path through each callable stretch, with the states 0 to `highest`."""
    scale, shift = model.scale, _shift(model.scale)
    top = float(scale.level(np.array(highest)))
    rows = int(top + _TABLE_REACH * np.sqrt(top * 2**shift + model.sigma**2 + model.gamma**2)) // 2**shift + 2
    stretches = (sample.regions.callable - sample.karyotype.absent).cut(sample.regions.parts.start)
    found = [_empty_ends(sample, stretches, walk.min_length)]
    inside = stretches - (stretches - sample.regions.read)
    normal = sample.normal_copies(inside.start) if model.purity < 1 else np.full(len(inside), 2)
    for copies in np.unique(normal):
        means = scale.spacing * np.arange(highest + 1) + copies * scale.normal_share
        table = _table(model, means, shift, rows).astype(np.float32)
        found.append(_walk(sample, inside.where(normal == copies), table, shift, walk))
    start, copy_numbers = np.concatenate(found, axis=1)
    order = np.argsort(start)
    start, stretch = start[order], np.searchsorted(stretches.start, start[order], "right") - 1
    is_first = np.diff(stretch, prepend=-1) > 0
    start = np.where(is_first, stretches.start[stretch], start)
    return Segments.exact(start, stretches.end[stretch], copy_numbers[order], is_first).with_starts(start)


def _empty_ends(sample: Sample, stretches: Stretches, min_length: int) -> tuple[Ints, Ints]:
    """The ends of contigs that no read reaches have no copies, if they are long enough to be segments."""
    empty = stretches - sample.regions.read
    start = empty.start[
        (empty.lengths >= min_length) | ~stretches.holds(np.array([empty.start - 1, empty.end])).any(0)
    ]
    return start, np.zeros_like(start)


def _walk(sample: Sample, stretches: Stretches, table: Floats, shift: int, walk: Walk) -> tuple[Ints, Ints]:
    blocks, scores = sample.blocks, table.astype(np.float32)
    if sample.track is not None:
        pairs = np.column_stack([stretches.start, stretches.end]).tolist()
        return _core.walk_bases(sample.track, pairs, scores, shift, walk)
    # A bin that a no-call cuts in two belongs to both stretches, so each gets its own copy.
    first = np.searchsorted(blocks.end, stretches.start, "right")
    counts = np.searchsorted(blocks.start, stretches.end) - first
    owner, block = expand(first, counts)
    pairs = np.column_stack([np.cumsum(counts) - counts, np.cumsum(counts)]).tolist()
    bins = _rounded(blocks.depth[block]), blocks.weight[block].astype(np.float32)
    in_bins = walk._replace(min_length=-(-walk.min_length // blocks.size))
    at, state = _core.walk_bins(bins, pairs, scores, shift, in_bins)
    return np.maximum(blocks.start[block[at]], stretches.start[owner[at]]), state


def _histogram(sample: Sample, shift: int, rows: int) -> Floats:
    blocks = sample.blocks
    if sample.track is None:
        weight = blocks.weight * (sample.is_ordinary(blocks.start) | ~sample.is_ordinary(blocks.start).any())
        return np.bincount(np.minimum(_rounded(blocks.depth) >> shift, rows - 1), weight, rows).astype(
            np.float64
        )
    stretches = (sample.regions.read - sample.regions.uncallable).cut(sample.regions.parts.start)
    is_ordinary = sample.is_ordinary(stretches.start)
    stretches = stretches.where(is_ordinary | ~is_ordinary.any())
    return _core.depth_histogram(sample.track, stretches.start, stretches.end, shift, rows).astype(np.float64)


def _rounded(depth: Floats) -> NDArray[np.uint32]:
    return np.rint(np.minimum(depth, 2**31)).astype(np.uint32)


def _shift(scale: Scale) -> int:
    return min(int(scale.depth_per_copy // _DEEPEST_COPY).bit_length(), 31)


def _table(model: DepthModel, means: Floats, shift: int, rows: int) -> Floats:
    factor = 2**shift
    return _core.likelihood_table((means / factor).tolist(), model.sigma / factor, model.gamma / factor, rows)
