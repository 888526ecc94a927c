"""Holds counts compactly: in memory while they are few, and in a nameless temporary file beyond that."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthcall.errors import InputError

Values = NDArray[Any]

_MEMORY_BYTES = 1 << 28


class Spool:
    """Each cell's counts, appended in one stretch of bins or several, and read back as one array."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._stretches: list[list[tuple[int, int, np.dtype[Any]]]] = []

    def append(self, first_cell: int, block: Values) -> None:
        """Add `block`, of cells × bins, after the bins so far of the cells from `first_cell` on."""
        block = np.ascontiguousarray(narrowed(block))
        try:
            offset = self._file.seek(0, 2)
            self._file.write(block.data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"cannot keep the counts in {tempfile.gettempdir()}: {error.strerror}.",
                "set TMPDIR to a folder with a byte or two free for each cell and bin.",
            ) from error
        self._stretches += [[] for _ in range(first_cell + len(block) - len(self._stretches))]
        bins = block.shape[1]
        for row, stretches in enumerate(self._stretches[first_cell : first_cell + len(block)]):
            stretches.append((offset + row * bins * block.itemsize, bins, block.dtype))

    def __call__(self, cells: Sequence[int]) -> Iterator[Values]:
        for cell in cells:
            parts = [self._read(*stretch) for stretch in self._stretches[cell]]
            yield parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _read(self, offset: int, bins: int, dtype: np.dtype[Any]) -> Values:
        with self._lock:
            self._file.seek(offset)
            return np.frombuffer(self._file.read(bins * dtype.itemsize), dtype)


def narrowed(counts: Values) -> Values:
    """Return counts from 0 to 2^32 - 1 in the narrowest unsigned type, or as float32 if any is fractional."""
    whole = counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)
    is_exact = counts.dtype.kind != "f" or np.array_equal(whole, counts)
    return whole if is_exact else counts.astype(np.float32, copy=False)
