"""Counts from tables: wide, with a column for each cell, or long as HMMcopy writes them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.counts.checks import SortedBins, bin_columns, checked_counts, sorted_bins, unusable_rows
from depthcall.inputs.counts.long import long_counts
from depthcall.inputs.counts.matrix import Counts, Fetch, check_size, make_counts
from depthcall.inputs.counts.parquet import ParquetFile
from depthcall.inputs.counts.spool import Spool, Values
from depthcall.inputs.counts.transformed import refuse_base_depth, refuse_grouped_thousands
from depthcall.inputs.naming import sample_name
from depthcall.inputs.tables.layouts import Holds, layouts_of
from depthcall.inputs.tables.sam_header import header_contigs, header_sample
from depthcall.inputs.tables.samples import edge_columns, named_samples, sample_columns
from depthcall.inputs.tables.table import Table, joined
from depthcall.inputs.tables.text import FrameTable, OpenTable, TextTable
from depthcall.staging import PathLike, guards_inputs

COUNTS = Holds.COUNTS | Holds.LONG_COUNTS | Holds.VALUES
"""What a table may hold to be read as counts."""

# Among bins sized for even reads, the narrowest of this share are taken as wholly mappable.
_MAPPABLE_SHARE = 0.1


def table_counts(table: OpenTable) -> Counts:
    """Return the counts in a table. The cells of a frame or a Parquet file are read when they are needed."""
    if "log2" in table.head.names and "gene" in table.head.names:
        raise InputError(
            f"{table.source} has CNVkit's mean depth, not counts.", "give it to `depthcall bulk`."
        )
    if table.head.layout.holds == Holds.LONG_COUNTS:
        return long_counts(table.batches(["reads"]))
    if isinstance(table, TextTable):
        return _text_counts(table)
    return _frame_counts(table) if table.path is None else _parquet_counts(table, table.path)


@guards_inputs()
def stored_counts(path: PathLike, cells: Collection[str]) -> Counts:
    """Return the counts of a run, which says what its `cells` are."""
    table = FrameTable(path, layouts_of(Holds.COUNTS | Holds.VALUES), ("chrom", "start", "end"))
    return _parquet_counts(table, path, set(cells))


def with_sam_header(counts: Counts, header: str, source: str) -> Counts:
    """Return the counts with the contigs' lengths that a SAM header gives."""
    if (contigs := header_contigs(header)) is None:
        return counts
    own = counts.contigs.select("chrom", length=pl.lit(None, pl.Int64), reach="length")
    match_contigs(own, contigs, source=source, other_source="its header")
    return replace(counts, contigs=counts.contigs.update(contigs, on="chrom"))


def _frame_counts(frame: FrameTable) -> Counts:
    table = frame.read()
    columns = sample_columns(table, named_samples(frame.head))
    bins, is_unusable = _bins(table, frame), unusable_rows(table)

    def fetch(batch: Sequence[int]) -> Iterator[Values]:
        return (bins.arrange(_cell_counts(table, columns[cell], is_unusable)) for cell in batch)

    return _named(frame, bins, columns, fetch)


def _parquet_counts(frame: FrameTable, path: PathLike, cells: set[str] | None = None) -> Counts:
    file, names = ParquetFile(path), named_samples(frame.head)
    headings = dict(zip(frame.head.names, file.schema, strict=True))

    def read(columns: Sequence[str]) -> pl.DataFrame:
        found = file.read([headings[name] for name in columns])
        found.columns = list(columns)
        return found

    contigs, tallies = file.contigs_and_tallies()
    kinds = {name: file.schema[heading] for name, heading in headings.items()}
    is_known = cells is not None or file.is_ours
    looked_at = {*frame.head.layout.aliases, *([] if is_known else edge_columns(names))}
    table = Table(
        file.name, read([name for name, kind in kinds.items() if name in looked_at or not kind.is_numeric()])
    )
    table = table.with_regions_split() if frame.head.layout.required == ["region"] else table
    if cells is not None:
        columns = [name for name, heading in headings.items() if heading in cells]
    else:
        columns = (
            [name for name in names if kinds[name].is_numeric()]
            if is_known
            else sample_columns(table, names, read)
        )
    bins, is_unusable = _bins(table, frame), unusable_rows(table)

    def fetch(batch: Sequence[int]) -> Iterator[Values]:
        values = Table(file.name, read([columns[cell] for cell in sorted(set(batch))]))
        return (bins.arrange(_cell_counts(values, columns[cell], is_unusable)) for cell in batch)

    stored = [headings[name] for name in columns]
    counts = (
        make_counts(bins.frame, stored, fetch, source=file.name)
        if is_known
        else _named(frame, bins, columns, fetch)
    )
    # Another program may have changed the table and kept its metadata.
    if contigs is not None and counts.contigs["chrom"].is_in(contigs["chrom"].implode()).all():
        counts = replace(counts, contigs=contigs)
    if tallies is not None and tallies["cell"].to_list() == counts.cells:
        counts = replace(counts, tallies=tallies)
    return counts.stored_in(file) if counts.cells == stored else counts


def _text_counts(text: TextTable) -> Counts:
    names = named_samples(text.head)
    batches = text.batches(set(names))
    first = next(batches)
    columns = sample_columns(first, names)
    if text.head.headings is None and len(columns) == 1:
        refuse_base_depth(first, columns[0])
    check_size(first.source, len(columns), len(first.frame))
    spool, bin_batches = Spool(), []
    for batch in chain([first], batches):
        is_unusable = unusable_rows(batch)
        block = np.stack([_cell_counts(batch, column, is_unusable) for column in columns])
        refuse_grouped_thousands(block, text.source)
        spool.append(0, block)
        bin_batches.append(bin_columns(batch))
        check_size(first.source, len(columns), sum(len(part.frame) for part in bin_batches))
    bins = _bins(joined(bin_batches), text)
    return with_sam_header(_named(text, bins, columns, bins.arranging(spool)), text.above, text.source)


def _bins(rows: Table, table: OpenTable) -> SortedBins:
    layout = table.head.layout
    bins = sorted_bins(rows, one_based=layout.origin == 1)
    if layout.has_even_reads:
        width = pl.col("end") - pl.col("start")
        mappable = (width.quantile(_MAPPABLE_SHARE) / width).clip(0, 1)
        return replace(bins, frame=bins.frame.with_columns(mappability=mappable))
    return bins


def _named(table: OpenTable, bins: SortedBins, columns: list[str], fetch: Fetch) -> Counts:
    """Name the cells by their headings, or by number. A lone column of reads takes the name of its sample."""
    head, sample = table.head, header_sample(table.above)
    if columns == ["reads"] or (head.headings is None and len(columns) == 1):
        cells = [sample_name(None, sample, table.source)]
    elif head.headings is None:
        cells = [str(number + 1) for number in range(len(columns))]
    else:
        headings = dict(zip(head.names, head.headings, strict=True))
        cells = [headings[column] for column in columns]
    return replace(make_counts(bins.frame, cells, fetch, source=table.source), sample=sample)


def _cell_counts(table: Table, cell: str, is_unusable: NDArray[np.bool_]) -> Values:
    column = table.frame.get_column(cell)
    is_native = column.dtype.is_float() or (
        column.dtype.is_integer() and column.dtype not in (pl.Int128, pl.UInt128)
    )
    values = (column if is_native else table.numbers(cell, optional=True)).to_numpy()
    return checked_counts(values, cell, is_unusable, table.place)
