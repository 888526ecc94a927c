"""What every command has: ``--threads``, ``--quiet``, ``--force``, guarded inputs, and plain errors."""

import atexit
import functools
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

from depthcall.cli.help import GroupedCommand
from depthcall.cli.terminal import printable, reporting
from depthcall.errors import DepthcallError, UsageError
from depthcall.staging.sources import input_scope, note_inputs

_THREAD_VARIABLES = (
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def command(body: Callable[..., None]) -> click.Command:
    """Make a command of `body`, which receives `force` beside its own options."""

    @functools.wraps(body)
    def guarded(threads: int | None, quiet: bool, **options: Any) -> None:
        if threads:
            os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        # An idle BLAS thread would spin, and take a core from the kernels.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
        # The imports make many lasting objects and little garbage. Searching them takes a tenth of a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # A scheduler stops a job with SIGTERM, which should clean up as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with reporting(quiet=quiet), input_scope():
                note_inputs(*_inputs(options))
                body(**options)
        except DepthcallError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            _fail("out of memory.\nhint: use a machine with more memory, fewer --threads, or larger bins.", 1)
        except KeyboardInterrupt:
            _fail("interrupted.", 128 + signal.SIGINT)
        except (click.ClickException, BrokenPipeError):
            raise
        # A panic in Rust is no `Exception`.
        except BaseException as error:
            if "DEPTHCALL_DEBUG" in os.environ:
                raise
            hint = "please report it, with what the command prints when DEPTHCALL_DEBUG=1 is set."
            _fail(f"a fault in depthcall: {type(error).__name__}: {error}\nhint: {hint}", os.EX_SOFTWARE)

    made = click.command(cls=GroupedCommand)(guarded)
    made.params += [
        click.Option(
            ["-t", "--threads"],
            type=click.IntRange(1, 1024),
            metavar="N",
            help="Threads to use.  [default: the cores that this process may use]",
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print only warnings and errors."),
        click.Option(["-f", "--force"], is_flag=True, help="Replace an earlier output."),
    ]
    return made


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user set, so that the library's defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


def _inputs(options: dict[str, Any]) -> list[Any]:
    """Return every path that the user gave, but for the options whose name ends in ``output``."""
    parameters = click.get_current_context().command.params
    paths = {parameter.name for parameter in parameters if isinstance(parameter.type, click.Path)}
    return [
        value
        for name, value in options.items()
        if (name in paths or isinstance(value, os.PathLike)) and not name.endswith("output")
    ]


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {printable(message)}", err=True)
    sys.exit(status)
