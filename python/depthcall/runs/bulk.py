"""The result of calling a bulk sample."""

from dataclasses import dataclass

import polars as pl

from depthcall.runs.folder import Run


@dataclass(frozen=True, repr=False, eq=False)
class BulkRun(Run):
    """The copy number of one sample.

    ``info["fitted"]`` has at least ``depth_per_copy``, ``purity``, ``ploidy``, ``is_ambiguous``, ``sex``
    and ``min_length``.

    Attributes
    ----------
    segments
        ``chrom start end copy_number confidence start_low start_high end_low end_high
        fractional_copy_number is_subclonal baseline depth reference_base``. A null copy number is a
        no-call. ``baseline`` is the copy number that is no event there, given the sex. ``depth`` is the
        corrected mean. ``reference_base`` is the base before ``start``, or the first base, or N.
    solutions
        ``rank ploidy purity probability``. Rank 1 is the one used.
    depth
        The depth in bins, for figures: ``chrom start end depth corrected_depth fractional_copy_number``.
    """

    kind = "bulk"

    depth: pl.DataFrame

    @property
    def events(self) -> pl.DataFrame:
        """The segments that are called, and differ from their baseline."""
        return self.segments.filter(pl.col("copy_number") != pl.col("baseline"))

    def __repr__(self) -> str:
        return (
            f"<BulkRun {self.info['sample']!r}: ploidy {self.info['fitted']['ploidy']:.2f}, "
            f"{len(self.events):,} events; .{' .'.join(self._table_names())} .events>"
        )
