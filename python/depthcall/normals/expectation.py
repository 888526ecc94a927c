"""The depth that each bin of one sample should have, and its variance, from all that is known of the bin.

Nothing is taken on trust. GC, mappability, a panel's mean and components and a matched normal are terms of
one regression, so each counts as far as it predicts this sample.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.contrasts import Terms, fit_bias, fit_variance, moving_mean
from depthcall.model.gc import GcBasis

REACHES = (2, 16)
"""Bins to either side over which a pattern is smoothed. Its fine, middle and wide parts each get a share,
since the fine part has most of a control's own noise."""

# Depth also follows the GC of whole isochores, which is taken over these numbers of bins to either side.
_GC_REACHES = (2, 8, 32)
# Prior standard deviation of the log bias, for each standard deviation of an isochore's GC.
_ISOCHORE_SPREAD = 0.03
# Prior standard deviation, around 1, of the power to which a control or mappability is raised.
_SHARE_SPREAD = 0.5
# Standard deviation of the log depth, at any one width, that a control may have and the sample lack.
_OWN_WAVES = 0.015
# Prior standard deviation of how far one width's share differs from the others, for a fainter pattern.
_PART_SPREAD = 0.25
# Further reaches for a control's pattern, since another batch differs most in its widest waves.
_WIDE_REACHES = (128, 512)
# Windows of such a reach that a sample needs, to tell how far those waves are its own.
_FEWEST_WIDE = 16
# Share of a control's bins, the deepest, that may be collapsed repeats.
_PILED_SHARE = 0.005
# Prior standard deviation of the log bias, for each standard deviation of the log of a target's size.
_SIZE_SPREAD = 0.3
# Share of the bins, the steadiest in a panel, whose variance is scaled to the sample's.
_STEADY_SHARE = 0.9
# The least relative level of a control or of mappability, which keeps its logarithm finite.
_LEAST_LEVEL = 0.01


@dataclass(frozen=True, kw_only=True)
class Covariates:
    """What is known of a sample's bins before its own reads are seen. The last axis is the bins'.

    Attributes
    ----------
    contig
        A label that changes where a contig starts.
    size
        The bases.
    gc, mappability
        NaN where unknown.
    mean, variance, components
        A panel's relative depth at two copies, its relative variance beyond sampling, and the patterns of log
        depth by which its normals differ, each at one standard deviation. A mean may be NaN.
    normal, normal_reads
        A matched normal's depth over its own expectation, or NaN, and its reads up to a factor.
    """

    contig: Ints
    size: Floats
    gc: Floats | None = None
    mappability: Floats | None = None
    mean: Floats | None = None
    variance: Floats | None = None
    components: Floats | None = None
    normal: Floats | None = None
    normal_reads: Floats | None = None

    @property
    def runs(self) -> Ints:
        """The first bin of each contig, and then the number of bins."""
        return np.concatenate([[0], np.flatnonzero(np.diff(self.contig)) + 1, [len(self.contig)]])

    def where(self, is_kept: Flags) -> Self:
        known = {field.name: getattr(self, field.name) for field in fields(self)}
        kept: dict[str, Any] = {
            name: values.compress(is_kept, axis=-1) for name, values in known.items() if values is not None
        }
        return replace(self, **kept)


@dataclass(frozen=True)
class Expectation:
    """A sample's bias, and its noise from bin to bin.

    Attributes
    ----------
    bias
        The factor of each bin's depth that is not copy number.
    sampling, excess
        Each bin's relative variance at the sample's typical level: from counting reads, and beyond that.
    share
        The power to which the panel's mean is raised, or None without a panel.
    """

    bias: Floats
    sampling: Floats
    excess: Floats
    share: float | None


def expect(depth: Floats, known: Covariates, *, is_targeted: bool = False) -> Expectation:
    """Return what to expect of bins with this mean `depth`, whatever their copy numbers.

    With `is_targeted`, depth may also follow a bin's size, as it does for captured targets.
    """
    size, runs = known.size.astype(np.float64), known.runs
    reads, offset = depth * size, np.ones(len(size))
    parts = [Terms.of(np.empty((0, len(size))), 1), *sequence_terms(known, is_targeted=is_targeted)]
    sources, erratic = [np.ones(len(size))], np.zeros(len(size))
    if known.mappability is not None:
        offset = np.clip(np.nan_to_num(known.mappability, nan=1), _LEAST_LEVEL, 1)
        sources.append((1 - offset) ** 2)
    shared, panel = sum(map(len, parts)), None
    if known.mean is not None and known.variance is not None and known.components is not None:
        pattern = _panel_pattern(known.mean / offset, Terms.joined(parts))
        offset = offset * pattern
        parts += [panel := _control_terms(pattern, runs), Terms.of(known.components, 1)]
        # A bin that the panel lacks keeps the bias that the others lose.
        variance = np.where(np.isnan(known.mean), np.log(pattern).var(), known.variance)
        # Erratic bins are too few to show their share of the variance, so they keep all of it.
        erratic = np.maximum(variance - np.quantile(variance, _STEADY_SHARE), 0)
        sources.append(variance - erratic)
    if known.normal is not None and known.normal_reads is not None:
        is_lacking = np.isnan(known.normal)
        pattern = np.where(is_lacking, 1, np.maximum(known.normal, _LEAST_LEVEL))
        offset = offset * pattern
        parts.append(_control_terms(pattern, runs))
        least = _LEAST_LEVEL * np.median(known.normal_reads) + 1e-30
        sources.append(~is_lacking / np.maximum(known.normal_reads, least))
        erratic = erratic + is_lacking * np.log(pattern).var()

    terms, coefficients, bias = Terms.joined(parts), None, offset
    for is_last in (False, False, True):
        due = size * bias * (typical_ratio(reads, size * bias) or 1)
        dispersion, shares = fit_variance(reads, due, sources)
        sampling, excess = dispersion / due, shares @ np.array(sources) + erratic
        if is_last or not len(terms):
            break
        weight = 1 / (due * (sampling + excess))
        coefficients = fit_bias(reads * weight, size * offset * weight, terms, coefficients)
        bias = offset * terms.factor(coefficients)
    share = None if panel is None or coefficients is None else _share(panel, coefficients[shared:])
    return Expectation(bias / np.median(bias), sampling, excess, share)


def sequence_terms(known: Covariates, *, is_targeted: bool) -> list[Terms]:
    """Return the terms of GC, mappability and target size, as far as those are known and vary."""
    parts = []
    if known.gc is not None and not (is_unknown := np.isnan(known.gc)).all():
        basis = GcBasis.spanning(known.gc[~is_unknown][:: 1 + len(is_unknown) // 20_000])
        gc = np.where(is_unknown, basis.centre, known.gc)
        rows, even = basis.rows(gc), np.ones(len(gc))
        isochores = [moving_mean(rows[0], even, known.runs, reach) for reach in _GC_REACHES]
        parts += [
            Terms.of(rows, basis.precisions**-0.5),
            Terms.of([*isochores, *(z * z for z in isochores)], _ISOCHORE_SPREAD),
        ]
    if known.mappability is not None and (known.mappability < 1).any():
        mappability = np.clip(np.nan_to_num(known.mappability, nan=1), _LEAST_LEVEL, 1)
        parts.append(Terms.of([np.log(mappability), 1 - mappability], _SHARE_SPREAD))
    if is_targeted and (spread := (logs := np.log(known.size)).std()) > 0.01:
        z = np.clip((logs - logs.mean()) / spread, -3, 3)
        parts.append(Terms.of([z, z * z], _SIZE_SPREAD))
    return parts


def _panel_pattern(mean: Floats, terms: Terms) -> Floats:
    """What the normals' own GC curve leaves of their `mean`, since the sample has another curve."""
    known, pattern = np.flatnonzero(~np.isnan(mean)), np.ones(len(mean))
    if len(known):
        terms = terms.at(known)
        left = mean[known] / terms.factor(fit_bias(mean[known], np.ones(len(known)), terms))
        pattern[known] = np.maximum(left / np.median(left), _LEAST_LEVEL)
    return pattern


def _control_terms(pattern: Floats, runs: Ints) -> Terms:
    """The log of `pattern`, and its parts at each width, which each have a share beside the whole's.

    The means of whole contigs have none: only contigs' borders could show it, where copy number changes too.
    """
    even = np.ones(len(pattern))
    wide = [reach for reach in _WIDE_REACHES if _FEWEST_WIDE * reach < len(pattern)]
    reaches = [*REACHES, *wide, *[len(pattern)] * bool(wide)]
    # One pile-up of reads would lift the mean of its whole contig.
    capped = np.minimum(pattern, np.quantile(pattern, 1 - _PILED_SHARE))
    logs = np.log([pattern, *(moving_mean(capped, even, runs, reach) for reach in reaches), even])
    parts = -np.diff(logs, axis=0)[: len(reaches) + (not wide)]
    spreads = np.minimum(_OWN_WAVES / (parts.std(axis=1) + 1e-9), _PART_SPREAD)
    return Terms.of([logs[0], *parts], np.append(_SHARE_SPREAD, spreads))


def _share(control: Terms, coefficients: Floats) -> float:
    """The power to which a control is raised, over all its widths. Its `coefficients` come first."""
    covariances = np.cov(control.values)[0]
    return float(1 + coefficients[: len(control)] @ covariances / (covariances[0] + 1e-30))


def typical_ratio(reads: Floats, due: Floats) -> float:
    """Return the ratio of reads to what is due in a typical window, which has reads even if few bins do."""
    starts = np.arange(0, len(reads), int(np.clip(len(reads) // 100, 1, 64)))
    ratios = np.add.reduceat(reads, starts) / np.add.reduceat(due, starts)
    return float(np.median(ratios[ratios > 0])) if ratios.any() else 0.0
