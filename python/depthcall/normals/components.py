"""The patterns by which normals differ, and what they leave unexplained in a normal that is new to them."""

import numpy as np

from depthcall.genome.axis import Floats
from depthcall.model.contrasts import moving_mean
from depthcall.normals.cohort import OUTLIER, Cohort
from depthcall.normals.expectation import REACHES

# Most components of the fine, middle and wide patterns. Further ones predict no new sample any better.
MOST = (12, 6, 6)
# Normals for each component of a pattern.
NORMALS_EACH = 3
# Least share of a component's variance that is taken for signal, so that a sample may still show it.
_LEAST_SIGNAL = 0.05


def find_components(cohort: Cohort) -> tuple[Floats, Floats]:
    """Return components × bins, and normals × bins of how far each normal lies from the others' prediction.

    Wide waves are faint beside the noise of single bins, so each width has components of its own. A normal is
    left out of its own prediction, so its residuals are as large as a new sample's will be.
    """
    mean = cohort.floored_mean
    rest, residuals = np.empty_like(cohort.exposure), np.empty_like(cohort.exposure)
    weights, noise = np.zeros(len(mean)), np.empty(len(cohort))
    for normal in range(len(cohort)):
        residuals[normal], weight = cohort.deviations(normal, mean)
        weights += weight
        noise[normal] = np.median(weight[weight > 0]) ** -0.5
    # An erratic bin has a wider bound, so that what a batch does to it is learnt.
    spread = np.median(np.abs(residuals) / noise[:, None].astype(np.float32), axis=0) / 0.675
    for normal in range(len(cohort)):
        weight = cohort.deviations(normal, mean)[1] + 1e-30
        bound = OUTLIER * np.maximum(weight**-0.5 + 1 / weight, spread * noise[normal])
        rest[normal] = np.clip(residuals[normal], -bound, bound)
    # The smooth patterns lean on the bins that are steady.
    weights = 1 / np.maximum(len(cohort) / (weights + 1e-30), (spread * np.median(noise)) ** 2)

    components, whole = [], rest.copy()
    for reach, most in zip((*REACHES, None), MOST, strict=True):
        smooth = 0 if reach is None else moving_mean(whole, weights, cohort.runs, reach)
        rest -= smooth
        found, prediction = _principal(rest, noise, min(most, len(cohort) // NORMALS_EACH))
        components.append(found)
        residuals -= prediction @ rest
        rest[:] = smooth
    return np.vstack(components), residuals


def _principal(pattern: Floats, noise: Floats, count: int) -> tuple[Floats, Floats]:
    """The first components of normals × bins, and the matrix that predicts each row from the other rows."""
    if len(pattern) < 2:
        return np.empty((0, pattern.shape[1]), np.float32), np.zeros((1, 1), np.float32)
    scaled = pattern / noise[:, None].astype(np.float32)
    size = np.einsum("nb,nb->b", scaled, scaled) / len(scaled)
    scaled /= np.sqrt(size + np.median(size) + 1e-30)
    # The mean is a direction of its own, which is removed in full.
    level = (1 / noise) / np.linalg.norm(1 / noise)
    centring = np.eye(len(noise)) - np.outer(level, level)
    values, vectors = np.linalg.eigh(centring @ (scaled @ scaled.T) @ centring)
    floor = max(values[1 : len(values) - count].mean(), 1e-30)
    values, vectors = np.maximum(values[::-1][:count], floor), centring @ vectors[:, ::-1][:, :count]
    signal = 1 - floor / values
    precision = centring - (vectors * signal) @ vectors.T
    prediction = (
        np.eye(len(noise))
        - precision / np.maximum(precision.diagonal(), 1e-9)[:, None] * noise[:, None] / noise
    )
    loadings = (
        vectors.T
        / noise
        * np.median(noise)
        * np.sqrt(np.maximum(signal, _LEAST_SIGNAL) / len(noise))[:, None]
    )
    return loadings.astype(np.float32) @ pattern, prediction.astype(np.float32)
