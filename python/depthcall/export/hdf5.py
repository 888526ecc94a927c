"""HDF5 files, with matrices that are filled a row at a time, in any order, and compressed on all cores."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from depthcall import _core
from depthcall.export.bins import in_order

FILTERS = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


@contextmanager
def new_hdf5(path: Path) -> Iterator[Any]:
    """Yield a new HDF5 file. A failure to write it is raised once it is closed."""
    with _PatientFile(path, "w+") as stream:
        try:
            with h5py.File(stream, "w") as file:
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
    """

    def __init__(self, group: Any, widths: dict[str, int], rows: int, dtype: DTypeLike) -> None:
        self._dtype = dtype
        self._edges = [0, *accumulate(widths.values())]
        self._datasets = []
        for name, width in widths.items():
            layout = {"chunks": (1, width), **FILTERS} if rows else {}
            self._datasets.append(group.create_dataset(name, (rows, width), dtype, **layout).id)

    def write(self, rows: Sequence[int], values: Iterable[NDArray[Any]]) -> None:
        """Store each of `values` at its place among `rows`. The file's bytes do not depend on the threads."""
        for row, chunks in zip(rows, in_order(self._pack, zip(values)), strict=True):
            for dataset, chunk in zip(self._datasets, chunks, strict=True):
                dataset.write_direct_chunk((row, 0), chunk)

    def _pack(self, values: NDArray[Any]) -> list[bytes]:
        values = np.ascontiguousarray(values, self._dtype)
        return _core.pack_chunks(values.view(np.uint8), values.itemsize, self._edges)
