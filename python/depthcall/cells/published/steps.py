"""The steps of Cell Ranger DNA's method, one at a time, on a frame of one cell.

A cell is ``chrom start end gc mappability count``, sorted within each contig. Each step runs the code that
``call_cells(as_published=True)`` runs.
"""

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Ints, Matrix
from depthcall.cells.calls.imputation import on_genome
from depthcall.cells.layout import Layout
from depthcall.cells.published import curves
from depthcall.cells.published.confidence import rounded
from depthcall.cells.published.curves import total_reads, windows_of
from depthcall.cells.published.scale import (
    GRID_STEP,
    PUBLISHED_RANGE,
    Segments,
    ranked_ploidies,
    sine_objective,
)
from depthcall.cells.scale.stated import ploidy_grid
from depthcall.cells.settings import PUBLISHED_THRESHOLD
from depthcall.cells.signal.coverage import is_mappable
from depthcall.errors import UsageError
from depthcall.model.confidence import phred
from depthcall.model.ploidy import ploidy_bounds


def mappable_bins(bins: pl.DataFrame, *, min_mappability: float = 0.7) -> pl.DataFrame:
    """Return the `bins` that have a GC fraction, and a mappability above `min_mappability`."""
    _require(bins, "gc", "mappability")
    return bins.filter(is_mappable(bins, min_mappability))


def window_bins(cell: pl.DataFrame, *, window_reads: float = 200) -> int:
    """Return the number of bins that hold `window_reads` on average."""
    _require(cell, "count")
    return int(windows_of(window_reads, np.array([cell["count"].mean()], np.float64), len(cell))[0])


def fit_gc_curve(cell: pl.DataFrame, *, window_reads: float = 200) -> tuple[float, float]:
    """Return the terms ``l, q`` that give the corrected coverage of the windows the least entropy."""
    layout, window = _layout(cell), window_bins(cell, window_reads=window_reads)
    linear, quadratic = curves.least_entropy_parabolas(_row(layout, "count"), layout, np.array([window]))[0]
    return float(linear), float(quadratic)


def expected_reads(cell: pl.DataFrame, linear: float, quadratic: float) -> pl.DataFrame:
    """Return `cell` with ``expected``: its reads spread by size, mappability and the GC curve.

    The curve is ``1 + linear × (gc - 0.45) + quadratic × (gc - 0.45)²``, and at least 0.05.
    """
    layout = _layout(cell)
    expected = curves.parabola_expected(
        layout, np.array([[linear, quadratic]]), total_reads(_row(layout, "count"))
    )
    return cell.with_columns(expected=expected[0, layout.index.argsort()])


def breakpoint_ratios(cell: pl.DataFrame, *, window_reads: float = 200) -> pl.DataFrame:
    """Return `cell`, which has ``expected``, with ``llr``: the evidence of a breakpoint before each bin."""
    layout, window = _layout(cell), window_bins(cell, window_reads=window_reads)
    contigs = (np.split(_row(layout, name)[0], layout.contig_edges[1:-1]) for name in ("count", "expected"))
    ratios = [
        _core.windowed_ratios(counts, expected, window)[:-1]
        for counts, expected in zip(*contigs, strict=True)
    ]
    return cell.with_columns(llr=np.concatenate(ratios)[layout.index.argsort()])


def find_segments(
    cell: pl.DataFrame, *, window_reads: float = 200, threshold: float = PUBLISHED_THRESHOLD
) -> pl.DataFrame:
    """Return ``chrom start end bins count expected`` by the three-step search. `cell` has ``expected``."""
    layout, search = _layout(cell), (window_bins(cell, window_reads=window_reads), threshold)
    counts, expected = _row(layout, "count"), _row(layout, "expected")
    edges = np.array(_core.segment_cells(counts, expected, layout.contig_edges.tolist(), [search])[0])
    found = Segments.between(counts[0], expected[0], edges)
    return _spans(layout, edges, bins=np.diff(edges), count=found.observed, expected=found.expected)


def rank_ploidies(
    segments: pl.DataFrame, *, ploidy: float | None = None, ploidy_range: tuple[float, float] | None = None
) -> pl.DataFrame:
    """Return ``rank ploidy objective``: the minima of the sin² objective that fit, the chosen one first."""
    _require(segments, "bins", "count", "expected")
    bins, count, expected = segments.select("bins", "count", "expected").cast(pl.Float64).to_numpy().T
    found = Segments(np.r_[0, np.cumsum(bins)].astype(np.int64), count, expected)
    grid = ploidy_grid(ploidy_bounds(ploidy, ploidy_range, default=PUBLISHED_RANGE), GRID_STEP)
    ploidies = ranked_ploidies(found, grid, np.nan if ploidy is None else ploidy)[0]
    objective = sine_objective(found.levels, bins, ploidies)
    return pl.DataFrame({"ploidy": ploidies, "objective": objective}).with_row_index("rank", 1)


def round_segments(cell: pl.DataFrame, segments: pl.DataFrame, ploidy: float) -> pl.DataFrame:
    """Return ``chrom start end copy_number confidence fractional_copy_number``, with equal neighbours joined.

    The confidence is the Phred score of a negative binomial or Poisson total staying within half a copy.
    """
    layout = _layout(cell)
    counts = _row(layout, "count")[0]
    found = Segments.between(counts, _row(layout, "expected")[0], _located(layout, segments)[1])
    call = rounded(found, counts, ploidy, layout.contig_edges)
    return _spans(
        layout,
        np.r_[call["first"], len(layout)],
        copy_number=call["copy_number"].cast(pl.Int64).to_numpy(),
        confidence=phred(call["log_error"]),
        fractional_copy_number=call["fractional_copy_number"].to_numpy(),
    )


def impute_segments(
    bins: pl.DataFrame, calls: pl.DataFrame, *, min_mappability: float = 0.7, max_imputed: int = 500_000
) -> pl.DataFrame:
    """Return `calls` over all `bins`, with ``imputed_bases``, and no-calls where nothing can be imputed."""
    _require(calls, "copy_number", "confidence", "fractional_copy_number")
    layout = _layout(bins, min_mappability)
    calls, edges = _located(layout, calls)
    log_error = pl.col("confidence") * (-np.log(10) / 10)
    calls = calls.select(
        "copy_number", "fractional_copy_number", owner=0, first=edges[:-1], log_error=log_error
    )
    return on_genome(calls, pl.Series("cell", [0]), layout, max_imputed).drop("cell")


def _require(frame: pl.DataFrame, *columns: str) -> None:
    if frame.is_empty() or any(
        name not in frame or frame[name].null_count() == len(frame) for name in columns
    ):
        raise UsageError(
            f"this step needs rows with {', '.join(columns)}, "
            f"and got {len(frame)} with {', '.join(frame.columns)}.",
            "give it the result of the step before.",
        )


def _layout(bins: pl.DataFrame, min_mappability: float | None = None) -> Layout:
    _require(bins, "chrom", "start", "end", "gc", "mappability")
    is_usable = True if min_mappability is None else is_mappable(bins, min_mappability)
    marked = bins.with_columns(
        pl.col("chrom").cast(pl.String), is_usable=is_usable, is_excluded=False, bias=1.0
    )
    usable = marked.filter("is_usable")
    if usable.is_empty() or not is_mappable(usable, 0).all():
        raise UsageError("this step needs bins with GC and mappability.", "pass them through mappable_bins.")
    return Layout.of(marked)


def _row(layout: Layout, name: str) -> Matrix:
    _require(layout.bins, name)
    values = layout.column(name)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise UsageError(f"the cell's {name} is missing, negative or infinite in some bins.")
    return values[None].astype(np.float32)


def _spans(layout: Layout, edges: Ints, **columns: np.ndarray) -> pl.DataFrame:
    """Return the stretches between `edges` with their `columns`, in the order of the bins."""
    first, last = layout.index[edges[:-1]], layout.index[edges[1:] - 1]
    spans = layout.bins[first].select("chrom", "start", end=layout.bins["end"].gather(last), **columns)
    return spans[first.argsort()]


def _located(layout: Layout, segments: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """Return `segments` in the order of the layout, and their edges in it."""
    _require(segments, "chrom", "start")
    firsts = layout.bins[layout.index].select("chrom", "start").with_row_index("first")
    located = segments.join(firsts, on=["chrom", "start"]).sort("first")
    edges = np.r_[located["first"].cast(pl.Int64), len(layout)]
    if len(located) < len(segments) or not np.isin(layout.contig_edges, edges).all():
        raise UsageError("the segments do not tile these bins.", "give the bins that they were found in.")
    return located, edges
