"""Collects the cells of each file of reads, with their tallies."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names
from depthcall.inputs.alignments.barcodes import CELL_SHARE, least_cell_reads
from depthcall.inputs.alignments.file import AlignmentFile, no_reads_error
from depthcall.inputs.naming import distinct_names

_logger = logging.getLogger(__name__)

DEFAULT_TAG = "CB"

_COLUMNS = [*_core.FATES, "bases"]
_COUNTED = _COLUMNS.index("counted")
_UNTAGGED = 0
# Decoys and scaffolds that the bins leave out take a few percent of the reads.
_USUAL_SHARE_OUTSIDE = 0.2


def tally_table(tallies: NDArray[np.int64], names: Sequence[str]) -> pl.DataFrame:
    """Return `Counts.tallies` for the reader's rows of reads by fate, and bases."""
    total = pl.sum_horizontal(fate for fate in _core.FATES if fate != "secondary")
    return pl.DataFrame(tallies, _COLUMNS, orient="row").select(
        cell=pl.Series(names),
        total_reads=total,
        unmapped_reads="unmapped",
        low_mapq_reads="low_mapq",
        duplicate_reads="duplicate",
        mean_read_length=pl.col("bases") / total.clip(lower_bound=1),
    )


class Census:
    """The cells so far. A file's cells depend on that file alone, so batches of files can be merged.

    Attributes
    ----------
    barcode_count
        The barcodes so far, background included. Those of the next file are numbered on from here.
    barcodes
        Each cell's number among them.
    """

    def __init__(
        self, source: str, tag: str, listed: Sequence[str] | None, *, is_one_file: bool, min_mapq: int | None
    ) -> None:
        self.barcode_count = 0
        self.barcodes: list[int] = []
        self._source, self._tag, self._is_one_file = source, tag, is_one_file
        self._min_mapq = min_mapq
        self._listed = None if listed is None else dict.fromkeys(listed)
        self._names: list[str] = []
        self._owners: list[str] = []
        self._samples: list[str | None] = []
        self._read_samples: set[str] = set()
        self._tallies: list[NDArray[np.int64]] = []
        self._totals = np.zeros(len(_COLUMNS), np.int64)
        self._untagged_reads = 0
        self._ungrouped_reads = 0
        self._example = ""
        self._is_barcoded = False

    def add_file(
        self, file: AlignmentFile, name: str, labels: list[str], flat_tallies: NDArray[np.uint64]
    ) -> pl.Series:
        """Add a file's cells, and return the number of each label's cell, or null.

        If no read has a barcode, each sample in the file is one cell. The only one is called `name`.
        """
        tallies = flat_tallies.astype(np.int64).reshape(len(labels), len(_COLUMNS))
        self._totals += tallies.sum(axis=0)
        names, samples = list(labels), [""] * len(labels)
        if is_mixed := len(file.samples) > 1 and file.sample is None:
            names, _, samples = map(list, zip(*(label.partition("\t") for label in labels), strict=True))
        read_samples = set(samples) - {""}
        self._read_samples |= read_samples
        reads = tallies[:, :-1].sum(axis=1)
        candidates = np.flatnonzero(np.array(names, object) != "")
        if is_barcoded := len(candidates) > 0:
            self._is_barcoded = True
            self._untagged_reads += int(reads.sum() - reads[candidates].sum())
        elif is_mixed:
            if not read_samples and reads.any():
                raise InputError(
                    f"{file.source} holds {len(file.samples)} samples, {list_names(file.samples)}, but "
                    "no read has a read group that tells which it is of.",
                    "mend the read groups with `samtools addreplacerg`.",
                )
            self._ungrouped_reads += int(reads[_UNTAGGED])
            candidates = np.arange(1, len(labels))
            names = samples if len(read_samples) > 1 else [name] * len(labels)
        else:
            candidates, names = np.array([_UNTAGGED]), [name]
        counted = tallies[candidates, _COUNTED]
        if len(candidates) and not self._example:
            self._example = names[candidates[counted.argmax()]]
        if self._listed is not None:
            cells = [index for index in candidates.tolist() if names[index] in self._listed]
        elif is_barcoded and len(candidates) > 1:
            cells = candidates[self._above_background(file.source, counted)].tolist()
        else:
            cells = candidates.tolist()
        cells.sort(key=lambda index: (names[index], samples[index]))

        numbers = pl.repeat(None, len(labels), dtype=pl.UInt32, eager=True)
        if cells:
            numbers.scatter(cells, np.arange(len(cells), dtype=np.uint32) + len(self._names))
        own_samples = [samples[index] if is_barcoded and len(read_samples) > 1 else "" for index in cells]
        self.barcodes += [self.barcode_count + index for index in cells]
        self.barcode_count += len(labels)
        self._names += [names[index] for index in cells]
        self._owners += [
            (sample if self._is_one_file else f"{name}:{sample}") if sample else name
            for sample in own_samples
        ]
        # Some pipelines make each cell a sample of its own, which groups nothing.
        own_samples = own_samples if len(read_samples) < len(cells) else [""] * len(cells)
        self._samples += [
            sample or (name if is_barcoded and not self._is_one_file else None) for sample in own_samples
        ]
        self._tallies.append(tallies[cells])
        return numbers

    def _above_background(self, source: str, reads: NDArray[np.int64]) -> NDArray[np.bool_]:
        least = least_cell_reads(reads)
        if not reads.any():
            return reads > 0
        _logger.info(
            f"kept {(reads >= least).sum():,} of the {len(reads):,} barcodes in %s as cells, with "
            f"{reads[reads >= least].sum() / reads.sum():.1%}% of their reads. Each has at least {least:,} "
            f"counted reads, which is {CELL_SHARE:.0%}% of the median cell's; --barcodes sets the cells.",
            source,
        )
        return reads >= least

    def only_sample(self) -> str | None:
        """Return the one sample that has reads, in a file whose header lists several."""
        return next(iter(self._read_samples)) if self._is_one_file and len(self._read_samples) == 1 else None

    def cell_samples(self) -> list[str | None] | None:
        """Return the sample or the file of many cells that each cell is from, where there are several."""
        return self._samples if any(self._samples) else None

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
        if self._ungrouped_reads:
            _logger.info(
                f"{self._ungrouped_reads:,} reads are in no read group of a sample, and belong to none."
            )
        if self._untagged_reads:
            _logger.info(f"{self._untagged_reads:,} reads have no %s tag, and belong to no cell.", self._tag)
        elif self._is_one_file and not self._is_barcoded:
            each = "it" if len(self._names) == 1 else "each of its samples"
            _logger.info("%s has no %s tags, so %s is one cell.", self._source, self._tag, each)
        return tally_table(np.concatenate(self._tallies), distinct_names(self._names, self._owners))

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
        return no_reads_error(self._source, dropped | {"no_bin": in_cells}, self._min_mapq)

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
            self._owners += missing
            self._samples += [None] * len(missing)
            self._tallies.append(np.zeros((len(missing), len(_COLUMNS)), np.int64))
