"""Counts the fragments of exomes and panels on their targets, and in large bins between them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core, progress
from depthcall.errors import InputError
from depthcall.genome.contigs import match_contigs
from depthcall.genome.sequence import open_genome
from depthcall.inputs.alignments import target_bins
from depthcall.inputs.alignments.cell_calling import tally_table
from depthcall.inputs.alignments.file import AlignmentFile, no_reads_error
from depthcall.inputs.alignments.files import ReadFiles, shared_contigs
from depthcall.inputs.alignments.read_bins import ReadBins
from depthcall.inputs.alignments.sites import allele_rows
from depthcall.inputs.alignments.target_fit import check_fit
from depthcall.inputs.counts.matrix import Counts, check_size, make_counts
from depthcall.inputs.counts.spool import Spool
from depthcall.inputs.naming import distinct_names
from depthcall.inputs.reference.annotation import annotated
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.tables.targets import read_targets
from depthcall.inputs.tables.text import TableSource, source_name
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

# The share of fragments that start in stacks, above which they are amplicons. Capture gives a few percent.
_AMPLICON_STACKS = 0.5
_EDGES = ("chrom", "start", "end")


@dataclass(frozen=True)
class _Sample:
    name: str
    file: str
    found_name: str | None
    is_amplicons: bool
    tally: list[int]
    alleles: pl.DataFrame


def count_targets(
    paths: PathLike | Sequence[PathLike],
    targets: TableSource,
    *,
    bins: TableSource | None = None,
    reference: TableSource | None = None,
    amplicons: bool | None = None,
    bin_size: int | None = None,
    mappability: PathLike | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    snps: PathLike | None = None,
) -> Counts:
    """Return a column of fragments for each sample, in one pass over each file. See `load_counts`."""
    fasta = as_fasta(reference)
    files = ReadFiles(paths, fasta=fasta, sample=sample, min_mapq=min_mapq, snps=snps)
    if not files.headers:
        files.open(files.paths[0]).require_alignments()
    first, contigs = shared_contigs(files.headers)
    if fasta is not None:
        match_contigs(contigs, open_genome(fasta).contigs, source=first, other_source=fasta)
    regions = _regions(targets, contigs, first)
    if bins is None:
        gaps = target_bins.gaps_between(regions, contigs)
        on = target_bins.target_pieces(regions)
        off = target_bins.bins_between(gaps, bin_size or target_bins.FINEST_BIN)
    else:
        given = ReadBins(files.headers, bins, None, None, None).bins
        is_on = target_bins.overlaps_targets(given, regions)
        on, off = given.filter(is_on), given.filter(~is_on)
    check_size(files.source, len(files.paths), len(on) + len(off))

    samples: list[_Sample] = []
    rows, off_totals = Spool(), []
    with progress.task("Counting reads", files.stored_bytes) as advance:
        for path, name in zip(files.paths, files.names, strict=True):
            for found, fragments in _count_file(files.open(path), name, (on, off), amplicons, advance):
                label = files.source if len(files.paths) == 1 and found.name == name else found.name
                counted = max(found.tally[_core.FATES.index("counted")], int(fragments.sum(dtype=np.int64)))
                check_fit(on, fragments[: len(on)], counted, contigs, (label, source_name(targets)))
                rows.append(len(samples), fragments[np.newaxis])
                off_totals.append(int(fragments[len(on) :].sum(dtype=np.int64)))
                samples.append(found)

    is_amplicons = _are_amplicons(samples, is_stated=amplicons is not None)
    wide = off
    if bins is None:
        typical = float(np.median(off_totals))
        if bin_size is None and len(off):
            size = target_bins.size_for_depth(typical / int((off["end"] - off["start"]).sum()))
            wide = target_bins.bins_between(gaps, size)
        if is_amplicons or typical < len(wide):
            wide = wide.clear()
    counts = _assemble(samples, rows, (on, off, wide), contigs, files)
    if bins is not None and counts.bins["gc"].is_not_null().any():
        reference = None
    return annotated(counts, reference, bin_size=None, mappability=mappability, source=source_name(targets))


def _regions(targets: TableSource, contigs: pl.DataFrame, source: str) -> pl.DataFrame:
    regions = read_targets(targets, contigs).select(_EDGES)
    if regions.is_empty():
        raise InputError(f"{source_name(targets)} has no targets.", "give the BED of the library's kit.")
    placed = regions.join(contigs, "chrom", maintain_order="left")
    if len(past := placed.filter(pl.col("start") >= pl.col("length"))):
        chrom, start, _, length = past.row(0)
        raise InputError(
            f'{source_name(targets)} has a target at {start:,} on contig "{chrom}", which has {length:,} '
            f"bases in {source}, so they are of different builds.",
            "give the kit's BED for the build that the reads were aligned to.",
        )
    return placed.select("chrom", "start", end=pl.min_horizontal("end", "length"))


def _count_file(
    file: AlignmentFile,
    name: str,
    bins: tuple[pl.DataFrame, pl.DataFrame],
    amplicons: bool | None,
    advance: progress.Advance,
) -> Iterator[tuple[_Sample, NDArray[np.uint32]]]:
    """Yield each sample that has reads, with its fragments in the `bins` on target and then between."""
    on, off = (
        (
            part["start"].cast(pl.UInt64).to_numpy(),
            part["end"].cast(pl.UInt64).to_numpy(),
            file.contig_rows(part["chrom"]),
        )
        for part in bins
    )
    found, stacked_share, alleles = file.reader.count_targets(on, off, advance)
    is_amplicons = stacked_share > _AMPLICON_STACKS if amplicons is None else amplicons
    usable = [
        place
        for place, (index, (unique, duplicates), _) in enumerate(found)
        if index < max(len(file.samples), 1)
        and (
            found[place][2][_core.FATES.index("counted")]
            or unique.any()
            or (is_amplicons and duplicates.any())
        )
    ]
    if not usable:
        fates = np.array([tally[:-1] for _, _, tally in found]).reshape(-1, len(_core.FATES)).sum(axis=0)
        dropped = dict(zip(_core.FATES, map(int, fates), strict=True))
        dropped["no_sample"] = dropped.pop("counted")
        raise no_reads_error(file.source, dropped, file.min_mapq)
    for place in usable:
        index, (unique, duplicates), tally = found[place]
        kept = {2 * place, 2 * place + 1} if is_amplicons else {2 * place}
        groups = pl.Series([0 if group in kept else None for group in range(2 * len(found))], dtype=pl.UInt32)
        found_name = file.samples[index] if file.samples else None
        own_name = found_name if found_name and len(usable) > 1 else name
        sample = _Sample(own_name, name, found_name, is_amplicons, tally, allele_rows(alleles, groups))
        yield sample, unique + duplicates if is_amplicons else unique


def _are_amplicons(samples: list[_Sample], *, is_stated: bool) -> bool:
    kinds = {sample.is_amplicons: sample.name for sample in samples}
    if len(kinds) > 1:
        raise InputError(
            f"the reads of {kinds[True]} start in stacks, like amplicons, but not those of {kinds[False]}.",
            "count each kit's libraries apart, or say which these are with --amplicons or --no-amplicons.",
        )
    if True in kinds and not is_stated:
        _logger.info(
            "the reads start in stacks, as amplicons do, so duplicates count and reads off target do not; "
            "--no-amplicons takes them as captured."
        )
    return True in kinds


def _assemble(
    samples: list[_Sample],
    rows: Spool,
    bins: tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame],
    contigs: pl.DataFrame,
    files: ReadFiles,
) -> Counts:
    """Merge the fine bins between targets into the wide ones, and put all in the order of the genome."""
    on, fine, wide = bins
    starts = np.concatenate([np.arange(len(on)), len(on) + target_bins.first_rows(wide, fine)])
    used = len(on) + (len(fine) if len(wide) else 0)
    ordered = (
        pl.concat([on, wide]).with_row_index().sort(pl.col("chrom").cast(pl.Enum(contigs["chrom"])), "start")
    )
    order, merged = ordered["index"].to_numpy(), Spool()
    for column, fragments in enumerate(rows(range(len(samples)))):
        merged.append(column, np.add.reduceat(fragments[:used], starts, dtype=np.uint32)[order][np.newaxis])
    names = distinct_names([sample.name for sample in samples], [sample.file for sample in samples])
    tallies = tally_table(np.array([sample.tally for sample in samples], np.int64), names)
    with_bins = contigs.join(ordered, "chrom", how="semi", maintain_order="left")
    counts = make_counts(ordered, names, merged, contigs=with_bins, tallies=tallies, source=files.source)
    found_names = {sample.found_name for sample in samples}
    counts = replace(counts, sample=found_names.pop() if len(found_names) == 1 else None)
    if files.sites is None:
        return counts
    parts = [sample.alleles.with_columns(pl.col("group") + column) for column, sample in enumerate(samples)]
    return replace(counts, alleles=files.sites.cell_table(parts, names, with_bins["chrom"]))
