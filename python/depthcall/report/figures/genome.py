"""Draws the genome's axis, with its cytobands and the genes that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FuncFormatter

from depthcall.errors import UsageError
from depthcall.genes.annotation import genes_named, pick_genes
from depthcall.report.figures.drawing import LITERAL, new_figure, set_title, shortened
from depthcall.report.figures.labels import ContigNames, ContigTicks, Staggered
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.landmarks import placed_cytobands, placed_genes

# The share of the axis from which a contig gets a border and a name.
_BORDERED = 0.004
# The share of the axis that a letter of a cytoband's name needs, in a figure of the usual width.
_LETTER = 0.008
# Inches of height for the cytobands.
_BAND_HEIGHT = 0.16
# Lines over a picture for the names of genes, at most.
_GENE_LINES = 4


@dataclass(frozen=True, eq=False)
class Genome:
    """The axis of a figure. `bands` and `genes` are as from `landmarks.py`, and may have no rows."""

    axis: GenomeAxis
    bands: pl.DataFrame
    genes: pl.DataFrame

    @classmethod
    def of(
        cls,
        axis: GenomeAxis,
        contigs: pl.DataFrame,
        annotation: pl.DataFrame | None,
        region: str | None,
        label: str | Sequence[str],
    ) -> Self:
        """Cytobands are drawn within one contig. A gene that is the `region` is labelled too."""
        if annotation is None and label:
            raise UsageError("--label names genes, and the run has none.", "give them with --genes.")
        genes = None
        if annotation is not None:
            genes = genes_named(annotation, (region or "").strip())
            genes = (
                pl.concat([genes, pick_genes(annotation, label)]).unique(maintain_order=True)
                if label
                else genes
            )
        bands = placed_cytobands(contigs, axis)
        return cls(axis, bands if len(axis.spans) == 1 else bands.clear(), placed_genes(genes, axis))

    def x(self, positions: Any) -> Any:
        """Return where positions are drawn: within one contig, at their own bases."""
        return positions + (self.axis.spans["start"][0] if len(self.axis.spans) == 1 else 0)

    def stack(
        self, heights: dict[str, float], beside: dict[str, dict[str, float]] | None = None
    ) -> tuple[Figure, dict[str, Axes]]:
        """Return a figure whose panels lie above each other on this axis, and those panels by their labels.

        Parameters
        ----------
        heights
            The inches of each panel.
        beside
            For one panel, those on its left, each with its width as a share of the panel's.
        """
        heights = heights | ({"cytobands": _BAND_HEIGHT} if len(self.bands) else {})
        figure, beside = new_figure(0.9 + sum(heights.values())), beside or {}
        widths = next(iter(beside.values()), {})
        mosaic: Any = [[*beside.get(name, ["."] * len(widths)), name] for name in heights]
        panels: dict[str, Axes] = figure.subplot_mosaic(
            mosaic, height_ratios=list(heights.values()), width_ratios=[*widths.values(), 1]
        )
        figure.get_layout_engine().set(wspace=0, w_pad=0.02, hspace=0, rect=(0.005, 0, 0.99, 1))  # type: ignore[union-attr, call-arg]
        first, *others = stacked = [panels[name] for name in heights]
        for axes in others:
            axes.sharex(first)
        for axes in stacked:
            axes.tick_params(
                labelbottom=axes is stacked[-1], bottom=axes is stacked[-1] and len(self.axis.spans) == 1
            )
        if len(self.bands):
            self._draw_bands(panels["cytobands"])
        self._draw_scale(stacked[-1])
        return figure, panels

    def draw_borders(self, axes: Axes, colour: str) -> None:
        """Draw the borders of the contigs, or within one contig those of the genes."""
        large, edges = self._large_contigs(), self.axis.edges
        across: dict[str, Any] = {"transform": axes.get_xaxis_transform()}
        if len(self.axis.spans) > 1:
            axes.vlines(np.union1d(edges[large], edges[large + 1]), 0, 1, colour, lw=0.4, **across)
        # On a whole genome, a line would hide the focal event that it points to.
        elif len(self.genes):
            left, right = self.genes["left"].to_numpy(), self.genes["right"].to_numpy()
            marks = self.x(np.append(left, right[right - left > _BORDERED * self.axis.length]))
            axes.vlines(marks, 0, 1, palette.INK, "dotted", lw=0.7, label="genes", **across)

    def draw_heading(self, axes: Axes, title: str) -> None:
        """Write the title and the genes' names over the top panel."""
        notes = [
            axes.annotate(
                name,
                (self.x((left + right) / 2), 1),
                (0, 7),
                xycoords=axes.get_xaxis_transform(),
                textcoords="offset points",
                ha="center",
                size="small",
                style="italic",
                arrowprops={"arrowstyle": "-", "color": palette.MUTED, "lw": 0.6, "shrinkA": 0, "shrinkB": 0},
                **LITERAL,
            )
            for name, left, right in self.genes.iter_rows()
        ]
        # As many lines as there are genes within a name's width, about a sixteenth of the axis.
        lefts = self.genes["left"].to_numpy()
        crowded = np.searchsorted(lefts, lefts + self.axis.length / 16) - np.arange(len(lefts))
        lines = int(min(crowded.max(initial=0), _GENE_LINES))
        Staggered(axes, notes, lines)
        set_title(
            axes, title, 7 + 4 * bool(lines) + 1.2 * lines * FontProperties(size="small").get_size_in_points()
        )

    def _large_contigs(self) -> Any:
        return np.flatnonzero(np.diff(self.axis.edges) >= _BORDERED * self.axis.length)

    def _draw_scale(self, axes: Axes) -> None:
        """Write the contigs' names, or the positions if there is one contig."""
        axis = self.axis
        axes.set_xlim(self.x(0), self.x(axis.length))
        if len(axis.spans) == 1:
            size, unit = (1e6, "Mb") if axis.length >= 1e6 else (1e3, "kb")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda base, _: f"{base / size:,.10g}"))
            axes.set_xlabel(f"Position on {axis.spans['chrom'][0]} ({unit})", **LITERAL)
            return
        large, edges = self._large_contigs(), axis.edges
        labels = map(shortened, axis.spans["label"].gather(large))
        names = dict(zip((edges[large] + edges[large + 1]) / 2, labels, strict=True))
        font = FontProperties(size="small")
        ticks = ContigTicks(axes, names, font)
        axes.xaxis.set(major_locator=ticks, major_formatter=ContigNames(ticks))
        axes.tick_params(axis="x", length=0, labelsize=font.get_size_in_points())
        title = "Chromosome" if names else f"{len(axis.spans):,} contigs"
        axes.set_xlabel(title if axis.knots is None else f"{title}, with the targets evenly spaced")

    def _draw_bands(self, axes: Axes) -> None:
        spans = self.bands.select(self.x(pl.col("left")), size=pl.col("right") - pl.col("left")).rows()
        axes.broken_barh(spans, (0, 1), facecolors=self.bands["colour"].to_list(), linewidth=0)
        notes = [
            axes.annotate(
                name,
                (left + size / 2, 0.45),
                (0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                size="x-small",
                color="white" if to_rgb(colour)[1] < 0.55 else palette.INK,
            )
            for (left, size), name, colour in zip(
                spans, self.bands["name"], self.bands["colour"], strict=True
            )
            if size > _LETTER * len(name) * self.axis.length
        ]
        Staggered(axes, notes, 1)
        axes.set(ylim=(0, 1), yticks=[])
        axes.spines[:].set(color=palette.MUTED, linewidth=0.4)
