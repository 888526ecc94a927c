"""Refuses work in a process that was forked after threads had started, where it would wait for ever.

A fork copies the thread pools of Polars and of the kernels without their threads, and they cannot be remade.
"""

import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from depthcall.errors import UsageError

# How Polars names the threads of its pools. The one that it starts on import does no work that is waited for.
_POLARS_THREADS = re.compile(rb"polars-\d|async-executor")

_has_threads = False
_has_lost_threads = False


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function`, made to raise in such a process."""

    @functools.wraps(function)
    def checked(*arguments: object, **keywords: object) -> object:
        global _has_threads
        if _has_lost_threads:
            raise UsageError(
                "depthcall cannot run in a process that was forked after depthcall or Polars had been used.",
                'start the processes with multiprocessing.get_context("spawn"), or use threads.',
            )
        _has_threads = True
        return function(*arguments, **keywords)

    return checked


def watch_forks(package: str, public_names: Iterable[str]) -> None:
    """Have each fork note whether it loses threads, and then guard the methods of the public classes too."""

    def before() -> None:
        global _has_threads
        _has_threads = _has_threads or ("polars" in sys.modules and _polars_has_threads())

    def in_child() -> None:
        global _has_lost_threads
        _has_lost_threads = _has_threads
        modules = [module for name, module in list(sys.modules.items()) if name.startswith(f"{package}.")]
        members = (vars(module).get(name) for module in modules for name in public_names)
        for owner in {member for member in members if isinstance(member, type)} if _has_threads else ():
            _guard_methods(owner, package)

    os.register_at_fork(before=before, after_in_child=in_child)


def _guard_methods(public_class: type, package: str) -> None:
    for owner in (base for base in public_class.__mro__ if base.__module__.startswith(f"{package}.")):
        for name, member in list(vars(owner).items()):
            if name.startswith("_"):
                continue
            if isinstance(member, property) and member.fget:
                setattr(owner, name, property(guarded(member.fget)))
            elif isinstance(member, classmethod):
                setattr(owner, name, classmethod(guarded(member.__func__)))
            elif inspect.isfunction(member):
                setattr(owner, name, guarded(member))


def _polars_has_threads() -> bool:
    """Whether the user's own work has started Polars' threads. Only Linux tells, where forks are usual."""
    for name in Path("/proc/self/task").glob("*/comm"):
        # A thread may end at any time.
        with suppress(OSError):
            if _POLARS_THREADS.match(name.read_bytes()):
                return True
    return False
