"""Simulate bulk sequencing depth with known copy number.

Reads are laid on each copy of the genome and clipped at its junctions, as split alignments
are, so the depth is correlated over a read length and steps sharply at a breakpoint. Three breakpoints in
ten are blurred instead, as where a junction lies in a repeat and no read is split.

Writes depth.bedgraph, genome.fa, truth.bed (gaps left out) and truth.json into a folder.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl

GRID = 100  # bases per value of the GC and bias fields
CONTIG_SHARES = (0.26, 0.22, 0.18, 0.14, 0.12, 0.08)


@dataclass(frozen=True)
class Scenario:
    depth: float  # over a stretch of two copies
    read_length: int
    shortest_event: int
    tolerance: int  # a called breakpoint this close to a true one counts as found
    gc_strength: float
    unevenness: float  # standard deviation of the log of the bias that GC does not explain
    gap_rate: float = 0.0  # chance that a read skips a base that it spans
    events_per_mb: float = 0.6
    purity: float = 1.0
    backgrounds: tuple[int, ...] = (2, 2, 2, 2, 2, 1)
    shattered: bool = False


SCENARIOS = {
    "hifi": Scenario(30, 15_000, 50_000, 20_000, 0.2, 0.07, gap_rate=0.001),
    "ont": Scenario(15, 20_000, 100_000, 40_000, 0.2, 0.07, gap_rate=0.01, events_per_mb=0.4),
    "short": Scenario(30, 150, 5_000, 1_000, 1.0, 0.1, events_per_mb=1.0),
    "lowpass": Scenario(0.5, 100, 300_000, 50_000, 1.5, 0.1, events_per_mb=0.3),
    "tumour": Scenario(
        40,
        15_000,
        100_000,
        40_000,
        0.2,
        0.06,
        gap_rate=0.001,
        events_per_mb=0.4,
        purity=0.65,
        backgrounds=(3, 4, 2, 3, 4, 3),
        shattered=True,
    ),
    "flat-hifi": Scenario(30, 15_000, 0, 20_000, 0.2, 0.07, 0.001, 0, backgrounds=(2,) * 6),
    "flat-short": Scenario(30, 150, 0, 1_000, 1.0, 0.1, 0, 0, backgrounds=(2,) * 6),
}


def smooth_noise(rng: np.random.Generator, size: int, width: int) -> np.ndarray:
    """Unit-variance noise, correlated over `width` values."""
    sums = np.cumsum(rng.standard_normal(size + width))
    return (sums[width:] - sums[:-width]) / np.sqrt(width)


def draw_copy_number(rng, s: Scenario, length: int, background: int, shatter: bool) -> np.ndarray:
    """Events keep `shortest_event` clear of each other, so that every segment is callable."""
    copies = np.full(length, background, np.int8)
    taken = np.zeros(length // GRID + 1, bool)
    longest = min(length // 10, 60 * s.shortest_event)
    count = rng.poisson(s.events_per_mb * length / 1e6)
    if shatter:
        count, longest = 5 * count, 5 * s.shortest_event
    for _ in range(count):
        size = int(np.exp(rng.uniform(np.log(s.shortest_event), np.log(longest))))
        start = int(rng.integers(s.shortest_event, length - size - s.shortest_event))
        claim = slice((start - s.shortest_event) // GRID, (start + size + s.shortest_event) // GRID)
        if taken[claim].any():
            continue
        taken[start // GRID : (start + size) // GRID + 1] = True
        change = rng.choice([-2, -1, 1, 2, 5], p=[0.1, 0.38, 0.34, 0.13, 0.05])
        copies[start : start + size] = max(0, background + change)
    return copies


def stretches(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def lay_reads(rng, s: Scenario, pieces, depth: float, bias: np.ndarray, blurred=()) -> np.ndarray:
    """Aligned (start, end) of the reads from one copy that spans `pieces`."""
    is_long = s.read_length > 1000
    reach, anchor = (8 * s.read_length, 200) if is_long else (s.read_length, 25)
    reads = [np.empty((0, 2), np.int64)]
    for left, right in pieces:
        count = rng.poisson(depth * bias.max() * (right - left + reach) / s.read_length)
        start = rng.integers(left - reach, right, count)
        spread = rng.gamma(5, 1 / 5, count) if is_long else 1
        end = start + (s.read_length * spread * np.ones(count)).astype(int)
        middle = (start + end) // 2
        keep = ((middle >= left) | (left not in blurred)) & ((middle < right) | (right not in blurred))
        start = np.maximum(start, 0 if left in blurred else left)
        end = np.minimum(end, len(bias) * GRID if right in blurred else right)
        local = bias[np.clip((start + end) // 2 // GRID, 0, len(bias) - 1)]
        keep &= (end - start >= anchor) & (rng.random(count) * bias.max() < local)
        reads.append(np.column_stack([start[keep], end[keep]]))
    return np.concatenate(reads)


def simulate_contig(rng, s: Scenario, length: int, background: int, shatter: bool):
    """Sequence, copy number (-1 in the assembly gap) and aligned reads of one contig."""
    cells = length // GRID
    gc = 0.41 + sum(a * smooth_noise(rng, cells, w) for a, w in [(0.04, 5), (0.025, 100), (0.04, 5000)])
    gc = np.clip(gc, 0.15, 0.8)
    seen = np.convolve(gc, np.ones(w := max(3, s.read_length // GRID)) / w, "same") - 0.41
    scales = [(1, w), (0.6, 10 * w), (0.35, 100 * w), (0.2, min(1000 * w, 20_000))]
    rough = sum(a * smooth_noise(rng, cells, width) for a, width in scales) / 1.23
    bias = np.exp(s.gc_strength * (1.5 * seen - 12 * seen**2) + s.unevenness * rough)
    bias /= bias.mean()

    copies = draw_copy_number(rng, s, length, background, shatter)
    breakpoints = np.flatnonzero(np.diff(copies)) + 1
    blurred = set(breakpoints[rng.random(len(breakpoints)) < 0.3].tolist())
    gap = int(length * rng.uniform(0.3, 0.6))
    copies[gap : gap + length // 60] = -1

    per_copy = s.depth / 2
    reads = [
        lay_reads(rng, s, stretches(copies >= layer), per_copy * s.purity, bias, blurred)
        for layer in range(1, copies.max() + 1)
    ]
    reads.append(lay_reads(rng, s, stretches(copies >= 0), s.depth * (1 - s.purity), bias))
    reads.append(lay_reads(rng, s, stretches(copies >= 0), s.depth * 0.005, bias))  # misaligned
    for start in rng.integers(0, length - 1500, length // 1_000_000):  # collapsed repeats
        if copies[start] >= 0:
            piece = np.array([[start, start + rng.integers(300, 1500)]])
            reads.append(lay_reads(rng, s, piece, s.depth * rng.uniform(1, 15), bias))

    is_gc = rng.random(length, np.float32) < np.repeat(gc, GRID)
    bases = np.frombuffer(b"ATGC", np.uint8)[2 * is_gc + rng.integers(0, 2, length, np.uint8)]
    bases[copies < 0] = ord("N")
    return bases, copies, np.concatenate(reads)


def runs(chrom: str, values: np.ndarray) -> pl.DataFrame:
    start = np.flatnonzero(np.diff(values, prepend=values[0] - 1))
    end = np.append(start[1:], len(values))
    return pl.DataFrame({"chrom": chrom, "start": start, "end": end, "value": values[start]})


def contigs(s: Scenario, megabases: float, seed: int):
    rng = np.random.default_rng(seed)
    for i, (share, background) in enumerate(zip(CONTIG_SHARES, s.backgrounds, strict=True)):
        length = int(megabases * 1e6 * share) // GRID * GRID
        yield f"chr{i + 1}", *simulate_contig(rng, s, length, background, s.shattered and i == 1)


def write_fasta(file, chrom: str, bases: np.ndarray) -> None:
    lines = np.column_stack([bases.reshape(-1, GRID), np.full(len(bases) // GRID, 10, np.uint8)])
    file.write(f">{chrom}\n".encode() + lines.tobytes())


def simulate(scenario: str, out: Path, seed: int, megabases: float = 120) -> None:
    s = SCENARIOS[scenario]
    out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng([seed, 1])
    tabs = {"separator": "\t", "include_header": False}
    with (
        (out / "depth.bedgraph").open("wb") as depth_file,
        (out / "truth.bed").open("wb") as truth_file,
        (out / "genome.fa").open("wb") as fasta,
    ):
        for chrom, bases, copies, reads in contigs(s, megabases, seed):
            size = len(bases) + 1
            steps = np.bincount(reads[:, 0], minlength=size) - np.bincount(reads[:, 1], minlength=size)
            depth = np.cumsum(steps[:-1])
            if s.gap_rate:
                depth -= rng.binomial(depth, s.gap_rate)
            runs(chrom, depth).write_csv(depth_file, **tabs)
            runs(chrom, copies).filter(pl.col("value") >= 0).write_csv(truth_file, **tabs)
            write_fasta(fasta, chrom, bases)
    options = ["--purity", str(s.purity)] if s.purity < 1 else []  # depth alone cannot tell it
    (out / "truth.json").write_text(json.dumps(asdict(s) | {"options": options}))
