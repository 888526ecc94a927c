"""The heatmap of cells or of samples: which rows, in what order, and what stands beside them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import UsageError
from depthcall.genome.axis import Floats, Ints
from depthcall.genome.contigs import list_names
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bars import Bar
from depthcall.report.views.calls import in_rows, placed_calls
from depthcall.report.views.colouring import Colouring
from depthcall.report.views.rows import kept_gaps, ordered_cells
from depthcall.runs.cells import CellRun

_logger = logging.getLogger(__name__)

# Bars that are drawn unasked, beside those of the clones and flags.
_MOST_BARS = 6


@dataclass(frozen=True, eq=False)
class Heatmap:
    """The rows from top to bottom.

    Attributes
    ----------
    table
        Their columns, of which the first is their names.
    order
        The row of the run's or the cohort's own table that each is.
    calls
        As from `placed_calls`.
    gaps
        Their tree, as `rows.py` describes it, if they have one.
    """

    table: pl.DataFrame
    order: Ints
    calls: pl.DataFrame
    bars: list[Bar]
    gaps: Floats | None = None

    @classmethod
    def of_cells(
        cls,
        run: CellRun,
        axis: GenomeAxis,
        *,
        annotate: Sequence[str] | None = None,
        order_by: Sequence[str] = (),
        cells: Sequence[str] | None = None,
        hide_flagged: bool = False,
    ) -> Self:
        """The options are those of `plot_run`."""
        order, gaps = ordered_cells(run)
        table = run.cells[order]
        is_kept = _is_listed(table["cell"], cells) & ~(table["is_noisy"] & hide_flagged)
        if not is_kept.any():
            raise UsageError("every cell that would be drawn is flagged.", "leave out --hide-flagged.")
        rows, groups = _sorted_rows(table, is_kept, order_by)
        shown = table[rows]
        bars = [Bar.of(table["clone"], rows), Bar.of_marks("flag", shown["is_noisy"], palette.FLAGGED)]
        bars = bars[:1] if hide_flagged else bars
        if shown["is_normal"].fill_null(False).n_unique() > 1:
            bars.append(Bar.of_marks("normal", shown["is_normal"], palette.MUTED))
        bars += _user_bars(table, rows, ["sample", *run.metadata_columns], annotate, order_by)
        calls = placed_calls(in_rows(run.relative_segments(), shown["cell"]), axis)
        return cls(shown, order[rows], calls, bars, kept_gaps(gaps, rows, groups))

    @classmethod
    def of_samples(
        cls,
        samples: pl.DataFrame,
        segments: pl.DataFrame,
        axis: GenomeAxis,
        metadata: Sequence[str],
        *,
        annotate: Sequence[str] | None = None,
        order_by: Sequence[str] = (),
    ) -> Self:
        """Return the heatmap of a cohort's tables, whose samples keep their order unless asked."""
        rows, _ = _sorted_rows(samples, pl.repeat(True, len(samples), eager=True), order_by)
        segments = segments.with_columns(
            major_copy_number=pl.col("copy_number") - pl.col("minor_copy_number")
        )
        calls = placed_calls(in_rows(segments, samples["sample"].gather(rows)), axis)
        return cls(samples[rows], rows, calls, _user_bars(samples, rows, metadata, annotate, order_by))

    def shades(self, colouring: Colouring, axis: GenomeAxis, rows: Ints, columns: int) -> NDArray[np.uint8]:
        """Return `rows` × `columns`: the index in the colouring's colours at the centre of each column."""
        calls = self.calls.join(pl.DataFrame({"row": rows}).with_row_index("line"), on="row")
        lefts, rights = (
            np.ceil(calls[edge].to_numpy() * (columns / axis.length) - 0.5) for edge in ("left", "right")
        )
        # Each call is a step up and a step down, and a running sum fills the columns between.
        steps, blank = np.zeros((len(rows), columns + 1), np.uint8), np.uint8(len(colouring.key))
        heights = calls.select(colouring.shade).to_series().to_numpy() - blank
        np.add.at(steps, (calls["line"], lefts.astype(np.int64)), heights)
        np.subtract.at(steps, (calls["line"], rights.astype(np.int64)), heights)
        return np.cumsum(steps[:, :-1], axis=1, dtype=np.uint8) + blank


def _is_listed(names: pl.Series, cells: Sequence[str] | None) -> pl.Series:
    if cells is None:
        return names.is_not_null()
    is_listed, unknown = names.is_in(list(cells)), sorted(set(cells) - set(names))
    if not is_listed.any():
        raise UsageError(
            f"the run has none of the cells listed; it has {list_names(names.to_list())}.",
            "give names from the report's table, or from cells.parquet.",
        )
    if unknown:
        _logger.warning("the run lacks %s of the cells listed: %s.", f"{len(unknown):,}", list_names(unknown))
    return is_listed


def _sorted_rows(table: pl.DataFrame, is_kept: pl.Series, order_by: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the kept rows in order, and for each a number that changes where a value of `order_by` does."""
    rows = is_kept.arg_true().cast(pl.Int64).to_numpy()
    if not order_by:
        return rows, np.zeros(len(rows), np.int64)
    keys = table[_columns(table, order_by)][rows]
    order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True, maintain_order=True)).to_series()
    return rows[order], keys[order].to_struct().rle_id().cast(pl.Int64).to_numpy()


def _user_bars(
    table: pl.DataFrame,
    rows: Ints,
    usual: Sequence[str],
    annotate: Sequence[str] | None,
    order_by: Sequence[str],
) -> list[Bar]:
    """A column that orders the rows gets a bar too. Unasked, one that is constant or all names gets none."""
    if annotate is None:
        varied = [name for name in usual if table[name].n_unique() > 1]
        annotate = [
            name for name in varied if table[name].dtype.is_numeric() or not table[name].is_unique().all()
        ]
        annotate = annotate[:_MOST_BARS]
    names = _columns(table, [*annotate, *order_by])
    bars: list[Bar] = []
    for name in names:
        if name not in ("clone", table.columns[0]):
            bars.append(Bar.of(table[name], rows, sum(len(bar.labels) for bar in bars)))
    return bars


def _columns(table: pl.DataFrame, asked: Sequence[str]) -> list[str]:
    """Return the table's own names for those asked, in which letter case counts only if it has to."""
    spelled = {name.lower(): name for name in table.columns} | {name: name for name in table.columns}
    names = []
    for name in asked:
        if (found := spelled.get(name, spelled.get(name.strip().lower()))) is None:
            raise UsageError(
                f'there is no column "{name}"; the columns are {", ".join(table.columns)}.',
                "give one of them, or add your own with --metadata.",
            )
        names.append(found)
    return list(dict.fromkeys(names))
