"""Prints how often bulk events of each score are wrong, on real noise with known events laid on.

Each healthy plasma gets gains and losses of one copy by thinning its reads. A third are in every cell,
the rest in 30% to 60%, so that many are hard. It is called with and without a panel of other people.
An event is wrong if most of it was not changed in its direction. The donors' own variants count as wrong too,
so events under 15 bins, about 850 kb, are left out.
"""

import logging

import numpy as np
import polars as pl
from timing import print_row

import depthcall
from accuracy import data

BINS = ["chrom", "start", "end", "gc", "mappability"]
EVENTS = 100
FEWEST_BINS = 15
MOST_BINS = 200
SCORES = [(5, 15), (15, 25), (25, 35), (35, 256)]


def depth_ratios(bins: pl.DataFrame, rng: np.random.Generator) -> np.ndarray:
    ratios, chrom = np.ones(len(bins)), bins["chrom"].to_numpy()
    for _ in range(EVENTS):
        size = int(np.exp(rng.uniform(np.log(FEWEST_BINS), np.log(MOST_BINS))))
        first = rng.integers(size, len(bins) - 2 * size)
        if chrom[first] == chrom[first + size] and (ratios[first - size : first + 2 * size] == 1).all():
            share = 1 if rng.random() < 1 / 3 else rng.uniform(0.3, 0.6)
            ratios[first : first + size] += rng.choice([-0.5, 0.5]) * share
    return ratios


def scored_events(counts: pl.DataFrame, ratios: np.ndarray, **options: object) -> pl.DataFrame:
    """Return the ``event_confidence`` of each passing autosomal event, and whether it ``is_wrong``."""
    events = depthcall.call_bulk(counts, germline=True, **options).events.with_row_index("event")
    middles = counts.select("chrom", middle=(pl.col("start") + pl.col("end")) // 2, ratio=ratios)
    agrees = (pl.col("ratio") - 1).sign() == (pl.col("fractional_copy_number") - 2).sign()
    return (
        middles.join_asof(events, left_on="middle", right_on="start", by="chrom", check_sortedness=False)
        .filter(pl.col("middle") < pl.col("end"), ~pl.col("chrom").is_in(["chrX", "chrY"]), filter="PASS")
        .group_by("event")
        .agg(pl.len(), pl.col("event_confidence").first(), is_wrong=agrees.mean() < 0.5)
        .filter(pl.col("len") >= FEWEST_BINS)
    )


def main() -> None:
    logging.disable(logging.WARNING)
    plasmas, rng = pl.read_parquet(data.folder() / "sources" / "plasmas.parquet"), np.random.default_rng(1)
    samples = []
    for name in plasmas.drop(BINS).columns * 2:
        ratios = depth_ratios(plasmas, rng)
        samples.append((plasmas.select(*BINS, count=rng.binomial(plasmas[name], ratios / 1.5)), ratios))
    panel = depthcall.build_panel(data.folder() / "sources" / "normals.parquet")
    print_row("Wrong events", "Scored 5-14", "15-24", "25-34", "35 and over")
    print_row(*["---"] * 5)
    for label, options in [("No panel", {}), ("With a panel", {"pon": panel})]:
        events = pl.concat(scored_events(*sample, **options) for sample in samples)
        groups = (events.filter(pl.col("event_confidence").is_between(*scores, "left")) for scores in SCORES)
        print_row(label, *(f"{group['is_wrong'].sum()} of {len(group)}" for group in groups))


if __name__ == "__main__":
    try:
        main()
    except data.NoDataError as error:
        print(f"Skipped: {error}")
