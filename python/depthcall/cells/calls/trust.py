"""What a cell's calls inherit from its clone's, and the reasons not to trust an event."""

import numpy as np
import polars as pl

from depthcall.cells.arrays import Flags, Ints
from depthcall.cells.calls.caller import painted
from depthcall.cells.layout import Layout
from depthcall.model.filters import filter_column

# Bases, or a hundredth of a smaller genome, from which an event of the normal cells is no bias or variant.
_LONG_EVENT = 20_000_000
# The share of a genome in events that a normal clone may have: a trisomy, but no more.
_NORMAL_SHARE = 0.06


def shared_by_normals(clones: list[pl.DataFrame], layout: Layout) -> Flags:
    """Return the usable bins of the short events that all normal clones have, if any clone is normal."""
    shortest, found = min(_LONG_EVENT, layout.bases[-1] / 100), []
    for calls in clones:
        is_event = painted(calls, pl.col("copy_number") != pl.col("baseline")).astype(bool)
        edges = np.union1d(np.flatnonzero(np.diff(is_event)) + 1, layout.contig_edges)
        is_whole = np.isin(edges[:-1], layout.contig_edges) & np.isin(edges[1:], layout.contig_edges)
        is_long = np.repeat(is_whole | (np.diff(layout.bases[edges]) >= shortest), np.diff(edges))
        if is_event.mean() <= _NORMAL_SHARE:
            # Bias neither empties a stretch nor amplifies it.
            is_slight = painted(calls, pl.col("copy_number").is_between(1, 2 * pl.col("baseline")))
            found.append(is_event & ~is_long & is_slight.astype(bool))
    return np.asarray(np.all(found, axis=0)) if found else np.zeros(len(layout), bool)


def no_surer_than(calls: pl.DataFrame, clones: pl.DataFrame, labels: Ints) -> pl.DataFrame:
    """Return the cells' `calls`, where what each shares with its clone has that clone's doubt too."""
    if clones.is_empty():
        return calls
    bins, label = clones["end"][-1], labels[calls["owner"].to_numpy()]
    middles = label * bins + (calls["first"] + calls["end"]).to_numpy() // 2
    theirs = clones[
        (clones["owner"] * bins + clones["first"]).to_numpy().searchsorted(middles, side="right") - 1
    ]
    is_taken = pl.Series(label >= 0) & (calls["copy_number"] == theirs["copy_number"])
    return calls.with_columns(
        pl.when(is_taken).then(pl.max_horizontal(name, theirs[name])).otherwise(name).alias(name)
        for name in ("log_error", "log_event_error", "is_artefact")
    )


def with_filter(calls: pl.DataFrame, **regions: Flags) -> pl.DataFrame:
    """Return `calls` with ``filter``. An event fails each of the `regions` that holds most of it."""
    first, end, is_event = calls["first"].to_numpy(), calls["end"].to_numpy(), pl.col("log_event_error") < 0
    reasons = {}
    for name, is_inside in regions.items():
        inside = np.diff(np.flatnonzero(is_inside).searchsorted([first, end]), axis=0)[0]
        reasons[name] = is_event & pl.Series(2 * inside > end - first)
    return calls.with_columns(filter_column(artefact=pl.col("is_artefact"), **reasons))
