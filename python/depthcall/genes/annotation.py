"""Fits a file's genes to a genome, refusing those of another build, and finds genes by name."""

import difflib
import logging
import re
from collections.abc import Sequence

import polars as pl

from depthcall.errors import InputError, UsageError
from depthcall.genes.reading import GeneFile
from depthcall.genome.assemblies import UCSC_NAMES
from depthcall.genome.builds import Build, recognise_build
from depthcall.genome.contigs import list_names, match_names

_logger = logging.getLogger(__name__)

_HINT = "give the annotation of the build that the reads were aligned to."
# Share of its length by which a contig of an unknown build may be short, since its last bin may be missing.
_LENGTH_SLACK = 0.01
# Where a few cancer genes start, in kilobases, in GRCh37 and in GRCh38. A short list of genes has no header
# and reaches no chromosome's end, so nothing else tells its build. Each moved by more than its own length.
_LANDMARK_BUILDS = ("GRCh37", "GRCh38")
_LANDMARKS = {
    "APC": (112_043, 112_707),
    "AR": (66_764, 67_544),
    "BRAF": (140_434, 140_713),
    "BRCA1": (41_196, 43_044),
    "BRCA2": (32_890, 32_316),
    "CCND1": (69_456, 69_641),
    "CCNE1": (30_303, 29_812),
    "CDK4": (58_142, 57_748),
    "ERBB2": (37_844, 39_688),
    "FGFR1": (38_269, 38_411),
    "KRAS": (25_358, 25_205),
    "MDM2": (69_202, 68_808),
    "MET": (116_312, 116_672),
    "MYC": (128_748, 127_735),
    "MYCN": (16_081, 15_941),
    "NF1": (29_422, 31_095),
    "PIK3CA": (178_866, 179_148),
    "PTEN": (89_623, 87_864),
    "RB1": (48_878, 48_304),
    "SMAD4": (48_557, 51_030),
    "TP53": (7_572, 7_668),
}
# Kilobases by which annotations of one build differ on where a gene starts.
_LANDMARK_SLACK = 20


def fit_genes(file: GeneFile, contigs: pl.DataFrame, *, measured: pl.DataFrame) -> pl.DataFrame:
    """Return ``chrom start end gene`` on ``chrom length``, under their names and in their order.

    Parameters
    ----------
    measured
        ``chrom start end`` of the sample's data. If that is little of its contigs, as in a slice or a panel,
        and the build is unknown, then they may be longer than stated.

    Raises
    ------
    InputError
        If the genes are of another genome or build.
    """
    names, known = file.genes["chrom"].unique(maintain_order=True).to_list(), contigs["chrom"].to_list()
    matched, build = match_names(names, known), recognise_build(contigs)
    if not matched:
        raise InputError(
            f"{file.source} has no gene on the sample's contigs: it has {list_names(names)}, and the sample "
            f"has {list_names(known)}.",
            _HINT,
        )
    chrom = pl.col("chrom").replace_strict(matched, default=None, return_dtype=pl.Enum(known))
    genes = (
        file.genes.select(chrom, "start", end=pl.max_horizontal("end", pl.col("start") + 1), gene="gene")
        .drop_nulls()
        .sort("chrom", "start", "end", "gene")
        .with_columns(pl.col("chrom").cast(pl.String))
    )
    if build:
        _check_build(file, build)
    if build or 2 * (measured["end"] - measured["start"]).sum() > contigs["length"].sum():
        _check_ends(file.source, genes, contigs, build)
    if left := len(file.genes) - len(genes):
        _logger.info("%s: %s of its genes are on contigs that the sample lacks.", file.source, f"{left:,}")
    return genes


def pick_genes(annotation: pl.DataFrame, names: str | Sequence[str]) -> pl.DataFrame:
    """Return the rows of those genes, in the order asked. Letter case counts only where it tells two apart.

    One text may hold several names, with commas between.
    """
    asked = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    picked = [_named(annotation, name) for name in dict.fromkeys(asked) if name]
    if not picked:
        raise UsageError("no gene is named.", "give names as in MYC,CDKN2A.")
    return pl.concat(picked).unique(maintain_order=True)


def genes_named(annotation: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return the rows of one name, which may be none."""
    rows = annotation.filter(gene=name)
    return rows if len(rows) else annotation.filter(pl.col("gene").str.to_lowercase() == name.lower())


def _named(annotation: pl.DataFrame, name: str) -> pl.DataFrame:
    if len(rows := genes_named(annotation, name)):
        return rows
    spelled = {gene.lower(): gene for gene in annotation["gene"]}
    near = [spelled[key] for key in difflib.get_close_matches(name.lower(), spelled)]
    raise UsageError(
        f'the gene "{name}" is not among the {len(annotation):,} on the sample\'s contigs.',
        f"the nearest names are {list_names(near)}." if near else "give its name as the annotation has it.",
    )


def _check_build(file: GeneFile, build: Build) -> None:
    for evidence in (_stated_lengths, _landmarks, _stated_name):
        name, cause = evidence(file)
        if name == build.name:
            return
        if name:
            raise InputError(
                f"{file.source} is of another build, {name}, since {cause}; the sample is of {build.name}.",
                _HINT,
            )


def _stated_lengths(file: GeneFile) -> tuple[str | None, str]:
    rows = re.findall(r"^##sequence-region\s+(\S+)\s+1\s+(\d{1,15})\b", file.header, re.M)
    schema = pl.Schema({"chrom": pl.String, "length": pl.Int64})
    build = recognise_build(pl.DataFrame([(name, int(end)) for name, end in rows], schema, orient="row"))
    return build.name if build else None, "its header gives that build's lengths"


def _landmarks(file: GeneFile) -> tuple[str | None, str]:
    found = file.genes.filter(pl.col("gene").is_in(list(_LANDMARKS))).select("gene", "start", "end").rows()
    for index, build in enumerate(_LANDMARK_BUILDS):
        there = {
            gene
            for gene, start, end in found
            if start / 1000 - _LANDMARK_SLACK <= _LANDMARKS[gene][index] <= end / 1000
        }
        if 2 * len(there) > len({gene for gene, _, _ in found}):
            return build, f"it has {min(there)} where that build does"
    return None, ""


def _stated_name(file: GeneFile) -> tuple[str | None, str]:
    """The last name counts, since an annotation that was lifted over names its old build first."""
    builds = {name.lower(): build for build, ucsc in UCSC_NAMES.items() for name in (build, ucsc)}
    pattern = rf"(?<![a-z\d])({'|'.join(map(re.escape, builds))})(?![a-z\d])"
    stated = re.findall(pattern, file.header.lower())
    return builds[stated[-1]] if stated else None, "its header says so"


def _check_ends(source: str, genes: pl.DataFrame, contigs: pl.DataFrame, build: Build | None) -> None:
    # Mitochondria are circular, and differ between copies of one build.
    checked = contigs.filter(pl.col("chrom").is_in(list(build.chromosomes)) if build else "is_baseline")
    beyond = genes.join(checked, on="chrom", maintain_order="left").filter(
        pl.col("end") > pl.col("length") * (1 if build else 1 + _LENGTH_SLACK)
    )
    if len(beyond):
        gene, chrom, end, length = beyond["gene", "chrom", "end", "length"].row(0)
        raise InputError(
            f'{source} is of another build: its gene "{gene}" ends at {end:,} on "{chrom}", which has '
            f"{length:,} bases in the sample{f' ({build.name})' if build else ''}.",
            _HINT,
        )
