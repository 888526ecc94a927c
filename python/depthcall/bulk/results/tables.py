"""The tables of a bulk run."""

import numpy as np
import polars as pl

from depthcall.bulk.alleles.states import allele_columns
from depthcall.bulk.segmentation.rescoring import Calls, absence_confidence
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.genome.axis import Flags, Ints, Stretches, base_of
from depthcall.genome.contigs import is_organelle
from depthcall.genome.sex import sex_chromosomes
from depthcall.model.filters import PASS, filter_column
from depthcall.model.rescoring import Kind

# About as many bins as a figure can show, zoomed in to a chromosome arm.
_FIGURE_BINS = 200_000
# Bins of the figure in the shortest segment.
_BINS_PER_SEGMENT = 4
# The log2 ratio of a bin with no reads.
_LOWEST_LOG2 = -8


def segment_table(model: Model, calls: Calls, *, is_empty_a_loss: bool = False) -> pl.DataFrame:
    """Return `BulkRun.segments`: rows that tile every contig, with no-calls cut out of the segments.

    A stretch with no reads is a loss where the reference shows that it is no gap, or if `is_empty_a_loss`.
    """
    sample, regions, segments = model.sample, model.sample.regions, calls.segments
    absent = sample.karyotype.absent - regions.uncallable
    called = (regions.callable - sample.karyotype.absent) | absent
    pieces = regions.parts.cut(np.concatenate([called.start, called.end, segments.start[~segments.is_first]]))
    # A bin may reach a little into the next part of a contig, so a piece goes by its last base.
    index = np.maximum(np.searchsorted(segments.start, pieces.end) - 1, 0)
    is_absent = absent.holds(pieces.start)
    is_called = called.holds(pieces.start) & (pieces.start < segments.end[index]) & ~is_absent
    is_called &= ((is_empty_a_loss | ~_may_be_gap(model, calls)) & (segments.means(model.blocks)[1] > 0))[
        index
    ]

    values = _values(model, calls)
    unscored = {"confidence": 0, "event_confidence": 0, "is_subclonal": False}
    none = dict.fromkeys(
        ["copy_number", "copy_number_low", "copy_number_high", "fractional_copy_number", "depth"], 0
    )
    none_on_y = none | {"confidence": absence_confidence(model) if len(absent) else 0, "filter": PASS}
    blank = pl.DataFrame([unscored, unscored | none_on_y], values.schema)
    row = np.where(is_called, index, len(segments) + is_absent)
    baseline = sample.normal_copies(pieces.start, model.baseline)

    # Pieces join where only a bound of the callable regions parts them.
    copies = np.append(calls.table["copy_number"], [-1, 0])[row]
    is_start = (
        (base_of(pieces.start) == 0) | (copies != np.roll(copies, 1)) | (baseline != np.roll(baseline, 1))
    )
    is_start |= is_called & (pieces.start == segments.start[index]) & ~segments.is_first[index]
    first = np.flatnonzero(is_start)
    whole = Stretches(pieces.start[first], pieces.end[np.roll(is_start, -1)])
    longest = np.lexsort((-pieces.lengths, np.cumsum(is_start)))[first]

    table = regions.axis.frame(whole.start, whole.end).hstack(pl.concat([values, blank])[row[longest]])
    # A cell has no usual number of an organelle, so none is an event.
    has_baseline = ~(is_organelle(table["chrom"]) & ~pl.Series(regions.is_baseline(whole.start)))
    table = table.hstack(_intervals(whole, segments)).with_columns(
        pl.col("event_confidence") * has_baseline,
        baseline=pl.when(has_baseline).then(pl.Series(baseline[first], dtype=pl.Int32)),
    )
    table = table.sort(pl.col("chrom").cast(pl.Enum(regions.contigs["chrom"])), maintain_order=True)
    table = table.with_columns(reference_base=_reference_bases(model, table))
    # Scripts may take these by position.
    leading = ["chrom", "start", "end", "copy_number", "confidence", "start_low", "start_high", "end_low"]
    leading += ["end_high", "fractional_copy_number", "is_subclonal", "baseline", "depth", "reference_base"]
    return table.select(*leading, pl.exclude(leading))


def depth_table(model: Model) -> pl.DataFrame:
    """Return `BulkRun.depth`. Bins that are wholly masked have no corrected depth."""
    blocks, first_pass, scale = model.blocks, model.sample.first_pass, model.scale
    count = max(-(-len(blocks) // _FIGURE_BINS), first_pass.min_length // (_BINS_PER_SEGMENT * blocks.size))
    bounds, depth = blocks.pooled(count)
    start, end = blocks.start[bounds[:-1]], blocks.end[bounds[1:] - 1]
    mean, weight = blocks.means(bounds[:-1], bounds[1:])
    mean[weight == 0] = np.nan
    corrected = mean - (2 - model.sample.normal_copies(start)) * scale.normal_share
    ratio = corrected / scale.level(np.array(model.main_copies))
    columns = {
        "depth": depth,
        "corrected_depth": corrected,
        "fractional_copy_number": scale.copies(mean),
        "log2_ratio": np.log2(np.maximum(ratio, 2.0**_LOWEST_LOG2)),
    }
    frame = model.sample.regions.axis.frame(start, end)
    return frame.hstack(pl.DataFrame(columns, nan_to_null=True).cast(pl.Float32))


def _values(model: Model, calls: Calls) -> pl.DataFrame:
    """What is reported of each segment, other than its place."""
    sample, segments = model.sample, calls.segments
    mean, kind = segments.means(model.blocks)[0], pl.col("kind")
    lift = (2 - sample.normal_copies(segments.start)) * model.scale.normal_share
    copies = (
        pl.when(kind == Kind.INHERITED)
        .then(pl.Series((mean - lift) / model.scale.depth_per_copy))
        .otherwise(pl.Series(model.scale.copies(mean)))
    )
    usual = pl.Series(sample.normal_copies(segments.start, model.main_copies))
    values = calls.table.select(
        pl.col("copy_number", "copy_number_low", "copy_number_high").cast(pl.Int32),
        "confidence",
        "event_confidence",
        filter_column(
            artefact=kind == Kind.ARTEFACT,
            centromere=pl.Series(sample.is_centromeric(segments.start, segments.end)),
            variable=pl.Series(sample.is_variable(segments.start, segments.end)),
        ),
        fractional_copy_number=copies,
        is_subclonal=kind == Kind.SUBCLONAL,
        # The subclone is taken to be the cells that are further from the genome's usual copy number.
        subclonal_fraction=pl.when(kind == Kind.SUBCLONAL).then((copies - usual).abs() % 1),
        depth=np.maximum(mean - lift, 0),
    )
    if model.sites is None:
        return values
    return values.with_columns(
        allele_columns(
            model.sites,
            sample,
            segments.start,
            segments.end,
            calls.table.hstack(values.select("subclonal_fraction")),
            model.scale,
        )
    )


def _may_be_gap(model: Model, calls: Calls) -> Flags:
    """Only a reference tells a stretch with no reads from a gap in the assembly."""
    segments, normal_share = calls.segments, model.scale.normal_share
    # Stray reads prove nothing, but the reads of a tumour's normal cells do.
    has_reads = (segments.means(model.blocks)[0] > normal_share) & (normal_share > 0)
    is_empty = (calls.table["copy_number"] == 0).to_numpy() & ~has_reads
    # A man's Y is not all gap.
    y = model.sample.regions.whole(sex_chromosomes(model.sample.regions.contigs)[1])
    is_lost_y = (
        y.holds(segments.start)
        & is_empty[y.holds(segments.start)].all()
        & (model.sample.karyotype.sex == "male")
    )
    return np.asarray(
        is_empty
        & ~is_lost_y
        & ~model.sample.has_known_gaps(segments.start)
        & ~model.sample.karyotype.lost.holds(segments.end - 1)
    )


def _intervals(rows: Stretches, segments: Segments) -> pl.DataFrame:
    """A breakpoint between two segments has its interval. Any other bound is where it is."""

    def interval(position: Ints) -> tuple[Ints, Ints]:
        at = np.minimum(np.searchsorted(segments.start, position), len(segments) - 1)
        is_breakpoint = (segments.start[at] == position) & ~segments.is_first[at]
        low = np.where(is_breakpoint, np.maximum(segments.low[at], segments.start[at - 1]), position)
        return base_of(low), base_of(
            np.where(is_breakpoint, np.minimum(segments.high[at], segments.end[at]), position)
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
