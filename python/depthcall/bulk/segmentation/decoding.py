"""The default model: from blocks to a scale, and from the scale to segments."""

from dataclasses import replace

import numpy as np

from depthcall.bulk.options import Options
from depthcall.bulk.segmentation.breakpoints import place_edges
from depthcall.bulk.segmentation.levels import Path, Walk, level_path
from depthcall.bulk.segmentation.rescoring import settle
from depthcall.bulk.segmentation.segments import Model, Segments
from depthcall.bulk.segmentation.subclones import split_subclones
from depthcall.bulk.signal.noise import residual_noise
from depthcall.genome.axis import Ints, expand

# Every copy number up to this far above the main one is a state. Higher ones are a ratio apart, and get their
# exact value from their mean.
_DENSE_STATES, _SPARSE_RATIO, _MOST_SPARSE_STATES = 10, 1.25, 16
# The search proposes and `settle` disposes, so the search allows for only this share of the waves.
_WAVE_SHARE = 0.3


def decode(model: Model, free: Path, options: Options) -> tuple[Model, Segments]:
    """Return the segments, and the model as a first call has refined it.

    The first call allows segments of any length. Those that are too short are spikes, and are masked. The
    others show the exact scale, the waves, and how common edges are.
    """
    # Until levels are known, edges pass for waves, so the first call reckons with none.
    model = replace(model, noise=model.noise.calmed(0))
    draft = _search(model, Walk(1, model.ordinary_prior))
    model = _mask_spikes(model, draft)
    model = _refined(model, settle(model, place_edges(model, draft)), options)

    size, min_length = model.blocks.size, model.sample.first_pass.min_length
    if options.search == "scan":
        window = max(min_length, _scan_window(model))
        found = _search(model, Walk(max(1, window // size), model.ordinary_prior, is_scan=True))
        found = place_edges(model, found, slack=window)
    else:
        # One block less, since both edges may yet move outwards.
        found = _search(model, Walk(max(1, min_length // size - 1), model.ordinary_prior))
    settled = settle(model, place_edges(model, found))
    return model, place_edges(model, split_subclones(model, settled, free))


def _refined(model: Model, draft: Segments, options: Options) -> Model:
    blocks, first_pass, scale = model.blocks, model.sample.first_pass, model.scale
    lengths = np.diff(np.append(np.searchsorted(blocks.start, draft.start), len(blocks)))
    if options.depth_per_copy is None and options.ploidy_range is None:
        mean, weight = draft.means(blocks)
        precision = model.sample.is_ordinary(draft.start) * (weight > 0) / model.noise.variance(mean, weight)
        scale = scale.refitted(mean, precision, draft.copies, is_purity_known=options.purity is not None)
    levels = np.repeat(scale.level(draft.copies).astype(np.float32), lengths)
    return replace(
        model.with_blocks(blocks),
        scale=scale,
        noise=residual_noise(blocks, levels, first_pass),
        prior=model.prior.learnt(model.steps, draft.start[~draft.is_first], draft.step[~draft.is_first]),
    )


def _search(model: Model, walk: Walk) -> Segments:
    copy_numbers = _states(model)
    levels = model.scale.level(copy_numbers)
    sites = model.prior.sites(model.steps, model.blocks, levels, walk.prior)
    path = level_path(model.blocks, levels, model.noise.calmed(_WAVE_SHARE), walk, sites)
    return Segments.of_path(path, model.blocks, copy_numbers)


def _states(model: Model) -> Ints:
    dense = model.main_copies + _DENSE_STATES
    highest = max(float(model.scale.copies(model.blocks.corrected.max())), dense)
    count = min(int(np.log(highest / dense) / np.log(_SPARSE_RATIO) + 0.5), _MOST_SPARSE_STATES)
    return np.append(np.arange(dense), np.rint(np.geomspace(dense, highest, count + 1))).astype(np.int64)


def _mask_spikes(model: Model, draft: Segments) -> Model:
    """A short segment that lies between its neighbours' levels is only the slope of an edge, and stays."""
    copies = draft.copies
    left = np.where(draft.is_first, np.roll(copies, -1), np.roll(copies, 1))
    right = np.where(draft.is_last, left, np.roll(copies, -1))
    first, last = model.blocks.within(draft.start, draft.end)
    lengths = model.sample.regions.callable.overlap(draft.start, draft.end)
    min_length, run = model.sample.first_pass.min_length, np.cumsum(draft.is_first) - 1
    is_spike = (
        (lengths < min_length) & ((copies - left) * (copies - right) > 0) & ~(draft.is_first & draft.is_last)
    )
    # Spikes may cut a contig that could hold a segment into stretches that cannot. The longest is its level.
    longest = np.lexsort((draft.start - draft.end, run))[draft.is_first]
    is_spike[longest[np.bincount(run, lengths) >= min_length]] = False
    return model.with_blocks(model.blocks.masked(expand(first[is_spike], (last - first)[is_spike])[1]))


def _scan_window(model: Model) -> int:
    """The scan sees one window at a time and no steps, so a window has to show one copy by itself."""
    level = model.scale.level(np.array([model.main_copies + 0.5]))
    return int(model.noise.resolving_length(level, np.array([model.scale.spacing]))[0])
