"""Regions from a BED file or a frame."""

import logging

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.contigs import list_names, match_names
from depthcall.inputs.tables.table import INTERVAL_COLUMNS
from depthcall.inputs.tables.text import TableSource, read_table

_logger = logging.getLogger(__name__)


def read_regions(source: TableSource, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` under the names and in the order of `contigs`, with overlapping rows merged.

    Raises
    ------
    InputError
        If there are regions and none lies on any of `contigs`.
    """
    table = read_table(source, INTERVAL_COLUMNS, required=list(INTERVAL_COLUMNS), headerless=True)
    regions = pl.DataFrame([table.text("chrom"), table.integers("start"), table.integers("end")])
    table.require(
        regions["end"] >= regions["start"], "end", "is before the start", "a BED has chrom, start, end."
    )
    if regions.is_empty():
        _logger.warning("%s has no regions.", table.source)
        return regions
    names, known = regions["chrom"].unique(maintain_order=True).to_list(), contigs["chrom"].to_list()
    matched = match_names(names, known)
    if not matched:
        raise InputError(
            f'{table.source}: none of its contigs, such as "{names[0]}", is in the input, '
            f"which has {list_names(known)}.",
            "check that both use the same reference.",
        )
    if unmatched := [name for name in names if name not in matched]:
        _logger.info(
            '%s: %d contigs, such as "%s", are not in the input.', table.source, len(unmatched), unmatched[0]
        )
    if renamed := [pair for pair in matched.items() if pair[0] != pair[1]]:
        _logger.info('%s: contigs are matched by name, such as "%s" to "%s".', table.source, *renamed[0])
    chrom = pl.col("chrom").replace_strict(matched, default=None, return_dtype=pl.Enum(known))
    regions = regions.with_columns(chrom).drop_nulls().filter(pl.col("end") > pl.col("start"))
    reach = pl.col("end").cum_max().shift().over("chrom")
    return (
        regions.sort("chrom", "start")
        .group_by((pl.col("start") > reach).fill_null(True).cum_sum().alias("group"), maintain_order=True)
        .agg(pl.col("chrom").first().cast(pl.String), pl.col("start").min(), pl.col("end").max())
        .drop("group")
    )
