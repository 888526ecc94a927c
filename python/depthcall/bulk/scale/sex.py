"""The sample's sex, and what it means for X and Y."""

from dataclasses import dataclass

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Ints, Stretches, weighted_median
from depthcall.genome.sex import normal_copies, pseudoautosomal, sex_chromosomes

# One Y in a tumour of eight copies still reaches this share of the typical depth. Stray reads do not.
_PRESENT_LEVEL = 0.12
# A third of a human Y is mappable, while a female's reads from X cover well under a tenth of it.
_PRESENT_SHARE = 0.15
# What lies beyond a pseudoautosomal region is the telomere, all gap, and no longer than this.
_TELOMERE = 100_000


@dataclass(frozen=True)
class Karyotype:
    """What the sex chromosomes look like.

    Attributes
    ----------
    sex
        As given, or else by whether Y has reads. None if the input does not show both X and Y.
    absent
        A female's Y, unless it has reads after all.
    shared
        Pseudoautosomal regions whose depth is not their copy number, since their reads go to X and Y alike.
    x_level
        The median depth of X, as a share of the typical depth. None without data.
    part_starts, part_copies
        Where each stretch of one copy number starts in a normal diploid cell, and that number.
    """

    sex: str | None
    absent: Stretches
    shared: Stretches
    x_level: float | None
    part_starts: Ints
    part_copies: Ints

    def normal_copies(self, positions: Ints, autosomal: int = 2) -> Ints:
        """Return the copies that a normal cell has at each position."""
        copies = self.part_copies[np.searchsorted(self.part_starts, positions, "right") - 1]
        return np.where(copies == 2, autosomal, copies * max(1, autosomal // 2))


def find_karyotype(blocks: Blocks, regions: CallableRegions, typical: float, sex: str | None) -> Karyotype:
    """Return the karyotype. Only Y makes a male, since a tumour may have lost one X."""
    x, y = map(regions.whole, sex_chromosomes(regions.contigs))
    par = regions.axis.stretches(pseudoautosomal(regions.contigs))
    bounds = blocks.groups(int(np.clip(len(blocks) // 1000, 1, 64)))
    start, (depth, weight) = blocks.start[bounds[:-1]], blocks.means(bounds[:-1], bounds[1:])
    is_present = depth > _PRESENT_LEVEL * typical

    def level(region: Stretches) -> float | None:
        inside = region.holds(start) & (weight > 0)
        return weighted_median(depth[inside], weight[inside]) / typical if inside.any() else None

    def present_share(region: Stretches) -> float:
        return float(weight[is_present & region.holds(start)].sum() / max(region.lengths.sum(), 1))

    # Y is compared with X, so that windows cut from both still tell.
    x_share, y_share = (present_share(whole - par - regions.uncallable) for whole in (x, y))
    has_y = y_share > _PRESENT_SHARE * x_share
    if sex is None and len(y) and x_share > 0:
        sex = "male" if has_y else "female"

    x_par, y_par = par - y, par - x
    x_par_level, y_par_level = level(x_par), level(y_par)
    is_unmasked = (y_par_level or 0) > _PRESENT_LEVEL or (x_par_level or 0) < _PRESENT_LEVEL
    absent = y if sex == "female" and not has_y else y - y
    tiles = normal_copies(regions.contigs, sex)
    starts = regions.axis.positions(tiles)[0]
    order = np.argsort(starts)
    shared = (par if is_unmasked else y_par) - absent
    if sex == "male":
        beside = (x | y) - par
        shared |= beside.where(
            (beside.lengths <= _TELOMERE) & par.holds(np.array([beside.start - 1, beside.end])).any(0)
        )
    return Karyotype(sex, absent, shared, level(x - par), starts[order], tiles["copies"].to_numpy()[order])
