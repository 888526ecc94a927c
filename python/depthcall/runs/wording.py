"""Numbers and names in words, for a run's summary."""

from collections.abc import Sequence
from pathlib import Path

_UNITS = ((10**9, "Gb"), (10**6, "Mb"), (10**3, "kb"), (1, "bp"))


def counted(count: int, noun: str) -> str:
    """Return ``1 cell`` or ``1,200 cells``."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def bases(count: float) -> str:
    """Return a length to three digits, as in ``20 kb``."""
    rounded = float(f"{count:.3g}")
    size, unit = next((pair for pair in _UNITS if rounded >= pair[0]), _UNITS[-1])
    return f"{rounded / size:g} {unit}"


def source(paths: Sequence[str]) -> str:
    """Return `` from`` and the one file's name or the number of files, or nothing if there is no file."""
    if len(paths) == 1:
        return f" from {'standard input' if paths[0] == '-' else Path(paths[0]).name}"
    return f" from {len(paths):,} files" if paths else ""
