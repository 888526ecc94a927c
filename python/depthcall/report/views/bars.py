"""The bars beside a heatmap, each of which colours the rows by a column."""

import itertools
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from depthcall.genome.axis import Ints
from depthcall.report.views import palette

# A column with no more distinct whole numbers than this, such as a batch's, is of names and not of amounts.
_MOST_NUMBERED_GROUPS = 6


@dataclass(frozen=True, eq=False)
class Bar:
    """`groups` is each row's index in `labels` and `colours`, or -1 for none.

    Attributes
    ----------
    key
        The colour of each label in its legend, which may be none.
    is_numbered
        The labels are written on the bar.
    """

    title: str
    groups: Ints
    labels: list[str]
    colours: list[str]
    key: dict[str, str] = field(default_factory=dict)
    is_numbered: bool = False

    @classmethod
    def of(cls, values: pl.Series, rows: Ints, first_colour: int = 0) -> Self:
        """Return the bar of a column's `rows`. A value has the same colour whichever rows are drawn."""
        values = values.set(~values.is_finite().fill_null(True), None) if values.dtype.is_float() else values
        levels = values.drop_nulls().unique().sort()
        if levels.dtype.is_numeric() and len(levels) > _MOST_NUMBERED_GROUPS:
            return cls._of_amounts(values, rows)
        shown = values.gather(rows)
        groups = np.where(shown.is_null(), -1, levels.search_sorted(shown).cast(pl.Int64))
        labels = levels.cast(pl.String).to_list()
        if values.name == "clone":
            return cls("clone", groups, labels, list(map(palette.clone_colour, levels)), is_numbered=True)
        colours = [
            palette.GROUPS[(first_colour + level) % len(palette.GROUPS)] for level in range(len(levels))
        ]
        # Once the colours repeat, a legend would mislead.
        drawn = np.unique(groups[groups >= 0])
        key = {labels[level]: colours[level] for level in drawn}
        return cls(values.name, groups, labels, colours, key if len(set(key.values())) == len(key) else {})

    @classmethod
    def of_marks(cls, title: str, marks: pl.Series, colour: str) -> Self:
        """Return a bar that marks the rows for which `marks` is true."""
        return cls(title, marks.fill_null(False).cast(pl.Int64).to_numpy() - 1, ["yes"], [colour])

    @classmethod
    def _of_amounts(cls, values: pl.Series, rows: Ints) -> Self:
        """Each colour holds as many rows, so that one outlier does not take the scale."""
        shares = np.linspace(0, 1, len(palette.AMOUNTS) + 1)
        edges = np.unique(np.quantile(values.drop_nulls().to_numpy(), shares))
        shown = values.gather(rows)
        groups = np.where(shown.is_null(), -1, np.searchsorted(edges[1:-1], shown.fill_null(0), "right"))
        bounds = [f"{float(f'{edge:.3g}'):,.10g}" for edge in edges]
        labels = [f"{low} to {high}" for low, high in itertools.pairwise(bounds)]
        colours = list(palette.AMOUNTS[: len(labels)])
        return cls(values.name, groups, labels, colours, dict(zip(labels, colours, strict=True)))
