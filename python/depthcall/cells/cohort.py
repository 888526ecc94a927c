"""Takes the cells through every stage: first pass, ploidy and clones, pseudobulks, and each cell's call."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from depthcall.cells.arrays import Floats, Ints
from depthcall.cells.clones.clustering import by_size
from depthcall.cells.layout import Layout
from depthcall.cells.methods import Method
from depthcall.cells.quality import FEWEST_READS
from depthcall.cells.scale.ploidy import Solutions
from depthcall.cells.study import study_cells
from depthcall.errors import InputError
from depthcall.inputs.counts.matrix import Counts


@dataclass(frozen=True, eq=False)
class Cohort:
    """The calls of a sample.

    Attributes
    ----------
    layout
        The bins that were called, with their bias.
    reads
        Those of every cell in the counts.
    cells
        The called ones. The owners of `calls`, and the rows of `measures` and `solutions`, follow it.
    measures
        `MEASURES`, and ``reason is_male is_doubtful gc_linear gc_quadratic coefficients``.
    clones
        The calls of the clones, whose owners are the cells' labels.
    alleles
        The cells' phased reads, if they have any. Both kinds of calls then have ``b_copy_number``.
    """

    layout: Layout
    reads: Floats
    cells: Ints
    calls: pl.DataFrame
    measures: pl.DataFrame
    solutions: Solutions
    clones: pl.DataFrame
    alleles: pl.DataFrame | None


def call_cohort(
    counts: Counts, layout: Layout, method: Method, *, bounds: tuple[float, float], given: Floats, source: str
) -> Cohort:
    """Call every cell that has reads enough. `given` has each one's stated ploidy, or NaN."""
    first = method.fit(counts, layout)
    reads = first.reads
    # Taking the cells in an order that their reads decide makes the result independent of names and order.
    order = np.lexsort([*first.curves.T, first.observed[:, 0], -reads])
    is_piled = (first.fullest > 0.9 * reads) & (len(layout) > 10)
    cells = order[((reads >= FEWEST_READS) & ~is_piled)[order]]
    if not len(cells):
        raise InputError(
            f"{source} has no cell with {FEWEST_READS} reads in separate bins.",
            "check that it holds counts of reads.",
        )
    first = first.take(cells)
    curves, (parabolas, slopes) = first.curves, method.gc_responses(first.curves, layout)
    solve = partial(method.solve, cells, layout, bounds, given[cells])
    is_stated = ~np.isnan(given[cells])
    study = study_cells(
        cells,
        first,
        layout,
        method.settings,
        method.karyotype,
        gc_slopes=slopes,
        is_stated=is_stated,
        solve=solve,
    )
    del first
    alleles = phased = None
    if counts.alleles is not None:
        # Only here, since importing them takes as long as calling a cell.
        from depthcall.cells.haplotypes.calls import call_haplotypes
        from depthcall.cells.haplotypes.reads import SiteReads
        from depthcall.cells.haplotypes.study import study_alleles

        site_reads = SiteReads.of(counts.alleles, pl.Series(counts.cells).gather(cells), layout)
        study, alleles = study_alleles(site_reads, study, layout, bounds, is_stated)
    layout, calls, measures, clones = method.call(counts, study, layout)

    labels = measures["label"].cast(pl.Int64).to_numpy()
    if alleles is not None:
        calls, clones, phased = call_haplotypes(alleles, layout, calls, clones, labels, study.is_good)
    ranks = by_size(labels, np.ones(len(cells), bool))
    clones = clones.with_columns(owner=ranks[clones["owner"].to_numpy()]).filter(pl.col("owner") >= 0)
    measures = measures.with_columns(
        label=ranks[labels],
        reason=study.reasons,
        is_male=study.sexes.is_male,
        is_doubtful=study.sexes.is_doubtful,
        gc_linear=parabolas[:, 0],
        gc_quadratic=parabolas[:, 1],
        coefficients=pl.Series(curves).cast(pl.List(pl.Float64)),
    )
    return Cohort(layout, reads, cells, calls, measures, study.solutions, clones, phased)
