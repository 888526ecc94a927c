"""Packs what the page's scripts draw. All of it is deflated and in base64, so no name can end a script."""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from depthcall.genes.calls import GAINS, LOSSES
from depthcall.report.views.calls import STATE_COLUMNS
from depthcall.report.views.colouring import Colouring

Packed = dict[str, Any]

# Characters of the page that one set of calls may take.
_CALL_CHARACTERS = 6_000_000
# Places along the genome at which calls may end, once they are too many to keep exact: 100 kb in a human.
_MOST_COLUMNS = 30_000

_COPIES = pl.col("copy_number")
# Each detail of a call, and the step in which it is stored. Those that come first are kept longest.
_DETAILS = {
    "measured": (pl.col("fractional_copy_number") - _COPIES, 0.01),
    "event_confidence": (pl.col("event_confidence"), 1),
    "confidence": (pl.col("confidence"), 1),
    "low": (pl.col("copy_number_low") - _COPIES, 1),
    "high": (pl.col("copy_number_high") - _COPIES, 1),
    "log2_ratio": (pl.col("log2_ratio"), 0.001),
    "subclonal_fraction": (pl.col("subclonal_fraction"), 0.01),
    "allele_fraction": (pl.col("allele_fraction"), 0.001),
    "expected_fraction": (pl.col("expected_fraction"), 0.001),
    "targets": (pl.col("targets"), 1),
}


def pack(value: Any) -> Packed:
    """Pack anything that JSON holds, and arrays, whose numbers keep five digits."""

    def listed(array: np.ndarray | np.generic) -> Any:
        if array.dtype.kind != "f":
            return array.tolist()
        rounded = [None if math.isnan(value) else float(f"{value:.5g}") for value in array.ravel().tolist()]
        return np.array(rounded, object).reshape(array.shape).tolist()

    return {
        "packed": _deflated(
            json.dumps(value, default=listed, separators=(",", ":"), allow_nan=False).encode()
        )
    }


def pack_numbers(values: ArrayLike, step: float = 1, *, is_rising: bool = False) -> Packed:
    """Pack numbers to the nearest `step`, as planes of bytes. Sorted ones are smaller with `is_rising`."""
    steps = np.rint(np.ravel(values) / step)
    steps = np.diff(steps, prepend=0) if is_rising else steps
    is_known = np.isfinite(steps)
    least = float(steps.min(where=is_known, initial=0))
    # 0 stands for an unknown value.
    codes = np.where(is_known, steps - (least - 1), 0)
    width = max(-(-int(codes.max(initial=0)).bit_length() // 8), 1)
    size = 1 << (width - 1).bit_length()
    planes = codes.astype(f"<u{size}").view(np.uint8).reshape(-1, size).T[:width]
    return {
        "packed": _deflated(planes.tobytes()),
        "width": width,
        "least": least,
        "step": step,
        "is_rising": is_rising,
    }


def characters(packed: Any) -> int:
    """Return about how much of the page something takes."""
    if isinstance(packed, dict):
        return sum(len(key) + characters(value) for key, value in packed.items())
    return len(packed if isinstance(packed, str) else json.dumps(packed))


def pack_calls(calls: pl.DataFrame, rows: int, colourings: Sequence[Colouring]) -> Packed:
    """Pack `placed_calls`. Where they would outgrow the page, their details go, and then their exact ends."""
    states = calls.select(*STATE_COLUMNS).unique(maintain_order=True)
    numbered = states.with_row_index("state")
    calls = calls.join(numbered, on=list(STATE_COLUMNS), nulls_equal=True, maintain_order="left")
    directions = dict.fromkeys(GAINS, "gain") | dict.fromkeys(LOSSES, "loss")
    described = states.select(
        *STATE_COLUMNS,
        shades=pl.struct(colouring.shade.alias(colouring.name) for colouring in colourings),
        direction=pl.col("call").replace_strict(directions, default=None),
    )
    packed = _pack_spans(calls, rows) | {"states": pack(described.to_dicts()), "details": {}}
    for name, (detail, step) in _DETAILS.items():
        values = calls.select(detail).to_series()
        if values.null_count() < len(values):
            packed["details"][name] = pack_numbers(values.to_numpy(), step)
            if characters(packed) > _CALL_CHARACTERS:
                del packed["details"][name]
                break
    count = _MOST_COLUMNS
    while characters(packed) > _CALL_CHARACTERS and count > 1:
        packed |= _pack_spans(_coarsened(calls, count), rows)
        count //= 3
    return packed


def _pack_spans(calls: pl.DataFrame, rows: int) -> Packed:
    """Cells share breakpoints, so ends are indices into `edges`. Most calls start as another ends."""
    edges = pl.concat([calls["left"], calls["right"]]).unique().sort().to_numpy()
    left, right = (np.searchsorted(edges, calls[edge].to_numpy()) for edge in ("left", "right"))
    row = calls["row"].cast(pl.Int64).to_numpy()
    before = np.where(np.diff(row, prepend=-1) == 0, np.roll(right, 1), 0)
    return {
        "edges": pack_numbers(edges, is_rising=True),
        "counts": pack_numbers(np.bincount(row, minlength=rows)),
        "gap": pack_numbers(left - before),
        "right": pack_numbers(right),
        "state": pack_numbers(calls["state"].to_numpy()),
    }


def _coarsened(calls: pl.DataFrame, count: int) -> pl.DataFrame:
    """Return ``row left right state``, with the ends moved to the nearest of `count` even steps."""
    step = max(calls["right"].to_numpy().max() // count, 1)
    moved = calls.select("row", "state", (pl.col("left", "right") + step // 2) // step * step)
    moved = moved.filter(pl.col("left") < pl.col("right"))
    is_joined = pl.all_horizontal(
        pl.col("left") == pl.col("right").shift(), *(pl.col(name).diff() == 0 for name in ("row", "state"))
    )
    stretches = moved.group_by(stretch=(~is_joined.fill_null(False)).cum_sum(), maintain_order=True)
    return stretches.agg(pl.first("row", "state", "left"), pl.last("right"))


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()
