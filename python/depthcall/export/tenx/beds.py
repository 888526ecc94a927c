"""The three BEDs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.export.bins import ROW_COST, batches
from depthcall.export.text import inert, on_one_line, write_table
from depthcall.genome.axis import Ints, expand

MAPPABLE, MERGED, UNMERGED = NAMES = (
    "mappable_regions.bed",
    "node_cnv_calls.bed",
    "node_unmerged_cnv_calls.bed",
)
SIGNATURE = "#cellranger-dna depthcall-"

_PLACE = ("chrom", "start", "end")
_CALL = (*_PLACE, "id", "copy_number", "event_confidence")


def write_beds(calls: pl.DataFrame, bins: pl.DataFrame, reference: str, folder: Path) -> None:
    """Write the mappable runs of `bins`, and the `calls` of all nodes, whole and split at those runs."""
    # As categories, the names are made safe once and not in each of millions of rows.
    names = pl.Enum(bins.select(inert(pl.col("chrom").unique(maintain_order=True))).to_series())
    calls, bins = (
        table.with_columns(inert(pl.col("chrom")).cast(names, strict=False)) for table in (calls, bins)
    )
    stretches = bins.group_by(run=pl.struct("chrom", "is_usable").rle_id(), maintain_order=True).agg(
        pl.col("chrom", "start", "is_usable").first(), pl.col("end").last()
    )
    # Each row has the place of its contig, when all lie end to end.
    lengths = stretches.filter(pl.col("chrom").is_last_distinct())["end"]
    offset = pl.lit(lengths.cum_sum() - lengths).gather(pl.col("chrom").to_physical())
    calls = calls.drop_nulls("chrom").with_columns(offset=offset).sort("offset", "id", "start")
    stretches = stretches.with_columns(offset=offset)
    genome = pl.select(on_one_line(pl.lit(reference))).item()
    preamble = f"{SIGNATURE}{_core.__version__}\n#reference genome: {genome}\n#"
    for name, columns, parts in (
        (MAPPABLE, _PLACE, [stretches.filter("is_usable")]),
        (MERGED, _CALL, [_by_position(calls)]),
        (UNMERGED, _CALL, _split(calls, stretches)),
    ):
        header = preamble + "\t".join(columns) + "\n"
        write_table(folder / name, (part.select(columns) for part in parts), preamble=header)


def _split(calls: pl.DataFrame, stretches: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Cut the calls, which are sorted by contig, at each stretch. What was imputed has no confidence."""
    firsts = _on_axis(stretches, "end").searchsorted(_on_axis(calls, "start"), side="right")
    lasts = _on_axis(stretches, "start").searchsorted(_on_axis(calls, "end"))
    nodes, offsets = calls["id"].n_unique(), calls["offset"].to_numpy()
    for batch in batches(range(len(stretches)), width=ROW_COST * nodes, description="Splitting calls"):
        low, high = stretches["offset"].gather([batch[0], batch[-1]])
        near = np.arange(offsets.searchsorted(low), offsets.searchsorted(high, side="right"))
        first, last = (edges[near].clip(batch[0], batch[-1] + 1) for edges in (firsts, lasts))
        call, stretch = expand(first, last - first)
        within = stretches.select("start", "end", "is_usable")[stretch]
        yield _by_position(
            calls[near[call]].with_columns(
                pl.col("start").clip(lower_bound=within["start"]),
                pl.col("end").clip(upper_bound=within["end"]),
                pl.col("event_confidence") * within["is_usable"],
            )
        )


def _by_position(calls: pl.DataFrame) -> pl.DataFrame:
    """Sort calls that are in the order of their nodes. NumPy's sort gains from the runs that they have."""
    return calls[np.lexsort([calls["end"].to_numpy(), _on_axis(calls, "start")])]


def _on_axis(rows: pl.DataFrame, edge: str) -> Ints:
    """Return that edge of each row as one number, which rises from contig to contig."""
    return (rows["offset"] + rows[edge]).to_numpy()
