"""The published confidence of a segment."""

import numpy as np

from depthcall.cells.arrays import Floats, Matrix, sums
from depthcall.cells.calls.decoding import Profile
from depthcall.cells.signal.fitting import Segments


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
