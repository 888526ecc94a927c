"""Compares calls with the truth of a simulation."""

import polars as pl


def right_share(calls: pl.DataFrame, truth: pl.DataFrame, *, by: list[str]) -> float:
    """Return the share of the called bases with the true major and minor copy number.

    `by` has the columns to match on.
    """
    pairs = calls.drop_nulls("copy_number").join(truth.rename({"b_copy_number": "b"}), on=by, suffix="_true")
    overlap = (pl.min_horizontal("end", "end_true") - pl.max_horizontal("start", "start_true")).clip(0)
    total, b = pl.col("copy_number_true"), pl.col("b")
    is_right = (pl.col("copy_number") == total) & (
        pl.col("minor_copy_number") == pl.min_horizontal(b, total - b)
    )
    return float(pairs.select(overlap.filter(is_right).sum() / overlap.sum()).item())


def right_ploidies(cells: pl.DataFrame, truth: pl.DataFrame) -> int:
    """Return the number of cells whose ploidy is within 10% of the truth."""
    size = pl.col("end") - pl.col("start")
    true = truth.group_by("cell").agg(true=pl.col("copy_number").dot(size) / size.sum())
    return len(cells.join(true, on="cell").filter((pl.col("ploidy") / pl.col("true") - 1).abs() < 0.1))


def edge_distances(calls: pl.DataFrame, truth: pl.DataFrame) -> pl.Series:
    """Return, for each true change of copy number, the bases to the nearest called one on its contig."""
    pairs = _edges(truth).join(_edges(calls), on="chrom", how="left", suffix="_called")
    distance = (pl.col("start") - pl.col("start_called")).abs().min().alias("distance")
    return pairs.group_by("chrom", "start").agg(distance)["distance"]


def _edges(segments: pl.DataFrame) -> pl.DataFrame:
    return segments.filter(pl.col("copy_number").diff().over("chrom") != 0).select("chrom", "start")
