"""A plain table of copy numbers, with a row for each cell or clone and a column for each bin."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells.profiles import NO_CALL, copy_number_matrix
from depthcall.errors import UsageError
from depthcall.export.bins import batches, on_baseline
from depthcall.export.owners import owned_segments
from depthcall.export.text import inert, is_compressed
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
    bins, own_size = on_baseline(run), run.info["fitted"]["bin_size"]
    if size is None:
        return bins
    if not own_size <= size < 2**40:
        raise UsageError(
            f"--bin-size is {size:,}, and the run's bins have {own_size:,.0f} bases.",
            "give a size from theirs to a chromosome's.",
        )
    start = (pl.col("start") + pl.col("end")) // 2 // size * size
    end = pl.min_horizontal(start + size, pl.col("end").max().over("chrom"))
    return bins.select("chrom", start=start, end=end).unique(maintain_order=True)


def _fields(names: pl.Series) -> list[bytes]:
    column = pl.select(inert(pl.lit(names)))
    return column.write_csv(include_header=False, separator="\t").encode().splitlines()


def _values(row: NDArray[np.int32]) -> bytes:
    """Repeating the text of each run of equal values is far quicker than spelling every value."""
    firsts = np.flatnonzero(np.diff(row, prepend=NO_CALL - 1))
    runs = zip(row[firsts].tolist(), np.diff(firsts, append=len(row)).tolist(), strict=True)
    return b"".join((b"\tNA" if copies == NO_CALL else b"\t%d" % copies) * count for copies, count in runs)
