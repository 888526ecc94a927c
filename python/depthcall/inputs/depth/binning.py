"""Averages depth for each base over given bins."""

import numpy as np
import polars as pl

from depthcall import _core

# Bases unpacked at once, at four bytes each.
_STEP_BASES = 1 << 22


def mean_depths(track: _core.Track, bins: pl.DataFrame) -> pl.Series:
    """Return the mean depth in each bin. The bins are sorted, and on the track's contigs in its order."""
    sums = []
    own = bins.partition_by("chrom", as_dict=True)
    for contig, (chrom, first, last) in enumerate(track.spans()):
        if (chrom,) not in own:
            continue
        edges = own[chrom,].select("start", "end").to_numpy().ravel().clip(first, last)
        before, total = np.zeros(len(edges)), 0.0
        for start in range(first, last, _STEP_BASES):
            running = track.unpack(contig, start, start + _STEP_BASES).cumsum(dtype=np.float64)
            inside = slice(*np.searchsorted(edges, [start, start + len(running)], side="right"))
            before[inside] = total + running[edges[inside] - start - 1]
            total += running[-1]
        sums.append(before[1::2] - before[::2])
    return pl.Series("depth", np.concatenate(sums)) / (bins["end"] - bins["start"])
