"""Hands the pieces between candidate breakpoints to the shared core, with what bulk knows of them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from depthcall.bulk.alleles.states import allele_evidence
from depthcall.bulk.segmentation.segments import CONTIG_PRIOR, LOG_LENGTH_RANGE, Model, Segments
from depthcall.bulk.signal.noise import roughness
from depthcall.bulk.targets.pieces import anchored, of_targets
from depthcall.genome.axis import Floats, expand
from depthcall.model.rescoring import Kind, Pieces, StepOdds, rescore, state_table

# The highest log-odds that an event ends at a given place, however short it is.
_LIKELIEST_END = -3.0
# The log of how much commoner artefacts are in centromeres, and where normals vary, than elsewhere.
_DIFFICULT_ODDS = 5.0
# How much the log of a true segment's roughness varies, beyond chance.
_ROUGHNESS_SPREAD = 0.4
# The same for an artefact, which may be ten or a hundred times as rough as the genome.
_ARTEFACT_ROUGHNESS_SPREAD = 2.0
# Copies above the typical level up to which a subclone shows. Higher levels are too noisy to tell thirds.
_SUBCLONAL_REACH = 4


@dataclass(frozen=True)
class Calls:
    """Segments, and a row of `Rescored.segments` for each."""

    segments: Segments
    table: pl.DataFrame


def rescore_candidates(model: Model, candidates: Segments) -> Calls:
    """Return the likeliest segments whose breakpoints are among the `candidates`.

    A piece's residual is tied only to its neighbours', so a wave that many candidates cut still counts for
    too much. The segments are therefore rescored as pieces, each with the noise of its own length.
    """
    while True:
        table = _rescore(model, candidates)
        first = table["first"].to_numpy()
        counts = np.diff(first, append=len(candidates))
        # An artefact's pieces stay apart, as their scatter is what shows it.
        kept = expand(first, np.where(table["kind"] == Kind.ARTEFACT, counts, 1))[1]
        if len(kept) == len(candidates):
            break
        candidates = candidates.starting_at(kept)
    own = model.scale.copies(table["mean"].to_numpy())
    copies = np.where(table["kind"] == Kind.CLONAL, table["copy_number"], own)
    return Calls(replace(candidates.starting_at(first), copies=copies), table)


def score_segments(model: Model, segments: Segments) -> Calls:
    """Return `segments` of whole copy numbers as they are, with how sure the default model is of each."""
    pieces, scale = _pieces(model, segments), model.scale.copy_scale
    states = state_table(pieces, scale, highest_clonal=max(model.highest_clonal, int(segments.copies.max())))
    table = rescore(pieces, states, scale, alternatives=model.alternatives, path=segments.copies).segments
    return Calls(segments.starting_at(table["first"].to_numpy()), table)


def absence_confidence(model: Model) -> int:
    """Return how sure it is that a female's Y, which has only stray reads, has no copy."""
    absent, blocks = model.sample.karyotype.absent, model.blocks
    depth = blocks.depth[
        np.searchsorted(blocks.start, absent.start[0]) : np.searchsorted(blocks.start, absent.end[-1])
    ]
    scale, length = model.scale.copy_scale, absent.lengths.sum(keepdims=True).astype(float)
    piece = Pieces(
        is_first=np.ones(1, bool),
        mean=np.array([scale.offset + (np.median(depth) if len(depth) else 0)]),
        weight=length,
        length=length,
        jump=CONTIG_PRIOR,
        usual=0,
        baseline=0,
        **model.noise.terms(length),
    )
    return int(
        rescore(piece, state_table(piece, scale, highest_clonal=2), scale, path=[0]).segments["confidence"][0]
    )


def _rescore(model: Model, candidates: Segments) -> pl.DataFrame:
    pieces, scale = _pieces(model, candidates), model.scale.copy_scale
    highest_subclonal = model.main_copies + _SUBCLONAL_REACH
    states = state_table(
        pieces,
        scale,
        highest_clonal=model.highest_clonal,
        highest_subclonal=highest_subclonal,
        has_alleles=model.sites is not None,
    )
    evidence = (
        None
        if model.sites is None
        else allele_evidence(model.sites, candidates.start, candidates.end, pieces, states, model.scale)
    )
    if model.sample.targets is not None:
        states = anchored(states, model.main_copies)
    steps = _step_odds(model, candidates, states.level)
    return rescore(
        pieces, states, scale, alternatives=model.alternatives, evidence=evidence, steps=steps
    ).segments


def _pieces(model: Model, candidates: Segments) -> Pieces:
    sample, start, end = model.sample, candidates.start, candidates.end
    mean, weight = candidates.means(model.blocks)
    jump = model.ordinary_prior
    length = sample.regions.callable.overlap(start, end)
    ending = np.log(model.breakpoint_width / (LOG_LENGTH_RANGE * np.maximum(np.roll(length, 1), 1)))
    is_difficult = sample.is_centromeric(start, end) | sample.is_variable(start, end)
    pieces = Pieces(
        is_first=candidates.is_first,
        mean=mean,
        weight=weight,
        length=length,
        jump=np.where(candidates.is_first, CONTIG_PRIOR, jump),
        reversal=np.maximum(np.minimum(ending, _LIKELIEST_END) - jump, 0),
        artefact=_DIFFICULT_ODDS * is_difficult + _rough_odds(model, candidates),
        usual=sample.normal_copies(start, model.main_copies),
        baseline=sample.normal_copies(start, model.baseline),
        **model.noise.terms(weight),
    )
    return pieces if sample.targets is None else of_targets(pieces, model, candidates)


def _rough_odds(model: Model, candidates: Segments) -> Floats:
    """The log-odds, from 0, that a piece is an artefact by how rough it is. True events are flat."""
    blocks = model.blocks if model.with_spikes is None else model.with_spikes
    ratio, pairs = roughness(blocks, model.noise, candidates.start, candidates.end)
    ratio = np.log(np.maximum(ratio, 1))
    # The log of the median of n squared deviates has a variance of about 5.4 / n.
    variance = _ROUGHNESS_SPREAD**2 + 5.4 / np.maximum(pairs, 1e-9)
    rough_variance = variance + _ARTEFACT_ROUGHNESS_SPREAD**2
    odds = ratio**2 / 2 * (1 / variance - 1 / rough_variance) + np.log(variance / rough_variance) / 2
    return np.asarray(odds.clip(0, 2 * _DIFFICULT_ODDS))


def _step_odds(model: Model, candidates: Segments, levels: Floats) -> StepOdds | None:
    at_step = np.flatnonzero(candidates.step >= 0)
    if len(at_step) == 0:
        return None
    rises = np.unique(np.rint(3 * model.scale.copies(levels[:-1]).clip(0))) / 3 * model.scale.spacing
    changes = np.append(-rises[:0:-1], rises)
    odds = np.zeros((len(candidates), len(changes)))
    size = model.steps.size[candidates.step[at_step], None]
    odds[at_step] = np.exp(model.prior.at_step(size, changes))
    return StepOdds(changes, odds)
