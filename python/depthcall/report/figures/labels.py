"""Labels along the genome that never overprint. They are placed as the figure is drawn, at its size then."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter, Locator

# Room between two labels, as a share of the font's size.
_GAP = 0.3
_POINTS_AN_INCH = 72


def _lines_of(axes: Axes, places: Sequence[float], widths: Sequence[float], lines: int) -> list[int | None]:
    """Return the first line with room for each label in turn, if any. Widths are in points."""
    low, high = axes.get_xlim()
    points = axes.bbox.width * _POINTS_AN_INCH / axes.figure.dpi / (high - low)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(lines)]
    chosen = []
    for place, width in zip(np.multiply(places, points), widths, strict=True):
        free = (
            line
            for line, others in enumerate(taken)
            if all(abs(place - other) >= (width + size) / 2 for other, size in others)
        )
        chosen.append(line := next(free, None))
        if line is not None:
            taken[line].append((place, width))
    return chosen


def _width(text: str, font: FontProperties) -> float:
    return (
        float(text_to_path.get_text_width_height_descent(text, font, False)[0])
        + _GAP * font.get_size_in_points()
    )


class ContigTicks(Locator):
    """The middles of the contigs whose names find room, on the first line or else on a second."""

    def __init__(self, axes: Axes, names: dict[float, str], font: FontProperties) -> None:
        self.axes, self.names = axes, names
        self.widths = [_width(name, font) for name in names.values()]

    def labels(self) -> dict[float, str]:
        lines = _lines_of(self.axes, list(self.names), self.widths, 2)
        named = zip(self.names.items(), lines, strict=True)
        return {place: "\n" * line + name for (place, name), line in named if line is not None}

    def __call__(self) -> Sequence[float]:
        return list(self.labels())


class ContigNames(Formatter):
    """The labels of `ContigTicks`. A dollar sign in a name starts no formula."""

    def __init__(self, ticks: ContigTicks) -> None:
        self.ticks = ticks

    def format_ticks(self, values: list[float]) -> list[str]:
        labels = self.ticks.labels()
        return [labels.get(value, "").replace("$", r"\$") for value in values]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]


class Staggered(Artist):
    """Moves each of some annotations up to the first of `lines` with room, and hides it if there is none."""

    zorder = -1

    def __init__(self, axes: Axes, notes: Sequence[Annotation], lines: int) -> None:
        super().__init__()
        self.panel, self.notes, self.lines = axes, notes, lines
        self.rises = [note.xyann[1] for note in notes]
        self.set_in_layout(False)
        axes.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        widths = [_width(note.get_text(), note.get_fontproperties()) for note in self.notes]
        lines = _lines_of(self.panel, [note.xy[0] for note in self.notes], widths, self.lines)
        for note, rise, line in zip(self.notes, self.rises, lines, strict=True):
            note.set_visible(line is not None)
            note.xyann = (0, rise + 1.2 * (line or 0) * note.get_fontproperties().get_size_in_points())
