"""Times whole commands, with their peak memory."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

DEPTHCALL = Path(sys.executable).with_name("depthcall")


@dataclass(frozen=True)
class Timing:
    """Wall time, CPU time and peak resident memory."""

    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def once(command: str, stdin: Iterable[memoryview] = ()) -> Timing:
    """Run a shell command in a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        usage = Path(scratch, "usage")
        # GNU time, since a child of this process would inherit its peak memory.
        timed = ["time", "-f", "%U %S %M", "-o", str(usage), *shlex.split(command)]
        started = time.perf_counter()
        with subprocess.Popen(
            timed, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process:
            assert process.stdin
            process.stdin.writelines(stdin)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        user, system, kilobytes = map(float, usage.read_text().split())
    return Timing(seconds, user + system, kilobytes / 1e6)


def side_by_side(*commands: str) -> list[Timing]:
    """Return each command's median over rounds that take turns, after one round that warms the caches."""
    rounds = [[once(command) for command in commands] for _ in range(1 + int(os.environ.get("ROUNDS", "3")))]
    return [
        statistics.median_low((t.seconds, i, t) for i, t in enumerate(runs))[2]
        for runs in zip(*rounds[1:], strict=True)
    ]


def depthcall(*arguments: object, threads: int = 2) -> str:
    """Return the command line of a quiet run."""
    return shlex.join(map(str, [DEPTHCALL, *arguments, "--quiet", "--threads", threads]))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
