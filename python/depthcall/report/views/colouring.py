"""The ways to colour a call: by its copy number, against the ploidy or the baseline, or by its alleles."""

import itertools
from dataclasses import dataclass
from typing import Literal

import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.calls import CALLS
from depthcall.report.views import palette
from depthcall.runs.changes import is_loh

ColourBy = Literal["copies", "ploidy", "loh", "haplotypes"]

_COPIES, _MAJOR, _MINOR = pl.col("copy_number"), pl.col("major_copy_number"), pl.col("minor_copy_number")
_GREY, _NONE = palette.COPY_NUMBERS[2], palette.COPY_NUMBERS[0]
_UNTYPED = "#e6edf3"


@dataclass(frozen=True, eq=False)
class Colouring:
    """`group` gives each call its place in `key`, or null. The last `rare` labels show only if used."""

    name: ColourBy
    title: str
    key: dict[str, str]
    group: pl.Expr
    rare: int = 0

    @property
    def colours(self) -> list[str]:
        """By `shade`: those of the key and that of no call, and then the same faded."""
        colours = [*self.key.values(), palette.NO_CALL]
        return colours + list(map(palette.faded, colours))

    @property
    def shade(self) -> pl.Expr:
        """Each call's index in `colours`."""
        shade = self.group.fill_null(len(self.key)) + pl.col("is_filtered") * (len(self.key) + 1)
        return shade.cast(pl.UInt8).alias("shade")

    def legend(self, calls: pl.DataFrame) -> dict[str, str]:
        """Return the colour of each label that a picture of `calls` needs."""
        highest = calls.select(self.group.filter(~pl.col("is_filtered")).max()).item() or 0
        shown = list(self.key.items())[: max(len(self.key) - self.rare, highest + 1)]
        return dict(shown) | {"no call": palette.NO_CALL}


def _first_of(*conditions: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(condition).then(index) for index, condition in enumerate(conditions))


def _steps(offset: int, sign: str) -> tuple[list[str], list[int]]:
    """Return the label of each colour of copy number, which is moved by `offset`, and its least value."""
    least = [*range(len(palette.COPY_NUMBERS)), *palette.AMPLIFIED]
    labels = [
        f"{sign}{low + offset}" + (f" to {sign}{high - 1 + offset}" if high - low > 1 else "")
        for low, high in itertools.pairwise(least)
    ]
    return [*labels, f"{sign}{least[-1] + offset} or more"], least


def _by_copies(title: str, labels: list[str], least: list[int], level: pl.Expr) -> Colouring:
    key = dict(zip(labels, (*palette.COPY_NUMBERS, *palette.AMPLIFIED.values()), strict=True))
    group = pl.lit(pl.Series(least)).search_sorted(level, "right").cast(pl.Int32) - 1
    return Colouring("copies", title, key, group, rare=len(labels) - 5)


def _against_baseline() -> Colouring:
    labels, least = _steps(-2, "+")
    is_gone = (_COPIES == 0) & (pl.col("baseline") > 0)
    level = pl.when(is_gone).then(0).otherwise((_COPIES - pl.col("baseline").fill_null(_COPIES) + 2).clip(1))
    return _by_copies("Against the baseline", ["no copy", "loss", "baseline", *labels[3:]], least, level)


ABSOLUTE = _by_copies("Copy number", *_steps(0, ""), _COPIES)
BASELINE = _against_baseline()
PLOIDY = Colouring(
    "ploidy",
    "Against the ploidy",
    dict(zip(CALLS, (palette.COPY_NUMBERS[copies] for copies in (0, 1, 2, 4, 7)), strict=True)),
    _first_of(*(pl.col("call") == call for call in CALLS)),
)
LOH = Colouring(
    "loh",
    "Alleles",
    {
        "no copy": _NONE,
        "LOH, 1 copy": "#b9a5e0",
        "LOH, 2 copies": "#7b4fbf",
        "LOH, 3 or more": "#3f1a78",
        "balanced": _GREY,
        "imbalanced": "#f2c879",
        "no alleles": _UNTYPED,
    },
    _first_of(
        _COPIES == 0,
        *(is_loh() & copies for copies in (_COPIES == 1, _COPIES == 2, _COPIES > 2)),
        _MAJOR == _MINOR,
        (_MAJOR > _MINOR) & (_MINOR > 0),
        pl.lit(True),
    ),
    rare=1,
)
_A, _B = pl.col("a_copy_number"), pl.col("b_copy_number")
HAPLOTYPES = Colouring(
    "haplotypes",
    "Haplotypes",
    {
        "no copy": _NONE,
        "only A": "#1b7837",
        "only B": "#b35806",
        "more A": "#9bd39a",
        "more B": "#fdc076",
        "balanced": _GREY,
        "no alleles": _UNTYPED,
    },
    _first_of(_COPIES == 0, _B == 0, _A == 0, _A > _B, _B > _A, _A == _B, pl.lit(True)),
    rare=1,
)


def colourings(calls: pl.DataFrame, by_copies: Colouring = ABSOLUTE) -> list[Colouring]:
    """Return `by_copies`, and the other colourings that `calls` have the columns for."""
    needs = {"call": PLOIDY, "minor_copy_number": LOH, "a_copy_number": HAPLOTYPES}
    return [by_copies, *(needs[column] for column in needs if calls[column].null_count() < len(calls))]


def choose_colouring(calls: pl.DataFrame, name: ColourBy, by_copies: Colouring = ABSOLUTE) -> Colouring:
    """Return the colouring of that name."""
    offered = {colouring.name: colouring for colouring in colourings(calls, by_copies)}
    if name in offered or calls.is_empty():
        return offered.get(name, by_copies)
    needs = {"loh": " Alleles need a call with --snps.", "haplotypes": " Haplotypes need cells with --snps."}
    raise UsageError(
        f'the calls here cannot be coloured by "{name}".',
        f"give one of {', '.join(offered)}.{needs.get(name, '')}",
    )
