"""Runs ASCAT on a tumour with its normal."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl

_SCRIPT = """
options(warn = -1)
suppressMessages(library(ASCAT))
setwd(commandArgs(TRUE))
sample <- ascat.loadData("logr.tsv", "baf.tsv", "normal-logr.tsv", "normal-baf.tsv", chrs = 1:22)
fit <- ascat.runAscat(ascat.aspcf(sample, penalty = 70, out.dir = NA, seed = 1), gamma = 1)
stopifnot(length(fit$purity) == 1)
"""


def ascat_command(tumour: Path, normal: Path, sites: Path, folder: Path) -> str:
    """Write ASCAT's inputs in `folder`, with ratios corrected for GC. Return the command that fits them."""
    bins = pl.read_parquet(tumour).with_columns(normal=pl.read_parquet(normal)["count"])
    bins = bins.filter(pl.col("count") > 0, pl.col("normal") > 0, pl.col("gc").is_between(0.2, 0.8))
    ratios = np.log2(bins["count"] / bins["normal"]).to_numpy()
    bins = bins.with_columns(
        logr=ratios - np.polynomial.Polynomial.fit(bins["gc"], ratios, 2)(bins["gc"].to_numpy())
    )
    table = pl.read_parquet(sites).join_asof(
        bins, left_on="pos", right_on="start", by="chrom", check_sortedness=False
    )

    def fraction(prefix: str) -> pl.Expr:
        return pl.col(f"{prefix}alt_count") / pl.sum_horizontal(f"{prefix}ref_count", f"{prefix}alt_count")

    tracks = {
        "logr": pl.col("logr"),
        "baf": fraction(""),
        "normal-logr": pl.lit(0),
        "normal-baf": fraction("normal_"),
    }
    for name, values in tracks.items():
        track = table.select(pl.col("chrom").str.strip_prefix("chr"), "pos", sample=values)
        track.with_row_index("site").write_csv(folder / f"{name}.tsv", separator="\t", null_value="NA")
    (folder / "fit.R").write_text(_SCRIPT)
    return shlex.join(["Rscript", str(folder / "fit.R"), str(folder)])
