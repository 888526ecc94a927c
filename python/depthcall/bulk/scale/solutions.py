"""Purity and ploidy: which depth stands for which copy number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from depthcall.bulk.scale.lattice import MIN_PURITY, SUBCLONAL_DISTANCE, Levels, copy_share, fit_lattice
from depthcall.genome.axis import Flags, Floats, Ints, weighted_median

# Normal cells and cell lines are pure, so purity 1 gets these odds against any other single solution.
_PURE_ODDS = 20
# Levels are measured to a few percent of a copy, so a purity above this cannot be told from 1.
_NEARLY_PURE = 0.94
# A segment was cut out because it strays, so it strays further than a stretch picked blindly: this many times
# the variance.
_SELECTION = 3
# Waves of this size are common up to this length, and must not pass for the close levels of an impure tumour.
_SHORT_WAVE, _SHORT_LENGTH = 0.08, 200_000
# A given ploidy is trusted to about this share.
_PLOIDY_SPREAD = 0.08
_MOST_SOLUTIONS = 8


@dataclass(frozen=True)
class Scale:
    """A tumour's level is ``depth_per_copy × (purity × copies + 2 × (1 − purity))``."""

    depth_per_copy: float
    purity: float

    @property
    def spacing(self) -> float:
        """The depth that one more copy adds."""
        return self.depth_per_copy * self.purity

    @property
    def normal_share(self) -> float:
        """The depth of one copy in the normal cells."""
        return self.depth_per_copy * (1 - self.purity)

    def level(self, copies: Ints | Floats) -> Floats:
        return self.spacing * copies + 2 * self.normal_share

    def copies(self, level: Floats) -> Floats:
        return (level - 2 * self.normal_share) / self.spacing

    def refitted(self, depth: Floats, precision: Floats, copies: Ints, *, is_purity_known: bool) -> Self:
        """Return the scale that best fits segments of known `copies`. A pure sample stays pure."""
        # Subclonal segments would pull the scale their way.
        weight = precision * (np.abs(self.copies(depth) - copies) < SUBCLONAL_DISTANCE) * (copies > 0)
        if not weight.any():
            return self
        is_fixed = np.array([is_purity_known or self.purity == 1])
        spacing, purity = fit_lattice(depth, copies[None], weight[None], np.array([self.purity]), is_fixed)
        return type(self)(float(spacing[0] / purity[0]), float(purity[0]))


def rank_scales(
    segments: pl.DataFrame,
    *,
    ploidy_range: tuple[float, float] = (1.5, 8.0),
    ploidy: float | None = None,
    purity: float | None = None,
) -> pl.DataFrame:
    """Return the solutions as ``rank ploidy purity probability depth_per_copy fit``, the likeliest first.

    Depth cannot tell `q` copies from ``q + 1`` at another purity, so priors decide between equal fits: a
    pure sample, and a ploidy near 2. ``fit`` is the share of the genome that lies on an integer.

    Parameters
    ----------
    segments
        ``depth variance length``: each segment's mean depth, the variance of that mean, and its bases.
    ploidy
        The expected mean copy number, which replaces the prior.
    purity
        The known share of tumour cells.
    """
    depth, variance, length = (segments[name].to_numpy() for name in ("depth", "variance", "length"))
    median = weighted_median(depth, length * (depth > 0))
    # A few amplified bases should not move the mean, as they hardly move the ploidy that users expect.
    mean = float(np.average(np.minimum(depth, 4 * median), weights=length))
    waves = (_SHORT_WAVE * depth) ** 2 * np.minimum(_SHORT_LENGTH / length, 1)
    levels = Levels.gather(depth / mean, np.maximum(_SELECTION * variance, waves) / mean**2, length)

    unchanged = float(levels.share @ (np.abs(levels.level - median / mean) < 0.05 + np.sqrt(levels.variance)))

    low, high = ploidy_range
    ploidies = np.geomspace(low, high, 2 + int(np.log(high / low) / 0.012))[:, None]
    purities = np.arange(1, MIN_PURITY - 1e-9, -0.025)[None, :] if purity is None else np.array([[purity]])

    def log_posterior(mean_copies: Floats, share: Floats) -> Floats:
        spacing = copy_share(mean_copies, share)
        prior = _ploidy_prior(mean_copies, ploidy, unchanged) + np.log(_PURE_ODDS) * (share >= _NEARLY_PURE)
        return np.asarray(levels.log_likelihood(spacing, 1 - spacing * mean_copies) + prior)

    grid = log_posterior(ploidies, purities)
    # The first column is at the given purity, or else pure.
    row = _peaks(grid[:, :1])[0]
    mean_copies, share = levels.polish(ploidies[row, 0], purities[0, 0 * row], is_purity_known=True)
    if purity is None:
        row, column = _peaks(grid)
        free_copies, free_share = levels.polish(ploidies[row, 0], purities[0, column], is_purity_known=False)
        # A fit that ends just short of pure would lose all its odds, so each is also tried at the limit.
        near = levels.polish(mean_copies, share * _NEARLY_PURE, is_purity_known=True)
        mean_copies, share = np.hstack([(mean_copies, share), (free_copies, free_share), near])
    score = log_posterior(np.clip(mean_copies, low, high), share)
    if purity is None:
        is_pure = share >= _NEARLY_PURE
        share[is_pure] = 1
        mean_copies[is_pure] = levels.polish(mean_copies[is_pure], share[is_pure], is_purity_known=True)[0]

    mean_copies = np.clip(mean_copies, low, high)
    spacing = copy_share(mean_copies, share)
    copies = mean_copies[:, None] + (levels.level - 1) / spacing[:, None]
    solutions = {
        "ploidy": mean_copies,
        "purity": share,
        "score": score,
        "depth_per_copy": mean * spacing / share,
        "fit": _is_integer(copies, np.sqrt(levels.variance) / spacing[:, None]) @ levels.share,
    }
    order = np.argsort(-score, kind="stable")
    # Of the solutions that give the segments nearly the same copy numbers, only the best stays.
    exact, called = copies[order], np.maximum(np.rint(copies[order]), 0)
    is_same = (called[:, None] != called) @ levels.votes < 0.5
    is_same |= np.abs(exact[:, None] - exact).max(axis=2, where=levels.share > 0.02, initial=0) < 0.25
    is_repeat = np.tril(is_same, -1).any(axis=1)
    odds = (pl.col("score") - pl.col("score").max()).exp()
    return (
        pl.DataFrame(solutions)
        .select(pl.all().gather(order[~is_repeat][:_MOST_SOLUTIONS]))
        .with_row_index("rank", offset=1)
        .select("rank", "ploidy", "purity", (odds / odds.sum()).alias("probability"), "depth_per_copy", "fit")
    )


def given_scale(segments: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Return the one row of `rank_scales` for a scale that is known."""
    depth, variance, length = (segments[name].to_numpy() for name in ("depth", "variance", "length"))
    copies = scale.copies(depth)
    return pl.DataFrame(
        {
            "rank": pl.Series([1], dtype=pl.UInt32),
            "ploidy": np.average(copies, weights=length),
            "purity": float(scale.purity),
            "probability": 1.0,
            "depth_per_copy": float(scale.depth_per_copy),
            "fit": np.average(_is_integer(copies, np.sqrt(variance) / scale.spacing), weights=length),
        }
    )


def with_exact_scale(solutions: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Return `solutions` with the first moved to `scale`, at the same mean depth."""
    first = solutions.row(0, named=True)
    mean = Scale(first["depth_per_copy"], first["purity"]).level(np.array(first["ploidy"]))
    first |= {
        "ploidy": float(scale.copies(mean)),
        "purity": scale.purity,
        "depth_per_copy": scale.depth_per_copy,
    }
    return pl.concat([pl.DataFrame([first], solutions.schema), solutions[1:]])


def _is_integer(copies: Floats, deviation: Floats) -> Flags:
    return np.abs(copies - np.maximum(np.rint(copies), 0)) < np.maximum(0.2, 2 * deviation)


def _ploidy_prior(ploidy: Floats, expected: float | None, unchanged: float) -> Floats:
    if expected is not None:
        return np.asarray(-((np.log(ploidy / expected) / _PLOIDY_SPREAD) ** 2) / 2)
    # A genome that is mostly at one level is likely diploid. Any other seldom passes five copies.
    diploid = max(unchanged**2, 0.2) * np.exp(-(((ploidy - 2) / 0.2) ** 2) / 2) / 0.2
    aneuploid = np.exp(-((np.log(ploidy / 2.7) / 0.3) ** 2) / 2) / (0.3 * ploidy)
    return np.asarray(np.log(diploid + aneuploid + 1e-30))


def _peaks(score: Floats) -> tuple[Ints, Ints]:
    """The rows and columns of the highest local maxima."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(score, 1, constant_values=-np.inf), (3, 3))
    row, column = np.nonzero(score >= windows.max(axis=(2, 3)))
    best = np.argsort(-score[row, column], kind="stable")[: 8 * _MOST_SOLUTIONS]
    return row[best], column[best]
