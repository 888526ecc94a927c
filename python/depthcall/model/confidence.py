"""Confidence on the Phred scale."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def phred(log_error: ArrayLike) -> NDArray[np.uint8]:
    """Return ``-10 log₁₀ P``, rounded and clipped to 0-255, from the natural log of `P`. NaN gives 0."""
    score = np.nan_to_num(np.asarray(log_error, np.float64) * (-10 / np.log(10)), nan=0.0)
    return np.asarray(np.rint(np.clip(score, 0, 255)), np.uint8)
