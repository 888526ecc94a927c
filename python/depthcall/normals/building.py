"""Builds a panel of normals from the user's files."""

import logging
import os
from collections.abc import Sequence

import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.loading import load_counts
from depthcall.inputs.reference.annotation import annotated
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.targets import read_targets
from depthcall.inputs.tables.text import TableSource, source_name
from depthcall.normals.fitting import fit_normals
from depthcall.normals.gathering import NormalSource, check_size, gather, is_alignments
from depthcall.normals.panel import BIN_COLUMNS, Panel
from depthcall.normals.pooling import known_contigs
from depthcall.normals.targets import on_target
from depthcall.staging import PathLike, guards_inputs

_logger = logging.getLogger(__name__)


@guards_inputs()
def build_panel(
    normals: NormalSource | Sequence[NormalSource],
    *,
    reference: TableSource | None = None,
    targets: TableSource | None = None,
    bin_size: Size | None = None,
    mappability: PathLike | None = None,
    min_mapq: int | None = None,
    amplicons: bool | None = None,
    sex: str | None = None,
) -> Panel:
    """Return a panel of normals. Those that are odd are left out, each with a warning that says why.

    Parameters
    ----------
    normals
        Alignments, depth or counts: one normal in each, or a column for each.
    reference, mappability
        The FASTA or a table of bins, for GC and mappability, and a track to replace the latter.
    targets
        The BED of an exome or a gene panel.
    bin_size
        The bases in a bin: by default as in the input, or 20,000 for a human genome's reads. With
        `targets` it is that of the bins between them, which by default suits the depth.
    min_mapq, amplicons
        For alignments, as in `load_depth`.
    sex
        ``"female"`` or ``"male"``, if all the normals are. By default each one's is inferred.

    Raises
    ------
    InputError
        If a file cannot be read, or does not fit the others.
    """
    sources = [normals] if isinstance(normals, str) or not isinstance(normals, Sequence) else list(normals)
    if not sources:
        raise UsageError("no normal was given.")
    if sex not in ("female", "male", None):
        raise UsageError(f"the sex is {sex!r}.", 'give "female" or "male".')
    bin_size = optional_size(bin_size, "the bin size")
    if targets is not None and all(map(is_alignments, sources)):
        counts = load_counts(
            [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)],
            reference=reference,
            mappability=mappability,
            bin_size=bin_size,
            min_mapq=min_mapq,
            targets=targets,
            amplicons=amplicons,
        )
        check_size(len(counts.cells), len(counts.bins))
    elif targets is not None and (bin_size is not None or any(map(is_alignments, sources))):
        raise UsageError(
            "with --targets, normals that are counted already keep their bins, and cannot join alignments.",
            "give only alignments; or only counts, with no --bin-size.",
        )
    else:
        counts = gather(sources, reference, targets, bin_size, min_mapq)
        counts = annotated(counts, reference, bin_size=None, mappability=mappability, source="the normals")
    is_target = None
    if targets is not None:
        is_target = pl.Series(on_target(counts.bins, read_targets(targets, counts.contigs)))
        if not is_target.any():
            raise InputError(
                f"no bin of the normals lies on a target of {source_name(targets)}.",
                "give the BED of the kit that they were captured with, in the same build.",
            )
    panel = panel_of(counts, is_target=is_target, sex=sex)
    for name, reason in panel.normals.drop_nulls("left_out")["name", "left_out"].iter_rows():
        _logger.warning('left out "%s": %s.', name, reason)
    return panel


def panel_of(
    counts: Counts, *, is_target: pl.Series | None = None, sex: str | None = None, source: str = "the panel"
) -> Panel:
    """Return the panel whose normals are the columns of `counts`."""
    reads = counts.matrix(range(len(counts.cells)))
    bins = counts.bins.with_columns(is_target=False if is_target is None else is_target)
    bins = bins.with_columns(gc=pl.when(pl.col("gc") > 0).then("gc")).select(BIN_COLUMNS)
    contigs = known_contigs(bins, counts.contigs)
    fit = fit_normals(bins, contigs, reads, sex)
    if fit.is_sex_assumed:
        _logger.warning(
            "the normals are of one sex, taken to be %s by their targets on X. Give --sex if not.",
            fit.sexes[0],
        )
    normals = pl.DataFrame({"name": counts.cells, "sex": fit.sexes, "left_out": fit.reasons})
    return Panel.of(fit.bins, fit.components, normals, contigs, source, sex, reads)
