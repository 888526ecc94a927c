"""Weighs each decoded segment against its rivals, allowing for slow waves that the network cannot see.

The network takes the bins as independent, so a long wave of half a copy looks like overwhelming evidence.
Here a segment's level has a variance that no length removes, measured in the cell itself.
"""

import numpy as np

from depthcall.cells.arrays import Floats, Ints, divided, is_among
from depthcall.cells.calls.artefacts import without_artefacts
from depthcall.cells.calls.decoding import Model, Profile
from depthcall.cells.layout import Layout
from depthcall.cells.published.scale import is_peak
from depthcall.cells.signal.fitting import Segments

# Waves are measured in pieces of about this length, and are never taken to be smaller than this share.
_PIECE_BASES, _LEAST_WAVE = 20_000_000, 0.01
# What an edge costs at the least. A long event has fewer places to be than a short one, so it costs less.
_EDGE_COST = 2.0
# Bias that no model shows leaves every level this uncertain, so 20 copies are never sure against 21.
_LEAST_DOUBT = 0.025
_MOST_ROUNDS = 20


def wave_edges(profile: Profile, layout: Layout) -> Ints:
    """Return the edges of `profile`, cut into the pieces in which waves are measured."""
    return divided(profile.edges, layout.bins_in(_PIECE_BASES))


def review(
    profile: Profile, pieces: Segments, model: Model, layout: Layout, *, is_pooled: bool
) -> tuple[Profile, float]:
    """Return `profile` without the segments that a rival beats, and the variance of the cell's waves.

    `pieces` has the cell's sums between `wave_edges`, or finer ones.
    """
    wave = _wave_variance(pieces, profile, model)
    for _ in range(_MOST_ROUNDS):
        segments = pieces.joined(profile.edges)
        cleaned = without_artefacts(profile, segments.levels * model.ploidy, layout, is_pooled=is_pooled)
        if cleaned is not profile:
            profile = cleaned
            continue
        rivals, odds = _rivals(profile, segments, model, wave, layout)
        best = odds.max(axis=0)
        # Of two neighbours only the weaker goes, since that changes the other's rivals.
        is_beaten = (best > 0) & is_peak(best)
        if not is_beaten.any():
            break
        winners = np.take_along_axis(rivals, odds.argmax(axis=0)[None], axis=0)[0]
        profile = Profile(profile.edges, np.where(is_beaten, winners, profile.copies)).merged(
            layout.contig_edges
        )
    return profile, wave


def log_errors(profile: Profile, pieces: Segments, model: Model, wave: float, layout: Layout) -> Floats:
    """Return the log-probability that a rival is right, for each segment."""
    odds = _rivals(profile, pieces.joined(profile.edges), model, max(wave, _LEAST_DOUBT**2), layout)[1]
    return np.asarray(-np.logaddexp(0, -np.logaddexp.reduce(odds, axis=0)))


def _wave_variance(pieces: Segments, profile: Profile, model: Model) -> float:
    """Return the variance of the pieces' levels about their calls, relative and beyond the dispersion."""
    called = profile.at(pieces.edges[:-1]) / model.ploidy
    level = np.maximum(called, 0.5)
    excess = ((pieces.levels - called) ** 2 - model.noise.dispersion * called / pieces.expected) / level**2
    return max(_LEAST_WAVE**2, float(np.average(np.minimum(excess, 0.1), weights=pieces.expected)))


def _rivals(
    profile: Profile, segments: Segments, model: Model, wave: float, layout: Layout
) -> tuple[Ints, Floats]:
    """Return rivals × segments: the copy numbers next to each call, and their log-odds against it."""
    edges, copies = profile.edges, profile.copies
    guided = model.guide.at((edges[:-1] + edges[1:]) // 2)
    is_inner = ~is_among(edges, layout.contig_edges)
    left, right = profile.neighbours(layout.contig_edges)
    options = np.sort([np.maximum(copies - 1, 0), copies + 1, left, right, guided], axis=0)
    is_rival = (options != copies) & (np.diff(options, axis=0, prepend=-1) != 0)
    options = np.vstack([copies, options])

    gains, costs = model.scores(options)
    tempering = 1 + wave * np.maximum(segments.observed, segments.expected / 2) / model.noise.dispersion
    scores = (segments.observed * gains - segments.expected * costs) / tempering

    cost = np.minimum(
        model.jump_cost - _EDGE_COST / 2, _EDGE_COST + 0.5 * np.log(layout.places / np.diff(edges))
    )
    guide_steps = model.guide.at(np.minimum(edges, edges[-1] - 1)) - model.guide.at(np.maximum(edges - 1, 0))
    for side, steps in ((slice(None, -1), options - left), (slice(1, None), right - options)):
        expected_step = guide_steps[side]
        at_edge = np.where(
            expected_step == 0, -cost, np.where(steps == expected_step, model.follow, -cost / 2)
        )
        scores += np.where(is_inner[side], at_edge * (steps != 0), 0)
    # Beyond its edges, being what the clone is counts as much as an edge does.
    scores += _EDGE_COST * (options == guided)
    return options[1:], np.where(is_rival, scores[1:] - scores[0], -np.inf)
