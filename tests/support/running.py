"""Runs the command line as a user does, and the kernels as an older CPU does."""

import subprocess
import sys
from contextlib import contextmanager

from depthcall import _core


def command_line(*arguments):
    return [sys.executable, "-m", "depthcall", *map(str, arguments)]


def depthcall(*arguments, status=0, **options):
    """Run a command in a new process, and require its exit status and no traceback."""
    result = subprocess.run(command_line(*arguments), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    assert "panicked" not in result.stderr
    return result


@contextmanager
def portable_path():
    _core.use_portable_path(True)
    try:
        yield
    finally:
        _core.use_portable_path(False)
