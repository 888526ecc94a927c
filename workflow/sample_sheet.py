"""Reads the workflow's sample sheet, splits each sample's files into jobs, and groups the normals."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.naming import file_cell_names
from depthcall.inputs.tables.table import Table
from depthcall.inputs.tables.text import read_table

KINDS = ("bulk", "normal", "barcoded", "cells")

_COLUMNS = {
    "sample": ("sample_id", "sample_name", "name"),
    "kind": ("type",),
    "path": ("file", "bam"),
    "targets": ("baits",),
    "snps": ("sites",),
    **dict.fromkeys(["barcodes", "normal", "ploidy", "purity", "sex"], ()),
}
_CALLED = ("bulk", "barcoded", "cells")
_ONLY_FOR = {
    "barcodes": ("barcoded",),
    "normal": ("bulk",),
    "purity": ("bulk",),
    "targets": ("bulk", "normal"),
    "ploidy": _CALLED,
    "snps": _CALLED,
}
_OF_THE_SAMPLE = ("kind", "normal", "ploidy", "purity", "sex", "targets", "snps")


@dataclass(frozen=True)
class Batch:
    """The files that one job counts, and their list of barcodes if there is one."""

    paths: list[str]
    barcodes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    """A sample's files, and the options of its caller.

    `normal`, `targets` and `snps` have one path or none. `batches` are by name, and only for single cells.
    """

    name: str
    kind: str
    paths: list[str]
    normal: list[str]
    targets: list[str]
    snps: list[str]
    sex: str | None
    options: list[str]
    batches: dict[str, Batch]

    @property
    def kit(self) -> str:
        """A name that the samples with the same targets share, and that other samples never change."""
        if not self.targets:
            return "genome"
        bed = Path(self.targets[0]).resolve()
        return f"{_safe(bed.stem)}-{zlib.crc32(bytes(bed)):08x}"


def read_samples(
    sheet: Path,
    *,
    files_per_job: int,
    targets: str | None = None,
    snps: str | None = None,
    other_columns: Collection[str] = (),
) -> dict[str, Sample]:
    """Return the samples by the names of their run folders. Paths in the sheet are relative to it.

    `targets` and `snps` are for the samples that take them and name none.
    """
    table = read_table(sheet, _COLUMNS, required=("sample", "kind", "path"))
    _check_columns(table, other_columns)
    if table.frame.is_empty():
        raise InputError(f"{sheet} has no samples.", "add a row for each file.")
    samples = {}
    for (folder,), rows in _checked_rows(table, sheet.absolute().parent).group_by(
        "folder", maintain_order=True
    ):
        given = rows.select(pl.col("sample", *_OF_THE_SAMPLE).drop_nulls().first()).row(0, named=True)
        for column, default in (("targets", targets), ("snps", snps)):
            if default and not given[column] and given["kind"] in _ONLY_FOR[column]:
                given[column] = str(Path(default).absolute())
        stated = [name for name in ("ploidy", "purity", "sex") if given[name] is not None]
        samples[str(folder)] = Sample(
            given["sample"],
            given["kind"],
            rows["path"].to_list(),
            *(_as_list(given[column]) for column in ("normal", "targets", "snps")),
            given["sex"],
            [f"--{name}={given[name]}" for name in stated],
            _batches(rows, files_per_job) if given["kind"] in ("barcoded", "cells") else {},
        )
    return samples


def group_normals(samples: Collection[Sample]) -> dict[str, list[Sample]]:
    """Return the normals of each kit. A kit with normals and no bulk sample is taken for a mistake."""
    panels = defaultdict(list)
    for sample in samples:
        if sample.kind == "normal":
            panels[sample.kit].append(sample)
    used = {sample.kit for sample in samples if sample.kind == "bulk"}
    for kit, (first, *_) in panels.items():
        if used and kit not in used:
            has = f"the targets {first.targets[0]}" if first.targets else "no targets"
            raise InputError(
                f'the normal "{first.name}" has {has}, and no bulk sample does, so its panel has no use.',
                "give the normals the same targets as their samples.",
            )
    return dict(panels)


def _check_columns(table: Table, others: Collection[str]) -> None:
    """A misspelt heading would otherwise drop a purity or a normal without a word."""
    for column in table.frame.columns:
        # R and pandas write row labels under no heading.
        if column not in _COLUMNS and column not in others and not column.startswith("Unnamed: "):
            nearest = get_close_matches(column.lower(), _COLUMNS, 1)
            rename = f'rename it to "{nearest[0]}"' if nearest else f"use only {', '.join(_COLUMNS)}"
            raise InputError(
                f'{table.source} has the unknown column "{column}".',
                f"{rename}, or list it in the setting other_columns if it is your own.",
            )


def _checked_rows(table: Table, base: Path) -> pl.DataFrame:
    def text(column: str) -> pl.Series:
        if column not in table.frame:
            return pl.Series(column, [None] * len(table.frame), pl.String)
        values = table.text(column, optional=column not in ("sample", "kind", "path"))
        # R writes NA for an empty value.
        return values if column == "sample" else values.replace("NA", None)

    def paths(column: str) -> pl.Series:
        found = [name and str(base / Path(name).expanduser()) for name in text(column)]
        exists = pl.Series([path is None or Path(path).is_file() for path in found])
        table.require(exists, column, "is not a file", f"give its full path, or its path from {base}.")
        checked = pl.Series(column, found, pl.String)
        hint = "rename it, or give a link to it."
        table.require(
            ~checked.str.contains("[{}]"), column, "has braces, which Snakemake takes as wildcards", hint
        )
        return checked

    def numbers(column: str) -> pl.Series:
        return (
            table.numbers(column, optional=True) if column in table.frame else text(column).cast(pl.Float64)
        )

    rows = pl.DataFrame(
        [
            text("sample"),
            pl.Series("folder", map(_safe, text("sample"))),
            *(text(column).str.to_lowercase() for column in ("kind", "sex")),
            *map(paths, ("path", "barcodes", "normal", "targets", "snps")),
            *map(numbers, ("ploidy", "purity")),
        ]
    )

    def require(is_fine: pl.Expr, column: str, cause: str, hint: str) -> None:
        table.require(rows.select(is_fine).to_series(), column, cause, hint)

    sample, kind = pl.col("sample"), pl.col("kind")
    require(kind.is_in(KINDS).fill_null(False), "kind", "is unknown", f"choose from {', '.join(KINDS)}.")
    require(pl.col("path").is_not_null(), "path", "is not a file", "give the sample's file.")
    require(pl.col("sex").is_in(["female", "male"]), "sex", "is unknown", "give female, male or nothing.")
    # Some file systems ignore case.
    owner = sample.first().over(pl.col("folder").str.to_lowercase())
    require(sample == owner, "sample", "would share a folder with an earlier sample", "rename one of them.")
    for column in _OF_THE_SAMPLE:
        first = pl.col(column).drop_nulls().first().over("sample")
        require(pl.col(column) == first, column, "differs from an earlier row of its sample", "give it once.")
    for column, kinds in _ONLY_FOR.items():
        is_fine = pl.col(column).is_null() | kind.is_in(kinds)
        require(is_fine, column, f"is only for {' or '.join(kinds)} samples", "remove it.")
    require(pl.struct("sample", "path").is_first_distinct(), "path", "is listed twice", "remove one row.")
    for single in ("bulk", "normal"):
        is_fine = (kind != single) | sample.is_first_distinct()
        require(is_fine, "sample", f"is {single}, and has two files", "merge them.")
    return rows


def _batches(rows: pl.DataFrame, files_per_job: int) -> dict[str, Batch]:
    """Split a sample so that its cells get the names that one command on all its files would give them."""
    paths = rows["path"].to_list()
    if rows["kind"][0] == "barcoded":
        # Merging puts a batch's name before a barcode that another has too, so each is named after its file.
        names = ["/".join(map(_safe, name.split("/"))) for name in file_cell_names(paths)]
        if len(set(map(str.lower, names))) < len(names):
            names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
        files = zip(names, paths, rows["barcodes"], strict=True)
        return {name: Batch([path], _as_list(barcodes)) for name, path, barcodes in files}
    # Files named alike are told apart by their folders only if they are counted together.
    alike = defaultdict(list)
    for path in paths:
        alike[file_cell_names([path])[0]].append(path)
    jobs = min(len(alike), -(-len(paths) // files_per_job))
    batches = defaultdict(list)
    for index, group in enumerate(alike.values()):
        batches[str(index * jobs // len(alike) + 1)] += group
    return {name: Batch(batch) for name, batch in batches.items()}


def _safe(name: str) -> str:
    """Return a name that is one plain part of a path, since executors pass it through shells of their own."""
    return re.sub(r"[^\w.-]|^[.-]", "_", name)


def _as_list(path: str | None) -> list[str]:
    return [] if path is None else [path]
