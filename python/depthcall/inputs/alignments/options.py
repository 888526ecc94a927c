"""The options of loading that only alignments have."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from depthcall.errors import UsageError
from depthcall.inputs.alignments.cell_calling import DEFAULT_TAG
from depthcall.inputs.alignments.counting import count_cells
from depthcall.inputs.alignments.depth import alignment_depth
from depthcall.inputs.alignments.sites import as_bulk
from depthcall.inputs.alignments.targets import count_targets
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.depth.reading import counts_depth
from depthcall.inputs.depth.values import Depth
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.tables.samples import Choice
from depthcall.inputs.tables.text import TableSource
from depthcall.inputs.variants import is_variant_file
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)


def as_sites(snps: TableSource | None) -> PathLike | None:
    """Return `snps` if it is a VCF or BCF. Anything else can only hold counts that are made already."""
    if isinstance(snps, str | os.PathLike) and not Path(snps).is_dir() and is_variant_file(snps):
        return snps
    return None


@dataclass(frozen=True)
class ReadOptions:
    """How to read alignments, as `load_counts` and `load_depth` describe it."""

    reference: TableSource | None
    mappability: PathLike | None
    sample: str | int | None
    min_mapq: int | None
    snps: PathLike | None
    targets: TableSource | None
    bins: TableSource | None
    amplicons: bool | None

    def __post_init__(self) -> None:
        if self.amplicons and self.targets is None:
            raise UsageError("--amplicons needs their places.", "give the panel's BED as --targets.")

    def counts(
        self,
        paths: Sequence[PathLike],
        barcodes: PathLike | Sequence[str] | None,
        tag: str,
        bin_size: int | None,
    ) -> Counts:
        """Return the counts of cells in bins, or with targets those of samples."""
        shared = {name: value for name, value in vars(self).items() if name != "amplicons"}
        if shared.pop("targets") is None:
            return count_cells(paths, barcodes=barcodes, barcode_tag=tag, bin_size=bin_size, **shared)
        if barcodes is not None or tag != DEFAULT_TAG:
            raise UsageError(
                "--targets counts samples, not barcodes.", "leave out --barcodes and --barcode-tag."
            )
        return count_targets(paths, bin_size=bin_size, **vars(self))

    def depth(self, path: PathLike) -> Depth:
        """Return the depth of each base, or with targets the fragments in bins."""
        if self.targets is None:
            fasta = as_fasta(self.reference)
            return alignment_depth(
                path, reference=fasta, sample=self.sample, min_mapq=self.min_mapq, snps=self.snps
            )
        counts = self.counts([path], None, DEFAULT_TAG, None)
        depth = counts_depth(counts, "standard input" if str(path) == "-" else str(path), Choice())
        alleles = None if counts.alleles is None else as_bulk(counts.alleles)
        return replace(depth, contigs=counts.contigs, sample=counts.sample, alleles=alleles)

    def note_unused(self, source: str) -> None:
        """Warn of the options that do nothing, as `source` holds no reads."""
        for option, value in (("--min-mapq", self.min_mapq), ("--amplicons", self.amplicons)):
            if value is not None:
                _logger.warning("%s does not apply to %s, whose reads are counted already.", option, source)
