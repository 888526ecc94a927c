"""The share of reads that would map confidently, from the sequence alone."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from depthcall import _core, progress
from depthcall.errors import UsageError
from depthcall.genome.contigs import is_alternate
from depthcall.genome.sequence import GC_BLOCK, Genome, Positions

_logger = logging.getLogger(__name__)

_BLOCKS_AT_ONCE = 1 << 22


def confident_reads(
    genome: Genome, contig: Positions, starts: Positions, ends: Positions, *, read_length: int
) -> NDArray[np.float64]:
    """Return how many of the reads that start in each range of an indexed contig map confidently.

    The genome-wide work is cached for each read length, and serves bins of any size.
    """
    check_read_length(read_length)
    lengths = np.diff(genome.bounds)
    first_blocks = np.concatenate([[0], np.cumsum(-(-lengths // GC_BLOCK))])
    alternates = is_alternate(genome.contigs["chrom"]).to_numpy()
    is_alt_aware = alternates.any() and _has_alt_list(genome.cache.source)
    if alternates.any() and not is_alt_aware:
        _logger.info(
            "%s has alt contigs but no .alt file, so what they repeat is unmappable, as it is to bwa.",
            genome.cache.source,
        )
    name = f"mappability-{read_length}" + "-alt-aware" * bool(is_alt_aware)
    is_skipped = alternates & is_alt_aware
    (blocks,) = genome.cache.arrays([name], lambda: [_measure(genome, first_blocks, is_skipped, read_length)])

    def before(positions: Positions) -> NDArray[np.float64]:
        # A contig's last block is short, and its end stands for the whole of it.
        whole, rest = np.divmod(positions, GC_BLOCK)
        width = np.clip(lengths[contig] - whole * GC_BLOCK, 1, GC_BLOCK)
        index = first_blocks[contig] + whole
        return np.asarray(_sums_before(blocks, index) + blocks.take(index, mode="clip") * rest / width)

    return before(ends) - before(starts)


def check_read_length(read_length: int) -> None:
    """Raise unless mappability is defined for reads of that length."""
    shortest, longest = _core.READ_LENGTHS
    if not isinstance(read_length, int | np.integer) or not shortest <= read_length <= longest:
        raise UsageError(
            f"the read length is {read_length}, but must be a whole number from {shortest} to {longest:,}.",
            "give the nearest length in that range, or a track of your own with --mappability.",
        )


def _has_alt_list(fasta: Path) -> bool:
    """With this file beside its index, bwa does not hold a match to an alt against a read."""
    places = (fasta, fasta.resolve())
    return any(Path(f"{place}{suffix}").is_file() for place in places for suffix in (".alt", ".64.alt"))


def _measure(
    genome: Genome, first_blocks: Positions, is_skipped: NDArray[np.bool_], read_length: int
) -> NDArray[np.uint8]:
    """Count the confident reads in each block. No read crosses a gap or a contig's end."""
    starts = np.sort(np.concatenate([genome.bounds[:-1], genome.gap_offsets[:, 1]]))
    ends = np.sort(np.concatenate([genome.bounds[1:], genome.gap_offsets[:, 0]]))
    starts, ends = starts[starts < ends], ends[starts < ends]
    contig = genome.contig_at(starts)
    output_starts = first_blocks[contig] * GC_BLOCK + starts - genome.bounds[contig]
    is_kept = ~is_skipped[contig]
    stretches = (starts[is_kept], ends[is_kept], output_starts[is_kept])
    with progress.task("Measuring mappability", int(genome.bounds[-1])) as advance:
        return _core.confident_reads(genome.words, stretches, read_length, int(first_blocks[-1]), advance)


def _sums_before(blocks: NDArray[np.uint8], indices: Positions) -> Positions:
    """Return the sum of the blocks before each index, without a running sum of them all in memory."""
    order = np.argsort(indices, kind="stable")
    ascending, sums, total = indices[order], np.zeros(len(indices), np.int64), 0
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        running = np.cumsum(blocks[first : first + _BLOCKS_AT_ONCE], dtype=np.uint32)
        inside = slice(*np.searchsorted(ascending, [first, first + len(running)], side="right"))
        sums[order[inside]] = running[ascending[inside] - first - 1].astype(np.int64) + total
        total += int(running[-1])
    return sums
