"""The row of each cell in a run's tables."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.arrays import Flags, Floats, Ints
from depthcall.cells.cohort import Cohort
from depthcall.cells.quality import REASONS, has_too_few_reads
from depthcall.cells.signal.baseline import Karyotype
from depthcall.model.confidence import phred

# Higher copy numbers count as this in the tree, or one amplification would decide it.
_HIGHEST_IN_TREE = 32
# The most of a normal cell's genome that lies in sure events. A trisomy of the smallest chromosome is more.
_NORMAL_SHARE = 0.01


def cells_table(names: pl.Series, cohort: Cohort, karyotype: Karyotype, penalty: float) -> pl.DataFrame:
    """Return a row for every cell, with its ``coefficients``. An uncalled one has only reads and a reason."""
    layout, calls, reads = cohort.layout, cohort.calls, cohort.reads[cohort.cells]
    owner, first, end, copies = (calls[name].to_numpy() for name in ("owner", "first", "end", "copy_number"))

    def mean(values: Floats | Flags, bins: slice | None = None) -> Floats:
        bins = bins or slice(0, len(layout))
        low, high = (layout.bases[edges.clip(bins.start, bins.stop)] for edges in (first, end))
        bases = layout.bases[bins.stop] - layout.bases[bins.start]
        return np.asarray(np.bincount(owner, values * (high - low)) / (bases or np.nan))

    ploidy = np.maximum(mean(copies), 1e-3)
    x, y = (mean(copies, layout.span(own[0]) if own else slice(0, 0)) for own in karyotype.sex_contigs)
    is_male = cohort.measures["is_male"].to_numpy()
    if "baseline" in calls:
        is_event = (copies != calls["baseline"].to_numpy()) | (calls["log_event_error"] < 0).to_numpy()
        is_sure = (calls["filter"] == "PASS").to_numpy() & (phred(calls["log_event_error"].to_numpy()) >= 20)
    else:
        is_event = is_sure = (
            copies != karyotype.baselines(layout)[is_male[owner].astype(int), (first + end) // 2]
        )
    # The bases over which one more copy gains as much as its two breakpoints cost.
    gain_per_read = (1 + 1 / ploidy) * np.log1p(1 / ploidy) - 1 / ploidy
    smallest = 2 * penalty * pl.col("dispersion") * pl.Series(layout.bases[-1] / gain_per_read / reads)
    is_breakpoint = np.r_[False, np.diff(copies) != 0] & ~np.isin(first, layout.contig_edges)
    log_errors = cohort.solutions.log_errors()
    called = cohort.measures.with_columns(
        cell=names[cohort.cells],
        ploidy=ploidy,
        clone=(pl.col("label") + 1).cast(pl.Int32).replace(0, None),
        ploidy_confidence=pl.when(pl.Series(~np.isnan(log_errors))).then(pl.Series(phred(log_errors))),
        is_scale_assumed=cohort.solutions.is_assumed,
        reads_per_copy=reads / ploidy / len(layout),
        breakpoints=np.bincount(owner, is_breakpoint).astype(np.int64),
        smallest_event=smallest.clip(layout.bin_size, layout.bases[-1]).cast(pl.Int64),
        sex=pl.when("is_male").then(pl.lit("male")).when(~pl.col("is_doubtful")).then(pl.lit("female")),
        x_copies=x,
        y_copies=y,
        is_normal=(mean(is_event & is_sure) < _NORMAL_SHARE) & (mean(is_event) < 10 * _NORMAL_SHARE),
    ).fill_nan(None)
    is_thin = pl.Series(has_too_few_reads(cohort.reads, layout))
    uncalled = pl.when(is_thin).then(REASONS.index("too few reads")).otherwise(REASONS.index("uneven"))
    reason = pl.col("reason").fill_null(uncalled).replace_strict(range(len(REASONS)), REASONS, default=None)
    return (
        names.to_frame()
        .join(called, on="cell", how="left", maintain_order="left")
        .select(
            "cell",
            "ploidy",
            "clone",
            reason.is_not_null().alias("is_noisy"),
            reason.alias("noisy_reason"),
            "ploidy_confidence",
            "is_scale_assumed",
            pl.Series("reads", cohort.reads).round().cast(pl.Int64),
            *("reads_per_copy", "raw_mapd", "mapd", "raw_dimapd", "dimapd", "dispersion"),
            *("gc_linear", "gc_quadratic", "breakpoints", "smallest_event"),
            *("sex", "x_copies", "y_copies", "is_normal", "coefficients"),
        )
    )


def solutions_table(names: pl.Series, cohort: Cohort) -> pl.DataFrame:
    """Return ``cell rank ploidy probability``, in the order of `names`."""
    order = cohort.cells.argsort()
    ploidies, probabilities = cohort.solutions.ploidies[order], cohort.solutions.probabilities[order]
    rows, ranks = np.nonzero(~np.isnan(ploidies))
    columns = {"rank": ranks + 1, "ploidy": ploidies[rows, ranks], "probability": probabilities[rows, ranks]}
    return pl.DataFrame({"cell": names[cohort.cells[order[rows]]], **columns}, nan_to_null=True)


def alleles_table(names: pl.Series, cohort: Cohort) -> pl.DataFrame | None:
    """Return ``cell chrom start end a_count b_count`` in the order of `names`, or None without alleles."""
    if cohort.alleles is None:
        return None
    cell = names.cast(pl.Enum(names)).gather(cohort.cells[cohort.alleles["owner"].to_numpy()])
    return cohort.alleles.select(cell, pl.exclude("owner")).sort("cell", maintain_order=True)


def block_profiles(cohort: Cohort) -> tuple[NDArray[np.uint8], Ints]:
    """Return every cell's copy numbers in blocks, and each row's cell. Uncalled ones come last, as 0."""
    edges, calls = cohort.layout.block_edges, cohort.calls
    first, end = (
        ((edges[:-1] + edges[1:]) // 2).searchsorted(calls[name].to_numpy()) for name in ("first", "end")
    )
    layers = [total := pl.col("copy_number")]
    if "b_copy_number" in calls:
        layers = [total - (b := pl.col("b_copy_number").fill_null(0)), b.alias("b")]
    copies = np.minimum(calls.select(layers).to_numpy(), _HIGHEST_IN_TREE).astype(np.uint8)
    profiles = np.zeros((len(cohort.reads), (len(edges) - 1) * len(layers)), np.uint8)
    profiles[: len(cohort.cells)] = np.repeat(copies, end - first, axis=0).reshape(len(cohort.cells), -1)
    return profiles, np.r_[cohort.cells, np.setdiff1d(np.arange(len(profiles)), cohort.cells)]
