"""The exports that a run folder gets without being asked."""

import logging
from pathlib import Path

from depthcall.errors import InputError
from depthcall.export import bed, vcf
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun

_logger = logging.getLogger(__name__)


def write_default_exports(run: CellRun | BulkRun, folder: Path) -> None:
    """Add ``calls.bed``, and ``calls.vcf.gz`` with its index, to the unfinished folder of a bulk run.

    A run of targets also gets ``uncallable_targets.bed``.
    """
    if not isinstance(run, BulkRun):
        return
    bed.write(run, folder / "calls.bed")
    if run.targets is not None:
        bed.write_uncallable(run.targets, run.contigs, folder / "uncallable_targets.bed")
    try:
        vcf.write(run, folder / "calls.vcf.gz")
    except InputError as error:
        # A limit of VCF must not cost the user the run.
        _logger.warning("calls.vcf.gz is left out: %s calls.bed has every call.", error.message)
