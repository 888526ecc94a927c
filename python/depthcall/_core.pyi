from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, final

import numpy as np
from numpy.typing import NDArray

__version__: str

# The layered network

MAX_STATES: int

def best_path(
    scores: NDArray[np.float32],
    priors: NDArray[np.float64],
    sites: Sequence[int],
    site_priors: NDArray[np.float64],
    min_length: int,
) -> list[tuple[int, int]]:
    """Return each segment's first position and state."""

def use_portable_path(portable: bool) -> None:
    """Make every kernel run as on a CPU without vector extensions."""

# The statistical core. Matrices come back flat, row by row.

ONE_COPY_SHARE: float

_Values = NDArray[np.float64]

def measure_noise(
    totals: tuple[NDArray[np.floating], NDArray[np.floating], NDArray[np.floating] | None],
    runs: Sequence[int],
    window: int,
    doublings: int,
    read_length: float,
    stray: float,
) -> tuple[float, float, list[float], float]:
    """Take running totals of observed, weight and fitted. Return dispersion, shortest, waves and tail."""

def noise_variances(noise: object, levels: _Values, weights: _Values) -> _Values: ...
def noise_terms(noise: object, weights: _Values) -> _Values:
    """Return each stretch's sampling variance, wave variance, and covariance with the one before."""

def term_contrasts(
    terms: NDArray[np.floating],
    sizes: Sequence[tuple[NDArray[np.float32], NDArray[np.uintp], NDArray[np.float32]]],
) -> NDArray[np.float32]:
    """Take each size's shares, used windows and factors. Return terms × used windows, flat."""

def state_table(
    pieces: _Values, scale: Sequence[float], highest_clonal: int, highest_subclonal: int, has_alleles: bool
) -> _Values: ...
def rescore(
    pieces: _Values,
    states: _Values,
    scale: Sequence[float],
    alternatives: Sequence[Sequence[float]],
    evidence: _Values,
    jumps: tuple[_Values, Sequence[int]],
    path: Sequence[int],
) -> tuple[_Values, _Values, float]:
    """Return the segments, the posterior and the log evidence. `jumps` has odds, and each change's column."""

# Packed depth

@final
class Track:
    def __new__(cls, contigs: Sequence[tuple[str, int, NDArray[np.uint64], NDArray[np.uint32]]]) -> Track:
        """Pack each contig from its name, first position, and the lengths and depths of its runs."""
    def spans(self) -> list[tuple[str, int, int]]:
        """Return each contig's name, and the start and end of its data."""
    def packed_bytes(self) -> int: ...
    def unpack(self, contig: int, start: int, end: int) -> NDArray[np.uint32]:
        """Return the depth of the part of ``[start, end)`` that has data."""

# FASTA

GC_BLOCK: int
READ_LENGTHS: tuple[int, int]

def read_fasta(
    path: Path, advance: Callable[[int], None]
) -> tuple[list[tuple[str, int]], NDArray[np.uint64], NDArray[np.int64]]:
    """Return the contigs' names and lengths, their packed bases, and the edges of the unknown runs."""

def count_gc(
    words: NDArray[np.uint64], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> NDArray[np.uint64]: ...
def gc_blocks(words: NDArray[np.uint64], start: int, end: int) -> NDArray[np.uint8]: ...
def confident_reads(
    words: NDArray[np.uint64],
    stretches: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]],
    read_length: int,
    blocks: int,
    advance: Callable[[int], None],
) -> NDArray[np.uint8]:
    """Count the confident reads per block, given each stretch's start, end and start in the output."""

# Depth tracks

@final
class Intervals:
    """Rows grouped by contig and sorted within each, with no overlap."""

    def names(self) -> list[str]: ...
    def take_columns(
        self,
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint64], NDArray[np.uint64], NDArray[np.float64]]:
        """Give up each row's index into `names`, its start, its end and its value."""

def peek(path: str, offset: int, bytes: int) -> bytes:
    """Return some bytes of a pipe, which only the readers in Rust will see again."""

def forget_peeked(path: str) -> None:
    """Close a pipe that was peeked at and never read."""

@final
class Text:
    """Plain or gzipped text from a file or a pipe, which is read once."""

    def __new__(cls, path: str) -> Text: ...
    def read_lines(self, bytes: int) -> bytes:
        """Return so many bytes and the rest of the line that they end in. There are none only at the end."""
    def read_track(
        self,
        first: bytes,
        lines_above: int,
        columns: tuple[int, int, int, int, int | None, int, int] | None,
        kind: str,
        advance: Callable[[int], None],
    ) -> Track | Intervals:
        """Return the rows in the lines `first` and in the rest. `kind` is ``depth``, ``bins`` or ``any``.

        `columns` has the separator, the number of fields, the places of the contig, start, end and value, and
        the number of a contig's first base. It is None for a WIG.
        """

def read_bigwig(
    path: str, kind: str, advance: Callable[[int], None]
) -> tuple[Track | Intervals, list[tuple[str, int]]]:
    """Return the rows of a bigWig, and the contigs' lengths."""

def depth_from_rows(
    source: str,
    kind: str,
    names: Sequence[str],
    contigs: NDArray[np.uint32],
    starts: NDArray[np.uint64],
    ends: NDArray[np.uint64],
    depths: NDArray[np.float64],
) -> Track | Intervals:
    """Like `Text.read_track`, for rows in memory."""

# Alignments

FATES: list[str]
MIN_MAPQ: int
FRAGMENT_BASES: int

_Numbers = NDArray[np.uint32]
# The site, the group, the reads of both alleles and the phase of each row, and whether rows are out of order.
_Alleles = tuple[_Numbers, _Numbers, list[_Numbers], NDArray[np.int8], bool]
# Where each of a header's contigs starts and ends among some rows.
_Rows = Sequence[tuple[int, int]]
_Bins = tuple[NDArray[np.uint64], NDArray[np.uint64], _Rows]

@final
class Sites:
    """Sorted 0-based positions, with the ASCII codes of their reference and alternative bases."""

    def __new__(cls, positions: _Numbers, bases: Sequence[NDArray[np.uint8]], rows: _Rows) -> Sites: ...

@final
class Alignments:
    """An open BAM, CRAM, SAM or per-read BED, which `depth`, `count_targets` or `stream` reads once."""

    def __new__(cls, path: str) -> Alignments: ...
    @property
    def format(self) -> str: ...
    def contigs(self) -> tuple[list[str], list[int], list[str | None]]:
        """Return the header's names, lengths and MD5 checksums."""
    def samples(self) -> list[str]: ...
    def select(self, sample: int | None, min_mapq: int | None) -> None: ...
    def set_sites(self, sites: Sites) -> None: ...
    def set_reference_faults(self, faults: Sequence[str | None]) -> None:
        """Give each contig the cause with which to refuse a CRAM's reads on it, if any."""
    def depth(
        self, past_ends: bool, advance: Callable[[int], None]
    ) -> tuple[Track, list[tuple[int, int, int]], list[int], list[int], int | None, _Alleles]:
        """Return depth, ambiguous stretches, skipped reads by flag, other reads by MAPQ, sample, alleles."""
    def count_targets(
        self, targets: _Bins, between: _Bins, advance: Callable[[int], None]
    ) -> tuple[list[tuple[int, list[_Numbers], list[int]]], float, _Alleles]:
        """Return each sample's index, unique and duplicate fragments and tally; stacked share; alleles."""
    def stream(self, tag: bytes, workers: int) -> ReadStream:
        """Start to read the reads that count, in the background."""

@final
class ReadStream:
    def next_batch(
        self, advance: Callable[[int], None]
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int64], list[str]] | None:
        """Return the barcodes, contigs and positions of some reads, and the new contigs of a BED."""
    def finish(self) -> tuple[list[str], NDArray[np.uint64], _Alleles]:
        """At the end, return the barcodes, each one's reads by fate and its bases, and the alleles."""
    def close(self) -> None: ...

def fasta_checksums(path: str, advance: Callable[[int], None]) -> list[tuple[str, int, str]]:
    """Return each contig's name, length and MD5."""

def write_bedgraph(track: Track, path: str, is_bgzf: bool, advance: Callable[[int], None]) -> None: ...
def thread_count() -> int: ...

# Variants

_Sites = tuple[NDArray[np.uint32], NDArray[np.uint32], list[NDArray[np.uint8]], NDArray[np.bool_]]
_Calls = tuple[list[NDArray[np.int32]], NDArray[np.int8], NDArray[np.int8], NDArray[np.int32]]

@final
class Variants:
    """An open VCF or BCF, which `read` reads once."""

    def __new__(cls, path: str) -> Variants: ...
    @property
    def samples(self) -> list[str]: ...
    @property
    def contigs(self) -> list[tuple[str, int | None]]: ...
    def read(
        self, samples: list[int], advance: Callable[[int], None]
    ) -> tuple[list[str], _Sites, list[_Calls]]:
        """Return the contigs with sites, the sites' columns, and each sample's, with -1 for null."""

# Single-cell kernels

_Matrix = NDArray[np.float32]
_Edges = Sequence[int]

GC_CURVE_FLOOR: float

_Reads = Sequence[NDArray[Any]]
_Search = tuple[_Edges, float, float]
_Profile = tuple[_Edges, Sequence[float]]
_CellPrior = tuple[float, Sequence[Sequence[float]], int, Sequence[int]]
_CellCalls = tuple[NDArray[np.float64], NDArray[np.float64]]

def add_cell_reads(cells: _Reads, totals: NDArray[np.float64]) -> None:
    """Add the cells' reads in each bin to `totals`."""

class CellGenome:
    """The usable bins: their `rows` among all bins, and the usable `bases` before each."""

    def __init__(
        self,
        rows: NDArray[np.uint32],
        exposure: _Matrix,
        terms: _Matrix,
        bases: NDArray[np.int64],
        contigs: _Edges,
    ) -> None: ...
    def fit(
        self, cells: _Reads, precisions: Sequence[float], blocks: _Edges, search: _Search
    ) -> tuple[NDArray[np.float64], _Matrix]:
        """Return, flat, each cell's depth, fullest bin and curve, and its observed and expected blocks."""

    def add_members(
        self,
        cells: _Reads,
        curves: Sequence[Sequence[float]],
        groups: Sequence[int],
        factors: _Matrix,
        blocks: _Edges,
        sums: _Matrix,
    ) -> None:
        """Add each cell's reads and curve, times its two `factors` in each block, to its group's `sums`."""

class CellBlocks:
    """All cells in blocks, as measures of their copy numbers. Results are flat."""

    def __init__(
        self,
        counts: _Matrix,
        expected: _Matrix,
        ploidies: Sequence[float],
        contigs: _Edges,
        chunks: _Edges,
        highest: int,
    ) -> None: ...
    def own(self) -> NDArray[np.uint8]:
        """Return cells × blocks of each one's own copy numbers."""

    def misfits(self, profiles: _Matrix, cells: Sequence[int], cap: float | None) -> _Matrix:
        """Return cells × profiles × chunks of nats lost against the cell's own, or their capped sums."""

    def pooled(self, cells: Sequence[int]) -> list[_Matrix]:
        """Return the cells' joint precision in each block, and that times their mean copy number."""

    def consensus(self, groups: Sequence[Sequence[int]], parents: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return each group's profile, with its row of `parents` as the prior if it has one."""

class CellCaller:
    """Calls cells or pseudobulks. `depthcall.cells.calls.caller` names the flat results."""

    def __init__(
        self,
        genome: CellGenome,
        clean_bases: NDArray[np.float64],
        gaps: Sequence[int],
        windows: _Edges,
        penalty: float,
        baselines: Sequence[_Profile],
        clones: Sequence[tuple[_Profile, Sequence[bool], float]],
    ) -> None: ...
    def call_cells(
        self, cells: _Reads, curves: Sequence[Sequence[float]], known: Sequence[_CellPrior]
    ) -> _CellCalls: ...
    def call_sums(self, counts: _Matrix, expected: _Matrix, known: Sequence[_CellPrior]) -> _CellCalls: ...

def cell_curve(exposure: _Matrix, terms: _Matrix, coefficients: Sequence[float]) -> _Matrix:
    """Return ``exposure * exp(coefficients @ terms)``, for the default model's eight terms."""

def segment_blocks(
    counts: _Matrix, expected: _Matrix, search: _Search
) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """Return the edges of the segments of all cells end to end, and each cell's dispersion."""

def cell_unevenness(counts: _Matrix, expected: _Matrix, contigs: _Edges, window: int) -> list[float]:
    """Return each cell's relative noise between windows, beyond Poisson."""

def window_levels(
    counts: _Matrix, expected: _Matrix, places: Sequence[int], windows: int
) -> NDArray[np.float64]:
    """Return, flat, each cell's reads over those expected in each window. `places` has each block's."""

def clone_worths(gains: _Matrix, fewest: int) -> list[list[float]]:
    """Return the log-likelihood that each clone adds, given each cell's gain, and its best share."""

def bias_priors(
    first: NDArray[np.float64], second: NDArray[np.float64], widths: Sequence[int]
) -> list[list[float]]:
    """Return each band's variance of bias and dispersion of noise, from the tallies of two sets of cells."""

def shrunk_bias(
    rows: NDArray[np.float64], widths: Sequence[int], priors: Sequence[Sequence[float]]
) -> NDArray[np.float64]:
    """Return each bin's bias, from `rows` of the reads and those expected."""

def cell_mapds(
    counts: _Matrix, expected: _Matrix, windows: _Edges, bases: NDArray[np.int64]
) -> list[list[float]]:
    """Return each cell's ``raw_mapd mapd raw_dimapd dimapd``."""

def gc_entropies(
    counts: _Matrix,
    expected: _Matrix,
    offsets: _Matrix,
    searches: Sequence[tuple[int, Sequence[Sequence[float]]]],
) -> NDArray[np.float64]:
    """Return, flat, the entropy for each cell's window and each of its pairs of GC terms."""

def windowed_ratios(counts: _Matrix, expected: _Matrix, window: int) -> NDArray[np.float64]:
    """Return the LLR of a cut before each bin of one contig, and after the last."""

def segment_cells(
    counts: _Matrix, expected: _Matrix, contigs: _Edges, searches: Sequence[tuple[int, float]]
) -> list[list[int]]:
    """Return each cell's edges, given its window and threshold."""

def link_profiles(profiles: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Return, flat, SciPy's complete linkage of the rows by their mean absolute difference."""

# Purity and ploidy

ALLELE_FRACTIONS: int

def scale_likelihoods(
    genomes: Sequence[tuple[_Matrix, _Matrix]],
    ploidies: NDArray[np.float32],
    purities: NDArray[np.float32],
    strayings: Sequence[tuple[float, float, bool]],
) -> NDArray[np.float64]:
    """Return a row of classes for each point of each genome, which is its levels and their allele curves."""

_SiteCounts = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int8]]

class AlleleCollector:
    def __init__(self, owners: int) -> None: ...
    def add(self, owners: NDArray[np.uint32], places: NDArray[np.int64], counts: _SiteCounts) -> None: ...
    def finish(self, spans: NDArray[np.int64]) -> tuple[AlleleReads, NDArray[np.int64]]: ...

class AlleleReads:
    def totals(self, sites: Sequence[int]) -> _SiteCounts: ...
    def pooled(self, labels: Sequence[int], pools: int, overdispersion: float) -> AlleleReads: ...
    def moments(
        self, model: object, ranges: NDArray[np.uintp], imbalances: NDArray[np.float32]
    ) -> NDArray[np.float32]: ...
    def curves(
        self,
        model: object,
        ranges: NDArray[np.uintp],
        imbalances: NDArray[np.float32],
        tried: Sequence[float],
    ) -> NDArray[np.float32]: ...

def allele_likelihoods(
    model: object,
    counts: tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int8]],
    ranges: NDArray[np.uintp],
    fractions: Sequence[float],
) -> NDArray[np.float64]:
    """Return ranges × fractions, for an `AlleleModel` and rows of ``first last``."""

def ploidy_prior(ploidies: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the log-density of each ploidy's logarithm, in each class."""

# Bulk kernels. Positions are on one axis: contig << CONTIG_BITS | base.

CONTIG_BITS: int
LOG_FLOOR: float

_Columns = tuple[NDArray[np.int64], NDArray[np.int64]]
_Stretches = Sequence[Sequence[int]]

class _Walk(Protocol):
    @property
    def min_length(self) -> int: ...
    @property
    def prior(self) -> float: ...
    @property
    def is_scan(self) -> bool: ...

def mean_depths(track: Track, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.float32]: ...
def partition(windows: Sequence[_Values], runs: Sequence[int], penalty: float) -> list[int]:
    """Take the windows' values, precisions and flat curves. Return the first window of each segment."""

def depth_histogram(
    track: Track, starts: NDArray[np.int64], ends: NDArray[np.int64], shift: int, rows: int
) -> NDArray[np.uint64]: ...
def find_steps(track: Track, width: int, threshold: float) -> _Columns:
    """Return each step's position and size."""

def likelihood_table(
    means: Sequence[float], sigma: float, gamma: float, rows: int
) -> NDArray[np.float64]: ...
def walk_bases(
    track: Track, stretches: _Stretches, table: NDArray[np.float32], shift: int, walk: _Walk
) -> _Columns:
    """Return each segment's first position and state."""

def walk_bins(
    bins: tuple[NDArray[np.uint32], NDArray[np.float32]],
    stretches: _Stretches,
    table: NDArray[np.float32],
    shift: int,
    walk: _Walk,
) -> _Columns:
    """Take the bins' depths and widths, and return each segment's first bin and state."""

def walk_levels(
    blocks: tuple[NDArray[np.float32], NDArray[np.float32]],
    stretches: _Stretches,
    lines: Sequence[Sequence[float]],
    steps: tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]],
    walk: _Walk,
) -> _Columns:
    """Take depths and weights, and the steps' sites, kinds and priors. Return first blocks and states."""

# Exports

def write_indexed(
    path: str, preamble: str, rows: Sequence[tuple[str, int, int, int]], contigs: Sequence[str], is_vcf: bool
) -> None:
    """Take each row's line, contig number, start and end. Write BGZF, and a .tbi or .csi beside it."""

class BinRows:
    """The rows of a long table, from the text that starts each bin's row."""

    def __new__(cls, places: Sequence[str], separator: str, is_gzipped: bool) -> BinRows: ...
    def spell(self, stretches: Sequence[tuple[int, str, str]], values: NDArray[np.float32]) -> bytes:
        """Return a cell's rows. A stretch has its end, and its text before and after the `values`."""

def pack_rows(
    rows: Sequence[NDArray[np.uint8]], item_size: int, edges: Sequence[int], mask: int
) -> list[list[bytes | None]]:
    """Return each row between each two `edges`, after HDF5's shuffle and gzip. None repeats the row above."""
