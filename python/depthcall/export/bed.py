"""BED: every segment, no-calls included. The copy number is BED's name, and the confidence its score."""

from pathlib import Path

import polars as pl

from depthcall.export.owners import owned_segments
from depthcall.export.text import in_genome_order, inert, write_located
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun


def write(run: CellRun | BulkRun, path: Path, *, by: str = "cells") -> None:
    """Write the segments of `run`, sorted by position."""
    label = _call() if isinstance(run, BulkRun) else inert(pl.col("owner")).alias(by.removesuffix("s"))
    fields = [
        inert(pl.col("chrom")),
        *map(pl.col, ("start", "end", "copy_number", "confidence")),
        label,
        pl.col("fractional_copy_number").cast(pl.Float64).round(3),
    ]
    line = pl.concat_str([field.cast(pl.String).fill_null(".") for field in fields], separator="\t")
    rows = in_genome_order(owned_segments(run, by), run.contigs).with_columns(line=line)
    header = "#" + "\t".join(field.meta.output_name() for field in fields) + "\n"
    write_located(path, header, rows, run.contigs.select(fields[0])["chrom"].to_list(), is_vcf=False)


def _call() -> pl.Expr:
    change = (pl.col("copy_number") - pl.col("baseline")).sign()
    return change.replace_strict({-1: "loss", 0: "neutral", 1: "gain"}, default="no_call").alias("call")
