"""What a user may say about the ploidy, and how it bounds the search for a scale."""

from collections.abc import Sequence

from depthcall.errors import UsageError

DEFAULT_RANGE = (1.0, 8.0)
"""From a near-haploid tumour, which the prior makes rare, to one that has doubled twice."""

LIMITS = (0.25, 32.0)
"""The lowest and highest mean copy number that may be asked for."""

# Solutions lie a factor of up to 2 apart, so the nearest one is within this factor of any ploidy.
_REACH = 1.5


def ploidy_bounds(
    ploidy: float | None,
    ploidy_range: Sequence[float] | None,
    *,
    default: tuple[float, float] = DEFAULT_RANGE,
) -> tuple[float, float]:
    """Return the mean copy numbers to search: `ploidy_range`, or else `default` widened around `ploidy`.

    Raises
    ------
    UsageError
        If a value is outside `LIMITS`, the range is not a rising pair, or `ploidy` is outside it.
    """
    for value in (*(() if ploidy is None else (ploidy,)), *(ploidy_range or ())):
        if not LIMITS[0] <= value <= LIMITS[1]:
            raise UsageError(
                f"a ploidy of {value} is out of range.",
                f"give the mean copy number, from {LIMITS[0]:g} to {LIMITS[1]:g}.",
            )
    if ploidy_range is None:
        if ploidy is None:
            return default
        return min(default[0], ploidy / _REACH), max(default[1], ploidy * _REACH)
    if len(ploidy_range) != 2 or ploidy_range[0] >= ploidy_range[1]:
        raise UsageError(
            f"the ploidy range is {tuple(ploidy_range)}.", "give a lower and then a higher mean copy number."
        )
    low, high = ploidy_range
    if ploidy is not None and not low <= ploidy <= high:
        raise UsageError(
            f"the ploidy {ploidy:g} is outside the ploidy range, {low:g} to {high:g}.",
            "widen the range, or give only one of the two.",
        )
    return float(low), float(high)
