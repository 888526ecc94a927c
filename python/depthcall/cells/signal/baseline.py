"""The copy numbers that are no event: those of the organism's normal cells, by each cell's sex."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats, Ints, divided
from depthcall.cells.layout import Layout, Region
from depthcall.cells.signal.first_pass import FirstPass
from depthcall.genome.builds import recognise_build
from depthcall.genome.sex import infer_sex, normal_copies, sex_chromosomes

Copies = np.typing.NDArray[np.int8]

SEXES = ("female", "male")
"""A cell's sex is an index into this."""


@dataclass(frozen=True, eq=False)
class Karyotype:
    """What is known of a genome before its reads.

    Attributes
    ----------
    sex, autosomal
        The stated sex if any, and the copies of an autosome.
    special
        For each of `SEXES`, the regions that have other copies than that, with those copies.
    sex_contigs, centromeres
        The regions of X, of Y, and in or beside the centromeres of a known build.
    """

    sex: str | None
    autosomal: int
    special: list[list[tuple[Region, int]]]
    sex_contigs: list[list[Region]]
    centromeres: list[Region]

    @classmethod
    def of(cls, contigs: pl.DataFrame, sex: str | None, autosomal: int) -> "Karyotype":
        """Return that of ``chrom length``."""
        return _karyotype(tuple(contigs["chrom"]), tuple(contigs["length"]), sex, autosomal)

    def baselines(self, layout: Layout) -> Copies:
        """Return `SEXES` × usable bins of the copies in a normal cell."""
        baselines = np.full((len(SEXES), len(layout)), self.autosomal, np.int8)
        for row, regions in zip(baselines, self.special, strict=True):
            for region, copies in regions:
                row[layout.span(region)] = copies
        return baselines


# A program that calls its cells one by one asks for the same genome each time.
@lru_cache(maxsize=1)
def _karyotype(
    names: tuple[str, ...], lengths: tuple[int, ...], sex: str | None, autosomal: int
) -> Karyotype:
    contigs = pl.DataFrame({"chrom": names, "length": lengths})
    tiles = (normal_copies(contigs, own, autosomal=autosomal).rows() for own in SEXES)
    special = [[(row[:3], row[3]) for row in own if row[3] != autosomal] for own in tiles]
    whole = [[(name, 0, lengths[names.index(name)])] if name else [] for name in sex_chromosomes(contigs)]
    build = recognise_build(contigs)
    centromeres = [] if build is None else build.pericentromeres.select("chrom", "start", "end").rows()
    return Karyotype(sex, autosomal, special, whole, centromeres)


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

    baselines: Copies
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
        x, y = (is_special & layout.within(own)[middles] for own in karyotype.sex_contigs)
        blocks = np.flatnonzero(is_autosomal)
        autosomal = np.maximum(cells.levels(blocks, np.array([0, len(blocks)]))[:, 0], 1e-3)
        is_male, is_doubtful = infer_sex(
            *(_median_level(cells, np.flatnonzero(on)) / autosomal for on in (x, y))
        )
        if karyotype.sex:
            is_male[:], is_doubtful[:] = karyotype.sex == "male", False
        return cls(baselines, is_autosomal, autosomal, is_male, is_doubtful)

    def of_baseline(self) -> Ints:
        """Return the sex of each cell's baseline. One X with no Y goes with most of the other cells."""
        known = self.is_male[~self.is_doubtful]
        return np.where(self.is_doubtful, 2 * known.sum() > len(known), self.is_male).astype(np.int64)


def _median_level(cells: FirstPass, blocks: Ints) -> Floats:
    """Return each cell's median level over those blocks, as a woman's Y has piles of stray reads."""
    if not len(blocks):
        return np.full(len(cells.observed), np.nan)
    edges = divided(np.array([0, len(blocks)]), len(blocks) / 9)
    return np.asarray(np.median(cells.levels(blocks, edges), axis=1))
