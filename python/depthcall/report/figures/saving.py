"""Saves a figure as journals ask for it."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from depthcall.staging import staged_file

# Text stays text that an editor can change, and with a fixed salt and no date a rerun gives the same bytes.
_METADATA = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def save_figure(figure: Figure, path: Path, *, dpi: int, force: bool) -> None:
    """Write a PNG, SVG or PDF, by the suffix of `path`. The file appears whole or not at all."""
    with staged_file(path, force=force) as scratch:
        write_figure(figure, scratch, path.suffix.lower(), dpi)


def write_figure(figure: Figure, path: Path, suffix: str, dpi: int = 300) -> None:
    """Write the figure straight to `path`, which the caller has staged."""
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "depthcall", "pdf.fonttype": 42}):
        figure.savefig(path, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
