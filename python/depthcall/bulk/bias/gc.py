"""The GC and mappability of each block, and the bias from the GC of the fragments themselves."""

import numpy as np
import polars as pl

from depthcall.bulk.bias.grid import sampled_stretches, window_means
from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Floats, Ints, base_of, contig_of
from depthcall.genome.contigs import match_names
from depthcall.genome.sequence import GC_BLOCK
from depthcall.model.contrasts import Terms, fit_bias
from depthcall.model.gc import GcBasis

# Short reads feel the GC of their fragment, which is at most about this many bases long.
_FRAGMENT = 1000
# Values of GC at which the curve is tabulated.
_CURVE_POINTS = 1024


def fragment_bias(blocks: Blocks, gc: Floats, read_length: float) -> Floats:
    """Return each block's bias from the GC around it, taken over the length that predicts its depth best.

    A block of unknown GC gets the mean, and so no correction.
    """
    sample = sampled_stretches(blocks, read_length)
    is_known = ~np.isnan(gc)
    if not is_known[sample].any():
        return np.ones(len(blocks), np.float32)
    totals = running_total(np.where(is_known, gc, np.nanmean(gc[sample])))
    widest = max(_FRAGMENT, 2 * read_length) / blocks.size
    reaches = [reach for reach in (0, 1, 2, 4, 8, 16, 32) if reach <= widest / 2][-4:]
    fits = {reach: _fit(blocks, sample, window_means(totals, reach, sample)) for reach in reaches}
    reach = min(reaches, key=lambda reach: fits[reach][1])
    return np.asarray(
        fits[reach][0][(window_means(totals, reach) * (_CURVE_POINTS - 1) + 0.5).astype(np.int16)]
    )


def _fit(blocks: Blocks, sample: Ints, gc: Floats) -> tuple[Floats, float]:
    """The curve at even steps of GC, and how far the corrected depth still differs between neighbours."""
    basis = GcBasis.spanning(gc)
    terms = Terms.of(basis.rows(gc), basis.precisions**-0.5)
    weight, depth = blocks.weight[sample].astype(np.float64), blocks.corrected[sample]
    coefficients = fit_bias(depth * weight, weight, terms)
    factor = terms.factor(coefficients)
    curve = Terms.of(basis.rows(np.linspace(0, 1, _CURVE_POINTS)), 1).factor(coefficients) / factor.mean()
    corrected = depth / factor
    misfit = np.abs(np.diff(corrected)) / np.maximum(corrected[1:] + corrected[:-1], 1e-30)
    return curve, float(misfit.sum())


def binned_measure(
    blocks: Blocks, regions: CallableRegions, bins: pl.DataFrame, column: str
) -> Floats | None:
    """Return `column` of the bin at the middle of each block, or NaN. None if no bin has a value."""
    if column not in bins or bins[column].null_count() == len(bins):
        return None
    names = match_names(bins["chrom"].unique(), regions.axis.names)
    start, end = regions.axis.positions(
        bins.with_columns(pl.col("chrom").replace_strict(names, default=None))
    )
    order = np.argsort(start, kind="stable")
    middle = (blocks.start + blocks.end) // 2
    row = order[np.maximum(np.searchsorted(start[order], middle, "right") - 1, 0)]
    values = bins[column].cast(pl.Float32).to_numpy()[row]
    return np.where((start[row] <= middle) & (middle < end[row]), values, np.float32(np.nan))


def sequence_gc(blocks: Blocks, regions: CallableRegions) -> Floats:
    """Return each block's GC from the FASTA, NaN on contigs that it lacks."""
    assert regions.genome is not None
    gc = np.full(len(blocks), np.nan, np.float32)
    names = regions.axis.names.gather(contig_of(blocks.start[blocks.runs[:-1]]))
    for name, first, last in zip(names, blocks.runs[:-1].tolist(), blocks.runs[1:].tolist(), strict=True):
        if name in regions.genome_names:
            # The last count may be of only a few bases, so it is left out.
            counts = regions.genome.gc(regions.genome_names[name])[:-1]
            totals = np.zeros(len(counts) + 1, np.uint32)
            np.cumsum(counts, dtype=np.uint32, out=totals[1:])
            low = np.minimum((base_of(blocks.start[first:last]) + GC_BLOCK // 2) // GC_BLOCK, len(counts) - 1)
            high = np.clip(
                (base_of(blocks.end[first:last]) + GC_BLOCK // 2) // GC_BLOCK, low + 1, len(counts)
            )
            if len(counts):
                gc[first:last] = (totals[high] - totals[low]) / ((high - low) * GC_BLOCK)
    return gc
