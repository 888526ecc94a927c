"""The command line: a thin layer over the library.

Each command is the function of its name in the module of its name. It imports the library in its body, so
that ``--help`` is quick and ``--threads`` is set before any thread pool exists.
"""

from importlib import import_module

import click

COMMANDS = (
    "cells",
    "bulk",
    "pon",
    "count",
    "depth",
    "reference",
    "genes",
    "cohort",
    "export",
    "plot",
    "demo",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="depthcall", message="depthcall %(version)s")
def main() -> None:
    """Integer copy number from sequencing depth, for single cells and bulk samples."""
