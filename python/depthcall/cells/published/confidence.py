"""The published calls: rounded segments, and their confidence."""

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints, Matrix, sums
from depthcall.cells.published.scale import Segments


def rounded(found: Segments, counts: Matrix, ploidy: float, contig_edges: Ints) -> pl.DataFrame:
    """Return one cell's segments rounded, with equal neighbours joined, in the columns of `calls.caller`."""
    copies = np.rint(found.levels * ploidy)
    edges = np.union1d(found.edges[1:-1][np.diff(copies) != 0], contig_edges)
    segments, copies = found.joined(edges), copies[found.edges.searchsorted(edges[:-1])]
    return pl.DataFrame(
        {
            "first": edges[:-1],
            "end": edges[1:],
            "copy_number": copies,
            "fractional_copy_number": segments.levels * ploidy,
            "log_error": _log_errors(copies, segments, counts, ploidy),
        }
    )


def _log_errors(copies: Floats, segments: Segments, counts: Matrix, ploidy: float) -> Floats:
    """Return the log of the mass of a segment's total count beyond half a copy from its call.

    The total is negative binomial with the mean and variance of the segment's bins, or Poisson if their
    variance is no larger than their mean.
    """
    from scipy import special

    bins, mean = np.diff(segments.edges), np.maximum(segments.observed, 1e-9)
    squares = sums(np.square(counts, dtype=np.float64), segments.edges)
    variance = bins * (squares - mean**2 / bins) / np.maximum(bins - 1, 1)
    is_poisson = variance <= mean * (1 + 1e-6)
    success = np.where(is_poisson, 0.5, mean / np.maximum(variance, mean))
    size = mean * success / (1 - success)

    per_copy = segments.expected / ploidy
    # The totals below `least` and above `most` are the errors.
    least, most = np.ceil((copies - 0.5) * per_copy), np.floor((copies + 0.5) * per_copy)
    positive = np.maximum(least, 1)
    below = np.where(is_poisson, special.gammaincc(positive, mean), special.betainc(size, positive, success))
    above = np.where(is_poisson, special.gammainc(most + 1, mean), special.betaincc(size, most + 1, success))
    with np.errstate(divide="ignore"):
        return np.asarray(np.logaddexp(np.log(below * (least > 0)), np.log(above)))
