"""The one rule that names a sample, and the names of cells that come from files."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from depthcall.errors import UsageError

_FORMAT_SUFFIXES = re.compile(
    r"(?i)(?<=.)(\.(b?gz|bam|cram|sam|bed|bedgraph|bdg|bg|bw|bigwig|wig|txt|tsv|tab|csv|parquet|h5|h5ad|hdf5|cnn|cpn))+$"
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
    return _FORMAT_SUFFIXES.sub("", Path(path).name)


def file_cell_names(paths: Sequence[str]) -> list[str]:
    """Return each file's name without its extensions. Files named alike also get the folders that differ."""
    resolved = Counter(Path(path).resolve() for path in paths)
    if twice := next((path for path in paths if resolved[Path(path).resolve()] > 1), None):
        raise UsageError(f"{twice} is given twice.", "list each file once.")
    parts = [Path(path).absolute().parts for path in paths]
    names = ["stdin" if path == "-" else file_name(path) for path in paths]
    # Files of one folder can differ only in their extensions.
    places = Counter((part[:-1], name) for part, name in zip(parts, names, strict=True))
    names = [
        part[-1] if places[part[:-1], name] > 1 else name for part, name in zip(parts, names, strict=True)
    ]
    for depth in range(2, max(map(len, parts))):
        uses = Counter(names)
        names = [
            f"{part[-depth]}/{name}" if uses[name] > 1 and depth < len(part) else name
            for part, name in zip(parts, names, strict=True)
        ]
    return names


def distinct_names(names: Sequence[str], files: Sequence[str]) -> list[str]:
    """Return the cells' names, with its file's name before each one that several files share."""
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{file}:{name}" for name, file in zip(names, files, strict=True)]
