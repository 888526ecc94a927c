"""Counts reads in bins, with Polars."""

from collections.abc import Iterable, Mapping

import polars as pl

from depthcall.errors import InputError


def bin_reads(reads: pl.DataFrame | pl.LazyFrame, bins: pl.DataFrame) -> pl.DataFrame:
    """Return ``cell bin count`` for each cell and bin that has reads, sorted. ``bin`` is a row of `bins`.

    Reads in no bin are left out. Counts of batches of reads add up, so the reads need not fit in memory.

    Parameters
    ----------
    reads
        ``cell chrom position``, with the 0-based position of each read's leftmost base.
    bins
        ``chrom start end``, grouped by contig and sorted within each, with no overlap.
    """
    try:
        binner = Binner(bins.select(pl.col("chrom").cast(pl.String), pl.col("start", "end").cast(pl.Int64)))
        chrom = pl.col("chrom").cast(pl.String)
        contig = chrom.replace_strict(binner.contigs, default=binner.no_contig, return_dtype=pl.UInt32)
        numbered = reads.lazy().select("cell", pl.col("position").cast(pl.Int64), contig=contig)
        return binner.count(numbered.filter(pl.col("position") >= 0).collect()).sort("cell", "bin")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"the reads cannot be binned: {str(error).splitlines()[0]}",
            "reads need the columns cell, chrom and position, and bins need chrom, start and end.",
        ) from error


class Binner:
    """Finds each read's bin: by division if the bins tile evenly, and else by a search along all contigs."""

    def __init__(self, bins: pl.DataFrame) -> None:
        reach = bins.group_by("chrom", maintain_order=True).agg(pl.col("end").max())
        self.contigs: Mapping[str, int] = {name: index for index, name in enumerate(reach["chrom"])}
        self.no_contig = len(reach)
        self._reach = pl.concat([reach["end"], pl.Series("end", [0])])
        offsets = self._reach.cum_sum() - self._reach
        bin_offsets = offsets.gather(bins["chrom"].replace_strict(self.contigs).cast(pl.UInt32))
        starts, ends = bins["start"] + bin_offsets, bins["end"] + bin_offsets
        is_orderly = (bins["start"] >= 0) & (starts < ends) & (starts >= ends.shift(fill_value=0))
        if bins.is_empty() or not is_orderly.all(ignore_nulls=False):
            raise InputError(
                "the bins are missing, out of order or overlapping.",
                "group them by contig and sort them by start, with each start below its end.",
            )
        width, position = (ends - starts).max(), pl.col("position")
        is_tiling = (starts == ends.shift(fill_value=0)).all() and (bins["start"] % width == 0).all()
        if is_tiling:
            self._bin = _of_contig(ends.search_sorted(offsets, side="right")) + position // width
        else:
            place = _of_contig(offsets) + position
            row = pl.lit(ends).search_sorted(place, side="right")
            self._bin = pl.when(pl.lit(starts).gather(row) <= place).then(row)

    def number(self, names: Iterable[str | None]) -> list[int]:
        """Return the index of each contig, as `count` takes it."""
        return [self.contigs.get(name or "", self.no_contig) for name in names]

    def count(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Return ``cell bin count`` in no order, for reads as ``cell contig position``."""
        inside = reads.filter(pl.col("position") < _of_contig(self._reach))
        placed = inside.select("cell", bin=self._bin.cast(pl.UInt32)).drop_nulls("bin")
        return placed.group_by("cell", "bin").len("count")


def _of_contig(values: pl.Series) -> pl.Expr:
    return pl.lit(values).gather(pl.col("contig"))
