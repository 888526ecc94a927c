"""Runs the command as a user would."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import DEPTHCALL


def run_depthcall(*arguments: object) -> None:
    """Run a command. What it says is shown only if it fails."""
    done = subprocess.run([DEPTHCALL, *map(str, arguments), "--quiet"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"depthcall {' '.join(map(str, arguments))}\n{done.stderr}")


@contextmanager
def scored_run(*arguments: object) -> Iterator[Path]:
    """Call copy number, and give the run's folder until it has been scored."""
    with tempfile.TemporaryDirectory() as scratch:
        run_depthcall(*arguments, "--no-report", "-o", run := Path(scratch, "run"))
        yield run
