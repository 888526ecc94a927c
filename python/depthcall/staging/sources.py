"""Knows the inputs of the work in hand, so that no output replaces one of them.

Every command works in an `input_scope`, and so does each library function marked with `guards_inputs`.
Staging calls `refuse_inputs` on whatever it would replace.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import ParamSpec, TypeVar

from depthcall.errors import InputError

PathLike = str | os.PathLike[str]

P = ParamSpec("P")
R = TypeVar("R")

# What htslib and Picard add to a file's name, or put in place of its last suffix, to name its index.
_INDEX_SUFFIXES = (".bai", ".crai", ".csi", ".tbi", ".fai", ".gzi")

# The inputs of each open scope, the outermost first. Each set holds those of the scopes inside it.
_scopes: ContextVar[tuple[set[Path], ...]] = ContextVar("scopes", default=())


@dataclass(frozen=True, repr=False, eq=False)
class Sourced:
    """Something that remembers the files it was made from, so that writing it cannot replace them."""

    sources: frozenset[Path] = field(default=frozenset(), kw_only=True, repr=False, compare=False)


@contextmanager
def input_scope() -> Iterator[set[Path]]:
    """Yield the inputs that are noted until the scope ends."""
    inputs: set[Path] = set()
    token = _scopes.set((*_scopes.get(), inputs))
    try:
        yield inputs
    finally:
        _scopes.reset(token)


def note_inputs(*values: object) -> None:
    """Note the paths among `values` and in their lists, and the sources of what is `Sourced`."""
    paths = set(_paths(values))
    for inputs in _scopes.get():
        inputs |= paths


def guards_inputs(*, output: str | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function's arguments its inputs, but for the one named `output`. A `Sourced` result keeps them.

    A string is a path only if its parameter is annotated as one. There, a glob or a set becomes a list.
    """

    def guard(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        path_names = {name for name, item in signature.parameters.items() if "PathLike" in str(item)}

        @functools.wraps(function)
        def guarded(*arguments: P.args, **keywords: P.kwargs) -> R:
            with input_scope() as inputs:
                bound = signature.bind(*arguments, **keywords)
                for name, value in bound.arguments.items():
                    if name in path_names and isinstance(value, Iterator | Set):
                        bound.arguments[name] = value = list(value)
                    items = value if isinstance(value, list | tuple) else [value]
                    if name != output:
                        note_inputs(
                            *(item for item in items if name in path_names or isinstance(item, Sourced))
                        )
                result = function(*bound.args, **bound.kwargs)
            if isinstance(result, Sourced):
                object.__setattr__(result, "sources", result.sources | inputs)
            return result

        return guarded

    return guard


def refuse_inputs(targets: Iterable[PathLike]) -> None:
    """Raise if one of `targets` is an input or its index, by whatever path or link."""
    scopes, existing = _scopes.get(), {_identity(target): target for target in targets}
    existing.pop(None, None)
    for source in sorted(scopes[0]) if scopes and existing else ():
        if (target := existing.get(_identity(source))) is not None:
            is_same_name = Path(target).absolute() == source
            alias = "" if is_same_name else f" (as {'standard input' if str(source) == '-' else source})"
            raise InputError(
                f"{target} is an input{alias}, so it is never replaced.", "give the output another name."
            )
        for index in _indexes(source):
            if (target := existing.get(_identity(index))) is not None:
                raise InputError(
                    f"{target} is the index of the input {source}, so it is never replaced.",
                    "give the output another name.",
                )


def _indexes(source: Path) -> Iterator[str]:
    """Where an index of `source` may be: beside it, or beside the file that it links to."""
    for path in (source, source.resolve()) if _identity(source) and source.is_symlink() else (source,):
        for stem in (path, path.parent / path.stem):
            yield from (f"{stem}{suffix}" for suffix in _INDEX_SUFFIXES)


def _paths(values: Iterable[object]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, Sourced):
            yield from value.sources
        elif isinstance(value, str | os.PathLike):
            yield Path(value) if str(value) == "-" else Path(value).absolute()
        elif isinstance(value, list | tuple):
            yield from _paths(value)


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = os.fstat(0) if str(path) == "-" else Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
