"""Score bulk calls against a truth folder.

The folder holds truth.bed and truth.json, whose `tolerance` says how close a breakpoint must be.

  wrong_bases      share of the truth's bases with another copy number, or with none
  edge_errors      (missed + false breakpoints) / true breakpoints
  false_edges      called breakpoints with no true breakpoint of the same direction within the tolerance
  edge_median      median distance in bases, over the breakpoints that were found
  edges_exact      share of the true breakpoints found within 10 bases
  called_in_gaps   share of the bases between the truth's segments that are called 0; in the
                   simulations these are assembly gaps
  confident_wrong  share of the segments of confidence 20 or more that are mostly wrong
  confident_bases  share of the truth's bases in such segments
  interval_cover   share of the found breakpoints whose true position lies in start_low..start_high
  interval_median  median width of those intervals
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from accuracy.running import scored_run

COLUMNS = ["chrom", "start", "end", "copy_number"]


def copy_number_at(segments: pl.DataFrame, positions: np.ndarray) -> np.ndarray:
    """-1 where no segment covers the position."""
    if segments.is_empty():
        return np.full(len(positions), -1)
    start, end, copies = (segments[c].to_numpy() for c in COLUMNS[1:])
    row = np.searchsorted(start, positions, "right") - 1
    return np.where((row >= 0) & (positions < end[row]), copies[row], -1)


def breakpoints(segments: pl.DataFrame, truth: pl.DataFrame, tolerance: int) -> list[tuple[int, int, int]]:
    """(position, direction, row to its right) of each change away from the truth's gaps and ends."""
    start, end, copies = (segments[c].to_numpy() for c in COLUMNS[1:])
    position, step = (start[1:] + end[:-1]) // 2, np.sign(np.diff(copies))
    judged = step != 0
    for offset in (-tolerance, 0, tolerance):
        judged &= copy_number_at(truth, position + offset) >= 0
    return list(zip(position[judged], step[judged], np.flatnonzero(judged) + 1, strict=True))


def score(calls: pl.DataFrame, truth_folder: Path) -> dict[str, float]:
    truth = pl.read_csv(
        truth_folder / "truth.bed",
        separator="\t",
        has_header=False,
        schema=dict(zip(COLUMNS, [pl.String, pl.Int64, pl.Int64, pl.Int64], strict=True)),
    )
    tolerance = json.loads((truth_folder / "truth.json").read_text())["tolerance"]
    calls = calls.with_columns(pl.col("chrom").cast(pl.String), pl.col(COLUMNS[1:]).cast(pl.Int64))
    wrong = true_edges = false_edges = gap_bases = gap_losses = confident_bases = 0
    distances, intervals, confident_wrong = [], [], []
    for (chrom,), true in truth.group_by("chrom"):
        called = calls.filter(pl.col("chrom") == chrom).drop_nulls("copy_number").sort("start")
        cuts = np.unique(np.concatenate([f[c] for f in (true, called) for c in ("start", "end")]))
        expected, got = copy_number_at(true, cuts[:-1]), copy_number_at(called, cuts[:-1])
        known, sizes = expected >= 0, np.diff(cuts)
        wrong += int(sizes[known & (expected != got)].sum())
        gap = ~known & (cuts[:-1] > true["start"].min()) & (cuts[:-1] < true["end"].max())
        gap_bases += int(sizes[gap].sum())
        gap_losses += int(sizes[gap & (got == 0)].sum())

        if "confidence" in called.columns:
            for left, right in np.searchsorted(
                cuts, called.filter(pl.col("confidence") >= 20)["start", "end"]
            ):
                if judged := int((sizes * known)[left:right].sum()):
                    confident_bases += judged
                    confident_wrong.append((sizes * known * (expected != got))[left:right].sum() > judged / 2)

        unclaimed = breakpoints(called, true, tolerance)
        for position, step, _ in breakpoints(true, true, tolerance):
            true_edges += 1
            near = [e for e in unclaimed if e[1] == step and abs(e[0] - position) <= tolerance]
            if near:
                unclaimed.remove(best := min(near, key=lambda e: abs(e[0] - position)))
                distances.append(abs(int(best[0] - position)))
                if "start_low" in called.columns:
                    low, high = called["start_low", "start_high"].fill_null(0).row(int(best[2]))
                    intervals.append((low <= position <= high, high - low))
        false_edges += len(unclaimed)

    bases = (truth["end"] - truth["start"]).sum()
    figures = {"wrong_bases": wrong / bases, "true_edges": true_edges, "false_edges": false_edges}
    if gap_bases:
        figures["called_in_gaps"] = gap_losses / gap_bases
    if confident_wrong:
        figures["confident_wrong"] = float(np.mean(confident_wrong))
        figures["confident_bases"] = confident_bases / bases
    if intervals:
        covered, widths = zip(*intervals, strict=True)
        figures["interval_cover"], figures["interval_median"] = (
            float(np.mean(covered)),
            float(np.median(widths)),
        )
    if true_edges:
        figures["edge_errors"] = (true_edges - len(distances) + false_edges) / true_edges
        figures["edges_exact"] = sum(d <= 10 for d in distances) / true_edges
        figures["edge_median"] = float(np.median(distances)) if distances else float("inf")
    return {name: round(value, 5) for name, value in figures.items()}


def measure(folder: Path, options: Sequence[str] = ()) -> dict[str, float]:
    reference = ["--reference", folder / "genome.fa"] if (folder / "genome.fa").exists() else []
    stated = json.loads((folder / "truth.json").read_text()).get("options", [])
    with scored_run("bulk", next(folder.glob("depth.bedgraph*")), *reference, *stated, *options) as run:
        return score(pl.read_parquet(run / "segments.parquet"), folder)
