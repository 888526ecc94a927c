"""A user's own mappability track, averaged over bins."""

import logging

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.bins import implied_contigs, sum_over_bins
from depthcall.genome.contigs import list_names, mark_baseline, match_contigs
from depthcall.inputs.depth.reading import read_track
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)


def track_mappability(track: PathLike, bins: pl.DataFrame, *, source: object) -> pl.Series:
    """Return the mean of a bigWig, bedGraph or WIG in each of the sorted `bins`. What it omits is 0."""
    rows, contigs = read_track(track)
    for chrom, start, _, value in rows.filter(~pl.col("value").is_between(0, 1.001)).head(1).iter_rows():
        raise InputError(
            f"{track} has the value {value:g} at {chrom}:{start + 1:,}, but mappability runs from 0 to 1.",
            "check that this is a mappability track, in fractions and not percentages.",
        )
    if contigs is None:
        # The last step of a WIG may hang over the contig's end.
        contigs = rows.group_by("chrom", maintain_order=True).agg(
            length=pl.lit(None, pl.Int64), reach=pl.col("start").max() + 1
        )
    own = implied_contigs(bins)
    names = match_contigs(own, contigs, source=source, other_source=track)
    baseline = mark_baseline(own.with_columns(length="reach")).filter("is_baseline")["chrom"]
    if missing := [chrom for chrom in baseline if chrom not in names]:
        _logger.warning("%s has nothing on %s, which is then unmappable.", track, list_names(missing))
    renamed = bins.with_columns(pl.col("chrom").replace_strict(names, default=None, return_dtype=pl.String))
    means = sum_over_bins(renamed, rows, ["value"])["value"] / (bins["end"] - bins["start"])
    return means.clip(0, 1).alias("mappability")
