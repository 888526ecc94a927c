"""Each bin's own variance, and how often it gives an outlier, from the normals' residuals."""

from typing import NamedTuple

import numpy as np

from depthcall.genome.axis import Floats
from depthcall.model.contrasts import CHI2_CAP, CHI2_CAPPED_MEAN, variance_shares
from depthcall.normals.cohort import Cohort

OUTLIER_DEVIATIONS = 4.5
"""Standard deviations beyond which a residual is an outlier. Normal noise gives one in 150,000."""

# The relative standard deviations that a bin may have beyond sampling.
_SPREADS = np.append(0, np.geomspace(0.01, 1, 19))
# Bins from which the normals' noise and the prior of the spreads are estimated.
_SAMPLE_SIZE = 8000
# Share of the normals whose numbers of outliers are those of a usual library.
_USUAL_SHARE = 0.8
# Values for each outlier in real captures, which a small panel is taken to have until it shows otherwise.
_USUAL_SPACING = 20_000
# Bins that the prior is given at each spread, so that it rules none out.
_PRIOR_BINS = 0.02
# Shape of the gamma prior on a bin's rate of outliers. Under 1, since a few bins give most of them.
_OUTLIER_SHAPE = 0.2
# Standard deviations from which a residual is just short of an outlier.
_NEAR_DEVIATIONS = 3.5
# For Student t's of so many degrees of freedom, the chances of an outlier and of a value just short of one.
_TAIL_RATES = {
    3: (2e-2, 1.9e-2),
    5: (6.4e-3, 1.1e-2),
    7: (2.8e-3, 7.2e-3),
    9: (1.5e-3, 5.2e-3),
    15: (4.2e-4, 2.8e-3),
    31: (9e-5, 1.3e-3),
    127: (1.5e-5, 6.3e-4),
}


class BinNoise(NamedTuple):
    """In a typical normal, each bin's relative variance from `sampling`, and `variance` beyond it.

    `doubt` is the variance of the log of their sum. `outlier_rate` is the chance of an outlier.
    """

    sampling: Floats
    variance: Floats
    doubt: Floats
    outlier_rate: Floats


def bin_noise(cohort: Cohort, residuals: Floats) -> BinNoise:
    """Return the noise of each bin, drawn towards that of all bins as far as the normals are few."""
    mean, some = cohort.floored_mean, slice(None, None, 1 + len(cohort.mean) // _SAMPLE_SIZE)
    fits = []
    for exposure, residual in zip(cohort.exposure, residuals, strict=True):
        due = (exposure * mean)[some].astype(np.float64)
        used = due > 0.1 * np.median(due[due > 0]) if due.any() else due > 0
        parts = np.array([1 / due[used], np.ones(used.sum())])
        fits.append(
            variance_shares(residual[some][used].astype(np.float64) ** 2, parts) if used.any() else (1, 1)
        )
    dispersion, unevenness = np.array(fits).T
    depth = np.array(
        [np.median(row[some][row[some] > 0]) if row[some].any() else 1 for row in cohort.exposure]
    )
    sampling = np.median(dispersion / depth) / mean
    # A normal's share of the bins' own variance. The cushion steadies it where sampling is nearly all.
    cushion = 0.2 * np.median(sampling)
    share = (unevenness + cushion) / (np.median(unevenness) + cushion)

    variance, count = np.full(len(mean), np.median(unevenness)), (cohort.exposure > 0).sum(axis=0)
    # Each round lifts the cap on an erratic bin's squares.
    for _ in range(3):
        sums, outliers, totals = np.zeros((3, len(mean))), np.zeros(len(mean)), np.zeros(len(cohort))
        near = 0
        for normal, (exposure, residual) in enumerate(zip(cohort.exposure, residuals, strict=True)):
            own = np.float32(dispersion[normal]) / np.maximum(exposure * mean, 1e-20)
            weight = (exposure > 0) / (own + (share[normal] * variance).astype(np.float32) + 1e-12)
            squares = residual**2 * weight
            # As in rescoring, the variance is taken midway, so that the skew of counts makes no outlier.
            midway = squares / np.maximum(1 + residual / 2, 0.5)
            is_outlier = midway > OUTLIER_DEVIATIONS**2
            near += int(np.count_nonzero((midway > _NEAR_DEVIATIONS**2) & ~is_outlier))
            outliers += is_outlier
            totals[normal] = np.count_nonzero(is_outlier)
            sums[0] += np.minimum(squares, CHI2_CAP) / CHI2_CAPPED_MEAN
            sums[1] += own * weight
            sums[2] += share[normal] * weight
        variance, doubt = _posterior(sums / np.maximum(count, 1), np.maximum(count - 1, 0), sampling, some)
    # A poor library has many outliers, and as a sample it shows that itself.
    totals = np.minimum(totals, np.quantile(totals, _USUAL_SHARE))
    overall = (totals.sum() + 1) / (count.sum() + _USUAL_SPACING)
    # Heavy tails have many values just short of outliers too. Outliers without them are the normals' events.
    rates, near_rates = np.array(list(_TAIL_RATES.values()))[::-1].T
    overall = min(overall, float(np.interp(near / max(count.sum(), 1), near_rates, rates)))
    return BinNoise(
        sampling, variance, doubt, (outliers + _OUTLIER_SHAPE) / (count + _OUTLIER_SHAPE / overall)
    )


def tail_dof(doubt: Floats, outlier_rate: Floats) -> Floats:
    """Return the degrees of freedom of the Student t that allows for both columns of `BinNoise`."""
    by_outliers = np.interp(
        -np.log(outlier_rate), -np.log([rate for rate, _ in _TAIL_RATES.values()]), list(_TAIL_RATES)
    )
    # A variance that is itself uncertain, as an inverse gamma, gives a t.
    return np.asarray(np.minimum(by_outliers, 4 + 2 / np.maximum(doubt, 1e-9)))


def _posterior(means: Floats, dof: Floats, sampling: Floats, some: slice) -> tuple[Floats, Floats]:
    """The posterior mean of each bin's variance, and the `doubt`, under a prior that all bins give together.

    A bin's mean square is a chi-squared about ``means[1] + variance × means[2]``.
    """
    squares, base, slope = means.astype(np.float32)
    variances = (_SPREADS**2).astype(np.float32)
    due = base[:, None] + slope[:, None] * variances + np.float32(1e-12)
    scores = -(dof / 2).astype(np.float32)[:, None] * (np.log(due) + squares[:, None] / due)
    likelihood = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
    prior, sample = np.full(len(variances), 1 / len(variances)), likelihood[some]
    for _ in range(30):
        prior = prior * ((1 / (sample @ prior)) @ sample) + _PRIOR_BINS
        prior /= prior.sum()
    posterior = likelihood * prior.astype(np.float32)
    posterior /= posterior.sum(axis=1, keepdims=True)
    logs = np.log(sampling.astype(np.float32)[:, None] + variances + np.float32(1e-12))
    logs -= np.einsum("bv,bv->b", posterior, logs)[:, None]
    return posterior @ variances, np.einsum("bv,bv,bv->b", posterior, logs, logs)
