"""What a cohort keeps of each run: one profile and a few facts for each of its samples."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from depthcall.errors import InputError
from depthcall.genes.calls import weighted_mean
from depthcall.lineage.samples import clone_shares
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.schema import with_nulls

FACTS = pl.Schema(
    {
        "sample": pl.String,
        "kind": pl.String,
        "purity": pl.Float64,
        "tumour_fraction": pl.Float64,
        "ploidy": pl.Float64,
        "is_doubled": pl.Boolean,
        "sex": pl.String,
        "flags": pl.String,
    }
)
_SEGMENTS = pl.Schema(
    {
        "chrom": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "copy_number": pl.Int32,
        "minor_copy_number": pl.Int32,
        "fractional_copy_number": pl.Float64,
        "baseline": pl.Int32,
        "targets": pl.Int64,
        "ploidy": pl.Float64,
        "neutral_copy_number": pl.Float64,
        "call": pl.String,
        "filter": pl.String,
    }
)


@dataclass(frozen=True, eq=False)
class Member:
    """One sample. `facts` has the keys of `FACTS`, and `bin_size` is the median of its run's bins."""

    facts: dict[str, Any]
    segments: pl.DataFrame
    bin_size: float


def members_of(run: CellRun | BulkRun, source: str) -> list[Member]:
    """Return a bulk run's one sample, or each sample of a run of cells as its largest tumour clone."""
    return [_bulk_member(run)] if isinstance(run, BulkRun) else _cell_members(run, source)


def _bulk_member(run: BulkRun) -> Member:
    fitted = run.info["fitted"]
    flags = {
        "no tumour": fitted["tumour_fraction"] == 0,
        "ambiguous scale": fitted["is_ambiguous"],
        "poor fit": fitted.get("is_poor_fit"),
    }
    facts = {name: fitted.get(name) for name in FACTS} | _named(run.info["sample"], run.kind, flags)
    bin_size = run.depth.select((pl.col("end") - pl.col("start")).median()).item()
    return Member(facts, _kept(run.relative_segments()), bin_size or 1)


def _cell_members(run: CellRun, source: str) -> list[Member]:
    if run.clones.is_empty():
        raise InputError(f"{source} has no clone to stand for its cells.", "leave that run out.")
    clones, members = run.relative_segments("clones"), []
    cells = run.cells.with_columns(pl.col("sample").fill_null(run.info["sample"]))
    for (sample,), shares in clone_shares(run).group_by("sample", maintain_order=True):
        found = shares.filter(pl.col("cells") > 0).with_columns(pl.col("is_normal").fill_null(False))
        main = found.sort("is_normal", -pl.col("cells"), "clone")["clone"].head(1)
        segments, own = clones.filter(pl.col("clone").is_in(main.implode())), cells.filter(sample=sample)
        purity = own.filter(~pl.col("is_noisy")).select(1 - pl.col("is_normal").mean()).item()
        flags = {
            "no tumour": purity == 0,
            "no clone": main.is_empty(),
            "mostly noisy cells": 2 * own["is_noisy"].sum() > len(own),
        }
        # The usual sign of doubling is two copies of one haplotype over most of the genome.
        doubled = weighted_mean(pl.col("copy_number") - pl.col("minor_copy_number") >= 2) > 0.5
        facts = {
            "purity": purity or None,
            "tumour_fraction": purity,
            "ploidy": segments["ploidy"].first(),
            "is_doubled": segments.select(doubled).item(),
            "sex": own["sex"].drop_nulls().mode().max(),
        }
        bin_size = run.info["fitted"]["bin_size"]
        members.append(Member(facts | _named(sample, run.kind, flags), _kept(segments), bin_size))
    return members


def _named(sample: str, kind: str, flags: dict[str, Any]) -> dict[str, Any]:
    raised = ";".join(flag for flag, is_raised in flags.items() if is_raised)
    return {"sample": sample, "kind": kind, "flags": raised or "none"}


def _kept(segments: pl.DataFrame) -> pl.DataFrame:
    return with_nulls(segments, {"targets": pl.Int64}).select(_SEGMENTS.names()).cast(_SEGMENTS)
