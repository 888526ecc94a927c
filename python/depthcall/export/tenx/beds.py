"""The three BEDs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.export.bins import ROW_COST, batches
from depthcall.export.text import on_one_line, write_table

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
    stretches = bins.group_by(run=pl.struct("chrom", "is_usable").rle_id(), maintain_order=True).agg(
        pl.col("chrom", "start", "is_usable").first(), pl.col("end").last()
    )
    by_contig = calls.sort("start", "end", "id").partition_by("chrom", as_dict=True)
    in_order = [
        (by_contig[chrom], own)
        for chrom, own in stretches.partition_by("chrom", as_dict=True).items()
        if chrom in by_contig
    ]
    genome = pl.select(on_one_line(pl.lit(reference))).item()
    preamble = f"{SIGNATURE}{_core.__version__}\n#reference genome: {genome}\n#"
    for name, columns, parts in (
        (MAPPABLE, _PLACE, [stretches.filter("is_usable")]),
        (MERGED, _CALL, (own for own, _ in in_order)),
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
        within = stretches[np.arange(len(call)) + (last - np.cumsum(pieces))[call]]
        yield (
            calls[call]
            .with_columns(
                pl.col("start").clip(lower_bound=within["start"]),
                pl.col("end").clip(upper_bound=within["end"]),
                pl.col("event_confidence") * within["is_usable"],
            )
            .sort("start", "end", "id")
        )
