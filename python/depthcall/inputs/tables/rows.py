"""Describes a table's first rows in the terms of `Layout`: the kinds of their fields, and their spacing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from depthcall.inputs.tables.table import REGION

Rows = list[list[str]]

NUMBER = re.compile(r"-?\d([\d.,'_]|\s\d{3})*([eE][-+]?\d+)?( ?[kKmMgG]?[bB]?p?)")
"""What is meant as a number, whether or not it can be read."""
# Each kind of field, and the share of a column that must be of it. A flawed value is refused later.
_KINDS = {
    "i": (re.compile(r"\d+"), 1),
    "h": (re.compile(r"\d+\.\d\d"), 1),
    "f": (NUMBER, 0.5),
    "s": (re.compile(r"[-+.*]"), 0.5),
    "b": (re.compile(r"([^:]*[#_:])?[ACGT]{8}[ACGT+_]*(-\d+)?"), 0.5),
}
# So many values show the kinds, over all columns.
_SAMPLED_FIELDS = 5000
# No tool gives only the starts of bins narrower than this, in bases.
_NARROWEST_BIN = 100
# Rows of one width from this up, in bases, are bins however many are left out.
_WIDER_THAN_READS = 1000


def usual_width(rows: Rows) -> int:
    """Return the fields of most rows, up to the last that is not empty."""
    widths = (next((len(row) - place for place, it in enumerate(reversed(row)) if it), 1) for row in rows)
    return Counter(widths).most_common(1)[0][0]


def field_kinds(rows: Rows) -> str:
    """Return a letter for each column."""
    width = usual_width(rows)
    sample = [row[:width] for row in rows if len(row) >= width][: max(5, _SAMPLED_FIELDS // width)]
    return ("r" if has_regions(sample) else "c") + "".join(map(_kind, list(zip(*sample, strict=True))[1:]))


def has_regions(rows: Rows) -> bool:
    """Whether the first column holds regions. A contig may be named like one, but its name comes again."""
    regions = [row[0] for row in rows if row and re.fullmatch(REGION, row[0])]
    is_plain = all(re.search(r":[^:]+(-|\.\.)\d", region) for region in regions)
    return 2 * len(regions) > len(rows) and (is_plain or 2 * len(set(regions)) > len(regions) > 2)


def spacing(rows: Rows, names: Sequence[str] = ("chrom", "start", "end")) -> str:
    """Return how the rows follow one another. What `names` calls the end may turn out to be a value."""
    places = [names.index(name if name in names else "start") for name in ("chrom", "start", "end")]
    spans: list[tuple[str, float, float]] = []
    for row in rows:
        with suppress(ValueError, IndexError):
            start, end = (float(re.sub(r"[,'\s]", "", row[place])) for place in places[1:])
            spans.append((row[places[0]], start, end))
    pairs = [(row[1], row[2], after[1]) for row, after in pairwise(spans) if row[0] == after[0]]
    is_even = len({end - start for start, end, _ in pairs}) == 1
    if _mostly(start < end and 0 <= after - end <= 1 for start, end, after in pairs):
        return "grid" if is_even else "tiles"
    if (
        is_even
        and (size := round(pairs[0][1] - pairs[0][0], -1)) >= _WIDER_THAN_READS
        and all(after > start and (after - start) % size == 0 for start, _, after in pairs)
    ):
        return "grid"
    is_interval = not (
        _mostly(end <= start for _, start, end in spans)
        or _mostly(after == start + 1 and end > after for start, end, after in pairs)
    )
    steps = [after - start for start, _, after in pairs]
    is_regular = len(steps) > 2 and len(set(steps)) == 1 and not (is_even and is_interval)
    if min(steps, default=0) >= _NARROWEST_BIN and (is_regular or (not is_interval and spans[0][1] <= 1)):
        return "starts"
    return "apart" if is_interval else "bases"


def _kind(column: Sequence[str]) -> str:
    for kind, (pattern, least) in _KINDS.items():
        if sum(map(bool, map(pattern.fullmatch, column))) >= least * len(column):
            return kind
    # Names of cells come again and again. Those of genes come in runs, and those of reads once or twice.
    changes = sum(name != after for name, after in pairwise(column))
    return "b" if 4 * len(set(column)) < changes else "w"


def _mostly(holds: Iterable[bool]) -> bool:
    return sum(1 if is_true else -1 for is_true in holds) > 0
