"""The clones in each sample."""

import polars as pl

from depthcall.runs.cells import CellRun


def clone_shares(run: CellRun) -> pl.DataFrame:
    """Return ``sample clone is_normal cells share``, with a row for every pair of sample and clone.

    The share is of the sample's cells that are in a clone. `is_normal` is whether most of the clone's are.
    """
    cells = run.cells.select("clone", "is_normal", sample=pl.col("sample").fill_null(run.info["sample"]))
    members = cells.drop_nulls("clone")
    clones = members.group_by("clone").agg(is_normal=pl.col("is_normal").mean() > 0.5).sort("clone")
    sizes = members.group_by("sample", "clone").agg(cells=pl.len().cast(pl.Int64))
    share = pl.col("cells") / pl.col("cells").sum().over("sample")
    return (
        cells.select(pl.col("sample").unique(maintain_order=True))
        .join(clones, how="cross", maintain_order="left_right")
        .join(sizes, on=["sample", "clone"], how="left", maintain_order="left")
        .with_columns(pl.col("cells").fill_null(0))
        .with_columns(share=share.fill_nan(None))
    )
