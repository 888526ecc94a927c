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
# The most bytes that are set aside at once.
_PIECE_BYTES = 1 << 25


class Spool:
    """Each cell's counts, appended in one stretch of bins or several, and read back as one array."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._bytes, self._room = 0, np.empty(0, np.uint64)
        # A stretch is an array, or its offset, bins and type in the file.
        self._stretches: defaultdict[int, list[Values | _Place]] = defaultdict(list)

    def append(self, first_cell: int, block: Values) -> None:
        """Add `block`, of cells × bins, after the bins so far of the cells from `first_cell` on."""
        block = narrowed(block)
        with self._lock:
            self._bytes += block.nbytes
            stretches = list(self._keep(block)) if self._bytes <= _MEMORY_BYTES else self._write(block)
            for cell, stretch in enumerate(stretches, first_cell):
                self._stretches[cell].append(stretch)

    def __call__(self, cells: Sequence[int]) -> Iterator[Values]:
        for cell in cells:
            parts = [self._read(*own) if isinstance(own, tuple) else own for own in self._stretches[cell]]
            yield parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _keep(self, block: Values) -> Values:
        size = -(-block.nbytes // 8)
        if size > len(self._room):
            # Large pieces get large pages, which take far less time to map.
            self._room = np.empty(max(size, min(self._bytes, _PIECE_BYTES) // 8), np.uint64)
        kept = self._room.view(block.dtype)[: block.size].reshape(block.shape)
        kept[:], self._room = block, self._room[size:]
        kept.flags.writeable = False
        return kept

    def _write(self, block: Values) -> Sequence[_Place]:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset, bins = self._file.tell(), block.shape[1]
            self._file.write(np.ascontiguousarray(block).data)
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
