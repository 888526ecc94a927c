"""Reads the tables of common assemblies that bioframe ships.

Importing bioframe would load pandas and matplotlib, which takes longer than most calls. So its files are read
as they are, and a test holds the result to what bioframe itself gives.
"""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import polars as pl

UCSC_NAMES = {
    "GRCh38": "hg38",
    "GRCh37": "hg19",
    "T2T-CHM13v2.0": "hs1",
    "GRCm39": "mm39",
    "GRCm38": "mm10",
    "MGSCv37": "mm9",
    "GRCz11": "danRer11",
    "GRCz10": "danRer10",
    "BDGP6": "dm6",
    "BDGP5": "dm3",
    "WBcel235": "ce11",
    "WS220": "ce10",
    "R64": "sacCer3",
}
"""The known builds, each with UCSC's name for it."""

_BAND_SCHEMA = pl.Schema(
    {"chrom": pl.String, "start": pl.Int64, "end": pl.Int64, "name": pl.String, "stain": pl.String}
)


@cache
def chromosome_lengths(build: str) -> dict[str, int]:
    """Return the length of each nuclear chromosome of a build, under UCSC's names."""
    return {
        name: int(length)
        for name, length, role, _, unit, *_ in _sequences(build)
        if role == "assembled" and unit == "primary"
    }


@cache
def accessions() -> dict[str, str]:
    """Return UCSC's name for each RefSeq and GenBank accession, which is in lower case and has no version."""
    return {
        alias.partition(".")[0].lower(): name
        for build in UCSC_NAMES
        for name, _, _, _, _, *aliases in _sequences(build)
        for alias in aliases
        if "." in alias
    }


def cytobands(build: str) -> pl.DataFrame:
    """Return ``chrom start end name stain`` under UCSC's names. Only the human builds have rows."""
    table = _folder() / f"{UCSC_NAMES[build]}.cytoband.tsv"
    if not table.exists():
        return _BAND_SCHEMA.to_frame()
    rows = pl.read_csv(table.read_bytes(), separator="\t", has_header=False, skip_rows=1, schema=_BAND_SCHEMA)
    return rows.drop_nulls("name")


def _sequences(build: str) -> Iterator[list[str]]:
    """Yield ``name length role molecule unit``, and then any aliases."""
    lines = (_folder() / f"{UCSC_NAMES[build]}.seqinfo.tsv").read_text("utf-8").splitlines()
    return (line.replace(",", "\t").split("\t") for line in lines[1:] if line)


@cache
def _folder() -> Path:
    package = find_spec("bioframe")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'bioframe'", name="bioframe")
    return Path(package.origin).parent / "io" / "data"
