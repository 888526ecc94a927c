"""Shares work between threads, where no kernel does it itself."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items under way at once. More would take memory, and wait for the interpreter.
_MOST_IN_FLIGHT = 4


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], *, is_kernel: bool = False
) -> Iterator[Result]:
    """Yield `work` of each item, in order. Only a few items are taken ahead.

    Work that `is_kernel` seldom needs the interpreter, so all threads share it, each two items ahead.
    """
    threads, items = pl.thread_pool_size(), iter(items)
    workers = threads if is_kernel else min(threads, _MOST_IN_FLIGHT)
    ahead = 2 * workers if is_kernel else workers
    first = list(islice(items, min(workers, 2)))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do `work` beside the block, or before it if there is one thread. It is done by the block's end."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(copy_context().run, work)
        if pl.thread_pool_size() == 1:
            future.result()
        yield future
        future.result()
