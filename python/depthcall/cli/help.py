"""How ``--help`` is laid out: the description, examples, everyday options, and then expert options."""

import inspect

import click


class Expert(click.Option):
    """An option that few runs need. Give it as ``cls=Expert``; any other option is an everyday one."""


class GroupedCommand(click.Command):
    """A command whose docstring ends in ``Examples:``, with a command on each line below it."""

    @property
    def examples(self) -> list[str]:
        return [line.strip() for line in self._help_parts()[1].splitlines() if line.strip()]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self._help_parts()[0])
        with formatter.section("Examples"):
            for example in self.examples:
                # Never wrapped, so that it can be pasted.
                formatter.write(f"{'':{formatter.current_indent}}{example}\n")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, is_expert in (("Everyday options", False), ("Expert options", True)):
            options = [option for option in self.get_params(ctx) if isinstance(option, Expert) == is_expert]
            records = [option.get_help_record(ctx) for option in options if isinstance(option, click.Option)]
            if rows := [record for record in records if record]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def _help_parts(self) -> tuple[str, str]:
        description, _, examples = inspect.cleandoc(self.help or "").partition("\nExamples:\n")
        return description.rstrip(), examples
