"""Turns what a user calls a place into coordinates."""

import re

import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.annotation import genes_named
from depthcall.genes.labels import chromosome_labels
from depthcall.genome.builds import recognise_build
from depthcall.genome.contigs import list_names, match_names
from depthcall.inputs.sizes import parse_region

# Bases shown on each side of a gene or a single position: enough bins to see where its event ends.
FLANK = 1_000_000

_BANDS = re.compile(r"(?i)(?:chr)?(\d{1,2}|[XY])([pq][\d.]*)(?:\s*[-–]\s*\1?([pq][\d.]*))?")

Region = tuple[str, int, int]


def find_region(text: str, contigs: pl.DataFrame, annotation: pl.DataFrame | None) -> Region:
    """Return ``chrom start end``, 0-based and within a contig of ``chrom length``.

    Parameters
    ----------
    text
        A contig; a locus such as ``chr9:21,900,000-22.1Mb``, from 1; a gene, which gets `FLANK` on each
        side, as does one position; or cytobands such as ``9p``, ``9p21`` or ``9p21.3-p13.1``.

    Raises
    ------
    UsageError
        If the text names no place, or more than one.
    """
    lengths: dict[str, int] = dict(contigs.select("chrom", "length").iter_rows())
    # A contig's own name may look like anything.
    asked = text if text in lengths else text.strip()
    if chrom := match_names([asked], lengths).get(asked):
        return chrom, 0, lengths[chrom]
    region = _gene(asked, annotation) or _locus(asked, lengths) or _bands(asked, contigs)
    if region is None:
        raise UsageError(
            f'the region "{text}" is no contig, locus, cytoband or gene of the run, whose contigs are '
            f"{list_names(list(lengths))}.",
            f"give a contig, or a part of one as in {next(iter(lengths))}:1,000-2,000."
            + " A gene's name needs --genes." * (annotation is None),
        )
    chrom, start, end = region
    return chrom, max(start, 0), min(end, lengths[chrom])


def _gene(name: str, annotation: pl.DataFrame | None) -> Region | None:
    if annotation is None or (rows := genes_named(annotation, name)).is_empty():
        return None
    loci = [f"{chrom}:{start + 1}-{end}" for chrom, start, end in rows["chrom", "start", "end"].iter_rows()]
    chrom, start, end = rows.select(pl.col("chrom").first(), pl.min("start"), pl.max("end")).row(0)
    if len(rows) > 1 and (rows["chrom"].n_unique() > 1 or end - start > 2 * FLANK):
        raise UsageError(f'{len(rows):,} genes are named "{name}".', f"give one of {list_names(loci)}.")
    return chrom, start - FLANK, end + FLANK


def _locus(text: str, lengths: dict[str, int]) -> Region | None:
    parts = parse_region(text)
    if parts is None or (chrom := match_names([parts[0]], lengths).get(parts[0])) is None:
        return None
    first, last = parts[1], parts[1] if parts[2] is None else parts[2]
    if first > last or last < 1 or first > lengths[chrom]:
        raise UsageError(
            f'the region "{text}" holds no data.',
            f"give a start and then an end, within {chrom}:1-{lengths[chrom]:,}.",
        )
    flank = FLANK if parts[2] is None else 0
    return chrom, first - 1 - flank, last + flank


def _bands(text: str, contigs: pl.DataFrame) -> Region | None:
    parts = _BANDS.fullmatch(text)
    if parts is None:
        return None
    build = recognise_build(contigs)
    if build is None or build.cytobands.is_empty():
        raise UsageError(
            f'"{text}" is a cytoband, and the run is of no human build, whose bands depthcall knows.',
            "give a locus, as in chr1:1,000-2,000.",
        )
    bands = build.cytobands.filter(chromosome_labels(build) == parts[1].upper())
    ends = [bands.filter(pl.col("name").str.starts_with(name.lower())) for name in parts.groups()[1:] if name]
    if any(rows.is_empty() for rows in ends):
        return None
    chrom, start, end = pl.concat(ends).select(pl.col("chrom").first(), pl.min("start"), pl.max("end")).row(0)
    return chrom, start, end
