"""The SAM header that GATK and Picard write above a table."""

import re

import polars as pl


def header_contigs(header: str) -> pl.DataFrame | None:
    """Return ``chrom length``, if the header lists contigs."""
    rows = re.findall(r"(?m)^@SQ(?=.*\tSN:([^\t\n]+))(?=.*\tLN:(\d{1,15})\b)", header)
    contigs = pl.DataFrame(rows, {"chrom": pl.String, "length": pl.String}, orient="row")
    return contigs.cast({"length": pl.Int64}).unique("chrom", maintain_order=True) if rows else None


def header_sample(header: str) -> str | None:
    """Return the ``SM`` of the first read group."""
    found = re.search(r"(?m)^@RG.*\tSM:([^\t\n]+)", header)
    return found[1].strip() if found else None
