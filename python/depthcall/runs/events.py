"""Events as people count them, from the segments of a bulk sample."""

import polars as pl

# What two segments share if they are one event.
_STATE = ("chrom", "copy_number", "minor_copy_number", "baseline", "is_subclonal", "filter")


def bulk_events(segments: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each event, with the columns of `segments`.

    An event differs from the baseline in its copy number, in a subclone or in its alleles. It runs across a
    no-call that is shorter than the mean of the two segments beside it, and has its longest segment's values.
    """
    baseline, length = pl.col("baseline"), pl.col("end") - pl.col("start")
    is_event = (
        (pl.col("copy_number") != baseline)
        | pl.col("is_subclonal")
        | (pl.col("minor_copy_number") != baseline // 2).fill_null(False)
    )
    gap = pl.col("start") - pl.col("end").shift()
    is_same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in _STATE)
    # Neighbouring subclones may round alike, and still be two.
    is_level = ~pl.col("is_subclonal") | (pl.col("fractional_copy_number").diff() == 0)
    is_continued = is_same & is_level & (gap > 0) & (2 * gap < length + length.shift())
    starts, ends = pl.col("^start(_low|_high)?$"), pl.col("^end(_low|_high)?$")
    return (
        segments.drop_nulls("copy_number")
        .with_columns(_event=(~is_continued.fill_null(False)).cum_sum(), _length=length)
        .filter(is_event, baseline.is_not_null())
        .with_columns(starts.first().over("_event"), ends.last().over("_event"))
        .with_columns(pl.col("^targets$").sum().over("_event"))
        .sort("_event", "_length")
        .unique("_event", keep="last", maintain_order=True)
        .drop("_event", "_length")
    )
