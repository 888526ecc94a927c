"""Turns fitted cells of known ploidy into calls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthcall.cells.arrays import Floats, Ints, Matrix
from depthcall.cells.calls.decoding import Model, Profile, decode, flat_guide, jump_cost, states_for
from depthcall.cells.calls.rescoring import log_errors, review, wave_edges
from depthcall.cells.layout import Layout
from depthcall.cells.published.confidence import published_log_errors
from depthcall.cells.settings import Settings
from depthcall.cells.signal.fitting import Fit, Segments

# A false event in a pool would be passed on to all its cells, so a pool's jumps cost more.
_POOL_CAUTION = 1.5
# So few reads cannot place the edge of one copy, so bins are decoded in groups of them. Sharper edges are
# among the LLR's, where a jump is always allowed.
_STEP_READS, _LONGEST_STEP = 16, 16


@dataclass(frozen=True, eq=False)
class Call:
    """One cell's or pool's profile, with each segment's unrounded copy number.

    The log-probabilities of error are for the `pieces`: the segments, which may be cut further at gaps.
    """

    profile: Profile
    fractional: Floats
    pieces: Ints
    log_errors: Floats

    def log_errors_at(self, bins: Ints) -> Floats:
        """Return the log-probability of error at those bins."""
        return self.log_errors[self.pieces.searchsorted(bins, side="right") - 1]


def refined_ploidy(segments: Segments, ploidy: float) -> float:
    """Return the ploidy near `ploidy` that puts the segments which are close to integers right on them."""
    for _ in range(2):
        copies = np.rint(segments.levels * ploidy)
        weights = np.maximum(1 - ((segments.levels * ploidy - copies) / 0.4) ** 2, 0) ** 2 * (copies > 0)
        if (observed := (weights * segments.observed).sum()) > 0:
            ploidy = float((weights * copies * segments.expected).sum() / observed)
    return ploidy


def call_fitted(
    fit: Fit,
    ploidies: Sequence[float],
    layout: Layout,
    settings: Settings,
    *,
    guides: Sequence[Call | None] | None = None,
    is_pooled: bool = False,
) -> list[Call]:
    """Call each cell of `fit`: by rounding its segments as published, or by decoding it under its guide."""
    if settings.as_published:
        return [
            rounded(*cell, layout.contig_edges)
            for cell in zip(fit.segments, fit.counts, ploidies, strict=True)
        ]
    cost = jump_cost(layout.places) * (_POOL_CAUTION if is_pooled else 1)
    models = []
    for cell, (segments, noise, rough) in enumerate(zip(fit.segments, fit.noise, ploidies, strict=True)):
        ploidy = refined_ploidy(segments, rough)
        clone = guides[cell] if guides else None
        guide = clone.profile if clone else flat_guide(ploidy, len(layout))
        states = states_for(ploidy, segments.levels * ploidy, guide)
        step = int(np.clip(_STEP_READS * noise.counting * len(layout) / fit.reads[cell], 1, _LONGEST_STEP))
        models.append(Model(ploidy, noise, cost, guide, states, step, segments.edges.tolist()))
    profiles = decode(fit.counts, fit.expected, layout.contig_edges, models)
    breaks, calls = layout.breaks(settings.max_imputed), []
    for cell, (profile, model) in enumerate(zip(profiles, models, strict=True)):
        fine = fit.between(cell, np.union1d(wave_edges(profile, layout), breaks))
        kept, wave = review(profile, fine, model, layout, is_pooled=is_pooled)
        # A piece that a gap cuts off from its segment may belong to the next one.
        pieces = np.union1d(kept.edges, breaks)
        whole = log_errors(kept, fine, model, wave, layout)[
            kept.edges.searchsorted(pieces[:-1], side="right") - 1
        ]
        errors = np.maximum(
            whole, log_errors(Profile(pieces, kept.at(pieces[:-1])), fine, model, wave, layout)
        )
        if guides and (clone := guides[cell]):
            # What is taken from a clone is no surer than the clone's own call.
            centres = (pieces[:-1] + pieces[1:]) // 2
            is_taken = kept.at(centres) == clone.profile.at(centres)
            errors = np.where(is_taken, np.maximum(errors, clone.log_errors_at(centres)), errors)
        calls.append(Call(kept, fine.joined(kept.edges).levels * model.ploidy, pieces, errors))
    return calls


def rounded(found: Segments, counts: Matrix, ploidy: float, contig_edges: Ints) -> Call:
    """Return the published call of one cell: its segments rounded, with equal neighbours joined."""
    profile = Profile(found.edges, np.rint(found.levels * ploidy).astype(np.int64)).merged(contig_edges)
    segments = found.joined(profile.edges)
    return Call(
        profile,
        segments.levels * ploidy,
        profile.edges,
        published_log_errors(profile, segments, counts, ploidy),
    )
