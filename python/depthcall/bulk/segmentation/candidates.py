"""Candidate breakpoints: the layered network proposes them generously, for rescoring to choose from."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.segmentation.breakpoints import place_breakpoints
from depthcall.bulk.segmentation.levels import Walk, level_path
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.genome.axis import Ints, expand

# The network has a state for each copy number up to `Model.highest_clonal`, and then states this ratio apart.
_SPARSE_RATIO = 1.25
# More states than this above the dense ones only slow the search.
_MOST_SPARSE_STATES = 16
# The share of the waves that the search allows for. Rescoring allows for them all.
_WAVE_SHARE = 0.3


def mask_spikes(model: Model) -> Model:
    """Return the model without the blocks of each peak or trough that is shorter than the minimum length.

    A short stretch that lies between its neighbours' levels is only the slope of a breakpoint, and stays.
    """
    found = search(model, Walk(1, model.ordinary_prior))
    copies = found.copies
    left = np.where(found.is_first, np.roll(copies, -1), np.roll(copies, 1))
    right = np.where(found.is_last, left, np.roll(copies, -1))
    first, last = model.blocks.within(found.start, found.end)
    lengths = model.sample.regions.callable.overlap(found.start, found.end)
    min_length, run = model.sample.first_pass.min_length, np.cumsum(found.is_first) - 1
    is_spike = (
        (lengths < min_length) & ((copies - left) * (copies - right) > 0) & ~(found.is_first & found.is_last)
    )
    # Spikes may cut a contig that could hold a segment into stretches that cannot. The longest is its level.
    longest = np.lexsort((found.start - found.end, run))[found.is_first]
    is_spike[longest[np.bincount(run, lengths) >= min_length]] = False
    blocks = model.blocks.masked(expand(first[is_spike], (last - first)[is_spike])[1])
    return replace(model, sample=replace(model.sample, blocks=blocks), with_spikes=model.blocks)


def propose(model: Model, others: Ints, *, is_scan: bool = False) -> Segments:
    """Return the stretches between candidates, none shorter than the minimum length.

    The network finds changes of whole copies. `others` are positions where something else may change, such as
    the level of a subclone or the alleles.
    """
    size, min_length = model.blocks.size, model.sample.first_pass.min_length
    if is_scan:
        # The scan sees one window at a time and no steps, so a window has to show one copy by itself.
        level = model.scale.level(np.array([model.main_copies + 0.5]))
        window = max(min_length, int(model.noise.resolving_length(level, np.array([model.scale.spacing]))[0]))
        found = search(model, Walk(max(1, window // size), model.ordinary_prior, is_scan=True))
        found = place_breakpoints(model, found, slack=window)
    else:
        # One block less, since both breakpoints may yet move outwards.
        found = search(model, Walk(max(1, min_length // size - 1), model.ordinary_prior))
    found = _without_short(model, place_breakpoints(model, found))
    return _without_short(model, found.cut(_clear_of(found, others, min_length)))


def search(model: Model, walk: Walk) -> Segments:
    """Return the layered network's path through whole copy numbers."""
    dense = model.highest_clonal
    highest = max(float(model.scale.copies(model.blocks.corrected.max())), dense)
    count = min(int(np.log(highest / dense) / np.log(_SPARSE_RATIO) + 0.5), _MOST_SPARSE_STATES)
    copy_numbers = np.append(np.arange(dense), np.rint(np.geomspace(dense, highest, count + 1)))
    levels = model.scale.level(copy_numbers)
    sites = model.prior.sites(model.steps, model.blocks, levels, walk.prior)
    path = level_path(model.blocks, levels, model.noise.calmed(_WAVE_SHARE), walk, sites)
    return Segments.of_path(path, model.blocks, copy_numbers)


def _clear_of(found: Segments, positions: Ints, margin: int) -> Ints:
    """The `positions` that are not just a rougher measure of a breakpoint already found."""
    holder = np.maximum(np.searchsorted(found.start, positions, "right") - 1, 0)
    before = np.maximum(found.high[holder], found.start[holder] + margin)
    after = np.minimum(np.where(found.is_last, found.end, np.roll(found.low, -1)), found.end - margin)[holder]
    return np.asarray(positions[(before <= positions) & (positions <= after)])


def _without_short(model: Model, segments: Segments) -> Segments:
    """Join each stretch that is too short to the neighbour whose level is nearer its own, shortest first."""
    while True:
        length = model.sample.regions.callable.overlap(segments.start, segments.end)
        is_first, is_last = segments.is_first, segments.is_last
        # Depth tapers over a read's length at the end of a contig.
        least = np.maximum((is_first | is_last) * model.noise.read_length, model.sample.first_pass.min_length)
        mean, weight = segments.means(model.blocks)
        rank = np.where(((length < least) | (weight == 0)) & ~(is_first & is_last), length, np.inf)
        before, after = (
            np.where(is_first, np.inf, np.roll(rank, 1)),
            np.where(is_last, np.inf, np.roll(rank, -1)),
        )
        # Equal lengths take turns, so that a row of them halves in each round.
        is_even = np.arange(len(rank)) % 2 == 0
        is_next = np.where(is_even, (rank <= before) & (rank <= after), (rank < before) & (rank < after))
        short = np.flatnonzero(is_next & (rank < np.inf))
        if len(short) == 0:
            return segments
        to_left, to_right = (np.abs(mean - np.roll(mean, shift)) for shift in (1, -1))
        goes_right = is_first | (~is_last & (to_right < to_left))
        segments = segments.absorbed(short, goes_right[short])
