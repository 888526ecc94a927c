"""Brings ready-made counts or depth to the bin size, GC and mappability that the user asks for."""

from dataclasses import replace

import polars as pl

from depthcall.errors import UsageError
from depthcall.genome.bins import implied_contigs, usual_width
from depthcall.genome.contigs import match_names
from depthcall.genome.sequence import open_genome
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.merging import rebin
from depthcall.inputs.depth.values import BaseDepth, Depth, with_depth, with_reads
from depthcall.inputs.reference.bins import annotate_bins, as_fasta, load_bins, require_finer
from depthcall.inputs.reference.mappability import track_mappability
from depthcall.inputs.tables.text import TableSource, source_name
from depthcall.staging import PathLike


def annotated(
    counts: Counts,
    reference: TableSource | None,
    *,
    bin_size: int | None,
    mappability: PathLike | None,
    source: str,
) -> Counts:
    """Return `counts` with the reference's GC, mappability and contig lengths, merged to `bin_size`."""
    if reference is not None:
        name = source_name(reference)
        if fasta := as_fasta(reference):
            contigs = open_genome(fasta).contigs
        else:
            reference = load_bins(reference)
            contigs = implied_contigs(reference)
            # Otherwise merging comes last, so that it allows for the bins that are missing.
            if bin_size is not None and usual_width(reference) > usual_width(counts.bins):
                counts = rebin(counts, bin_size)
            require_finer(reference, name, usual_width(counts.bins))
        bins = _measured(counts.bins, reference, contigs, mappability, source, name)
        lengths = pl.coalesce(_length_in(contigs, counts.contigs), "length")
        counts = replace(counts, bins=bins, contigs=counts.contigs.with_columns(length=lengths))
    elif mappability is not None:
        track = track_mappability(mappability, counts.bins, source=source)
        counts = replace(counts, bins=counts.bins.with_columns(track))
    return counts if bin_size is None else rebin(counts, bin_size)


def annotated_depth(depth: Depth, reference: TableSource | None, mappability: PathLike | None) -> Depth:
    """Return `depth` with the reference's GC and mappability in its bins.

    A FASTA annotates only counts of reads, since the caller measures it for depth. Depth for each base has no
    bins, and stays as it is.
    """
    fasta = as_fasta(reference)
    if isinstance(depth, BaseDepth):
        if mappability is not None and (reference is None or fasta):
            raise UsageError(
                f"--mappability applies to bins, and {depth.source} has depth for each base.",
                "leave it out, or give the regions that map poorly as --exclude.",
            )
        return depth
    is_counts = "reads" in depth.bins
    if reference is not None and not fasta:
        name, reference = source_name(reference), load_bins(reference)
        bins = _measured(depth.bins, reference, implied_contigs(reference), mappability, depth.source, name)
    elif fasta and (is_counts or mappability is not None):
        bins = _measured(depth.bins, fasta, open_genome(fasta).contigs, mappability, depth.source)
    elif mappability is not None:
        bins = depth.bins.with_columns(track_mappability(mappability, depth.bins, source=depth.source))
    else:
        return depth
    return replace(
        depth, bins=with_reads(bins, bins["reads"]) if is_counts else with_depth(bins, bins["depth"])
    )


def _measured(
    bins: pl.DataFrame,
    reference: TableSource,
    contigs: pl.DataFrame,
    mappability: PathLike | None,
    source: str,
    name: str | None = None,
) -> pl.DataFrame:
    measured = annotate_bins(
        _clipped(bins, contigs), reference, mappability=mappability, source=source, name=name
    )
    if "gc" in bins and bins["gc"].gt(0).any():
        # A bin that the table marks as unusable may have no true counts.
        return measured.with_columns(gc=pl.when(bins["gc"] > 0).then("gc"))
    return measured


def _clipped(bins: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """End each full last bin with its contig, as 10x and HMMcopy let it hang over."""
    length, is_full = _length_in(contigs, bins), pl.col("end") - pl.col("start") == usual_width(bins)
    return bins.with_columns(
        end=pl.when(is_full & length.is_between("start", "end", "none")).then(length).otherwise("end")
    )


def _length_in(contigs: pl.DataFrame, rows: pl.DataFrame) -> pl.Expr:
    """The length that `contigs` gives for each row's contig, or null."""
    lengths = dict(contigs["chrom", "length"].iter_rows())
    names = match_names(rows["chrom"].unique(), lengths)
    known = {name: lengths[other] for name, other in names.items()}
    return pl.col("chrom").replace_strict(known, default=None, return_dtype=pl.Int64)
