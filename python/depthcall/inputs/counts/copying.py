"""Copies an input towards a run while the cells are called, so that writing the run does not wait for it."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

import polars as pl

from depthcall.staging.scratch import scratch_in

# Bytes that are copied at once, which stay in the cache between reading and writing.
_PIECE_BYTES = 1 << 19

# The folder for the copies, and what removes those that are not used.
_destination: ContextVar[tuple[Path, ExitStack] | None] = ContextVar("destination", default=None)


@contextmanager
def copying_towards(output: Path) -> Iterator[None]:
    """Let `copy_ahead` work within this block, on the disk that will hold the folder `output`."""
    with ExitStack() as stack:
        token = _destination.set((output if output.is_dir() else output.parent, stack))
        stack.callback(_destination.reset, token)
        yield


def copy_ahead(descriptor: int) -> Future[Path] | None:
    """Start a hidden copy of an open file, if there is a place and a thread for it."""
    if (destination := _destination.get()) is None or pl.thread_pool_size() == 1:
        return None
    (folder, stack), is_unwanted = destination, threading.Event()
    try:
        path = stack.enter_context(scratch_in(folder)) / "copy"
    except OSError:
        # Writing the run makes a missing folder, and explains any other fault.
        return None
    pool = stack.enter_context(ThreadPoolExecutor(1))
    stack.callback(is_unwanted.set)
    return pool.submit(copy, descriptor, path, is_unwanted)


def copy(descriptor: int, target: Path, is_unwanted: threading.Event | None = None) -> Path:
    """Copy an open file to the disk, without moving its position. What `is_unwanted` is given up."""
    with target.open("wb") as file:
        while piece := os.pread(descriptor, _PIECE_BYTES, file.tell()):
            if is_unwanted and is_unwanted.is_set():
                raise InterruptedError
            file.write(piece)
        file.flush()
        os.fsync(file.fileno())
    return target
