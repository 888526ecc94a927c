"""The biallelic SNVs of a VCF or BCF, for sites to count at and for ready-made allele counts."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from depthcall import _core, progress
from depthcall.inputs.formats import is_stream, open_inflated, reading
from depthcall.staging import PathLike

_STARTS = (b"##fileformat=VCF", b"#CHROM\tPOS\tID\tREF\tALT\tQUAL", b"BCF\2")
_CALL_COLUMNS = ("ref_count", "alt_count", "alt_copies", "phase", "phase_set")


def is_variant_file(path: PathLike) -> bool:
    """Whether `path` starts as a VCF or BCF does. A pipe reads only once, so it is taken for one."""
    if is_stream(path):
        return True
    with reading(path), open_inflated(path) as file:
        return file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_STARTS)


class VariantFile:
    """A VCF or BCF whose header has been read. `read` reads the rest, once.

    Attributes
    ----------
    samples
        The names of its samples.
    contigs
        ``chrom length`` of the contigs that the header declares, if any. A length may be null.
    """

    def __init__(self, path: PathLike) -> None:
        self.source = os.fspath(path)
        self._reader = _core.Variants(self.source)
        self.samples = self._reader.samples
        self.contigs = pl.DataFrame(
            self._reader.contigs, {"chrom": pl.String, "length": pl.Int64}, orient="row"
        )

    def read(self, samples: Sequence[int] = ()) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        """Return the biallelic SNVs in the file's order, and the calls of the `samples` at those indices.

        The sites are ``chrom pos ref alt is_pass``. ``chrom`` is an Enum of the contigs that have sites,
        ``pos`` counts from 1, and the bases are ASCII codes.

        A sample has ``ref_count alt_count alt_copies phase phase_set``, each null where the file does not
        tell. ``alt_copies`` is 1 for a heterozygous genotype, and ``phase`` the haplotype with the
        alternative allele.
        """
        path = Path(self.source)
        with progress.task("Reading sites", path.stat().st_size if path.is_file() else None) as advance:
            names, (contigs, positions, (ref, alt), is_pass), calls = self._reader.read(
                list(samples), advance
            )
        chrom = pl.Series(names, dtype=pl.Enum(names)).gather(contigs)
        sites = pl.DataFrame({"chrom": chrom, "pos": positions, "ref": ref, "alt": alt, "is_pass": is_pass})
        known = pl.when(pl.all() >= 0).then(pl.all())
        return sites, [
            pl.DataFrame(dict(zip(_CALL_COLUMNS, (*reads, *rest), strict=True))).select(known)
            for reads, *rest in calls
        ]
