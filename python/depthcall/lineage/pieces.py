"""Cuts several profiles at all of their breakpoints, so that they can be compared piece by piece."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.genes.overlaps import Axis, Overlaps
from depthcall.runs.changes import is_passing

STATES = ("copy_number", "minor_copy_number")
# Bins by which two profiles may differ on where one breakpoint lies.
SLACK_BINS = 3


@dataclass(frozen=True, eq=False)
class Pieces:
    """`places` is ``chrom start end``. `states` is profiles × pieces × `STATES`, and NaN where unknown."""

    places: pl.DataFrame
    states: NDArray[np.float64]

    @classmethod
    def of(cls, profiles: list[pl.DataFrame], *, slack: float) -> "Pieces":
        """Take each profile's segments. A segment that fails a filter counts as unknown.

        Two profiles seldom put one breakpoint in just the same place. So a piece of up to `slack` bases is
        left out, unless some profile has it as a whole segment.
        """
        segments = pl.concat(profile.select("chrom", "start", "end") for profile in profiles)
        edges = pl.concat(segments.select("chrom", start=edge) for edge in ("start", "end")).unique()
        in_order = pl.col("chrom").cast(pl.Enum(segments["chrom"].unique(maintain_order=True)))
        places = (
            edges.sort(in_order, "start")
            .with_columns(end=pl.col("start").shift(-1).over("chrom"))
            .drop_nulls()
            .join(
                segments.unique().with_columns(is_whole=True), segments.columns, "left", maintain_order="left"
            )
            .filter(pl.col("is_whole").is_not_null() | (pl.col("end") - pl.col("start") > slack))
            .drop("is_whole")
        )
        axis = Axis(segments)
        placed, states = axis.place(places), np.full((len(profiles), len(places), len(STATES)), np.nan)
        for row, profile in zip(states, profiles, strict=True):
            trusted = profile.filter(is_passing())
            overlaps = Overlaps.of(placed, axis.place(trusted))
            row[overlaps.region] = trusted.select(STATES).cast(pl.Float64).to_numpy()[overlaps.segment]
        return cls(places, states)

    @property
    def bases(self) -> NDArray[np.int64]:
        return (self.places["end"] - self.places["start"]).to_numpy()

    def changes(self, before: NDArray[np.float64], after: NDArray[np.float64]) -> pl.DataFrame:
        """Return the stretches where two rows of states differ, which run on across unknown pieces.

        The columns are ``chrom start end``, `STATES`, each again with the prefix ``parent_``, and ``change``.
        """
        names = [*STATES, *(f"parent_{name}" for name in STATES)]
        states = pl.DataFrame(np.hstack([after, before]), names, orient="row").fill_nan(None).cast(pl.Int32)
        copies, minor, parent, parent_minor = map(pl.col, names)
        change = (
            pl.when(copies > parent)
            .then(pl.lit("gain"))
            .when(copies < parent)
            .then(pl.when(copies == 0).then(pl.lit("deletion")).otherwise(pl.lit("loss")))
            .when(minor != parent_minor)
            .then(pl.when(minor == 0).then(pl.lit("loh")).otherwise(pl.lit("allelic")))
        )
        return (
            self.places.hstack(states)
            .filter(copies.is_not_null(), parent.is_not_null())
            .group_by(pl.struct("chrom", *names).rle_id().alias("stretch"), maintain_order=True)
            .agg(pl.col("chrom", "start").first(), pl.col("end").last(), pl.col(names).first())
            .select(pl.exclude("stretch"), change=change)
            .drop_nulls("change")
        )
