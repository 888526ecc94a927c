"""A first look at the depth: how deep it is, how far it is correlated, and whether it is an exome's."""

from dataclasses import dataclass

import numpy as np

from depthcall import _core
from depthcall.bulk.signal.blocks import Blocks, base_blocks, bin_blocks
from depthcall.bulk.signal.callable_regions import REPEAT_LENGTH, CallableRegions
from depthcall.bulk.targets.detection import refuse_targets
from depthcall.errors import InputError
from depthcall.genome.axis import base_of, contig_of, weighted_median
from depthcall.inputs.depth.values import BaseDepth, Depth

# The shortest segment spans this many blocks, so that its length is known before its breakpoints are placed.
_BLOCKS_PER_SEGMENT = 8
# This many blocks of a human genome fit beside its packed depth in 3 GB.
_MAX_BLOCKS = 5_000_000
# Below this depth, one copy's reads are too few to show as a step.
_STEP_DEPTH = 8
# With no step to go by, it takes about this many reads to tell that both copies are gone, or doubled.
_FEWEST_READS = 40
# Bins that are off by themselves or in pairs are common in real data, and seldom true.
_FEWEST_BINS = 3
_LONGEST_READ = 1 << 17
_SAMPLED_WINDOWS = 32
_INDEL_FREE = 500
# Bins two apart differ this many times more than neighbours only if they share reads. Waves do less.
_SHARED_READS = 1.5


@dataclass(frozen=True)
class FirstPass:
    """What every later step needs to know about the data.

    Attributes
    ----------
    depth
        The median depth where there are reads.
    read_length
        The distance over which depth is correlated. It is 0 for bins that are longer than the reads.
    min_length
        The shortest segment, `L`: the user's, or else one that suits the data.
    roughness
        Half the variance of the change from one base to the next, over the depth. It is 0 for bins.
    """

    depth: float
    read_length: float
    min_length: int
    roughness: float


def first_pass_over(
    depth: Depth, regions: CallableRegions, min_length: int | None
) -> tuple[FirstPass, Blocks]:
    """Return the first pass, and blocks of a size that suits it and the user's `min_length`.

    Raises
    ------
    InputError
        If there are no reads, or they lie in islands as an exome's do.
    """
    bases = int(regions.callable.lengths.sum())
    # A plasmid or a small window is shorter than a repeat allows for.
    shortest = max(min(REPEAT_LENGTH, bases // 20), 1)
    if isinstance(depth, BaseDepth):
        first_size = _block_size(min(shortest, min_length or shortest), bases)
        blocks = base_blocks(depth.track, regions, first_size)
        typical = _typical_depth(blocks, regions, depth.source)
        read_length, roughness = _base_correlation(depth.track, blocks)
        reads = read_length / 4 if typical >= _STEP_DEPTH else _FEWEST_READS * read_length / typical
        shortest = max(shortest, round(reads))
        count = round(_block_size(min(shortest, min_length or shortest), bases) / first_size)
        blocks = blocks.merged(count).masked_in(regions.doubtful)
    else:
        blocks = bin_blocks(depth, regions).masked_in(regions.uncallable | regions.doubtful)
        typical = _typical_depth(blocks, regions, depth.source)
        # In very short bins, indels hide how much long reads share.
        count = _INDEL_FREE // blocks.size
        read_length, roughness = max(map(_bin_correlation, {blocks, blocks.merged(count)})), 0.0
        shortest = max(shortest, round(read_length / 2), _FEWEST_BINS * blocks.size)
    refuse_targets(blocks, regions, depth.source, read_length)
    return FirstPass(typical, read_length, min_length or shortest, roughness), blocks


def _block_size(shortest: int, bases: int) -> int:
    return max(shortest // _BLOCKS_PER_SEGMENT, -(-bases // _MAX_BLOCKS))


def _typical_depth(blocks: Blocks, regions: CallableRegions, source: str) -> float:
    bounds = blocks.groups(int(np.clip(len(blocks) // 1000, 1, 256)))
    means, weights = blocks.means(bounds[:-1], bounds[1:])
    has_reads = (means > 0) & (weights > 0)
    if not has_reads.any():
        raise InputError(
            f"{source} has a depth of 0 wherever a call could be made.",
            "check that it holds aligned reads, and that --exclude leaves some.",
        )
    is_used = has_reads & regions.is_baseline(blocks.start[bounds[:-1]])
    is_used = is_used if is_used.any() else has_reads
    # Stray reads can cover much that is absent, so windows count by reads, up to a cap for spikes.
    means, weights = means[is_used], weights[is_used]
    return weighted_median(means, weights * np.minimum(means, np.quantile(means, 0.9)))


def _base_correlation(track: _core.Track, blocks: Blocks) -> tuple[float, float]:
    """Return the read length `R`, and the roughness.

    Bases `h` apart share all but ``h / R`` of their reads, so they differ by that share of the Poisson noise.
    """
    with_reads = np.flatnonzero((blocks.depth > 0) & (blocks.bias > 0))
    starts = np.unique(blocks.start[with_reads[:: 1 + len(with_reads) // _SAMPLED_WINDOWS]])
    windows = [
        track.unpack(contig, base, base + _LONGEST_READ)
        for contig, base in zip(contig_of(starts).tolist(), base_of(starts).tolist(), strict=True)
    ]
    shares, calm = [], 1.0
    for lag in 2 ** np.arange(_LONGEST_READ.bit_length() - 1):
        stride = 1 + sum(map(len, windows)) // 20_000
        left = np.concatenate([window[:-lag:stride] for window in windows]).astype(np.float64)
        right = np.concatenate([window[lag::stride] for window in windows]).astype(np.float64)
        left, right = left[left + right > 0], right[left + right > 0]
        if len(left) == 0:
            break
        # The cap keeps breakpoints and spikes from counting for more than three standard deviations.
        shares.append(float(np.minimum((left - right) ** 2 / (left + right), 9).mean()))
        # Reads make most pairs differ. If few do, the depth is noiseless and these are its breakpoints.
        estimate = float(lag / shares[-1]) if np.mean(left != right) > 0.3 else 1.0
        if shares[-1] >= 0.4:
            return estimate, shares[0]
        # A window of a few reads' length may never vary that much.
        calm = estimate if calm == 1 and shares[-1] >= 0.1 else calm
    return calm, shares[0] if shares else 0.0


def _bin_correlation(blocks: Blocks) -> float:
    """Bins differ more the further apart they are, until they share no reads. That holds in any unit."""
    sample = blocks.sample()

    def difference(lag: int) -> float:
        first = sample[sample + lag < blocks.runs[blocks.run_of(sample) + 1]]
        left, right = blocks.depth[first].astype(float), blocks.depth[first + lag]
        squares = (left - right) ** 2 / np.maximum(left + right, 1e-30)
        # Breakpoints make the largest differences, and more of them at a longer lag.
        cap = np.quantile(squares[squares > 0], 0.7) if squares.any() else 0
        return float(np.minimum(squares, cap).sum() / max(len(squares), 1))

    near, far = difference(1), difference(2)
    if far <= (_SHARED_READS + 4 / np.sqrt(len(sample))) * near or 2 * blocks.size > _LONGEST_READ:
        return 0.0
    lag, first_slope = 2, far - near
    while lag * blocks.size < _LONGEST_READ and 64 * lag < len(blocks):
        near, far = far, difference(2 * lag)
        if (far - near) / lag < first_slope / 2:
            break
        lag *= 2
    return float(blocks.size * (lag if lag > 2 else 1))
