"""Prints two tables on real diploid cells, with clones and private events laid on by thinning their reads.

The first has the errors in amplified tumour cells, by what shows the bias that all cells share. The second
has how often events of each score are wrong: most of such an event was not changed in its direction.
"""

import logging
from itertools import pairwise

import numpy as np
import polars as pl
from timing import print_row

import depthcall
from accuracy import data
from accuracy.score.cells import CONTIG_STRIDE, breakpoints, match_edges

BINS = ["chrom", "start", "end", "gc", "mappability"]
DRAWS = 6
HIGHEST = 4
SCORES = [5, 15, 25, 35, 256]


def diploid_cells(case: str) -> pl.DataFrame:
    folder = data.folder() / "cells" / case
    names = pl.read_csv(folder / "cells.tsv", separator="\t").filter(kind="good")["cell"]
    counts = pl.read_parquet(folder / "counts.parquet").select(*BINS, *names[:100])
    # The truth leaves out the bins that the source has no counts for.
    known = depthcall.copy_number_matrix(pl.read_parquet(folder / "truth.parquet"), counts, names[:1])[0] >= 0
    # A few of these cells have a loss of their own, tens of megabases long.
    normal = depthcall.call_cells(counts).cells.filter("is_normal")["cell"]
    return counts.filter(known).select(*BINS, *normal)


def with_events(
    copies: np.ndarray, events: int, shares: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    """Add gains and losses of one copy, whose `shares` of the genome are even in the logarithm."""
    copies = copies.copy()
    for _ in range(events):
        size = int(len(copies) * np.exp(rng.uniform(*np.log(shares))))
        first = rng.integers(len(copies) - size)
        copies[first : first + size] += rng.choice([-1, 1])
    return copies.clip(1, HIGHEST)


def tumour_cells(
    cells: pl.DataFrame, private: int, rng: np.random.Generator
) -> tuple[pl.DataFrame, np.ndarray]:
    """Return the cells thinned to two clones with `private` events each, and their copy numbers."""
    trunk = with_events(with_events(np.full(len(cells), 2), 5, (0.05, 0.25), rng), 6, (0.002, 0.02), rng)
    clones = [trunk, with_events(trunk, 2, (0.03, 0.1), rng)]
    names = cells.drop(BINS).columns
    truth = np.array([with_events(clones[at % 2], private, (0.001, 0.03), rng) for at in range(len(names))])
    # Some libraries count each read as a half.
    reads = rng.binomial(np.rint(cells[names].to_numpy().T).astype(int), truth / HIGHEST)
    return cells[BINS].hstack(pl.DataFrame(reads, names, orient="col")), truth


def errors(run: depthcall.CellRun, truth: np.ndarray) -> list[float]:
    """Return the first cells' share of wrong bins, and their false and missed breakpoints each."""
    bins = run.bins.filter(is_judged := run.bins["mappability"].fill_nan(0) > 0.9)
    centres = bins.select(
        pl.col("chrom").rle_id().cast(pl.Int64) * CONTIG_STRIDE + pl.col("start")
    ).to_numpy()[:, 0]
    calls = depthcall.copy_number_matrix(run.segments, bins, run.cells["cell"][: len(truth)])
    truth, false, missed = truth[:, is_judged], 0, 0
    for called, true in zip(calls, truth, strict=True):
        found, wanted = breakpoints(called, centres), breakpoints(true, centres)
        missed += len(wanted) - match_edges(wanted, found)
        false += len(found)
    return [100 * np.mean(calls != truth), false / len(truth), missed / len(truth)]


def bias_errors(cells: pl.DataFrame, rng: np.random.Generator) -> dict[str, list[float]]:
    names = rng.permutation(cells.drop(BINS).columns).tolist()
    normals = cells.select(*BINS, *names[len(names) // 2 :])
    tumour, truth = tumour_cells(cells.select(*BINS, *names[: len(names) // 2]), 1, rng)
    total = normals.drop(BINS).sum_horizontal()
    mean = (total / total.filter(total > 0).median() / pl.col("mappability")).clip(0.1).fill_nan(1)
    runs = {
        "No normal cells": depthcall.call_cells(tumour),
        "Divided by the normal cells' mean": depthcall.call_cells(
            tumour.with_columns(pl.exclude(BINS) / mean)
        ),
        "Normal cells in the sample": depthcall.call_cells(tumour.hstack(normals.drop(BINS))),
        "Normal cells as a panel": depthcall.call_cells(tumour, pon=depthcall.build_panel(normals)),
    }
    return {label: errors(run, truth) for label, run in runs.items()}


def scored_events(cells: pl.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Return the ``event_confidence`` of each passing event, and whether it is wrong."""
    tumour, truth = tumour_cells(cells, 4, rng)
    run = depthcall.call_cells(tumour)
    rows = run.bins.select("chrom", "start", "end").with_row_index()
    events = (
        run.segments.filter(pl.col("copy_number") != 2, filter="PASS")
        .join(run.cells.with_row_index("row").select("cell", "row"), on="cell")
        .join(rows.select("chrom", "start", first="index"), on=["chrom", "start"])
        .join(rows.select("chrom", "end", last="index"), on=["chrom", "end"])
    )
    columns = events.select("row", "first", "last", "copy_number", "event_confidence").iter_rows()
    return np.array(
        [
            (score, np.mean(np.sign(truth[row, first : last + 1] - 2) == np.sign(copies - 2)) < 0.5)
            for row, first, last, copies, score in columns
        ]
    )


def main() -> None:
    logging.disable(logging.WARNING)
    amplified, rng = diploid_cells("amplified-normal"), np.random.default_rng(1)
    draws = [bias_errors(amplified, rng) for _ in range(DRAWS)]
    print_row("Bias from", "Wrong bins, %", "False breakpoints a cell", "Missed breakpoints a cell")
    print_row(*["---"] * 4)
    for label in draws[0]:
        print_row(label, *(f"{figure:.2f}" for figure in np.mean([draw[label] for draw in draws], axis=0)))
    print()
    print_row("Wrong events", "Scored 5-14", "15-24", "25-34", "35 and over")
    print_row(*["---"] * 5)
    for label, cells in [("Amplified", amplified), ("Droplet", diploid_cells("droplet-normal"))]:
        score, is_wrong = np.concatenate([scored_events(cells, rng) for _ in range(2 * DRAWS)]).T
        groups = (is_wrong[(low <= score) & (score < high)] for low, high in pairwise(SCORES))
        print_row(label, *(f"{group.sum()} of {len(group)}" for group in groups))


if __name__ == "__main__":
    try:
        main()
    except data.NoDataError as error:
        print(f"Skipped: {error}")
