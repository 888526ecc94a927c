"""Builds sequences and FASTA files."""

import numpy as np

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def random_sequence(length, seed=0):
    return np.random.default_rng(seed).choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes().decode()


def reverse_complement(sequence):
    return sequence.translate(_COMPLEMENT)[::-1]


def mutated(sequence, rate, seed=0):
    bases = np.array(list(sequence))
    is_changed = np.random.default_rng(seed).random(len(bases)) < rate
    bases[is_changed] = [base.translate(_COMPLEMENT) for base in bases[is_changed]]
    return "".join(bases)


def fasta_text(contigs, width=60):
    return "".join(
        f">{name}\n" + "".join(f"{bases[start : start + width]}\n" for start in range(0, len(bases), width))
        for name, bases in contigs.items()
    )


def write_fasta(path, contigs):
    path.write_text(fasta_text(contigs))
    return path
