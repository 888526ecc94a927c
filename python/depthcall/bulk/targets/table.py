"""The table of a run's targets: what was seen on each, and what could not have been."""

import numpy as np
import polars as pl

from depthcall.bulk.signal.sample import Sample
from depthcall.genome.axis import Flags, Floats, Stretches
from depthcall.inputs.depth.values import BinnedDepth
from depthcall.normals.expectation import Expectation

NOISIEST_CALLABLE = 0.2
"""The relative standard deviation up to which a target is callable: a lost copy is then 2.5 of them."""

# The log2 ratio of a target with no reads.
_LOWEST_LOG2 = -8
# The normal deviate that bounds 95%.
_DEVIATIONS = 1.96


def target_table(
    sample: Sample, targets: pl.DataFrame, is_target: Flags, found: Expectation, spread: Floats | None
) -> pl.DataFrame:
    """Return `BulkRun.targets`, with a row also for each of the BED's `targets` that has no block.

    `spread` is the relative standard deviation of each block in the normals.
    """
    blocks, axis = sample.blocks, sample.regions.axis
    assert isinstance(sample.depth, BinnedDepth)
    bins = sample.depth.bins
    # Counts are in reads. Depth stays as it is.
    unit = (blocks.end - blocks.start) / np.median(bins["end"] - bins["start"]) if "reads" in bins else 1
    expected = np.where(found.bias > 0, found.bias, np.nan)
    noise = np.sqrt(found.sampling + found.excess)
    spread = np.full(len(blocks), np.nan) if spread is None else spread
    columns = {
        "reads": np.rint(blocks.depth * unit) if "reads" in bins else blocks.depth,
        "expected": expected * unit,
        "log2_ratio": _log2(blocks.depth / expected),
        # On the square root, counts are about normal.
        "normal_low": _log2(np.maximum(1 - _DEVIATIONS * spread / 2, 0) ** 2),
        "normal_high": _log2((1 + _DEVIATIONS * spread / 2) ** 2),
    }
    values = pl.DataFrame(columns, nan_to_null=True).cast(pl.Float32)
    values = values.with_columns(
        is_callable=(found.bias > 0) & (noise <= NOISIEST_CALLABLE), _at=blocks.start
    )

    low, high = axis.positions(targets)
    order = np.argsort(low)
    row = order[np.searchsorted(high[order], blocks.start[is_target], "right")]
    seen = axis.frame(blocks.start[is_target], blocks.end[is_target]).with_columns(
        targets["name"].gather(row)
    )
    is_missing = Stretches(blocks.start, blocks.end).overlap(low, high) == 0
    missing = targets.with_columns(is_callable=False, _at=low).filter(is_missing)
    return (
        pl.concat([seen.hstack(values.filter(is_target)), missing], how="diagonal_relaxed")
        .sort("_at")
        .drop("_at")
    )


def finished_table(sample: Sample, baseline: int) -> pl.DataFrame | None:
    """Return the sample's table of targets, with what is expected of its own sex. A woman's Y is left out."""
    if sample.targets is None:
        return None
    table = sample.targets.table
    start, end = sample.regions.axis.positions(table)
    share = pl.Series(sample.normal_copies(start, baseline) / baseline, dtype=pl.Float32)
    # Pseudoautosomal regions and --exclude take a target's call away, whatever its reads.
    is_called = pl.Series(2 * sample.regions.uncallable.overlap(start, end) <= end - start)
    return table.with_columns(
        pl.col("expected") * share,
        (pl.col("log2_ratio") - share.log(2)).clip(_LOWEST_LOG2),
        pl.col("is_callable") & is_called,
    ).filter(share > 0)


def with_target_counts(segments: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """Return `segments` with ``targets``: how many of them each holds, of those that were used."""
    if sample.targets is None:
        return segments
    blocks = sample.blocks
    middles = ((blocks.start + blocks.end) // 2)[sample.targets.is_target & (blocks.bias > 0)]
    first, last = np.searchsorted(middles, sample.regions.axis.positions(segments))
    return segments.with_columns(targets=pl.Series(last - first, dtype=pl.UInt32))


def _log2(ratio: Floats) -> Floats:
    return np.log2(np.maximum(ratio, 2.0**_LOWEST_LOG2))
