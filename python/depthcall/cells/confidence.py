"""The probability that a segment's copy number is wrong."""

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix, sums
from depthcall.cells.decoding import Model, Profile
from depthcall.cells.fitting import Segments

# However many reads it has, a segment's level is known no better than this.
_LEVEL_ERROR = 0.03
# The prior mass of a jump is spread over the places where the edge might be, so the best path understates it.
_FALSE_EVENT_SHARE = 1.0


def posterior_log_errors(profile: Profile, segments: Segments, model: Model, contig_edges: Ints) -> Floats:
    """Return the log-probability that a segment has one copy more or less, or that of a neighbour."""
    copies = profile.copies
    tempering = 1 + _LEVEL_ERROR**2 * segments.observed / model.noise.dispersion

    def score(of: Ints) -> Floats:
        gains, costs = model.scores(of)
        return (segments.observed * gains - segments.expected * costs) / tempering

    own = score(copies)
    is_guided = copies == model.guide.at((profile.edges[:-1] + profile.edges[1:]) // 2)
    support = np.where(is_guided, model.follow, 0)
    rivals = [score(copies + 1) - support, np.where(copies > 0, score(copies - 1) - support, -np.inf)]

    is_inner = ~np.isin(profile.edges, contig_edges)
    edge_costs = (
        np.where(np.isin(profile.edges, model.guide.edges), -model.follow, model.jump_cost) * is_inner
    )
    left, right = np.roll(copies, 1), np.roll(copies, -1)
    is_blip = (left == right) & is_inner[:-1] & is_inner[1:]
    for neighbour, has_one, saved, other in (
        (left, is_inner[:-1], edge_costs[:-1], edge_costs[1:]),
        (right, is_inner[1:], edge_costs[1:], edge_costs[:-1]),
    ):
        rivals.append(
            np.where(has_one, score(neighbour) + _FALSE_EVENT_SHARE * (saved + other * is_blip), -np.inf)
        )
    against = np.logaddexp.reduce(rivals, axis=0)
    return np.asarray(against - np.logaddexp(against, own))


def published_log_errors(profile: Profile, segments: Segments, counts: Matrix, ploidy: float) -> Floats:
    """Return the log of the mass of a segment's total count beyond half a copy from its call.

    The total is negative binomial with the mean and variance of the segment's bins, or Poisson if their
    variance is no larger than their mean.
    """
    from scipy import special

    bins, mean = np.diff(profile.edges), np.maximum(segments.observed, 1e-9)
    squares = sums(np.square(counts, dtype=np.float64), profile.edges)
    variance = bins * (squares - mean**2 / bins) / np.maximum(bins - 1, 1)
    is_poisson = variance <= mean * (1 + 1e-6)
    success = np.where(is_poisson, 0.5, mean / np.maximum(variance, mean))
    size = mean * success / (1 - success)

    per_copy = segments.expected / ploidy
    # The totals below `least` and above `most` are the errors.
    least, most = np.ceil((profile.copies - 0.5) * per_copy), np.floor((profile.copies + 0.5) * per_copy)
    positive = np.maximum(least, 1)
    below = np.where(is_poisson, special.gammaincc(positive, mean), special.betainc(size, positive, success))
    above = np.where(is_poisson, special.gammainc(most + 1, mean), special.betaincc(size, most + 1, success))
    with np.errstate(divide="ignore"):
        return np.asarray(np.logaddexp(np.log(below * (least > 0)), np.log(above)))
