"""Sizes and regions as people type them. This module is light, so that ``--help`` stays quick."""

import re
from fractions import Fraction
from numbers import Real

from depthcall.errors import UsageError

Size = int | str
"""A number of bases: ``500000``, or text such as ``"500kb"``, ``"1.5 Mb"``, ``"500,000"`` or ``"5e5"``."""

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_NUMBER = r"(?:[1-9]\d{0,2}(?:[,_]\d{3}){1,5}|\d{1,18}(?:\.\d{0,9})?|\.\d{1,9})(?:e\+?\d{1,2})?"
_SIZE = re.compile(rf"\s*({_NUMBER})\s*([kmg]?)(?:bp?|bases)?\s*", re.IGNORECASE)
_RANGE = re.compile(r"(.+):([^:]+?)(?:-|–|\.\.)([^:]+)")


def parse_size(size: Size, what: str = "the size") -> int:
    """Return a size in bases. `what` names it in a message."""
    bases: Fraction | Real | None = None
    if isinstance(size, Real):
        bases = size
    elif parts := _SIZE.fullmatch(str(size)):
        bases = Fraction(re.sub("[,_]", "", parts[1])) * _UNITS[parts[2].lower()]
        # 20.000 may be twenty thousand.
        if not parts[2] and re.fullmatch(r"\d+\.\d{3}", parts[1]):
            bases = None
    if bases is None or bases % 1 != 0:
        raise UsageError(
            f'{what} is "{size}", which is not a whole number of bases.', "write it as 20000, 20kb or 1.5Mb."
        )
    return int(bases // 1)


def optional_size(size: Size | None, what: str) -> int | None:
    """Return `parse_size` of a size that is given."""
    return None if size is None else parse_size(size, what)


def parse_region(region: str) -> tuple[str, int, int] | None:
    """Return the contig and the ends of a region such as ``chr1:500kb-2Mb``, or None without a range."""
    parts = _RANGE.fullmatch(region.strip())
    if not (parts and (start := _SIZE.fullmatch(parts[2])) and (end := _SIZE.fullmatch(parts[3]))):
        return None
    if (
        end[2]
        and start[0].strip().isdigit()
        and 1 < int(start[1]) < parse_size(end[0]) / _UNITS[end[2].lower()]
    ):
        raise UsageError(
            f'the start of the region "{region}" may be in bases or in the unit of its end.',
            f"give it a unit, as in {start[1]}{end[2]}b or {start[1]}bp.",
        )
    return parts[1], parse_size(start[0], "the region's start"), parse_size(end[0], "the region's end")
