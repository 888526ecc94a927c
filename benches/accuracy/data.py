"""Finds the real data, which stays outside the project. docs/accuracy.md lists its sources."""

import os
from pathlib import Path

VARIABLE = "DEPTHCALL_DATA"


class NoDataError(Exception):
    """A case needs real data, and there is none."""


def folder() -> Path:
    """Return the folder of real data."""
    if not os.environ.get(VARIABLE):
        raise NoDataError(f"{VARIABLE} names no folder of real data")
    return Path(os.environ[VARIABLE]).resolve(strict=True)
