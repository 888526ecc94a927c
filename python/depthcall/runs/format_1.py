"""Brings a run of format 1, as depthcall 0.1.0 wrote it, to today's format.

Everything here describes that release, so it must not follow changes to the callers.
"""

from typing import Any

import numpy as np
import polars as pl

from depthcall.runs.curves import basis_table

_PUBLISHED_GC_CENTRE = 0.45
# The spline's knots, in standard deviations of GC.
_KNOTS = (-1.0, 1.0, 2.0, 3.0)
# Share of the bins, at each extreme of GC, beyond which the spline is flat.
_TAIL = 0.001
# The standard deviation of GC below which it counts as constant.
_LEAST_SPREAD = 1e-4
# Bases over which regional GC is averaged.
_REGION = 1_000_000
# Bins, evenly spaced, over which the median size is taken.
_MEDIAN_BINS = 10_000


def upgrade(kind: str, info: dict[str, Any], tables: dict[str, Any]) -> None:
    """Add to `info` and `tables` what follows from them. Whatever was never measured is left to be null."""
    if kind == "bulk":
        # Only the sex chromosomes have fewer copies than the rest.
        info["fitted"]["baseline"] = tables["segments"]["baseline"].max()
        return
    info["fitted"]["baseline"] = 1 if info["options"]["ploidy"] == 1 else 2
    tables["basis"] = _basis(tables["bins"], as_published=info["options"]["as_published"])
    if len(info["inputs"]) <= 1:
        tables["cells"] = tables["cells"].with_columns(sample=pl.lit(info["sample"], pl.String))


def _basis(bins: pl.DataFrame, *, as_published: bool) -> pl.DataFrame:
    usable = bins.with_row_index().filter("is_usable").sort("chrom", maintain_order=True)
    gc, mappability, bias = (usable[name].to_numpy() for name in ("gc", "mappability", "bias"))
    sizes = (usable["end"] - usable["start"]).to_numpy()
    sampled = min(len(sizes), _MEDIAN_BINS)
    bin_size = np.median(sizes[np.arange(sampled) * len(sizes) // sampled])
    if as_published:
        terms = [gc - _PUBLISHED_GC_CENTRE, (gc - _PUBLISHED_GC_CENTRE) ** 2]
    else:
        spread = gc.std() if gc.std() > _LEAST_SPREAD else np.inf
        z = (np.clip(gc, *np.quantile(gc, [_TAIL, 1 - _TAIL])) - gc.mean()) / spread
        bends = [np.maximum(z - knot if knot > 0 else knot - z, 0) ** 2 for knot in _KNOTS]
        regional = usable["gc"].rolling_mean(int(_REGION / bin_size) | 1, min_samples=1, center=True)
        terms = [z, z * z, *bends, (regional.to_numpy() - gc) / spread, np.log(mappability)]
    rows, exposure = usable["index"].cast(pl.Int64).to_numpy(), sizes / bin_size * mappability * bias
    return basis_table(len(bins), rows, exposure.astype(np.float32), np.array(terms, np.float32))
