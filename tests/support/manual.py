"""Runs the examples of a page of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# These are what runs the tests.
SET_UP_COMMANDS = ("make ", "pip install", ". .venv")


def run_examples(page, files, folder):
    """Run the commands and then the Python, in `folder` and with links to `files`. Return what they print."""
    for file in files.iterdir():
        (folder / file.name).symlink_to(file)
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    commands = [line for kind, code in blocks if kind == "sh" for line in code.splitlines()]
    shell = "\n".join(line for line in commands if not line.startswith(SET_UP_COMMANDS))
    python = "\n".join(code for kind, code in blocks if kind == "python")
    assert shell or python

    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for command in (["sh", "-ec", shell], [sys.executable, "-c", python]):
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        printed += result.stdout
    return printed
