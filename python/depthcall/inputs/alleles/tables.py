"""Allele counts from tables: depthcall's two forms, and those of other tools turned into them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.contigs import match_names
from depthcall.genome.sequence import Genome
from depthcall.inputs.tables.layouts import Holds
from depthcall.inputs.tables.table import Table
from depthcall.inputs.tables.text import TableSource, open_table

_ALLELES = Holds.SITES | Holds.SITE_BASES | Holds.HAPLOTYPES | Holds.HAPLOTYPE_BLOCKS
_BASES = "ACGT"
_BIN = ["chrom", "start", "end"]


def table_batches(source: TableSource, genome: Genome | None) -> Iterator[Table]:
    """Yield the rows by site or by bin, in batches whose values are not yet checked."""
    table = open_table(source, _ALLELES, expected=("chrom", "pos", "ref_count", "alt_count"))
    layout, names = table.head.layout, table.head.names
    if "File3R" in names:
        raise InputError(
            f"{table.source} is a pileup of more than two files.",
            "keep the normal as File1 and one tumour as File2.",
        )
    if layout.holds == Holds.SITE_BASES:
        # A cell has too few reads to show a site's two alleles, so all cells are needed at once.
        yield from (
            _two_alleles(batch, genome) for batch in ([table.read()] if "cell" in names else table.batches())
        )
    elif layout.holds == Holds.HAPLOTYPE_BLOCKS:
        yield _blocks_as_sites(table.read())
    elif layout.holds == Holds.HAPLOTYPES and layout.origin:
        yield _summed_blocks(table.read())
    else:
        yield from table.batches()


def _two_alleles(rows: Table, genome: Genome | None) -> Table:
    """Take each site's two commonest bases. With no genome, the earlier letter stands for the REF."""
    sites = pl.DataFrame([rows.text("chrom"), rows.integers("pos")])
    counts = pl.DataFrame([rows.integers(f"count_{base.lower()}") for base in _BASES])
    pooled = (
        sites.hstack(counts).select(pl.col(counts.columns).sum().over("chrom", "pos"))
        if "cell" in rows.frame
        else counts
    )
    ranks, site = pooled.to_numpy().astype(np.float64), np.arange(len(sites))
    is_ref = np.zeros(ranks.shape, np.bool_)
    if genome is not None:
        names = match_names(sites["chrom"].unique(), genome.contigs["chrom"])
        bases = genome.bases_at(sites["chrom"].replace(names), sites["pos"].to_numpy() - 1)
        is_ref = np.array(bases, "U1")[:, np.newaxis] == np.array(list(_BASES))
    pair = np.argsort(-np.where(is_ref, np.inf, ranks), axis=1, kind="stable")[:, :2]
    ref, alt = np.where(is_ref.any(axis=1, keepdims=True), pair, np.sort(pair, axis=1)).T
    reads = counts.to_numpy()
    frame = sites.with_columns(ref_count=reads[site, ref], alt_count=reads[site, alt])
    return replace(rows, frame=frame.with_columns(rows.frame.select("^cell$")))


def _edges(rows: Table) -> pl.DataFrame:
    """Return ``cell chrom start end``, 0-based, of signals' bins, which count from 1."""
    start = rows.integers("start")
    return pl.DataFrame(
        [rows.text("cell"), rows.text("chrom"), start - int((start > 0).all()), rows.integers("end")]
    )


def _summed_blocks(rows: Table) -> Table:
    """Phased blocks of one bin add up."""
    frame = _edges(rows).with_columns(rows.integers("a_count"), rows.integers("b_count"))
    return Table(rows.source, frame.group_by("cell", *_BIN, maintain_order=True).sum())


def _blocks_as_sites(rows: Table) -> Table:
    """The blocks of a bin are not phased with one another, so they become sites spread over it."""
    frame = _edges(rows).with_columns(block=rows.text("hap_label"))
    if "allele_id" in rows.frame:
        allele, reads = rows.integers("allele_id"), rows.integers("readcount")
        rows.require(allele <= 1, "allele_id", "is not 0 or 1", "give signals' table of haplotypes.")
        frame = frame.with_columns(ref_count=reads * (1 - allele), alt_count=reads * allele)
    else:
        frame = frame.with_columns(ref_count=rows.integers("allele0"), alt_count=rows.integers("allele1"))
    frame = frame.group_by("cell", *_BIN, "block", maintain_order=True).sum()
    # Labels are numbered along the chromosome.
    blocks = frame.select(*_BIN, "block").unique().sort(pl.col("block").str.len_bytes(), "block")
    share = ((pl.int_range(pl.len()) + 0.5) / pl.len()).over(_BIN)
    pos = pl.col("start") + 1 + (share * (pl.col("end") - pl.col("start"))).cast(pl.Int64)
    sites = frame.join(blocks.with_columns(pos=pos), [*_BIN, "block"], maintain_order="left")
    return Table(rows.source, sites.select("cell", "chrom", "pos", "ref_count", "alt_count"))
