"""Bins with GC and mappability, from a FASTA or from a table of bins."""

import logging
from pathlib import Path

import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.genome.bins import implied_contigs, measure_sequence, merge_measures, tile, usual_width
from depthcall.genome.contigs import list_names, match_contigs
from depthcall.genome.sequence import open_genome
from depthcall.inputs.counts.checks import BIN_ALIASES, sorted_bins
from depthcall.inputs.depth.reading import read_track
from depthcall.inputs.formats import detect_format, is_stream
from depthcall.inputs.reference.mappability import track_mappability
from depthcall.inputs.sizes import Size, parse_size
from depthcall.inputs.tables.table import Table
from depthcall.inputs.tables.text import TableSource, read_table, source_name
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

BIN_SIZE = 20_000
READ_LENGTH = 100

_EDGES = ("chrom", "start", "end")
# The genomes richest in G and C have 75%.
_HIGHEST_GENOME_GC = 0.8
_FASTA_SUFFIXES = {".fa", ".fasta", ".fna", ".fas"}


def reference_bins(
    fasta: PathLike,
    *,
    bin_size: Size = BIN_SIZE,
    read_length: int = READ_LENGTH,
    mappability: PathLike | None = None,
) -> pl.DataFrame:
    """Return ``chrom start end gc mappability n_fraction`` for bins that tile a genome.

    `gc` is the share of G and C among a bin's known bases, `n_fraction` the share of its bases that are
    unknown, and `mappability` the share of the reads starting in it that would map with MAPQ 30 or more.

    Parameters
    ----------
    fasta
        The genome, plain or gzipped. What is learnt from it is cached until it changes.
    read_length
        The length of the reads that mappability stands for, from 36 to 1,000.
    mappability
        A bigWig, bedGraph or WIG track from 0 to 1, to use instead. What it leaves out counts as 0.
    """
    genome = open_genome(fasta)
    bins = tile(genome.contigs, parse_size(bin_size, "the bin size"))
    measures = measure_sequence(genome, bins, read_length=read_length if mappability is None else None)
    return _with_track(bins.hstack(measures), mappability, fasta)


def load_bins(
    reference: TableSource, *, bin_size: int | None = None, mappability: PathLike | None = None
) -> pl.DataFrame:
    """Return the bins of a FASTA, a bins file or a frame, as `reference_bins` does.

    Given bins stay as they are, unless `bin_size` asks for wider ones.
    """
    if fasta := as_fasta(reference):
        return reference_bins(
            fasta, bin_size=BIN_SIZE if bin_size is None else bin_size, mappability=mappability
        )
    bins, name = _read_bins(reference), source_name(reference)
    if bin_size is not None and bin_size != usual_width(bins):
        wider = tile(bins.group_by("chrom", maintain_order=True).agg(length=pl.col("end").max()), bin_size)
        require_finer(bins, name, bin_size)
        bins = wider.hstack(merge_measures(wider, bins))
    return _with_track(bins, mappability, name)


def annotate_bins(
    bins: pl.DataFrame,
    reference: TableSource,
    *,
    mappability: PathLike | None = None,
    source: object,
    name: str | None = None,
) -> pl.DataFrame:
    """Return sorted `bins`, even or not, with ``gc mappability n_fraction`` from a FASTA or from finer bins.

    They keep their contigs' names. Bins on a contig that the reference lacks become unusable. In messages,
    `source` names them, and `name` a reference that is already read.
    """
    name = name or source_name(reference)
    if fasta := as_fasta(reference):
        genome = open_genome(fasta)
        renamed = _under_reference_names(bins, genome.contigs, source, name)
        measures = measure_sequence(genome, renamed, read_length=READ_LENGTH if mappability is None else None)
    else:
        finer = _read_bins(reference)
        renamed = _under_reference_names(bins, implied_contigs(finer), source, name)
        measures = _from_bins(renamed, finer)
    return _with_track(bins.with_columns(measures), mappability, source)


def as_fasta(reference: TableSource | None) -> Path | None:
    """Return the path of a reference that is a FASTA, or None for a table of bins."""
    if reference is None or isinstance(reference, pl.DataFrame | pl.LazyFrame):
        return None
    path, found = Path(reference), detect_format(reference)
    is_named_fasta = not _FASTA_SUFFIXES.isdisjoint(path.suffixes[-2:])
    return path if found == "fasta" or is_stream(path) or (found == "table" and is_named_fasta) else None


def _read_bins(reference: TableSource) -> pl.DataFrame:
    if isinstance(reference, pl.DataFrame | pl.LazyFrame) or detect_format(reference) not in (
        "wig",
        "bigwig",
    ):
        table = read_table(reference, BIN_ALIASES, required=(*_EDGES, "gc"))
    else:
        table = Table(str(reference), read_track(reference)[0].rename({"value": "gc"}))
    if table.frame.is_empty():
        raise InputError(f"{table.source} has no bins.", "make them with `depthcall reference`.")
    bins = sorted_bins(table).frame
    if (bins["gc"] > _HIGHEST_GENOME_GC).sum() > (bins["gc"] > 0).sum() / 2:
        raise InputError(
            f"{table.source} gives most bins a GC content over {_HIGHEST_GENOME_GC:.0%}, as no genome has.",
            "give the GC track as --reference, and the mappability track as --mappability.",
        )
    defaults = {"mappability": 1.0, "n_fraction": 0.0}
    return bins.select(
        *_EDGES, "gc", **{name: bins.get_column(name, default=it) for name, it in defaults.items()}
    )


def _from_bins(bins: pl.DataFrame, finer: pl.DataFrame) -> pl.DataFrame:
    """Return the measures of `bins`: as they stand if `finer` has the same bins, or else merged."""
    same = bins.join(finer, _EDGES, how="left", maintain_order="left")
    if same["mappability"].null_count() == bins["chrom"].null_count():
        return same.select("gc", pl.col("mappability").fill_null(0), pl.col("n_fraction").fill_null(1))
    return merge_measures(bins, finer)


def require_finer(bins: pl.DataFrame, name: str, bin_size: int) -> None:
    """Raise if the reference's `bins` are too wide to annotate bins of `bin_size`."""
    if (width := usual_width(bins)) > bin_size:
        raise UsageError(
            f"{name} has bins of {width:,} bases, which cannot be split into bins of {bin_size:,}.",
            "give the FASTA as --reference, or make finer bins with `depthcall reference --bin-size`.",
        )


def _under_reference_names(
    bins: pl.DataFrame, contigs: pl.DataFrame, source: object, name: str
) -> pl.DataFrame:
    """Return the bins' edges with the names of `contigs`, or null for a contig that is not among them."""
    own = implied_contigs(bins)
    names = match_contigs(own, contigs, source=source, other_source=name)
    if missing := [chrom for chrom in own["chrom"] if chrom not in names]:
        _logger.warning("%s lacks %s of %s, so their bins are not used.", name, list_names(missing), source)
    renamed = pl.col("chrom").replace_strict(names, default=None, return_dtype=pl.String)
    return bins.select(renamed, "start", "end")


def _with_track(bins: pl.DataFrame, track: PathLike | None, source: object) -> pl.DataFrame:
    return bins if track is None else bins.with_columns(track_mappability(track, bins, source=source))
