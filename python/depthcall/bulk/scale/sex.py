"""The sample's sex, and what it means for X and Y."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import Ints, Stretches
from depthcall.genome.sex import infer_sex, normal_copies, pseudoautosomal, sex_chromosomes

# Level, as a share of the typical depth, that one copy in a tumour of eight reaches. Stray reads do not.
_PRESENT_LEVEL = 0.12
# Share of Y that has reads in a male, at least, where X's share is 1. A third of a human Y is mappable.
_PRESENT_SHARE = 0.15
# Windows of a genome over which levels are measured: about 200 kb each in a human.
_WINDOWS = 15_000
# What lies beyond a pseudoautosomal region is the telomere, all gap, and no longer than this.
_TELOMERE = 100_000


@dataclass(frozen=True)
class Karyotype:
    """What the sex chromosomes look like.

    Attributes
    ----------
    sex
        As given, or else by X and Y and by the normal. None if the input does not show them.
    absent
        A female's Y, unless it has reads after all.
    shared
        Pseudoautosomal regions whose depth is not their copy number, since their reads go to X and Y alike.
    lost
        A male's Y that has no reads, which is a loss and no gap.
    part_starts, part_copies
        Where each stretch of one copy number starts in a normal diploid cell, and that number.
    doubts
        Warnings about the sex.
    """

    sex: str | None
    absent: Stretches
    shared: Stretches
    lost: Stretches
    part_starts: Ints
    part_copies: Ints
    doubts: tuple[str, ...] = ()

    @classmethod
    def sexless(cls) -> Self:
        """Return the karyotype that has two copies of everything."""
        nothing = Stretches(np.empty(0, np.int64), np.empty(0, np.int64))
        return cls(None, nothing, nothing, nothing, np.zeros(1, np.int64), np.full(1, 2))

    def normal_copies(self, positions: Ints, autosomal: int = 2) -> Ints:
        """Return the copies that a normal cell has at each position."""
        copies = self.part_copies[np.searchsorted(self.part_starts, positions, "right") - 1]
        return np.where(copies == 2, autosomal, copies * max(1, autosomal // 2))


def find_karyotype(
    blocks: Blocks,
    regions: CallableRegions,
    typical: float,
    stated: str | None,
    normal_sex: str | None,
    *,
    is_targeted: bool,
    is_germline: bool,
) -> Karyotype:
    """Return the karyotype, from the corrected `blocks`."""
    x, y = map(regions.whole, sex_chromosomes(regions.contigs))
    par = regions.axis.stretches(pseudoautosomal(regions.contigs))
    bounds = blocks.groups(max(len(blocks) // _WINDOWS, 1))
    start, (depth, weight) = blocks.start[bounds[:-1]], blocks.means(bounds[:-1], bounds[1:])
    raw = replace(blocks, bias=np.ones_like(blocks.bias), reliability=1.0)
    bases = np.add.reduceat(blocks.end - blocks.start, bounds[:-1])
    # A female control masks all of Y, whose reads still tell the sex.
    if len(y) and not weight[on_y := y.holds(start)].any():
        depth[on_y], weight[on_y] = raw.means(bounds[:-1][on_y], bounds[1:][on_y])

    def level(region: Stretches, *, has_gaps: bool = False) -> float:
        inside = depth[region.holds(start) & (weight > 0)]
        inside = inside[inside > 0] if has_gaps and inside.any() else inside
        return float(np.median(inside) / typical) if len(inside) else np.nan

    def present_share(region: Stretches) -> float:
        return float(bases[(depth > 0) & region.holds(start)].sum() / max(region.lengths.sum(), 1))

    # Y is compared with X, so that windows cut from both still tell.
    x_share, y_share = (present_share(whole - par - regions.uncallable) for whole in (x, y))
    y_level = level(y - par, has_gaps=True) if y_share > _PRESENT_SHARE * x_share else 0 if len(y) else np.nan
    if is_targeted:
        # A kit has few targets on Y, or none, and none in a gap.
        y_level = level(y - par)
    if is_germline and normal_sex is None and np.isnan(y_level) and not np.isnan(level(x - par)):
        # With no tumour to lose an X, their number tells the sex.
        normal_sex = "male" if infer_sex(np.array([level(x - par)]), np.zeros(1))[1][0] else "female"
    sex, has_y, doubts = _decide(level(x - par), y_level, stated, normal_sex)

    x_par, y_par = par - y, par - x
    is_unmasked = level(y_par) > _PRESENT_LEVEL or not level(x_par) >= _PRESENT_LEVEL
    absent = y if sex == "female" and not has_y else y - y
    lost = y - par if sex == "male" and not has_y else y - y
    tiles = normal_copies(regions.contigs, sex)
    starts = regions.axis.positions(tiles)[0]
    order = np.argsort(starts)
    shared = (par if is_unmasked else y_par) - absent
    if sex == "male":
        beside = (x | y) - par
        shared |= beside.where(
            (beside.lengths <= _TELOMERE) & par.holds(np.array([beside.start - 1, beside.end])).any(0)
        )
    return Karyotype(sex, absent, shared, lost, starts[order], tiles["copies"].to_numpy()[order], doubts)


def _decide(
    x: float, y: float, stated: str | None, normal: str | None
) -> tuple[str | None, bool, tuple[str, ...]]:
    """The sex, whether Y has reads, and any doubts. A tumour may lose X or Y, so then its normal decides."""
    has_y, is_doubtful = (bool(flags[0]) for flags in infer_sex(np.array([x]), np.array([y])))
    if stated is not None or np.isnan(x):
        return stated or normal, has_y, ()
    if is_doubtful:
        if normal is not None:
            return normal, has_y, ()
        if np.isnan(y):
            return None, has_y, ("X is low, and the input has no Y to tell a male from a loss. Give --sex.",)
        text = "one X and no Y is taken as a female's loss of X. If a male lost Y, give --sex male."
        return "female", has_y, (text,)
    own = "male" if has_y else normal if np.isnan(y) else "female"
    if normal in (None, own):
        return own, has_y, ()
    text = (
        f"the sample looks {own}, but its normal is {normal}. If they are of one person, give --sex {normal}."
    )
    return own, has_y, (text,)
