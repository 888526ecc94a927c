"""Each normal's copies of X and Y."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.genome.axis import Axis, Flags, Floats, Ints
from depthcall.genome.sex import infer_sex, pseudoautosomal, sex_chromosomes

# Ratio of two normals' levels of X beyond which one has a single X. It is above the 1.5 of three against two.
_OTHER_COPIES = 1.65
# Share of a man's reads in a bin of Y above which women's stray reads make it useless.
_MOST_STRAY = 0.25
# Windows into which X, Y and the autosomes are cut. Their median has reads at any depth, and ignores events.
_WINDOWS = 25


@dataclass(frozen=True)
class Sexes:
    """The normals' sex chromosomes.

    Attributes
    ----------
    names
        Each normal's sex, None without X.
    x, y
        The bins of each, outside the regions that they share.
    x_dosage, y_dosage
        Each normal's copies over 2. That of Y is measured, since men lose it in part of their cells.
    is_assumed
        Whether all have one sex that only the depth of X's targets tells, which a kit's design sways.
    """

    names: list[str | None]
    x: Flags
    y: Flags
    x_dosage: Floats
    y_dosage: Floats
    is_assumed: bool

    def dosage(self, bins: Ints) -> Floats:
        """Return copies over 2 as normals × `bins`."""
        dosage = np.ones((len(self.names), len(bins)), np.float32)
        dosage[:, self.x[bins]] = self.x_dosage[:, None]
        dosage[:, self.y[bins]] = self.y_dosage[:, None]
        return dosage

    def has_stray_reads(self, reads: Floats) -> Flags:
        """Return the bins of Y where women have nearly the reads that men have."""
        is_stray, is_male = np.zeros(len(self.y), bool), self.y_dosage > 0
        if is_male.any() and not is_male.all():
            shares = reads[:, self.y] / np.maximum(reads.sum(axis=1, keepdims=True), 1e-30)
            is_stray[self.y] = shares[~is_male].mean(axis=0) > _MOST_STRAY * shares[is_male].mean(axis=0)
        return is_stray


def find_sexes(bins: pl.DataFrame, contigs: pl.DataFrame, reads: Floats, sex: str | None) -> Sexes:
    """Return the sexes of normals × bins of `reads`. `sex`, if given, is that of all of them."""
    axis = Axis(contigs["chrom"].to_list())
    is_shared = axis.stretches(pseudoautosomal(contigs)).holds(np.add(*axis.positions(bins)) // 2)
    x, y = (bins["chrom"].eq_missing(name).to_numpy() & ~is_shared for name in sex_chromosomes(contigs))
    size = ((bins["end"] - bins["start"]) * bins["mappability"].fill_null(1)).to_numpy()
    is_target = bins["is_target"].to_numpy()
    pooled = reads.sum(axis=0, dtype=np.float64)

    def levels(part: Flags) -> tuple[Floats, bool]:
        """Each normal's level where its autosomes have 1. Bins off target tell it best."""
        is_targeted = not (part & ~is_target & (pooled > 0)).any()
        is_used = (is_target == is_targeted) & (size > 0)
        own, others = (
            _depths(reads, pooled, size, np.flatnonzero(is_used & which & (pooled > 0)))
            for which in (part, ~x & ~y)
        )
        return np.where(np.isnan(own) & part.any(), 0, own) / np.where(
            others > 0, others, np.nan
        ), is_targeted

    (x_level, is_targeted), (y_level, _) = levels(x), levels(y)
    seen = x_level[x_level > 0]
    is_mixed = len(seen) > 1 and seen.max() > _OTHER_COPIES * seen.min()
    if is_mixed:
        # With both sexes, the women show what two copies give.
        x_level = x_level / np.median(seen[seen > np.sqrt(2) * seen.min()])
    has_y, has_one_x = infer_sex(x_level, y_level)
    is_male = has_y | (has_one_x & (x_level > 0) & (is_mixed | (not is_targeted) | (not y.any())))
    if sex is not None:
        is_male = np.full(len(reads), sex == "male")
    x_dosage = np.where(is_male, 0.5, 1.0)
    if sex is None and (is_mixed or not is_targeted):
        x_dosage = np.where(x_level > 0, np.maximum(np.rint(2 * np.nan_to_num(x_level)), 1) / 2, x_dosage)
    y_dosage = np.zeros(len(reads))
    if (has_y := has_y & is_male).any():
        y_dosage[has_y] = 0.5 * y_level[has_y] / np.quantile(y_level[has_y], 0.6, method="higher")
    is_known = x.any() or sex is not None
    names: list[str | None] = [("male" if male else "female") if is_known else None for male in is_male]
    is_assumed = bool(x.any() and is_targeted and not (is_mixed or y.any() or sex))
    return Sexes(names, x, y, x_dosage, y_dosage, is_assumed)


def _depths(reads: Floats, pooled: Floats, size: Floats, bins: Ints) -> Floats:
    """Each normal's typical reads for each base of `bins`, or NaN if there are none."""
    if len(bins) == 0:
        return np.full(len(reads), np.nan)
    starts = np.unique(np.arange(_WINDOWS) * len(bins) // _WINDOWS)
    totals = np.add.reduceat(pooled[bins], starts)
    shares = [np.median(np.add.reduceat(row[bins], starts, dtype=np.float64) / totals) for row in reads]
    return np.asarray(np.array(shares) * np.median(totals / np.add.reduceat(size[bins], starts)))
