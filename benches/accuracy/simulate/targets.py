"""Make panels and exomes with real noise and known copy number, by thinning real samples' reads.

Each read is kept with a chance in proportion to the depth ratio wanted at its bin. The normals are
other people, thinned to the same depth. Stretches where a sample seems to have an event of its own
are left out of the truth, and get no new event but a tumour's long ones. Events are far denser than in
life, so that a few samples give steady figures.

Writes normals.parquet, counts.parquet, targets.bed, truth.parquet and truth.json into a folder.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from accuracy import data

BIN_COLUMNS = ["chrom", "start", "end", "gc", "mappability"]
FEWEST_READS = 30  # that an inherited event's median target has in a typical sample, after thinning
INHERITED_TOP, TUMOUR_TOP = 1.5, 3.0  # the highest depth ratio, at which every read is kept
# Three near-identical blocks of TTN's exons on hg19, where a real event cannot be told from mismapping.
TITIN_REPEAT = (pl.col("chrom") == "chr2") & pl.col("start").is_between(179_517_000, 179_529_000)


def read_capture(name: str) -> pl.DataFrame:
    return pl.read_parquet(data.folder() / "captures" / name / "counts.parquet")


def split(table: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The bins, and the reads as (samples, bins)."""
    return table.select(BIN_COLUMNS), table.drop(BIN_COLUMNS).to_numpy().T.astype(np.int64)


def over_typical(reads: np.ndarray) -> np.ndarray:
    """Each count over what its sample's depth and its bin's median lead one to expect."""
    ratio = (reads + 0.5) / (
        np.median(reads / reads.mean(1, keepdims=True), 0) * reads.mean(1, keepdims=True) + 0.5
    )
    return ratio / np.median(ratio, 1, keepdims=True)


def baselines(bins: pl.DataFrame, reads: np.ndarray) -> np.ndarray:
    """Two copies, or one on the X of a male. Samples with an X must be of both sexes."""
    copies, x = np.full(reads.shape, 2), (bins["chrom"] == "chrX").to_numpy()
    if x.any():
        level = np.median(over_typical(reads)[:, x], 1)
        copies[np.ix_(level < 0.75 * np.quantile(level, 0.9), x)] = 1
    return copies


def window_sums(values: np.ndarray, width: int) -> np.ndarray:
    return np.array([np.convolve(row, np.ones(width), "same") for row in values])


def own_events(bins: pl.DataFrame, reads: np.ndarray) -> np.ndarray:
    """Where a sample seems not to have its baseline, judged on all its reads against all the samples.

    That is a stretch within 0.4 copies of a loss or gain, or beyond, at five standard errors; and, in
    every sample, a bin whose copy number seems to vary among people. Noise that looks so goes too.
    """
    ratio = over_typical(reads)
    counting, logs = ratio / (reads + 0.5), np.log(ratio)

    def spread(values: np.ndarray, axis: int) -> np.ndarray:
        return 1.48 * np.median(np.abs(values), axis, keepdims=True)

    unit = np.maximum(spread(logs, 0), 0.03)
    u, s, v = np.linalg.svd(np.clip(logs / unit, -3, 3), full_matrices=False)
    rank = min(len(reads) // 8, 8)
    logs -= (u[:, :rank] * s[:rank]) @ v[:rank] * unit
    excess = np.maximum(spread(logs, 0) ** 2 - np.median(counting, 0), 0)
    variance = counting + excess
    weight = 1 / (variance * np.maximum(spread(logs / np.sqrt(variance), 1), 1) ** 2)
    change, found = np.minimum(np.exp(logs) - 1, 1), np.zeros(reads.shape, bool)
    for width in (1, 3, 5, 9, 17):
        total = window_sums(weight, width)
        mean = window_sums(weight * change, width) / total
        found |= window_sums((np.abs(mean) > 0.3) & (np.abs(mean) * np.sqrt(total) > 5), width + 2) > 0
    return (
        found | (found.mean(0) > 0.2) | (excess > 0.25**2) | bins.select(TITIN_REPEAT).to_series().to_numpy()
    )


def inherited_events(
    rng: np.random.Generator,
    bins: pl.DataFrame,
    baseline: np.ndarray,
    taken: np.ndarray,
    typical: np.ndarray,
    events: int,
) -> np.ndarray:
    """Of one target (40%), 2-5 (40%) or 6-30; a loss of one copy (50%), of all (10%), or a gain of one."""
    copies, taken = baseline.copy(), taken.copy()
    chrom, start = bins["chrom"].to_numpy(), bins["start"].to_numpy()
    for _ in range(events):
        size = rng.choice([1, rng.integers(2, 6), rng.integers(6, 31)], p=[0.4, 0.4, 0.2])
        step = rng.choice([-1, -2, 1], p=[0.5, 0.1, 0.4])
        for left in rng.permutation(len(bins) - size):
            where, last = slice(left, left + size), left + size - 1
            is_compact = chrom[left] == chrom[last] and start[last] - start[left] < 1_000_000
            is_possible = 0 <= baseline[left] + step <= baseline[left] * INHERITED_TOP
            if (
                is_compact
                and is_possible
                and not taken[where].any()
                and np.median(typical[where]) >= FEWEST_READS
            ):
                copies[where] += step
                taken[max(left - 10, 0) : last + 11] = True
                break
    return copies


def tumour_events(
    rng: np.random.Generator, bins: pl.DataFrame, on_target: np.ndarray, taken: np.ndarray, purity: float
) -> np.ndarray:
    """Near diploid: long changes on 6-12 chromosomes, and up to 8 of 10 kb to 3 Mb at genes."""
    chrom, start = bins["chrom"].to_numpy(), bins["start"].to_numpy()
    copies = np.full(len(bins), 2)
    for i, name in enumerate(rng.choice(np.unique(chrom), rng.integers(6, 13), replace=False)):
        rows = np.flatnonzero(chrom == name)
        cut = start[rows[-1]] * rng.uniform(0.3, 0.7)
        part = [start[rows] < cut, start[rows] >= cut, start[rows] >= 0][rng.integers(3)]
        copies[rows[part]] = (1, 3)[i] if i < 2 else rng.choice([1, 3, 4], p=[0.5, 0.4, 0.1])

    targets = np.flatnonzero(on_target)
    genes = np.split(targets, np.flatnonzero(np.abs(np.diff(start[targets])) > 300_000) + 1)
    most, placed = int(2 + 2 * (TUMOUR_TOP - 1) / purity), 0
    for gene in rng.permutation(len(genes)):
        middle, reach = rng.choice(genes[gene]), np.exp(rng.uniform(np.log(5e3), np.log(1.5e6)))
        rows = np.flatnonzero((chrom == chrom[middle]) & (np.abs(start - start[middle]) < reach))
        is_clear = not taken[rows].any() and (copies[max(rows[0] - 10, 0) : rows[-1] + 11] == 2).all()
        if placed < 8 and len(rows) >= 3 and is_clear:
            copies[rows] = rng.choice([0, 1, 3, rng.integers(5, most + 1)], p=[0.2, 0.3, 0.3, 0.2])
            placed += 1
    return copies


def as_segments(
    sample: str,
    bins: pl.DataFrame,
    copies: np.ndarray,
    baseline: np.ndarray,
    ratio: np.ndarray,
    unjudged: np.ndarray,
) -> pl.DataFrame:
    states = ["copy_number", "baseline", "log2"]
    return (
        bins.select(
            "chrom",
            "start",
            "end",
            copy_number=copies,
            baseline=baseline,
            log2=np.log2(ratio),
            unjudged=unjudged,
        )
        .with_columns(run=pl.struct("chrom", "unjudged", *states).rle_id())
        .filter(~pl.col("unjudged"))
        .group_by("chrom", "run", maintain_order=True)
        .agg(pl.col("start").min(), pl.col("end").max(), pl.col(states).first())
        .select(pl.lit(sample).alias("sample"), pl.exclude("run"))
    )


def write_case(
    out: Path,
    bins: pl.DataFrame,
    on_target: np.ndarray,
    normals: dict,
    samples: dict,
    truth: pl.DataFrame,
    notes: dict,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name, columns in [("normals", normals), ("counts", samples)]:
        bins.hstack(pl.DataFrame(columns).cast(pl.UInt32)).write_parquet(out / f"{name}.parquet")
    bins.filter(on_target)[:, :3].write_csv(out / "targets.bed", separator="\t", include_header=False)
    truth.write_parquet(out / "truth.parquet")
    (out / "truth.json").write_text(json.dumps(notes))


def thin_normals(rng: np.random.Generator, reads: np.ndarray, top: float) -> dict[str, np.ndarray]:
    return {f"normal{i:02d}": rng.binomial(row, 1 / top) for i, row in enumerate(reads)}


def germline(table: pl.DataFrame, out: Path, seed: int, normals: int, samples: int, events: int) -> None:
    rng = np.random.default_rng(seed)
    bins, reads = split(table)
    reads = rng.permutation(reads)
    baseline = baselines(bins, reads)
    unjudged, typical = own_events(bins, reads * 2 // baseline), np.median(reads, 0) / INHERITED_TOP
    counts, truths = {}, []
    for i in range(samples):
        copies = inherited_events(rng, bins, baseline[i], unjudged[i], typical, events)
        ratio = np.maximum(copies / baseline[i], 0.01)  # a few reads stray onto a target that is lost
        counts[f"sample{i:02d}"] = rng.binomial(reads[i], ratio / INHERITED_TOP)
        truths.append(as_segments(f"sample{i:02d}", bins, copies, baseline[i], ratio, unjudged[i]))
    panel = thin_normals(rng, reads[samples : samples + normals], INHERITED_TOP)
    truth = pl.concat(truths).drop("log2")
    write_case(out, bins, np.ones(len(bins), bool), panel, counts, truth, {"options": ["--germline"]})


def tumours(out: Path, seed: int, samples: int = 12) -> None:
    """Autosomes only. One person's low-pass bins stand in for the off-target reads of another."""
    rng = np.random.default_rng(seed)
    targets, on = split(read_capture("cardio").filter(pl.col("chrom") != "chrX"))
    between, off = split(read_capture("off-target"))
    people = rng.permutation(len(on))[: len(off)]
    bins = (
        pl.concat([targets, between]).with_row_index().sort(pl.col("chrom").str.slice(3).cast(int), "start")
    )
    order = bins.drop_in_place("index").to_numpy()
    off = rng.permutation(off)
    reads = np.hstack([on[people], off])[:, order]
    unjudged = np.hstack([own_events(targets, on)[people], own_events(between, off)])[:, order]
    on_target, counts, truths, purities = order < len(targets), {}, [], {}
    for i, purity in enumerate(np.linspace(0.3, 0.9, samples)[rng.permutation(samples)].round(3)):
        name, copies = f"sample{i:02d}", tumour_events(rng, bins, on_target, unjudged[i], purity)
        ratio = 1 + purity * (copies - 2) / 2
        counts[name], purities[name] = (
            rng.binomial(reads[i], np.minimum(ratio / TUMOUR_TOP, 1)),
            float(purity),
        )
        truths.append(as_segments(name, bins, copies, np.full(len(bins), 2), ratio, unjudged[i]))
    panel = thin_normals(rng, reads[samples:], TUMOUR_TOP)
    write_case(out, bins, on_target, panel, counts, pl.concat(truths), {"purity": purities})


SCENARIOS: dict[str, Callable[[Path, int], None]] = {
    "panel-germline": lambda out, seed: germline(
        read_capture("cardio"), out, seed, normals=26, samples=24, events=12
    ),
    "exome-germline": lambda out, seed: germline(
        read_capture("exomes"), out, seed, normals=60, samples=24, events=20
    ),
    "panel-tumour": tumours,
}


def simulate(scenario: str, out: Path, seed: int) -> None:
    SCENARIOS[scenario](out, seed)
