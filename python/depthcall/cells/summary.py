"""The row of each cell in a run's tables."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats
from depthcall.cells.calls.decoding import jump_cost
from depthcall.cells.calls.integers import Call
from depthcall.cells.layout import Layout
from depthcall.cells.published.scale import Solutions
from depthcall.cells.quality import TOO_FEW_READS, UNEVEN, mapds
from depthcall.cells.settings import Settings
from depthcall.cells.signal.curves import nearest_parabolas
from depthcall.cells.signal.fitting import Fit

MEASURES = pl.Schema(
    dict.fromkeys(
        [
            "ploidy",
            "reads_per_copy",
            "raw_mapd",
            "mapd",
            "raw_dimapd",
            "dimapd",
            "dispersion",
            "gc_linear",
            "gc_quadratic",
        ],
        pl.Float64,
    )
    | {"breakpoints": pl.Int64, "smallest_event": pl.Int64}
)


def measures(fit: Fit, calls: Sequence[Call], layout: Layout, settings: Settings) -> pl.DataFrame:
    """Return the `MEASURES` of a batch of called cells, and the ``coefficients`` of their curves."""
    ploidy = np.array(
        [np.average(call.profile.copies, weights=np.diff(layout.bases[call.profile.edges])) for call in calls]
    )
    ploidy = np.maximum(ploidy, 1e-3)
    reads = fit.reads
    dispersion = np.array([noise.dispersion for noise in fit.noise])
    # The bases over which one more copy gains as much as its two jumps cost.
    gain_per_read = (1 + 1 / ploidy) * np.log1p(1 / ploidy) - 1 / ploidy
    smallest = (
        2 * jump_cost(layout.places) * dispersion / gain_per_read / np.maximum(reads, 1) * layout.bases[-1]
    )
    columns = [
        ploidy,
        reads / ploidy / len(layout),
        *mapds(fit.counts, fit.expected, layout).T,
        dispersion,
        *(fit.curves if settings.as_published else nearest_parabolas(layout, fit.curves)).T,
        np.array([len(call.profile.edges) - len(layout.contig_edges) for call in calls]),
        np.clip(smallest, layout.bin_size, layout.bases[-1]).astype(np.int64),
    ]
    return pl.DataFrame(columns, schema=MEASURES, orient="col", nan_to_null=True).with_columns(
        coefficients=pl.Series(fit.curves).cast(pl.List(pl.Float64))
    )


def scale_log_errors(solutions: Sequence[Solutions]) -> Floats:
    """Return the log-probability that each cell's scale is wrong, or NaN as published."""
    return np.log(np.maximum([1 - own.probabilities[0] for own in solutions], 1e-10))


def solutions_table(names: pl.Series, solutions: Sequence[Solutions]) -> pl.DataFrame:
    """Return ``cell rank ploidy probability``."""
    sizes = [len(own.ploidies) for own in solutions]
    return pl.DataFrame(
        {
            "cell": names.gather(np.repeat(np.arange(len(sizes)), sizes)),
            "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
            "ploidy": np.concatenate([own.ploidies for own in solutions]),
            "probability": np.concatenate([own.probabilities for own in solutions]),
        },
        nan_to_null=True,
    )


def with_sex(
    cells: pl.DataFrame, segments: pl.DataFrame, names: tuple[str | None, str | None], stated: str | None
) -> pl.DataFrame:
    """Add ``sex x_copies y_copies``. A Y makes a male. One X says nothing, as a tumour may lose one."""
    size = pl.col("end") - pl.col("start")
    for column, name in zip(("x_copies", "y_copies"), names, strict=True):
        called = segments.filter(pl.col("chrom").eq_missing(name)).drop_nulls("copy_number")
        means = called.group_by("cell").agg(((pl.col("copy_number") * size).sum() / size.sum()).alias(column))
        cells = cells.join(means, on="cell", how="left", maintain_order="left")
    has_two_x = pl.col("x_copies") > pl.max_horizontal(1.5, 0.6 * pl.col("ploidy"))
    inferred = pl.when(pl.col("y_copies") > 0.5).then(pl.lit("male")).when(has_two_x).then(pl.lit("female"))
    return cells.select(
        pl.exclude("x_copies", "y_copies"),
        (pl.lit(stated) if stated else inferred).alias("sex"),
        "x_copies",
        "y_copies",
    )


def cells_table(names: pl.Series, reads: Floats, called: pl.DataFrame, is_thin: Flags) -> pl.DataFrame:
    """Return a row for every cell. One that is not among the `called` has only its reads and a reason."""
    table = pl.DataFrame([names]).with_columns(reads=reads, is_thin=is_thin)
    table = table.join(called, on="cell", how="left", maintain_order="left")
    uncalled = pl.when("is_thin").then(pl.lit(TOO_FEW_READS)).otherwise(pl.lit(UNEVEN))
    reason = pl.when(pl.col("ploidy").is_null()).then(uncalled).otherwise("noisy_reason")
    return table.select(
        "cell",
        "ploidy",
        "clone",
        reason.is_not_null().alias("is_noisy"),
        reason.alias("noisy_reason"),
        "ploidy_confidence",
        "is_scale_assumed",
        pl.col("reads").round().cast(pl.Int64),
        *MEASURES.names()[1:],
    )
