"""Runs of unusual shapes, which a picture has to cope with. Each is called once."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from depthcall import call_bulk, call_cells
from support.runs import cell_counts, cell_run, one_cell_run


def _depth(chrom, start, copies, seed):
    """Rows of 100 bases, at 30 reads for each of their `copies`."""
    starts = start + 100 * np.arange(len(copies))
    depth = np.random.default_rng(seed).poisson(30 * np.asarray(copies))
    return pl.DataFrame({"chrom": chrom, "start": starts, "end": starts + 100, "depth": depth})


@cache
def flat_phage():
    return call_bulk(_depth("phage", 0, np.ones(480), 1), ploidy=1)


@cache
def two_windows():
    loss = _depth("chr4", 115_000_000, np.repeat([2, 1, 2], [200, 60, 200]), 2)
    return call_bulk(pl.concat([loss, _depth("$x$</script>", 9_000_000, np.full(500, 2), 3)]))


@cache
def many_contigs():
    """The phage's tables, repeated as a draft assembly."""
    run, names = flat_phage(), pl.select(chrom=pl.format("tig{}", pl.int_range(20_000)))
    tables = {"contigs": run.contigs, "segments": run.segments, "depth": run.depth.gather([0, -1])}
    return replace(
        run, **{name: names.join(table.drop("chrom"), how="cross") for name, table in tables.items()}
    )


@cache
def published_cells():
    return call_cells(cell_counts()[:, :9], as_published=True)


@cache
def no_clones():
    run = cell_run()
    cells = run.cells.with_columns(clone=pl.lit(None, pl.Int32), is_noisy=True, noisy_reason=pl.lit("uneven"))
    return replace(run, cells=cells, clones=run.clones.clear())


ODD_RUNS = [flat_phage, two_windows, many_contigs, one_cell_run, published_cells, no_clones]
