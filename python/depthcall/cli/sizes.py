"""The type of every option that is a size in bases."""

import click

from depthcall.errors import UsageError
from depthcall.inputs.sizes import parse_size


class _Bases(click.ParamType[int]):
    name = "size"

    def convert(self, value: str | int, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_size(value)
        except UsageError:
            self.fail(f'"{value}" is not a whole number of bases, such as 20000, 20kb or 1.5Mb.', param, ctx)


BASES = _Bases()
