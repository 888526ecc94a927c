"""Shows the library's notes, warnings and progress on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from depthcall import progress

_logger = logging.getLogger("depthcall")


def printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def say(text: str) -> None:
    """Print a result on standard output, unless the command is quiet."""
    if _logger.isEnabledFor(logging.INFO):
        click.echo(printable(text))


@contextmanager
def reporting(*, quiet: bool) -> Iterator[None]:
    """Show warnings, and unless `quiet` also notes. Show progress only on a terminal."""
    handler = _Handler()
    _logger.setLevel(logging.WARNING if quiet else logging.INFO)
    _logger.addHandler(handler)
    try:
        with progress.shown_by(_Bars().show) if sys.stderr.isatty() and not quiet else nullcontext():
            yield
    finally:
        _logger.removeHandler(handler)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "warning" if record.levelno >= logging.WARNING else "note"
        print(f"{label}: {printable(record.getMessage())}", file=sys.stderr)


class _Bars:
    """One live display for nested steps, which ends with the outermost."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
        self._bars = Progress(*columns, console=Console(stderr=True), transient=True)

    @contextmanager
    def show(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        with nullcontext() if self._bars.tasks else self._bars:
            task = self._bars.add_task(printable(description), total=total)
            try:
                yield lambda units: self._bars.advance(task, units)
            finally:
                self._bars.remove_task(task)
