"""What there is to show of a cohort."""

import numpy as np

from depthcall.cohort.result import Cohort
from depthcall.genes.calls import GAINS, LOSSES
from depthcall.genome.axis import Floats
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.colouring import PLOIDY
from depthcall.report.views.heatmap import Heatmap

LEAST_CALLED = 0.25
"""The share of the samples that must have a call for a frequency to be drawn. One of few is mostly chance."""


def cohort_axis(cohort: Cohort, region: str | None = None) -> GenomeAxis:
    """Return the axis of the contigs on which a sample has a call, or of a region."""
    called = cohort.segments.drop_nulls("call")
    data = called if len(called) else cohort.contigs.select("chrom", start=0, end="length")
    return GenomeAxis.over(data, cohort.contigs, cohort.annotation, region)


def frequencies(heatmap: Heatmap, axis: GenomeAxis, columns: int) -> tuple[Floats, Floats]:
    """Return the shares of the called samples with a gain, and with a loss, in equal columns of the axis."""
    shades = heatmap.shades(PLOIDY, axis, np.arange(len(heatmap.table)), columns)
    counts = {call: (shades == shade).sum(axis=0) for shade, call in enumerate(PLOIDY.key)}
    called = np.sum(list(counts.values()), axis=0)
    weights = (called >= LEAST_CALLED * len(shades)) / np.maximum(called, 1)
    gained, lost = (weights * sum(counts[call] for call in kind) for kind in (GAINS, LOSSES))
    return gained, lost
