"""HDF5 files, with matrices that are filled a row at a time, in any order, and compressed on all cores."""

import io
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import polars as pl
from numpy.typing import DTypeLike, NDArray

from depthcall import _core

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
        self._parts: list[tuple[Any, slice]] = []
        first = 0
        for name, width in widths.items():
            layout = {"chunks": (1, width), **FILTERS} if rows else {}
            dataset = group.create_dataset(name, (rows, width), dtype, **layout)
            self._parts.append((dataset.id, slice(first, first + width)))
            first += width

    def write(self, rows: Sequence[int], values: Iterable[NDArray[Any]]) -> None:
        """Store each of `values` at its place among `rows`. The file's bytes do not depend on the threads."""
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for row, chunks in zip(rows, pool.map(self._pack, values), strict=True):
                for (dataset, _), chunk in zip(self._parts, chunks, strict=True):
                    dataset.write_direct_chunk((row, 0), chunk)

    def _pack(self, values: NDArray[Any]) -> list[bytes]:
        values = values.astype(self._dtype, copy=False)
        return [_core.pack_chunk(values[columns].tobytes(), values.itemsize) for _, columns in self._parts]
