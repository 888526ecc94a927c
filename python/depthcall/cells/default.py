"""The default model: a front end on the core in `depthcall.model`, where cells inform each other."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, evenly, running
from depthcall.cells.batches import count_batches
from depthcall.cells.calls.caller import Caller, Priors, Template, painted
from depthcall.cells.calls.trust import no_surer_than, shared_by_normals, with_filter
from depthcall.cells.clones.pseudobulk import Pseudobulks, templates
from depthcall.cells.layout import Layout
from depthcall.cells.published.curves import nearest_parabolas
from depthcall.cells.scale.ploidy import Solutions, likely_solutions
from depthcall.cells.scale.similar import Similar
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Karyotype, Sexes
from depthcall.cells.signal.first_pass import FirstPass, Segments, fit_cells
from depthcall.cells.study import Study
from depthcall.inputs.counts.matrix import Counts, make_counts
from depthcall.model.ploidy import DEFAULT_RANGE

# Clones that a cell chooses between at full resolution: its own, and the nearest to that.
_CHOICES = 4


@dataclass(frozen=True, eq=False)
class DefaultMethod:
    """The steps that `call_cohort` takes."""

    settings: Settings
    karyotype: Karyotype
    ploidy_range = DEFAULT_RANGE

    def fit(self, counts: Counts, layout: Layout) -> FirstPass:
        """Return the first pass of every cell."""
        return fit_cells(counts, layout, self.settings)

    def terms(self, layout: Layout) -> Matrix:
        """Return what the curves respond to, as terms × usable bins."""
        return layout.terms

    def gc_responses(self, curves: Floats, layout: Layout) -> tuple[Floats, Floats]:
        """Return the published terms that are nearest to each curve, and its response to regional GC."""
        return nearest_parabolas(layout, curves), curves[:, -2]

    def solve(
        self,
        _cells: Ints,
        layout: Layout,
        bounds: tuple[float, float],
        given: Floats,
        segments: Segments,
        similar: Similar,
        sexes: Sexes,
    ) -> Solutions:
        """Return the cells' ploidies."""
        return likely_solutions(segments, similar, sexes, layout, bounds, given)

    def call(
        self, counts: Counts, study: Study, layout: Layout
    ) -> tuple[Layout, pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """Return the layout with the shared bias, the cells' calls and measures, and the clones' calls."""
        labels = study.clustering.labels
        # A lone cell is its own pseudobulk, and would only repeat its call.
        if len(labels) == 1 or labels.max() < 0:
            calls, measures = self.call_cells(counts, study, layout, [])
            calls = with_filter(calls, **self._regions(layout))
            return (
                layout,
                calls,
                measures.with_columns(label=labels),
                calls if labels[0] == 0 else calls.clear(),
            )

        bulks = Pseudobulks.of(counts, study, layout, self.settings, self.karyotype)
        clones, biased = bulks.call()
        # Outlier bins are gone, so the blocks of the first pass have other edges.
        block_edges = running(biased.bins["is_usable"].to_numpy()[layout.index])[layout.block_edges]
        calls, measures = self.call_cells(counts, study, biased, templates(clones, study, block_edges))
        regions = self._regions(biased) | {"inherited": shared_by_normals(clones, biased)}
        joined = pl.concat(
            own.with_columns(owner=pl.lit(label, pl.Int64)) for label, own in enumerate(clones)
        )
        calls = no_surer_than(calls, joined, measures["label"].cast(pl.Int64).to_numpy())
        return biased, with_filter(calls, **regions), measures, with_filter(joined, **regions)

    def call_cells(
        self, counts: Counts, study: Study, layout: Layout, clones: list[Template]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return each cell's calls and measures, with the likeliest of the `clones` as the prior."""
        bins = evenly(np.arange(len(layout)), 10_000)
        copies = np.array([painted(clone.calls, pl.col("copy_number"))[bins] for clone in clones])
        choices: dict[int, list[int]] = {}
        for label, own in enumerate(copies):
            distances = (copies != own).mean(axis=1) - (np.arange(len(copies)) == label)
            if study.look_alike is not None:
                distances[~study.look_alike[label]] = 1
            nearest = distances.argsort(kind="stable")[:_CHOICES]
            choices[label] = nearest[distances[nearest] < 0.1].tolist()
        options = [choices.get(label, []) for label in study.clustering.labels.tolist()]
        priors = Priors(
            study.solutions.ploidies, study.solutions.probabilities, study.sexes.of_baseline(), options
        )
        caller = Caller(layout, self.settings, self.karyotype.baselines(layout), clones)
        batches = count_batches(counts, study.cells, "Calling cells")
        return caller.frames(
            [caller.call_cells(arrays, study.first.curves, priors, batch) for batch, arrays in batches]
        )

    def call_alone(self, counts: Matrix, ploidies: Floats, layout: Layout) -> pl.DataFrame:
        """Return the calls of rows of all bins, each from its own reads and its known ploidy."""
        first = self.fit(make_counts(layout.bins, list(map(str, range(len(counts)))), counts), layout)
        sexes = Sexes.of(first, layout, self.karyotype).of_baseline()
        priors = Priors(ploidies[:, None], np.ones((len(counts), 1)), sexes, [[]] * len(counts))
        caller = Caller(layout, self.settings, self.karyotype.baselines(layout))
        calls = caller.frames([caller.call_cells(list(counts), first.curves, priors, slice(None))])[0]
        return with_filter(calls, **self._regions(layout))

    def _regions(self, layout: Layout) -> dict[str, Flags]:
        regions = {"centromere": layout.within(self.karyotype.centromeres)}
        return regions | (
            {"variable": layout.column("is_variable") > 0} if "is_variable" in layout.bins else {}
        )
