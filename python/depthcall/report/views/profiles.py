"""Profiles: the calls along the genome, over dots of the corrected counts or depth."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.genome.axis import Floats
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.calls import in_rows, placed_calls
from depthcall.report.views.dots import CellDots
from depthcall.runs.cells import CellRun
from depthcall.runs.wording import counted

MAX_DRAWN_CLONES = 50
"""Only this many, the largest, get a profile. More would make a page or a figure too tall to open."""

# The share of one contig's picture from which an amplicon raises the scale, so that its structure shows.
_AMPLICON_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Profile:
    """`calls` are as from `placed_calls`. The dots' `y` is the copy number, or else the log2 ratio."""

    title: str
    calls: pl.DataFrame
    x: Floats
    y: Floats
    is_log2: bool = False

    @property
    def level(self) -> pl.Expr:
        """The height at which each call is drawn. A subclonal one is at its measured level."""
        if self.is_log2:
            return pl.col("log2_ratio")
        return pl.coalesce(pl.when("is_subclonal").then("fractional_copy_number"), "copy_number")

    def dots(self) -> pl.DataFrame:
        """Return ``x y`` and the columns of its call, for each dot that lies in one."""
        dots = pl.DataFrame({"x": self.x, "y": self.y}, {"x": pl.Float64, "y": pl.Float64})
        calls = self.calls.cast({"left": pl.Float64})
        joined = dots.filter(pl.col("y").is_not_nan()).join_asof(calls, left_on="x", right_on="left")
        return joined.filter(pl.col("x") < pl.col("right"))

    def limits(self, axis: GenomeAxis) -> tuple[float, float]:
        """Return the bottom and top of the scale, which no stray dot or filtered call may stretch."""
        dots, y = self.dots().filter(~pl.col("is_filtered")), pl.col("y")
        if self.is_log2:
            reach = float(
                np.clip(1.4 * (dots.select(y.abs().clip(0, 4).quantile(0.99)).item() or 0), 0.05, 4)
            )
            return -reach, reach
        highest = round(
            dots.select(pl.min_horizontal(y, pl.col("copy_number") + 2).quantile(0.995)).item() or 0
        )
        if len(axis.spans) == 1:
            is_wide = pl.col("right") - pl.col("left") > _AMPLICON_SHARE * axis.length
            wide = self.calls.filter(is_wide, ~pl.col("is_filtered"))
            highest = wide["copy_number"].to_numpy().max(initial=highest)
        top = float(max(max(highest, 2) + 1.5, 1.15 * highest))
        return -max(0.4, 0.03 * top), top


def cell_profiles(run: CellRun, axis: GenomeAxis, cells: list[int]) -> list[Profile]:
    """Return the profiles of the cells in those rows of ``run.cells``."""
    names = run.cells["cell"].gather(cells)
    calls = placed_calls(in_rows(run.relative_segments(), names), axis)
    profiles = []
    for row, cell in enumerate(cells):
        dots, facts = CellDots.of(run, axis, [cell]), run.cells.row(cell, named=True)
        parts = [
            facts["cell"],
            facts["clone"] and f"clone {facts['clone']}",
            facts["ploidy"] and f"ploidy {facts['ploidy']:.2f}",
            f"{facts['reads']:,} reads",
            facts["noisy_reason"] and f"flagged: {facts['noisy_reason']}",
        ]
        profiles.append(Profile(" · ".join(filter(None, parts)), calls.filter(row=row), dots.x, dots.y[0]))
    return profiles


def drawn_clones(run: CellRun) -> list[int]:
    """Return the numbers of the clones that get a profile."""
    return run.clones["clone"].unique().sort().head(MAX_DRAWN_CLONES).to_list()


def clone_profiles(run: CellRun, axis: GenomeAxis, dots: CellDots) -> list[Profile]:
    """Return the profile of each clone that has `dots`."""
    clones = pl.Series("clone", list(dots.clones), run.clones["clone"].dtype)
    calls = placed_calls(in_rows(run.relative_segments(by="clones"), clones), axis)
    profiles = []
    for row, (clone, (x, y)) in enumerate(dots.clones.items()):
        title = f"Clone {clone} · {counted(len(run.cells.filter(clone=clone)), 'cell')}"
        profiles.append(Profile(title, calls.filter(row=row), x, y))
    return profiles
