"""The page's tables, as table.js takes them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from depthcall.report.views.axis import GenomeAxis

Titles = Mapping[str, tuple[str, int | None]]
"""The title and the decimals of each column. Text has no decimals."""

PLACE: Titles = {
    "chrom": ("Contig", None),
    "first": ("First base", 0),
    "end": ("Last base", 0),
}
"""Counted from 1, as in a genome browser."""

# Distinct values up to which a user's column is filtered with a menu.
_MOST_CHOICES = 20
# Genes that a row lists. An event's tooltip has the others.
_MOST_GENES = 5


def table(
    frame: pl.DataFrame,
    titles: Titles,
    *,
    choices: Collection[str] = (),
    facts: Collection[str] = (),
    shortcut: tuple[str, pl.Expr] | None = None,
) -> dict[str, Any]:
    """Return those columns of `titles` that have a value.

    Parameters
    ----------
    choices
        Columns of few values, which a filter matches only as a whole.
    facts
        Columns that a heading tells of a selected row.
    shortcut
        The label of a checkbox, and the rows that it keeps.
    """
    columns: list[dict[str, Any]] = []
    for name, (title, decimals) in titles.items():
        if name not in frame or (columns and frame[name].null_count() == len(frame)):
            continue
        values = frame[name].cast(pl.String) if decimals is None else frame[name]
        if values.dtype.is_float():
            rounded = pl.col(name).cast(pl.Float64).round(decimals or 0)
            values = frame.select(pl.when(rounded.is_finite()).then(rounded)).to_series()
        column = {"title": title, "decimals": decimals, "values": values.to_list()}
        columns.append(column | {"is_choice": name in choices or name == "chrom", "is_fact": name in facts})
    if shortcut is None:
        return {"columns": columns}
    is_kept = frame.select(shortcut[1].fill_null(False)).to_series()
    return {"columns": columns, "shortcut": {"label": shortcut[0], "values": is_kept.to_list()}}


def placed_table(frame: pl.DataFrame, axis: GenomeAxis, titles: Titles, **options: Any) -> dict[str, Any]:
    """Return the `table` of those ``chrom start end`` that are in view, with their ``ranges`` on the axis.

    `titles` may name their ``first`` base and their ``length``.
    """
    placed = axis.place(frame).with_columns(first=pl.col("start") + 1, length=pl.col("end") - pl.col("start"))
    return table(placed, titles, **options) | {"ranges": placed.select("left", "right").rows()}


def user_columns(frame: pl.DataFrame, names: Sequence[str]) -> tuple[Titles, list[str]]:
    """Return the titles of a user's own columns, and those among them that are choices."""

    def decimals(values: pl.Series) -> int | None:
        if not values.dtype.is_float():
            return 0 if values.dtype.is_integer() else None
        kept = values.filter(values.is_finite()).cast(pl.Float64).round_sig_figs(4)
        return next((count for count in range(9) if (kept.round(count) == kept).all()), 9)

    titles = {name: (name, decimals(frame[name])) for name in names}
    return titles, [name for name in names if frame[name].n_unique() <= _MOST_CHOICES]


def listed_genes(genes: pl.Expr) -> pl.Expr:
    """Return the first few of a list of genes as text, with the number of the others."""
    more = pl.when(genes.list.len() > _MOST_GENES).then(
        pl.format(", and {} more", genes.list.len() - _MOST_GENES)
    )
    return (genes.list.head(_MOST_GENES).list.join(", ") + more.otherwise(pl.lit(""))).replace("", None)
