"""Brings a panel to a sample's bins."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.axis import Axis, Floats, Ints, contig_of
from depthcall.genome.bins import usual_width
from depthcall.genome.contigs import match_contigs
from depthcall.inputs.depth.values import Depth
from depthcall.normals.expectation import Covariates
from depthcall.normals.panel import BIN_COLUMNS, Panel
from depthcall.normals.pooling import depth_in

_logger = logging.getLogger(__name__)

# Share of the sample's bins that may cut across the panel's, as the last of each contig may. They go without.
_UNMATCHED_SHARE = 0.02
# Relative difference below which two depths are the same reads, rounded differently.
_SAME = 2e-3


class Matched(NamedTuple):
    """A panel, and for each of the sample's bins the row of the panel's that holds it, or -1."""

    panel: Panel
    rows: Ints

    def column(self, name: str, missing: float = np.nan) -> Floats:
        """Return a column of the panel for each of the sample's bins."""
        values = self.panel.bins[name].cast(pl.Float64).fill_null(missing).to_numpy()
        return np.where(self.rows >= 0, values[self.rows], missing)

    def added_to(self, known: Covariates) -> Covariates:
        """Return what is `known` with the panel's part, and with its GC and mappability if there are none."""
        gc, mappability = (
            self.column(name) if own is None and self.panel.bins[name].count() else own
            for name, own in (("gc", known.gc), ("mappability", known.mappability))
        )
        components = self.panel.components.take(self.rows, axis=1)
        components[:, self.rows < 0] = 0
        mean, variance = self.column("mean"), self.column("variance", 0)
        return replace(
            known, gc=gc, mappability=mappability, mean=mean, variance=variance, components=components
        )


def match_panel(
    panel: Panel, bins: pl.DataFrame, contigs: pl.DataFrame, source: str, *, is_exact: bool = True
) -> Matched:
    """Return the panel for sorted ``chrom start end``, refitted if each of them joins several of its bins.

    Parameters
    ----------
    contigs
        ``chrom length`` of the bins, as for `match_contigs`. `source` names them.
    is_exact
        False for stretches of per-base depth, which take the bin at their middle.

    Raises
    ------
    InputError
        If the panel is of another build, or its bins cut across these.
    """
    names = match_contigs(contigs, panel.contigs, source=source, other_source=panel.source)
    axis = Axis(panel.bins["chrom"].unique(maintain_order=True).to_list())
    renamed = bins.select(pl.col("chrom").cast(pl.String).replace_strict(names, default=None), "start", "end")
    (start, end), (low, high) = axis.positions(renamed), axis.positions(panel.bins)
    if not is_exact:
        start = (start + end) // 2
        end = start + 1
    first, last = np.searchsorted(high, start, "right"), np.searchsorted(low, end) - 1
    is_met = (start >= 0) & (first <= last)
    first, last = np.where(is_met, first, 0), np.where(is_met, last, 0)
    # Where a contig ends, either bin may hang over.
    is_end = np.append(np.diff(contig_of(low)) > 0, True)[last] & np.append(
        np.diff(contig_of(start)) != 0, True
    )
    is_end &= ~panel.bins["is_target"].to_numpy()[last]
    is_inside = is_met & (first == last) & (low[first] <= start) & ((end <= high[last]) | is_end)
    is_union = is_met & (low[first] == start) & ((end == high[last]) | is_end)
    is_joined = (is_union & ~is_inside).sum() > _UNMATCHED_SHARE * is_met.sum()
    is_matched = is_union if is_joined else is_inside
    if not is_met.any() or (is_met & ~is_matched).sum() > _UNMATCHED_SHARE * is_met.sum():
        row = int(np.argmax(is_met & ~is_matched))
        theirs = (
            "meets {}:{}-{}".format(*panel.bins.row(int(first[row]))[:3]) if is_met.any() else "meets none"
        )
        raise InputError(
            f"{panel.source} is on other bins than {source}: the sample's bin "
            f"{'{}:{}-{}'.format(*renamed.row(row))} {theirs}. The panel's are about "
            f"{usual_width(panel.bins):,} bases long.",
            "make the panel from normals that were counted as the sample was, in the same bins and targets.",
        )
    if not is_joined:
        return Matched(panel, np.where(is_matched, first, -1))
    kept = np.flatnonzero(is_matched)
    kept = kept[np.argsort(start[kept])]
    rows = np.full(len(bins), -1)
    rows[kept] = np.arange(len(kept))
    return Matched(_joined(panel, renamed[kept], first[kept], last[kept] + 1), rows)


def widened(panel: Panel, width: int) -> Panel:
    """Return the panel refitted on runs of its bins, if those are under `width` bases long."""
    count = -(-width // usual_width(panel.bins))
    if count <= 1:
        return panel
    first = (
        panel.bins.select(pl.int_range(pl.len()).over("chrom") % count == 0).to_series().arg_true().to_numpy()
    )
    past = np.append(first[1:], len(panel.bins)).astype(np.int64)
    bins = panel.bins["chrom", "start"][first].with_columns(panel.bins["end"].gather(past - 1))
    return _joined(panel, bins, first, past)


def _joined(panel: Panel, bins: pl.DataFrame, first: Ints, past: Ints) -> Panel:
    """The panel of the same reads in `bins`, each of which holds its rows from `first` up to `past`."""

    def sums(values: Floats) -> Floats:
        totals = np.append(0, np.cumsum(values, dtype=np.float64))
        return np.asarray(totals[past] - totals[first])

    old = panel.bins
    size = (old["end"] - old["start"]).to_numpy()

    def means(name: str) -> pl.Series:
        known = sums(size * old[name].is_not_null().to_numpy())
        values = sums(size * old[name].fill_null(0).to_numpy()) / np.where(known > 0, known, np.nan)
        return pl.Series(name, values, nan_to_null=True)

    is_target = pl.Series("is_target", sums(old["is_target"].to_numpy()) > 0)
    reads = np.array([sums(row) for row in panel.reads()], np.float32)
    _logger.info("refitted %s on the sample's wider bins.", panel.source)
    return panel.refitted(bins.hstack([means("gc"), means("mappability"), is_target]), reads, panel.names)


def without_sample(panel: Panel, depth: Depth) -> Panel:
    """Return the panel refitted without the sample, if that is one of its normals, as in a batch's own panel.

    Otherwise the panel would explain the sample's noise and part of its events away.
    """
    probes = panel.bins[panel.probe_rows]
    means, has_data = depth_in(depth, probes, panel.contigs, panel.source)
    own, theirs = (means * (probes["end"] - probes["start"]).to_numpy())[has_data], panel.probes[:, has_data]
    if len(panel.names) < 2 or not own.any():
        return panel
    scaled = theirs * (own.sum() / np.maximum(theirs.sum(axis=1, keepdims=True), 1e-30))
    is_same = np.isclose(scaled, own, rtol=_SAME).all(axis=1)
    if not is_same.any() or is_same.all():
        return panel
    names = [name for name, same in zip(panel.names, is_same, strict=True) if not same]
    _logger.info(
        'the sample is "%s" of %s, so the panel is refitted without it.',
        panel.names[is_same.argmax()],
        panel.source,
    )
    return panel.refitted(panel.bins[BIN_COLUMNS], panel.reads()[~is_same], names)
