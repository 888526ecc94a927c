"""A small chart as plain data, which the page and the figures each know how to draw."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from depthcall.genome.axis import Floats, Ints


@dataclass(frozen=True, eq=False)
class Layer:
    """Marks of one colour. Bars and tiles have their edges in `x`, and a band lies between `low` and `y`.

    Attributes
    ----------
    label
        Its name in the legend.
    texts
        What to write above each point.
    rows
        The row behind each point, in the table of cells or of solutions.
    strengths
        Of tiles, whose edges are also in `y`: rows × columns of opacities.
    """

    kind: Literal["points", "line", "bars", "band", "tiles"]
    x: Floats
    y: Floats
    colour: str
    label: str | None = None
    opacity: float = 1
    low: Floats | float = 0
    texts: list[str] | None = None
    rows: Ints | None = None
    strengths: Floats | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    layers: list[Layer]
    is_log_x: bool = False


def from_zero(values: Floats, least: float) -> tuple[float, float]:
    """Return a range that holds the values and `least`, with room above for a legend."""
    return 0, 1.25 * float(np.nanmax(values, initial=least))
