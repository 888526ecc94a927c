"""The formats that a run can be exported in. This imports nothing heavy, so that ``--help`` stays quick."""

from typing import NamedTuple


class Format(NamedTuple):
    """The kinds of run that a format fits, and the options that it takes for cells.

    The module of the format's name writes it, with ``write(run, path, **options)``.
    """

    kinds: tuple[str, ...]
    options: tuple[str, ...] = ()
    can_compress: bool = True


FORMATS = {
    "vcf": Format(("bulk",)),
    "bed": Format(("bulk", "cells"), ("by",)),
    "seg": Format(("bulk", "cells"), ("by",)),
    "tsv": Format(("bulk", "cells"), ("by", "table")),
    "matrix": Format(("cells",), ("by", "bin_size")),
    "tenx": Format(("cells",), can_compress=False),
    "h5ad": Format(("cells",), can_compress=False),
    "cnbins": Format(("cells",), ("bin_size",)),
    "medicc2": Format(("cells",), ("by",)),
    "newick": Format(("cells",), can_compress=False),
    "multiqc": Format(("bulk", "cells"), can_compress=False),
}
OWNERS = ("cells", "clones")
TABLES = {
    "bulk": ("quality", "segments", "events"),
    "cells": ("quality", "segments", "clones", "tree", "differences", "shares"),
}
"""What ``tsv`` writes of each kind of run."""
