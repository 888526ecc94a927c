"""Lets long steps report progress, without knowing who shows it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a step of `total` units, or of unknown size. Call what it yields with the units done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _units: None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the steps that open within this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
