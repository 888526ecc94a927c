"""Checks mappability against reads aligned by bwa mem, on a genome with planted repeats. Needs bwa."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from genomes import LETTERS, Bases, diverged, random_bases, substituted, write_fasta
from numpy.typing import NDArray

import depthcall

GENOME_BASES = 12_000_000
BIN_SIZE = 20_000
BASES_PER_READ = 25
ERROR_RATE = 0.002
MOST_DIVERGENCE = 0.05
THRESHOLD = 0.70


def plant_repeats(rng: np.random.Generator) -> tuple[Bases, NDArray[np.bool_]]:
    """Return a genome with duplications, large families and tandem arrays, and which bases are in them."""
    repeats = []
    while sum(map(len, repeats)) < 0.3 * GENOME_BASES:
        unit, divergence = random_bases(rng, int(2_000 * 50 ** rng.random())), rng.uniform(0, MOST_DIVERGENCE)
        repeats += [unit, *(diverged(rng, unit, divergence) for _ in range(rng.choice([1, 1, 1, 2, 4])))]
    for length, copies in [(300, 1_000), (6_000, 50)]:
        unit = random_bases(rng, length)
        family = [diverged(rng, unit, rng.uniform(0, MOST_DIVERGENCE)) for _ in range(copies)]
        repeats += [np.concatenate(family[cluster::25]) for cluster in range(25)]
    for divergence in np.linspace(0, MOST_DIVERGENCE, 6):
        repeats.append(substituted(rng, np.tile(random_bases(rng, 171), 250), divergence))

    genome, is_repeat = random_bases(rng, GENOME_BASES), np.zeros(GENOME_BASES, bool)
    spacers = rng.multinomial(GENOME_BASES - sum(map(len, repeats)), rng.dirichlet(np.ones(len(repeats))))
    end = 0
    for index, spacer in zip(rng.permutation(len(repeats)), spacers, strict=True):
        start = end + spacer
        end = start + len(repeats[index])
        genome[start:end], is_repeat[start:end] = repeats[index], True
    return genome, is_repeat


def aligned_share(
    rng: np.random.Generator, genome: Bases, fasta: Path, read_length: int
) -> NDArray[np.float64]:
    """Return the share of each bin's simulated reads to which bwa gives MAPQ 30 or more."""
    starts = np.arange(0, len(genome) - read_length, BASES_PER_READ)
    reads = substituted(
        rng, np.lib.stride_tricks.sliding_window_view(genome, read_length)[starts], ERROR_RATE
    )
    reads[::2] = 3 - reads[::2, ::-1]
    text = b"".join(
        b">%d\n%s\n" % (start, read.tobytes()) for start, read in zip(starts, LETTERS[reads], strict=True)
    )
    subprocess.run(["bwa", "index", fasta], check=True, capture_output=True)
    sam = subprocess.run(
        ["bwa", "mem", "-t2", fasta, "-"], input=text, check=True, capture_output=True
    ).stdout
    records = (line.split(b"\t", 5) for line in sam.splitlines() if not line.startswith(b"@"))
    kept = [int(name) for name, flag, _, _, mapq, _ in records if not int(flag) & 0x904 and int(mapq) >= 30]
    counts = np.bincount(np.array(kept) // BIN_SIZE, minlength=len(genome) // BIN_SIZE)
    return counts / (BIN_SIZE / BASES_PER_READ)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read-length", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    genome, is_repeat = plant_repeats(rng)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DEPTHCALL_CACHE"] = folder
        write_fasta(fasta := Path(folder) / "genome.fa", [genome])
        bins = depthcall.reference_bins(fasta, bin_size=BIN_SIZE, read_length=options.read_length)
        ours, theirs = bins["mappability"].to_numpy(), aligned_share(rng, genome, fasta, options.read_length)

    has_repeat = is_repeat.reshape(-1, BIN_SIZE).any(axis=1)
    is_met = True
    for label, chosen, target in [("all bins", slice(None), 0.98), ("bins with repeats", has_repeat, 0.90)]:
        agreement = np.mean((ours >= THRESHOLD)[chosen] == (theirs >= THRESHOLD)[chosen])
        difference = (ours - theirs)[chosen]
        is_met &= agreement >= target
        print(
            f"{label}: {len(difference)}, {np.sum(theirs[chosen] < THRESHOLD)} unmappable to bwa; "
            f"{agreement:.1%} on the same side (target {target:.0%}); "
            f"mean difference {difference.mean():+.3f}, mean absolute {np.abs(difference).mean():.3f}"
        )
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
