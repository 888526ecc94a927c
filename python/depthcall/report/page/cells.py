"""What the report of single cells holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from depthcall.genome.axis import Ints
from depthcall.lineage.differences import clone_differences
from depthcall.lineage.samples import clone_shares
from depthcall.report.page.common import chart_content, genome_content, heatmap_content
from depthcall.report.page.packing import Packed, characters, pack, pack_calls, pack_numbers
from depthcall.report.page.tables import PLACE, Titles, listed_genes, placed_table, table, user_columns
from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.charts import Chart
from depthcall.report.views.colouring import colourings
from depthcall.report.views.dots import DOTS, CellDots
from depthcall.report.views.heatmap import Heatmap
from depthcall.report.views.profiles import clone_profiles, drawn_clones
from depthcall.runs.cells import CellRun

# Characters of data in the page. The cells' dots, at up to one each, get what the rest leaves of them.
_PAGE_CHARACTERS = 8_800_000
# Dots of all cells together, at most, since a browser holds them unpacked.
_CELL_DOTS = 4_000_000
# Dots that a cell keeps, however many cells there are.
_FEWEST_DOTS = 25
# Dots of all clones together. They are finer than a picture, for zooming.
_CLONE_DOTS = 300_000
# A dot is stored as the root of its copy number, in these steps: 0.07 copies at two, and 0.3 at thirty.
_ROOT_STEP = 0.025

_CELL_COLUMNS: Titles = {
    "cell": ("Cell", None),
    "clone": ("Clone", 0),
    "ploidy": ("Ploidy", 2),
    "ploidy_confidence": ("Ploidy confidence", 0),
    "reads": ("Reads", 0),
    "mapd": ("MAPD", 3),
    "dimapd": ("DIMAPD", 2),
    "breakpoints": ("Breakpoints", 0),
    "sex": ("Sex", None),
    "noisy_reason": ("Flag", None),
    "is_normal": ("Normal", None),
}
_DIFFERENCE_COLUMNS: Titles = {
    "clones": ("Clones", None),
    "cells": ("Cells", 0),
    **PLACE,
    "length": ("Length", 0),
    "cytobands": ("Cytobands", None),
    "change": ("Change", None),
    "parent_copy_number": ("Copies before", 0),
    "copy_number": ("Copies", 0),
    "minor_copy_number": ("Minor", 0),
    "genes": ("Genes", None),
}


def cell_content(run: CellRun) -> Packed:
    """Return the page's data. Cells are numbered by their rows in the heatmap."""
    axis = GenomeAxis.of(run)
    heatmap = Heatmap.of_cells(run, axis)
    cells, offered = heatmap.table, colourings(heatmap.calls)
    charts = [_with_rows(chart, np.argsort(heatmap.order)) for chart in cell_charts(run)]
    content = genome_content(axis, run.contigs, run.annotation, heatmap.calls, offered) | {
        "heatmap": heatmap_content(heatmap, offered, "cell"),
        "table": pack(_cell_table(cells, run.metadata_columns)),
        "charts": pack(chart_content(charts)),
        "clone_of": pack(cells["clone"].to_list()),
        "reads": pack_numbers(cells["reads"]),
    }
    if len(clones := drawn_clones(run)) > 1:
        content["differences"] = pack(_difference_table(run, axis))
        if cells["sample"].n_unique() > 1:
            content |= {"shares": pack(_shares(run)), "sample_of": pack(cells["sample"].to_list())}

    room = min(_PAGE_CHARACTERS - characters(content) - 2 * _CLONE_DOTS, _CELL_DOTS)
    most = int(np.clip(room // len(cells), _FEWEST_DOTS, DOTS))
    dots = CellDots.of(
        run, axis, heatmap.order, most=most, clones=clones, most_pooled=_CLONE_DOTS // max(len(clones), 10)
    )
    profiles = clone_profiles(run, axis, dots)
    described = [
        {
            "number": clone,
            "title": profile.title,
            "size": len(cells.filter(clone=clone)),
            "colour": palette.clone_colour(clone),
            "x": pack_numbers(profile.x, is_rising=True),
            "y": pack_numbers(profile.y, 0.02),
        }
        for clone, profile in zip(clones, profiles, strict=True)
    ]
    clone_calls = pl.concat([profile.calls for profile in profiles] or [heatmap.calls.clear()])
    return content | {
        "dots": {
            "x": pack_numbers(dots.x, is_rising=True),
            "roots": pack_numbers(np.sqrt(dots.y), _ROOT_STEP),
        },
        "clones": {"profiles": described, "calls": pack_calls(clone_calls, len(clones), offered)},
    }


def _with_rows(chart: Chart, rows: Ints) -> Chart:
    layers = [
        layer if layer.rows is None else replace(layer, rows=rows[layer.rows]) for layer in chart.layers
    ]
    return replace(chart, layers=layers)


def _cell_table(cells: pl.DataFrame, metadata: list[str]) -> Packed:
    sample: Titles = {"sample": ("Sample", None)} if cells["sample"].n_unique() > 1 else {}
    own, choices = user_columns(cells, metadata)
    return table(
        cells.with_columns(is_normal=pl.when("is_normal").then(pl.lit("normal"))),
        {**_CELL_COLUMNS, **sample, **own},
        choices=["clone", "sex", "noisy_reason", "is_normal", "sample", *choices],
        facts=["clone", "ploidy", "reads", "dimapd", "noisy_reason", "sample"],
        shortcut=("Hide flagged cells", ~pl.col("is_noisy")),
    )


def _difference_table(run: CellRun, axis: GenomeAxis) -> Packed:
    differences = clone_differences(run).with_columns(
        pl.col("clones").cast(pl.List(pl.String)).list.join(", "), genes=listed_genes(pl.col("genes"))
    )
    # What all clones share sets none apart, so it comes last.
    is_shared = pl.col("cells") == run.cells["clone"].count()
    differences = differences.with_columns(clones=pl.when(is_shared).then(pl.lit("all")).otherwise("clones"))
    ordered = differences.sort(is_shared, maintain_order=True)
    return placed_table(ordered, axis, _DIFFERENCE_COLUMNS, choices=["clones", "change"])


def _shares(run: CellRun) -> list[Packed]:
    shares = clone_shares(run).filter(pl.col("cells") > 0)
    return [
        {
            "sample": sample,
            "parts": [
                part | {"colour": palette.clone_colour(part["clone"])}
                for part in parts.select("clone", "cells", "share").to_dicts()
            ],
        }
        for (sample,), parts in shares.group_by("sample", maintain_order=True)
    ]
