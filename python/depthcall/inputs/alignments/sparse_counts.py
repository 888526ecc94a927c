"""Holds binned reads until it is known which barcodes are cells, and only then makes rows of bins."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import progress
from depthcall.errors import InputError
from depthcall.inputs.alignments.binning import Binner
from depthcall.inputs.counts.matrix import MAX_COUNT
from depthcall.inputs.counts.spool import Spool, Values

# Small files are binned together, as each call into Polars has a fixed cost.
_BINNED_READS = 200_000
# Parts are few, as each is later split between all the groups of cells.
_PART_ROWS = 1 << 21
_PART_BATCHES = 256
# The cells and bins that are dense at one time.
_GROUP_VALUES = 1 << 24


class SparseCounts:
    """Counts as ``barcode bin count``. They spill to temporary files, so memory is bounded."""

    def __init__(self, binner: Binner, bins: int) -> None:
        self._binner = binner
        self._bins = bins
        self._unbinned: list[pl.DataFrame] = []
        self._unbinned_reads = 0
        self._binned: list[pl.DataFrame] = []
        self._parts = _Parts()

    def add(self, reads: pl.DataFrame) -> None:
        """Add reads as ``cell contig position``, where ``cell`` numbers the barcodes."""
        self._unbinned.append(reads)
        self._unbinned_reads += len(reads)
        if self._unbinned_reads >= _BINNED_READS:
            self._bin()
            if sum(map(len, self._binned)) >= _PART_ROWS or len(self._binned) >= _PART_BATCHES:
                self._store()

    def dense(self, barcodes: NDArray[np.int64], barcode_count: int) -> tuple[Spool, int]:
        """Return a row of bins for each of `barcodes`, and the reads in all those rows."""
        self._bin()
        self._store()
        group_cells = max(1, _GROUP_VALUES // self._bins)
        by_group = self._split(barcodes, barcode_count, group_cells)
        rows, total = Spool(), 0
        reused = np.empty((min(group_cells, len(barcodes)), self._bins), np.uint32)
        with progress.task("Collecting cells", len(barcodes)) as advance:
            for group, first in enumerate(range(0, len(barcodes), group_cells)):
                block = reused[: len(barcodes) - first]
                block.fill(0)
                reads = 0
                for places, counts in by_group.read(group):
                    np.add.at(block.ravel(), places, counts.astype(np.uint32))
                    reads += int(counts.sum(dtype=np.uint64))
                if reads > MAX_COUNT and reads != block.sum(dtype=np.uint64):
                    raise InputError(f"a bin has over {MAX_COUNT:,} reads of one cell.", "use smaller bins.")
                rows.append(first, block)
                total += reads
                advance(len(block))
        return rows, total

    def _bin(self) -> None:
        if self._unbinned:
            self._binned.append(self._binner.count(pl.concat(self._unbinned, rechunk=True)))
            self._unbinned, self._unbinned_reads = [], 0

    def _store(self) -> None:
        if self._binned:
            self._parts.append(0, pl.concat(self._binned))
            self._binned = []

    def _split(self, barcodes: NDArray[np.int64], barcode_count: int, group_cells: int) -> "_Parts":
        """Drop the background, and file the rest under groups of cells, as places in each group's block."""
        cell_of = np.full(barcode_count, -1, np.int32)
        cell_of[barcodes] = np.arange(len(barcodes))
        cell, by_group = pl.col("cell"), _Parts()
        with progress.task("Sorting counts", None) as advance:
            for barcode, bins, counts in self._parts.read(0):
                part = pl.LazyFrame({"cell": cell_of[barcode], "bin": bins.astype(np.int32), "count": counts})
                placed = part.filter(cell >= 0).select(
                    group=cell // group_cells,
                    place=cell % group_cells * self._bins + pl.col("bin"),
                    count="count",
                )
                for (group,), rows in placed.collect().partition_by("group", as_dict=True).items():
                    by_group.append(group, rows.drop("group"))
                advance(1)
        self._parts = _Parts()
        return by_group


class _Parts:
    """Frames of whole numbers, each filed under a group, and read back as arrays."""

    def __init__(self) -> None:
        self._columns = Spool()
        self._stored = 0
        self._groups: defaultdict[int, list[range]] = defaultdict(list)

    def append(self, group: int, frame: pl.DataFrame) -> None:
        slots = range(self._stored, self._stored + frame.width)
        for slot, column in zip(slots, frame, strict=True):
            self._columns.append(slot, column.to_numpy()[np.newaxis])
        self._groups[group].append(slots)
        self._stored = slots.stop

    def read(self, group: int) -> Iterator[list[Values]]:
        return (list(self._columns(slots)) for slots in self._groups[group])
