"""Cell Ranger DNA's method over a sample. Each cell is called from its own reads alone."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.cells.arrays import Floats, Ints, Matrix, sums
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.calls.caller import MEASURES, NO_CALLS
from depthcall.cells.clones.pseudobulk import shares_in_blocks
from depthcall.cells.layout import Layout
from depthcall.cells.published import curves
from depthcall.cells.published.confidence import rounded
from depthcall.cells.published.scale import GRID_STEP, PUBLISHED_RANGE, Segments, ranked_ploidies
from depthcall.cells.quality import mapd_windows
from depthcall.cells.scale.ploidy import Solutions
from depthcall.cells.scale.stated import ploidy_grid
from depthcall.cells.settings import PUBLISHED_THRESHOLD, Settings
from depthcall.cells.signal.baseline import Karyotype
from depthcall.cells.signal.first_pass import FirstPass
from depthcall.cells.study import Study
from depthcall.inputs.counts.matrix import Counts


@dataclass(frozen=True, eq=False)
class PublishedMethod:
    """The steps that `call_cohort` takes. The cells' segments are kept from the first to the last."""

    settings: Settings
    karyotype: Karyotype
    _segments: list[Segments] = field(default_factory=list)
    ploidy_range = PUBLISHED_RANGE

    def fit(self, counts: Counts, layout: Layout) -> FirstPass:
        """Return the first pass of every cell."""

        def work(batch: Ints) -> tuple[list[Segments], Floats, Floats, Matrix, Matrix]:
            observed = gather(counts, batch, layout.index)
            parabolas, expected = self._curves(observed, layout)
            blocks = [sums(values, layout.block_edges).astype(np.float32) for values in (observed, expected)]
            fullest = observed.max(axis=1).astype(np.float64)
            return self._search(observed, expected, layout), parabolas, fullest, blocks[0], blocks[1]

        parts = map_batches(work, np.arange(len(counts.cells)), bins=len(layout), description="Fitting cells")
        segments, *arrays = zip(*parts, strict=True)
        self._segments[:] = [own for part in segments for own in part]
        parabolas, fullest, observed, expected = map(np.concatenate, arrays)
        return FirstPass(parabolas, np.ones(len(fullest)), fullest, observed, expected)

    def terms(self, layout: Layout) -> Matrix:
        """Return what the curves respond to, as terms × usable bins."""
        offsets = (layout.column("gc") - curves.GC_CENTRE).astype(np.float32)
        return np.stack([offsets, offsets**2])

    def gc_responses(self, parabolas: Floats, _layout: Layout) -> tuple[Floats, Floats]:
        """Return each curve's terms, and its slope."""
        return parabolas, parabolas[:, 0]

    def solve(
        self, cells: Ints, _layout: Layout, bounds: tuple[float, float], given: Floats, *_: object
    ) -> Solutions:
        """Return the cells' ploidies."""
        grid = ploidy_grid(bounds, GRID_STEP)
        found = [
            ranked_ploidies(self._segments[cell], grid, own) for cell, own in zip(cells, given, strict=True)
        ]
        ploidies = np.full((len(cells), max(len(own) for own, _ in found)), np.nan)
        for row, (own, _assumed) in zip(ploidies, found, strict=True):
            row[: len(own)] = own
        return Solutions(ploidies, np.full(ploidies.shape, np.nan), np.array([own[1] for own in found]))

    def call(
        self, counts: Counts, study: Study, layout: Layout
    ) -> tuple[Layout, pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """Return the layout, the cells' calls and measures, and the clones' calls, which change no cell's."""
        labels, windows = study.clustering.labels, mapd_windows(layout).tolist()

        def work(batch: Ints) -> tuple[pl.DataFrame, list[list[float]], Ints, Matrix]:
            observed = gather(counts, study.cells[batch], layout.index)
            expected = curves.parabola_expected(
                layout, study.first.curves[batch], curves.total_reads(observed)
            )
            segments = [self._segments[cell] for cell in study.cells[batch]]
            calls = _rounded(segments, observed, study.solutions.ploidies[batch, 0], layout, batch[0])
            mapds = _core.cell_mapds(observed, expected, windows, layout.bases)
            is_member = study.is_good[batch] & (labels[batch] >= 0)
            weights, shares = shares_in_blocks(study, batch[is_member], layout)
            factors = np.repeat(
                np.stack([weights, weights * shares], axis=1), np.diff(layout.block_edges), axis=2
            )
            factors *= np.stack([observed[is_member], expected[is_member]], axis=1)
            return calls, mapds, labels[batch[is_member]], factors

        calls, mapds, pooled = [], [], np.zeros((labels.max() + 1, 2, len(layout)), np.float32)
        for part in map_batches(work, np.arange(len(labels)), bins=len(layout), description="Calling cells"):
            calls.append(part[0])
            mapds += part[1]
            for label, values in zip(*part[2:], strict=True):
                pooled[label] += values
        measures = np.column_stack([labels, study.segments.dispersions, mapds])
        clones = NO_CALLS
        if len(labels) == 1 and len(pooled):
            clones = calls[0]
        elif len(pooled):
            observed, ploidies = pooled[:, 0].copy(), pooled[:, 0].sum(axis=1) / pooled[:, 1].sum(axis=1)
            segments = self._search(observed, pooled[:, 1] * ploidies[:, None], layout)
            clones = _rounded(segments, observed, ploidies.astype(np.float64), layout)
        return layout, pl.concat(calls), pl.DataFrame(measures, MEASURES, orient="row"), clones

    def call_alone(self, counts: Matrix, ploidies: Floats, layout: Layout) -> pl.DataFrame:
        """Return the calls of rows of all bins, each from its own reads and its known ploidy."""
        observed = counts.take(layout.index, axis=1)
        return _rounded(
            self._search(observed, self._curves(observed, layout)[1], layout), observed, ploidies, layout
        )

    def _windows(self, observed: Matrix) -> Ints:
        bins = observed.shape[1]
        return curves.windows_of(self.settings.window_reads, curves.total_reads(observed) / bins, bins)

    def _curves(self, observed: Matrix, layout: Layout) -> tuple[Floats, Matrix]:
        parabolas = curves.least_entropy_parabolas(observed, layout, self._windows(observed))
        return parabolas, curves.parabola_expected(layout, parabolas, curves.total_reads(observed))

    def _search(self, observed: Matrix, expected: Matrix, layout: Layout) -> list[Segments]:
        threshold = self.settings.llr_threshold or PUBLISHED_THRESHOLD
        searches = [(window, threshold) for window in self._windows(observed).tolist()]
        edges = _core.segment_cells(observed, expected, layout.contig_edges.tolist(), searches)
        return list(map(Segments.between, observed, expected, map(np.array, edges)))


def _rounded(
    segments: list[Segments], observed: Matrix, ploidies: Floats, layout: Layout, first_owner: int = 0
) -> pl.DataFrame:
    return pl.concat(
        rounded(*cell, layout.contig_edges).with_columns(owner=pl.lit(owner, pl.Int64))
        for owner, cell in enumerate(zip(segments, observed, ploidies, strict=True), first_owner)
    )
