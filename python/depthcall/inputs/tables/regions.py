"""Regions from a BED, an interval list, a list such as ``chr1:1-500``, or a frame."""

import logging
import re

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.builds import recognise_build
from depthcall.genome.contigs import list_names, mark_baseline, match_contigs, match_names
from depthcall.inputs.tables.layouts import Holds
from depthcall.inputs.tables.sam_header import header_contigs
from depthcall.inputs.tables.text import OpenTable, TableSource, open_table

_logger = logging.getLogger(__name__)


def read_regions(
    source: TableSource, contigs: pl.DataFrame, *, has_true_lengths: bool = False
) -> pl.DataFrame:
    """Return ``chrom start end`` under the names and in the order of `contigs`, with rows that touch merged.

    See `named_regions` for the errors.
    """
    name, regions = named_regions(source, contigs, has_true_lengths=has_true_lengths)
    if regions.is_empty():
        _logger.warning("%s has no regions.", name)
    return merged(regions, joins_neighbours=True).drop("name")


def named_regions(
    source: TableSource, contigs: pl.DataFrame, *, has_true_lengths: bool
) -> tuple[str, pl.DataFrame]:
    """Return the source's name, and its sorted ``chrom start end name`` on `contigs`, 0-based and not empty.

    Raises
    ------
    InputError
        If there are regions and none lies on any of `contigs`, or they are of another build.
    """
    opened = open_table(source, Holds.REGIONS)
    table = opened.read()
    start, end = table.integers("start"), table.integers("end")
    table.require(end >= start, "end", "is before the start", "a BED has chrom, start, end.")
    # No list that counts from 1 has a 0.
    start -= opened.head.layout.origin * bool((start > 0).all())
    has_names = "name" in table.frame and table.frame["name"].dtype in (pl.String, pl.Categorical, pl.Enum)
    names = table.text("name", optional=True) if has_names else pl.lit(None, pl.String)
    regions = pl.DataFrame([table.text("chrom"), start, end]).with_columns(name=names)
    known = contigs["chrom"].cast(pl.String).to_list()
    _refuse_skipped_rows(opened, known)
    if regions.is_empty():
        return table.source, regions
    matched = own_names(table.source, regions["chrom"].unique(maintain_order=True).to_list(), known)
    if (declared := header_contigs(opened.above)) is not None:
        reach = contigs.select("chrom", length=pl.when(has_true_lengths).then("length"), reach=pl.lit(0))
        match_contigs(declared, reach, source=table.source, other_source="the input")
    chrom = pl.col("chrom").replace_strict(matched, default=None, return_dtype=pl.Enum(known))
    regions = regions.with_columns(chrom).drop_nulls("chrom").filter(pl.col("end") > pl.col("start"))
    check_build(table.source, regions, contigs, has_true_lengths=has_true_lengths)
    return table.source, regions.sort("chrom", "start", "end").cast({"chrom": pl.String})


def _refuse_skipped_rows(table: OpenTable, known: list[str]) -> None:
    """A line that starts with one of the input's contigs is no title."""
    firsts = [re.split(r"[\t,;|:]", line)[0].strip('" ') for line in table.above.split("\n")]
    for name in match_names(dict.fromkeys(filter(None, firsts)), known):
        raise InputError(
            f'{table.source}, line {firsts.index(name) + 1}: the row of "{name}" cannot be read.',
            "give its start and end as plain numbers, like those of the other rows.",
        )


def merged(regions: pl.DataFrame, *, joins_neighbours: bool) -> pl.DataFrame:
    """Return sorted ``chrom start end name`` with overlapping rows as one, which has all their names."""
    gap = pl.col("start") - pl.col("end").cum_max().shift().over("chrom")
    names = pl.col("name").drop_nulls().unique(maintain_order=True).str.join(",")
    return (
        regions.group_by(
            (gap >= int(joins_neighbours)).fill_null(True).cum_sum().alias("group"), maintain_order=True
        )
        .agg(pl.col("chrom").first(), pl.col("start").min(), pl.col("end").max(), names)
        .select("chrom", "start", "end", pl.col("name").replace("", None))
    )


def own_names(source: str, names: list[str], known: list[str]) -> dict[str, str]:
    """Return the input's name for each contig of `source` that it has, or raise if it has none."""
    matched = match_names(names, known)
    if not matched:
        raise InputError(
            f'{source}: none of its contigs, such as "{names[0]}", is in the input, '
            f"which has {list_names(known)}.",
            "check that both use the same reference.",
        )
    if unmatched := [name for name in names if name not in matched]:
        _logger.info(
            '%s: %d contigs, such as "%s", are not in the input.', source, len(unmatched), unmatched[0]
        )
    if renamed := [pair for pair in matched.items() if pair[0] != pair[1]]:
        _logger.info('%s: contigs are matched by name, such as "%s" to "%s".', source, *renamed[0])
    return matched


def check_build(source: str, rows: pl.DataFrame, contigs: pl.DataFrame, *, has_true_lengths: bool) -> None:
    """Raise if any of ``chrom start`` lies past the end of its chromosome.

    An end alone may: people write a large number for "to the end". Where the lengths are only as far as the
    data reach, and no known build has them, this warns.
    """
    contigs = mark_baseline(contigs.select(pl.col("chrom").cast(pl.String), "length"))
    last = rows.group_by("chrom").agg(pl.col("start").max()).cast({"chrom": pl.String})
    beyond = contigs.filter("is_baseline").join(last, "chrom", maintain_order="left")
    for chrom, length, _, start in beyond.filter(pl.col("start") >= pl.col("length")).head(1).rows():
        found = f'{source} has base {start + 1:,} of "{chrom}", which ends at {length:,} in the input'
        if has_true_lengths or recognise_build(contigs):
            raise InputError(
                f"{found}, so it is of another build.", "use one made for the input's reference."
            )
        _logger.warning("%s. Check that both are of the same build.", found)
