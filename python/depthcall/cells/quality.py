"""The reasons to call a cell noisy."""

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, divided
from depthcall.cells.layout import Layout
from depthcall.cells.signal.first_pass import FirstPass, Segments

REASONS = ("too few reads", "dropout", "replicating", "uneven", "doublet", "poor integer fit")
"""A cell has the first that applies."""
FEWEST_READS = 15
"""With fewer reads than this a cell gets no calls at all."""

# Reads in a megabase below which the loss of a small chromosome would not fill one window of 200.
_THIN_DENSITY = 4
# Bases in a replication domain, where unevenness is measured.
_WAVE_BASES = 1_000_000
# A cell stands out at this many times its sample's median.
_OUTLIER_RATIO = 2.5
# The unevenness that always passes, and that which never does.
_UNEVEN_LIMITS = (0.08, 0.3)
# The same for the share of the genome between whole numbers. Levels that lie anywhere give 0.4.
_POOR_LIMITS = (0.2, 0.35)
# Empty stretches of a cell's own that mean dropout. A living cell survives few homozygous deletions.
_MOST_EMPTY = 8
# Bases in the windows of MAPD, as in Cell Ranger DNA.
_MAPD_BASES = 500_000


def has_too_few_reads(reads: Floats, layout: Layout) -> Flags:
    """Return whether cells with that many reads are too thin to judge. A small genome counts as 200 Mb."""
    return reads < _THIN_DENSITY * max(layout.bases[-1] / 1e6, 200)


def is_uneven(cells: FirstPass, is_judged: Flags, layout: Layout) -> Flags:
    """Return which of the judged cells vary more from one megabase to the next than the others do."""
    window, contigs = max(1, round(_WAVE_BASES / layout.block_size)), layout.block_contig_edges.tolist()
    values = np.array(_core.cell_unevenness(cells.observed, cells.expected, contigs, window))
    return _stands_out(values, is_judged, _UNEVEN_LIMITS)


def has_dropout(segments: Segments, levels: np.typing.NDArray[np.float32]) -> Flags:
    """Return which cells have many empty stretches that others lack. `levels` are the painted `segments`."""
    is_empty = levels < 0.15
    is_own = is_empty.sum(axis=0) <= max(1, len(levels) / 10)
    empty = is_empty[segments.cell, segments.first] & is_own[segments.first + segments.blocks // 2]
    # Segments of under 20 expected reads are empty by chance.
    return np.bincount(segments.cell, empty & (segments.variances < 0.005)) >= _MOST_EMPTY


def is_poor_fit(segments: Segments, ploidies: Floats, is_judged: Flags) -> Flags:
    """Return which cells have a large share that surely lies between whole copy numbers."""
    copies, errors = (
        ploidies[segments.cell] * values for values in (segments.levels, np.sqrt(segments.variances))
    )
    is_off = np.abs(copies - np.rint(copies)) > np.maximum(0.3, 2.5 * errors)
    return _stands_out(segments.share(is_off), is_judged, _POOR_LIMITS)


def _stands_out(values: Floats, is_judged: Flags, limits: tuple[float, float]) -> Flags:
    # A few cells are no standard for each other, so some ordinary ones join the median.
    usual = np.median(np.r_[values[is_judged], [0.05] * 4])
    return np.asarray(is_judged & (values > np.clip(_OUTLIER_RATIO * usual, *limits)))


def mapd_windows(layout: Layout) -> Ints:
    """Return the edges of the windows in which MAPD is measured."""
    return divided(np.array([0, len(layout)]), layout.bins_in(_MAPD_BASES))
