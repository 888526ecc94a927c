"""Tells what a file holds, from its content."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, cast

import polars as pl

from depthcall import _core
from depthcall.errors import InputError, UsageError
from depthcall.inputs.format_names import COUNTS_FORMATS, DEPTH_FORMATS
from depthcall.staging import PathLike

_HEAD_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_MAGIC = {
    b"BAM\1": "alignments",
    b"CRAM": "alignments",
    b"PAR1": "parquet",
    b"\x89HDF": "hdf5",
    b"\x26\xfc\x8f\x88": "bigwig",
    b">": "fasta",
    b"##fileformat=VCF": "vcf",
}
_SAM = re.compile(rb"@(HD|SQ|RG|PG|CO)\t|\S+\t\d+\t\S+\t\d+\t\d+\t(\*|(\d+[MIDNSHP=X])+)\t")
_WIG = re.compile(rb"^(fixed|variable)Step\s", re.MULTILINE)
_BED_ROW = re.compile(rb"^ *\S+[ \t]+(\d+)[ \t]+(\d+)\b", re.MULTILINE)
_HEADER = re.compile(rb"^.*start\W+\w*end\b(.*)", re.MULTILINE | re.IGNORECASE)
_BED_FIELDS = {b"name", b"score", b"mapq", b"strand"}


def detect_format(path: PathLike, input_format: str | None = None) -> str:
    """Return `input_format` if it is given, or else what the file's first bytes say.

    That is ``alignments`` (BAM, CRAM or SAM), ``bed`` (one read a row), ``parquet``, ``hdf5``, ``bigwig``,
    ``wig``, ``fasta``, ``vcf``, or ``table`` for any other text. A pipe reads only once, so it is a table.
    """
    if input_format is not None:
        if input_format not in (*COUNTS_FORMATS, *DEPTH_FORMATS):
            known = ", ".join(dict.fromkeys((*COUNTS_FORMATS, *DEPTH_FORMATS)))
            raise UsageError(f'"{input_format}" is not an input format.', f"choose from {known}.")
        return input_format
    if is_stream(path):
        return "table"
    with reading(path), open_inflated(path) as file:
        head = file.read(_HEAD_BYTES)
    return "bed" if not head and ".bed" in Path(path).suffixes else _format_of(head)


def stdin_holds_alignments() -> bool:
    """Whether standard input starts as BAM, CRAM or SAM does. After this, only Rust may read it."""
    head = _core.peek_stdin()
    with reading("standard input"):
        head = zlib.decompressobj(31).decompress(head, _HEAD_BYTES) if head.startswith(_GZIP_MAGIC) else head
    return _format_of(head) == "alignments"


def is_stream(path: PathLike) -> bool:
    """Whether `path` is standard input or a pipe."""
    with reading(path):
        return str(path) == "-" or Path(path).is_fifo() or Path(path).is_char_device()


def is_parquet(path: PathLike) -> bool:
    """Whether `path` is a Parquet file."""
    return detect_format(path) == "parquet"


def open_inflated(path: PathLike) -> IO[bytes]:
    """Open a file, or standard input for ``-``, inflating it if it is gzipped."""
    file = open(0, "rb", closefd=False) if str(path) == "-" else Path(path).open("rb")  # noqa: SIM115
    return cast(IO[bytes], _OwningGzipFile(file)) if file.peek(2).startswith(_GZIP_MAGIC) else file


@contextmanager
def reading(source: PathLike) -> Iterator[None]:
    """Turn a library's failure to read `source` into an error for the user."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{source}: {error.strerror or error}.", "check the path and its permissions."
        ) from error
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{source} cannot be read: {str(error).partition(chr(10))[0][:200]}",
            "it may be truncated or corrupt; copy or make it again.",
        ) from error


class _OwningGzipFile(gzip.GzipFile):
    def __init__(self, file: io.BufferedReader) -> None:
        super().__init__(fileobj=file)
        # The base class closes this with itself.
        self.myfileobj = cast(io.FileIO, file)


def _format_of(head: bytes) -> str:
    for magic, name in _MAGIC.items():
        if head.startswith(magic):
            return name
    if _SAM.match(head):
        return "alignments"
    if _WIG.search(head):
        return "wig"
    return "bed" if _holds_reads(head) else "table"


def _holds_reads(head: bytes) -> bool:
    """Whether text is a BED of reads, and not a table with named cells or with bins that tile."""
    header = _HEADER.search(head[:4096])
    if header and not set(header[1].lower().split()) <= _BED_FIELDS:
        return False
    rows = [(int(start[:20]), int(end[:20])) for start, end in _BED_ROW.findall(head)]
    touching = sum(0 <= start - end <= 1 for (_, end), (start, _) in pairwise(rows))
    return 2 * touching < len(rows)
