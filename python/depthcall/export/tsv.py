"""Plain tables, as R's ``read.delim``, pandas and spreadsheets read them."""

import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from depthcall.errors import UsageError
from depthcall.export.formats import TABLES
from depthcall.export.text import inert, write_table
from depthcall.genes.calls import weighted_mean
from depthcall.lineage.differences import clone_differences
from depthcall.lineage.samples import clone_shares
from depthcall.lineage.tree import clone_tree
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

_SUFFIXES = (".tsv", ".txt", ".tab", ".gz", ".bgz")


def write(run: CellRun | BulkRun, path: Path, *, table: str | None = None, by: str | None = None) -> None:
    """Write one of `TABLES`: by default the segments, or the clones' if `by` asks for them."""
    if table is not None and by is not None:
        raise UsageError("--table and --by both choose a table.", "give one of them.")
    write_plain(path, _table(run, table or ("clones" if by == "clones" else "segments")))


def write_folder(run: CellRun | BulkRun, folder: Path) -> None:
    """Write every table of the run."""
    for name in TABLES[run.kind]:
        write(run, folder / f"{name}.tsv", table=name)


def names_folder(path: Path) -> bool:
    """Return whether an output's name is that of no table."""
    return path.suffix.lower() not in _SUFFIXES


def own_files(folder: Path) -> Sequence[str] | None:
    """Return the files of an earlier export, or None if the folder is none."""
    exports = ([f"{name}.tsv" for name in names] for names in TABLES.values())
    return next((files for files in exports if all((folder / file).is_file() for file in files)), None)


def write_plain(path: Path, table: pl.DataFrame) -> None:
    """Write any frame as a plain table, gzipped if the name asks."""
    write_table(path, [_plain(table)])


def print_table(table: pl.DataFrame) -> None:
    """Write a frame to standard output, with no character that could steer a terminal."""
    text = inert(pl.col(pl.String)).str.replace_all(r"\p{Cc}", "?")
    for number, part in enumerate(_plain(table).iter_slices() if len(table) else [_plain(table)]):
        rows = part.with_columns(text).write_csv(separator="\t", null_value="NA", include_header=number == 0)
        sys.stdout.write(rows)


def _plain(table: pl.DataFrame) -> pl.DataFrame:
    """Spell lists and truth values. Columns go by number, since Polars takes some names for patterns."""
    numbered = table.clone()
    numbered.columns = [str(number) for number in range(table.width)]
    numbered = numbered.with_columns(
        pl.col(pl.Boolean).cast(pl.String).str.to_uppercase(),
        pl.selectors.list().cast(pl.List(pl.String)).list.join(","),
    )
    numbered.columns = pl.select(inert(pl.lit(pl.Series(table.columns)))).to_series().to_list()
    return numbered


def _table(run: CellRun | BulkRun, name: str) -> pl.DataFrame:
    if name not in TABLES[run.kind]:
        raise UsageError(
            f'a {run.kind} run has no table "{name}".', f"choose from {', '.join(TABLES[run.kind])}."
        )
    if isinstance(run, BulkRun):
        named = pl.lit(run.info["sample"], pl.String).alias("sample")
        rows = _quality(run) if name == "quality" else run.events if name == "events" else _segments(run)
        return rows.select(named, pl.all())
    match name:
        case "quality":
            return run.cells
        case "segments" | "clones":
            return _segments(run, "cells" if name == "segments" else name)
        case "tree":
            return clone_tree(run)
        case "differences":
            return clone_differences(run)
        case _:
            return clone_shares(run)


def _segments(run: CellRun | BulkRun, by: str | None = None) -> pl.DataFrame:
    return run.relative_segments(by).drop("ploidy", "neutral_copy_number")


def _quality(run: BulkRun) -> pl.DataFrame:
    fitted = {name: value for name, value in run.info["fitted"].items() if not isinstance(value, list | dict)}
    share = run.segments.select(share_called=weighted_mean(pl.col("copy_number").is_not_null()))
    return pl.DataFrame([fitted]).hstack(share).with_columns(events=len(run.events))
