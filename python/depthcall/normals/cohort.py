"""The normals' reads beside what each of them should have, once its depth and its GC curve are known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from depthcall import progress
from depthcall.genome.axis import Flags, Floats, Ints
from depthcall.model.contrasts import Terms, fit_bias, fit_variance
from depthcall.normals.expectation import Covariates, sequence_terms, typical_ratio
from depthcall.normals.principal import Principal

OUTLIER = 3.0
"""Standard deviations beyond which a normal's value counts no further towards a mean or a component."""

# Bins to either side over which a normal's own events are sought.
_EVENT_REACHES = (1, 4, 16, 64)
# Change of depth that is halfway to one copy more or less.
_EVENT_CHANGE = 0.25
# Standard errors at which such a change is an event.
_EVENT_DEVIATIONS = 5.0
# Most components that are taken out as batches, before outliers are judged.
_MOST_BATCHES = 6
# Times that batches and the normals' own curves are fitted in turn.
_BATCH_ROUNDS = 2
# Share of the typical bin's mean that keeps ratios finite where normals have no reads.
_LEAST_MEAN = 1e-3


@dataclass
class Cohort:
    """Normals × bins of one kind: on target, or not. A normal is due ``exposure × mean`` reads in a bin.

    Attributes
    ----------
    exposure
        What the normal's depth, GC curve and copy number give. It is 0 where the normal has no say.
    mean
        Each bin's reads at two copies, in a normal of the typical depth.
    dispersion, unevenness
        Each normal's relative variance in a bin is ``dispersion / due + unevenness``.
    shift
        The part of the log of `exposure` that is the normal's batch.
    """

    reads: Floats
    runs: Ints
    exposure: Floats
    mean: Floats
    dispersion: Floats
    unevenness: Floats
    shift: Floats | float = 0.0

    @classmethod
    def fitted(cls, reads: Floats, dosage: Floats, known: Covariates, *, is_targeted: bool) -> Self:
        """Fit each normal to the median of all. `dosage`, its copies over 2, becomes the exposure."""
        totals = np.maximum(reads.sum(axis=1, dtype=np.float64), 1e-30)
        scaled = reads * (np.median(totals) / totals)[:, None].astype(np.float32)
        mean = _middle(scaled, dosage)
        del scaled
        cohort = cls(reads, known.runs, dosage, mean, np.ones(len(reads)), np.zeros(len(reads)))
        parts = sequence_terms(known, is_targeted=is_targeted)
        terms, is_typical = Terms.joined(parts) if parts else None, mean > 0.1 * _typical(mean)
        for _ in range(_BATCH_ROUNDS):
            cohort._fit_normals(terms, is_typical)
            if not cohort._fit_batches():
                return cohort
        cohort._fit_normals(terms, is_typical)
        return cohort

    def _fit_batches(self) -> bool:
        """Put into the exposure what batches do to most bins, or one batch would pass for outliers."""
        mean, pattern, noise = self.floored_mean, np.empty_like(self.exposure), np.ones(len(self))
        for normal in range(len(self)):
            deviation, weight = self.deviations(normal, mean)
            # This is close to the log of the ratio, but finite with no reads.
            pattern[normal] = 2 * deviation / (2 + deviation)
            noise[normal] = np.median(weight[weight > 0]) ** -0.5 if weight.any() else np.inf
        if not np.isfinite(noise).any():
            return False
        pattern += self.shift
        principal = Principal.of(pattern, np.minimum(noise, 100 * noise.min()), _MOST_BATCHES).batches()
        if len(principal.signal) == 0:
            return False
        shift = principal.predicted(pattern)
        centre = shift.mean(axis=0)
        pattern -= shift
        shift -= centre
        # Where normals differ for another reason, such as a variant, the fit of the batches is mostly chance.
        chance = np.einsum("nb,nb->b", pattern, pattern) * len(principal.signal) / len(self) + 1e-30
        size = np.einsum("nb,nb->b", shift, shift)
        size = np.maximum(size - OUTLIER**2 * chance, np.median(size))
        share = size / (size + chance)
        shift *= share
        self.exposure *= np.exp(shift - self.shift)
        self.mean, self.shift = self.mean * np.exp(centre * share), shift
        return True

    def _fit_normals(self, terms: Terms | None, is_typical: Flags) -> None:
        with progress.task("Fitting the normals", len(self)) as advance:
            for normal in range(len(self)):
                self._fit_normal(normal, terms, is_typical)
                advance(1)

    def _fit_normal(self, normal: int, terms: Terms | None, is_typical: Flags) -> None:
        exposure = self.exposure[normal]
        used = np.flatnonzero(is_typical & (exposure > 0))
        reads, due = self.reads[normal, used].astype(np.float64), exposure[used] * self.mean[used]
        if not reads.any():
            exposure[:] = 0
            return
        even, factor = [np.ones(len(used))], np.full(len(exposure), typical_ratio(reads, due))
        if terms is not None:
            dispersion, unevenness = fit_variance(reads, due * factor[used], even)
            weight = 1 / (dispersion + unevenness[0] * due * factor[used])
            own = terms if len(used) == len(exposure) else terms.at(used)
            factor = terms.factor(fit_bias(reads * weight, due * weight, own))
            factor *= typical_ratio(reads, due * factor[used])
        self.dispersion[normal], (self.unevenness[normal],) = fit_variance(reads, due * factor[used], even)
        exposure *= factor

    def __len__(self) -> int:
        return len(self.reads)

    @property
    def floored_mean(self) -> Floats:
        return np.fmax(self.mean, _LEAST_MEAN * _typical(self.mean)).astype(np.float32)

    def deviations(self, normal: int, mean: Floats) -> tuple[Floats, Floats]:
        """Return a normal's relative deviations from `mean`, and one over their variance: 0 with no say."""
        due = self.exposure[normal] * mean
        weight = due / np.maximum(self.dispersion[normal] + self.unevenness[normal] * due, 1e-30).astype(
            np.float32
        )
        return self.reads[normal] / np.maximum(due, 1e-20) * (due > 0) - (due > 0), weight

    def without(self, is_dropped: Flags) -> Self:
        if not is_dropped.any():
            return self
        kept = ~is_dropped
        return type(self)(
            self.reads[kept],
            self.runs,
            self.exposure[kept],
            self.mean,
            self.dispersion[kept],
            self.unevenness[kept],
            self.shift if isinstance(self.shift, float) else self.shift[kept],
        )

    def refine_mean(self, excess: Floats | float = 0.0) -> None:
        """Move each bin's mean to the weighted mean of the normals, with outliers held at their bound."""
        mean = self.floored_mean
        change, total = np.zeros(len(mean)), np.zeros(len(mean))
        for normal in range(len(self)):
            deviation, weight = self.deviations(normal, mean)
            weight = weight / (1 + weight * excess)
            # A few reads where a fraction of one is due are no outlier.
            bound = OUTLIER / np.sqrt(weight + 1e-30) + OUTLIER / (weight + 1e-30)
            change += weight * np.clip(deviation, -bound, bound)
            total += weight
        self.mean = np.where(total > 0, mean * (1 + change / np.maximum(total, 1e-30)), np.nan)

    def mask_events(self) -> Floats:
        """Take away each normal's say in its events of several bins. Return the share that have one."""
        mean, masked, seen = self.floored_mean, np.zeros(len(self.mean)), (self.exposure > 0).sum(axis=0)
        sizes, index = np.diff(self.runs), np.arange(len(mean))
        low, high = np.repeat(self.runs[:-1], sizes), np.repeat(self.runs[1:], sizes)
        windows = [
            (np.maximum(index - reach, low), np.minimum(index + reach + 1, high)) for reach in _EVENT_REACHES
        ]
        for normal in range(len(self)):
            deviation, weight = self.deviations(normal, mean)
            # One outlier is no event, so a bin counts for little more than a copy.
            bound = 2 * _EVENT_CHANGE + OUTLIER / (weight + 1e-30)
            sums, weights = (
                np.append(0, np.cumsum(row, dtype=np.float64))
                for row in (weight * np.clip(deviation, -bound, bound), weight)
            )
            is_event = np.zeros(len(mean), bool)
            for first, last in windows:
                total, change = weights[last] - weights[first], np.abs(sums[last] - sums[first])
                found = (
                    (change > _EVENT_CHANGE * total)
                    & (change**2 > _EVENT_DEVIATIONS**2 * total)
                    & (total > 0)
                )
                is_event |= found
            is_event &= weight > 0
            self.exposure[normal, is_event] = 0
            masked += is_event
        return np.asarray(masked / np.maximum(seen, 1))


def _middle(scaled: Floats, dosage: Floats) -> Floats:
    """Each bin's median at two copies, or its mean where reads are few. NaN if no normal has a copy."""
    counts = (dosage > 0).sum(axis=0)
    mean = (scaled * (dosage > 0)).sum(axis=0, dtype=np.float64) / np.where(
        counts, dosage.sum(axis=0), np.nan
    )
    # Normals with no copy sort last.
    scaled /= np.maximum(dosage, 1e-9)
    scaled[dosage == 0] = np.inf
    scaled.sort(axis=0)
    bins = np.arange(len(counts))
    median = (scaled[np.maximum(counts - 1, 0) // 2, bins] + scaled[counts // 2, bins]) / 2
    # The median of small counts is too coarse, as it is where a quarter of the normals have none.
    return np.asarray(np.where((counts > 0) & (scaled[counts // 4, bins] > 0), median, mean))


def _typical(mean: Floats) -> float:
    return float(np.median(mean[mean > 0])) if (mean > 0).any() else 1.0
