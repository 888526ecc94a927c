"""The copy numbers that are no event: those of the organism's normal cells, by each cell's sex."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix
from depthcall.cells.layout import Layout
from depthcall.cells.signal.first_pass import FirstPass
from depthcall.genome.sex import infer_sex, normal_copies, sex_chromosomes

SEXES = ("female", "male")
"""A cell's sex is an index into this."""


@dataclass(frozen=True, eq=False)
class Karyotype:
    """The `contigs`, the stated `sex` if any, and the copies of an autosome."""

    contigs: pl.DataFrame
    sex: str | None
    autosomal: int

    def baselines(self, layout: Layout) -> Ints:
        """Return `SEXES` × usable bins of the copies in a normal cell."""
        copies = np.full((len(SEXES), len(layout)), self.autosomal)
        lettered = self.contigs.filter(pl.col("chrom").str.contains("(?i)[xyzw]|^[a-z]{2}_?[0-9]{6}"))
        for row, sex in zip(copies, SEXES, strict=True):
            tiles = normal_copies(lettered, sex, autosomal=self.autosomal)
            for (number,), regions in tiles.filter(pl.col("copies") != self.autosomal).group_by("copies"):
                row[layout.within(regions)] = number
        return copies

    def sex_chromosomes(self, layout: Layout) -> list[Flags]:
        """Return which usable bins lie on X, and which on Y."""
        spans = self.contigs.select("chrom", start=0, end="length")
        return [
            layout.within(spans.filter(pl.col("chrom").eq_missing(name)))
            for name in sex_chromosomes(self.contigs)
        ]


@dataclass(frozen=True, eq=False)
class Sexes:
    """What the sex chromosomes mean for each cell's blocks.

    Attributes
    ----------
    baselines
        `SEXES` × blocks of the copies in a normal cell.
    is_autosomal
        For each block, whether both sexes have the same. If none has, all count.
    autosomal_levels
        Each cell's level in those blocks, relative to its mean.
    is_male, is_doubtful
        As `infer_sex` gives them, or as stated.
    """

    baselines: Ints
    is_autosomal: Flags
    autosomal_levels: Floats
    is_male: Flags
    is_doubtful: Flags

    @classmethod
    def of(cls, cells: FirstPass, layout: Layout, karyotype: Karyotype) -> "Sexes":
        """Infer each cell's sex, unless it is stated."""
        middles = (layout.block_edges[:-1] + layout.block_edges[1:]) // 2
        baselines = karyotype.baselines(layout)[:, middles]
        is_special = baselines[0] != baselines[1]
        is_autosomal = ~is_special | is_special.all()
        x, y = (is_special & is_on[middles] for is_on in karyotype.sex_chromosomes(layout))
        autosomal = np.maximum(_level(cells.observed, cells.expected, is_autosomal), 1e-3)
        is_male, is_doubtful = infer_sex(
            *(_level(cells.observed, cells.expected, on) / autosomal for on in (x, y))
        )
        if karyotype.sex:
            is_male[:], is_doubtful[:] = karyotype.sex == "male", False
        return cls(baselines, is_autosomal, autosomal, is_male, is_doubtful)

    def of_baseline(self) -> Ints:
        """Return the sex of each cell's baseline. One X with no Y goes with most of the other cells."""
        known = self.is_male[~self.is_doubtful]
        return np.where(self.is_doubtful, 2 * known.sum() > len(known), self.is_male).astype(np.int64)


def _level(observed: Matrix, expected: Matrix, blocks: Flags) -> Floats:
    if not blocks.any():
        return np.full(len(observed), np.nan)
    reads, predicted = (values.sum(axis=1, where=blocks) for values in (observed, expected))
    return np.asarray(reads / np.maximum(predicted, 1e-30), np.float64)
