"""What the page's scripts draw, as named blobs: deflated and in base64, so no name can end a script."""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from depthcall.report.views import palette
from depthcall.report.views.axis import GenomeAxis
from depthcall.report.views.bulk_charts import bulk_charts, depth_scale
from depthcall.report.views.cell_charts import cell_charts
from depthcall.report.views.heatmap import MISSING, Rows, copy_number_bytes
from depthcall.report.views.profiles import DOTS, Profile, bulk_profile, cell_dots, clone_profiles
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

# These budgets keep 10,000 cells under 10 MB: at most 5.4 MB of dots, 3 MB of calls, and the tables.
_DOT_VALUES, _CALL_CHARACTERS = 4_000_000, 3_000_000
# A browser holds the calls unpacked. The most columns are 100 kb each in a human.
_CALL_VALUES, _MOST_COLUMNS = 50_000_000, 30_000
# A dot's byte is this times the root of its copy number: steps of 0.07 at two copies, and up to 40.
_DOT_SCALE = 40
_BULK_DOTS = 200_000

# The title and the decimals of each column of the tables. Text has no decimals.
_CELL_COLUMNS = {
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
}
_EVENT_COLUMNS = {
    "chrom": ("Contig", None),
    "first": ("First base", 0),
    "end": ("Last base", 0),
    "length": ("Length", 0),
    "change": ("Change", None),
    "copy_number": ("Copies", 0),
    "fractional_copy_number": ("Measured", 2),
    "confidence": ("Confidence", 0),
    "flag": ("Flag", None),
}
_SOLUTION_COLUMNS = {
    "rank": ("Rank", 0),
    "ploidy": ("Ploidy", 2),
    "purity": ("Purity", 2),
    "probability": ("Probability", 3),
}


def cell_content(run: CellRun) -> dict[str, str]:
    """Return ``data`` as JSON, and the ``calls`` and ``dots`` as a row of bytes for each cell."""
    axis, rows, cells = GenomeAxis.of(run), Rows.of(run), len(run.cells)
    x, y = cell_dots(run, axis, range(cells), min(DOTS, _DOT_VALUES // cells))
    dots = np.rint(_DOT_SCALE * np.sqrt(y[rows.order])).clip(max=MISSING - 1)

    columns = min(_MOST_COLUMNS, _CALL_VALUES // cells, 8 * len(run.bins))
    while (
        len(calls := _packed(copy_number_bytes(run, axis, rows.order.tolist(), columns))) > _CALL_CHARACTERS
    ):
        columns = int(columns * 0.8 * _CALL_CHARACTERS / len(calls))

    data = {
        **asdict(rows),
        "columns": columns,
        "missing": MISSING,
        "dot_scale": _DOT_SCALE,
        "dot_x": x.astype(np.int64),
        "clone_colours": [palette.clone_colour(clone) for clone in run.cells["clone"]],
        "clones": list(map(_profile, clone_profiles(run, axis, x, y))),
        "charts": list(map(asdict, cell_charts(run))),
        "cells": _table(run.cells, _CELL_COLUMNS),
    }
    return {
        "data": _json(axis, data),
        "calls": calls,
        "dots": _packed(np.nan_to_num(dots, nan=MISSING).astype(np.uint8)),
    }


def bulk_content(run: BulkRun) -> dict[str, str]:
    """Return ``data`` as JSON."""
    axis, scale = GenomeAxis.of(run), depth_scale(run)
    events = axis.place(run.events).sort("left")
    is_gain = pl.col("copy_number") > pl.col("baseline")
    described = events.with_columns(
        first=pl.col("start") + 1,
        length=pl.col("end") - pl.col("start"),
        change=pl.when(is_gain).then(pl.lit("gain")).otherwise(pl.lit("loss")),
        flag=pl.when("is_subclonal").then(pl.lit("subclonal")),
    )
    depth = {"zero": 2 * scale.normal_share, "spacing": scale.spacing}
    data = {
        "profile": _profile(bulk_profile(run, axis, _BULK_DOTS)) | {"depth": depth},
        "charts": list(map(asdict, bulk_charts(run))),
        "solutions": _table(run.solutions, _SOLUTION_COLUMNS),
        "events": _table(described, _EVENT_COLUMNS),
        "event_ranges": events.select("left", "right").rows(),
    }
    return {"data": _json(axis, data)}


def _profile(profile: Profile) -> dict[str, Any]:
    x, y = profile.x.astype(np.int64), profile.y.round(2)
    return {"title": profile.title, "calls": profile.calls.rows(), "x": x, "y": y}


def _table(frame: pl.DataFrame, columns: Mapping[str, tuple[str, int | None]]) -> dict[str, Any]:
    table = {}
    for name, (title, decimals) in columns.items():
        values = frame[name].fill_nan(None).round(4) if frame[name].dtype.is_float() else frame[name]
        table[name] = {"title": title, "decimals": decimals, "values": values.to_list()}
    return table


def _json(axis: GenomeAxis, data: dict[str, Any]) -> str:
    def listed(array: np.ndarray) -> Any:
        return (array.astype(np.float64).round(4) if array.dtype.kind == "f" else array).tolist()

    shared = {
        "contigs": axis.spans.to_dict(as_series=False),
        "colours": palette.COPY_NUMBERS,
        "most_dots": DOTS,
    }
    return _packed(json.dumps(shared | data, default=listed, separators=(",", ":"), allow_nan=False).encode())


def _packed(content: bytes | np.ndarray) -> str:
    return base64.b64encode(zlib.compress(bytes(content), 4)).decode()
