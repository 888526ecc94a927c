"""Tells what a file holds, from its content."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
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
    b"BCF\2": "vcf",
}
_SAM = re.compile(rb"@(HD|SQ|RG|PG|CO)\t|\S+\t\d+\t\S+\t\d+\t\d+\t(\*|(\d+[MIDNSHP=X])+)\t")
WIG_DECLARATION = r"(?m)^ *(fixed|variable)Step\s"
# GATK's tables and Picard's interval lists stand under a SAM header.
_TABLE_ROW = re.compile(rb'(?i)"?contig\W|\S+\t\d+\t\d+\t[-+]')
_FIRST_ROW = re.compile(rb"(?m)^[^@\s].*\n")
_MOST_HEADER_BYTES = 1 << 26


def detect_format(path: PathLike, input_format: str | None = None) -> str:
    """Return `input_format` if it is given, or else what the file's first bytes say.

    That is ``alignments`` (BAM, CRAM or SAM), ``parquet``, ``hdf5``, ``bigwig``, ``wig``,
    ``fasta``, ``vcf``, or ``table`` for any other text. A pipe reads only once, so it is a table.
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
        while head.startswith(b"@") and not _FIRST_ROW.search(head) and len(head) < _MOST_HEADER_BYTES:
            if not (more := file.read(len(head))):
                break
            head += more
    return _format_of(head)


def stdin_holds_alignments() -> bool:
    """Whether standard input starts as BAM, CRAM or SAM does. After this, only Rust may read it."""
    return _format_of(peek_stdin()) == "alignments"


def peek_stdin() -> bytes:
    """Return the first bytes of standard input, inflated. After this, only Rust may read it."""
    head = _core.peek_stdin()
    with reading("standard input"):
        return zlib.decompressobj(31).decompress(head, _HEAD_BYTES) if head.startswith(_GZIP_MAGIC) else head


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
    except IsADirectoryError as error:
        raise InputError(f"{source} is a folder.", "give the file or files in it.") from error
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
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
        row = _FIRST_ROW.search(head)
        return "table" if row and _TABLE_ROW.match(row[0]) else "alignments"
    return "wig" if re.search(WIG_DECLARATION.encode(), head) else "table"
