"""Score single-cell calls by haplotype against a truth folder.

The run is as for score/cells.py, and its segments also have major_copy_number, minor_copy_number,
a_copy_number and b_copy_number. The folder also holds snps.parquet, and its truth.parquet has the last two
columns. Cells and bins are judged as in score/cells.py, less the bins whose truth by haplotype is null or
0+0. In a run, a null or an absent column is no call.

  wrong_states      share of bins with another major or minor copy number, or with none
  wrong_haplotypes  share of bins with another A or B copy number, or with none. A and B may be swapped
                    once for each chromosome, in all cells together. Reads cannot carry the phase past a
                    point where every cell is balanced or changes state, so a new swap is allowed wherever
                    fewer than 5 cells keep the same unequal copy numbers from one bin to the next.
  missed_loh        share of the bins with two or more copies, all of one haplotype, whose minor is not 0
  false_loh         share of the bins with both haplotypes whose minor is 0
  wrong_ploidy      as in score/cells.py
  wrong_bins        the same; of the total copy number
  clone_agreement   the same; the true clones may differ by haplotype alone
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from accuracy.running import scored_run
from accuracy.score import cells as score_cells
from accuracy.score.cells import CONTIG_STRIDE, by_cell, on_axis, paint

PHASING_CELLS = 5
FROM_DEPTH = ["wrong_ploidy", "wrong_bins", "clone_agreement"]


def matrices(segments: pl.DataFrame, names: list[str], cells: list[str], centres: np.ndarray) -> np.ndarray:
    """Copy numbers as (names, cells, bins); -1 where there is none."""
    copies = np.full((len(names), len(cells), len(centres)), -1, np.int16)
    for layer, name in zip(copies, names, strict=True):
        if name in segments.columns:
            calls = by_cell(segments.select(pl.col("cell").cast(pl.String), "start", "end", copy_number=name))
            for row, cell in zip(layer, cells, strict=True):
                row[:] = paint(calls.get(cell), centres)
    return copies


def phase_blocks(true: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The first bin of each stretch that takes one swap."""
    keeps = (true[..., 1:] == true[..., :-1]).all(0) & (true[0] != true[1])[:, 1:]
    is_joined = (keeps.sum(0) >= PHASING_CELLS) & (np.diff(centres) < CONTIG_STRIDE / 2)
    return np.flatnonzero(np.append(True, ~is_joined))


def score(segments: pl.DataFrame, cells: pl.DataFrame | None, folder: Path) -> dict[str, float]:
    bins = pl.read_parquet(folder / "counts.parquet", columns=["chrom", "start", "end", "mappability"])
    contigs = bins["chrom"].unique(maintain_order=True).to_list()
    bins = on_axis(bins.filter(pl.col("mappability").fill_nan(0) > 0.9), contigs)
    centres = ((bins["start"] + bins["end"]) // 2).to_numpy()
    good = pl.read_csv(folder / "cells.tsv", separator="\t").filter(kind="good")["cell"].to_list()
    truth, calls = on_axis(pl.read_parquet(folder / "truth.parquet"), contigs), on_axis(segments, contigs)

    true = matrices(truth, ["a_copy_number", "b_copy_number"], good, centres)
    haplotypes = matrices(calls, ["a_copy_number", "b_copy_number"], good, centres)
    major, minor = matrices(calls, ["major_copy_number", "minor_copy_number"], good, centres)
    true_major, true_minor = true.max(0), true.min(0)
    is_judged = true_major > 0  # with no copy there is no allele to call

    blocks = phase_blocks(true, centres)
    errors = [((order != true).any(0) & is_judged).sum(0) for order in (haplotypes, haplotypes[::-1])]
    figures = {
        "wrong_states": ((major != true_major) | (minor != true_minor))[is_judged].mean(),
        "wrong_haplotypes": np.add.reduceat(errors, blocks, axis=1).min(0).sum() / is_judged.sum(),
        "missed_loh": (minor != 0)[(true_minor == 0) & (true_major > 1)].mean(),
        "false_loh": (minor == 0)[true_minor > 0].mean(),
    }
    depth = score_cells.score(segments, cells, folder)
    figures |= {name: depth[name] for name in FROM_DEPTH if name in depth}
    return {name: round(float(value), 5) for name, value in figures.items()}


def measure(folder: Path, options: Sequence[str] = ()) -> dict[str, float]:
    with scored_run("cells", folder / "counts.parquet", "--snps", folder / "snps.parquet", *options) as run:
        return score(
            pl.read_parquet(run / "segments.parquet"), pl.read_parquet(run / "cells.parquet"), folder
        )
