"""The likelihood of allele counts, for a bulk sample or a cell.

``src/kernels/src/model/alleles.rs`` has the model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthcall import _core
from depthcall.genome.axis import Floats, Ints, expand

FRACTIONS = np.linspace(0, 0.5, _core.ALLELE_FRACTIONS)
"""The minor allele fractions at which a segment is scored."""

# Sites that the model is fitted on, which measure the bias to about 0.2%.
_FITTED_SITES = 40_000
# Neighbouring sites that are sampled together, so that the phase's switches show.
_SITES_IN_A_ROW = 100
# Prior probability that a segment has as many copies of one haplotype as of the other.
_BALANCED_SHARE = 0.5


class AlleleCounts(NamedTuple):
    """Each site's reads, and the haplotype with its alternative allele: 0, 1, or -1 if unknown."""

    reference: NDArray[np.uint32]
    alternative: NDArray[np.uint32]
    phase: NDArray[np.int8]

    def take(self, index: Ints) -> "AlleleCounts":
        return AlleleCounts(*(column[index] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class AlleleModel:
    """How reads stray from the true allele fraction.

    Attributes
    ----------
    bias
        The odds that a read of the alternative allele is counted, against one of the reference.
    overdispersion
        The correlation of two reads at one site.
    error
        The share of reads that show the allele which their molecule lacks.
    heterozygous
        The share of the sites that are heterozygous in normal cells.
    alternative_share
        The share of the other sites that have only the alternative allele.
    switch
        The chance that the phase switches between neighbouring sites.
    """

    bias: float = 1.0
    overdispersion: float = 0.003
    error: float = 0.003
    heterozygous: float = 1.0
    alternative_share: float = 0.5
    switch: float = 0.02

    @property
    def homozygous(self) -> tuple[float, float]:
        """The shares of all sites that have only the reference allele, and only the alternative one."""
        share = 1 - self.heterozygous
        return share * (1 - self.alternative_share), share * self.alternative_share

    def log_likelihoods(
        self, counts: AlleleCounts, first: Ints, last: Ints, fractions: Floats = FRACTIONS
    ) -> Floats:
        """Return the log-likelihood of the sites from each `first` up to `last`, as ranges × `fractions`.

        A fraction is that of either haplotype, so `f` and ``1 − f`` score alike.
        """
        ranges = np.column_stack([first, last]).astype(np.uintp)
        return _core.allele_likelihoods(self, counts, ranges, fractions.tolist())


class _Range(NamedTuple):
    """Where a parameter is sought, on a scale on which its likelihood is about a parabola."""

    low: float
    high: float
    to_value: Callable[[float], float]


_RANGES = {
    "heterozygous": _Range(-6, 7, lambda x: 1 / (1 + np.exp(-x))),
    "bias": _Range(-0.4, 0.4, np.exp),
    "overdispersion": _Range(-9, -1.5, np.exp),
    "switch": _Range(-7, np.log(0.5), np.exp),
}


def fit_allele_model(model: AlleleModel, counts: AlleleCounts, bounds: Ints, names: list[str]) -> AlleleModel:
    """Return `model` with its likeliest values of `names`, for segments of sites that start at `bounds`.

    Each segment is balanced or has any fraction. Without that prior, overdispersion would pass for imbalance.
    """
    segment, row = expand(np.zeros(len(bounds) - 1, np.int64), -(-np.diff(bounds) // _SITES_IN_A_ROW))
    stride = -(-int(bounds[-1] - bounds[0]) // _FITTED_SITES)
    segment, first = segment[::stride], (bounds[segment] + row * _SITES_IN_A_ROW)[::stride]
    sizes = np.minimum(bounds[segment + 1] - first, _SITES_IN_A_ROW)
    sampled, ends = counts.take(expand(first, sizes)[1]), np.cumsum(sizes)
    fractions, starts = FRACTIONS[::2], np.unique(segment, return_index=True)[1]

    def score(candidate: AlleleModel) -> float:
        curves = np.add.reduceat(candidate.log_likelihoods(sampled, ends - sizes, ends, fractions), starts)
        top = curves.max(axis=1)
        relative = np.exp(curves - top[:, None])
        return float(
            (
                top
                + np.log(_BALANCED_SHARE * relative[:, -1] + (1 - _BALANCED_SHARE) * relative.mean(axis=1))
            ).sum()
        )

    for name in names:
        low, high, to_value = _RANGES[name]
        found = _peak(lambda x: score(replace(model, **{name: to_value(x)})), low, high)  # noqa: B023
        model = replace(model, **{name: float(to_value(found))})
    return model


def _peak(score: Callable[[float], float], low: float, high: float) -> float:
    """Halve the range about the best of five points, and end with a parabola through the best three."""
    points = np.linspace(low, high, 5).tolist()
    scores = {point: score(point) for point in points}
    step = (high - low) / 4
    for _ in range(3):
        best, step = max(scores, key=scores.__getitem__), step / 2
        scores |= {point: score(point) for point in (best - step, best + step) if low <= point <= high}
    points = sorted(scores)
    at = points.index(max(scores, key=scores.__getitem__))
    if at in (0, len(points) - 1):
        return float(points[at])
    near = points[at - 1 : at + 2]
    curvature, slope, _ = np.polyfit(near, [scores[point] - scores[points[at]] for point in near], 2)
    return float(-slope / (2 * curvature) if curvature < 0 else points[at])
