"""Call each whole sample of a case with `depthcall bulk`, and score the lot.

The folder is as simulate/samples.py writes it. A purity of 0 in samples.tsv marks a healthy sample.
Bins are judged on the autosomes, outside subclones.

  wrong_scale           share of samples whose ploidy is over 10% off, or whose purity is over 0.05 off
  wrong_scale_unflagged share of samples that are so, and are not marked ambiguous
  ambiguous             share of samples marked ambiguous
  wrong_bins            share of bins with another total copy number or none, as a mean over samples
  wrong_states          the same for the major and minor copy numbers; _median is the median sample's
  wrong_loh             share of bins whose loss of heterozygosity is missed or false, as a mean
  confident_wrong       share of the trusted events whose bins are mostly not changed in that direction
  confident_found       share of the truly changed bins that lie in a trusted event of that direction
  wrong_sex             share of samples
  healthy_fraction      the highest tumour fraction given to a healthy sample
  healthy_events        trusted events in a healthy sample, as a mean
  fraction_error        mean absolute error of the tumour fraction, over the tumours
  missed_tumours        share of tumours given no higher a fraction than some healthy sample

An event is trusted if it passes the filter with an event confidence of 20 or more. Direction is from two
copies. Events under 15 bins are not counted, as the donors have real ones.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from accuracy.running import run_depthcall, scored_run


@dataclass(frozen=True)
class Result:
    fitted: dict
    segments: pl.DataFrame


def is_wrong_scale(fitted: dict, true: dict) -> bool:
    purity = fitted["purity"] or 1
    return abs(fitted["ploidy"] / true["ploidy"] - 1) > 0.1 or (
        true["purity"] > 0 and abs(purity - true["purity"]) > 0.05
    )


def beside_truth(segments: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Each judged bin with the call at its centre."""
    calls = segments.with_row_index("segment").with_columns(
        pl.col("chrom").cast(pl.String), pl.col("start").cast(pl.Int64)
    )
    centres = truth.select("chrom", "major", "minor", start=(pl.col("start") + pl.col("end")) // 2)
    both = centres.join_asof(calls.sort("start"), on="start", by="chrom", check_sortedness=False)
    return both.with_columns(
        pl.when(pl.col("start") < pl.col("end"))
        .then(pl.exclude("chrom", "start", "major", "minor"))
        .name.keep()
    )


def score(results: dict[str, Result], folder: Path) -> dict[str, float]:
    truth = pl.read_parquet(folder / "truth.parquet")
    each, healthy, tumours = defaultdict(list), [], []
    total = pl.col("major") + pl.col("minor")
    for true in pl.read_csv(folder / "samples.tsv", separator="\t").iter_rows(named=True):
        fitted, segments = results[true["sample"]].fitted, results[true["sample"]].segments
        is_wrong, is_ambiguous = is_wrong_scale(fitted, true), fitted.get("is_ambiguous", False)
        each["wrong_scale"].append(is_wrong)
        each["wrong_scale_unflagged"].append(is_wrong and not is_ambiguous)
        each["ambiguous"].append(is_ambiguous)
        each["wrong_sex"].append(fitted.get("sex") != true["sex"])
        if "tumour_fraction" in fitted:
            (tumours if true["purity"] else healthy).append((fitted["tumour_fraction"], true["purity"]))

        bins = beside_truth(segments, truth.filter(pl.col("sample") == true["sample"]))
        if bins.is_empty():
            continue
        each["wrong_bins"].append(bins.select(pl.col("copy_number").ne_missing(total).mean()).item())
        if "minor_copy_number" in bins.columns:
            minor = pl.col("minor_copy_number")
            is_other = pl.col("copy_number").ne_missing(total) | minor.ne_missing(pl.col("minor"))
            each["wrong_states"].append(bins.select(is_other.mean()).item())
            each["wrong_loh"].append(
                bins.select((minor.eq_missing(0) != (pl.col("minor") == 0)).mean()).item()
            )
        if "event_confidence" in bins.columns:
            is_trusted = ((pl.col("event_confidence") >= 20) & (pl.col("filter") == "PASS")).fill_null(False)
            level = pl.when("is_subclonal").then("fractional_copy_number").otherwise("copy_number")
            agrees = (level - 2).sign() == (total - 2).sign()
            events = (
                bins.filter(is_trusted, level != 2)
                .group_by("segment")
                .agg(pl.len(), is_wrong=agrees.mean() < 0.5)
            )
            events = events.filter(pl.col("len") >= 15)
            if true["purity"]:
                each["confident_wrong"] += events["is_wrong"].to_list()
                each["confident_found"].append(
                    bins.filter(total != 2).select((is_trusted & agrees).mean()).item() or 0
                )
            else:
                each["healthy_events"].append(len(events))

    if each["wrong_states"]:
        each["wrong_states_median"] = [np.median(each["wrong_states"])]
    if healthy:
        each["healthy_fraction"] = [highest := max(got for got, _ in healthy)]
        each["missed_tumours"] = [got <= highest for got, _ in tumours]
    each["fraction_error"] = [abs(got - true) for got, true in tumours]
    return {name: round(float(np.mean(values)), 5) for name, values in each.items() if values}


def measure(folder: Path, options: Sequence[str] = ()) -> dict[str, float]:
    targets = ["--targets", folder / "targets.bed"] if (folder / "targets.bed").exists() else []
    results, shared = {}, [*targets, *options]
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / "normals.parquet").exists():
            shared += ["--pon", panel := Path(scratch, "pon.parquet")]
            run_depthcall("pon", folder / "normals.parquet", *targets, "-o", panel)
        for path in sorted((folder / "input").iterdir()):
            roles = [role for role in ["normal", "snps"] if (folder / role).exists()]
            own = [word for role in roles for word in [f"--{role}", folder / role / path.name]]
            with scored_run("bulk", path, *own, *shared) as run:
                fitted = json.loads((run / "run.json").read_text())["fitted"]
                results[path.stem] = Result(fitted, pl.read_parquet(run / "segments.parquet"))
    return score(results, folder)
