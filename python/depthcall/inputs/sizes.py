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


def parse_size(size: Size, what: str = "the size") -> int:
    """Return a size in bases. `what` names it in a message."""
    bases: Fraction | float | None = None
    if isinstance(size, Real):
        bases = float(size)
    elif parts := _SIZE.fullmatch(str(size)):
        bases = Fraction(re.sub("[,_]", "", parts[1])) * _UNITS[parts[2].lower()]
        # 20.000 may be twenty thousand.
        if not parts[2] and re.fullmatch(r"\d+\.\d{3}", parts[1]):
            bases = None
    if bases is None or bases % 1 != 0:
        raise UsageError(
            f'{what} is "{size}", which is not a whole number of bases.', "write it as 20000, 20kb or 1.5Mb."
        )
    return int(bases)


def optional_size(size: Size | None, what: str) -> int | None:
    """Return `parse_size` of a size that is given."""
    return None if size is None else parse_size(size, what)


def parse_region(region: str) -> tuple[str, int, int | None] | None:
    """Return the parts of ``chr1:500kb-2Mb``, or of ``chr1:5Mb`` with no end. Any other text gives None."""
    chrom, _, place = region.strip().rpartition(":")
    start, *ends = sizes = [_SIZE.fullmatch(part) for part in re.split(r"-|–|\.\.", place, maxsplit=1)]
    if not (chrom and start and all(sizes)):
        return None
    first = parse_size(start[0], "the region's start")
    if not (end := ends[0] if ends else None):
        return chrom, first, None
    last = parse_size(end[0], "the region's end")
    if end[2] and start[0].strip().isdigit() and 1 < first < last / _UNITS[end[2].lower()]:
        raise UsageError(
            f'the start of the region "{region}" may be in bases or in the unit of its end.',
            f"give it a unit, as in {first}{end[2]}b or {first}bp.",
        )
    return chrom, first, last
