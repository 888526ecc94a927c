"""The ploidy that a user states: one for all cells, or a table of them."""

import logging

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.model.ploidy import ploidy_bounds

_logger = logging.getLogger(__name__)

Stated = float | pl.DataFrame | None


def search_range(
    stated: Stated, ploidy_range: tuple[float, float] | None, default: tuple[float, float]
) -> tuple[float, float]:
    """Return the lowest and the highest ploidy to try, which reach every stated one."""
    values = stated["ploidy"].unique().to_list() if isinstance(stated, pl.DataFrame) else [stated]
    lows, highs = zip(*(ploidy_bounds(value, ploidy_range, default=default) for value in values), strict=True)
    return min(lows), max(highs)


def ploidy_grid(bounds: tuple[float, float], step: float) -> Floats:
    """Return ploidies that are even in the logarithm, and include both bounds."""
    return np.geomspace(*bounds, 2 + int(np.log(bounds[1] / bounds[0]) / step))


def given_ploidies(stated: Stated, names: pl.Series) -> Floats:
    """Return the stated ploidy of each of `names`, or NaN."""
    if not isinstance(stated, pl.DataFrame):
        return np.full(len(names), np.nan if stated is None else stated, np.float64)
    unknown = stated.filter(~pl.col("cell").is_in(names.implode()))["cell"].to_list()
    if len(unknown) == len(stated):
        raise InputError(
            f"the ploidy table has {list_names(unknown)}, but the cells are {list_names(names.to_list())}.",
            "name the cells as the counts do.",
        )
    if unknown:
        _logger.warning("the ploidy table has cells that the counts lack: %s.", list_names(unknown))
    return names.to_frame().join(stated, on="cell", how="left", maintain_order="left")["ploidy"].to_numpy()
