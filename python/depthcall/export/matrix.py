"""A plain table of copy numbers, with a row for each cell or clone and a column for each bin."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.profiles import NO_CALL, copy_number_matrix
from depthcall.export.bins import batches, check_wider, on_baseline
from depthcall.export.owners import owned_segments
from depthcall.export.text import is_compressed, spelt_rows
from depthcall.runs.cells import CellRun

# A row is long runs of one value, which gzip's higher levels shrink no better.
_GZIP_LEVEL = 4


def write(run: CellRun, path: Path, *, by: str = "cells", bin_size: int | None = None) -> None:
    """Write the copy number at the centre of each bin. Bins are named ``chrom:start-end``, from 1."""
    bins, segments = _bins(run, bin_size), owned_segments(run, by)
    owners = run.cells["cell"] if by == "cells" else segments["owner"].unique(maintain_order=True)
    labels = bins.select(pl.format("{}:{}-{}", "chrom", pl.col("start") + 1, "end")).to_series()
    with path.open("wb") as plain:
        # With no name or time in its header, the file has the same bytes every time.
        file = gzip.GzipFile("", "wb", _GZIP_LEVEL, plain, mtime=0) if is_compressed(path) else plain
        with file:
            file.write(b"\t".join([by.removesuffix("s").encode(), *_fields(labels)]) + b"\n")
            for batch in batches(owners.to_list(), width=len(bins), description=f"Writing {by}"):
                rows = copy_number_matrix(segments, bins, batch, by="owner")
                for name, row in zip(_fields(pl.Series(batch)), rows, strict=True):
                    file.write(name + _values(row) + b"\n")


def _bins(run: CellRun, size: int | None) -> pl.DataFrame:
    check_wider(run, size)
    bins = on_baseline(run)
    if size is None:
        return bins
    start = (pl.col("start") + pl.col("end")) // 2 // size * size
    end = pl.min_horizontal(start + size, pl.col("end").max().over("chrom"))
    return bins.select("chrom", start=start, end=end).unique(maintain_order=True)


def _fields(names: pl.Series) -> list[bytes]:
    return [field.encode() for field in spelt_rows(names.to_frame(), "\t")]


def _values(row: NDArray[np.int32]) -> bytes:
    """Repeating the text of each run of equal values is far quicker than spelling every value."""
    firsts = np.flatnonzero(np.diff(row, prepend=NO_CALL - 1))
    runs = zip(row[firsts].tolist(), np.diff(firsts, append=len(row)).tolist(), strict=True)
    return b"".join((b"\tNA" if copies == NO_CALL else b"\t%d" % copies) * count for copies, count in runs)
