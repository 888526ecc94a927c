"""The three BEDs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.export.bins import ROW_COST, batches
from depthcall.export.text import inert, on_one_line, write_table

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
    by_contig = calls.sort("id", "start").partition_by("chrom", as_dict=True)
    in_order = [
        (by_contig[chrom], own)
        for chrom, own in stretches.partition_by("chrom", as_dict=True).items()
        if chrom in by_contig
    ]
    genome = pl.select(on_one_line(pl.lit(reference))).item()
    preamble = f"{SIGNATURE}{_core.__version__}\n#reference genome: {genome}\n#"
    for name, columns, parts in (
        (MAPPABLE, _PLACE, [stretches.filter("is_usable")]),
        (MERGED, _CALL, (_by_position(own) for own, _ in in_order)),
        (UNMERGED, _CALL, (part for pair in in_order for part in _split(*pair))),
    ):
        header = preamble + "\t".join(columns) + "\n"
        write_table(folder / name, (part.select(columns) for part in parts), preamble=header)


def _split(calls: pl.DataFrame, stretches: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Cut the calls of one contig at each stretch. What was imputed has no confidence."""
    firsts = stretches["end"].to_numpy().searchsorted(calls["start"].to_numpy(), side="right")
    lasts = stretches["start"].to_numpy().searchsorted(calls["end"].to_numpy())
    nodes = calls["id"].n_unique()
    for batch in batches(range(len(stretches)), width=ROW_COST * nodes, description="Splitting calls"):
        first, last = (edges.clip(batch[0], batch[-1] + 1) for edges in (firsts, lasts))
        pieces = last - first
        call = np.repeat(np.arange(len(calls)), pieces)
        within = stretches.drop("chrom", "run")[np.arange(len(call)) + (last - np.cumsum(pieces))[call]]
        yield _by_position(
            calls[call].with_columns(
                pl.col("start").clip(lower_bound=within["start"]),
                pl.col("end").clip(upper_bound=within["end"]),
                pl.col("event_confidence") * within["is_usable"],
            )
        )


def _by_position(calls: pl.DataFrame) -> pl.DataFrame:
    """Sort calls that are in the order of their nodes. NumPy's sort gains from the runs that they have."""
    return calls[np.lexsort([calls["end"].to_numpy(), calls["start"].to_numpy()])]
