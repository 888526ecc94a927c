"""Holds counts compactly: in memory while they are few, and in a nameless temporary file beyond that."""

import os
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from depthcall.errors import InputError

Values = NDArray[Any]
_Place = tuple[int, int, np.dtype[Any]]

_MEMORY_BYTES = 1 << 28


class Spool:
    """Each cell's counts, appended in one stretch of bins or several, and read back as one array."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._bytes = 0
        # A stretch is an array, or its offset, bins and type in the file.
        self._stretches: defaultdict[int, list[Values | _Place]] = defaultdict(list)

    def append(self, first_cell: int, block: Values) -> None:
        """Add `block`, of cells × bins, after the bins so far of the cells from `first_cell` on."""
        kept = narrowed(block)
        kept = np.array(kept, order="C", copy=True if kept is block else None)
        kept.flags.writeable = False
        with self._lock:
            self._bytes += kept.nbytes
            stretches = list(kept) if self._bytes <= _MEMORY_BYTES else self._write(kept)
            for cell, stretch in enumerate(stretches, first_cell):
                self._stretches[cell].append(stretch)

    def __call__(self, cells: Sequence[int]) -> Iterator[Values]:
        for cell in cells:
            parts = [self._read(*own) if isinstance(own, tuple) else own for own in self._stretches[cell]]
            yield parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _write(self, block: Values) -> Sequence[_Place]:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset, bins = self._file.tell(), block.shape[1]
            self._file.write(block.data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"cannot keep the counts in {tempfile.gettempdir()}: {error.strerror}.",
                "set TMPDIR to a folder with a byte or two free for each cell and bin.",
            ) from error
        return [(offset + row * bins * block.itemsize, bins, block.dtype) for row in range(len(block))]

    def _read(self, offset: int, bins: int, dtype: np.dtype[Any]) -> Values:
        assert self._file
        return np.frombuffer(os.pread(self._file.fileno(), bins * dtype.itemsize, offset), dtype)


def narrowed(counts: Values) -> Values:
    """Return counts from 0 to 2^32 - 1 in the narrowest unsigned type, or as float32 if any is fractional."""
    whole = counts.astype(np.min_scalar_type(int(counts.max(initial=0))), copy=False)
    is_exact = counts.dtype.kind != "f" or np.array_equal(whole, counts)
    return whole if is_exact else counts.astype(np.float32, copy=False)
