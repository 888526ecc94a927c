"""The one rule that names a sample."""

import os
import re
from pathlib import PurePath

from depthcall.errors import UsageError

_FORMAT_SUFFIXES = re.compile(
    r"(?i)(?<=.)(\.(b?gz|bam|cram|sam|bed|bedgraph|bg|bw|bigwig|wig|txt|tsv|tab|csv|parquet|h5|h5ad|hdf5|cnn|cpn))+$"
)


def sample_name(name: str | None, found: str | None, source: object, *, unnamed: str = "sample") -> str:
    """Return the user's `name`, else the one `found` in the input, else that of the file `source`.

    An input names its sample by the column that was picked, or else by its reads' ``SM``.
    """
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise UsageError(f"the name {name!r} is not one line of text.", "give a name such as patient7.")
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "source", "-")
    is_file = os.fspath(path) not in ("-", "standard input", "the frame", "the counts")
    return name or found or (is_file and file_name(path)) or unnamed


def file_name(path: str | os.PathLike[str]) -> str:
    """Return a file's name without its folder and the suffixes of its format. Other dots stay."""
    return _FORMAT_SUFFIXES.sub("", PurePath(path).name)
