"""How well the levels of a genome lie on evenly spaced copy numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from depthcall.genome.axis import Flags, Floats, Ints, weighted_median

MIN_PURITY = 0.2
"""Below this, copies lie closer together than real depth is even. A given purity may be lower."""

# How far real segments stray from their level, as a share of it. The likelihood is averaged over these.
_UNEVENNESS = np.array([0.01, 0.025, 0.06, 0.12])
# Each copy further from the main level is e times rarer, which leaves the main level this share.
_MAIN_SHARE = 0.46
# Subclonal segments and artefacts, which fit no integer.
_OUTLIER_SHARE = 0.05
# Segments share their biases, so the whole genome counts as no more than this many independent ones.
_VOTES = 40
# Short segments are often artefacts, so it takes this share of the genome to count as a whole one.
_FULL_VOTE_SHARE = 0.005
# A level further than this many copies from an integer, and than its noise, has no say in the exact scale.
SUBCLONAL_DISTANCE = 0.3
_MOST_LEVELS = 48


def copy_share(ploidy: Floats, purity: Floats) -> Floats:
    """Return the share of the mean depth that one copy adds."""
    return purity / (purity * ploidy + 2 * (1 - purity))


@dataclass(frozen=True)
class Levels:
    """The segments, pooled by their level relative to the mean."""

    level: Floats
    variance: Floats
    votes: Floats
    share: Floats

    @classmethod
    def gather(cls, level: Floats, variance: Floats, length: Floats) -> Self:
        size = np.minimum(length / (_FULL_VOTE_SHARE * length.sum()), 1)
        # Uncorrected bias cuts out many short stretches, which together must not outvote the long ones.
        votes = size**2 * min(size.sum(), _VOTES) / (size**2).sum()
        pool = np.unique(np.rint(np.sqrt(level) * 100), return_inverse=True)[1]
        total = np.bincount(pool, votes).astype(np.float64)
        kept = np.argsort(-total, kind="stable")[:_MOST_LEVELS]
        level, variance = (
            np.bincount(pool, votes * values)[kept] / total[kept] for values in (level, variance)
        )
        share = np.bincount(pool, length)[kept]
        return cls(level, variance, total[kept], share / share.sum())

    def log_likelihood(self, spacing: Floats, offset: Floats) -> Floats:
        """Score the lattices ``offset + spacing × q``. Finer ones pay for their wider choice of `q`."""
        level = self.level.astype(np.float32)
        spacing, offset = spacing.astype(np.float32)[..., None], offset.astype(np.float32)[..., None]
        copies = np.maximum(np.rint((level - offset) / spacing), 0)
        main = np.rint((weighted_median(self.level, self.share) - offset) / spacing)
        squares, log_choice = (level - offset - spacing * copies) ** 2, -np.abs(copies - main)
        outlier = _OUTLIER_SHARE * np.exp(-2 * np.minimum(np.abs(level - 1), 10))
        scores = []
        for unevenness in _UNEVENNESS:
            variance = (self.variance + (unevenness * np.maximum(level, 0.5)) ** 2).astype(np.float32)
            exponent = np.maximum(log_choice - squares / (2 * variance), -40)
            density = np.exp(exponent) * (_MAIN_SHARE / np.sqrt(2 * np.pi * variance))
            scores.append((np.log(density + outlier) * self.votes.astype(np.float32)).sum(axis=-1))
        return np.asarray(np.logaddexp.reduce(scores, axis=0), np.float64)

    def polish(self, ploidy: Floats, purity: Floats, *, is_purity_known: bool) -> tuple[Floats, Floats]:
        """Move each solution off the grid, by least squares on the levels that lie near an integer."""
        variance = self.variance + (_UNEVENNESS[1] * np.maximum(self.level, 0.5)) ** 2
        for _ in range(4):
            spacing = copy_share(ploidy, purity)[:, None]
            exact = ploidy[:, None] + (self.level - 1) / spacing
            copies = np.maximum(np.rint(exact), 0)
            reach = (SUBCLONAL_DISTANCE / 2) ** 2 + self.variance / spacing**2
            weight = self.votes / variance * np.exp(-((exact - copies) ** 2) / (2 * reach)) + 1e-12
            fitted, purity = fit_lattice(self.level, copies, weight, purity, np.array(is_purity_known))
            ploidy = np.where(fitted > 0, 1 / np.maximum(fitted, 1e-9) - 2 * (1 - purity) / purity, ploidy)
        return ploidy, purity


def fit_lattice(
    level: Floats, copies: Floats | Ints, weight: Floats, purity: Floats, is_fixed: Flags
) -> tuple[Floats, Floats]:
    """Return the depth that a copy adds, and the purity, by least squares for each row of `copies`."""
    weight = weight / weight.sum(axis=1, keepdims=True)
    mean_copies = (weight * copies).sum(axis=1)
    spread = (weight * (copies - mean_copies[:, None]) ** 2).sum(axis=1)
    slope = (weight * (copies - mean_copies[:, None])) @ level / np.maximum(spread, 1e-9)
    normal = np.clip(weight @ level / np.maximum(slope, 1e-9) - mean_copies, 0, 2 / MIN_PURITY - 2)
    # With nearly all weight on one level, any purity fits, so it stays.
    purity = np.where(is_fixed | (spread < 0.01), purity, 2 / (2 + normal))
    total = copies + (2 * (1 - purity) / purity)[:, None]
    return (weight * total) @ level / ((weight * total**2).sum(axis=1) + 1e-30), purity
