"""MEDICC2's input: copy numbers, total and by haplotype, on segments that every sample shares."""

import logging
import re
from pathlib import Path

import numpy as np
import polars as pl

from depthcall.cells.profiles import NO_CALL
from depthcall.errors import InputError
from depthcall.export.bins import ROW_COST, batches, column_matrix
from depthcall.export.owners import has_values, owned_segments
from depthcall.export.text import in_genome_order, write_table
from depthcall.genome.sex import sex_chromosomes
from depthcall.runs.cells import CellRun

_logger = logging.getLogger(__name__)

_ROOT = "diploid"
_HAPLOTYPES = {"cn_a": "a_copy_number", "cn_b": "b_copy_number"}
# All that MEDICC2 keeps of a chromosome's name, so that 1A and 1B, or 2L and 2R, would become one.
_KEPT_OF_NAME = re.compile(r"(?i)(?:chr|chrom)?_?0*(\d+|X|Y)")
# The share of the called bases below which the user is told how many are left.
_WARNED_SHARE = 0.9


def write(run: CellRun, path: Path, *, by: str = "clones") -> None:
    """Write the tumour's clones, or its cells that are not noisy."""
    _, y = sex_chromosomes(run.contigs)
    chromosomes = run.contigs.filter("is_baseline", pl.col("chrom").ne_missing(y))
    segments = _tumour_segments(run, by).join(chromosomes, "chrom", how="semi")
    owners = sorted(segments["owner"].unique())
    if len(owners) < 2:
        raise InputError(
            f"MEDICC2 needs two samples or more, and the run's usable tumour {by} number {len(owners)}.",
            "export its cells, with --by cells." if by == "clones" else "call more cells.",
        )
    if _ROOT in owners:
        raise InputError(f'a cell is named "{_ROOT}", as MEDICC2 names its root.', "rename that cell.")

    columns = {"cn": "copy_number"} | (_HAPLOTYPES if has_values(segments, "a_copy_number") else {})
    # Where there is no copy, neither haplotype needs reads to show it.
    absent = pl.when(pl.col("copy_number") == 0).then(0)
    segments = segments.with_columns(pl.col(_HAPLOTYPES.values()).fill_null(absent))
    pieces = _shared(_pieces(segments, run.contigs), segments, owners, list(columns.values())[-1])
    places = _under_distinct_names(pieces, chromosomes)
    parts = (
        pl.concat([places] * len(batch)).select(
            pl.Series("sample_id", batch).gather(np.repeat(np.arange(len(batch)), len(pieces))),
            *("chrom", "start", "end"),
            *(
                pl.Series(name, column_matrix(segments, column, pieces, batch, by="owner").ravel())
                for name, column in columns.items()
            ),
            pl.exclude("chrom", "start", "end"),
        )
        for batch in batches(owners, width=ROW_COST * len(pieces), description="Writing samples")
    )
    write_table(path, parts)


def _tumour_segments(run: CellRun, by: str) -> pl.DataFrame:
    """MEDICC2 adds a normal root itself, and would hang normal cells below it as a branch of the tumour."""
    segments, is_normal = owned_segments(run, by), pl.col("is_normal").fill_null(False)
    if by == "cells":
        left_out = run.cells.filter(pl.col("is_noisy") | is_normal)
        return segments.join(left_out, left_on="owner", right_on="cell", how="anti")
    return segments.join(run.cells.filter(is_normal.mean().over("clone") > 0.5), "clone", how="anti")


def _shared(pieces: pl.DataFrame, segments: pl.DataFrame, owners: list[str], column: str) -> pl.DataFrame:
    """Return the `pieces` in which every owner has a value in `column`, since MEDICC2 takes no gaps."""
    in_all, in_any = np.ones(len(pieces), bool), np.zeros(len(pieces), bool)
    for batch in batches(owners, width=len(pieces), description="Matching segments"):
        in_all &= (column_matrix(segments, column, pieces, batch, by="owner") != NO_CALL).all(axis=0)
        in_any |= (column_matrix(segments, "copy_number", pieces, batch, by="owner") != NO_CALL).any(axis=0)
    if not in_all.any():
        raise InputError("no stretch of the genome is called in every sample.", "export with --by clones.")
    lengths = (pieces["end"] - pieces["start"]).to_numpy()
    if (share := lengths[in_all].sum() / lengths[in_any].sum()) < _WARNED_SHARE:
        _logger.warning(
            "only %.0f%% of the called bases have values in every sample, and are kept.", 100 * share
        )
    return pieces.filter(in_all)


def _under_distinct_names(pieces: pl.DataFrame, chromosomes: pl.DataFrame) -> pl.DataFrame:
    """Number the chromosomes if MEDICC2 would merge any, and keep their own names in ``contig``."""
    names = chromosomes["chrom"].to_list()
    kept = {match[1].upper() if (match := _KEPT_OF_NAME.match(name)) else name for name in names}
    if len(kept) == len(names):
        return pieces
    x, _ = sex_chromosomes(chromosomes)
    autosomes = (name for name in names if name != x)
    numbered = {name: f"chr{number}" for number, name in enumerate(autosomes, 1)}
    _logger.info("the chromosomes are numbered anew for MEDICC2. The column contig has their own names.")
    return pieces.with_columns(pl.col("chrom").replace_strict(numbered, default="chrX"), contig="chrom")


def _pieces(segments: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end`` between the edges of all samples."""
    edges = pl.concat([segments.select("chrom", start=edge, end=edge) for edge in ("start", "end")]).unique()
    following = pl.col("start").shift(-1).over("chrom")
    return in_genome_order(edges, contigs).select("chrom", "start", end=following).drop_nulls()
