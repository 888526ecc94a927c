"""Call each sample of a panel or exome case against a panel of normals, and score the lot.

The folder holds normals.parquet, counts.parquet, targets.bed, truth.parquet and truth.json.

Calls and truth are compared at the middle of each bin. Bins between the truth's segments are not judged.
A call is a segment off its `baseline` that is PASS, with an `event_confidence` of 20 or more. Any other
segment counts as its baseline.

Where the truth has copy numbers:
  missed          share of the true events with less than half of their bins in calls of that direction
  missed_single   the same, among the events of one target
  false_events    calls per sample that touch no true event of their direction and are mostly judged
  wrong_targets   targets with another copy number, or with none, per target in a true event
  wrong_bins      share of all bins, on and off target, with another copy number or with none
  purity_error    mean distance of `tumour_fraction` from the true purity

Where it has depth ratios, each side is the log2 of a segment's depth over the sample's median depth,
held within -3 and 3. Filters play no part, and a bin with no depth counts as 0.
  log2_error      root mean square difference over the bins; the median of the samples
  missed_changes  share of the bins truly beyond 0.2 that are not beyond 0.1 in that direction
  false_changes   share of the bins called beyond 0.2 that are not truly beyond 0.1 in that direction
"""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from accuracy.running import run_depthcall, scored_run

BIN_COLUMNS = ["chrom", "start", "end", "gc", "mappability"]
CALL_COLUMNS = {
    "chrom": pl.String,
    "start": pl.Int64,
    "end": pl.Int64,
    "copy_number": pl.Float64,
    "baseline": pl.Float64,
    "depth": pl.Float64,
    "event_confidence": pl.Float64,
    "filter": pl.String,
}


def at(segments: pl.DataFrame, bins: pl.DataFrame) -> pl.DataFrame:
    """The segment at the middle of each bin, with its number as `row`; nulls where there is none."""
    found = (
        bins.select("chrom", middle=(pl.col("start") + pl.col("end")) // 2)
        .with_row_index("bin")
        .sort("middle")
    )
    found = found.join_asof(
        segments.with_row_index("row").sort("start"),
        left_on="middle",
        right_on="start",
        by="chrom",
        check_sortedness=False,
    )
    return found.sort("bin").select(
        pl.when(pl.col("middle") < pl.col("end")).then(pl.exclude("bin", "middle"))
    )


def count_events(called: pl.DataFrame, true: pl.DataFrame, on_target: np.ndarray) -> Counter:
    """One sample's tallies. Both tables have a row for each bin."""
    is_trusted = (pl.col("filter") == "PASS") & (pl.col("event_confidence") >= 20)
    copies = (
        called.select(pl.when(is_trusted).then("copy_number").otherwise("baseline")).to_series().to_numpy()
    )
    step = np.sign(np.nan_to_num(copies - called["baseline"].to_numpy()))
    wanted = true["copy_number"].cast(pl.Float64).to_numpy()
    judged, true_step = ~np.isnan(wanted), np.sign(np.nan_to_num(wanted - true["baseline"].to_numpy()))
    agrees, wrong = (step == true_step) & judged, (copies != wanted) & judged

    table = pl.DataFrame({"call": called["row"], "judged": judged, "agrees": agrees, "step": true_step})
    calls = table.filter(step != 0).group_by("call").agg(pl.col("judged").mean(), pl.col("agrees").any())
    events = (
        table.hstack(true.select("chrom", "copy_number"))
        .filter("judged")
        .group_by(pl.struct("chrom", "copy_number").rle_id().alias("event"))
        .agg(pl.col("step").first(), bins=pl.len(), missed=pl.col("agrees").mean() < 0.5)
        .filter(pl.col("step") != 0)
    )
    single = events.filter(pl.col("bins") == 1)
    return Counter(
        events=len(events),
        missed=events["missed"].sum(),
        single=len(single),
        missed_single=single["missed"].sum(),
        false_events=((calls["judged"] > 0.5) & ~calls["agrees"]).sum(),
        bins=judged.sum(),
        wrong_bins=wrong.sum(),
        changed_targets=(on_target & (true_step != 0)).sum(),
        wrong_targets=(on_target & wrong).sum(),
    )


def log2_ratios(called: pl.DataFrame, true: pl.DataFrame) -> np.ndarray:
    """One sample's called and true ratios, as (2, judged bins)."""
    judged = true["log2"].is_not_null()
    depth = called.filter(judged)["depth"].fill_nan(None).clip(1e-9).log(2)
    sides = [(side - (side.median() or 0)).fill_null(0) for side in (depth, true.filter(judged)["log2"])]
    return np.clip([side.to_numpy() for side in sides], -3, 3)


def unmatched(one: np.ndarray, other: np.ndarray) -> float:
    changed = np.abs(one) >= 0.2
    return float(np.mean((other * np.sign(one))[changed] < 0.1)) if changed.any() else 0.0


def score(calls: pl.DataFrame, folder: Path, purities: dict[str, float] | None = None) -> dict[str, float]:
    """`calls` has `sample` and CALL_COLUMNS."""
    bins = pl.read_parquet(folder / "counts.parquet", columns=["chrom", "start", "end"])
    targets = pl.read_csv(folder / "targets.bed", separator="\t", has_header=False, schema=bins.schema)
    on_target = at(targets, bins)["row"].is_not_null().to_numpy()
    truth, tally, ratios = pl.read_parquet(folder / "truth.parquet"), Counter(), []
    for (sample,), segments in truth.group_by("sample"):
        called = at(calls.filter(pl.col("sample") == sample).select(*CALL_COLUMNS).cast(CALL_COLUMNS), bins)
        true = at(segments, bins)
        if "copy_number" in truth.columns:
            tally.update(count_events(called, true, on_target))
        if "log2" in truth.columns:
            ratios.append(log2_ratios(called, true))

    figures = {}
    if tally:
        figures["true_events"], figures["missed"] = tally["events"], tally["missed"] / tally["events"]
        if tally["single"]:
            figures["missed_single"] = tally["missed_single"] / tally["single"]
        figures["false_events"] = tally["false_events"] / truth["sample"].n_unique()
        figures["wrong_targets"] = tally["wrong_targets"] / tally["changed_targets"]
        figures["wrong_bins"] = tally["wrong_bins"] / tally["bins"]
    if purities and (wanted := json.loads((folder / "truth.json").read_text()).get("purity")):
        figures["purity_error"] = np.mean(
            [abs(purities[sample] - purity) for sample, purity in wanted.items()]
        )
    if ratios:
        figures["log2_error"] = np.median([np.sqrt(np.mean((got - true) ** 2)) for got, true in ratios])
        got, true = np.hstack(ratios)
        figures["missed_changes"], figures["false_changes"] = unmatched(true, got), unmatched(got, true)
    return {name: round(float(value), 5) for name, value in figures.items()}


def measure(folder: Path, options: Sequence[str] = ()) -> dict[str, float]:
    counts, targets = folder / "counts.parquet", ["--targets", folder / "targets.bed"]
    options = [*json.loads((folder / "truth.json").read_text()).get("options", []), *options]
    calls, purities = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        panel = Path(scratch, "pon.parquet")
        run_depthcall("pon", folder / "normals.parquet", *targets, "-o", panel)
        for sample in (name for name in pl.read_parquet_schema(counts) if name not in BIN_COLUMNS):
            with scored_run("bulk", counts, "--sample", sample, *targets, "--pon", panel, *options) as run:
                segments = pl.read_parquet(run / "segments.parquet")
                calls.append(segments.select(*CALL_COLUMNS, sample=pl.lit(sample)).cast(CALL_COLUMNS))
                purities[sample] = (
                    json.loads((run / "run.json").read_text())["fitted"]["tumour_fraction"] or 0
                )
    return score(pl.concat(calls), folder, purities)
