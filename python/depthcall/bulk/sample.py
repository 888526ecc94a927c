"""A sample made ready for calling: read, surveyed and cut into blocks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.bulk.axis import Flags, Ints, Stretches
from depthcall.bulk.blocks import Blocks
from depthcall.bulk.levels import Path
from depthcall.bulk.noise import Noise
from depthcall.bulk.sex import Karyotype, find_karyotype
from depthcall.bulk.survey import Survey, survey_depth
from depthcall.bulk.territory import Territory, map_territory
from depthcall.errors import InputError
from depthcall.genome.sequence import Genome
from depthcall.inputs.depth.values import BaseDepth, Depth
from depthcall.inputs.tables.text import TableSource


@dataclass(frozen=True)
class Sample:
    """The depth, and what is known of it before any copy number is."""

    depth: Depth
    territory: Territory
    survey: Survey
    blocks: Blocks
    karyotype: Karyotype

    @property
    def track(self) -> _core.Track | None:
        """The depth of each base, if the input has it."""
        return self.depth.track if isinstance(self.depth, BaseDepth) else None

    def without(self, regions: Stretches) -> Self:
        """Return the sample with no call in `regions`."""
        if len(regions) == 0:
            return self
        territory = replace(self.territory, uncallable=self.territory.uncallable | regions)
        return replace(self, territory=territory, blocks=self.blocks.masked_in(regions))

    def normal_copies(self, positions: Ints, autosomal: int = 2) -> Ints:
        return self.karyotype.normal_copies(positions, autosomal)

    def is_ordinary(self, positions: Ints) -> Flags:
        """Return whether each position is on a baseline contig of which normal cells have two copies."""
        return np.asarray(self.territory.is_baseline(positions) & (self.normal_copies(positions) == 2))

    def levels(self, path: Path, noise: Noise) -> pl.DataFrame:
        """Return ``depth variance length`` of the segments that tell the scale."""
        depth, length = path.means(self.blocks)
        start = self.blocks.start[path.bounds[:-1]]
        # Without a reference, a stretch with no reads may be a gap.
        is_usable = (length > 0) & ((depth > noise.stray) | (self.territory.genome is not None))
        # The shortest segments are spikes, or blends of the two levels at an edge.
        is_long = is_usable & (length > 2.5 * max(self.survey.min_length, self.survey.read_length / 2))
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
    sex: str | None = None,
    min_length: int | None = None,
) -> Sample:
    """Return the sample, whose survey holds the user's `min_length` if there is one."""
    territory = map_territory(depth, genome, exclude)
    survey, blocks = survey_depth(depth, territory, min_length)
    karyotype = find_karyotype(blocks, territory, survey.depth, sex)
    if karyotype.sex == "male":
        # A bin across the end of a pseudoautosomal region blends two normal levels.
        bounds = territory.parts.start
        holder = np.searchsorted(blocks.start, bounds) - 1
        blocks = blocks.masked(holder[(holder >= 0) & (blocks.end[holder] > bounds)])
    sample = Sample(depth, territory, survey, blocks.masked_in(karyotype.absent), karyotype)
    return sample.without(karyotype.shared)
