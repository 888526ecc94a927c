"""Finds the host's contigs in a xenograft that was aligned to two genomes at once."""

import numpy as np
import polars as pl

from depthcall.bulk.signal.blocks import Blocks
from depthcall.bulk.signal.callable_regions import CallableRegions
from depthcall.genome.axis import contig_of, weighted_median
from depthcall.genome.builds import recognise_build

# A chromosome's number or letter, with what comes before and after it, as in ``mm10_chr1`` or ``chr1_mouse``.
_NAME = r"(?i)^(?<before>.*?)(?:chr)?(?<label>\d+|[xy])(?<after>[_.-][a-z]\w*)?$"
# The fewest and the most chromosomes that a genome is taken to have. More are a draft's scaffolds.
_CHROMOSOME_RANGE = (3, 60)
# Share of the bases that a second genome has at least.
_LEAST_SHARE = 0.1
# Ratio of depths beyond which two sets of chromosomes are not of one organism, as an allopolyploid's are.
_OTHER_DEPTH = 1.3
_HUMAN_BUILDS = {"GRCh38", "GRCh37", "T2T-CHM13v2.0"}


def host_contigs(regions: CallableRegions, blocks: Blocks) -> list[str]:
    """Return the contigs of every genome but the graft's, which is the human one, or else the deepest.

    A genome is a set of numbered chromosomes with one prefix or suffix, whose numbers another set has too.
    """
    called = regions.axis.names.gather(np.unique(contig_of(blocks.start[blocks.runs[:-1]])))
    contigs = regions.contigs.filter("is_baseline", pl.col("chrom").is_in(called.implode()))
    if len(contigs) > 3 * _CHROMOSOME_RANGE[1]:
        return []
    parts = contigs.with_columns(parts=pl.col("chrom").str.extract_groups(_NAME)).unnest("parts")
    genomes = [
        genome
        for genome in parts.drop_nulls("label").partition_by("before", "after")
        if _CHROMOSOME_RANGE[0] <= len(genome) <= _CHROMOSOME_RANGE[1]
        and int(genome["length"].sum()) >= _LEAST_SHARE * int(contigs["length"].sum())
    ]
    if len(genomes) < 2 or not set.intersection(*(set(genome["label"]) for genome in genomes)):
        return []
    depths = [_median_depth(genome["chrom"], regions, blocks) for genome in genomes]
    builds = [recognise_build(genome.select("length", chrom="label")) for genome in genomes]
    is_human = [build is not None and build.name in _HUMAN_BUILDS for build in builds]
    graft = is_human.index(True) if sum(is_human) == 1 else int(np.argmax(depths))
    return [
        name
        for at, (genome, depth) in enumerate(zip(genomes, depths, strict=True))
        if at != graft and (sum(is_human) == 1 or depth * _OTHER_DEPTH < depths[graft])
        for name in genome["chrom"]
    ]


def _median_depth(names: pl.Series, regions: CallableRegions, blocks: Blocks) -> float:
    bounds = blocks.groups(max(len(blocks) // 3000, 1))
    depth, weight = blocks.means(bounds[:-1], bounds[1:])
    is_own = regions.axis.names.is_in(names.implode()).to_numpy()[contig_of(blocks.start[bounds[:-1]])]
    return weighted_median(depth[is_own], weight[is_own])
