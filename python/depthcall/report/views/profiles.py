"""Profiles: the calls along the genome, over dots of the corrected counts or depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.batches import map_batches
from depthcall.cells.layout import Layout
from depthcall.cells.profiles import counts_and_expected
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.wording import counted

DOTS = 4000
"""More dots than this across a picture only blur the levels."""

MAX_DRAWN_CLONES = 50
"""Only this many, the largest, get a profile. More would make a page or a figure too tall to open."""

# With this many reads, a dot at two copies has a spread of a fifth of a copy.
_DOT_READS, _FEWEST_DOTS = 100, 200


@dataclass(frozen=True, eq=False)
class Profile:
    """`calls` is ``left right copy_number shade``, in order. The dots' `y` is on the scale of copy number."""

    title: str
    calls: pl.DataFrame
    x: Floats
    y: Floats

    @classmethod
    def of(cls, title: str, segments: pl.DataFrame, axis: GenomeAxis, x: Floats, y: Floats) -> "Profile":
        baseline = pl.col("baseline") if "baseline" in segments else pl.lit(2)
        called = axis.place(segments.drop_nulls("copy_number")).sort("left")
        calls = called.select("left", "right", "copy_number", shade=palette.shade(baseline))
        return cls(title, calls, x[np.isfinite(y)], y[np.isfinite(y)])

    def dots(self) -> pl.DataFrame:
        """Return ``x y copy_number shade`` of the dots that lie in a call."""
        dots = pl.DataFrame({"x": self.x, "y": self.y}, {"x": pl.Float64, "y": pl.Float64})
        calls = self.calls.cast({"left": pl.Float64})
        return dots.join_asof(calls, left_on="x", right_on="left").filter(pl.col("x") < pl.col("right"))

    def ceiling(self) -> float:
        """Return the top of the scale, which neither one amplicon nor a stray dot may raise."""
        heights = self.dots().select(pl.min_horizontal("y", pl.col("copy_number") + 2)).to_series()
        return max(round(heights.quantile(0.995) or 0), 2) + 1.5


def bulk_profile(run: BulkRun, axis: GenomeAxis, dots: int = DOTS) -> Profile:
    """Return the sample's profile. No dot spans an edge, so a short event keeps a dot of its own."""
    bins = axis.place(run.depth.drop_nulls("fractional_copy_number"))
    left, right = bins["left"].to_numpy(), bins["right"].to_numpy()
    events = axis.place(run.events)
    window = axis.windows((left + right) / 2, dots, np.hstack([events["left"], events["right"]]))
    x, y = (
        np.bincount(window, (right - left) * values) / np.bincount(window, right - left)
        for values in ((left + right) / 2, bins["fractional_copy_number"].to_numpy())
    )
    return Profile.of(run.info["sample"], run.segments, axis, x, y)


def cell_profile(run: CellRun, axis: GenomeAxis, cell: int) -> Profile:
    """Return the profile of the cell in that row of ``run.cells``."""
    x, y = cell_dots(run, axis, [cell])
    segments = run.segments.filter(pl.col("cell") == run.cells["cell"][cell])
    return Profile.of(run.cells["cell"][cell], segments, axis, x, y[0].astype(np.float64))


def clone_profiles(run: CellRun, axis: GenomeAxis, x: Floats, y: Matrix) -> list[Profile]:
    """Return each clone's profile. `x` and `y` are the `cell_dots` of all cells."""
    profiles = []
    drawn = run.clones.filter(pl.col("clone") <= MAX_DRAWN_CLONES)
    for (clone, size), segments in drawn.group_by("clone", "cells", maintain_order=True):
        members = run.cells["clone"].eq_missing(clone).to_numpy()
        reads = run.cells["reads"].to_numpy()[members, None]
        mean = (y[members] * reads).sum(axis=0) / max(reads.sum(), 1)
        profiles.append(Profile.of(f"Clone {clone} · {counted(size, 'cell')}", segments, axis, x, mean))
    return profiles


def cell_dots(
    run: CellRun, axis: GenomeAxis, cells: Sequence[int], most: int = DOTS
) -> tuple[Floats, Matrix]:
    """Return the dots' places, and cells × dots of corrected counts, which are NaN for an uncalled cell."""
    layout, chosen = Layout.of(run.bins), np.asarray(cells, np.int64)
    bins = axis.place(run.bins.select("chrom", "start", "end")[layout.index].with_row_index("slot"))
    ploidies = run.cells["ploidy"].to_numpy()[chosen]
    called = np.flatnonzero(np.isfinite(ploidies))
    if bins.is_empty() or not len(called):
        return np.zeros(0), np.zeros((len(chosen), 0), np.float32)

    reads_in_view = np.median(run.cells["reads"].to_numpy()[chosen[called]]) * len(bins) / len(layout)
    centres = (bins["left"] + bins["right"]).to_numpy() / 2
    window = axis.windows(centres, min(most, max(int(reads_in_view / _DOT_READS), _FEWEST_DOTS)))
    x = np.bincount(window, centres) / np.bincount(window)
    # Bins out of view go to one more window, which is dropped.
    window_of = np.full(len(layout), len(x))
    window_of[bins["slot"]] = window
    firsts = np.flatnonzero(np.diff(window_of, prepend=-1))

    def total(values: Floats) -> Floats:
        totals = np.bincount(window_of[firsts], np.add.reduceat(values, firsts))
        return np.asarray(totals[: len(x)], np.float64)

    y = np.full((len(chosen), len(x)), np.nan, np.float32)

    def work(batch: Ints) -> None:
        for row, counts, expected in zip(
            batch, *counts_and_expected(run, layout, chosen[batch]), strict=True
        ):
            y[row] = ploidies[row] * total(counts) / total(expected)

    list(map_batches(work, called, bins=len(layout), description="Drawing cells"))
    return x, y
