"""Writes an output near its place and then moves it there, so that it appears whole or not at all."""

import logging
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from depthcall.errors import InputError
from depthcall.staging.scratch import PREFIX, locked, scratch_in
from depthcall.staging.sources import PathLike, refuse_inputs

_logger = logging.getLogger(__name__)

OwnFiles = Callable[[Path], Sequence[str] | None]
"""Given a folder, the names that an output put there, its marker first; None if it is no such output."""

# The names of kept files that a warning lists.
_LISTED_FILES = 5


def check_file(path: PathLike, *, force: bool) -> None:
    """Raise unless a file may be written at `path`. Call it before long work, to fail early."""
    with _explained(path):
        target = _resolved(path)
        if not target.exists():
            return
    if not target.is_file():
        raise InputError(f"{path} exists and is not a regular file.", "give the name of the file to write.")
    refuse_inputs([Path(path).absolute() if Path(path).exists() else target])
    if not force:
        raise _exists(path)


def check_folder(path: PathLike, own_files: OwnFiles, *, force: bool) -> None:
    """Raise unless a folder may be written at `path`: it is new, empty, or an earlier output with `force`."""
    with _explained(path):
        folder = _resolved(path)
        if not folder.exists() or (folder.is_dir() and not _contents(folder)):
            return
    if not folder.is_dir() or (replaced := own_files(folder)) is None:
        raise InputError(
            f"{path} exists and is not an earlier output of this kind, so it is never replaced.",
            "give the name of a new folder.",
        )
    refuse_inputs(folder / name for name in replaced)
    if not force:
        raise _exists(path)


@contextmanager
def staged_file(path: PathLike, *, force: bool, companions: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch path with the name of `path`. Files written beside it, such as an index, move too.

    `companions` are the suffixes of such files. An earlier one goes, even if no new one takes its place.
    """
    check_file(path, force=force)
    with _explained(path):
        target = _resolved(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(target.parent) as scratch:
            yield scratch / target.name
            _flush(scratch)
            check_file(path, force=force)
            beside = [file.name for file in scratch.iterdir() if file.name != target.name]
            earlier = [target.with_name(target.name + suffix) for suffix in companions]
            refuse_inputs([*earlier, *map(target.with_name, beside)])
            for file in earlier:
                file.unlink(missing_ok=True)
            for name in (*beside, target.name):
                (scratch / name).replace(target.with_name(name))


@contextmanager
def staged_folder(
    path: PathLike, own_files: OwnFiles, *, force: bool, reserved: Collection[str] = ()
) -> Iterator[Path]:
    """Yield a scratch folder whose files become those of `path`. What users put in a replaced folder is kept.

    A user's file is renamed if it has the name of a new file, or one of the names `reserved` for this output.
    """
    check_folder(path, own_files, force=force)
    with _explained(path):
        target = _resolved(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        # A folder that exists stays where it is: it may be a mount point, or somebody's working folder.
        with scratch_in(target if target.is_dir() else target.parent) as scratch:
            new = scratch / "new"
            new.mkdir()
            yield new
            _flush(new)
            if not target.exists():
                # Renaming fails on a folder that has files, so of two racing writers only one wins.
                new.rename(target)
                return
            with locked(target):
                check_folder(path, own_files, force=force)
                _move_into(target, new, own_files, reserved)


def _move_into(target: Path, new: Path, own_files: OwnFiles, reserved: Collection[str]) -> None:
    """The marker leaves last and arrives first, so that even after a kill `--force` knows the folder."""
    present, replaced = _contents(target), own_files(target) or ()
    arriving = dict.fromkeys([*(own_files(new) or ())[:1], *sorted(_contents(new))])
    kept = sorted(present.difference(replaced))
    taken = {*present, *arriving}
    renamed = {name: _set_aside(name, taken) for name in kept if name in arriving or name in reserved}
    refuse_inputs(target / name for name in renamed)

    old = new.with_name("old")
    old.mkdir()
    _move_all(
        [(target / name, target / other) for name, other in renamed.items()]
        + [(target / name, old / name) for name in reversed(dict.fromkeys(replaced)) if name in present]
        + [(new / name, target / name) for name in arriving]
    )
    if kept:
        names = [f"{name} (now {renamed[name]})" if name in renamed else name for name in kept]
        listed = ", ".join(sorted(names, key=set(kept).__contains__)[:_LISTED_FILES])
        more = f" and {len(kept) - _LISTED_FILES:,} more" * (len(kept) > _LISTED_FILES)
        _logger.warning("%s keeps what was added beside the earlier result: %s%s.", target, listed, more)


def _set_aside(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"earlier-{name}"
    taken.add(name)
    return name


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or else none."""
    begun: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


def _resolved(path: PathLike) -> Path:
    """Return where `path` leads. Checks look there, since ``absent/../file`` does not exist as spelt."""
    return Path(path).absolute() if Path(path).is_fifo() else Path(os.path.realpath(path))


def _contents(folder: Path) -> set[str]:
    """The names in a folder, but for scratch folders and what a fresh volume has."""
    return {entry.name for entry in folder.iterdir() if not entry.name.startswith(PREFIX)} - {"lost+found"}


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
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
