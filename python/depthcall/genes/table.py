"""The copy number of each gene, in a sample, in each cell or in each clone."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.overlaps import Axis, Ints, Overlaps

# Rows of a table of genes. They take about 120 bytes each in memory.
MAX_ROWS = 50_000_000

# Rows worked on at a time, which bounds the memory beside the result.
_BATCH_ROWS = 1 << 19


def gene_table(segments: pl.DataFrame, genes: pl.DataFrame, owners: pl.Series | None = None) -> pl.DataFrame:
    """Return a row for each gene and owner, in that order.

    `segments` have a ``call``, and the column that `owners` is named for. Without `owners` they are of one
    sample. The column ``position`` is a base of the gene in the segment that gave its call.
    """
    count = 1 if owners is None else len(owners)
    if len(genes) * count > MAX_ROWS:
        raise UsageError(
            f"{len(genes):,} genes in {count:,} cells or clones are over the limit of {MAX_ROWS:,} rows.",
            "name the genes with --only, or give --by clones.",
        )
    called = segments.drop_nulls("copy_number")
    axis = Axis(genes, called)
    starts, ends = axis.place(called)
    if owners is not None:
        # Each owner has a genome of its own on the axis.
        rows = called[owners.name].replace_strict(owners, range(count), return_dtype=pl.Int64).to_numpy()
        starts, ends = starts + rows * axis.length, ends + rows * axis.length
    return pl.concat(_batches(called, (starts, ends), genes, axis, owners))


def deciding_overlaps(overlaps: Overlaps, copies: Ints) -> tuple[Ints, Ints]:
    """Return, for each gene that has any, the overlap with most of its bases and that which gives its call.

    A gene that has lost every copy of any part is deleted.
    """
    bases = overlaps.bases
    is_deleted = copies[overlaps.segment] == 0
    main = overlaps.best(bases)
    return main, overlaps.best(bases + is_deleted * bases.max()) if is_deleted.any() else main


def with_cell_shares(table: pl.DataFrame, cell_segments: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Add to the clones' `table` their ``cells``, and the ``share_of_cells`` that have the clone's call."""
    members = cells.select("cell", "clone").drop_nulls()
    segments = cell_segments.drop_nulls("call").join(members, on="cell")
    points = table.with_row_index("row").drop_nulls("call").with_columns(start="position", end="position")
    axis, agreeing = Axis(points, segments), np.zeros(len(table))
    groups = segments.partition_by("clone", "call", as_dict=True)
    for key, rows in points.partition_by("clone", "call", as_dict=True).items():
        if key in groups:
            # The segments over a point are those that have started, less those that have ended.
            started, ended = (
                np.searchsorted(np.sort(edges), axis.place(rows)[0], "right")
                for edges in axis.place(groups[key])
            )
            agreeing[rows["row"].to_numpy()] = started - ended
    sized = table.join(members["clone"].value_counts(name="cells"), "clone", "left", maintain_order="left")
    share = (pl.Series(agreeing) / pl.col("cells")).round(4)
    return sized.with_columns(share_of_cells=pl.when(pl.col("call").is_not_null()).then(share))


def _batches(
    called: pl.DataFrame, placed: tuple[Ints, Ints], genes: pl.DataFrame, axis: Axis, owners: pl.Series | None
) -> Iterator[pl.DataFrame]:
    count = 1 if owners is None else len(owners)
    shifts, size = np.arange(count) * axis.length, max(1, _BATCH_ROWS // max(1, count))
    copies = called["copy_number"].cast(pl.Int64).to_numpy()
    levels = called["fractional_copy_number"].cast(pl.Float64).to_numpy()
    for first in range(0, max(1, len(genes)), size):
        batch = genes.slice(first, size)
        starts, ends = (np.add.outer(edges, shifts).ravel() for edges in axis.place(batch))
        overlaps = Overlaps.of((starts, ends), placed)
        firsts, own = overlaps.firsts, copies[overlaps.segment]
        hit = overlaps.region[firsts]
        main, deciding = deciding_overlaps(overlaps, copies)
        found = pl.DataFrame(
            {
                "copy_number": own[main],
                "min_copy_number": np.minimum.reduceat(own, firsts),
                "max_copy_number": np.maximum.reduceat(own, firsts),
                "fractional_copy_number": pl.Series(
                    overlaps.mean(levels, len(starts))[hit].round(3)
                ).fill_nan(None),
                "minor_copy_number": called["minor_copy_number"].gather(overlaps.segment[main]),
                **called["call", "event_confidence", "filter"][overlaps.segment[deciding]].to_dict(),
                "is_cut": _is_cut(called, overlaps),
                "position": (overlaps.start[deciding] + overlaps.end[deciding]) // 2 - starts[hit],
            }
        ).with_columns(pl.col("copy_number", "min_copy_number", "max_copy_number").cast(pl.Int32))
        rank = np.full(len(starts), -1)
        rank[hit] = np.arange(len(hit))
        rows = batch.select("gene", "chrom", "start", "end")[np.repeat(np.arange(len(batch)), count)]
        if owners is not None:
            rows = rows.with_columns(owners.gather(np.tile(np.arange(count), len(batch))))
        found = found.select(pl.all().gather(pl.Series(rank).replace(-1, None)))
        yield rows.hstack(found).with_columns(pl.col("position") + pl.col("start"))


def _is_cut(called: pl.DataFrame, overlaps: Overlaps) -> pl.Series:
    """Segments of one state on both sides of a no-call are no breakpoint."""
    state = pl.col("copy_number").cast(pl.Int64) * 2**31 + pl.col("minor_copy_number").fill_null(-1)
    states, firsts = called.select(state).to_series().to_numpy()[overlaps.segment], overlaps.firsts
    return pl.Series(np.minimum.reduceat(states, firsts) < np.maximum.reduceat(states, firsts))
