"""Counts as a Parquet file: a column for each cell, with the tallies and contig lengths in the metadata."""

import json
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from depthcall.errors import InputError
from depthcall.inputs.counts.copying import copy, copy_ahead
from depthcall.inputs.counts.spool import Values
from depthcall.inputs.formats import reading
from depthcall.inputs.tables.table import check_rows
from depthcall.staging import PathLike

_METADATA_KEY = "depthcall"
_CONTIGS = pl.Schema({"chrom": pl.String, "length": pl.Int64})
_TALLIES = pl.Schema(
    {
        "cell": pl.String,
        **dict.fromkeys(("total_reads", "unmapped_reads", "low_mapq_reads", "duplicate_reads"), pl.Int64),
        "mean_read_length": pl.Float64,
    }
)
# The writer holds a few row groups at a time, at four bytes a value.
_ROW_GROUP_VALUES = 1 << 26


class ParquetFile:
    """A Parquet file, held open so that its content outlives being moved, deleted or replaced."""

    def __init__(self, path: PathLike) -> None:
        self.name = str(path)
        self._lock = threading.Lock()
        self._copy: Future[Path] | None = None
        with reading(path):
            self._file = Path(path).open("rb", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._stamp = self._current_stamp()
            self.schema = pl.read_parquet_schema(self._rewound())
            self.metadata = pl.read_parquet_metadata(self._rewound())
            self._metadata = self.metadata.get(_METADATA_KEY)
            # A scan keeps the footer that it has parsed, which grows with the square of the cells.
            self._scan = pl.scan_parquet(self._rewound())
            self._indices = {name: index for index, name in enumerate(self.schema)}
            self.rows: int = self._scan.select(pl.len()).collect().item()
            check_rows(self.name, self.rows)

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return those columns, whatever characters their names hold."""
        with self._lock, reading(self.name):
            if self._current_stamp() != self._stamp:
                raise InputError(f"{self.name} has changed since it was opened.", "read it again.")
            return self._scan.select(pl.nth([self._indices[name] for name in columns])).collect()

    @property
    def is_ours(self) -> bool:
        """Whether `write_counts` wrote it."""
        return self._metadata is not None

    def contigs_and_tallies(self) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
        """Return what `write_counts` put in the metadata."""
        if self._metadata is None:
            return None, None
        try:
            stored = json.loads(self._metadata)
            tallies = pl.DataFrame(stored["tallies"], _TALLIES) if stored["tallies"] else None
            return pl.DataFrame(stored["contigs"], _CONTIGS), tallies
        except (ValueError, TypeError, KeyError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{self.name} has damaged metadata.", "count the reads again.") from error

    def copy_ahead(self) -> None:
        """Start the work of `copy_to`, if the output is known."""
        self._copy = copy_ahead(self._file.fileno())

    def copy_to(self, target: Path) -> bool:
        """Copy the file, and return whether the copy is what was first opened."""
        started, self._copy = self._copy, None
        if started is not None:
            with suppress(OSError):
                started.result().replace(target)
        if not target.exists():
            copy(self._file.fileno(), target)
        return self._current_stamp() == self._stamp

    def _rewound(self) -> IO[bytes]:
        self._file.seek(0)
        return self._file

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


def write_counts(
    path: Path,
    bins: pl.DataFrame,
    cells: Sequence[str],
    arrays: Callable[[], Iterable[Values]],
    contigs: pl.DataFrame,
    tallies: pl.DataFrame | None,
) -> None:
    """Write a row group at a time. Each call of `arrays` gives every cell's counts."""
    types = [pl.Float32() if values.dtype.kind == "f" else pl.UInt32() for values in arrays()]
    rows = max(1, _ROW_GROUP_VALUES // len(cells))

    def row_groups(*_pushdowns: object) -> Iterator[pl.DataFrame]:
        for first in range(0, len(bins), rows):
            columns = zip(cells, arrays(), types, strict=True)
            yield bins.slice(first, rows).hstack(
                [pl.Series(cell, values[first : first + rows].copy(), kind) for cell, values, kind in columns]
            )

    stored = {
        "contigs": contigs.to_dict(as_series=False),
        "tallies": None if tallies is None else tallies[_TALLIES.names()].to_dict(as_series=False),
    }
    schema = {**bins.schema, **dict(zip(cells, types, strict=True))}
    register_io_source(row_groups, schema=schema).sink_parquet(
        path,
        row_group_size=rows,
        statistics=False,
        compression_level=1,
        metadata={_METADATA_KEY: json.dumps(stored)},
    )
