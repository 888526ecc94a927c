"""Bulk runs made from stated segments, for what a simulation would not reach."""

import polars as pl

from depthcall import BulkRun


def segment(chrom, start, end, copy_number, *, baseline=2, slack=0, **columns):
    """A row whose edges are each known to within `slack` bases."""
    return {
        "chrom": chrom,
        "start": start,
        "end": end,
        "copy_number": copy_number,
        "confidence": 0 if copy_number is None else 60,
        "start_low": max(start - slack, 0),
        "start_high": start + slack,
        "end_low": end - slack,
        "end_high": end + 2 * slack,
        "fractional_copy_number": copy_number,
        "is_subclonal": False,
        "baseline": baseline,
        "reference_base": "G",
    } | columns


def bulk_run_of(*rows, sample="tumour", sex=None):
    """Each contig ends with its last segment."""
    types = {"copy_number": pl.Int32, "fractional_copy_number": pl.Float64}
    segments = pl.DataFrame(rows, schema_overrides=types)
    contigs = segments.group_by("chrom", maintain_order=True).agg(
        length=pl.col("end").max(), is_baseline=True
    )
    fitted = {"ploidy": 2.0, "purity": None, "sex": sex, "is_ambiguous": False, "median_depth": 30.0}
    info = {"sample": sample, "inputs": {}, "options": {}, "fitted": fitted, "notes": []}
    return BulkRun(info, contigs, segments, pl.DataFrame({"rank": [1]}), segments.select("chrom"))
