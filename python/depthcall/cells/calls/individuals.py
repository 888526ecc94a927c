"""The last pass: each cell is called under the cohort's bias, with its clone as the prior."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells import summary
from depthcall.cells.arrays import Ints
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.calls.imputation import Imputer
from depthcall.cells.calls.integers import call_fitted, refined_ploidy
from depthcall.cells.clones.related import Siblings
from depthcall.cells.cohort import Cohort
from depthcall.cells.settings import Settings
from depthcall.cells.signal.fitting import refit_cells
from depthcall.inputs.counts.matrix import Counts
from depthcall.model.confidence import phred

# Higher copy numbers count as this in the tree, or one amplification would decide it.
_HIGHEST_IN_TREE = 32


def call_each(
    counts: Counts, cells: Ints, cohort: Cohort, imputer: Imputer, settings: Settings
) -> tuple[pl.DataFrame, pl.DataFrame, NDArray[np.uint8]]:
    """Return the cells' segments, their rows of the cells table, and their copy numbers in blocks."""
    layout, names = cohort.layout, pl.Series("cell", counts.cells, pl.String).gather(cells)
    scale_errors = summary.scale_log_errors(cohort.solutions)
    centres = (layout.block_edges[:-1] + layout.block_edges[1:]) // 2

    clones = [] if settings.as_published else cohort.clones
    families = Siblings.of_each([clone.profile for clone in clones], np.bincount(cohort.labels + 1)[1:])
    labels = cohort.labels.copy()

    def work(batch: Ints) -> tuple[pl.DataFrame, pl.DataFrame, NDArray[np.uint8]]:
        kin = [families[label] if clones and label >= 0 else None for label in labels[batch]]
        edges = [
            np.union1d(cohort.edges[cell], near.edges) if near else cohort.edges[cell]
            for cell, near in zip(batch, kin, strict=True)
        ]
        noise = [cohort.noise[cell] for cell in batch]
        fit = refit_cells(
            gather(counts, cells[batch], layout.index), layout, settings, cohort.curves[batch], edges, noise
        )
        ploidies = [cohort.solutions[cell].ploidies[0] for cell in batch]
        for cell, near, segments, ploidy, own in zip(
            batch, kin, fit.segments, ploidies, fit.noise, strict=True
        ):
            if near:
                labels[cell] = near.likeliest(segments, refined_ploidy(segments, ploidy), own, layout)
        guides = [clones[labels[cell]] if near else None for cell, near in zip(batch, kin, strict=True)]
        calls = call_fitted(fit, ploidies, layout, settings, guides=guides)
        if not settings.as_published:
            calls = [
                replace(call, log_errors=np.logaddexp(call.log_errors, scale_errors[cell]))
                for cell, call in zip(batch, calls, strict=True)
            ]
        profiles = np.minimum([call.profile.at(centres) for call in calls], _HIGHEST_IN_TREE).astype(np.uint8)
        return (
            imputer.table(names.gather(batch), calls),
            summary.measures(fit, calls, layout, settings),
            profiles,
        )

    parts = map_batches(work, np.arange(len(cells)), bins=len(layout), description="Calling cells")
    segments, measures, profiles = zip(*parts, strict=True)
    table = pl.concat(measures).with_columns(
        names,
        clone=pl.Series(labels + 1, dtype=pl.Int32).replace(0, None),
        noisy_reason=pl.Series(cohort.reasons, dtype=pl.String),
        ploidy_confidence=pl.lit(None, pl.UInt8) if settings.as_published else phred(scale_errors),
        is_scale_assumed=pl.Series([own.is_assumed for own in cohort.solutions]),
    )
    return pl.concat(segments), table, np.concatenate(profiles)
