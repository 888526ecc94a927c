"""The columns of ``per_cell_summary_metrics.csv``."""

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats
from depthcall.export.tenx.tree import Tree
from depthcall.runs.cells import CellRun

# Cell Ranger DNA's code for a cell that is too flat to scale, and is taken as diploid.
_ASSUMED_DIPLOID = -2
# The normal distribution's upper 1%.
_HIGH_DEVIATIONS = 2.326
_DROPPED = ("unmapped_reads", "low_mapq_reads", "duplicate_reads")


def cell_metrics(run: CellRun, tree: Tree) -> pl.DataFrame:
    """Return a row for each cell's node. Counts that came without tallies leave those columns null."""
    total, duplicates = pl.col("total_reads"), pl.col("duplicate_reads")
    if run.counts.tallies is None:
        tallies = run.cells.select(
            "cell", **dict.fromkeys(("total_reads", *_DROPPED), pl.lit(None, pl.Int64))
        )
        tallies = tallies.with_columns(mean_read_length=pl.lit(None, pl.Float64))
    else:
        tallies = run.counts.tallies
    cells = run.cells[tree.cells].join(tallies, on="cell", how="left", maintain_order="left")
    kept = (total - pl.sum_horizontal(_DROPPED)).fill_null(pl.col("reads"))
    genome_size = run.contigs.filter("is_baseline")["length"].sum()
    confidence = (
        pl.when("is_scale_assumed")
        .then(_ASSUMED_DIPLOID)
        .otherwise(pl.col("ploidy_confidence").cast(pl.Int64))
    )
    return cells.select(
        barcode="cell",
        cell_id=pl.int_range(pl.len()),
        total_num_reads=total,
        num_unmapped_reads="unmapped_reads",
        num_lowmapq_reads="low_mapq_reads",
        num_duplicate_reads=duplicates,
        num_mapped_dedup_reads=kept,
        frac_mapped_duplicates=duplicates / total.clip(1),
        effective_depth_of_coverage=kept * pl.col("mean_read_length") / genome_size,
        effective_reads_per_1Mbp=(kept / genome_size * 1e6).round().cast(pl.Int64),
        raw_mapd="raw_mapd",
        normalized_mapd="mapd",
        raw_dimapd="raw_dimapd",
        normalized_dimapd="dimapd",
        mean_ploidy="ploidy",
        ploidy_confidence=confidence,
        is_high_dimapd=pl.Series(is_high_dimapd(cells["dimapd"].to_numpy())),
        is_noisy="is_noisy",
        est_cnv_resolution_mb=pl.col("smallest_event") / 1e6,
    ).with_columns((pl.selectors.integer() | pl.selectors.boolean()).cast(pl.Int64))


def is_high_dimapd(dimapd: Floats) -> Flags:
    """Flag the upper tail of a Gaussian, and fit it again to the rest until none is added. NaN is high."""
    is_high = np.isnan(dimapd)
    while len(rest := dimapd[~is_high]) > 1:
        is_new = ~is_high & (dimapd > rest.mean() + _HIGH_DEVIATIONS * rest.std())
        if not is_new.any():
            break
        is_high |= is_new
    return is_high
