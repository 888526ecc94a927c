"""What the alleles say of each state of a piece, and of each segment that is called."""

import numpy as np
import polars as pl

from depthcall.bulk.alleles.sites import Sites
from depthcall.bulk.scale.solutions import Scale
from depthcall.bulk.signal.sample import Sample
from depthcall.genome.axis import Floats, Ints, contig_of
from depthcall.model.alleles import FRACTIONS
from depthcall.model.rescoring import Kind, Pieces, States

# Degrees of freedom of the error of a piece's fraction. With fewer, none could pay for its breakpoints.
_TAIL = 30
# Nats for each step by which a contig starts away from balance, so that one with no sites has no LOH.
_IMBALANCE_COST = 2.0
# Nats against a second haplotype where normal cells have only one.
_IMPOSSIBLE = 200.0
# Distance from a whole total, in copies, within which a subclone has changed only its alleles.
_NEUTRAL = 1 / 6
# Bins of the figure's table, at most.
_FIGURE_BINS = 20_000
# Sites in each, at least, which show its fraction to about 0.02.
_SITES_IN_A_BIN = 16


def allele_evidence(
    sites: Sites, start: Ints, end: Ints, pieces: Pieces, states: States, scale: Scale
) -> Floats:
    """Return the log-likelihood of each piece's alleles in each state, as pieces × states."""
    curves = sites.tempered(start, end, tail=_TAIL)
    copies, minor = np.nan_to_num(states.copies), np.nan_to_num(states.minor)
    inherited = Scale(1, 1).allele_fraction(copies, minor)
    fractions = np.where(states.kind == Kind.INHERITED, inherited, scale.allele_fraction(copies, minor))
    place = np.minimum(fractions, 1 - fractions) / FRACTIONS[1]
    left = np.minimum(place.astype(np.int64), len(FRACTIONS) - 2)
    logs = np.log(curves)
    evidence = logs[:, left] + (logs[:, left + 1] - logs[:, left]) * (place - left)
    is_artefact = states.kind == Kind.ARTEFACT
    evidence[:, is_artefact] = np.log(curves.mean(axis=1, keepdims=True))

    is_single = np.broadcast_to(pieces.baseline, len(start)) < 2
    evidence[is_single] = -_IMPOSSIBLE * (minor > 0)
    evidence[pieces.is_first & ~is_single] -= _IMBALANCE_COST * np.clip(copies // 2 - minor, 0, 2)
    return np.asarray(evidence)


def allele_columns(
    sites: Sites, sample: Sample, start: Ints, end: Ints, calls: pl.DataFrame, scale: Scale
) -> pl.DataFrame:
    """Return ``major_copy_number minor_copy_number allele_fraction``, null where no site tells them.

    The ``subclonal_fraction`` of `calls` comes too, and is mended where a subclone changes no depth.
    """
    curves, (first, last) = sites.log_likelihoods(start, end), sites.within(start, end)
    weights = np.exp(curves - curves.max(axis=1, keepdims=True))
    # Few reads fit any fraction near a half about equally, so a half is kept unless they say otherwise.
    fraction = np.where(weights[:, -1] > np.exp(-2), 0.5, weights @ FRACTIONS / weights.sum(axis=1))
    total, has_sites = pl.col("copy_number"), pl.Series(last > first)
    is_told = has_sites | pl.Series(sample.normal_copies(start) < 2) | (total < 2)
    minor = pl.when(is_told, pl.col("minor").is_not_null()).then(
        pl.min_horizontal(pl.col("minor").round(), total // 2)
    )
    exact_minor = (
        pl.Series(fraction * scale.level(calls["copy_number"].to_numpy())) - scale.normal_share
    ) / scale.spacing
    is_neutral = (pl.col("kind") == Kind.SUBCLONAL) & (
        (pl.Series(scale.copies(calls["mean"].to_numpy())) - total).abs() < _NEUTRAL
    )
    return calls.select(
        pl.when(is_neutral & (pl.col("minor") % 1 > 0))
        .then((total // 2 - exact_minor).abs() % 1)
        .otherwise("subclonal_fraction")
        .alias("subclonal_fraction"),
        major_copy_number=(total - minor).cast(pl.Int32),
        minor_copy_number=minor.cast(pl.Int32),
        allele_fraction=pl.when(has_sites).then(pl.Series(fraction)),
    )


def allele_table(sites: Sites, sample: Sample) -> pl.DataFrame:
    """Return `BulkRun.alleles`: the likeliest minor allele fraction of each few sites."""
    size = max(
        round(_SITES_IN_A_BIN / max(sites.model.heterozygous, 0.01)), len(sites.position) // _FIGURE_BINS
    )
    is_first = np.diff(contig_of(sites.position), prepend=-1) != 0
    is_first[::size] = True
    first = np.flatnonzero(is_first)
    last = np.append(first[1:], len(sites.position))
    start, end = sites.position[first], sites.position[last - 1] + 1
    fraction = FRACTIONS[::2][
        sites.model.log_likelihoods(sites.counts, first, last, FRACTIONS[::2]).argmax(axis=1)
    ]
    reads = np.add.reduceat(sites.counts.reference + sites.counts.alternative, first, dtype=np.int64)
    return sample.regions.axis.frame(start, end).with_columns(
        allele_fraction=fraction.astype(np.float32), reads=reads
    )
