"""Times ASCAT on a tumour with its normal."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

_SCRIPT = """
suppressMessages(library(ASCAT))
seconds <- system.time(capture.output({
  sample <- ascat.loadData("logr.tsv", "baf.tsv", "normal-logr.tsv", "normal-baf.tsv", chrs = 1:22)
  fit <- ascat.runAscat(ascat.aspcf(sample, penalty = 70, out.dir = NA, seed = 1), gamma = 1)
}))[["elapsed"]]
cat(fit$purity, fit$ploidy, seconds)
"""


def ascat_seconds(tumour: Path, normal: Path, sites: Path) -> float:
    """Time loading, segmenting and fitting, once R has started and the ratios are corrected for GC."""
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
    with tempfile.TemporaryDirectory() as scratch:
        for name, values in tracks.items():
            track = table.select(pl.col("chrom").str.strip_prefix("chr"), "pos", sample=values)
            track.with_row_index("site").write_csv(
                Path(scratch, f"{name}.tsv"), separator="\t", null_value="NA"
            )
        printed = subprocess.check_output(["Rscript", "-e", _SCRIPT], cwd=scratch, text=True)
    # A fit that failed prints no purity, and so does not unpack.
    _purity, _ploidy, seconds = printed.split()
    return float(seconds)
