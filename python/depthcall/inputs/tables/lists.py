"""Lists of cells: their barcodes, and the ploidy expected of each."""

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.tables.table import Aliases, Table
from depthcall.inputs.tables.text import TableSource, read_table

# R calls a lone column x or V1.
_BARCODE_COLUMNS: Aliases = {
    "barcode": ("barcodes", "cell_barcode", "cb", "cell", "cells", "cell_id", "x", "v1")
}
_PLOIDY_COLUMNS: Aliases = {
    "cell": ("barcode", "cell_barcode", "cell_id", "cell_name"),
    "ploidy": ("mean_ploidy",),
}


def read_barcodes(source: TableSource) -> list[str]:
    """Return the distinct barcodes of a list, or of a table such as a 10x metrics CSV, in their order."""
    table = read_table(source, _BARCODE_COLUMNS, required=["barcode"], headerless=True)
    barcodes = _cell_names(table, "barcode").unique(maintain_order=True).to_list()
    if not barcodes:
        raise InputError(f"{table.source} lists no barcodes.", "write one barcode on each line.")
    return barcodes


def read_ploidies(source: TableSource) -> pl.DataFrame:
    """Return ``cell ploidy`` for the cells whose ploidy is given."""
    table = read_table(source, _PLOIDY_COLUMNS, required=list(_PLOIDY_COLUMNS), headerless=True)
    ploidies = pl.DataFrame([_cell_names(table, "cell"), table.numbers("ploidy", optional=True)])
    table.require(ploidies["ploidy"] > 0, "ploidy", "is not above 0", "give the cell's mean copy number.")
    is_consistent = ploidies["cell"].is_first_distinct() | ~ploidies.to_struct().is_first_distinct()
    table.require(is_consistent, "cell", "has a second, different ploidy", "keep one row for each cell.")
    ploidies = ploidies.drop_nulls().unique(maintain_order=True)
    if ploidies.is_empty():
        raise InputError(f"{table.source} gives no ploidy.", "write a cell and its ploidy on each line.")
    return ploidies


def _cell_names(table: Table, column: str) -> pl.Series:
    names = table.text(column)
    is_total = names.str.contains(r"(?i)^(grand )?totals?:?$")
    table.require(~is_total, column, "is not a cell", "remove the row.")
    return names
