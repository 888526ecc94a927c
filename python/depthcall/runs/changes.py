"""How segments differ from their baseline, and in how much of the genome."""

from typing import NamedTuple

import polars as pl

from depthcall.model.filters import PASS

ADVISED_CONFIDENCE = 20
"""The event confidence that the manual advises filtering on."""


class Shares(NamedTuple):
    """Shares of the called bases, without those that a filter distrusts.

    Attributes
    ----------
    altered
        Gained or lost against the baseline, in all tumour cells or in a subclone.
    loh
        With one haplotype left, among the bases that had two and whose alleles are known. None if none are.
    """

    altered: float
    loh: float | None


def is_loh() -> pl.Expr:
    """Whether a segment has lost one haplotype of two, and kept the other. Null without alleles."""
    minor = pl.col("minor_copy_number")
    return pl.when(minor.is_not_null()).then(
        (minor == 0) & (pl.col("baseline") > 1) & (pl.col("copy_number") > 0)
    )


def change() -> pl.Expr:
    """Return a bulk segment's ``change``: ``loss``, ``gain``, ``loh``, ``neutral`` or ``no_call``."""
    copies, baseline = pl.col("copy_number"), pl.col("baseline")
    is_only_subclonal = (copies == baseline) & pl.col("is_subclonal") & ~is_loh().fill_null(False)
    level = pl.when(is_only_subclonal).then("fractional_copy_number").otherwise(copies)
    return (
        pl.when(copies.is_null())
        .then(pl.lit("no_call"))
        .when(level < baseline)
        .then(pl.lit("loss"))
        .when(level > baseline)
        .then(pl.lit("gain"))
        .when(is_loh())
        .then(pl.lit("loh"))
        .otherwise(pl.lit("neutral"))
        .alias("change")
    )


def is_passing() -> pl.Expr:
    """Whether no filter distrusts a segment. A run of format 1 had no filters."""
    return pl.col("filter").fill_null(PASS) == PASS


def genome_shares(segments: pl.DataFrame) -> Shares:
    """Return the shares of a bulk run's `segments`. A female's Y is no part of her genome."""
    length = pl.col("end") - pl.col("start")
    trusted = segments.filter(pl.col("copy_number").is_not_null(), pl.col("baseline") > 0, is_passing())
    called, altered, typed, lost = trusted.select(
        called=length.sum(),
        altered=length.filter(change().is_in(["loss", "gain"])).sum(),
        typed=length.filter(is_loh().is_not_null(), pl.col("baseline") > 1).sum(),
        lost=length.filter(is_loh()).sum(),
    ).row(0)
    return Shares(altered / max(called, 1), lost / typed if typed else None)
