"""Allele counts from the folder that cellsnp-lite writes."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError
from depthcall.inputs.formats import reading
from depthcall.inputs.tables.table import INTERVAL_COLUMNS, Table
from depthcall.inputs.tables.text import Text, read_table
from depthcall.staging import note_inputs

_FILES = ("cellSNP.base.vcf", "cellSNP.samples.tsv", "cellSNP.tag.AD.mtx", "cellSNP.tag.DP.mtx")
_SITE_COLUMNS = {"chrom": INTERVAL_COLUMNS["chrom"], "pos": (), "ref": ()}
_BATCH_BYTES = 1 << 24
_SIZES = re.compile(r"(?:%.*\n|\s)*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*\n")
_HINT = "give the whole folder of one finished run of cellsnp-lite."

Entries = tuple[NDArray[np.int64], NDArray[np.uint32]]
"""The places of a matrix's entries, counted from 0 along each row in turn, and their values."""


def cellsnp_batches(folder: Path) -> Iterator[Table]:
    """Yield ``cell chrom pos ref ref_count alt_count``. ``AD`` has the reads of ALT, ``DP`` those of both."""
    vcf, barcodes, alt_path, both_path = paths = [_find(folder, name) for name in _FILES]
    note_inputs(paths)
    table = read_table(vcf, _SITE_COLUMNS, required=list(_SITE_COLUMNS))
    sites = pl.DataFrame([table.text("chrom"), table.integers("pos"), table.text("ref")])
    sites = sites.cast({"chrom": pl.Categorical, "ref": pl.Categorical})
    cells = pl.Series(
        "cell",
        [line.strip() for lines in _texts(barcodes) for line in lines.splitlines() if line.strip()],
        pl.Categorical,
    )
    shape = (len(sites), len(cells))
    places, reads = (np.concatenate(parts) for parts in zip(*_entries(alt_path, shape), strict=True))
    if (places[1:] < places[:-1]).any():
        order = np.argsort(places)
        places, reads = places[order], reads[order]
    # One more place, past all others, for the search to end at.
    places, reads = np.append(places, np.iinfo(np.int64).max), np.append(reads, np.uint32(0))
    for place, both in _entries(both_path, shape):
        found = np.searchsorted(places, place)
        alt = np.where(places[found] == place, reads[found], 0)
        if (alt > both).any():
            raise InputError(f"{alt_path} has more reads at a site than {both_path.name} has.", _HINT)
        site, cell = np.divmod(place, len(cells))
        yield Table(
            str(folder), sites[site].with_columns(cells.gather(cell), ref_count=both - alt, alt_count=alt)
        )


def _find(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    raise InputError(f"{folder} is a folder with no {name}.", _HINT)


def _texts(path: Path) -> Iterator[str]:
    text = Text(path)
    return chain([text.start], iter(lambda: text.read(_BATCH_BYTES), ""))


def _entries(path: Path, shape: tuple[int, int]) -> Iterator[Entries]:
    """Yield the entries of a Matrix Market file of counts, in one batch or more."""
    texts = _texts(path)
    first = next(texts)
    sizes = _SIZES.match(first)
    if not sizes or (int(sizes[1]), int(sizes[2])) != shape:
        raise InputError(f"{path} is not a matrix of {shape[0]:,} sites by {shape[1]:,} cells.", _HINT)
    left, schema = int(sizes[3]), dict.fromkeys(("row", "column", "value"), pl.UInt32)
    for text in chain([first[sizes.end() :]], texts):
        with reading(path):
            data = ("row column value\n" + text.replace("\t", " ")).encode()
            rows = pl.read_csv(data, separator=" ", schema=schema).drop_nulls()
        if not (rows["row"].is_between(1, shape[0]) & rows["column"].is_between(1, shape[1])).all():
            raise InputError(f"{path} has an entry outside its matrix.", _HINT)
        left -= len(rows)
        row, column = (rows[name].to_numpy().astype(np.int64) - 1 for name in ("row", "column"))
        yield row * shape[1] + column, rows["value"].to_numpy()
    if left:
        raise InputError(f"{path} does not have the {int(sizes[3]):,} entries that it declares.", _HINT)
