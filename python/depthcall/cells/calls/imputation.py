"""Puts calls back on the genome: short unusable stretches are imputed, and the rest are no-calls."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from depthcall.cells.arrays import Ints
from depthcall.cells.calls.integers import Call
from depthcall.cells.layout import Layout, contig_runs
from depthcall.model.confidence import phred


class Imputer:
    """Makes segment tables. Positions are on one axis, with the contigs end to end in the input's order."""

    def __init__(self, layout: Layout, max_imputed: int) -> None:
        self._names, edges = contig_runs(layout.bins)
        starts, ends = layout.bins["start"].to_numpy(), layout.bins["end"].to_numpy()
        self._bounds = np.r_[0, np.cumsum(ends[edges[1:] - 1] - starts[edges[:-1]])]
        self._shifts = self._bounds[:-1] - starts[edges[:-1]]
        shift = np.repeat(self._shifts, np.diff(edges))
        self._starts, self._ends = (starts + shift)[layout.index], (ends + shift)[layout.index]
        self._bases = layout.bases
        self._breaks = layout.breaks(max_imputed)

    def table(self, owners: pl.Series, calls: Sequence[Call | None]) -> pl.DataFrame:
        """Return the segments of each of `owners`, under that column's name. None is all no-calls."""
        rows = [self._rows(call) for call in calls or [None]]
        start, end, copies, confidence, fractional, imputed = map(np.concatenate, zip(*rows, strict=True))
        contig = self._bounds.searchsorted(start, side="right") - 1
        table = pl.DataFrame(
            {
                "chrom": self._names.gather(contig),
                "start": start - self._shifts[contig],
                "end": end - self._shifts[contig],
                "copy_number": pl.Series(copies, nan_to_null=True).clip(upper_bound=2**31 - 1).cast(pl.Int32),
                "confidence": confidence.astype(np.uint8),
                "fractional_copy_number": pl.Series(fractional, nan_to_null=True).cast(pl.Float32),
                "imputed_bases": imputed.astype(np.int64),
            }
        )
        owner = np.repeat(np.arange(len(calls)), [len(own[0]) for own in rows[: len(calls)]])
        return table.head(len(owner)).insert_column(0, owners.gather(owner))

    def _rows(self, call: Call | None) -> tuple[np.ndarray, ...]:
        edges: Ints = np.union1d(call.profile.edges, self._breaks) if call else np.zeros(1, np.int64)
        starts, ends = self._starts[edges[:-1]], self._ends[edges[1:] - 1]
        cuts = np.unique(np.concatenate([starts, ends, self._bounds]))
        values = np.tile([[np.nan], [0], [np.nan], [0]], len(cuts) - 1)
        if call:
            segment = call.profile.edges.searchsorted(edges[:-1], side="right") - 1
            values[:, cuts.searchsorted(starts)] = (
                call.profile.copies[segment],
                phred(call.log_errors_at(edges[:-1])),
                call.fractional[segment],
                ends - starts - np.diff(self._bases[edges]),
            )
        return cuts[:-1], cuts[1:], *values
