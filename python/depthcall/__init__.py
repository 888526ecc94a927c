"""Integer copy number from sequencing depth, for single cells and bulk samples."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use, so that the command line starts fast
# and can bound the thread pools before Polars and NumPy make them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
