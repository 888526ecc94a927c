"""What the cells' blocks show, before any call: each one's ploidy, which are noisy, and the clones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from depthcall.cells import quality
from depthcall.cells.arrays import Flags, Floats, Ints
from depthcall.cells.clones.clustering import Clustering, find_clones
from depthcall.cells.layout import Layout
from depthcall.cells.scale.ploidy import Solutions
from depthcall.cells.scale.similar import Similar
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Karyotype, Sexes
from depthcall.cells.signal.bias import BiasPrior
from depthcall.cells.signal.first_pass import FirstPass, Segments


@dataclass(frozen=True, eq=False)
class Study:
    """Each field follows `cells`, which index the counts. `reasons` indexes `quality.REASONS`, or is -1.

    With alleles, `look_alike` is clones × clones: those between which depth may still move a cell.
    """

    cells: Ints
    first: FirstPass
    segments: Segments
    sexes: Sexes
    solutions: Solutions
    reasons: Ints
    clustering: Clustering
    look_alike: Flags | None = None

    @property
    def is_good(self) -> Flags:
        """Which cells shape the clones and the bias."""
        return self.reasons < 0


def study_cells(
    cells: Ints,
    first: FirstPass,
    layout: Layout,
    settings: Settings,
    karyotype: Karyotype,
    *,
    gc_slopes: Floats,
    is_stated: Flags,
    solve: Callable[[Segments, Similar, Sexes], Solutions],
) -> Study:
    """Study the `first` pass of `cells`. `solve` gives their ploidies, of which some may be stated."""
    is_thin = quality.has_too_few_reads(first.reads, layout)
    segments = Segments.of(first, layout, settings)
    levels = segments.painted()
    has_dropout = quality.has_dropout(segments, levels)
    even = np.flatnonzero(~is_thin & ~has_dropout & ~quality.is_uneven(first, ~is_thin, layout))
    if len(even) > 1:
        # This takes a small event that all cells have for bias, so it serves only for ploidies and clones.
        levels *= first.expected
        halves = [
            np.stack([own[even[side::2]].sum(axis=0) for own in (first.observed, levels)]) for side in (0, 1)
        ]
        prior = BiasPrior.from_halves(halves[0], halves[1], layout.block_size)
        first = first.with_bias(prior.shrunk(halves[0] + halves[1]))
        segments = Segments.of(first, layout, settings)
    del levels
    is_uneven = quality.is_uneven(first, ~is_thin, layout)
    is_even = ~(is_thin | has_dropout | is_uneven)

    sexes = Sexes.of(first, layout, karyotype)
    similar = Similar.of(first, is_even, sexes.is_autosomal, layout)
    solutions = solve(segments, similar, sexes)
    is_doublet, ploidies = similar.is_doublet & ~is_stated, solutions.ploidies[:, 0]
    is_misfit = quality.is_poor_fit(segments, ploidies, is_even)
    is_good = is_even & ~is_doublet & ~is_misfit
    # GC-rich regions replicate first.
    is_replicating = is_uneven & (gc_slopes > (np.quantile(gc_slopes[is_good], 0.9) if is_good.any() else 0))
    flags = [is_thin, has_dropout, is_replicating, is_uneven, is_doublet, is_misfit]
    reasons = np.select(flags, range(len(flags)), -1)
    clustering = find_clones(first, ploidies, is_good, layout)
    clustering.labels[is_doublet] = -1
    return Study(cells, first, segments, sexes, solutions, reasons, clustering)
