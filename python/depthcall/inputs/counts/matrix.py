"""Reads per cell and bin."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import progress
from depthcall.errors import InputError
from depthcall.genome.bins import MAX_BINS, usual_width
from depthcall.genome.builds import with_true_lengths
from depthcall.inputs.counts.parquet import ParquetFile, write_counts
from depthcall.inputs.counts.spool import Spool, Values, narrowed
from depthcall.inputs.format_names import ALLELES_SUFFIX
from depthcall.inputs.threads import in_threads
from depthcall.staging import PathLike, Sourced, guards_inputs, staged_file

BIN_COLUMNS = ("chrom", "start", "end", "gc", "mappability", "n_fraction")
MAX_CELLS = 100_000
MAX_VALUES = 20_000_000_000
MAX_COUNT = 2**32 - 1

Fetch = Callable[[Sequence[int]], Iterable[Values]]
"""Given the indices of a batch of cells, gives each one's counts as an array with a number for each bin."""

# Large enough to spread the cost of opening a wide file, and small beside the memory of a run.
_BATCH_VALUES = 1 << 24


@dataclass(frozen=True, repr=False, eq=False)
class Counts(Sourced):
    """Reads per cell and bin. Cells load on demand, so a large table never has to fit in memory.

    Attributes
    ----------
    bins
        ``chrom start end gc mappability n_fraction``, grouped by contig and sorted within each. ``gc`` is
        null where it is unknown.
    cells
        The cells' names.
    contigs
        ``chrom length``, in the order of the bins.
    tallies
        ``cell total_reads unmapped_reads low_mapq_reads duplicate_reads mean_read_length``, if the counts
        were made from reads.
    sample
        The name that the input gives the whole sample, such as the reads' ``SM``.
    cell_samples
        For each cell, the file of many cells that it came from, or None. None as a whole for one input.
    alleles
        Allele counts with a column ``cell``, by site or by bin, as `read_alleles` gives them.
    """

    bins: pl.DataFrame
    cells: list[str]
    contigs: pl.DataFrame
    tallies: pl.DataFrame | None
    _fetch: Fetch
    _origin: "tuple[ParquetFile, Counts] | None" = None
    sample: str | None = None
    cell_samples: list[str | None] | None = None
    alleles: pl.DataFrame | None = None
    _alleles_origin: tuple[ParquetFile, pl.DataFrame] | None = None

    def __repr__(self) -> str:
        return f"<Counts: {len(self.cells):,} cells, {len(self.bins):,} bins; .table .bins .contigs .tallies>"

    @property
    def table(self) -> pl.DataFrame:
        """The bins' columns, then a column for each cell: UInt32, or Float32 if its counts are fractional."""
        columns = map(narrowed, self.arrays(range(len(self.cells))))
        return self.bins.hstack(
            [
                pl.Series(cell, values, pl.Float32 if values.dtype.kind == "f" else pl.UInt32)
                for cell, values in zip(self.cells, columns, strict=True)
            ]
        )

    def arrays(self, cells: Sequence[int]) -> Iterator[Values]:
        """Yield the counts of each cell at those indices, in whichever numeric type holds them."""
        for batch in self._batches(cells):
            yield from self._fetch(batch)

    def _batches(self, cells: Sequence[int]) -> Iterator[list[int]]:
        step = max(1, _BATCH_VALUES // max(1, len(self.bins)))
        return (list(map(int, cells[first : first + step])) for first in range(0, len(cells), step))

    def matrix(self, cells: Sequence[int]) -> NDArray[np.float32]:
        """Return the counts of the cells at those indices, as a C-ordered array of cells × bins."""
        matrix = np.empty((len(cells), len(self.bins)), np.float32)
        for row, values in zip(matrix, self.arrays(cells), strict=True):
            row[:] = values
        return matrix

    def loaded(self) -> Self:
        """Return these counts read and checked to the end: quick to pass over, and free of their source."""
        if isinstance(self._fetch, Spool):
            return self
        spool = Spool()

        def keep(cells: Sequence[int]) -> int:
            for cell, values in zip(cells, self._fetch(cells), strict=True):
                spool.append(cell, values[np.newaxis])
            return len(cells)

        with progress.task("Reading counts", len(self.cells)) as advance:
            for done in in_threads(keep, self._batches(range(len(self.cells)))):
                advance(done)
        return replace(self, _fetch=spool)

    def stored_in(self, file: ParquetFile) -> Self:
        """Return these counts, marked as the content of `file` so that `write` may copy it."""
        return replace(self, _origin=(file, self))

    def with_alleles(self, alleles: pl.DataFrame, file: ParquetFile | None) -> Self:
        """Return these counts with `alleles`. If their `file` holds nothing else, `write` may copy it."""
        if file is None or (file.rows, file.schema.keys()) != (len(alleles), alleles.schema.keys()):
            return replace(self, alleles=alleles, _alleles_origin=None)
        return replace(self, alleles=alleles, _alleles_origin=(file, alleles))

    @guards_inputs(output="path")
    def write(self, path: PathLike, *, force: bool = False) -> None:
        """Write the counts as Parquet, with the tallies and contig lengths in its metadata.

        Any `alleles` go beside them, with ``.alleles.parquet`` after `path`.
        """
        with staged_file(path, force=force, companions=[ALLELES_SUFFIX]) as scratch:
            (file, alleles_file), beside = self._files(), Path(f"{scratch}{ALLELES_SUFFIX}")
            if self.alleles is not None and not (alleles_file and alleles_file.copy_to(beside)):
                # With tens of millions of rows, a stronger codec takes as long as a call.
                self.alleles.write_parquet(beside, compression="lz4", statistics=False)
            if not (file and file.copy_to(scratch)):
                loaded = self.loaded()
                cells = range(len(self.cells))
                write_counts(
                    scratch, self.bins, self.cells, lambda: loaded.arrays(cells), self.contigs, self.tallies
                )

    def copy_ahead(self) -> None:
        """Start on the files that `write` would copy, if a command has said where its output goes."""
        for file in filter(None, self._files()):
            file.copy_ahead()

    def _files(self) -> tuple[ParquetFile | None, ParquetFile | None]:
        """The files that still hold exactly these counts, and these alleles."""
        counts, alleles = self._origin, self._alleles_origin
        return (
            counts[0] if counts and self._has_layout_of(counts[1]) else None,
            alleles[0] if alleles and alleles[1] is self.alleles else None,
        )

    def _has_layout_of(self, other: "Counts") -> bool:
        return (
            self.cells == other.cells
            and self.tallies is other.tallies
            and self.bins.equals(other.bins)
            and self.contigs.equals(other.contigs)
        )


def make_counts(
    bins: pl.DataFrame,
    cells: Sequence[str],
    values: Fetch | Values,
    *,
    contigs: pl.DataFrame | None = None,
    tallies: pl.DataFrame | None = None,
    source: str = "the counts",
) -> Counts:
    """Return counts made of their parts, whose values the caller has checked.

    Parameters
    ----------
    bins
        ``chrom start end``, grouped by contig and sorted. Without them, ``gc`` is null, ``mappability`` 1 and
        ``n_fraction`` 0.
    values
        An array of cells × bins, or a function that gives the rows of a batch of cells when they are needed.
    contigs
        ``chrom length``. By default each contig ends with its last bin, unless the build is known.
    """
    check_size(source, len(cells), len(bins))
    name, uses = Counter([*cells, *BIN_COLUMNS]).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f'{source}: the name "{name}" stands for {uses} columns.', "give each cell its own name."
        )
    defaults = {"gc": None, "mappability": 1.0, "n_fraction": 0.0}
    bins = bins.select(
        pl.col("chrom").cast(pl.String),
        pl.col("start", "end").cast(pl.Int64),
        *(
            (pl.col(name) if name in bins else pl.lit(default)).cast(pl.Float64).alias(name)
            for name, default in defaults.items()
        ),
    )
    if contigs is None:
        ends = bins.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max())
        contigs = with_true_lengths(ends, bin_size=usual_width(bins)) if len(bins) else ends
    contigs = contigs.select(pl.col("chrom").cast(pl.String), pl.col("length").cast(pl.Int64))
    fetch = (lambda batch: (values[cell] for cell in batch)) if isinstance(values, np.ndarray) else values
    return Counts(bins, list(cells), contigs, tallies, fetch)


def check_size(source: str, cells: int, bins: int) -> None:
    """Raise unless there are cells and bins, and no more than the limits."""
    for count, limit, things in (
        (bins, MAX_BINS, "bins"),
        (cells, MAX_CELLS, "cells"),
        (cells * bins, MAX_VALUES, "cells × bins"),
    ):
        if count == 0:
            raise InputError(
                f"{source} has no {things}.",
                "counts have a row for each bin, with chrom, start, end, and a column for each cell.",
            )
        if count > limit:
            raise InputError(
                f"{source} has {count:,} {things}, and the limit is {limit:,}.", f"use fewer {things}."
            )
