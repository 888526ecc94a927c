"""The scale that a run uses, by the user's options and the comparison of models."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.bulk.options import Options
from depthcall.bulk.scale.levels import Levels
from depthcall.bulk.scale.search import Search
from depthcall.bulk.scale.solutions import Scale, Solution, compare_models, solution_table
from depthcall.errors import UsageError
from depthcall.model.ploidy import DEFAULT_RANGE, ploidy_bounds
from depthcall.model.rescoring import CopyScale

# Ploidies at which the published table is anchored.
_PUBLISHED_RANGE = (1.5, 8.0)


@dataclass(frozen=True)
class Choice:
    """The solutions, the likeliest first, and the index of the one that is `used`.

    Attributes
    ----------
    alternatives
        The others that may be true, each with its probability. There are none if the user has picked one.
    surface
        ``purity ploidy log_likelihood``, unless the purity was known.
    """

    levels: Levels
    solutions: list[Solution]
    used: int
    alternatives: list[tuple[float, CopyScale]]
    surface: pl.DataFrame | None

    @property
    def scale(self) -> Scale:
        return self.solutions[self.used].scale

    @property
    def is_tumour(self) -> bool:
        return self.solutions[self.used].is_tumour

    def table(self, exact: Scale) -> pl.DataFrame:
        """Return `BulkRun.solutions`, whose first row is the one used, at the `exact` scale of the calls."""
        solutions = list(self.solutions)
        solutions[self.used] = Solution(exact, solutions[self.used].probability, self.is_tumour)
        return solution_table(solutions, self.levels).sort(
            pl.col("rank") != self.used + 1, maintain_order=True
        )


def choose_scale(levels: Levels, options: Options) -> Choice:
    """Return the solutions that the `options` allow.

    Raises
    ------
    UsageError
        If the solution that they pick is not listed.
    """
    default = _PUBLISHED_RANGE if options.as_published else DEFAULT_RANGE
    search = Search(
        levels, ploidy_bounds(options.ploidy, options.ploidy_range, default=default), options.ploidy
    )
    purity, surface = options.purity or (1.0 if options.as_published else None), None
    if options.depth_per_copy is not None:
        scale = Scale(options.depth_per_copy, purity or 1.0)
        is_altered = levels.votes @ (np.rint(scale.copies(levels.depth)) != options.baseline) >= 1
        solutions = [Solution(scale, 1.0, bool(is_altered) and not options.is_germline)]
    elif options.is_germline:
        peak = search.without_tumour(is_known=True)
        solutions = [Solution(Scale.at(peak.ploidy, 1.0, levels.mean), 1.0, is_tumour=False)]
    else:
        solutions, surface = compare_models(search, purity)
    if (options.solution or 1) > len(solutions):
        raise UsageError(
            f"--solution is {options.solution}, but these options give only {len(solutions)}.",
            "give a rank from solutions.parquet of a run with the same other options.",
        )
    others = (
        [] if options.solution else [(other.probability, other.scale.copy_scale) for other in solutions[1:]]
    )
    return Choice(levels, solutions, (options.solution or 1) - 1, others, surface if purity is None else None)
