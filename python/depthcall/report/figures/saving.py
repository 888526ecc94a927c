"""Saves a figure as journals ask for it."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from depthcall.staging import staged_file

# Text stays text that an editor can change, and with a fixed salt and no date a rerun gives the same bytes.
_METADATA = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def save_figure(figure: Figure, path: Path, *, dpi: int, force: bool) -> None:
    """Write a PNG, SVG or PDF, by the suffix of `path`. The file appears whole or not at all."""
    suffix = path.suffix.lower()
    settings = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "depthcall", "pdf.fonttype": 42})
    with settings, staged_file(path, force=force) as scratch:
        figure.savefig(scratch, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
