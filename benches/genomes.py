"""Genomes with planted repeats, as base codes 0-3 in which 3 - code is the complement."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Bases = NDArray[np.uint8]
LETTERS = np.frombuffer(b"ACGT", np.uint8)
LINE = 50


def random_bases(rng: np.random.Generator, length: int) -> Bases:
    """Independent bases with 40% G and C, as in a mammal."""
    return np.repeat(np.arange(4, dtype=np.uint8), [3, 2, 2, 3])[
        rng.integers(10, size=length, dtype=np.uint8)
    ]


def substituted(rng: np.random.Generator, bases: Bases, rate: float) -> Bases:
    """A copy in which each base is changed with that chance."""
    copy = bases.copy()
    places = rng.integers(copy.size, size=rng.binomial(copy.size, rate))
    copy.flat[places] = (copy.flat[places] + rng.integers(1, 4, len(places))) % 4
    return copy


def diverged(rng: np.random.Generator, bases: Bases, divergence: float) -> Bases:
    """A copy on either strand. One change in ten is a deleted base."""
    copy = substituted(rng, bases, 0.9 * divergence)
    copy = np.delete(copy, rng.integers(len(copy), size=rng.binomial(len(copy), 0.1 * divergence)))
    return copy if rng.random() < 0.5 else 3 - copy[::-1]


def write_fasta(path: Path, contigs: Iterable[Bases]) -> None:
    """Write contigs, each a whole number of lines long, as chr1, chr2 and so on."""
    with path.open("wb") as file:
        for number, bases in enumerate(contigs, 1):
            file.write(f">chr{number}\n".encode())
            np.pad(LETTERS[bases].reshape(-1, LINE), ((0, 0), (0, 1)), constant_values=ord("\n")).tofile(file)
