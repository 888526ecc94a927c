"""Small runs of a simulated tumour. Each is called once, so tests must not change it."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from depthcall import call_bulk, call_cells
from depthcall.demo import sequencing
from depthcall.demo.tumour import grow_tumour

CONTIG_LENGTHS = [40_000_000, 30_000_000, 25_000_000, 20_030_000]
BIN_SIZE = 100_000
ODD_NAMES = ["<b>x", "=1+1", "a b(c)", 'it\'s;a,"b":_', "</script>é", "^a$"]
EMPTY_CELL = "empty"


@cache
def tumour():
    return grow_tumour(CONTIG_LENGTHS, np.random.default_rng(1))


@cache
def cell_counts():
    """Forty cells, the first of which have `ODD_NAMES`, and `EMPTY_CELL`."""
    rng = np.random.default_rng(2)
    counts, truth = sequencing.sequence_cells(tumour(), rng, cells=40, reads_per_bin=60, bin_size=BIN_SIZE)
    names = dict(zip(truth["cell"].unique(maintain_order=True), ODD_NAMES, strict=False))
    return counts.rename(names).with_columns(pl.lit(0, pl.UInt16).alias(EMPTY_CELL))


@cache
def cell_run():
    return call_cells(cell_counts())


@cache
def one_cell_run():
    return call_cells(cell_counts().select("chrom", "start", "end", "gc", "mappability", "cell10"))


@cache
def bulk_run():
    reads = sequencing.sequence_bulk(tumour(), np.random.default_rng(3), depth=30, read_length=30_000)
    return call_bulk(sequencing.pile_up(reads), purity=tumour().purity)


def named(run, sample):
    return replace(run, info=run.info | {"sample": sample})


def with_haplotypes(run, *, unphased):
    """Give a third of the copies to haplotype B, but for one contig."""
    copies = pl.when(pl.col("chrom") != unphased).then("copy_number")
    a, b = copies - copies // 3, copies // 3
    columns = {"a_copy_number": a, "b_copy_number": b, "major_copy_number": a, "minor_copy_number": b}
    return replace(
        run, segments=run.segments.with_columns(**columns), clones=run.clones.with_columns(**columns)
    )
