"""HDF5 files, with matrices that are filled a row at a time, in any order, and compressed on all cores."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from depthcall import _core

FILTERS = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


@contextmanager
def new_hdf5(path: Path) -> Iterator[Any]:
    """Yield a new HDF5 file. A failure to write it is raised once it is closed."""
    with _PatientFile(path, "w+") as stream:
        try:
            # Chunks are written whole, and a cache for them would take 64 kB for each open dataset.
            with h5py.File(stream, "w", rdcc_nslots=1) as file:
                yield file
        finally:
            if stream.error:
                raise stream.error


class _PatientFile(io.FileIO):
    """Hides a full disk from HDF5, which could then neither close its objects nor stop saying so."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0


class RowWriter:
    """Fills one matrix, whose columns may be parted among datasets. Each row of a dataset is a chunk.

    Parameters
    ----------
    widths
        The name of each dataset under `group`, and its number of columns, from left to right.
    mask
        The bits to keep of values that have four bytes.
    """

    def __init__(
        self, group: Any, widths: dict[str, int], rows: int, dtype: DTypeLike, mask: int = 0xFFFF_FFFF
    ) -> None:
        self._dtype, self._mask = np.dtype(dtype), mask
        self._edges = [0, *accumulate(widths.values())]
        self._datasets = []
        for name, width in widths.items():
            layout = {"chunks": (1, width), **FILTERS} if rows else {}
            self._datasets.append(group.create_dataset(name, (rows, width), dtype, **layout).id)

    def write(self, rows: Sequence[int], values: Iterable[NDArray[Any]]) -> None:
        """Store each of `values` at its place among `rows`. The file's bytes do not depend on the threads."""
        self.packed(rows, values)()

    def packed(self, rows: Sequence[int], values: Iterable[NDArray[Any]]) -> Callable[[], None]:
        """Compress `values`, which any thread may do, and return the rest of `write`."""
        plain = [np.ascontiguousarray(own, self._dtype).view(np.uint8) for own in values]
        return partial(
            self._store, rows, _core.pack_rows(plain, self._dtype.itemsize, self._edges, self._mask)
        )

    def _store(self, rows: Sequence[int], packed: list[list[bytes | None]]) -> None:
        chunks: list[bytes | None] = [None] * len(self._datasets)
        for row, changed in zip(rows, packed, strict=True):
            chunks = [new or above for new, above in zip(changed, chunks, strict=True)]
            for dataset, chunk in zip(self._datasets, chunks, strict=True):
                dataset.write_direct_chunk((row, 0), chunk)
