"""Bulk depth with known copy number. A profile maps each contig to its (length, copies) segments."""

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth
from support import genomes


def copies_of(segments):
    return np.repeat([copies for _, copies in segments], [length for length, _ in segments])


def pile_reads(segments, rng, *, depth=30, read_length=100, purity=1.0, bias=None):
    """Depth for each base, from reads that are clipped at each junction. `bias` is at most 1 at each base."""
    copies = copies_of(segments)
    layers = [(copies >= layer, purity / 2) for layer in range(1, copies.max() + 1)]
    changes = np.zeros(len(copies) + 1, np.int64)
    for is_present, share in [*layers, (copies >= 0, 1 - purity)]:
        for start, end in np.flatnonzero(np.diff(is_present, prepend=False, append=False)).reshape(-1, 2):
            count = rng.poisson(share * depth * (end - start + read_length) / read_length)
            starts = rng.integers(start - read_length, end, count)
            if bias is not None:
                starts = starts[rng.random(count) < bias[(starts + read_length // 2).clip(0, len(bias) - 1)]]
            np.add.at(changes, starts.clip(start, end), 1)
            np.add.at(changes, (starts + read_length).clip(start, end), -1)
    return changes.cumsum()[:-1]


def packed(depths, **fields):
    """`BaseDepth` from an array for each contig."""
    runs = [(name, 0, np.ones(len(depth), "u8"), np.asarray(depth, "u4")) for name, depth in depths.items()]
    return BaseDepth("sample", _core.Track(runs), **fields)


def sequenced(profile, *, seed=1, **options):
    rng = np.random.default_rng(seed)
    return packed({name: pile_reads(segments, rng, **options) for name, segments in profile.items()})


def binned(profile, *, size=100_000, reads=1000, purity=1.0, normal=None, lengths=None, seed=1):
    """Poisson bins with `reads` at two copies. Copies may be fractional. `normal` has normal cells'."""
    rng = np.random.default_rng(seed)
    frames = []
    for name, segments in profile.items():
        ends = np.cumsum([length for length, _ in segments])
        start = np.arange(0, ends[-1], size)
        end = np.minimum(start + size, ends[-1])
        copies = np.array([copies for _, copies in segments])[np.searchsorted(ends, (start + end) / 2)]
        level = purity * copies + (1 - purity) * (normal or {}).get(name, 2)
        counts = rng.poisson(reads / 2 * level * (end - start) / size)
        depth = counts * 3000 / (end - start)
        frames.append(pl.DataFrame({"chrom": name, "start": start, "end": end, "depth": depth}))
    return BinnedDepth("sample", pl.concat(frames), lengths and contig_table(lengths))


def contig_table(lengths):
    return pl.DataFrame({"chrom": list(lengths), "length": list(lengths.values())})


def calls(run, chrom=None):
    """(start, end, copy number) of each segment, of one contig or of all."""
    segments = run.segments if chrom is None else run.segments.filter(chrom=chrom)
    return segments.select("start", "end", "copy_number").rows()


def copy_numbers(run, chrom=None):
    return [copies for _, _, copies in calls(run, chrom)]


def write_fasta(path, gc):
    """A FASTA from each contig's share of G and C around each base. NaN gives N."""
    return genomes.write_fasta(path, {name: _bases_with_gc(share) for name, share in gc.items()})


def _bases_with_gc(share):
    is_gc = np.diff(np.nancumsum(share).astype(int), prepend=0)
    return np.frombuffer(b"AGN", np.uint8)[np.where(np.isnan(share), 2, is_gc)].tobytes().decode()
