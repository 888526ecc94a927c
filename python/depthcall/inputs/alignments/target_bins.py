"""The bins of an exome or a panel: pieces of its targets, and large bins between them.

They follow from the targets, the contigs and one size alone, so samples that are counted apart share them.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core
from depthcall.genome.contigs import mark_baseline

FINEST_BIN = 40_000
"""The size in bases of the finest bins between targets. The other sizes are this doubled."""

# The most doublings of that size, to 5 Mb, past which a bin would span whole arms of small chromosomes.
_MOST_DOUBLINGS = 7
# The fragments that a full bin between targets should have, for a counting error of 6%.
_BIN_FRAGMENTS = 250
# The most bases in a piece of a target: about one fragment, which is the finest that reads resolve.
_PIECE_BASES = 500
# The fewest bases in a stretch between targets that gets a bin. A shorter one is mostly their fringe.
_LEAST_GAP = 5_000


def target_pieces(targets: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` of the targets, with each long one cut into equal pieces."""
    return _cut(targets, (_width() + _PIECE_BASES - 1) // _PIECE_BASES)


def gaps_between(targets: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` of the chromosomes' stretches that no captured fragment reaches."""
    chromosomes = mark_baseline(contigs).filter("is_baseline")
    margin = _core.FRAGMENT_BASES
    padded = targets.select("chrom", pl.col("start") - margin, pl.col("end") + margin)
    stops = pl.concat([padded, chromosomes.select("chrom", start="length", end="length")])
    stops = chromosomes.select("chrom").join(stops, "chrom", maintain_order="left_right")
    gaps = stops.select("chrom", start=pl.col("end").shift(fill_value=0).over("chrom"), end="start")
    return gaps.filter(_width() >= _LEAST_GAP)


def bins_between(gaps: pl.DataFrame, size: int) -> pl.DataFrame:
    """Halve each gap until its bins have at most `size` bases. So larger bins are unions of smaller ones."""
    halvings = np.ceil(np.log2(np.maximum((gaps["end"] - gaps["start"]).to_numpy() / size, 1)))
    return _cut(gaps, pl.lit(pl.Series(2**halvings).cast(pl.Int64)))


def size_for_depth(fragments_per_base: float) -> int:
    """Return the smallest size at which the bins between targets have enough fragments."""
    sizes = [FINEST_BIN << doublings for doublings in range(_MOST_DOUBLINGS + 1)]
    return next((size for size in sizes if size * fragments_per_base >= _BIN_FRAGMENTS), sizes[-1])


def first_rows(coarse: pl.DataFrame, fine: pl.DataFrame) -> NDArray[np.int64]:
    """Return the row of `fine` at which each of the `coarse` bins starts."""
    rows = coarse.join(fine.with_row_index(), ["chrom", "start"], maintain_order="left")["index"]
    return rows.cast(pl.Int64).to_numpy()


def overlaps_targets(bins: pl.DataFrame, targets: pl.DataFrame) -> pl.Series:
    """Return whether each bin overlaps a target. Both are sorted within each contig."""
    ends = targets.select("chrom", target_start="start", last=pl.col("end") - 1)
    following = bins.select("chrom", "start", "end").join_asof(
        ends, left_on="start", right_on="last", by="chrom", strategy="forward", check_sortedness=False
    )
    return (following["target_start"] < following["end"]).fill_null(False)


def _width() -> pl.Expr:
    return pl.col("end") - pl.col("start")


def _cut(intervals: pl.DataFrame, parts: pl.Expr) -> pl.DataFrame:
    counted = intervals.select("chrom", "start", "end").with_columns(parts=parts)
    pieces = counted.with_columns(part=pl.int_ranges(pl.col("parts"))).explode("part")
    start, end = (pl.col("start") + _width() * (pl.col("part") + step) // pl.col("parts") for step in (0, 1))
    return pieces.select("chrom", start=start, end=end)
