"""Reads allele counts in any form, and fits them to a sample's contigs and cells."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from depthcall.errors import InputError
from depthcall.genome.axis import Ints
from depthcall.genome.contigs import list_names, match_names
from depthcall.genome.sequence import Genome
from depthcall.inputs.alleles.cellsnp import cellsnp_batches
from depthcall.inputs.alleles.tables import table_batches
from depthcall.inputs.alleles.vcf import as_vcf, vcf_batches
from depthcall.inputs.tables.regions import check_build, own_names
from depthcall.inputs.tables.table import Table
from depthcall.inputs.tables.text import TableSource, source_name

_logger = logging.getLogger(__name__)

_COUNTS = ("ref_count", "alt_count", "a_count", "b_count", "normal_ref_count", "normal_alt_count")
# Two counts must add up within 32 bits.
_MOST_READS = 2**30
_CHECKED_SITES = 500
# On another build three REFs in four differ. On the right one only a few do, where it was patched or masked.
_MOST_WRONG_REFS = 0.25


def read_alleles(
    source: TableSource,
    contigs: pl.DataFrame,
    *,
    cells: Sequence[str] | None = None,
    samples: Sequence[str] = (),
    normals: Sequence[str] = (),
    genome: Genome | None = None,
) -> pl.DataFrame:
    """Return allele counts on `contigs`, under their names.

    By site they are ``[cell] chrom pos ref_count alt_count [normal_ref_count normal_alt_count] [phase]``,
    with ``pos`` from 1 and a ``phase`` that may be null. By bin they are ``[cell] chrom start end a_count
    b_count``.

    A bulk sample's are sorted, with each place once, ``chrom`` as text, positions as Int64 and counts as
    Int32. Those of cells may be tens of millions, so they stay in the source's order, with no row that has
    no reads. ``cell`` is an Enum of `cells`, ``chrom`` an Enum of `contigs`, and the numbers have the
    narrowest types that hold the sum of two of them.

    Parameters
    ----------
    source
        A table, a VCF or BCF with ``AD``, or cellsnp-lite's folder.
    cells
        The cells to keep. None for a bulk sample.
    samples, normals
        The names that a bulk sample and its normal may have in a VCF, best first.
    genome
        The reference, to check the sites' REF against.
    """
    name = source_name(source)
    if vcf := as_vcf(source):
        batches = vcf_batches(vcf, contigs, cells=cells, samples=samples, normals=normals)
    elif isinstance(source, str | os.PathLike) and Path(source).is_dir():
        batches = cellsnp_batches(Path(source))
    else:
        batches = table_batches(source, genome)
    chroms = contigs["chrom"].cast(pl.String).to_list()
    alleles, last = _collected(name, batches, chroms, cells, samples, genome)
    check_build(name, last, contigs, has_true_lengths=False)
    return _for_bulk(name, alleles) if cells is None else alleles


class _Names:
    """Gives each spelling in a column a number, so that each is cleaned and matched only once."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.seen = pl.Series(dtype=pl.String)
        self.names: list[str] = []

    def runs(self, batch: Table) -> tuple[Ints, Ints]:
        """Return the index into `names`, which have no padding, and the length of each run of one value."""
        values = batch.frame[self.column]
        if values.dtype not in (pl.String, pl.Enum, pl.Categorical) or values.has_nulls():
            values = batch.text(self.column)
        if values.dtype == pl.String:
            runs = values.rle().struct
            return self._indices(runs["value"]), runs["len"].to_numpy().astype(np.int64)
        physical = values.to_physical().to_numpy()
        firsts = np.flatnonzero(np.r_[len(physical) > 0, physical[1:] != physical[:-1]])
        distinct = values.gather(firsts).unique(maintain_order=True)
        table = np.zeros(int(physical[firsts].max(initial=0)) + 1, np.int64)
        table[distinct.to_physical().to_numpy()] = self._indices(distinct.cast(pl.String))
        return table[physical[firsts]], np.diff(firsts, append=len(physical))

    def _indices(self, values: pl.Series) -> Ints:
        codes = values.cast(pl.Enum(self.seen), strict=False)
        if codes.has_nulls():
            new = values.filter(codes.is_null()).unique(maintain_order=True)
            self.seen, self.names = pl.concat([self.seen, new]), self.names + new.str.strip_chars().to_list()
            codes = values.cast(pl.Enum(self.seen))
        return codes.to_physical().to_numpy().astype(np.int64)


def _spread(known: pl.Series, indices: Ints, lengths: Ints) -> pl.Series:
    """Return the rows of runs, each of which has one of the `known` values."""
    codes = known.to_physical()
    # An Enum leaves the highest code of its type unused, and that comes back as null.
    rows = np.repeat(codes.fill_null(codes.upper_bound()[0]).to_numpy()[indices], lengths)
    return pl.Series(known.name, rows).cat.to(known.dtype, strict=False)


def _collected(
    source: str,
    batches: Iterable[Table],
    chroms: list[str],
    cells: Sequence[str] | None,
    samples: Sequence[str],
    genome: Genome | None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows, and ``chrom start`` of the last on each contig.

    Each batch is checked and narrowed as it comes, so that the whole never stands in wide types.
    """
    contig_names, cell_names = _Names("chrom"), _Names("cell")
    parts, refs, last = [], [], np.zeros(0, np.int64)
    contig_type, cell_type = pl.Enum(chroms), None if cells is None else pl.Enum(cells)
    for batch in batches:
        contig, lengths = contig_names.runs(batch)
        matched = match_names(contig_names.names, chroms)
        columns = [_narrow(batch, name) for name in _numbers_in(batch)]
        contigs = pl.Series("chrom", [matched.get(name) for name in contig_names.names], contig_type)
        part = pl.DataFrame([_spread(contigs, contig, lengths), *columns])
        last = np.pad(last, (0, len(contigs) - len(last)))
        places = np.maximum.reduceat(columns[0].to_numpy(), np.cumsum(lengths) - lengths)
        np.maximum.at(last, contig, places.astype(np.int64) - ("pos" in part))
        if "phase" in batch.frame:
            part = part.with_columns(_phase(batch))
        if "end" in part:
            batch.require(part["end"] > part["start"], "end", "is not after the start", "bins are half-open.")
        else:
            batch.require(part["pos"] > 0, "pos", "is before the first base", "positions count from 1.")
        if genome is not None and "ref" in batch.frame and "pos" in part:
            step = max(1, len(part) // _CHECKED_SITES)
            ref = Table(source, batch.frame.select("ref").gather_every(step)).text("ref", optional=True)
            refs.append(
                part.select("chrom", pl.col("pos").cast(pl.Int64)).gather_every(step).with_columns(ref)
            )
        if "cell" in batch.frame:
            runs = cell_names.runs(batch)
            wanted = cell_type or pl.Enum(_bulk_cell(source, cell_names.names, samples))
            known = pl.Series("cell", cell_names.names, pl.String).cast(wanted, strict=False)
            part = part.insert_column(0, _spread(known, *runs))
        elif cells is not None:
            if len(cells) > 1:
                raise InputError(
                    f"{source} does not say which cell each count is of.", 'add a column "cell".'
                )
            part = part.select(pl.lit(cells[0], pl.Enum(cells)).alias("cell"), pl.all())
        part = part.drop_nulls(["chrom", "cell"] if "cell" in part else "chrom")
        if cells is None:
            parts.append(part.drop("cell", strict=False))
        else:
            first, second = [column.to_numpy() for column in part if column.name in _COUNTS[:4]]
            parts.append(part if (has_reads := (first | second) > 0).all() else part.filter(has_reads))
    if not contig_names.names:
        raise InputError(f"{source} has no allele counts.", "check that the command that made it ran well.")
    own_names(source, contig_names.names, chroms)
    if cells is not None and cell_names.names:
        _check_cells(source, cell_names.names, cells)
    if refs and genome is not None:
        _check_refs(source, pl.concat(refs).drop_nulls(), genome)
    ends = pl.DataFrame({"chrom": contigs, "start": last}).drop_nulls()
    return pl.concat(parts, how="vertical_relaxed", rechunk=False), ends


def _numbers_in(batch: Table) -> list[str]:
    is_by_site = "ref_count" in batch.frame
    if ("normal_ref_count" in batch.frame) != ("normal_alt_count" in batch.frame):
        raise InputError(
            f"{batch.source} has only one of normal_ref_count and normal_alt_count.", "give both, or neither."
        )
    names = ["pos", *_COUNTS[:2], *_COUNTS[4:]] if is_by_site else ["start", "end", *_COUNTS[2:4]]
    return [name for name in names if name in batch.frame]


def _narrow(batch: Table, column: str) -> pl.Series:
    given = batch.frame[column]
    is_sound = given.dtype in (pl.UInt8, pl.UInt16, pl.UInt32) and not given.has_nulls()
    values = (given if is_sound else batch.integers(column)).to_numpy()
    highest = int(values.max(initial=0))
    if column not in _COUNTS:
        return pl.Series(column, values.astype(np.uint32 if highest < 2**31 else np.int64, copy=False))
    if highest >= _MOST_READS:
        batch.require(pl.Series(values < _MOST_READS), column, "is too large", "give counts of reads.")
    return pl.Series(column, values.astype(np.min_scalar_type(2 * highest)))


def _phase(batch: Table) -> pl.Series:
    phase = batch.frame["phase"]
    phase = phase if phase.dtype.is_integer() else batch.numbers("phase", optional=True)
    batch.require(
        (phase == 0) | (phase == 1), "phase", "is not 0 or 1", "leave it empty where it is unknown."
    )
    return (phase == 1).cast(pl.Int8)


def _bulk_cell(source: str, names: list[str], samples: Sequence[str]) -> list[str]:
    """Return the one value of a column ``cell`` that stands for a bulk sample."""
    chosen = [name for name in samples if name in names] or names
    if len(names) > 1 and chosen is names:
        raise InputError(
            f"{source} has the counts of several cells or samples: {list_names(names)}.",
            "give it to `depthcall cells`, or choose one with --sample.",
        )
    return chosen[:1]


def _check_cells(source: str, found: list[str], cells: Sequence[str]) -> None:
    listed = set(found)
    absent = [cell for cell in cells if cell not in listed]
    if len(absent) == len(cells):
        raise InputError(
            f"no cell of {source} is a cell of the input: it has {list_names(found, shown=1)}, "
            f"and the input has {list_names(cells, shown=1)}.",
            'check that both are of one sample, and agree on a suffix such as "-1".',
        )
    if absent:
        _logger.warning("%s has no allele counts for %s.", source, list_names(absent))


def _check_refs(source: str, sites: pl.DataFrame, genome: Genome) -> None:
    names = match_names(sites["chrom"].unique().cast(pl.String), genome.contigs["chrom"])
    bases = genome.bases_at((names.get(chrom, "") for chrom in sites["chrom"]), sites["pos"].to_numpy() - 1)
    sites = sites.with_columns(pl.col("ref").str.to_uppercase(), base=pl.Series(bases, dtype=pl.String))
    sites = sites.filter(pl.all_horizontal(pl.col("ref", "base").is_in(list("ACGT"))))
    wrong = sites.filter(pl.col("ref") != pl.col("base"))
    if len(wrong) > max(1, _MOST_WRONG_REFS * len(sites)):
        chrom, pos, ref, base = wrong.row(0)
        raise InputError(
            f"{source} is of another build: its REF differs from the reference at "
            f"{len(wrong) / len(sites):.0%} of its sites. At {chrom}:{pos:,} it has {ref} for {base}.",
            "use sites of the very reference that the reads were aligned to.",
        )


def _for_bulk(source: str, alleles: pl.DataFrame) -> pl.DataFrame:
    """Sort the rows, and keep the deepest of those at one place, as a site with several ALTs gives."""
    place = "pos" if "pos" in alleles else "start"
    alleles = alleles.with_columns(
        pl.col("^(pos|start|end)$").cast(pl.Int64), pl.col("^.*_count$").cast(pl.Int32)
    )
    contig = pl.col("chrom").to_physical().cast(pl.Int64)
    is_next = (contig.diff() > 0) | ((contig.diff() == 0) & (pl.col(place).diff() > 0))
    if not alleles.select(is_next.all()).item():
        reads = pl.sum_horizontal(pl.col("^(ref|alt|a|b)_count$"))
        alleles = alleles.sort("chrom", place, -reads, maintain_order=True).filter(is_next.fill_null(True))
    if not alleles.select(pl.any_horizontal(pl.col("^(ref|alt|a|b)_count$") > 0).any()).item():
        raise InputError(f"{source} has no reads at any site.", "check that it is of this sample.")
    return alleles.cast({"chrom": pl.String}).rechunk()
