"""Puts calls back on the genome: short unusable stretches are imputed, and the rest are no-calls."""

import numpy as np
import polars as pl

from depthcall.cells.layout import Layout
from depthcall.model.confidence import phred


def on_genome(calls: pl.DataFrame, owners: pl.Series, layout: Layout, max_imputed: int) -> pl.DataFrame:
    """Return the segments of each of `owners`, under that column's name. The rest are no-calls."""
    # Positions are on one axis, with the contigs end to end in the input's order, and then the owners.
    names, edges = layout.runs
    starts, ends = layout.bins["start"].to_numpy(), layout.bins["end"].to_numpy()
    bounds = np.r_[0, np.cumsum(ends[edges[1:] - 1] - starts[edges[:-1]])]
    shifts = bounds[:-1] - starts[edges[:-1]]
    length, bins = bounds[-1], len(layout)

    calls = calls if calls["owner"].is_sorted() else calls.sort("owner", maintain_order=True)
    keys = calls["owner"].cast(pl.Int64).to_numpy() * bins + calls["first"].to_numpy()
    cut = _union(keys, (keys[keys % bins == 0, None] + layout.breaks(max_imputed)).ravel())
    owner, first = np.divmod(cut, bins)
    last = (np.roll(first, -1) - 1) % bins
    origin = owner * length + shifts[edges.searchsorted(layout.index[first], side="right") - 1]
    left, right = origin + starts[layout.index[first]], origin + ends[layout.index[last]]
    cuts = _union(left, right, (np.arange(len(owners))[:, None] * length + bounds).ravel())
    rows, imputed = np.full(len(cuts[1:]), -1), np.zeros(len(cuts[1:]), np.int64)
    places = cuts.searchsorted(left)
    rows[places] = keys.searchsorted(cut, side="right") - 1
    imputed[places] = right - left - (layout.bases[last + 1] - layout.bases[first])

    owner, start = np.divmod(cuts[:-1], length)
    contig = bounds.searchsorted(start, side="right") - 1
    found = calls[pl.Series(rows).cast(pl.UInt32, strict=False)]
    columns = {
        owners.name: owners[owner],
        "chrom": names[contig],
        "start": start - shifts[contig],
        "end": start - shifts[contig] + np.diff(cuts),
        "copy_number": _whole(found["copy_number"]),
        "confidence": phred(found["log_error"].to_numpy()),
        "fractional_copy_number": found["fractional_copy_number"].cast(pl.Float32),
        "imputed_bases": imputed,
    }
    if "filter" in found:
        columns["event_confidence"] = phred(found["log_event_error"].to_numpy())
        columns |= {name: _whole(found[name]) for name in ("copy_number_low", "copy_number_high")}
        columns["filter"] = found["filter"]
    if "b_copy_number" in found:
        a, b = _whole(found["copy_number"] - found["b_copy_number"]), _whole(found["b_copy_number"])
        columns |= {"major_copy_number": a.zip_with(a > b, b), "minor_copy_number": b.zip_with(a > b, a)}
        columns |= {"a_copy_number": a, "b_copy_number": b}
    return pl.DataFrame(columns)


def _whole(copies: pl.Series) -> pl.Series:
    return pl.Series(np.minimum(copies.to_numpy(), 2**31 - 1)).cast(pl.Int32, strict=False)


def _union(*positions: np.typing.NDArray[np.int64]) -> np.typing.NDArray[np.int64]:
    """Return the distinct values in order. They come in long sorted runs, which a stable sort only merges."""
    merged = np.sort(np.concatenate(positions), kind="stable")
    return np.asarray(merged[np.diff(merged, prepend=-1) != 0])
