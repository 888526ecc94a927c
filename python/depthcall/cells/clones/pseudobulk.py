"""Pools each clone's cells, and calls the pools together with the bias that they share."""

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, evenly
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.calls.integers import Call, call_fitted
from depthcall.cells.clones.clustering import Clustering
from depthcall.cells.layout import Layout
from depthcall.cells.published.scale import FLAT_SHARE, modal_share
from depthcall.cells.settings import Settings
from depthcall.cells.signal.bias import BiasPrior, Tally
from depthcall.cells.signal.first_pass import Survey
from depthcall.cells.signal.fitting import expected_counts, fit_pool, total_reads
from depthcall.inputs.counts.matrix import Counts

# Where a cell has an event of its own it barely counts, so that the pool keeps to whole copies.
_MISMATCH_WEIGHT = 0.05
_SWEEPS = 2
# Above this many times the ploidy, a call may be a copy out, and would teach the bias its own error.
_HIGHEST_SURE = 3
_COMPARED_BINS = 2000


def pool_clones(
    counts: Counts,
    cells: Ints,
    members: Ints,
    survey: Survey,
    ploidies: Floats,
    clustering: Clustering,
    layout: Layout,
    settings: Settings,
) -> list[Tally]:
    """Return each clone's reads, and those expected of one copy without bias. `members` index `cells`.

    Cells of no clone make one last pool, in which their own segments are divided out to leave two copies.
    """
    chunk_sizes = np.diff(layout.block_edges[clustering.chunk_edges])

    def work(batch: Ints) -> list[tuple[int, Matrix, Matrix]]:
        observed = gather(counts, cells[batch], layout.index)
        expected = expected_counts(total_reads(observed), layout, settings, survey.curves[batch])
        for cell, reads, means in zip(batch, observed, expected, strict=True):
            own = survey.segments[cell]
            if clustering.labels[cell] < 0:
                means *= np.repeat((own.levels / 2).astype(np.float32), np.diff(own.edges))
            else:
                weights = np.repeat(
                    np.where(clustering.is_match[cell], 1, _MISMATCH_WEIGHT).astype(np.float32), chunk_sizes
                )
                reads *= weights
                means *= weights / np.float32(ploidies[cell])
        return list(zip(clustering.labels[batch], observed, expected, strict=True))

    pools = [Tally.empty(len(layout)) for _ in range(clustering.labels.max() + 2)]
    for batch in map_batches(work, members, bins=len(layout), description="Pooling clones"):
        for label, observed, expected in batch:
            pools[label].observed[:] += observed
            pools[label].expected[:] += expected
    bias = layout.column("bias")
    return [Tally(pool.observed, pool.expected / bias) for pool in pools if pool.observed.any()]


def call_clones(
    pools: list[Tally], prior: BiasPrior | None, layout: Layout, settings: Settings
) -> tuple[list[Call], Layout]:
    """Return each pool's call, and the layout with the bias that the calls leave, less its outlier bins.

    A pool is called under the bias that the other pools show, never its own, which would absorb its small
    events. Flat pools go first, since normal cells show the bias best, and then the largest.
    """
    if prior is not None:
        total = sum(pools, Tally.empty(len(layout)))
        is_kept = ~prior.outliers(total, layout)
        layout = layout.keeping(is_kept)
        pools = [Tally(pool.observed[is_kept], pool.expected[is_kept]) for pool in pools]
    calls = [_call_pool(pool, 1.0, layout, settings) for pool in pools]
    if prior is None:
        return calls, layout

    total = Tally.empty(len(layout))
    shares = [total] * len(pools)
    is_flat = [
        modal_share(call.fractional, np.diff(call.profile.edges).astype(float)) >= FLAT_SHARE
        for call in calls
    ]
    order = np.lexsort(-np.array([[pool.observed.sum() for pool in pools], is_flat]))
    for turn, clone in enumerate(np.tile(order, _SWEEPS if len(pools) > 1 else 1)):
        pool, others = pools[clone], total - shares[clone]
        if turn:
            guide = _relative(calls[clone], [calls[other] for other in order[:turn] if other != clone])
            calls[clone] = _call_pool(pool, prior.shrunk(others), layout, settings, guide)
        copies = calls[clone].profile.painted()
        is_sure = (copies > 0) & (copies <= _HIGHEST_SURE * max(2, copies.mean()))
        shares[clone] = Tally(pool.observed * is_sure, pool.expected * copies * is_sure)
        total = others + shares[clone]
    return calls, layout.with_bias(prior.shrunk(total))


def _relative(call: Call, others: list[Call]) -> Call | None:
    """Return the nearest of `others`, if it is nearer than a flat genome. It has most small events too."""
    bins = evenly(np.arange(call.profile.edges[-1]), _COMPARED_BINS)
    own, *rest = (each.profile.at(bins) for each in (call, *others))
    distances = (own != np.array(rest)).mean(axis=1)
    nearest = int(distances.argmin())
    flattest = max(modal_share(copies, np.ones(len(bins))) for copies in (own, rest[nearest]))
    return others[nearest] if distances[nearest] < 1 - flattest else None


def _call_pool(
    pool: Tally, bias: Floats | float, layout: Layout, settings: Settings, guide: Call | None = None
) -> Call:
    expected = np.maximum(pool.expected * bias, 1e-9)
    ploidy = float(pool.observed.sum() / expected.sum())
    observed, expected = (values[None].astype(np.float32) for values in (pool.observed, expected * ploidy))
    fit = fit_pool(observed, expected, layout, settings)
    return call_fitted(fit, [ploidy], layout, settings, guides=[guide], is_pooled=True)[0]
