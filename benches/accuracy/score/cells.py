"""Score single-cell calls against a truth folder.

A run holds segments.parquet (cell, chrom, start, end, copy_number, confidence) and cells.parquet
(cell, clone, is_noisy). The folder holds counts.parquet, cells.tsv and, where known, truth.parquet.
Copy number is judged in the bins of mappability above 0.9, in every cell of kind `good`,
flagged or not.

  wrong_ploidy      share of cells whose mean copy number is more than 15% off
  wrong_bins        share of bins with another copy number, or with none
  wrong_bins_median the same for the median cell, which a few odd cells in real data cannot move
  edge_errors       (missed + false breakpoints) / true breakpoints, within 500 kb
  false_edges       false breakpoints per cell
  small_shared      share found of the 0.2-1 Mb segments that 10 or more cells have
  private           share found of the 1-5 Mb segments that one cell alone has
  confident_wrong   share of the segments of confidence 20 or more that are mostly wrong
  confident_bins    share of bins in such segments
  clone_agreement   adjusted Rand index with the true clones
  noisy_missed      share of replicating and empty cells that are not flagged
  noisy_false       share of good cells that are flagged
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from accuracy.running import scored_run

TOLERANCE = 500_000
CONTIG_STRIDE = 10**10  # lays the contigs on one axis, far apart


def on_axis(frame: pl.DataFrame, contigs: list[str]) -> pl.DataFrame:
    offsets = {name: i * CONTIG_STRIDE for i, name in enumerate(contigs)}
    offset = pl.col("chrom").cast(pl.String).replace_strict(offsets, default=None, return_dtype=pl.Int64)
    return (
        frame.with_columns(pl.col("start", "end").cast(pl.Int64) + offset).drop_nulls("start").sort("start")
    )


def by_cell(segments: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {cell: rows for (cell,), rows in segments.drop_nulls("copy_number").group_by("cell")}


def paint(segments: pl.DataFrame | None, centres: np.ndarray) -> np.ndarray:
    """Copy number per bin; -1 where there is none."""
    copies = np.full(len(centres), -1)
    if segments is not None:
        for (left, right), value in zip(spans(segments, centres), segments["copy_number"], strict=True):
            copies[left:right] = value
    return copies


def spans(segments: pl.DataFrame, centres: np.ndarray) -> np.ndarray:
    return np.searchsorted(centres, segments.select("start", "end").to_numpy())


def breakpoints(copies: np.ndarray, centres: np.ndarray) -> list[tuple[int, int, int]]:
    """(left centre, right centre, direction) of each change within a contig."""
    copies, centres = copies[copies >= 0], centres[copies >= 0]
    step = np.sign(np.diff(copies)) * (np.diff(centres) < CONTIG_STRIDE / 2)
    return [(centres[i], centres[i + 1], step[i]) for i in np.flatnonzero(step)]


def match_edges(true: list, called: list) -> int:
    """Remove the matches from `called` and return their number."""
    found = 0
    for left, right, step in true:
        near = [e for e in called if e[2] == step and e[0] - right < TOLERANCE and left - e[1] < TOLERANCE]
        if near:
            called.remove(min(near, key=lambda e: abs(e[0] - left)))
            found += 1
    return found


def adjusted_rand(a: list, b: list) -> float:
    def pairs(labels) -> float:
        return sum(n * (n - 1) / 2 for n in Counter(labels).values())

    chance = pairs(a) * pairs(b) / pairs([0] * len(a))
    return (pairs(zip(a, b, strict=True)) - chance) / ((pairs(a) + pairs(b)) / 2 - chance)


def score(segments: pl.DataFrame, cells: pl.DataFrame | None, folder: Path) -> dict[str, float]:
    bins = pl.read_parquet(folder / "counts.parquet", columns=["chrom", "start", "end", "mappability"])
    contigs = bins["chrom"].unique(maintain_order=True).to_list()
    bins = on_axis(bins.filter(pl.col("mappability").fill_nan(0) > 0.9), contigs)
    centres = ((bins["start"] + bins["end"]) // 2).to_numpy()
    known = pl.read_csv(folder / "cells.tsv", separator="\t")
    good = known.filter(pl.col("kind") == "good")
    calls = by_cell(on_axis(segments.with_columns(pl.col("cell").cast(pl.String)), contigs))

    truths, carriers = {}, Counter()
    if (folder / "truth.parquet").exists():
        truth = on_axis(pl.read_parquet(folder / "truth.parquet"), contigs)
        truths, carriers = by_cell(truth), Counter(truth.select("start", "end").rows())

    means, totals = defaultdict(list), Counter()
    for row in good.iter_rows(named=True):
        called = calls.get(row["cell"])
        got, expected = paint(called, centres), paint(truths.get(row["cell"]), centres)
        ploidy = row.get("ploidy") or expected[expected >= 0].mean()
        mean = got[got >= 0].mean() if (got >= 0).any() else 0
        means["wrong_ploidy"].append(abs(mean / ploidy - 1) > 0.15)
        if not truths:
            continue
        means["wrong_bins"].append((got != expected)[expected >= 0].mean())

        true_edges, false_edges = (
            breakpoints(expected, centres),
            breakpoints(np.where(expected < 0, -1, got), centres),
        )
        totals["breakpoints"] += len(true_edges)
        totals["edge_errors"] += len(true_edges) - match_edges(true_edges, false_edges) + len(false_edges)
        means["false_edges"].append(len(false_edges))

        true = truths[row["cell"]]
        for (start, end), (left, right) in zip(
            true.select("start", "end").rows(), spans(true, centres), strict=True
        ):
            if right - left >= 8:
                found = (got[left:right] == expected[left:right]).mean() > 0.5
                if 2e5 <= end - start <= 1e6 and carriers[start, end] >= 10:
                    means["small_shared"].append(found)
                if 1e6 <= end - start <= 5e6 and carriers[start, end] == 1:
                    means["private"].append(found)

        if called is not None and "confidence" in called.columns:
            sure = [s for s in spans(called.filter(pl.col("confidence") >= 20), centres) if s[1] > s[0]]
            means["confident_bins"].append(sum(b - a for a, b in sure) / len(centres))
            means["confident_wrong"] += [
                (got[a:b] != expected[a:b])[expected[a:b] >= 0].mean() > 0.5
                for a, b in sure
                if (expected[a:b] >= 0).any()
            ]

    if truths:
        means["wrong_bins_median"] = [np.median(means["wrong_bins"])]
    if totals["breakpoints"]:
        means["edge_errors"] = [totals["edge_errors"] / totals["breakpoints"]]
    if cells is not None:
        cells = cells.with_columns(pl.col("cell").cast(pl.String))
        both = known.join(cells, on="cell", how="left", suffix="_called")
        is_good = pl.col("kind") == "good"
        if "is_noisy" in cells.columns:
            means["noisy_false"] = both.filter(is_good)["is_noisy"].fill_null(True).to_list()
            bad = both.filter(pl.col("kind").is_in(["replicating", "empty"]))
            means["noisy_missed"] = (~bad["is_noisy"].fill_null(False)).to_list()
        if "clone_called" in both.columns and good["clone"].n_unique() > 1:
            labels = both.filter(is_good).select("clone", "clone_called")
            means["clone_agreement"] = [adjusted_rand(*labels.to_dict(as_series=False).values())]
    return {name: round(float(np.mean(values)), 5) for name, values in means.items() if values}


def measure(folder: Path, options: Sequence[str] = ()) -> dict[str, float]:
    with scored_run("cells", folder / "counts.parquet", *options) as run:
        return score(
            pl.read_parquet(run / "segments.parquet"), pl.read_parquet(run / "cells.parquet"), folder
        )
