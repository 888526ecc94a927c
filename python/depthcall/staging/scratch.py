"""The hidden folders in which outputs are made, and the sweeping of those that killed runs left."""

import fcntl
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".depthcall-partial-"

# Seconds without a write after which another machine's scratch folder is dead. Its lock may not show here.
_ABANDONED_SECONDS = 3600


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder, which is locked until it is removed."""
    _sweep(parent)
    scratch = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with locked(scratch) as is_locked:
            # It takes this machine's name only now, so one of that name and with no lock is surely dead.
            if is_locked:
                scratch = scratch.rename(parent / scratch.name.replace(PREFIX, _own_prefix()))
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold the folder's lock, and yield whether its file system has locks.

    Raises
    ------
    BlockingIOError
        If another holds the lock, and not `wait`.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_locked = True
        except BlockingIOError:
            raise
        except OSError:
            is_locked = False
        yield is_locked
    finally:
        os.close(descriptor)


def _sweep(parent: Path) -> None:
    for scratch in parent.glob(f"{PREFIX}*"):
        with suppress(OSError), locked(scratch, wait=False) as is_locked:
            is_own = is_locked and scratch.name.startswith(_own_prefix())
            if is_own or _idle_seconds(scratch) > _ABANDONED_SECONDS:
                shutil.rmtree(scratch)


def _own_prefix() -> str:
    return f"{PREFIX}{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"


def _idle_seconds(folder: Path) -> float:
    return time.time() - max(path.lstat().st_mtime for path in (folder, *folder.rglob("*")))
