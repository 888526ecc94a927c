"""Every command's help has an example that parses, and lists each option once."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from depthcall.cli import COMMANDS, main
from depthcall.cli.help import Expert


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_every_option_in_its_group(name):
    command = main.get_command(click.Context(main), name)
    everyday, _, expert = CliRunner().invoke(main, [name, "--help"]).output.partition("Expert options:")
    for option in (param for param in command.params if isinstance(param, click.Option)):
        row = re.compile(rf"^  (-\w, )?{max(option.opts, key=len)}(?![\w-])", re.M)
        is_expert = isinstance(option, Expert)
        assert (len(row.findall(everyday)), len(row.findall(expert))) == (not is_expert, is_expert)

    assert command.examples, "end the command's docstring with Examples:"
    for example in command.examples:
        assert f"\n  {example}\n" in everyday
        program, called, *arguments = shlex.split(example)
        assert (program, called) == ("depthcall", name)
        command.make_context(name, arguments)


def test_the_list_of_commands_cuts_no_description_short():
    listed = CliRunner().invoke(main, ["--help"], terminal_width=78).output.partition("Commands:")[2]
    assert len(listed.split("\n  ")) == len(COMMANDS) + 1
    assert "..." not in listed
