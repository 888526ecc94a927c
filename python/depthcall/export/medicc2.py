"""MEDICC2's input: total copy numbers on segments that every sample shares."""

from pathlib import Path

import numpy as np
import polars as pl

from depthcall.cells.profiles import NO_CALL, copy_number_matrix
from depthcall.errors import InputError
from depthcall.export.bins import ROW_COST, batches
from depthcall.export.owners import owned_segments
from depthcall.export.text import in_genome_order, write_table
from depthcall.genome.sex import sex_chromosomes
from depthcall.runs.cells import CellRun

_ROOT = "diploid"


def write(run: CellRun, path: Path, *, by: str = "clones") -> None:
    """Write the clones, or the cells that are not noisy."""
    segments = owned_segments(run, by).filter(pl.col("chrom").is_in(_chromosomes(run.contigs)))
    if by == "cells":
        segments = segments.join(run.cells.filter("is_noisy"), left_on="owner", right_on="cell", how="anti")
    owners = sorted(segments["owner"].unique())
    if len(owners) < 2:
        raise InputError(
            f"MEDICC2 needs two samples or more, and the run's usable {by} number {len(owners)}.",
            "export its cells, with --by cells." if by == "clones" else "call more cells.",
        )
    if _ROOT in owners:
        raise InputError(f'a cell is named "{_ROOT}", as MEDICC2 names its root.', "rename that cell.")

    pieces = _pieces(segments, run.contigs)
    is_called = np.ones(len(pieces), bool)
    for batch in batches(owners, width=len(pieces), description="Matching segments"):
        is_called &= (copy_number_matrix(segments, pieces, batch, by="owner") != NO_CALL).all(axis=0)
    pieces = pieces.filter(is_called)
    parts = (
        pl.concat([pieces] * len(batch)).select(
            pl.Series("sample_id", batch).gather(np.repeat(np.arange(len(batch)), len(pieces))),
            pl.all(),
            cn=copy_number_matrix(segments, pieces, batch, by="owner").ravel(),
        )
        for batch in batches(owners, width=ROW_COST * len(pieces), description="Writing samples")
    )
    write_table(path, parts)


def _chromosomes(contigs: pl.DataFrame) -> list[str]:
    """MEDICC2 wants numbered chromosomes and X. A genome with other names keeps all but Y."""
    x, y = sex_chromosomes(contigs)
    names = contigs.filter("is_baseline", pl.col("chrom").ne_missing(y))["chrom"]
    is_numbered = names.str.contains(r"^(?i:chr)?\d+$")
    return (names.filter(is_numbered | names.eq_missing(x)) if is_numbered.any() else names).to_list()


def _pieces(segments: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` between the edges of all samples."""
    edges = pl.concat([segments.select("chrom", start=edge, end=edge) for edge in ("start", "end")]).unique()
    following = pl.col("start").shift(-1).over("chrom")
    return in_genome_order(edges, contigs).select("chrom", "start", end=following).drop_nulls()
