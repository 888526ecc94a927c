"""Reads normals of any format into one matrix."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from depthcall import progress
from depthcall.errors import InputError, UsageError
from depthcall.genome.axis import Axis, Floats
from depthcall.genome.bins import tile
from depthcall.genome.contigs import match_contigs, match_names
from depthcall.inputs.counts.matrix import Counts, make_counts
from depthcall.inputs.counts.merging import rebin
from depthcall.inputs.counts.transformed import refuse_logarithms
from depthcall.inputs.depth.reading import holds_counts
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth
from depthcall.inputs.formats import detect_format
from depthcall.inputs.loading import CountsSource, load_depth, read_counts
from depthcall.inputs.naming import distinct_names, file_cell_names
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.tables.targets import read_targets
from depthcall.inputs.tables.text import TableSource
from depthcall.normals.pooling import covered_rows, depth_in, known_contigs, stated_contigs
from depthcall.normals.targeted import refuse_targeted_normal
from depthcall.normals.targets import target_depth

MAX_NORMALS = 2000
"""The components take time with the square of the normals, and gain nothing past a few hundred."""
MAX_VALUES = 200_000_000
"""Normals × bins. Fitting holds about eight arrays of four bytes for each, so this takes about 6 GB."""

# Bins into which per-base depth is cut by default: a human genome's at 20 kb.
_DEFAULT_BINS = 150_000
# The sizes that a default bin may have, in bases.
_DEFAULT_SIZES = (1000, 2000, 5000, 10_000, 20_000)
# Share of one normal's bins that another may lack, as a woman's file may lack Y.
_MISSABLE_SHARE = 0.5

NormalSource = Depth | CountsSource


@dataclass
class _Layout:
    """Bins that several normals share, with each one's number and reads."""

    source: str
    bins: pl.DataFrame
    contigs: pl.DataFrame
    normals: dict[int, Floats] = field(default_factory=dict)


def gather(
    sources: Sequence[NormalSource],
    reference: TableSource | None,
    targets: TableSource | None,
    bin_size: int | None,
    min_mapq: int | None,
) -> Counts:
    """Return the reads of all normals in the same bins. Depth gives its bases, which serve as well.

    Raises
    ------
    InputError
        If they are of different genomes, are on different bins, or are too many.
    """
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    files = (
        file_cell_names(paths)
        if len(paths) == len(sources)
        else [f"normal{n + 1}" for n in range(len(sources))]
    )
    layouts: list[_Layout] = []
    names: list[str] = []
    owners: list[str] = []
    with progress.task("Reading the normals", len(sources)) as advance:
        for source, file in zip(sources, files, strict=True):
            name = os.fspath(source) if isinstance(source, str | os.PathLike) else file
            counts, contigs, bin_size = _read(source, name, reference, targets, bin_size, min_mapq)
            check_size(len(names) + len(counts.cells), len(counts.bins))
            edges = counts.bins["chrom", "start", "end"]
            layout = next((old for old in layouts if edges.equals(old.bins["chrom", "start", "end"])), None)
            if layout is None:
                layouts.append(layout := _Layout(name, counts.bins, contigs))
                match_contigs(contigs, layouts[0].contigs, source=name, other_source=layouts[0].source)
            for cell, values in zip(counts.cells, counts.arrays(range(len(counts.cells))), strict=True):
                layout.normals[len(names)] = np.array(values, np.float32)
                names.append(cell if len(counts.cells) > 1 else file)
                owners.append(file)
            advance(1)
    bins, places = _union(layouts)
    check_size(len(names), len(bins))
    reads = np.zeros((len(names), len(bins)), np.float32)
    for layout, rows in zip(layouts, places, strict=True):
        while layout.normals:
            normal, values = layout.normals.popitem()
            reads[normal, rows] = values
    ends = bins.group_by("chrom", maintain_order=True).agg(pl.col("end").max())
    contigs = ends.join(layouts[0].contigs, "chrom", how="left", maintain_order="left")
    contigs = contigs.select("chrom", length=pl.coalesce("length", "end"))
    return make_counts(bins, distinct_names(names, owners), reads, contigs=contigs, source="the normals")


def _read(
    source: NormalSource,
    name: str,
    reference: TableSource | None,
    targets: TableSource | None,
    bin_size: int | None,
    min_mapq: int | None,
) -> tuple[Counts, pl.DataFrame, int | None]:
    """One source's counts, its contigs as far as it states them, and the bin size, once that is settled."""
    depth: Depth | None = None
    if is_alignments(source):
        depth = load_depth(source, reference=as_fasta(reference), min_mapq=min_mapq)
    elif isinstance(source, BaseDepth | BinnedDepth):
        depth = source
    elif not (isinstance(source, Counts) or holds_counts(source)):
        # A table with several columns to choose from is of counts, and each column is a normal.
        with suppress(UsageError):
            depth = load_depth(source)
    if depth is None:
        assert not isinstance(source, BaseDepth | BinnedDepth)
        counts = read_counts(source)
        contigs = known_contigs(counts.bins, counts.contigs)
        refuse_logarithms(counts, name)
        if targets is None:
            refuse_targeted_normal(replace(load_depth(counts, sample=counts.cells[0]), source=name))
    else:
        contigs = stated_contigs(depth)
        if targets is None:
            refuse_targeted_normal(depth)
        if isinstance(depth, BinnedDepth) and depth.contigs is None:
            contigs = known_contigs(depth.bins, contigs)
        if isinstance(depth, BaseDepth):
            depth, bin_size = _binned(depth, contigs, targets, bin_size)
        bins = depth.bins
        reads = bins["reads"] if "reads" in bins else bins["depth"] * (bins["end"] - bins["start"])
        counts = make_counts(bins, ["normal"], reads.to_numpy()[np.newaxis], source=name)
    return counts if bin_size is None else rebin(counts, bin_size), contigs, bin_size


def is_alignments(source: NormalSource) -> bool:
    """Return whether `source` is a BAM, CRAM or SAM file."""
    return isinstance(source, str | os.PathLike) and detect_format(source) == "alignments"


def _binned(
    depth: BaseDepth, contigs: pl.DataFrame, targets: TableSource | None, bin_size: int | None
) -> tuple[BinnedDepth, int | None]:
    if targets is not None:
        return target_depth(depth, read_targets(targets, contigs), contigs), None
    extents = depth.contigs if depth.contigs is not None else covered_rows(depth).rename({"end": "length"})
    fitting = [size for size in _DEFAULT_SIZES if extents["length"].sum() / size <= _DEFAULT_BINS]
    bin_size = bin_size or min(fitting, default=_DEFAULT_SIZES[-1])
    if depth.contigs is None:
        # A short last bin would pass for the contig's length.
        extents = extents.with_columns(-(-pl.col("length") // bin_size) * bin_size)
    bins = tile(extents, bin_size)
    means = depth_in(depth, bins, contigs, depth.source)[0]
    return BinnedDepth(depth.source, bins.with_columns(depth=means), depth.contigs), bin_size


def _union(layouts: list[_Layout]) -> tuple[pl.DataFrame, list[np.ndarray | slice]]:
    """All bins, under the first layout's names, and where each layout's lie among them.

    Files may lack a contig, and end one at another base. Any other difference is an error.
    """
    first = layouts[0]
    if len(layouts) == 1:
        return first.bins, [slice(None)]
    bins, frames = first.bins, [first.bins]
    for layout in layouts[1:]:
        names = match_names(layout.bins["chrom"].unique(), bins["chrom"].unique())
        frames.append(frame := layout.bins.with_columns(pl.col("chrom").replace(names)))
        both = pl.concat([bins, frame]).with_columns(pl.col("end").max().over("chrom", "start"))
        axis = Axis(both["chrom"].unique(maintain_order=True).to_list())
        bins = both[np.unique(axis.positions(both)[0], return_index=True)[1]]
        start, end = axis.positions(bins)
        clashes = np.flatnonzero(start[1:] < end[:-1])
        if len(clashes) or len(both) - len(bins) < _MISSABLE_SHARE * min(len(frame), len(first.bins)):
            rows = [bins.row(int(row))[:3] for row in (clashes[0], clashes[0] + 1)] if len(clashes) else []
            shown = " overlaps ".join("{}:{}-{}".format(*row) for row in rows) or "few are in both"
            raise InputError(
                f"{layout.source} is on other bins than {first.source}: {shown}.",
                "count all normals alike, or give a --bin-size that is a multiple of each one's.",
            )
    axis = Axis(bins["chrom"].unique(maintain_order=True).to_list())
    start = axis.positions(bins)[0]
    return bins, [np.searchsorted(start, axis.positions(frame)[0]) for frame in frames]


def check_size(normals: int, bins: int) -> None:
    """Raise `InputError` if a panel would be over the limits."""
    if normals > MAX_NORMALS or normals * bins > MAX_VALUES:
        raise InputError(
            f"there are {normals:,} normals of {bins:,} bins, and a panel takes at most {MAX_NORMALS:,} "
            f"normals and {MAX_VALUES:,} normals × bins.",
            "give fewer normals, or a larger --bin-size.",
        )
