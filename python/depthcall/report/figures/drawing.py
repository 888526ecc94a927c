"""What all figures share: their size, titles and legends."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from depthcall.report.views import palette

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The text properties that keep a name such as ``$x$`` as it is."""

WIDTH = 11
"""In inches: the width of a slide, with text that is still legible across a journal's page."""

# Lines of a legend in an inch of the figure's height.
_LEGEND_LINES = 5
# Letters of a name in a legend or on an axis. A longer one would squeeze the picture.
_LONGEST_NAME = 32


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(height: float) -> Figure:
    return NotebookFigure(figsize=(WIDTH, height), layout="constrained")


def set_title(axes: Axes, title: str, pad: float | None = None) -> None:
    axes.set_title(title, loc="left", fontsize="medium", pad=pad, **LITERAL)


def shortened(name: str, letters: int = _LONGEST_NAME) -> str:
    """Return a long name without its middle."""
    half = letters // 2
    return name if len(name) <= letters else f"{name[: half - 1]}…{name[-half:]}"


def draw_marks_key(figure: Figure, marks: Sequence[Artist]) -> None:
    """Draw a legend of labelled lines or points under the figure, where it takes none of its width."""
    if marks:
        style: dict[str, Any] = {
            "frameon": False,
            "fontsize": "small",
            "handlelength": 1.3,
            "columnspacing": 1,
        }
        figure.legend(handles=marks, loc="outside lower right", ncols=len(marks), borderpad=0, **style)


def draw_key(figure: Figure, keys: Sequence[tuple[str, Mapping[str, str]]]) -> None:
    """Draw a legend at the right of the figure, with the colours under each title."""
    handles: list[Artist] = []
    labels: list[str] = []
    titles = []
    for title, key in keys:
        titles.append(len(labels))
        handles += [
            Patch(visible=False),
            *(Patch(fc=colour, ec=palette.MUTED, lw=0.4) for colour in key.values()),
        ]
        labels += [title, *key]
    legend = figure.legend(
        handles,
        list(map(shortened, labels)),
        loc="outside right upper",
        ncols=-(-len(labels) // int(_LEGEND_LINES * figure.get_figheight() + 1)),
        frameon=False,
        fontsize="small",
        handlelength=1,
        labelspacing=0.3,
        columnspacing=1,
    )
    for number, text in enumerate(legend.get_texts()):
        text.set(fontweight="bold" if number in titles else "normal", **LITERAL)
