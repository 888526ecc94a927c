"""What there is to show of a cohort."""

import polars as pl

from depthcall.cohort.result import Cohort
from depthcall.report.views.axis import GenomeAxis

LEAST_CALLED = 0.25
"""The share of the samples that must have a call for a frequency to be drawn. One of few is mostly chance."""


def cohort_axis(cohort: Cohort, region: str | None = None) -> GenomeAxis:
    """Return the axis of the contigs on which a sample has a call, or of a region."""
    called = cohort.segments.drop_nulls("call")
    data = called if len(called) else cohort.contigs.select("chrom", start=0, end="length")
    return GenomeAxis.over(data, cohort.contigs, cohort.annotation, region)


def frequencies(cohort: Cohort, axis: GenomeAxis) -> pl.DataFrame:
    """Return ``left right gained lost`` in order."""
    common = cohort.frequencies.filter(pl.col("samples") >= LEAST_CALLED * len(cohort.samples))
    return axis.place(common).select("left", "right", "gained", "lost").sort("left")
