"""The tables of a bulk run."""

import numpy as np
import polars as pl

from depthcall.bulk.segmentation.rescoring import confidence, is_subclonal
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.genome.axis import Flags, Ints, Stretches, base_of

# About as many bins as a figure can show, zoomed in to a chromosome arm.
_FIGURE_BINS = 200_000
_BINS_PER_SEGMENT = 4
# In widths of an edge. An edge is this many times likelier to hide in such a no-call than at any other place.
_LONG_NO_CALL = 10


def segment_table(model: Model, segments: Segments, autosomal: int) -> pl.DataFrame:
    """Return `BulkRun.segments`: rows that tile every contig, with no-calls cut out of the segments."""
    sample, regions = model.sample, model.sample.regions
    # Either side of a long no-call is judged on its own depth.
    unseen = regions.parts - regions.callable
    segments = segments.cut(unseen.end[unseen.lengths > _LONG_NO_CALL * model.edge_width])
    absent = sample.karyotype.absent - regions.uncallable
    called = (regions.callable - sample.karyotype.absent) | absent
    pieces = regions.parts.cut(np.concatenate([called.start, called.end, segments.start[~segments.is_first]]))
    # A bin may reach a little into the next part of a contig, so a piece goes by its last base.
    index = np.maximum(np.searchsorted(segments.start, pieces.end) - 1, 0)
    is_absent = absent.holds(pieces.start)
    is_called = called.holds(pieces.start) & (pieces.start < segments.end[index]) & ~is_absent
    mean, weight = segments.means(model.blocks)
    is_called &= (~_may_be_gap(model, segments) & (weight > 0))[index]

    lost_copies = 2 - sample.normal_copies(segments.start)
    values = pl.DataFrame(
        {
            "copy_number": pl.Series(segments.copies, dtype=pl.Int32),
            "confidence": confidence(model, segments),
            "fractional_copy_number": model.scale.copies(mean),
            "is_subclonal": is_subclonal(model, segments),
            "depth": np.maximum(mean - lost_copies * model.scale.normal_share, 0),
        }
    )
    blank = pl.DataFrame(
        [(None, 0, None, False, None), (0, 255, 0.0, False, 0.0)], values.schema, orient="row"
    )
    row = np.where(is_called, index, len(segments) + is_absent)
    baseline = sample.normal_copies(pieces.start, autosomal)

    # Pieces join where only a bound of the callable regions parts them.
    copies = np.append(segments.copies, [-1, 0])[row]
    is_start = (
        (base_of(pieces.start) == 0) | (copies != np.roll(copies, 1)) | (baseline != np.roll(baseline, 1))
    )
    is_start |= is_called & (pieces.start == segments.start[index]) & ~segments.is_first[index]
    first = np.flatnonzero(is_start)
    whole = Stretches(pieces.start[first], pieces.end[np.roll(is_start, -1)])
    longest = np.lexsort((-pieces.lengths, np.cumsum(is_start)))[first]

    table = pl.concat(
        [
            regions.axis.frame(whole.start, whole.end).hstack(pl.concat([values, blank])[row[longest]]),
            _intervals(whole, segments),
        ],
        how="horizontal",
    ).with_columns(baseline=pl.Series(baseline[first], dtype=pl.Int32))
    table = table.sort(pl.col("chrom").cast(pl.Enum(regions.contigs["chrom"])), maintain_order=True)
    return table.select(
        *(
            "chrom",
            "start",
            "end",
            "copy_number",
            "confidence",
            "start_low",
            "start_high",
            "end_low",
            "end_high",
        ),
        *("fractional_copy_number", "is_subclonal", "baseline", "depth"),
        reference_base=_reference_bases(model, table),
    )


def depth_table(model: Model) -> pl.DataFrame:
    """Return `BulkRun.depth`. Bins that are wholly masked have no corrected depth."""
    blocks, first_pass = model.blocks, model.sample.first_pass
    count = max(-(-len(blocks) // _FIGURE_BINS), first_pass.min_length // (_BINS_PER_SEGMENT * blocks.size))
    bounds, depth = blocks.pooled(count)
    start, end = blocks.start[bounds[:-1]], blocks.end[bounds[1:] - 1]
    mean, weight = blocks.means(bounds[:-1], bounds[1:])
    mean[weight == 0] = np.nan
    lift = (2 - model.sample.normal_copies(start)) * model.scale.normal_share
    columns = {
        "depth": depth,
        "corrected_depth": mean - lift,
        "fractional_copy_number": model.scale.copies(mean),
    }
    frame = model.sample.regions.axis.frame(start, end)
    return frame.hstack(pl.DataFrame(columns, nan_to_null=True).cast(pl.Float32))


def _may_be_gap(model: Model, segments: Segments) -> Flags:
    """Only a reference tells a stretch with no reads from a gap in the assembly."""
    regions = model.sample.regions
    chrom = regions.axis.frame(segments.start, segments.end)["chrom"]
    is_known = chrom.is_in(list(regions.genome_names)).to_numpy()
    # Stray reads prove nothing, but the reads of a tumour's normal cells do.
    normal_share = model.scale.normal_share
    has_reads = (segments.means(model.blocks)[0] > normal_share) & (normal_share > 0)
    return np.asarray((segments.copies == 0) & ~is_known & ~has_reads)


def _intervals(rows: Stretches, segments: Segments) -> pl.DataFrame:
    """An edge between two segments has its interval. Any other bound is where it is."""

    def interval(position: Ints) -> tuple[Ints, Ints]:
        at = np.minimum(np.searchsorted(segments.start, position), len(segments) - 1)
        is_edge = (segments.start[at] == position) & ~segments.is_first[at]
        low = np.where(is_edge, np.maximum(segments.low[at], segments.start[at - 1]), position)
        return base_of(low), base_of(
            np.where(is_edge, np.minimum(segments.high[at], segments.end[at]), position)
        )

    bounds = (*interval(rows.start), *interval(rows.end))
    return pl.DataFrame(dict(zip(("start_low", "start_high", "end_low", "end_high"), bounds, strict=True)))


def _reference_bases(model: Model, table: pl.DataFrame) -> pl.Series:
    regions = model.sample.regions
    bases = pl.repeat("N", len(table), eager=True)
    if regions.genome is None:
        return bases
    chrom = table["chrom"].replace_strict(regions.genome_names, default=None)
    known = chrom.is_not_null().arg_true()
    positions = (table["start"] - 1).clip(lower_bound=0).gather(known)
    return bases.scatter(known, regions.genome.bases_at(chrom.gather(known).to_list(), positions.to_list()))
