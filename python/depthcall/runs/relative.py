"""The segments of cells and clones, each relative to its own ploidy and sex."""

import polars as pl

from depthcall.genes.calls import weighted_mean, with_baselines, with_calls

# A cell within this share of its clone's ploidy takes that ploidy. Otherwise, near a threshold of the rule,
# one copy number would be a loss in half of a clone's cells and neutral in the rest.
_ALIKE = 0.1


def relative_to_ploidy(
    segments: pl.DataFrame,
    owner: str,
    cells: pl.DataFrame,
    clones: pl.DataFrame,
    contigs: pl.DataFrame,
    *,
    autosomal: int,
) -> pl.DataFrame:
    """Add ``baseline ploidy neutral_copy_number call`` to the segments of each ``cell`` or ``clone``.

    One cell may have lost a sex chromosome. So its sex is that of most of its clone, or else of its sample.
    """
    commonest = pl.col("sex").drop_nulls().mode().max()
    of_clone = pl.when(pl.col("clone").is_not_null()).then(commonest.over("clone"))
    sexed = cells.select("cell", "clone", "ploidy", sex=pl.coalesce(of_clone, commonest.over("sample")))
    if owner == "cell":
        pooled = clones.group_by("clone").agg(of_clone=weighted_mean(pl.col("copy_number")))
        is_alike = (pl.col("ploidy") / pl.col("of_clone") - 1).abs() < _ALIKE
        owners = sexed.join(pooled, on="clone", how="left").select(
            "cell", "sex", ploidy=pl.when(is_alike).then("of_clone").otherwise("ploidy")
        )
        ploidy = pl.col("ploidy")
    else:
        owners, ploidy = (
            sexed.group_by("clone").agg(commonest),
            weighted_mean(pl.col("copy_number")).over(owner),
        )
    segments = segments.join(owners, on=owner, how="left", maintain_order="left")
    return with_calls(
        with_baselines(segments, contigs, autosomal=autosomal), ploidy, pl.col("baseline") / autosomal
    )
