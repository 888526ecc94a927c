"""A sample's depth in bins that are not its own."""

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.genome.axis import Axis, Flags, Floats, Ints, Stretches
from depthcall.genome.bins import implied_contigs, usual_width
from depthcall.genome.builds import recognise_build
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.depth.values import BaseDepth, Depth

# Share of a bin that must have data for its depth to be known. A last bin may hang over its contig's end.
_COVERED_SHARE = 0.5


def covered_rows(depth: Depth) -> pl.DataFrame:
    """Return ``chrom start end`` of each bin, or of each contig's span of per-base depth."""
    if isinstance(depth, BaseDepth):
        schema = {"chrom": pl.String, "start": pl.Int64, "end": pl.Int64}
        return pl.DataFrame(depth.track.spans(), schema=schema, orient="row")
    return depth.bins


def stated_contigs(depth: Depth) -> pl.DataFrame:
    """Return ``chrom length`` of the header. Without one, ``reach`` is the least that a length can be."""
    if depth.contigs is not None:
        return depth.contigs
    rows = covered_rows(depth).group_by(pl.col("chrom").cast(pl.String), maintain_order=True)
    # A last bin may hang over its contig's end.
    reach = pl.col("end").max() if isinstance(depth, BaseDepth) else pl.col("start").max() + 1
    return rows.agg(reach=reach).with_columns(length=pl.lit(None, pl.Int64))


def known_contigs(bins: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom length reach`` of the contigs of `bins`, with a null length where it is not known.

    `contigs` is ``chrom length``, where a length may be only the end of the last bin.
    """
    ends = bins.group_by("chrom", maintain_order=True).agg(pl.col("end").max())
    both = implied_contigs(bins).join(ends, "chrom", maintain_order="left")
    both = both.join(contigs.select("chrom", given="length"), "chrom", how="left", maintain_order="left")
    build = recognise_build(ends.rename({"end": "length"}), bin_size=usual_width(bins))
    true = pl.col("chrom").replace_strict(build.lengths if build else {}, default=None, return_dtype=pl.Int64)
    given = pl.when(pl.col("given") != pl.col("end")).then("given")
    return both.select("chrom", length=pl.coalesce(given, true, "length"), reach="reach")


def depth_in(depth: Depth, bins: pl.DataFrame, contigs: pl.DataFrame, source: str) -> tuple[Floats, Flags]:
    """Return the mean of `depth` in each of ``chrom start end``, and whether it has data there.

    `contigs` is ``chrom length`` of the bins, which `source` names.

    Raises
    ------
    InputError
        If the two are of different genomes.
    """
    rows = covered_rows(depth)
    names = match_contigs(contigs, stated_contigs(depth), source=source, other_source=depth.source)
    axis = Axis(rows["chrom"].unique(maintain_order=True).to_list())
    start, end = axis.positions(bins.with_columns(pl.col("chrom").replace_strict(names, default=None)))
    covered = axis.stretches(rows)
    bases = covered.overlap(start, end)
    has_data = (start >= 0) & (bases > _COVERED_SHARE * (end - start))
    start, end, bases = start[has_data], end[has_data], bases[has_data]
    means = np.zeros(len(bins), np.float32)
    if isinstance(depth, BaseDepth):
        span = np.searchsorted(covered.end, start, "right")
        start, end = np.maximum(start, covered.start[span]), np.minimum(end, covered.end[span])
        means[has_data] = _core.mean_depths(depth.track, start, end)
        return means, has_data
    finer, values = Stretches(*axis.positions(rows)), rows["depth"].to_numpy().astype(np.float64)
    totals = np.append(0, np.cumsum(values * finer.lengths))

    def total_before(positions: Ints) -> Floats:
        row = np.maximum(np.searchsorted(finer.start, positions, "right") - 1, 0)
        return np.asarray(
            totals[row] + values[row] * np.clip(positions - finer.start[row], 0, finer.lengths[row])
        )

    means[has_data] = np.maximum(total_before(end) - total_before(start), 0) / bases
    return means, has_data
