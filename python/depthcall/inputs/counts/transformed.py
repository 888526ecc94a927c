"""Tells counts from their logarithms and roots, from depth, and from thousands taken for fractions."""

import numpy as np

from depthcall.errors import InputError
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.spool import Values
from depthcall.inputs.tables.table import Table

_CHECKED_CELLS = 9
_FEWEST_BINS = 50
# log2 of the highest count.
_HIGHEST_LOG = 32
# Counts vary as much as their mean, or more. From 10 reads up, logarithms vary by under this share of it.
_STEADIEST_COUNTS = 0.1
# Ratios are as steady, and lie about 1. The logarithms of 10 reads lie above this, except to base 10.
_HIGHEST_RATIO = 1.5
# In bases. Most runs of one depth are shorter, since reads are.
_NARROWEST_BIN = 500
# Mean distance from a whole number that the squares of rounded roots stay under. By chance it is 0.25.
_ROOT_ERROR = 0.05


def refuse_logarithms(counts: Counts, source: str, cells: list[int] | None = None) -> None:
    """Raise if most of `cells`, or of a few of all the cells, hold logarithms or roots."""
    cells = cells or np.unique(np.linspace(0, len(counts.cells) - 1, _CHECKED_CELLS, dtype=int)).tolist()
    columns = zip(cells, counts.arrays(cells), strict=True)
    fractional = ((cell, values) for cell, values in columns if values.dtype.kind == "f")
    found = [cell for cell, values in fractional if _is_logarithm(values) or _is_root(values)]
    if 2 * len(found) > len(cells):
        raise InputError(
            f'{source}: the values of "{counts.cells[found[0]]}" are not counts of reads, but logarithms or '
            "otherwise transformed.",
            "give the raw counts. Counts that are only scaled, such as counts per million, also do.",
        )


def refuse_grouped_thousands(block: Values, source: str) -> None:
    """Raise if counts from text run up to 999 and then start again at 1.000."""
    values = block[:_CHECKED_CELLS].astype(np.float64)
    whole, other = values[(values % 1 == 0) & (values > 0)], values[values % 1 != 0]
    if (
        len(whole)
        and len(other)
        and other.min() > 1
        and whole.max() < 1000
        and np.median(whole) > 10 * other.max()
    ):
        raise InputError(
            f"{source} has {other[0]:.3f} among {whole.max():.0f}, so points may mark thousands.",
            "write numbers with no thousands separator.",
        )


def refuse_base_depth(rows: Table, column: str) -> None:
    """Raise for a bedGraph of each base's depth, whose rows are short and end only at a change of depth."""
    if "end" not in rows.frame or len(rows.frame) < _FEWEST_BINS:
        return
    start, end, values = rows.integers("start"), rows.integers("end"), rows.numbers(column, optional=True)
    steps, widths = values.diff().filter(start == end.shift()), (end - start).filter(values > 0)
    is_short = 2 * (widths < _NARROWEST_BIN).sum() > len(widths) and widths.n_unique() > 2
    if is_short and 2 * len(steps) > len(values) and (steps != 0).all():
        raise InputError(
            f"{rows.source} has the depth of each base, not counts of reads in bins.",
            "give it to `depthcall bulk`, or give the alignments.",
        )


def spread(values: Values) -> float:
    """Return the variance between neighbouring bins with reads, over their level: 1 or more for counts."""
    left, right = values[:-1].astype(np.float64), values[1:].astype(np.float64)
    is_pair = (left > 0) & (right > 0)
    scaled = (left - right)[is_pair] ** 2 / (left + right)[is_pair]
    # A mean, since steps are whole at low counts, and of clipped values, since events are not noise.
    return float(scaled.clip(max=9).mean()) if len(scaled) else 1.0


def _is_logarithm(values: Values) -> bool:
    positive = values[values > 0].astype(np.float64)
    if len(positive) < _FEWEST_BINS or positive.max() > _HIGHEST_LOG or (2 * positive % 1 == 0).all():
        return False
    levels, uses = np.unique(positive, return_counts=True)
    # Counts per million in many bins are small too.
    if abs(positive.sum() / 1e6 - 1) < 0.01 or _is_evenly_spaced(levels, len(positive)):
        return False
    if spread(values) < _STEADIEST_COUNTS and np.median(positive) > _HIGHEST_RATIO:
        return True
    # The logarithms of the lowest counts lie ever closer.
    gaps = np.diff(levels[uses > 1][:6])
    return bool(len(gaps) >= 3 and len(levels) < len(positive) / 4 and (gaps[1:] < 0.98 * gaps[:-1]).all())


def _is_root(values: Values) -> bool:
    """Whether undoing a square root, or CopyKit's Freeman-Tukey transform, gives whole numbers."""
    levels = np.unique(values[values > 1]).astype(np.float64)
    if len(levels) < _FEWEST_BINS or _are_whole(2 * levels):
        return False
    return _are_whole(levels**2) or _are_whole(((levels - 1 / levels) / 2) ** 2)


def _are_whole(levels: Values) -> bool:
    """Whether distinct values are as many whole numbers, but for rounding."""
    whole = levels.round()
    return bool(np.abs(levels - whole).mean() < _ROOT_ERROR and len(np.unique(whole)) > len(levels) / 2)


def _is_evenly_spaced(levels: Values, bins: int) -> bool:
    """Whether the distinct values have one step, as scaled counts do, and not just that of rounding."""
    if not 8 <= len(levels) < 0.9 * bins:
        return False
    low, high = (float(np.quantile(half, 0.25)) for half in np.array_split(np.diff(levels), 2))
    return abs(low / high - 1) < 0.01 and abs(np.log10(low) - np.log10(low).round()) > 0.01
