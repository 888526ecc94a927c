"""Keeps arrays computed from a file in the user's cache folder, for as long as that file is unchanged.

Each version of a file has its own folder, and each array appears there whole or not at all. Two runs that
race write the same bytes, so neither needs a lock. A checksum follows each array, and one that fails it is
computed again.
"""

import hashlib
import logging
import os
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthcall import _core
from depthcall.errors import InputError
from depthcall.staging import PathLike, staged_file

_logger = logging.getLogger(__name__)

Arrays = Sequence[NDArray[Any]]

_LAYOUT = 3
"""Raise it whenever a cached array changes its form or meaning between releases."""
_UNUSED_SECONDS = 30 * 24 * 3600
# Words of 8 bytes that a checksum sums together: a page, which is the unit that disks lose or misplace.
_PAGE_WORDS = 512
_DIGEST_LENGTH = 24


@dataclass(frozen=True)
class Cache:
    """The arrays of one version of one file. `folder` is None for a pipe, which has no versions."""

    source: Path
    folder: Path | None

    def arrays(self, names: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        """Return the arrays of those names, mapped from the cache, or else computed and stored."""
        if self.folder is None:
            return compute()
        paths = [self.folder / f"{name}.npy" for name in names]
        with suppress(OSError, ValueError, EOFError):
            stored = [_load(path) for path in paths]
            with suppress(OSError):
                os.utime(self.folder)
            return stored
        computed = compute()
        if open_cache(self.source) != self:
            raise InputError(f"{self.source} changed while it was read.", "wait until it is complete.")
        _sweep(self.folder)
        try:
            for path, array in zip(paths, computed, strict=True):
                with staged_file(path, force=True) as scratch:
                    _save(scratch, array, path)
        except InputError as error:
            _logger.warning("%s Set DEPTHCALL_CACHE to another folder, to save this work.", error.message)
        return computed


def open_cache(source: PathLike) -> Cache:
    """Return the cache of `source` as it is now."""
    path = Path(source)
    try:
        status = path.stat()
    except OSError:
        return Cache(path, None)
    if not stat.S_ISREG(status.st_mode):
        return Cache(path, None)
    # A second write within one tick of the file system's clock would leave the times as they are.
    tick = 0.02 if status.st_ctime_ns % 1_000_000_000 else 2.0
    if 0 < (wait := status.st_ctime + tick - time.time()) <= tick:
        time.sleep(wait)
    # No program can set the change time back, as `cp -p` and `touch` can the modification time.
    version = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    name = f"{_digest(str(path.resolve()))}-{_digest((*version, _core.__version__, _LAYOUT))}"
    return Cache(path, _root() / "genomes" / name)


def _save(scratch: Path, array: NDArray[Any], path: Path) -> None:
    with scratch.open("wb") as file:
        np.save(file, array)
        file.write(bytes(-file.tell() % 8))
        file.flush()
        file.write(np.uint64(_checksum(np.memmap(scratch, np.uint64, "r"), path)).tobytes())


def _load(path: Path) -> NDArray[Any]:
    words = np.memmap(path, np.uint64, "r")
    if words[-1] != _checksum(words[:-1], path):
        raise ValueError(f"{path} is damaged")
    return np.asarray(np.load(path, mmap_mode="r"))


def _checksum(words: NDArray[np.uint64], path: Path) -> int:
    """Return a CRC of the entry's name and of each page's sum, five times as fast as one of every byte."""
    sums = np.add.reduceat(np.asarray(words), np.arange(0, len(words), _PAGE_WORDS))
    return zlib.crc32(sums.tobytes(), zlib.crc32(f"{path.parent.name}/{path.name}".encode()))


def _root() -> Path:
    if chosen := os.environ.get("DEPTHCALL_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("depthcall")


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_DIGEST_LENGTH]


def _sweep(folder: Path) -> None:
    """Remove earlier versions of this file, and entries long unused."""
    digest = "[0-9a-f]" * _DIGEST_LENGTH
    with suppress(OSError):
        for other in folder.parent.glob(f"{digest}-{digest}"):
            is_same_file = other.name[:_DIGEST_LENGTH] == folder.name[:_DIGEST_LENGTH]
            if other != folder and (is_same_file or _age(other) > _UNUSED_SECONDS):
                shutil.rmtree(other, ignore_errors=True)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
