"""Writes an output beside its place and then moves it there, so that it appears whole or not at all."""

import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from depthcall.errors import InputError

PathLike = str | os.PathLike[str]

OwnFiles = Callable[[Path], Collection[str] | None]
"""Given an existing folder, the names that an earlier output put there; None if it is no such output."""


def check_file(path: PathLike, *, force: bool) -> None:
    """Raise unless a file may be written at `path`. Call it before long work, to fail early."""
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path} exists and is not a regular file.", "give the name of the file to write.")
    if Path(path).exists() and not force:
        raise _exists(path)


def check_folder(path: PathLike, own_files: OwnFiles, *, force: bool) -> None:
    """Raise unless a folder may be written at `path`: it is new, empty, or an earlier output with `force`."""
    folder = Path(path)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not folder.is_dir() or own_files(folder) is None:
        raise InputError(
            f"{path} exists and is not an earlier output of this kind, so it is never replaced.",
            "give the name of a new folder.",
        )
    if not force:
        raise _exists(path)


@contextmanager
def staged_file(path: PathLike, *, force: bool) -> Iterator[Path]:
    """Yield a scratch path with the name of `path`. Files written beside it, such as an index, move too."""
    check_file(path, force=force)
    with _scratch_beside(path) as (scratch, target):
        yield scratch / target.name
        _flush(scratch)
        check_file(path, force=force)
        for companion in [file for file in scratch.iterdir() if file.name != target.name]:
            companion.replace(target.with_name(companion.name))
        (scratch / target.name).replace(target)


@contextmanager
def staged_folder(path: PathLike, own_files: OwnFiles, *, force: bool) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path`. What users put in a replaced folder is kept."""
    check_folder(path, own_files, force=force)
    with _scratch_beside(path) as (scratch, target):
        new = scratch / "new"
        new.mkdir()
        yield new
        _flush(new)
        check_folder(path, own_files, force=force)
        if force and target.exists() and (replaced := own_files(target)) is not None:
            _replace_folder(target, new, replaced)
        else:
            # Renaming fails on a folder that has files, so of two racing writers only one wins.
            new.rename(target)


def _replace_folder(target: Path, new: Path, replaced: Collection[str]) -> None:
    # The old folder waits outside the scratch folder, where no clean-up can take it.
    old = target.rename(tempfile.mkdtemp(prefix=f"{target.name}.replaced-", dir=target.parent))
    new.rename(target)
    for entry in list(old.iterdir()):
        if entry.name in replaced:
            entry.unlink()
        elif not (target / entry.name).exists():
            entry.rename(target / entry.name)
    if not any(old.iterdir()):
        old.rmdir()


@contextmanager
def _scratch_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".depthcall-partial-", dir=target.parent) as scratch:
            yield Path(scratch), target
    except Exception as error:
        # Polars' Parquet writer passes on a full disk only as text, in a page or in the footer.
        text = re.search("(?<=underlying IO error: ).*|Invalid thrift: transport error", str(error))
        if not isinstance(error, OSError) and not text:
            raise
        cause = text[0] if text else getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot write {path}: {cause}.",
            "check the free space and permissions there, and that no other run writes to it.",
        ) from error


def _flush(folder: Path) -> None:
    """Without this, a power cut or a full network disk could leave a finished name on empty files."""
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())


def _exists(path: PathLike) -> InputError:
    return InputError(f"{path} already exists.", "choose another name, or replace it with --force.")
