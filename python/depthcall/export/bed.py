"""BED: every segment, no-calls included. The copy number is BED's name, and the confidence its score."""

from pathlib import Path

import polars as pl

from depthcall.export.owners import has_values, owned_segments
from depthcall.export.text import in_genome_order, inert, write_located
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.changes import change

# Each group follows the first seven columns if the run has values in it.
_OPTIONAL_COLUMNS = (
    ("event_confidence", "filter", "copy_number_low", "copy_number_high"),
    ("major_copy_number", "minor_copy_number"),
    ("a_copy_number", "b_copy_number"),
    ("targets",),
)


def write(run: CellRun | BulkRun, path: Path, *, by: str = "cells") -> None:
    """Write the segments of `run`, sorted by position."""
    segments = owned_segments(run, by)
    label = (
        change().alias("call")
        if isinstance(run, BulkRun)
        else inert(pl.col("owner")).alias(by.removesuffix("s"))
    )
    fields = [
        inert(pl.col("chrom")),
        *map(pl.col, ("start", "end", "copy_number", "confidence")),
        label,
        pl.col("fractional_copy_number").cast(pl.Float64).round(3),
    ]
    for names in _OPTIONAL_COLUMNS:
        if has_values(segments, names[0]):
            fields += map(pl.col, names)
    _write(segments, fields, run.contigs, path)


def write_uncallable(targets: pl.DataFrame, contigs: pl.DataFrame, path: Path) -> None:
    """Write the targets on which a change of one copy could not have been seen."""
    fields = [inert(pl.col("chrom")), pl.col("start"), pl.col("end"), inert(pl.col("name"))]
    fields += [pl.col(name).cast(pl.Float64).round(1) for name in ("reads", "expected")]
    _write(targets.filter(~pl.col("is_callable")), fields, contigs, path)


def _write(table: pl.DataFrame, fields: list[pl.Expr], contigs: pl.DataFrame, path: Path) -> None:
    line = pl.concat_str([field.cast(pl.String).fill_null(".") for field in fields], separator="\t")
    rows = in_genome_order(table, contigs).with_columns(line=line)
    header = "#" + "\t".join(field.meta.output_name() for field in fields) + "\n"
    write_located(path, header, rows, contigs.select(fields[0])["chrom"].to_list(), is_vcf=False)
