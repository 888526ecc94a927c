"""Tells short events from faults of mapping and pile-ups, which no amount of reads makes real."""

import numpy as np

from depthcall.cells.arrays import Floats
from depthcall.cells.calls.decoding import Profile
from depthcall.cells.layout import SMALL_BIN, Layout
from depthcall.cells.published.scale import is_peak

# An event needs this many well mappable bins, or those in this many bases if they are fewer.
_SHORTEST_BINS, _SHORTEST_BASES = 7, 140_000
# A complete loss, or a gain by this factor, needs only half as many.
_AMPLIFIED = 4
# One bin of this size is an event in a cell. In a pool it is still more likely to be bias.
_LARGE_BIN = 2_000_000


def without_artefacts(profile: Profile, fractional: Floats, layout: Layout, *, is_pooled: bool) -> Profile:
    """Return `profile` without the segments that stand out from both neighbours on too few clean bins.

    Each takes the copy number of the neighbour that is nearer to its `fractional` one.
    """
    if layout.bin_size >= _LARGE_BIN and not is_pooled:
        return profile
    copies = profile.copies
    left, right = profile.neighbours(layout.contig_edges)
    left, right = np.where(left == copies, right, left), np.where(right == copies, left, right)
    is_extreme = (copies == 0) | (copies >= _AMPLIFIED * np.maximum(np.maximum(left, right), 1))
    needed = np.clip(layout.bins_in(_SHORTEST_BASES), 3 if layout.bin_size < SMALL_BIN else 2, _SHORTEST_BINS)
    clean = np.diff(layout.clean_bins[profile.edges])
    is_artefact = ((copies - left) * (copies - right) > 0) & (clean < needed / np.where(is_extreme, 2, 1))
    # Of two neighbours only the shorter goes, or they would swap.
    size = np.where(is_artefact, np.diff(profile.edges), np.inf)
    is_artefact &= is_peak(-size)
    if not is_artefact.any():
        return profile
    nearer = np.where(np.abs(left - fractional) <= np.abs(right - fractional), left, right)
    return Profile(profile.edges, np.where(is_artefact, nearer, copies)).merged(layout.contig_edges)
