"""Joins the allele counts of a sample's batches, under the names that merging gave their cells."""

from collections.abc import Sequence
from itertools import islice

import polars as pl

from depthcall import read_counts
from depthcall.genome.contigs import match_names
from depthcall.inputs.format_names import ALLELES_SUFFIX
from depthcall.staging import staged_file


def merge_alleles(batches: Sequence[str], merged: str, output: str) -> None:
    """Write the alleles beside each of `batches` as one table. `merged` has their cells in the same order."""
    whole = read_counts(merged)
    names, tables = iter(whole.cells), []
    for batch in batches:
        part = read_counts(batch)
        cells = dict(zip(part.cells, islice(names, len(part.cells)), strict=True))
        contigs = match_names(part.contigs["chrom"], whole.contigs["chrom"])
        tables.append(
            pl.scan_parquet(batch + ALLELES_SUFFIX, glob=False).with_columns(
                pl.col("cell").cast(pl.String).replace_strict(cells),
                pl.col("chrom").cast(pl.String).replace(contigs),
            )
        )
    with staged_file(output, force=True) as scratch:
        pl.concat(tables, how="diagonal_relaxed").sink_parquet(scratch)
