"""Finds the normals that would do a panel harm."""

import numpy as np
import polars as pl

from depthcall.genome.axis import Flags, expand
from depthcall.normals.cohort import Cohort

# Fewest normals among which one can be told from the rest.
_FEWEST = 3
# Times the median normal's standard deviation, from bin to bin, at which a normal adds only its faults.
_NOISY = 3.0
# Windows into which the genome is cut, to compare long stretches: about an arm each.
_WINDOWS = 60
# Fewest bins in such a window, so that one inherited variant does not fill it.
_FEWEST_BINS = 60
# Change of a window's depth that is a gain or a loss, in at least a third of the cells.
_ANEUPLOID_CHANGE = 0.15
# Standard deviations, among the normals, that such a change must reach.
_ANEUPLOID_DEVIATIONS = 8.0
# Times the median normal's scatter of windows at which a normal has a tumour in it, or waves as large.
_UNEVEN = 4.0
# Scatter of windows, as a share of the depth, that healthy samples reach. The components learn it.
_HARMLESS_SCATTER = 0.02


def find_odd(cohort: Cohort, chroms: pl.Series, is_autosomal: Flags) -> list[str | None]:
    """Return why each normal should be left out, or None. `chroms` has each bin's contig."""
    reasons: list[str | None] = [None if row.any() else "it has no reads" for row in cohort.exposure]
    has_reads = np.array([reason is None for reason in reasons])
    if has_reads.sum() < _FEWEST:
        return reasons
    mean, sizes = cohort.floored_mean, np.diff(cohort.runs)
    counts = np.maximum(sizes // max(len(mean) // _WINDOWS, _FEWEST_BINS), 1)
    run, rank = expand(np.zeros(len(sizes), np.int64), counts)
    starts = cohort.runs[run] + rank * sizes[run] // counts[run]
    is_judged = is_autosomal[starts] & (np.diff(starts, append=len(mean)) >= _FEWEST_BINS)

    noise, changes, errors = np.full(len(cohort), np.inf), [], []
    for normal in np.flatnonzero(has_reads).tolist():
        deviation, weight = cohort.deviations(normal, mean)
        noise[normal] = np.median(weight[weight > 0]) ** -0.5
        total = np.add.reduceat(weight, starts, dtype=np.float64)[is_judged] + 1e-30
        bounded = weight * np.minimum(deviation, 1 + 9 / (weight + 1e-30))
        changes.append(np.add.reduceat(bounded, starts, dtype=np.float64)[is_judged] / total)
        errors.append(total**-0.5)
    for normal in np.flatnonzero(
        has_reads & (noise > _NOISY * (usual := np.median(noise[has_reads])))
    ).tolist():
        reasons[normal] = f"it is {noise[normal] / usual:.1f} times as noisy as the others"
    if not is_judged.any():
        return reasons

    change = np.array(changes) - np.median(changes, axis=0)
    spread = np.median(np.abs(change), axis=0) / 0.675
    deviations = np.abs(change) / np.maximum(np.maximum(spread, np.median(spread)), errors)
    scatter, sampling = (np.sqrt(np.mean(np.square(values), axis=1)) for values in (change, errors))
    for row, normal in enumerate(np.flatnonzero(has_reads).tolist()):
        found = np.flatnonzero(
            (np.abs(change[row]) > _ANEUPLOID_CHANGE) & (deviations[row] > _ANEUPLOID_DEVIATIONS)
        )
        if len(found):
            window = found[np.abs(change[row, found]).argmax()]
            level = max(1 + changes[row][window], 0)
            chrom = chroms[int(starts[is_judged][window])]
            reasons[normal] = f'a long stretch of "{chrom}" has {level:.2f} times the usual depth'
        elif scatter[row] > max(_UNEVEN * max(np.median(scatter), sampling[row]), _HARMLESS_SCATTER):
            ratio = scatter[row] / np.median(scatter)
            reasons[normal] = f"its chromosomes are {ratio:.1f} times as uneven as the others'"
    return reasons
