"""The rule that names a copy number a loss or a gain, relative to the ploidy."""

import polars as pl

from depthcall.genome.sex import normal_copies, sex_chromosomes

CALLS = ("deletion", "loss", "neutral", "gain", "amplification")
LOSSES = CALLS[:2]
GAINS = CALLS[3:]

# Copies from the neutral copy number at which a gain or loss begins. It is over a half, so that at a ploidy
# near 2.5 neither 2 nor 3 is an event.
MARGIN = 0.6


def relative_call(copies: pl.Expr, neutral: pl.Expr, ploidy: pl.Expr) -> pl.Expr:
    """Return one of `CALLS`, or null for a no-call and for a chromosome that the sex lacks.

    `neutral` is the ploidy, scaled to the copies that the sex has of that chromosome.
    """
    return (
        pl.when(copies == 0)
        .then(pl.when(neutral > 0).then(pl.lit("deletion")))
        .when(copies >= 2 * ploidy + MARGIN)
        .then(pl.lit("amplification"))
        .when(copies >= neutral + MARGIN)
        .then(pl.lit("gain"))
        .when(copies <= neutral - MARGIN)
        .then(pl.lit("loss"))
        .when(copies.is_not_null())
        .then(pl.lit("neutral"))
    )


def with_calls(segments: pl.DataFrame, ploidy: pl.Expr, share: pl.Expr) -> pl.DataFrame:
    """Add ``ploidy neutral_copy_number call``. `share` is the sex's copies here over those of an autosome."""
    return segments.with_columns(ploidy=ploidy, neutral_copy_number=ploidy * share).with_columns(
        call=relative_call(pl.col("copy_number"), pl.col("neutral_copy_number"), pl.col("ploidy"))
    )


def weighted_mean(values: pl.Expr) -> pl.Expr:
    """Return the mean over the bases of ``start end`` that have a value."""
    bases = pl.col("end") - pl.col("start")
    return ((values * bases).sum() / bases.filter(values.is_not_null()).sum()).fill_nan(None)


def with_baselines(segments: pl.DataFrame, contigs: pl.DataFrame, *, autosomal: int) -> pl.DataFrame:
    """Replace ``sex`` with ``baseline``: a normal cell's copies over most of that contig.

    Where the sex is unknown and a Y has no copy, none is taken to have been lost.
    """
    bases = pl.col("end") - pl.col("start")
    by_sex = pl.concat(
        normal_copies(contigs, sex, autosomal=autosomal)
        .group_by("chrom")
        .agg(baseline=pl.col("copies").get(bases.arg_max()), sex=pl.lit(sex, pl.String))
        for sex in ("female", "male", None)
    )
    is_doubtful = pl.col("sex").is_null() & pl.col("chrom").eq_missing(sex_chromosomes(contigs)[1])
    half = pl.when(pl.col("copy_number") > 0).then(max(1, autosomal // 2)).otherwise(0)
    return (
        segments.drop("baseline", strict=False)
        .join(by_sex, on=["chrom", "sex"], how="left", nulls_equal=True, maintain_order="left")
        .with_columns(baseline=pl.when(is_doubtful).then(half).otherwise("baseline").cast(pl.Int32))
        .drop("sex")
    )
