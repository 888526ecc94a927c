"""Integer copy number from sequencing depth, for single cells and bulk samples."""

import inspect

import lazy_loader

from depthcall import forking

# The public names are in __init__.pyi. They load on first use, so that the command line starts fast
# and can bound the thread pools before Polars and NumPy make them.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
forking.watch_forks(__name__, __all__)


def __getattr__(name: str) -> object:
    value = _load(name)
    if inspect.isfunction(value):
        value = globals()[name] = forking.guarded(value)
        # Pickle finds a function by its module and its name.
        value.__module__ = __name__
    return value
