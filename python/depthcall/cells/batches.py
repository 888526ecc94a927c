"""Works through the cells in batches, so that memory does not grow with their number."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import polars as pl

from depthcall import progress
from depthcall.cells.arrays import Ints, Matrix
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.spool import Values
from depthcall.inputs.threads import in_threads

T = TypeVar("T")

# Counts in a batch: enough to spread Python's share of the work, and few enough to take little memory.
_BATCH_VALUES = 1 << 22
# Cells in a batch, so that progress shows.
_MOST_CELLS = 64


def count_batches(counts: Counts, cells: Ints, description: str) -> Iterator[tuple[slice, list[Values]]]:
    """Yield each batch's place among `cells`, and its counts in all bins, for a threaded kernel."""
    size = pl.thread_pool_size() * int(np.clip(2 * _BATCH_VALUES // len(counts.bins), 1, _MOST_CELLS))
    batches = [slice(first, first + size) for first in range(0, len(cells), size)]
    # Counts that lie on the disk are read while the kernel works on the batch before.
    read = in_threads(lambda batch: list(counts.arrays(cells[batch].tolist())), batches)
    with progress.task(description, len(cells)) as advance:
        for batch, arrays in zip(batches, read, strict=True):
            yield batch, arrays
            advance(len(arrays))


def map_batches(work: Callable[[Ints], T], items: Ints, *, bins: int, description: str) -> Iterator[T]:
    """Yield `work` of each batch of `items`, in order. The batches do not depend on the threads."""
    size = int(np.clip(_BATCH_VALUES // bins, 1, _MOST_CELLS))
    if 0 < len(items) <= size:
        yield work(items)
        return
    batches = np.split(items, range(size, len(items), size)) if len(items) else []
    with progress.task(description, len(items)) as advance:
        for result, batch in zip(in_threads(work, batches), batches, strict=True):
            yield result
            advance(len(batch))


def gather(counts: Counts, cells: Ints, bins: Ints) -> Matrix:
    """Return the counts of those cells in those bins."""
    matrix = np.empty((len(cells), len(bins)), np.float32)
    for row, values in zip(matrix, counts.arrays(cells.tolist()), strict=True):
        row[:] = values.take(bins)
    return matrix
