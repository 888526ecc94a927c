"""Tells which of a file's barcodes are cells."""

import numpy as np
from numpy.typing import NDArray

# Cells of one library differ in depth by a factor of a few, and background barcodes have a hundredth or less.
CELL_SHARE = 0.1
_BACKGROUND_SHARE = 0.01


def least_cell_reads(reads: NDArray[np.int64]) -> int:
    """Return the fewest reads that make a barcode a cell: `CELL_SHARE` of those of the median cell.

    That median needs a first guess at the cells: all barcodes within `CELL_SHARE` of a sure cell.
    The sure one lies a quarter into the reads of the deep barcodes, so their number does not matter.
    """
    ranked = np.sort(reads)[::-1]
    third = ranked[:3][-1]
    deep = ranked[ranked >= _BACKGROUND_SHARE * third]
    quarter = int(np.searchsorted(deep.cumsum(), deep.sum() / 4))
    # A clump of cells under one barcode may hold that quarter alone, unless all else is background.
    if len(ranked) > 2 and third >= _BACKGROUND_SHARE * ranked[0]:
        quarter = max(quarter, 1)
    guess = ranked[ranked >= CELL_SHARE * ranked[quarter]]
    return int(np.ceil(CELL_SHARE * np.median(guess)))
