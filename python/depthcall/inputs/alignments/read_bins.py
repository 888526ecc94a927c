"""The bins that reads are counted in, checked against each file's contigs and named like them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.errors import InputError, UsageError
from depthcall.genome.bins import implied_contigs, tile
from depthcall.genome.contigs import match_contigs, match_names
from depthcall.genome.sequence import open_genome
from depthcall.inputs.alignments.binning import Binner
from depthcall.inputs.alignments.files import shared_contigs
from depthcall.inputs.counts.checks import BIN_ALIASES, sorted_bins
from depthcall.inputs.reference.bins import BIN_SIZE, annotate_bins, as_fasta, load_bins
from depthcall.inputs.tables.text import TableSource, read_table, source_name
from depthcall.staging import PathLike

_UNKNOWN_LENGTH = np.iinfo(np.int64).max


class ReadBins:
    """Bins on the contigs that all headers have, under the names of the first.

    A contig that a header lacks had no chance of reads, and would look like a deletion.

    Parameters
    ----------
    headers
        ``chrom length`` of each distinct header, by the first file that has it. BEDs have none.
    """

    def __init__(
        self,
        headers: dict[str, pl.DataFrame],
        bins: TableSource | None,
        reference: TableSource | None,
        bin_size: int | None,
        mappability: PathLike | None,
    ) -> None:
        genome = reference if bins is None else bins
        self._has_header = bool(headers)
        self._bed_names: dict[str, str] = {}
        first, shared = shared_contigs(headers) if headers else ("", None)
        self._source = first if genome is None else source_name(genome)

        def names_for(known: pl.DataFrame) -> dict[str, str]:
            if shared is None:
                return {name: name for name in known["chrom"]}
            return match_contigs(known, shared, source=self._source, other_source=first)

        if fasta := as_fasta(genome):
            known = open_genome(fasta).contigs
            # Mappability takes minutes, so another build is refused first.
            names = names_for(known)
            self.bins = _renamed(load_bins(fasta, bin_size=bin_size, mappability=mappability), names)
        elif genome is not None:
            loaded = _table_bins(genome, reference, bin_size, mappability)
            known = implied_contigs(loaded)
            self.bins = _renamed(loaded, names_for(known))
        elif shared is not None:
            known, self.bins = shared, tile(shared, BIN_SIZE if bin_size is None else bin_size)
        else:
            raise UsageError("a BED does not tell its contigs' lengths.", "give the genome as --reference.")
        reach = self.bins.group_by("chrom", maintain_order=True).agg(pl.col("end").max())
        self._contigs = reach.join(known if shared is None else shared, "chrom", maintain_order="left")
        self._lengths = np.append(self._contigs["length"].fill_null(_UNKNOWN_LENGTH), _UNKNOWN_LENGTH)
        self._last: tuple[list[str], NDArray[np.uint32]] = [], np.zeros(0, np.uint32)
        self.binner = Binner(self.bins)

    def number(self, names: list[str]) -> NDArray[np.uint32]:
        """Return the binner's index for each contig of a file."""
        if names != self._last[0]:
            matched = match_names(names, self.binner.contigs)
            self._last = list(names), np.array(self.binner.number(map(matched.get, names)), np.uint32)
            self._bed_names = {own: name for name, own in matched.items()} | self._bed_names
        return self._last[1]

    def check_bed(self, source: str, contigs: NDArray[np.uint32], positions: NDArray[np.int64]) -> None:
        """Raise if a read starts past its contig's end, which is all that tells a BED's build."""
        if len(past := np.flatnonzero(positions >= self._lengths[contigs])):
            chrom, length = self._contigs.select("chrom", "length").row(int(contigs[past[0]]))
            raise InputError(
                f'{source} has a read at {positions[past[0]]:,} on contig "{chrom}", which has '
                f"{length:,} bases in {self._source}, so they are of different builds.",
                "use the very reference that the reads were aligned to.",
            )

    def check_bed_names(self, source: str, names: list[str]) -> None:
        """Raise if none of a BED's contigs has bins."""
        if names and (self.number(names) == self.binner.no_contig).all():
            own = pl.DataFrame({"chrom": names}).with_columns(length=None)
            match_contigs(own, self._contigs, source=source, other_source=self._source)

    def named(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the bins and their ``chrom length``, under the names that the reads use."""
        contigs = self._contigs.select("chrom", length=pl.coalesce("length", "end"))
        # Some programs let a contig's last bin hang over its end.
        length = pl.col("chrom").replace_strict(contigs["chrom"], contigs["length"])
        bins = self.bins.with_columns(pl.col("end").clip(upper_bound=length))
        if self._has_header:
            return bins, contigs
        # A BED names only contigs with reads. Each of its names tells whether all of them start with "chr".
        seen, names = self._bed_names.items(), contigs["chrom"]
        if any(name == f"chr{own}" for own, name in seen):
            names = "chr" + names.str.strip_prefix("chr")
        elif any(own == f"chr{name}" for own, name in seen):
            names = names.str.strip_prefix("chr")
        spelled = dict(zip(contigs["chrom"], names, strict=True)) | self._bed_names
        if len(set(spelled.values())) < len(spelled):
            return bins, contigs
        return _renamed(bins, spelled), _renamed(contigs, spelled)


def _table_bins(
    table: TableSource, reference: TableSource | None, bin_size: int | None, mappability: PathLike | None
) -> pl.DataFrame:
    if table is not reference and bin_size is None:
        bins = sorted_bins(read_table(table, BIN_ALIASES, required=("chrom", "start", "end"))).frame
        if "gc" not in bins and reference is not None:
            return annotate_bins(bins, reference, mappability=mappability, source=source_name(table))
        if mappability is None:
            return bins
    return load_bins(table, bin_size=bin_size, mappability=mappability)


def _renamed(table: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    """Return the rows on the contigs that are in `names`, under their new names."""
    chrom = pl.col("chrom").replace_strict(names, default=None, return_dtype=pl.String)
    return table.with_columns(chrom).drop_nulls("chrom")
