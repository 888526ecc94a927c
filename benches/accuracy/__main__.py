"""Prints each figure beside its target, as the table of docs/accuracy.md. Exits 1 if one falls short.

Cases that need real data are skipped unless DEPTHCALL_DATA names its folder.
"""

import argparse
import importlib
import shlex
import sys
from pathlib import Path

import polars as pl
from timing import print_row

from accuracy import data
from accuracy.cases import case_folder

# The targets are those of the first seed. Another may have this share more error.
SLACK = 0.25


def holds(value: float, bound: str, target: float, slack: float) -> bool:
    """Slack widens the distance from a perfect score: 0 for ``<=``, and 1 for ``>=``."""
    return value <= target * (1 + slack) if bound == "<=" else value >= target - (1 - target) * slack


def check(case: str, targets: pl.DataFrame, seeds: list[int], options: list[str]) -> int:
    """Print the case's rows, with what falls short in bold. Return how many figures do."""
    scorer = importlib.import_module(f"accuracy.score.{case.split('/')[0]}")
    # Real data is the same on every seed.
    folders = {case_folder(case, seed): seed for seed in reversed(seeds)}
    figures = {seed: scorer.measure(folder, options) for folder, seed in folders.items()}
    short = 0
    for index, (figure, bound, target, peer, peer_score) in enumerate(targets.drop("case").iter_rows()):
        cells = dict.fromkeys(seeds, "")
        for seed, own in figures.items():
            value = own.get(figure, float("nan"))
            is_met = holds(value, bound, float(target), SLACK * (seed != 1))
            cells[seed], short = f"{value:.3g}" if is_met else f"**{value:.3g}**", short + (not is_met)
        limit, rival = f"{'≤' if bound == '<=' else '≥'} {target}", f"{peer} {peer_score}" if peer else ""
        print_row(f"`{case}`" * (index == 0), f"`{figure}`", *cells.values(), limit, rival)
    return short


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m accuracy", description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""], help="run the cases whose names start so")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--options", type=shlex.split, default=[], help="passed on to depthcall")
    arguments = parser.parse_args()
    table = pl.read_csv(
        Path(__file__).with_name("targets.tsv"), separator="\t", infer_schema=False, null_values="-"
    )
    table = table.filter(pl.any_horizontal(pl.col("case").str.starts_with(name) for name in arguments.cases))
    if table.is_empty():
        parser.error(f"no case starts with {' or '.join(arguments.cases)}")

    heading = ["Case", "Figure", *(f"Seed {seed}" for seed in arguments.seeds), "Target", "Best peer"]
    print_row(*heading)
    print_row(*["---"] * len(heading))
    short, skipped = 0, []
    for (case,), targets in table.group_by("case", maintain_order=True):
        try:
            short += check(case, targets, arguments.seeds, arguments.options)
        except data.NoDataError:
            skipped.append(case)
    print(f"\nFigures short of their targets: {short}")
    if skipped:
        print(f"Skipped without {data.VARIABLE}: {', '.join(skipped)}")
    return int(short > 0)


sys.exit(main())
