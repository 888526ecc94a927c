"""The default choice of scale: a likelihood for each ploidy, shared between related cells."""

from collections.abc import Sequence

import numpy as np

from depthcall import _core
from depthcall.cells.arrays import Flags, Floats, Ints, Matrix, evenly, exact
from depthcall.cells.published.scale import FLAT_SHARE, Solutions, is_peak, modal_share
from depthcall.cells.signal.fitting import Segments

# How far levels stray from integers is unknown, so the likelihood is averaged over it.
_UNEVENNESS = (0.01, 0.02, 0.04, 0.08, 0.16)
_OUTLIERS = 0.05
# Waves are correlated, so length beyond this adds no evidence. Shorter segments count in proportion.
_FULL_WEIGHT_BASES = 20_000_000
# The prior is a peak of this relative width, on a floor that clear levels can overcome.
_PEAK_WIDTH, _LOG_FLOOR = 0.05, -8.0
# The floor rises to this as these shares of the genome lie this far from the usual level.
_ALTERED_LOG_FLOOR, _ALTERED_SHARES, _ALTERED = -2.0, (0.15, 0.35), 0.2
_RELATED = 0.5
# Events of their own move related cells' ploidies apart by about this much.
_KIN_SPREAD = 0.02
# A genome has doubled if this share of it lies within this many copies of a half-integer.
_HALF_SHARE, _HALF_TOLERANCE = 0.05, 0.15
_MOST_DONORS = 2000
_MOST_SOLUTIONS = 5
# Below this log-likelihood ratio, a cell shows no levels.
_VISIBLE = 2.0


def segment_weights(segments: Segments, bases: Ints) -> Floats:
    """Return each segment's share of a full vote. A small genome has as many votes as a large one's arms."""
    return np.minimum(np.diff(bases[segments.edges]) / min(_FULL_WEIGHT_BASES, bases[-1] / 25), 1)


def log_likelihoods(
    segments: Sequence[Segments], dispersions: Sequence[float], bases: Ints, grid: Floats
) -> Floats:
    """Return cells × `grid`: the log-likelihood ratio of integer levels against levels that lie anywhere."""
    levels = [
        np.column_stack(
            [own.levels, dispersion * np.maximum(own.levels, 0.1) / own.expected, segment_weights(own, bases)]
        ).astype(np.float32)
        for own, dispersion in zip(segments, dispersions, strict=True)
    ]
    flat = _core.ploidy_likelihoods(levels, grid.tolist(), _UNEVENNESS, _OUTLIERS)
    each = np.reshape(flat, (len(levels), len(_UNEVENNESS), -1))
    # The last unevenness is infinite: no levels are visible, and the ratio is 1.
    top = np.maximum(each.max(axis=1), 0)
    return np.asarray(
        top + np.log((np.exp(each - top[:, None]).sum(axis=1) + np.exp(-top)) / (len(_UNEVENNESS) + 1))
    )


def common_ploidies(likelihoods: Floats, profiles: Matrix, is_donor: Flags, grid: Floats) -> Floats:
    """Return the best ploidy for each cell together with the donors whose `profiles` correlate with its own.

    It is NaN for a cell with no such kin.
    """
    if len(profiles) == 1:
        return np.full(1, np.nan)
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    unit = exact(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9), 2**-16)
    kernel = exact(np.exp(-0.5 * (np.log(grid[:, None] / grid) / _KIN_SPREAD) ** 2), 2**-16)
    top = likelihoods.max(axis=1, keepdims=True)
    blurred = exact(np.exp(likelihoods - top), 2**-24) @ kernel / kernel.sum(axis=0)
    # The floor keeps one cell of another ploidy from vetoing the rest.
    votes = exact(np.log(blurred + 1e-6), 2**-16)
    donors = evenly(np.flatnonzero(is_donor), _MOST_DONORS)
    common = np.empty(len(unit))
    for cells in np.array_split(np.arange(len(unit)), 1 + len(unit) // 1000):
        is_kin = (unit[cells] @ unit[donors].T > _RELATED) & (cells[:, None] != donors)
        pooled = is_kin @ votes[donors] + votes[cells] + _log_prior(grid, 2)
        common[cells] = np.where(is_kin.any(axis=1), grid[pooled.argmax(axis=1)], np.nan)
    return common


def likely_solutions(
    segments: Segments,
    dispersion: float,
    likelihood: Floats,
    grid: Floats,
    *,
    common: float,
    given: float,
    is_alone: bool,
) -> Solutions:
    """Rank the peaks of a cell's posterior, whose prior peaks at `given`, else at `common`, else at 2.

    In a large sample a cell with no kin is most often normal. One that `is_alone` may be anything.
    """
    is_given = not np.isnan(given)
    if is_given:
        posterior = likelihood + _log_prior(grid, _nearest_fit(likelihood, grid, given), -np.inf)
    else:
        floor = _lone_floor(segments) if is_alone and np.isnan(common) else _LOG_FLOOR
        posterior = likelihood + _log_prior(grid, 2 if np.isnan(common) else common, floor)
        best = grid[posterior.argmax()]
        is_double = np.abs(np.log(grid / best / 2)) < _PEAK_WIDTH
        if is_double.any() and _has_half_copies(segments, dispersion, best):
            posterior[is_double] += posterior.max() - posterior[is_double].max() - _LOG_FLOOR
    peaks = np.flatnonzero(is_peak(posterior))
    basin = np.searchsorted((peaks[:-1] + peaks[1:]) / 2, np.arange(len(grid)))
    masses = np.bincount(basin, np.exp(posterior - posterior.max()))
    ranked = np.argsort(-masses, kind="stable")[:_MOST_SOLUTIONS]
    ploidies = grid[peaks[ranked]]
    is_flat = modal_share(segments.levels * ploidies[0], np.diff(segments.edges).astype(float)) >= FLAT_SHARE
    is_assumed = not is_given and (is_flat or bool(np.isnan(common) and likelihood.max() < _VISIBLE))
    return Solutions(ploidies, masses[ranked] / masses.sum(), is_assumed)


def _lone_floor(segments: Segments) -> float:
    """Return the floor of the prior for a lone cell. The more it is altered, the less 2 is special."""
    lengths = np.diff(segments.edges)
    usual = np.quantile(segments.levels, 0.5, weights=lengths, method="inverted_cdf")
    altered = np.average(np.abs(segments.levels - usual) > _ALTERED * usual, weights=lengths)
    return float(np.interp(altered, _ALTERED_SHARES, (_LOG_FLOOR, _ALTERED_LOG_FLOOR)))


def _has_half_copies(segments: Segments, dispersion: float, ploidy: float) -> bool:
    """Return whether precise segments lie at half-integers, and few between those and the integers.

    The likelihood misses this. Each even segment of a doubled genome votes for the half, and they are many.
    """
    copies, shares = segments.levels * ploidy, np.diff(segments.edges) / segments.edges[-1]
    is_precise = ploidy * np.sqrt(dispersion * segments.levels / segments.expected) < _HALF_TOLERANCE / 2
    offsets = np.abs(copies - np.rint(copies))
    is_half = is_precise & (offsets > 0.5 - _HALF_TOLERANCE)
    is_between = is_precise & ~is_half & (offsets > _HALF_TOLERANCE)
    # Waves put more segments between than at the halves. One chromosome alone may be a doublet's.
    halves = np.minimum(shares[is_half], _HALF_SHARE * 0.7).sum()
    return bool(halves - 2 * shares[is_between].sum() > _HALF_SHARE)


def _nearest_fit(likelihood: Floats, grid: Floats, given: float) -> float:
    fits = grid[is_peak(likelihood) & (likelihood > max(0, 0.25 * likelihood.max()))]
    fits = fits[np.abs(np.log(fits / given)) < np.log(1.5)]
    return float(fits[np.abs(fits - given).argmin()]) if len(fits) else given


def _log_prior(grid: Floats, peak: float, floor: float = _LOG_FLOOR) -> Floats:
    return np.asarray(np.logaddexp(-0.5 * (np.log(grid / peak) / _PEAK_WIDTH) ** 2, floor))
