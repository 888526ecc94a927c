"""The patterns by which normals differ, and what they leave unexplained in a normal that is new to them."""

import numpy as np

from depthcall.genome.axis import Floats
from depthcall.model.contrasts import moving_mean
from depthcall.normals.cohort import OUTLIER, Cohort
from depthcall.normals.expectation import REACHES
from depthcall.normals.principal import Principal

# Most components of the fine, middle and wide patterns. Further ones predict no new sample any better.
_MOST = (12, 6, 6)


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

    rest += cohort.shift
    residuals += cohort.shift
    components, whole = [], rest.copy()
    for reach, most in zip((*REACHES, None), _MOST, strict=True):
        smooth = 0 if reach is None else moving_mean(whole, weights, cohort.runs, reach)
        rest -= smooth
        principal = Principal.of(rest, noise, most)
        components.append(principal.components(rest))
        residuals -= principal.predicted(rest)
        rest[:] = smooth
    return np.vstack(components), residuals
