"""A sample made ready for calling: read, first_passed and cut into blocks."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.bulk.scale.host import host_contigs
from depthcall.bulk.scale.sex import Karyotype, find_karyotype
from depthcall.bulk.segmentation.levels import Path
from depthcall.bulk.signal.blocks import Blocks, running_total
from depthcall.bulk.signal.callable_regions import (
    CallableRegions,
    find_callable_regions,
    warn_of_empty_contigs,
)
from depthcall.bulk.signal.first_pass import FirstPass, first_pass_over
from depthcall.bulk.signal.windows import Windows
from depthcall.bulk.targets.bins import TargetBins
from depthcall.errors import InputError
from depthcall.genome.axis import Flags, Ints, Stretches, contig_of
from depthcall.genome.contigs import list_names
from depthcall.genome.sequence import Genome
from depthcall.genome.sex import sex_chromosomes
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth
from depthcall.inputs.tables.text import TableSource
from depthcall.model.noise import Noise

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    """The depth, and what is known of it before any copy number is."""

    depth: Depth
    regions: CallableRegions
    first_pass: FirstPass
    blocks: Blocks
    karyotype: Karyotype
    targets: TargetBins | None = None
    notes: tuple[str, ...] = ()

    @property
    def track(self) -> _core.Track | None:
        """The depth of each base, if the input has it."""
        return self.depth.track if isinstance(self.depth, BaseDepth) else None

    @cached_property
    def windows(self) -> Windows:
        return Windows.of(self.blocks)

    def sexed(
        self, stated: str | None = None, normal_sex: str | None = None, *, is_germline: bool = False
    ) -> Self:
        """Return the sample with its karyotype, and without the blocks of X and Y that tell nothing."""
        blocks = self.blocks
        karyotype = find_karyotype(
            blocks,
            self.regions,
            self.first_pass.depth,
            stated,
            normal_sex,
            is_targeted=self.targets is not None,
            is_germline=is_germline,
        )
        if karyotype.sex == "male":
            # A bin across the end of a pseudoautosomal region blends two normal levels.
            bounds = self.regions.parts.start
            holder = np.searchsorted(blocks.start, bounds) - 1
            blocks = blocks.masked(holder[(holder >= 0) & (blocks.end[holder] > bounds)])
        masked = replace(self, blocks=blocks.masked_in(karyotype.absent), karyotype=karyotype)
        return masked.without(karyotype.shared)

    def without(self, stretches: Stretches) -> Self:
        """Return the sample with no call in `stretches`."""
        if len(stretches) == 0:
            return self
        regions = replace(self.regions, uncallable=self.regions.uncallable | stretches)
        return replace(self, regions=regions, blocks=self.blocks.masked_in(stretches))

    def normal_copies(self, positions: Ints, autosomal: int = 2) -> Ints:
        return self.karyotype.normal_copies(positions, autosomal)

    def is_ordinary(self, positions: Ints) -> Flags:
        """Return whether each position is on a baseline contig of which normal cells have two copies."""
        return np.asarray(self.regions.is_baseline(positions) & (self.normal_copies(positions) == 2))

    def is_centromeric(self, start: Ints, end: Ints) -> Flags:
        """Return whether most of each stretch lies in a known centromere."""
        if self.targets is not None:
            # A kit's targets are chosen to map well, so only the bins between them count against a stretch.
            is_inside = self.regions.centromeres.holds(self.blocks.start)
            return self._rests_on(is_inside & ~self.targets.is_target, start, end)
        return 2 * self.regions.centromeres.overlap(start, end) > end - start

    def is_variable(self, start: Ints, end: Ints) -> Flags:
        """Return whether each stretch rests mostly on blocks where the normals vary."""
        if self.blocks.is_variable is None:
            return np.zeros(len(start), bool)
        return self._rests_on(self.blocks.is_variable, start, end)

    def _rests_on(self, is_marked: Flags, start: Ints, end: Ints) -> Flags:
        """Whether the marked blocks have most of each stretch's weight."""
        totals = running_total(self.blocks.weight * is_marked)
        first, last = self.blocks.within(start, end)
        return np.asarray(2 * (totals[last] - totals[first]) > self.blocks.means(first, last)[1])

    def has_known_gaps(self, positions: Ints) -> Flags:
        """Return whether a reference has told where the gaps are, on each position's contig."""
        names = self.regions.axis.frame(positions, positions)["chrom"]
        is_mapped = isinstance(self.depth, BinnedDepth) and "mappability" in self.depth.bins
        is_mapped |= self.targets is not None
        return np.asarray(names.is_in(list(self.regions.genome_names)).to_numpy() | is_mapped)

    def levels(self, path: Path, noise: Noise) -> pl.DataFrame:
        """Return ``depth variance length`` of the segments that the published table is fitted to."""
        depth, length = path.means(self.blocks)
        start = self.blocks.start[path.bounds[:-1]]
        # Without a reference, a stretch with no reads may be a gap.
        is_usable = (length > 0) & ((depth > noise.stray) | (self.regions.genome is not None))
        # The shortest segments are spikes, or blends of the two levels at a breakpoint.
        is_long = is_usable & (
            length > 2.5 * max(self.first_pass.min_length, self.first_pass.read_length / 2)
        )
        is_usable = is_long if (is_long & (depth > noise.stray)).any() else is_usable
        is_used = is_usable & self.is_ordinary(start)
        if not (is_used & (depth > noise.stray)).any():
            is_used, depth = is_usable, depth * 2 / np.maximum(self.normal_copies(start), 1)
        if not (is_used & (depth > 0)).any():
            raise InputError(
                f"{self.depth.source} has too few reads to call.", "check what was left out of it."
            )
        depth, length = depth[is_used], length[is_used]
        return pl.DataFrame({"depth": depth, "variance": noise.variance(depth, length), "length": length})


def prepare_sample(
    depth: Depth,
    genome: Genome | None = None,
    *,
    exclude: TableSource | None = None,
    min_length: int | None = None,
) -> Sample:
    """Return the sample, not yet `sexed`, whose first pass holds the user's `min_length` if there is one."""
    regions = find_callable_regions(depth, genome, exclude)
    first_pass, blocks = first_pass_over(depth, regions, min_length)
    notes = []
    if host := host_contigs(regions, blocks):
        is_host = pl.col("chrom").is_in(host)
        whole = regions.axis.stretches(regions.contigs.filter(is_host).select("chrom", start=0, end="length"))
        contigs = regions.contigs.with_columns(pl.col("is_baseline") & ~is_host)
        regions = replace(regions, contigs=contigs, uncallable=regions.uncallable | whole)
        first_pass, blocks = first_pass_over(depth, regions, min_length)
        notes.append(
            f"{list_names(host)} seem to be of a second genome, such as a xenograft's host, "
            "and get no call. To call them instead, leave out the others with --exclude."
        )
        _logger.warning("%s", notes[0])
    return Sample(depth, regions, first_pass, blocks, Karyotype.sexless(), notes=tuple(notes)).without(
        _unread_contigs(depth.source, regions, blocks)
    )


def _unread_contigs(source: str, regions: CallableRegions, blocks: Blocks) -> Stretches:
    """The contigs whose rows are all 0, as in a slice. They are no more lost than those with no rows."""
    contig = contig_of(blocks.start[blocks.runs[:-1]])
    has_reads = np.add.reduceat(blocks.depth, blocks.runs[:-1]) > 0
    names = regions.axis.names.gather(np.setdiff1d(contig, contig[has_reads]))
    warn_of_empty_contigs(source, regions.contigs, names)
    # An empty Y tells the sex.
    names = names.filter(names.ne_missing(sex_chromosomes(regions.contigs)[1]))
    unread = regions.contigs.filter(pl.col("chrom").is_in(names.implode()))
    return regions.axis.stretches(unread.with_columns(start=0, end="length"))
