"""Allele counts from the ``AD`` of a VCF or BCF."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from depthcall.errors import InputError
from depthcall.genome.contigs import list_names, match_contigs
from depthcall.inputs.formats import is_stream, open_inflated, reading
from depthcall.inputs.tables.table import Table
from depthcall.inputs.tables.text import TableSource
from depthcall.inputs.variants import VariantFile, is_variant_file
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

# Mutect2 names its samples in the header, below the contigs.
_HEADER_BYTES = 1 << 22
_NORMAL_NAME = re.compile(r"(?i)(^|[^a-z])(normal|germline)([^a-z]|$)")
# Every site is held for each cell that is read, so they are read so many at a time.
_CELLS_AT_ONCE = 50


def vcf_samples(source: TableSource) -> list[str]:
    """Return the samples of a file that is a VCF or BCF, and none for any other source."""
    return VariantFile(path).samples if (path := as_vcf(source)) else []


def as_vcf(source: TableSource) -> Path | None:
    """Return the path of a source that is a VCF or BCF in a file."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or is_stream(source) or Path(source).is_dir():
        return None
    return Path(source) if is_variant_file(source) else None


def vcf_batches(
    path: PathLike,
    contigs: pl.DataFrame,
    *,
    cells: Sequence[str] | None,
    samples: Sequence[str],
    normals: Sequence[str],
) -> Iterator[Table]:
    """Yield the counts by site of a bulk sample with its normal, or of each cell. See `read_alleles`."""
    file = VariantFile(path)
    if not file.samples:
        raise _no_counts(file.source, "has no samples")
    if len(file.contigs):
        own = contigs.select("chrom", length=pl.lit(None, pl.Int64), reach=pl.lit(0))
        match_contigs(file.contigs, own, source=file.source, other_source="the input")
    if cells is None:
        yield _bulk(file, samples, normals)
        return
    known = set(cells)
    places = [place for place, name in enumerate(file.samples) if name in known]
    if not places:
        raise InputError(
            f"no sample of {file.source} is a cell of the input: it has {list_names(file.samples)}, "
            f"and the input has {list_names(cells, shown=1)}.",
            "give each cell's allele counts; or, to count at these sites, give the alignments.",
        )
    for first in range(0, len(places), _CELLS_AT_ONCE):
        batch = places[first : first + _CELLS_AT_ONCE]
        sites, calls = (VariantFile(path) if first else file).read(batch)
        if all(call["alt_count"].is_null().all() for call in calls):
            raise _no_counts(file.source, "has no AD for its cells")
        for place, call in zip(batch, calls, strict=True):
            yield _counted(file.source, sites.with_columns(cell=pl.lit(file.samples[place])).hstack(call))


def _bulk(file: VariantFile, samples: Sequence[str], normals: Sequence[str]) -> Table:
    with reading(file.source), open_inflated(file.source) as stream:
        header = stream.read(_HEADER_BYTES).decode(errors="replace")
    said = dict(re.findall(r"(?m)^##(tumor|normal)_sample=(.*?)\r?$", header))
    names = file.samples
    sample = next((name for name in (*samples, said.get("tumor")) if name in names), None)
    by_name = [name for name in names if _NORMAL_NAME.search(name)]
    candidates = (*normals, said.get("normal"), *(by_name if len(by_name) == 1 else ()))
    normal = next((name for name in candidates if name in names and name != sample and len(names) > 1), None)
    others = [name for name in names if name != normal]
    if sample is None and len(others) > 1:
        raise InputError(
            f"{file.source} has the samples {list_names(names, shown=10)}, and none has the input's name.",
            "choose one with --sample.",
        )
    sample = sample or others[0]
    if len(names) > 1:
        _logger.info(
            '%s: reading "%s", with %s.',
            file.source,
            sample,
            f'"{normal}" as its normal' if normal else "no normal",
        )
    sites, (call, *paired) = file.read([names.index(name) for name in (sample, normal) if name is not None])
    if sites.is_empty():
        raise InputError(f"{file.source} has no biallelic SNV.", "give the germline SNPs, with AD.")
    if call["alt_count"].is_null().all():
        raise _no_counts(file.source, f'has no AD for "{sample}"')
    for other in paired:
        if not other["alt_count"].is_null().all():
            counts = other.select(pl.col("ref_count", "alt_count").fill_null(0).name.prefix("normal_"))
            call = call.hstack(counts)
        # The two samples' haplotypes are numbered apart, so only one can give the phase.
        if other["phase"].count() > call["phase"].count():
            call = call.with_columns(other["phase"])
    return _counted(file.source, sites.hstack(call))


def _counted(source: str, rows: pl.DataFrame) -> Table:
    """Keep the sites with counts, less the few that fail a filter. A somatic caller fails germline ones."""
    rows = (
        rows.filter("is_pass")
        if 2 * rows["is_pass"].sum() > len(rows) and "normal_ref_count" not in rows
        else rows
    )
    letters = {ord(base): base for base in "ACGT"}
    rows = rows.drop_nulls(["ref_count", "alt_count"]).with_columns(
        pl.col("ref").replace_strict(letters, default=None, return_dtype=pl.String)
    )
    return Table(source, rows.drop("phase") if "cell" not in rows and rows["phase"].is_null().all() else rows)


def _no_counts(source: str, cause: str) -> InputError:
    return InputError(
        f"{source} {cause}, and only alignments can be counted at its sites.",
        "give the alignments as the input, or allele counts, such as from `bcftools mpileup -a AD`.",
    )
