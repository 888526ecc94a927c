"""The targets of a capture kit or an amplicon panel."""

import polars as pl

from depthcall.errors import InputError
from depthcall.inputs.tables.regions import merged, named_regions
from depthcall.inputs.tables.text import TableSource

# What CNVkit calls the bins between targets, now and formerly.
_OFF_TARGET = ["Antitarget", "Background"]
_NO_NAME = [".", "-", "NA"]


def read_targets(
    source: TableSource, contigs: pl.DataFrame, *, has_true_lengths: bool = False
) -> pl.DataFrame:
    """Return ``chrom start end name`` under the names and in the order of `contigs`, 0-based.

    Targets that overlap become one, with their names joined by commas. Those that only touch stay apart.
    ``name`` is null where there is none.

    Parameters
    ----------
    source
        A BED, Picard's interval list, CNVkit's coverage, or a table with ``chrom start end``.
    has_true_lengths
        Whether the lengths in `contigs` are from a header or a FASTA. A target past them is then an error.
    """
    name, targets = named_regions(source, contigs, has_true_lengths=has_true_lengths)
    targets = targets.filter(~pl.col("name").is_in(_OFF_TARGET).fill_null(False))
    if targets.is_empty():
        raise InputError(f"{name} has no targets.", "give the kit's BED, with chrom, start and end.")
    return merged(targets.with_columns(pl.col("name").replace(_NO_NAME, None)), joins_neighbours=False)
