"""Where a sample has data, and where it can be called."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.axis import Axis, Flags, Ints, Stretches, contig_of
from depthcall.genome.bins import usual_width
from depthcall.genome.builds import recognise_build, with_true_lengths
from depthcall.genome.contigs import list_names, mark_baseline, match_contigs
from depthcall.genome.sequence import Genome
from depthcall.genome.sex import normal_copies, sex_chromosomes
from depthcall.inputs.depth.values import BaseDepth, Depth
from depthcall.inputs.tables.regions import read_regions
from depthcall.inputs.tables.text import TableSource
from depthcall.normals.pooling import covered_rows

_logger = logging.getLogger(__name__)

REPEAT_LENGTH = 2000
"""Collapsed repeats and mobile elements, which disturb depth everywhere, are mostly shorter than this."""


@dataclass(frozen=True)
class CallableRegions:
    """The contigs of a sample, on an axis that starts with those that have data.

    Attributes
    ----------
    contigs
        ``chrom length is_baseline``, in the order of the input.
    read
        Where the input has rows, or each contig from its first read to its last.
    covered
        Where the depth is known: also at the ends of contigs that no read reaches.
    uncallable
        Assembly gaps, excluded regions and long stretches of ambiguous reads.
    doubtful
        Short stretches of ambiguous reads. Their depth is ignored, and segments run through them.
    genome, genome_names
        The reference, if given, and its name for each contig.
    """

    axis: Axis
    contigs: pl.DataFrame
    read: Stretches
    covered: Stretches
    uncallable: Stretches
    doubtful: Stretches
    genome: Genome | None
    genome_names: dict[str, str]

    @cached_property
    def callable(self) -> Stretches:
        return self.covered - self.uncallable

    @cached_property
    def parts(self) -> Stretches:
        """The contigs, split where the pseudoautosomal regions end. No segment crosses these bounds."""
        start, end = self.axis.positions(normal_copies(self.contigs, "male"))
        return Stretches(np.sort(start), np.sort(end))

    @cached_property
    def centromeres(self) -> Stretches:
        """The centromeres and the heterochromatin beside them, if the build is known."""
        build = recognise_build(self.contigs)
        return self.axis.stretches(None if build is None else build.pericentromeres)

    def whole(self, name: str | None) -> Stretches:
        """Return one contig, or nothing for None."""
        contig = self.contigs.filter(pl.col("chrom").eq_missing(name))
        return self.axis.stretches(contig.select("chrom", start=0, end="length").head(len(contig)))

    @cached_property
    def _is_baseline_contig(self) -> Flags:
        return self.axis.names.is_in(self.contigs.filter("is_baseline")["chrom"].implode()).to_numpy()

    def is_baseline(self, positions: Ints) -> Flags:
        """Return whether each position lies on a contig that the scale is fitted on."""
        return self._is_baseline_contig[contig_of(positions)]


def find_callable_regions(
    depth: Depth, genome: Genome | None, exclude: TableSource | None
) -> CallableRegions:
    """Return the callable regions of `depth`.

    Raises
    ------
    InputError
        If `depth` does not fit the reference, or nothing is left to call.
    """
    rows = covered_rows(depth)
    reach = rows.group_by(pl.col("chrom").cast(pl.String), maintain_order=True).agg(pl.col("end").max())
    contigs, genome_names = _list_contigs(depth, reach, genome)
    empty = contigs.join(reach, on="chrom", how="anti", maintain_order="left")["chrom"]
    axis = Axis([*reach["chrom"], *empty])

    ambiguous = axis.stretches(depth.ambiguous if isinstance(depth, BaseDepth) else None)
    is_long = ambiguous.lengths >= REPEAT_LENGTH
    uncallable = ambiguous.where(is_long)
    if genome is not None:
        own_name = (
            pl.col("chrom")
            .cast(pl.String)
            .replace_strict({theirs: ours for ours, theirs in genome_names.items()}, default=None)
        )
        uncallable |= axis.stretches(genome.gaps.with_columns(own_name))
    if exclude is not None:
        has_true_lengths = depth.contigs is not None or set(contigs["chrom"]) <= set(genome_names)
        uncallable |= axis.stretches(read_regions(exclude, contigs, has_true_lengths=has_true_lengths))

    contigs = mark_baseline(contigs)
    read = axis.stretches(rows)
    covered = _with_empty_ends(read, axis, contigs) if isinstance(depth, BaseDepth) else read
    left = axis.names.gather(np.unique(contig_of((covered - uncallable).start)))
    if left.is_empty():
        raise InputError(
            f"{depth.source} has no depth outside gaps, excluded regions and reads of MAPQ 0.",
            "check the reference, --exclude and the alignment.",
        )
    is_left = pl.col("chrom").is_in(left.implode())
    if contigs.filter(is_left, "is_baseline").is_empty():
        contigs = contigs.with_columns(is_baseline=is_left)
    warn_of_empty_contigs(depth.source, contigs, empty)
    return CallableRegions(
        axis, contigs, read, covered, uncallable, ambiguous.where(~is_long), genome, genome_names
    )


def _with_empty_ends(read: Stretches, axis: Axis, contigs: pl.DataFrame) -> Stretches:
    """An end with no reads may be lost. But reads that span under half of a contig are a slice of it."""
    whole = axis.stretches(contigs.select("chrom", start=0, end="length"))
    start, end = whole.start[contig_of(read.start)], whole.end[contig_of(read.start)]
    is_whole = 2 * read.lengths > end - start
    if not (is_whole & (read.lengths < end - start)).any():
        return read
    return Stretches(np.where(is_whole, start, read.start), np.where(is_whole, end, read.end))


def _list_contigs(
    depth: Depth, reach: pl.DataFrame, genome: Genome | None
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Lengths come from the header, or else the reference, a known build or the last row."""
    unknown = reach.select("chrom", length=pl.lit(None, pl.Int64))
    contigs = unknown if depth.contigs is None else depth.contigs.select("chrom", "length")
    contigs = contigs.cast({"chrom": pl.String, "length": pl.Int64})
    contigs = contigs.join(reach, on="chrom", how="left", maintain_order="left")
    names: dict[str, str] = {}
    if genome is not None:
        names = match_contigs(contigs, genome.contigs, source=depth.source, other_source="the reference")
        lengths = dict(genome.contigs.select("chrom", "length").iter_rows())
        if depth.contigs is None:
            # Text has no row for a contig without reads, as a female's Y is.
            present = {*names.values(), *contigs["chrom"]}
            absent = [name for name in lengths if name not in present]
            names |= {name: name for name in absent}
            contigs = pl.concat([contigs, pl.Series("chrom", absent, pl.String).to_frame()], how="diagonal")
        known = pl.Series([lengths.get(names.get(name, "")) for name in contigs["chrom"]], dtype=pl.Int64)
        contigs = contigs.with_columns(pl.col("length").fill_null(known))
    elif depth.contigs is None:
        bin_size = 1 if isinstance(depth, BaseDepth) else usual_width(depth.bins)
        contigs = contigs.with_columns(with_true_lengths(reach.rename({"end": "length"}), bin_size=bin_size))
    # A last bin may keep its full width, so only its start has to be on the contig.
    last = reach if isinstance(depth, BaseDepth) else depth.bins.select("chrom", end=pl.col("start") + 1)
    beyond = last.cast({"chrom": pl.String}).join(contigs.drop("end"), on="chrom")
    for chrom, end, length in beyond.filter(pl.col("end") > pl.col("length")).head(1).iter_rows():
        raise InputError(
            f'{depth.source} has depth at base {end:,} of "{chrom}", which has only {length:,} bases.',
            "use the very reference that the reads were aligned to.",
        )
    return contigs.select("chrom", length=pl.coalesce("length", "end")), names


def warn_of_empty_contigs(source: str, contigs: pl.DataFrame, empty: pl.Series) -> None:
    """Say which of the `empty` contigs should have had reads."""
    y = sex_chromosomes(contigs)[1]
    missed = contigs.filter(
        "is_baseline", pl.col("chrom").is_in(empty.implode()), pl.col("chrom").ne_missing(y)
    )
    if len(missed):
        _logger.warning(
            "%s has no data on %s, so there is no call there.", source, list_names(missed["chrom"].to_list())
        )
