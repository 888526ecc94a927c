"""What the report of a cohort holds."""

import polars as pl

from depthcall.cohort.result import Cohort
from depthcall.report.page.common import genome_content, heatmap_content
from depthcall.report.page.packing import Packed, pack
from depthcall.report.page.tables import PLACE, Titles, placed_table, table, user_columns
from depthcall.report.views import palette
from depthcall.report.views.cohort import LEAST_CALLED, cohort_axis
from depthcall.report.views.colouring import PLOIDY, colourings
from depthcall.report.views.heatmap import Heatmap

_SAMPLE_COLUMNS: Titles = {
    "sample": ("Sample", None),
    "purity": ("Purity", 2),
    "ploidy": ("Ploidy", 2),
    "is_doubled": ("Doubled", None),
    "sex": ("Sex", None),
    "share_gained": ("Share gained", 2),
    "share_lost": ("Share lost", 2),
    "share_loh": ("Share in LOH", 2),
    "flags": ("Flags", None),
}
_SHARES: Titles = {"samples": ("Samples called", 0), "gained": ("Gained", 2), "lost": ("Lost", 2)}
_ARM_COLUMNS: Titles = {"arm": ("Arm", None), **_SHARES}
_GENE_COLUMNS: Titles = {
    "gene": ("Gene", None),
    **PLACE,
    **_SHARES,
    "amplified": ("Amplified", 2),
    "deleted": ("Deleted", 2),
}


def cohort_content(cohort: Cohort) -> Packed:
    """Return the page's data."""
    axis = cohort_axis(cohort)
    heatmap = Heatmap.of_samples(cohort.samples, cohort.segments, axis, cohort.metadata_columns)
    offered = sorted(colourings(heatmap.calls), key=lambda colouring: colouring is not PLOIDY)
    own, choices = user_columns(cohort.samples, cohort.metadata_columns)
    samples = table(
        heatmap.table.with_columns(
            is_doubled=pl.col("is_doubled").replace_strict({True: "yes", False: "no"}, default=None)
        ),
        {**_SAMPLE_COLUMNS, **own},
        choices=["is_doubled", "sex", "flags", *choices],
        facts=["purity", "ploidy", "flags"],
        shortcut=("Hide flagged samples", pl.col("flags") == "none"),
    )
    summaries = {
        # The other columns are the samples', under any names.
        name: pack(placed_table(frame.select({*titles, "chrom", "start", "end"} - {"first"}), axis, titles))
        for name, frame, titles in (
            ("arms", cohort.arms, _ARM_COLUMNS),
            ("genes", cohort.genes, _GENE_COLUMNS),
        )
        if frame is not None
    }
    return genome_content(axis, cohort.contigs, cohort.annotation, heatmap.calls, offered) | {
        "heatmap": heatmap_content(heatmap, offered, "sample"),
        "table": pack(samples),
        "summaries": summaries,
        "frequency_colours": [palette.GAIN, palette.LOSS],
        "least_called": LEAST_CALLED,
    }
