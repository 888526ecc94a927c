"""The sites at which alleles are counted in alignments, checked against the reads' genome."""

import logging
from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from depthcall import _core
from depthcall.errors import InputError
from depthcall.genome.contigs import list_names, match_contigs, match_names
from depthcall.genome.sequence import open_genome
from depthcall.inputs.alignments.file import AlignmentFile, RawAlleles
from depthcall.inputs.counts.spool import narrowed
from depthcall.inputs.variants import VariantFile
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

# The share of sites whose REF may differ from the FASTA. In another build, three quarters do.
_MOST_WRONG_REFERENCES = 0.2
# Rows worked on at a time, which bounds the memory for tens of millions.
_SLICE_ROWS = 1 << 21
_COUNTS = ("ref_count", "alt_count")
_OTHER_BUILD = "use sites of the very build that the reads were aligned to."


class Sites:
    """The biallelic SNVs of a VCF or BCF that lie on the contigs of `reads`, sorted and each given once.

    Parameters
    ----------
    fasta
        The genome, if known. Sites that give another reference base are left out.
    """

    def __init__(self, path: PathLike, reads: AlignmentFile, fasta: PathLike | None) -> None:
        reads.require_alignments()
        variants = VariantFile(path)
        self.source, self._reads_source = variants.source, reads.source
        if variants.contigs["length"].is_not_null().any() and match_names(
            variants.contigs["chrom"], reads.names
        ):
            match_contigs(variants.contigs, reads.contigs, source=self.source, other_source=reads.source)
        sites, calls = variants.read(_own_sample(variants.samples, reads.sample))
        # A somatic caller passes only mutations, so where most sites fail, it is these that are inherited.
        is_kept = pl.col("is_pass") | (pl.col("is_pass").mean() <= 0.5)
        phase = [call["phase"] for call in calls if call["phase"].is_not_null().any()]
        sites = _distinct(self._on_contigs(sites.with_columns(phase).filter(is_kept).drop("is_pass"), reads))
        self._check_ends(sites, reads)
        self._sites = sites if fasta is None else self._with_right_references(sites, reads, fasta)
        self._last: tuple[list[str], list[int], _core.Sites] | None = None

    def count_in(self, file: AlignmentFile) -> None:
        """Have `file` count its alleles as it is read."""
        file.require_alignments()
        if self._last is None or self._last[:2] != (file.names, file.lengths):
            sites = self._sites
            bases = [sites["ref"].to_numpy(), sites["alt"].to_numpy()]
            shared = _core.Sites((sites["pos"] - 1).to_numpy(), bases, file.contig_rows(sites["chrom"]))
            self._last = file.names, file.lengths, shared
        file.reader.set_sites(self._last[2])

    def sample_table(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return ``chrom pos ref_count alt_count [phase]`` for the `allele_rows` of a bulk sample."""
        return as_bulk(self._table(self._sites, rows).drop("group"))

    def cell_table(self, parts: list[pl.DataFrame], cells: Sequence[str], chroms: pl.Series) -> pl.DataFrame:
        """Return ``cell chrom pos ref_count alt_count [phase]`` on `chroms`, for rows grouped by `cells`."""
        rows = pl.concat(parts, how="vertical_relaxed")
        sites = self._sites.with_columns(_renamed(self._sites["chrom"], chroms.to_list()))
        if sites["chrom"].has_nulls():
            rows = rows.filter(sites["chrom"].is_not_null().gather(rows["site"]))
        table = self._table(sites, rows)
        # The types are the narrowest that hold the sum of two counts, as rows may be tens of millions.
        most = 2 * int(max(table[name].to_numpy().max() for name in _COUNTS))
        narrow = pl.UInt8 if most < 2**8 else pl.UInt16 if most < 2**16 else pl.UInt32
        cell = pl.Series("cell", cells, pl.Enum(cells)).gather(table["group"])
        return table.drop("group").cast(dict.fromkeys(_COUNTS, narrow)).insert_column(0, cell)

    def _table(self, sites: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """The phase is that of the sites' genotypes, or else that of the reads' ``HP`` tags."""
        if rows.is_empty():
            raise InputError(
                f"no read that counts in {self._reads_source} has either allele, at a quality of 20, at any "
                f"of the {len(sites):,} sites in {self.source}.",
                "check that the sites are of this genome, and lie where the reads do.",
            )
        placed = sites.drop("ref", "alt").select(pl.all().gather(rows["site"]))
        table = placed.select("chrom", "pos", *rows.select("group", *_COUNTS))
        if "phase" in placed:
            return table.with_columns(placed["phase"])
        if rows["phase"].is_null().all():
            return table
        return table.hstack(rows.select(pl.col("phase").mean().over("site").round().cast(pl.Int8)))

    def _on_contigs(self, sites: pl.DataFrame, reads: AlignmentFile) -> pl.DataFrame:
        if sites.is_empty():
            raise InputError(
                f"{self.source} has no biallelic SNV.", "give a VCF or BCF of common or inherited SNVs."
            )
        own = sites["chrom"].unique(maintain_order=True).to_list()
        if not match_names(own, reads.names):
            raise InputError(
                f"no site of {self.source} lies on a contig of {reads.source}: the sites are on "
                f"{list_names(own)}, and the reads on {list_names(reads.names)}.",
                _OTHER_BUILD,
            )
        return sites.with_columns(_renamed(sites["chrom"], reads.names)).drop_nulls("chrom")

    def _check_ends(self, sites: pl.DataFrame, reads: AlignmentFile) -> None:
        lengths = dict(zip(reads.names, reads.lengths, strict=True))
        for chrom, last in sites.group_by("chrom", maintain_order=True).agg(pl.col("pos").max()).iter_rows():
            if last > lengths[chrom]:
                raise InputError(
                    f'{self.source} has a site at {last:,} on contig "{chrom}", which has {lengths[chrom]:,} '
                    f"bases in {reads.source}, so they are of different builds.",
                    _OTHER_BUILD,
                )

    def _with_right_references(
        self, sites: pl.DataFrame, reads: AlignmentFile, fasta: PathLike
    ) -> pl.DataFrame:
        genome, names = open_genome(fasta), reads.names
        matched = match_names(names, genome.contigs["chrom"])
        contigs = genome.contig_indices(matched.get(name, "") for name in names)
        found = np.concatenate(
            [
                genome.letters_at(contigs[part["chrom"].to_physical().to_numpy()], part["pos"].to_numpy() - 1)
                for part in sites.iter_slices(_SLICE_ROWS)
            ]
            or [np.zeros(0, np.uint8)]
        )
        is_right = found == sites["ref"].to_numpy()
        wrong = np.flatnonzero(~is_right & (found != ord("N")))
        if len(wrong):
            chrom, position, given = sites.select("chrom", "pos", "ref").row(int(wrong[0]))
            fault = (
                f"at {len(wrong):,} of the {len(sites):,} sites in {self.source}, REF is not the base in "
                f"{fasta}: {chrom}:{position} has {chr(given)} for {chr(found[wrong[0]])}"
            )
            if len(wrong) > _MOST_WRONG_REFERENCES * (len(wrong) + is_right.sum()):
                raise InputError(
                    f"{fault}. So they are of another build.",
                    f"{_OTHER_BUILD} If REF and ALT are only swapped, mend them with `bcftools norm -c s`.",
                )
            _logger.warning("%s. They are left out.", fault)
        return sites.filter(is_right)


def allele_rows(counted: RawAlleles, groups: pl.Series | None = None) -> pl.DataFrame:
    """Return ``site group phase ref_count alt_count`` of a file, with one row for each site and group.

    `groups` gives each of the reader's groups a new number, or null to leave it out.
    """
    site, group, reads, phase, is_scattered = counted
    columns = {"site": site, "group": group, "phase": phase} | dict(
        zip(_COUNTS, map(narrowed, reads), strict=True)
    )
    rows = pl.DataFrame(columns).with_columns(pl.when(pl.col("phase") >= 0).then("phase"))
    if groups is not None and len(rows):
        is_scattered |= not groups.drop_nulls().is_unique().all()
        parts = (
            part.with_columns(group=groups.gather(part["group"])) for part in rows.iter_slices(_SLICE_ROWS)
        )
        rows = pl.concat(part.drop_nulls("group") for part in parts)
    if not is_scattered:
        return rows
    sums = pl.col("phase").mean().round().cast(pl.Int8), pl.col(_COUNTS).cast(pl.UInt32).sum()
    return rows.group_by("site", "group").agg(sums).sort("site", "group")


def as_bulk(alleles: pl.DataFrame) -> pl.DataFrame:
    """Return one sample's counts in the types that a bulk sample's have."""
    types = {"chrom": pl.String, "pos": pl.Int64, "ref_count": pl.Int32, "alt_count": pl.Int32}
    return alleles.select(
        pl.col(name).cast(types.get(name, pl.Int8)) for name in alleles.columns if name != "cell"
    )


def _renamed(chroms: pl.Series, names: list[str]) -> pl.Series:
    """Return an Enum of contigs under their other `names`, or null."""
    own = cast(pl.Enum, chroms.dtype).categories
    matched = match_names(own, names)
    return pl.Series("chrom", [matched.get(name) for name in own], pl.Enum(names)).gather(
        chroms.to_physical()
    )


def _own_sample(samples: list[str], name: str | None) -> list[int]:
    """The index of the sample whose genotypes are those of the reads, if there is one."""
    if name in samples:
        return [samples.index(name)]
    return [0] if len(samples) == 1 else []


def _distinct(sites: pl.DataFrame) -> pl.DataFrame:
    """Sort the sites. Rows of one position are a site with more alleles, unless they are alike."""
    place = pl.col("chrom").to_physical().cast(pl.UInt64) * 2**32 + pl.col("pos")
    if not sites.select(place).to_series().is_sorted():
        sites = sites.sort(place, maintain_order=True)
    is_repeat = (place == place.shift()).fill_null(False)
    repeats = sites.filter(is_repeat | is_repeat.shift(-1, fill_value=False))
    if repeats.is_empty():
        return sites
    mixed = repeats.filter(pl.struct("ref", "alt").n_unique().over("chrom", "pos") > 1)
    return sites.filter(~is_repeat & ~place.is_in(mixed.select(place).to_series().implode()))
