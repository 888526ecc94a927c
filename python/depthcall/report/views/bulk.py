"""A bulk sample's depth and alleles along the genome, under the solution that was used or another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from depthcall.genes.calls import relative_call
from depthcall.genome.axis import Floats, weighted_median
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.calls import placed_calls
from depthcall.report.views.dots import DOTS, mean_dots
from depthcall.report.views.profiles import Profile
from depthcall.runs.bulk import BulkRun

LOG2_DOTS = 1200
"""Dots across a picture of log2 ratios. They are fewer, since the steps at a low fraction are small."""

# Below this tumour fraction, one copy moves the depth by under 10%, and the dots' noise spans several.
_LOW_FRACTION = 0.2
# The least ratio that is drawn, so that a stretch with no reads has a log2.
_LEAST_RATIO = 2.0**-8
# What a segment has only under the solution that was used.
_FITTED_COLUMNS = (
    *("confidence", "event_confidence", "copy_number_low", "copy_number_high", "subclonal_fraction"),
    *("major_copy_number", "minor_copy_number", "is_subclonal"),
)


@dataclass(frozen=True)
class Fit:
    """A solution. Its depth is ``spacing × copies + zero`` where the normal cells have two copies."""

    ploidy: float
    purity: float
    depth_per_copy: float

    @classmethod
    def used(cls, run: BulkRun) -> Self:
        """Where the purity is undetermined, the scale is that of 1."""
        fitted = run.info["fitted"]
        return cls(fitted["ploidy"], fitted["purity"] or 1, fitted["depth_per_copy"])

    @classmethod
    def listed(cls, run: BulkRun) -> tuple[list[Self], int]:
        """Return the fit of each row of ``run.solutions``, and the row that was used."""
        rows = run.solutions.select("ploidy", pl.col("purity").fill_null(1), "depth_per_copy").rows()
        fits, used = [cls(*row) for row in rows], cls.used(run)
        distances = [abs(fit.ploidy / used.ploidy - 1) + abs(fit.purity - used.purity) for fit in fits]
        row = int(np.argmin(distances)) if fits else 0
        fits[row : row + 1] = [used]
        return fits, row

    @property
    def spacing(self) -> float:
        return self.depth_per_copy * self.purity

    @property
    def zero(self) -> float:
        return 2 * self.depth_per_copy * (1 - self.purity)

    def depth(self, copies: Floats) -> Floats:
        return self.spacing * copies + self.zero

    def copies(self, depth: Floats) -> Floats:
        return (depth - self.zero) / self.spacing

    def rescaled(self, copies: pl.Expr, other: "Fit") -> pl.Expr:
        """Return on this scale what is `copies` on the `other`. It reads the column ``baseline``."""
        return (
            copies * other.spacing + pl.col("baseline").fill_null(0) / 2 * (other.zero - self.zero)
        ) / self.spacing


@dataclass(frozen=True, eq=False)
class BulkView:
    """`calls` are as from `placed_calls`, and `dots` is ``x copies ratio``."""

    title: str
    fit: Fit
    calls: pl.DataFrame
    dots: pl.DataFrame

    @classmethod
    def of(cls, run: BulkRun, axis: GenomeAxis, dots: int = DOTS) -> Self:
        """No dot spans a breakpoint, so a short event keeps a dot of its own."""
        depth = run.depth.drop_nulls("fractional_copy_number")
        bins = axis.place(depth.with_columns(ratio=_ratios(depth))).sort("left")
        calls, fit = placed_calls(run.relative_segments(), axis), Fit.used(run)
        # A man's X at -1 would flatten the steps of a low fraction, so ratios are to the baseline's depth.
        baselines = calls.select("baseline", since="left")
        middle, baseline = (pl.col("left") + pl.col("right")) // 2, pl.col("baseline")
        usual = run.info["fitted"]["baseline"] or run.segments["baseline"].max()
        bins = (
            bins.with_columns(since=middle)
            .sort("since")
            .join_asof(baselines, on="since")
            .select(
                "left",
                "right",
                ratio=pl.col("ratio") * pl.when(baseline > 0).then(usual / baseline).otherwise(1),
                copies="fractional_copy_number",
            )
        )
        calls = _with_expected_fraction(_with_log2_ratio(calls, bins), fit)
        cuts = np.hstack([calls["left"], calls["right"]])
        return cls(_title(run), fit, calls, mean_dots(bins, axis, dots, cuts))

    def profile(self, *, is_log2: bool = False) -> Profile:
        y = self.dots["ratio"].clip(_LEAST_RATIO).log(2) if is_log2 else self.dots["copies"]
        return Profile(self.title, self.calls, self.dots["x"].to_numpy(), y.to_numpy(), is_log2)

    def under(self, fit: Fit) -> Self:
        """Return the same segments under another solution, each at the nearest whole copy numbers."""
        if fit == self.fit:
            return self
        copies, baseline = pl.col("copy_number"), pl.col("baseline")
        measured = fit.rescaled(pl.col("fractional_copy_number"), self.fit)
        reads = fit.purity * copies + (1 - fit.purity) * baseline
        minor = ((pl.col("allele_fraction") * reads - (1 - fit.purity)) / fit.purity).fill_nan(0)
        neutral = fit.ploidy * baseline / pl.col("baseline").max()
        calls = (
            self.calls.with_columns(
                pl.lit(None, self.calls[name].dtype).alias(name) for name in _FITTED_COLUMNS
            )
            .with_columns(
                fractional_copy_number=measured, copy_number=measured.round().clip(0).cast(pl.Int32)
            )
            .with_columns(minor_copy_number=minor.round().clip(0, copies // 2).cast(pl.Int32))
            .with_columns(
                major_copy_number=copies - pl.col("minor_copy_number"),
                call=relative_call(copies, neutral, pl.lit(fit.ploidy)),
                is_subclonal=False,
            )
        )
        starts = self.calls.select("baseline", x=pl.col("left").cast(pl.Float64))
        dots = self.dots.join_asof(starts, on="x")
        dots = dots.select("x", "ratio", copies=fit.rescaled(pl.col("copies"), self.fit))
        return replace(self, fit=fit, calls=_with_expected_fraction(calls, fit), dots=dots)


def is_low_fraction(run: BulkRun) -> bool:
    """Return whether the sample is better shown as log2 ratios than as copy numbers."""
    return Fit.used(run).purity < _LOW_FRACTION


def allele_dots(run: BulkRun, axis: GenomeAxis, most: int) -> pl.DataFrame | None:
    """Return ``x y`` of at most `most` allele fractions, evenly spaced, or None if the run has no alleles."""
    if run.alleles is None:
        return None
    placed = axis.place(run.alleles.filter(pl.col("allele_fraction").is_finite())).sort("left")
    dots = placed.select(x=(pl.col("left") + pl.col("right")) // 2, y="allele_fraction")
    return dots.gather_every(max(-(-len(dots) // most), 1))


def _title(run: BulkRun) -> str:
    fitted = run.info["fitted"]
    title = f"{run.info['sample']} · ploidy {fitted['ploidy']:.2f}"
    if fitted["purity"] is None or fitted["tumour_fraction"] == 0:
        return title
    return f"{title} · {'tumour fraction' if is_low_fraction(run) else 'purity'} {fitted['purity']:.2f}"


def _ratios(depth: pl.DataFrame) -> pl.Expr:
    """Runs of format 1 have no log2 ratio, so theirs is to the median depth."""
    sizes = (depth["end"] - depth["start"]).to_numpy()
    median = weighted_median(depth["corrected_depth"].to_numpy(), sizes) if len(depth) else 0
    return pl.coalesce(2 ** pl.col("log2_ratio"), pl.col("corrected_depth") / (median or 1))


def _with_log2_ratio(calls: pl.DataFrame, bins: pl.DataFrame) -> pl.DataFrame:
    """Each call gets the mean ratio of its bases."""
    if bins.is_empty():
        return calls
    sizes = (bins["right"] - bins["left"]).to_numpy()
    edges = bins.select("left", "right").to_numpy().ravel()

    def total(values: Floats) -> Floats:
        sums = np.repeat(np.append(0, np.cumsum(values, dtype=np.float64)), 2)[1:-1]
        return np.asarray(np.interp(calls["right"], edges, sums) - np.interp(calls["left"], edges, sums))

    ratio = pl.Series(total(sizes * bins["ratio"].to_numpy())) / pl.Series(total(sizes))
    return calls.with_columns(log2_ratio=ratio.fill_nan(None).clip(_LEAST_RATIO).log(2))


def _with_expected_fraction(calls: pl.DataFrame, fit: Fit) -> pl.DataFrame:
    """The minor allele's share of the reads, as each call predicts it. A subclonal call has its own."""
    normal = 1 - fit.purity
    expected = (fit.purity * pl.col("minor_copy_number") + normal) / (
        fit.purity * pl.col("copy_number") + 2 * normal
    )
    fraction = pl.when("is_subclonal").then("allele_fraction").otherwise(expected.fill_nan(None))
    return calls.with_columns(expected_fraction=pl.when(pl.col("baseline") > 1).then(fraction))
