"""The targets of a capture kit or an amplicon panel."""

import polars as pl

from depthcall.inputs.tables.regions import read_regions
from depthcall.inputs.tables.text import TableSource


def read_targets(source: TableSource, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end name`` under the names and in the order of `contigs`."""
    return read_regions(source, contigs).with_columns(name=pl.lit(None, pl.String))
