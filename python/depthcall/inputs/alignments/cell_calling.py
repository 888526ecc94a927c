"""Collects the cells of each file of reads, with their tallies."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.inputs.alignments.barcodes import CELL_SHARE, distinct_names, least_cell_reads
from depthcall.inputs.alignments.file import no_reads_error

_logger = logging.getLogger(__name__)

DEFAULT_TAG = "CB"

_COLUMNS = [*_core.FATES, "bases"]
_COUNTED = _COLUMNS.index("counted")
_UNTAGGED = 0
# Decoys and scaffolds that the bins leave out take a few percent of the reads.
_USUAL_SHARE_OUTSIDE = 0.2


class Census:
    """The cells so far. A file's cells depend on that file alone, so batches of files can be merged.

    Attributes
    ----------
    barcode_count
        The barcodes so far, background included. Those of the next file are numbered on from here.
    barcodes
        Each cell's number among them.
    """

    def __init__(self, source: str, tag: str, listed: Sequence[str] | None, *, is_one_file: bool) -> None:
        self.barcode_count = 0
        self.barcodes: list[int] = []
        self._source, self._tag, self._is_one_file = source, tag, is_one_file
        self._listed = None if listed is None else dict.fromkeys(listed)
        self._names: list[str] = []
        self._files: list[str] = []
        self._tallies: list[NDArray[np.int64]] = []
        self._totals = np.zeros(len(_COLUMNS), np.int64)
        self._untagged_reads = 0
        self._example = ""
        self._is_barcoded = False

    def add_file(self, source: str, name: str, barcodes: list[str], flat_tallies: NDArray[np.uint64]) -> None:
        """Add a file's cells. If no read has a barcode, the file is one cell called `name`."""
        tallies = flat_tallies.astype(np.int64).reshape(len(barcodes), len(_COLUMNS))
        self._totals += tallies.sum(axis=0)
        if len(barcodes) > 1:
            self._is_barcoded = True
            self._untagged_reads += int(tallies[_UNTAGGED, :-1].sum())
        names = [name, *barcodes[1:]]
        candidates = range(1, len(names)) or [_UNTAGGED]
        self._example = self._example or names[candidates[tallies[candidates[0] :, _COUNTED].argmax()]]
        if self._listed is not None:
            cells = [index for index in candidates if names[index] in self._listed]
        else:
            cells = self._above_background(source, tallies) if len(candidates) > 1 else list(candidates)
        cells.sort(key=names.__getitem__)
        self.barcodes += [self.barcode_count + index for index in cells]
        self.barcode_count += len(names)
        self._names += [names[index] for index in cells]
        self._files += [name] * len(cells)
        self._tallies.append(tallies[cells])

    def _above_background(self, source: str, tallies: NDArray[np.int64]) -> list[int]:
        reads = tallies[1:, _COUNTED]
        least = least_cell_reads(reads)
        if not reads.any():
            return []
        _logger.info(
            f"kept {(reads >= least).sum():,} of the {len(reads):,} barcodes in %s as cells, with "
            f"{reads[reads >= least].sum() / reads.sum():.1%}% of their reads. Each has at least {least:,} "
            f"counted reads, which is {CELL_SHARE:.0%}% of the median cell's; --barcodes sets the cells.",
            source,
        )
        return [int(index) + 1 for index in np.flatnonzero(reads >= least)]

    def finish(self) -> pl.DataFrame:
        """Check that there are cells, and return their tallies, with their names as ``cell``."""
        if not self._totals[_COUNTED]:
            raise self._no_reads_error()
        if self._tag != DEFAULT_TAG and not self._is_barcoded:
            raise InputError(
                f"{self._source}: no read has the tag {self._tag}.",
                "look for the barcode with `samtools view`.",
            )
        if self._listed is not None:
            self._check_list(self._listed)
        if not self._names:
            raise self._no_reads_error()
        if self._untagged_reads:
            _logger.info(f"{self._untagged_reads:,} reads have no %s tag, and belong to no cell.", self._tag)
        elif self._is_one_file and not self._is_barcoded:
            _logger.info("%s has no %s tags, so it is one cell.", self._source, self._tag)
        total = pl.sum_horizontal(fate for fate in _core.FATES if fate != "secondary")
        return pl.DataFrame(np.concatenate(self._tallies), _COLUMNS, orient="row").select(
            cell=pl.Series(distinct_names(self._names, self._files)),
            total_reads=total,
            unmapped_reads="unmapped",
            low_mapq_reads="low_mapq",
            duplicate_reads="duplicate",
            mean_read_length=pl.col("bases") / total.clip(lower_bound=1),
        )

    def check_binned(self, binned: int) -> None:
        """Raise if none of the cells' reads is in a bin, and warn if many are not."""
        if not binned:
            raise self._no_reads_error()
        if (outside := 1 - binned / self._reads_in_cells()) > _USUAL_SHARE_OUTSIDE:
            _logger.warning(f"{outside:.0%}% of the cells' reads in %s lie outside the bins.", self._source)

    def _reads_in_cells(self) -> int:
        return sum(int(tallies[:, _COUNTED].sum()) for tallies in self._tallies)

    def _no_reads_error(self) -> InputError:
        dropped = dict(zip(_core.FATES, self._totals[:-1].tolist(), strict=True))
        in_cells = self._reads_in_cells()
        dropped["other_barcode"] = dropped.pop("counted") - in_cells
        return no_reads_error(self._source, dropped | {"no_bin": in_cells})

    def _check_list(self, listed: dict[str, None]) -> None:
        if not self._names:
            has = (
                "has barcodes" if self._is_barcoded else f"has no {self._tag} tags, so cells have file names"
            )
            raise InputError(
                f"no listed barcode is in {self._source}: the list has {list_names(list(listed), shown=1)}, "
                f'but the input {has} such as "{self._example}".',
                'check that the list is of this library, that both have the same suffix (such as "-1"), and '
                "--barcode-tag.",
            )
        found = set(self._names)
        if missing := [name for name in listed if name not in found]:
            _logger.warning(
                f"{len(missing):,} of the {len(listed):,} listed barcodes have no reads in %s: %s.",
                self._source,
                list_names(missing),
            )
        # Where a library is split between files, the other barcodes may be in another batch.
        if self._is_one_file and self.barcode_count > 2:
            self.barcodes += range(self.barcode_count, self.barcode_count + len(missing))
            self.barcode_count += len(missing)
            self._names += missing
            self._files += missing
            self._tallies.append(np.zeros((len(missing), len(_COLUMNS)), np.int64))
