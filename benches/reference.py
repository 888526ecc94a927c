"""Times `depthcall reference` with an empty cache, on a 3 Gb genome that is half repeats."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from genomes import Bases, random_bases, substituted, write_fasta
from inputs import stored
from timing import depthcall, once

CONTIGS = 24
CONTIG_BASES = 125_000_000
# Length, share of the genome and divergence from the consensus: like Alu, L1, older families, and satellites.
FAMILIES = [(300, 0.12, (0.005, 0.15)), (6_000, 0.17, (0.005, 0.15)), *[(2_000, 0.01, (0.05, 0.25))] * 10]
SATELLITE, SATELLITE_SHARE, DUPLICATED_SHARE = 171, 0.05, 0.06


def contigs(rng: np.random.Generator) -> Iterator[Bases]:
    units = [random_bases(rng, length) for length, _, _ in FAMILIES]
    monomer, previous = random_bases(rng, SATELLITE), random_bases(rng, CONTIG_BASES)
    for _ in range(CONTIGS):
        pieces = [substituted(rng, previous[: int(DUPLICATED_SHARE * CONTIG_BASES)], rng.uniform(0, 0.02))]
        array = substituted(rng, np.tile(monomer, 12), 0.1)
        pieces.append(substituted(rng, np.resize(array, int(SATELLITE_SHARE * CONTIG_BASES)), 0.01))
        for unit, (length, share, divergences) in zip(units, FAMILIES, strict=True):
            copies = np.tile(unit, (int(share * CONTIG_BASES / length / 10), 1))
            for divergence in np.linspace(*divergences, 10):
                pieces += list(substituted(rng, copies, divergence))
        unique = random_bases(rng, CONTIG_BASES - sum(map(len, pieces)))
        pieces += np.array_split(unique, len(pieces))
        # The next contig duplicates the start of this one, which is a mixture of everything but the arrays.
        order = [*rng.permutation(np.arange(2, len(pieces))), 0, 1]
        previous = np.concatenate(
            [pieces[index] if index % 2 else 3 - pieces[index][::-1] for index in order]
        )
        yield previous


@stored("3gb-repeats.fa")
def fasta(path: Path) -> None:
    write_fasta(path, contigs(np.random.default_rng(1)))


def main() -> None:
    command = depthcall("reference", fasta().resolve(), "-o", "bins.parquet")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["DEPTHCALL_CACHE"] = cache
        for label in ("empty cache", "warm cache"):
            timing = once(command)
            print(f"{label}: {timing}, {timing.cpu_seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()
