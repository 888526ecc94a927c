"""Runs with all that a picture can show: cytobands, genes, alleles, targets and metadata."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from depthcall import make_cohort
from support.made_runs import bulk_run_of, segment
from support.runs import cell_run, named

MB = 1_000_000
BIN = 100_000
DEPTH_PER_COPY = 20
# Of GRCh38.
LENGTHS = {"chr1": 248_956_422, "chr9": 138_394_717, "chr10": 133_797_422, "chr22": 50_818_468}
GENES = pl.DataFrame(
    [
        ("chr9", 21_967_751, 21_995_324, "CDKN2A"),
        ("chr10", 87_863_624, 87_971_930, "PTEN"),
        ("chr22", 23_180_364, 23_318_037, "BCR"),
        ("chr22", 30_000_000, 30_100_000, "<b>$x$"),
    ],
    ["chrom", "start", "end", "gene"],
    orient="row",
)
SUBCLONAL = {"fractional_copy_number": 2.4, "is_subclonal": True, "subclonal_fraction": 0.4}
# Each segment's contig, end in megabases or None for the contig's, total and minor copies, and other columns.
KARYOTYPE = [
    ("chr1", 120, 2, 1, {}),
    ("chr1", 125, 7, 1, {"filter": "centromere"}),
    ("chr1", None, 3, 1, {}),
    ("chr9", 21, 2, 1, {}),
    ("chr9", 23, 0, 0, {}),
    ("chr9", 70, 2, 1, {}),
    ("chr9", None, 2, 1, SUBCLONAL),
    ("chr10", 60, 2, 0, {}),
    ("chr10", None, 1, 0, {"event_confidence": 12, "copy_number_high": 2}),
    ("chr22", 22.8, 2, 1, {}),
    ("chr22", 23.1, 19, 1, {}),
    ("chr22", 23.4, 30, 1, {}),
    ("chr22", None, 2, 1, {}),
]


def _segments(purity):
    ends = dict.fromkeys(LENGTHS, 0)
    for chrom, end, copies, minor, columns in KARYOTYPE:
        start, ends[chrom] = ends[chrom], LENGTHS[chrom] if end is None else round(end * MB)
        usual = {
            "major_copy_number": copies - minor,
            "minor_copy_number": minor,
            "allele_fraction": (purity * minor + 1 - purity) / (purity * copies + 2 * (1 - purity)),
            "event_confidence": 0 if (copies, minor) == (2, 1) and not columns else 50,
            "copy_number_low": copies,
            "copy_number_high": copies,
            "subclonal_fraction": None,
            "filter": "PASS",
            "depth": DEPTH_PER_COPY * (purity * copies + 2 * (1 - purity)),
        }
        yield segment(chrom, start, ends[chrom], copies, **usual | columns)


@cache
def human_tumour(purity=0.8):
    """Its second solution is the first, doubled."""
    run, rng = bulk_run_of(*_segments(purity)), np.random.default_rng(1)
    bins = run.segments.with_columns(start=pl.int_ranges("start", "end", BIN)).explode("start")
    bins = bins.with_columns(end=pl.min_horizontal("end", pl.col("start") + BIN))
    ratio = (purity * bins["fractional_copy_number"] / 2 + 1 - purity) * rng.normal(1, 0.02, len(bins))
    depth = bins.select(
        "chrom",
        "start",
        "end",
        depth=2 * DEPTH_PER_COPY * ratio,
        corrected_depth=2 * DEPTH_PER_COPY * ratio,
        fractional_copy_number=2 * (ratio - 1 + purity) / purity,
        log2_ratio=ratio.log(2),
    )
    fractions = rng.binomial(200, bins["allele_fraction"]) / 200
    alleles = bins.select("chrom", "start", "end", allele_fraction=fractions, reads=200)
    solutions = pl.DataFrame(
        {
            "rank": [1, 2],
            "ploidy": [2.2, 4.4],
            "purity": [purity, purity / (2 - purity)],
            "probability": [0.9, 0.1],
            "depth_per_copy": [DEPTH_PER_COPY * 1.0, DEPTH_PER_COPY * (1 - purity / 2)],
        }
    )
    grid = pl.DataFrame({"purity": np.linspace(0.1, 1, 10)}).join(
        pl.DataFrame({"ploidy": np.linspace(1.6, 5, 18)}), how="cross"
    )
    surface = grid.with_columns(
        log_likelihood=-900 * (pl.col("purity") - purity) ** 2 - 50 * (pl.col("ploidy") - 2.2) ** 2
    )
    fitted = run.info["fitted"] | {"ploidy": 2.2, "purity": purity, "depth_per_copy": DEPTH_PER_COPY}
    info = run.info | {"fitted": fitted | {"min_length": BIN}, "inputs": {"depth": "tumour.bam"}}
    tables = {"depth": depth, "alleles": alleles, "solutions": solutions, "surface": surface}
    return replace(run, info=info, annotation=GENES, **tables)


@cache
def gene_panel():
    """Eight targets on each of three genes, which only their names tell. PTEN's third is too poor to call."""
    run = human_tumour()
    targets = (
        GENES.head(3)
        .join(pl.DataFrame({"exon": range(1, 9)}), how="cross", maintain_order="left_right")
        .with_columns(
            start=pl.col("start") + 2000 * pl.col("exon"), name=pl.format("{}_exon{}", "gene", "exon")
        )
        .with_columns(end=pl.col("start") + 150, is_callable=pl.col("name") != "PTEN_exon3")
        .with_columns(ratio=pl.col("gene").replace_strict({"CDKN2A": 0.2, "PTEN": 0.6, "BCR": 12.2}))
        .with_columns(expected=pl.when("is_callable").then(500.0).otherwise(5.0))
        .select(
            *("chrom", "start", "end", "name", "expected", "is_callable"),
            reads=pl.col("ratio") * pl.col("expected"),
            log2_ratio=pl.col("ratio").log(2),
            normal_low=-0.2,
            normal_high=0.15,
        )
    )
    depth = targets.select(
        *("chrom", "start", "end", "log2_ratio"),
        depth=2 * DEPTH_PER_COPY * 2 ** pl.col("log2_ratio"),
        corrected_depth=2 * DEPTH_PER_COPY * 2 ** pl.col("log2_ratio"),
        fractional_copy_number=(2 ** pl.col("log2_ratio") - 0.2) / 0.4,
    )
    return replace(run, depth=depth, targets=targets, annotation=None, alleles=None)


@cache
def labelled_cells():
    """Two samples with metadata and a gene. The first copy is of haplotype A, and the rest are of B."""
    run, copies = cell_run(), pl.col("copy_number")
    rows = np.arange(len(run.cells))
    metadata = run.cells.select("cell").with_columns(
        pl.Series("sample", np.where(rows % 3, "relapse", "<i>primary")),
        pl.Series("plate", np.where(rows % 2, "$P2$", "P1")),
        pl.Series("size", 10 + rows / 2),
    )
    a = copies.clip(upper_bound=1)
    alleles = {
        "a_copy_number": a,
        "b_copy_number": copies - a,
        "major_copy_number": pl.max_horizontal(a, copies - a),
        "minor_copy_number": pl.min_horizontal(a, copies - a),
    }
    genes = pl.DataFrame({"chrom": "chr2", "start": 9 * MB, "end": 9 * MB + 50_000, "gene": "ONCO1"})
    tables = {name: getattr(run, name).with_columns(**alleles) for name in ("segments", "clones")}
    return replace(run, annotation=genes, **tables).with_metadata(metadata)


@cache
def cohort():
    """Four tumours, of which only those of the first site have gained 1q."""
    run = human_tumour()
    is_gain = (pl.col("chrom") == "chr1") & (pl.col("copy_number") == 3)
    flat = {
        name: pl.when(is_gain).then(2).otherwise(name) for name in ("copy_number", "fractional_copy_number")
    }
    other = replace(run, segments=run.segments.with_columns(**flat))
    names = ["a", "<b>b", "c", "d"]
    metadata = pl.DataFrame({"sample": names, "site": ["lung", "skin", "lung", "lung"]})
    runs = [named(other if name == "<b>b" else run, name) for name in names]
    return make_cohort(runs, metadata=metadata)
