"""Purity and ploidy: which depth stands for which copy number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from depthcall.bulk.scale.levels import Levels
from depthcall.bulk.scale.search import MIN_PURITY, Peak, Search
from depthcall.genome.axis import Floats, Ints, weighted_median
from depthcall.model.ploidy import DEFAULT_RANGE
from depthcall.model.rescoring import CopyScale

# Distance from a whole number, in copies, within which a level counts as lying on it.
_WHOLE_DISTANCE = 0.2
# Purity above which a sample counts as pure. Misaligned reads alone make one look about this impure.
_NEARLY_PURE = 0.97
# Ratio of ploidies, and difference of purities, within which two solutions say the same.
_SAME_PLOIDY, _SAME_PURITY = 1.08, 0.04
# Votes for change that a tumour needs. Less is one mosaic chromosome, or a few artefacts.
_FEWEST_EVENTS = 1.5
# Purity below which a copy is no more than the bias of the GC-rich chromosomes.
BIAS_PURITY = 0.3
# The same for the bias that a panel leaves.
_PANEL_BIAS_PURITY = 0.1
# Votes for change that such a tumour needs, since three of a healthy person's chromosomes are so biased.
_BIASED_EVENTS = 3.5
# Share of a chromosome that has to be at the main copy number for it to count as intact.
_INTACT = 0.93
# Share of the genome in intact chromosomes that triploid tumours reach freely.
_TRIPLOID_INTACT = 0.3
# Nats for each one beyond. Of the Sanger Institute's lines with ten or more, 96 are diploid and 1 triploid.
_INTACT_COST = 0.6
# Share of the genome at two or more copies under the main number that marks it as doubled.
_DOUBLING_MARK = 0.003
# Nats against a doubled genome with no such mark. Of 50 such lines with a main number of 4, 3 have none.
_UNMARKED_COST = 3.0
# Chromosomes that a genome counts as at most, however many contigs its assembly has.
_CHROMOSOMES = 22
# Solutions that are listed.
_MOST_SOLUTIONS = 8


@dataclass(frozen=True)
class Scale:
    """A tumour's level is ``depth_per_copy × (purity × copies + 2 × (1 − purity))``."""

    depth_per_copy: float
    purity: float

    @classmethod
    def at(cls, ploidy: float, purity: float, mean_depth: float) -> Self:
        """Return the scale that gives `mean_depth` so many copies."""
        return cls(mean_depth / (purity * ploidy + 2 * (1 - purity)), purity)

    @property
    def spacing(self) -> float:
        """The depth that one more copy adds."""
        return self.depth_per_copy * self.purity

    @property
    def normal_share(self) -> float:
        """The depth of one copy in the normal cells."""
        return self.depth_per_copy * (1 - self.purity)

    @property
    def copy_scale(self) -> CopyScale:
        return CopyScale(self.spacing, 2 * self.normal_share)

    def level(self, copies: Ints | Floats) -> Floats:
        return self.spacing * copies + 2 * self.normal_share

    def copies(self, level: Floats) -> Floats:
        return (level - 2 * self.normal_share) / self.spacing

    def allele_fraction(self, copies: Floats, minor: Floats) -> Floats:
        """Return the share of the reads that the rarer haplotype gives. With no reads it is a half."""
        level = self.level(copies)
        return np.where(level > 0, (self.spacing * minor + self.normal_share) / np.maximum(level, 1e-30), 0.5)

    def refitted(self, depth: Floats, precision: Floats, copies: Ints) -> Self:
        """Return the scale, at this purity, that best fits segments of known `copies`."""
        # Subclonal segments would pull the scale their way.
        weight = precision * (np.abs(self.copies(depth) - copies) < 1.5 * _WHOLE_DISTANCE) * (copies > 0)
        if not weight.any():
            return self
        level = self.level(copies)
        return type(self)(
            self.depth_per_copy * float((weight * level) @ depth / (weight @ level**2)), self.purity
        )


@dataclass(frozen=True)
class Solution:
    """A scale that may be the true one. Unless it `is_tumour`, its events are inherited or mosaic."""

    scale: Scale
    probability: float
    is_tumour: bool


def rank_scales(
    segments: pl.DataFrame,
    *,
    ploidy_range: tuple[float, float] = DEFAULT_RANGE,
    ploidy: float | None = None,
    purity: float | None = None,
) -> pl.DataFrame:
    """Return the solutions as ``rank ploidy purity probability depth_per_copy fit``, the likeliest first.

    Depth cannot tell `q` copies from ``q + 1`` at another purity, so the prior decides between equal fits. A
    genome with no tumour has a purity of 1. ``fit`` is the share of the genome that lies on an integer.

    Parameters
    ----------
    segments
        ``depth variance length``: each segment's mean depth, the variance of that mean, and its bases.
    ploidy
        The expected mean copy number, which replaces the prior.
    purity
        The known share of tumour cells.
    """
    levels = Levels.of_frame(segments)
    return solution_table(compare_models(Search(levels, ploidy_range, ploidy), purity)[0], levels)


def compare_models(search: Search, purity: float | None) -> tuple[list[Solution], pl.DataFrame]:
    """Return the solutions, the likeliest first, and the likelihood's surface."""
    levels, healthy = search.levels, search.without_tumour(is_known=False)
    peaks, surface = search.tumours(purity)
    if search.expected is None:
        peaks = [peak._replace(log_mass=peak.log_mass - _history_cost(peak, levels)) for peak in peaks]
    peaks.sort(key=lambda peak: -peak.log_mass)
    if purity is not None:
        # The purity is as stated, whether or not a tumour shows.
        is_seen = peaks[0].log_mass > healthy.log_mass and _is_altered(peaks[0], levels)
        return _solutions([(peak, is_seen) for peak in peaks], levels, is_purity_known=True), surface
    # A tumour with no event is the healthy genome over again.
    found = [(healthy, False), *((peak, True) for peak in peaks if _is_altered(peak, levels))]
    return _solutions(
        sorted(found, key=lambda pair: -pair[0].log_mass), levels, is_purity_known=False
    ), surface


def solution_table(solutions: list[Solution], levels: Levels) -> pl.DataFrame:
    """Return the solutions as `rank_scales` does."""
    rows = []
    for solution in solutions:
        scale = solution.scale
        copies, deviation = scale.copies(levels.depth), np.sqrt(levels.variance) / scale.spacing
        is_whole = np.abs(copies - np.rint(copies).clip(0)) < np.maximum(_WHOLE_DISTANCE, 2 * deviation)
        ploidy, fit = scale.copies(np.array(levels.mean)), levels.shares @ is_whole
        rows.append((float(ploidy), scale.purity, solution.probability, scale.depth_per_copy, float(fit)))
    schema = dict.fromkeys(["ploidy", "purity", "probability", "depth_per_copy", "fit"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row").with_row_index("rank", offset=1)


def _solutions(found: list[tuple[Peak, bool]], levels: Levels, *, is_purity_known: bool) -> list[Solution]:
    """Each peak, with the mass of the lesser ones that say the same."""
    kept: list[tuple[Peak, bool]] = []
    masses: list[float] = []
    for peak, is_tumour in found:
        mass = float(np.exp(peak.log_mass - found[0][0].log_mass))
        same = next((at for at, (other, _) in enumerate(kept) if _is_same(peak, other)), None)
        if same is not None:
            masses[same] += mass
        elif len(kept) < _MOST_SOLUTIONS:
            kept.append((peak, is_tumour))
            masses.append(mass)
    solutions = []
    for (peak, is_tumour), mass in zip(kept, masses, strict=True):
        purity = 1.0 if peak.purity > _NEARLY_PURE and not is_purity_known else max(peak.purity, MIN_PURITY)
        solutions.append(Solution(Scale.at(peak.ploidy, purity, levels.mean), mass / sum(masses), is_tumour))
    return sorted(solutions, key=lambda solution: -solution.probability)


def _is_same(peak: Peak, other: Peak) -> bool:
    is_near = abs(np.log(peak.ploidy / other.ploidy)) < np.log(_SAME_PLOIDY)
    return bool(is_near and abs(peak.purity - other.purity) < _SAME_PURITY)


def _history_cost(peak: Peak, levels: Levels) -> float:
    """Nats against a polyploid genome that lacks the signs of how it came about.

    A chromosome stays at two or four copies by having no event, but needs one to get to three, so few are
    intact there. And what a genome lost before it doubled lies two copies down.
    """
    copies = _copies(peak, levels)
    main, contig = weighted_median(copies, levels.shares), np.unique(levels.contig, return_inverse=True)[1]
    total, at_main = np.bincount(contig, levels.shares), np.bincount(contig, levels.shares * (copies == main))
    excess = max(float(total @ (at_main > _INTACT * total)) - _TRIPLOID_INTACT, 0)
    cost = _INTACT_COST * min(len(total), _CHROMOSOMES) * excess if main > 2 and main % 2 else 0.0
    is_unmarked = main > 3 and levels.shares @ (copies <= main - 2) < _DOUBLING_MARK
    return cost + _UNMARKED_COST if is_unmarked else cost


def _copies(peak: Peak, levels: Levels) -> Floats:
    return np.rint(Scale.at(peak.ploidy, peak.purity, levels.mean).copies(levels.depth))


def _is_altered(peak: Peak, levels: Levels) -> bool:
    """Whether several long segments are off the main copy number, or have unequal alleles."""
    copies = _copies(peak, levels)
    is_odd = copies != weighted_median(copies, levels.shares)
    if levels.alleles is not None:
        # One haplotype alone, with no trace of the other, may be inherited.
        is_odd |= (levels.alleles[:, -1] < 0.5) & (levels.alleles.argmax(axis=1) > 1)
    may_be_bias = peak.purity < (_PANEL_BIAS_PURITY if levels.has_panel else BIAS_PURITY)
    return bool(
        levels.votes @ (is_odd & (levels.normal == 2)) > (_BIASED_EVENTS if may_be_bias else _FEWEST_EVENTS)
    )
