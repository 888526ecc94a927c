"""Calls cells and pseudobulks on the shared core, each with its clone as the prior.

Calls are a frame with a row for each segment: ``owner``, the index of its cell or clone; ``first`` and
``end``, among the usable bins; ``copy_number fractional_copy_number log_error``; and from the default model
``copy_number_low copy_number_high log_event_error baseline is_artefact``.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix
from depthcall.cells.layout import Layout
from depthcall.cells.quality import mapd_windows
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Copies
from depthcall.inputs.counts.spool import Values

MEASURES = ("label", "dispersion", "raw_mapd", "mapd", "raw_dimapd", "dimapd")
"""What a call says of its cell: its clone or -1, and its noise."""

NO_CALLS = pl.DataFrame(
    schema=dict.fromkeys(("owner", "first"), pl.Int64)
    | dict.fromkeys(("copy_number", "fractional_copy_number", "log_error"), pl.Float64)
)


@dataclass(frozen=True, eq=False)
class Template:
    """A clone as a prior: its `calls`, its share of the cells, and which segments vary from cell to cell."""

    calls: pl.DataFrame
    share: float = 1.0
    is_variable: Flags | None = None


@dataclass(frozen=True, eq=False)
class Priors:
    """What is known of some cells before their call, with a row for each.

    Attributes
    ----------
    ploidies, probabilities
        Their solutions. The first is used.
    sexes
        Their rows of the baselines.
    clones
        The templates that each may follow, the likeliest first.
    """

    ploidies: Floats
    probabilities: Floats
    sexes: Ints
    clones: Sequence[Sequence[int]]

    def rows(self, batch: slice) -> list[tuple[float, list[list[float]], int, Sequence[int]]]:
        """Return some cells' priors, as the kernel takes them."""
        ploidies = self.ploidies[batch]
        others = np.stack(
            [np.nan_to_num(ploidies / ploidies[:, :1], nan=1), self.probabilities[batch]], axis=2
        )
        columns = (
            ploidies[:, 0].tolist(),
            others[:, 1:].tolist(),
            self.sexes[batch].tolist(),
            self.clones[batch],
        )
        return list(zip(*columns, strict=True))


class Caller:
    """Calls batches of cells. `baselines` is sexes × usable bins, and `templates` are the clones."""

    def __init__(
        self, layout: Layout, settings: Settings, baselines: Copies, templates: Sequence[Template] = ()
    ) -> None:
        self._bins = len(layout)
        firsts = [np.r_[0, np.flatnonzero(copies[1:] != copies[:-1]) + 1] for copies in baselines]
        self._kernel = _core.CellCaller(
            layout.kernel,
            layout.clean_bases,
            layout.breaks(settings.max_imputed).tolist(),
            mapd_windows(layout).tolist(),
            settings.penalty(layout),
            [
                ([*first, self._bins], copies[first].tolist())
                for first, copies in zip(firsts, baselines, strict=True)
            ],
            list(map(self._template, templates)),
        )

    def _template(self, template: Template) -> tuple[tuple[list[int], list[float]], list[bool], float]:
        copies = template.calls["copy_number"].to_list()
        is_variable = [False] * len(copies) if template.is_variable is None else template.is_variable.tolist()
        return ([*template.calls["first"], self._bins], copies), is_variable, float(np.log(template.share))

    def call_cells(
        self, arrays: list[Values], curves: Floats, priors: Priors, batch: slice
    ) -> tuple[Floats, Floats]:
        """Return the flat segments and `MEASURES` of a batch of cells, for `frames`."""
        return self._kernel.call_cells(arrays, curves[batch].tolist(), priors.rows(batch))

    def call_sums(self, observed: Matrix, expected: Matrix, priors: Priors) -> pl.DataFrame:
        """Return the calls of rows of usable bins, where `expected` sums to `observed`."""
        return self.frames([self._kernel.call_sums(observed, expected, priors.rows(slice(None)))])[0]

    def frames(self, batches: Sequence[tuple[Floats, Floats]]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the calls of all the batches' cells, and their `MEASURES`."""
        segments, measures = map(np.concatenate, zip(*batches, strict=True))
        first, copies, fractional, low, high, error, event_error, baseline, is_artefact = segments.reshape(
            -1, 9
        ).T
        first = first.astype(np.int64)
        calls = {
            "owner": np.cumsum(first == 0) - 1,
            "first": first,
            "end": (np.roll(first, -1) - 1) % self._bins + 1,
            "copy_number": copies,
            "fractional_copy_number": fractional,
            "log_error": np.log(error + 1e-300),
            "copy_number_low": low,
            "copy_number_high": high,
            "log_event_error": np.log(event_error + 1e-300),
            "baseline": baseline,
            "is_artefact": is_artefact > 0,
        }
        return pl.DataFrame(calls), pl.DataFrame(measures.reshape(-1, len(MEASURES)), MEASURES, orient="row")


def painted(calls: pl.DataFrame, values: pl.Expr) -> Floats:
    """Return `values` of one owner's calls in each usable bin."""
    each, sizes = calls.select(values, bins=pl.col("end") - pl.col("first"))
    return np.repeat(each.to_numpy(), sizes.to_numpy())
