"""Tells what a file holds, from its content."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, cast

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

# The pipes that may be looked into, and the format of each once it is known.
_pipes: ContextVar[dict[str, str | None] | None] = ContextVar("pipes", default=None)


def detect_format(path: PathLike, input_format: str | None = None) -> str:
    """Return `input_format` if it is given, or else what the file's first bytes say.

    That is ``alignments`` (BAM, CRAM or SAM), ``parquet``, ``hdf5``, ``bigwig``, ``wig``,
    ``fasta``, ``vcf``, or ``table`` for any other text. Outside `peeking`, a pipe is a table.
    """
    if input_format is not None:
        if input_format not in (*COUNTS_FORMATS, *DEPTH_FORMATS):
            known = ", ".join(dict.fromkeys((*COUNTS_FORMATS, *DEPTH_FORMATS)))
            raise UsageError(f'"{input_format}" is not an input format.', f"choose from {known}.")
        return input_format
    if not is_stream(path):
        return _detected(path)
    pipes = _pipes.get()
    if pipes is None or str(path) not in pipes:
        return "table"
    found = pipes[str(path)] = pipes[str(path)] or _detected(path)
    if found in ("parquet", "hdf5", "bigwig"):
        raise InputError(f"{path} is a pipe, and the {found} format cannot be read from one.", "give a file.")
    return found


@contextmanager
def peeking(sources: Iterable[object]) -> Iterator[None]:
    """Let `detect_format` look into the pipes among `sources`. Only Rust may read them after that."""
    paths = [str(source) for source in sources if isinstance(source, str | os.PathLike) and is_stream(source)]
    token = _pipes.set(dict.fromkeys(paths))
    try:
        yield
    finally:
        _pipes.reset(token)
        for path in paths:
            _core.forget_peeked(path)


def is_stream(path: PathLike) -> bool:
    """Whether `path` is standard input or a pipe."""
    with reading(path):
        return str(path) == "-" or Path(path).is_fifo() or Path(path).is_char_device()


def is_parquet(path: PathLike) -> bool:
    """Whether `path` is a Parquet file."""
    return detect_format(path) == "parquet"


def open_inflated(path: PathLike) -> IO[bytes]:
    """Open a file, inflating it if it is gzipped. A pipe is only peeked at, which needs `peeking`."""
    file = io.BufferedReader(_Peeked(path)) if is_stream(path) else Path(path).open("rb")  # noqa: SIM115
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
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(fileobj=file)
        # The base class closes this with itself.
        self.myfileobj = cast(io.FileIO, file)


class _Peeked(io.RawIOBase):
    def __init__(self, path: PathLike) -> None:
        self._path, self._offset = str(path), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        found = _core.peek(self._path, self._offset, len(buffer))
        buffer[: len(found)] = found
        self._offset += len(found)
        return len(found)


def _detected(path: PathLike) -> str:
    with reading(path), open_inflated(path) as file:
        head = file.read(_HEAD_BYTES)
        while head.startswith(b"@") and not _FIRST_ROW.search(head) and len(head) < _MOST_HEADER_BYTES:
            if not (more := file.read(len(head))):
                break
            head += more
    return _format_of(head)


def _format_of(head: bytes) -> str:
    for magic, name in _MAGIC.items():
        if head.startswith(magic):
            return name
    if _SAM.match(head):
        row = _FIRST_ROW.search(head)
        return "table" if row and _TABLE_ROW.match(row[0]) else "alignments"
    return "wig" if re.search(WIG_DECLARATION.encode(), head) else "table"
