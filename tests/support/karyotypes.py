"""Human runs with stated copy numbers, for what is worked out from a run."""

from dataclasses import replace

import polars as pl

from depthcall.genome.assemblies import chromosome_lengths
from support.made_runs import bulk_run_of, segment
from support.runs import cell_run

MB = 1_000_000
GENES = pl.DataFrame(
    [
        ("chr8", 127_735_000, 127_743_000, "MYC"),
        ("chr9", 21_967_000, 21_996_000, "CDKN2A"),
        ("chr10", 87_863_000, 87_972_000, "PTEN"),
        ("chrX", 67_544_000, 67_731_000, "AR"),
        ("chrY", 2_786_000, 2_788_000, "SRY"),
    ],
    ["chrom", "start", "end", "gene"],
    orient="row",
)


def karyotype(*events, copies=2, sex="female", build="GRCh38"):
    """Segments that tile the build. An event is ``chrom start end copy_number``, and maybe other columns."""
    rows = []
    for chrom, length in chromosome_lengths(build).items():
        baseline = {"female": {"chrY": 0}, "male": {"chrX": 1, "chrY": 1}}[sex].get(chrom, 2)
        position = 0
        own = sorted((event for event in events if event[0] == chrom), key=lambda event: event[1])
        for _, start, end, copy_number, *columns in [*own, (chrom, length, length, 0)]:
            end = min(end, length)
            rows.append(segment(chrom, position, start, copies * baseline // 2, baseline=baseline))
            rows.append(segment(chrom, start, end, copy_number, baseline=baseline, **dict(*columns)))
            position = end
    blank = {"filter": "PASS", "minor_copy_number": None, "event_confidence": 0}
    return [blank | row for row in rows if row["start"] < row["end"]]


def tumour(name, *events, copies=2, sex="female", build="GRCh38"):
    run = bulk_run_of(*karyotype(*events, copies=copies, sex=sex, build=build), sample=name, sex=sex)
    types = {"minor_copy_number": pl.Int32}
    depth = run.contigs.select("chrom", start=0, end=MB, depth=30.0)
    fitted = run.info["fitted"] | {"ploidy": float(copies), "purity": 0.5, "baseline": 2}
    return replace(run, info=run.info | {"fitted": fitted}, segments=run.segments.cast(types), depth=depth)


def clonal_run(clones, members):
    """`clones` has each clone's events. A member is ``sample clone``, and maybe its own events."""

    def segments(events, **owner):
        rows = pl.DataFrame(karyotype(*events), schema_overrides={"minor_copy_number": pl.Int32})
        columns = "chrom start end copy_number fractional_copy_number minor_copy_number filter"
        return rows.select(*(pl.lit(value).alias(name) for name, value in owner.items()), *columns.split())

    cells = pl.DataFrame(
        [
            {"cell": f"c{row}", "sample": sample, "clone": clone, "is_normal": not clones[clone - 1]}
            for row, (sample, clone, *_) in enumerate(members)
        ],
        schema_overrides={"clone": pl.Int32},
    ).with_columns(ploidy=2.0, sex=pl.lit("female"), is_noisy=False)
    return replace(
        cell_run(),
        contigs=tumour("").contigs,
        cells=cells,
        segments=pl.concat(
            segments(own[0] if own else clones[clone - 1], cell=f"c{row}")
            for row, (_, clone, *own) in enumerate(members)
        ),
        clones=pl.concat(
            segments(events, clone=clone, cells=len(cells.filter(clone=clone)))
            for clone, events in enumerate(clones, 1)
        ),
    )
