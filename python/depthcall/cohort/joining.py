"""Joins runs into a cohort."""

import math
from collections.abc import Iterable
from os import PathLike as OsPath

import polars as pl

from depthcall import progress
from depthcall.cohort import tables
from depthcall.cohort.genome import SharedGenome
from depthcall.cohort.members import FACTS, Member, members_of
from depthcall.cohort.result import Cohort
from depthcall.errors import InputError, UsageError
from depthcall.export.owners import within_contigs
from depthcall.export.seg import with_ratios
from depthcall.genes.annotation import fit_genes
from depthcall.genes.labels import with_labels
from depthcall.genes.reading import GeneFile, GeneSource, read_genes
from depthcall.genome.builds import recognise_build
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.metadata import MetadataSource, read_metadata
from depthcall.lineage.pieces import SLACK_BINS, Pieces
from depthcall.runs.bulk import BulkRun
from depthcall.runs.cells import CellRun
from depthcall.runs.changes import is_passing
from depthcall.runs.opening import open_run
from depthcall.staging import PathLike, guards_inputs

# Samples × bins, or samples × genes. All of TCGA on GENCODE has 900 million.
MAX_VALUES = 1_000_000_000
# Bins in a cohort's tables.
MAX_BINS = 10_000_000

# The default size is the power of ten that gives at most this many bins: 1 Mb in a human.
_DEFAULT_BINS = 10_000


@guards_inputs()
def make_cohort(
    runs: Iterable[CellRun | BulkRun | PathLike],
    *,
    genes: GeneSource | None = None,
    metadata: MetadataSource | None = None,
    bin_size: Size | None = None,
) -> Cohort:
    """Return the tables of many runs, or of the runs in those folders.

    Each sample of a run of cells is represented by its largest tumour clone.

    Parameters
    ----------
    genes
        A GTF, GFF3 or BED. By default, the genes of the first run that has any.
    metadata
        A table with a column ``sample``, whose other columns join `Cohort.samples`.
    bin_size
        Bases in a bin: by default 1 Mb in a human, and fewer in a small genome.

    Raises
    ------
    InputError
        If runs are of different builds, or two samples have one name.
    """
    size = optional_size(bin_size, "the bin size")
    if size is not None and size < 1:
        raise UsageError(f"the bin size is {size}.", "give a size such as 1Mb.")
    file = None if genes is None else read_genes(genes)
    metadata = None if metadata is None else read_metadata(metadata, ["sample"])
    members, contigs, segments, kept_genes = _gather([runs] if isinstance(runs, str | OsPath) else list(runs))
    build, length = recognise_build(contigs), int(contigs["length"].sum())

    samples = pl.DataFrame([member.facts for member in members], FACTS)
    samples = samples.join(tables.genome_shares(segments, length), "sample", "left", maintain_order="left")
    added = metadata.joined(samples)[0] if metadata else pl.DataFrame()
    parts = segments.partition_by("sample", as_dict=True)
    profiles = {name: parts.get((name,), segments.clear()) for name in samples["sample"]}

    file = file or kept_genes
    measured = max(profiles.values(), key=lambda profile: (profile["end"] - profile["start"]).sum())
    annotation = None if file is None else fit_genes(file, contigs, measured=measured)
    size = size or 10 ** max(0, math.ceil(math.log10(length / _DEFAULT_BINS)))
    _check_size(len(samples), length // size, 0 if annotation is None else len(annotation))
    bins, frequencies = tables.bin_tables(profiles, contigs, size)
    return Cohort(
        samples=samples.hstack(added.get_columns()),
        metadata_columns=added.columns,
        contigs=contigs,
        segments=segments.select(
            "sample",
            "chrom",
            "start",
            "end",
            "copy_number",
            "minor_copy_number",
            "baseline",
            "call",
            "log2_ratio",
            "bins",
        ),
        bins=bins,
        frequencies=frequencies,
        arms=tables.arm_table(profiles, build) if build and len(build.cytobands) else None,
        genes=None if annotation is None else tables.gene_matrix(profiles, annotation),
        changes=with_labels(_changes(profiles, members), contigs, annotation) if len(members) == 2 else None,
        annotation=annotation,
        build=build.name if build else None,
    )


def _gather(
    runs: list[CellRun | BulkRun | PathLike],
) -> tuple[list[Member], pl.DataFrame, pl.DataFrame, GeneFile | None]:
    """Return the samples, their contigs, their trusted segments, and the first genes that a run has."""
    if not runs:
        raise UsageError("no run was given.")
    genome, sources, genes = SharedGenome(), dict[str, str](), None
    members, parts = [], []
    with progress.task("Reading runs", len(runs)) as advance:
        for number, given in enumerate(runs, 1):
            run = given if isinstance(given, CellRun | BulkRun) else open_run(given)
            source = f"run {number}" if run is given else str(given)
            for member in members_of(run, source):
                _claim_name(member.facts["sample"], source, sources)
                names = genome.add(run.contigs, member.bin_size, source)
                members.append(member)
                parts.append(
                    member.segments.with_columns(
                        pl.col("chrom").replace_strict(names, default=None),
                        sample=pl.lit(member.facts["sample"], pl.String),
                        bins=pl.coalesce(
                            "targets", ((pl.col("end") - pl.col("start")) / member.bin_size).ceil()
                        ).cast(pl.Int64),
                    )
                )
            if genes is None and run.annotation is not None:
                genes = GeneFile(source, run.annotation, "")
            advance(1)
    contigs = genome.contigs
    in_order = pl.col("sample").cast(pl.Enum(list(sources))), pl.col("chrom").cast(pl.Enum(contigs["chrom"]))
    segments = pl.concat(parts, rechunk=True).drop_nulls(["chrom", "call"]).filter(is_passing())
    share = pl.col("neutral_copy_number") / pl.col("ploidy")
    segments = with_ratios(within_contigs(segments, contigs), "sample", pl.when(share > 0).then(share))
    return members, contigs, segments.sort(*in_order, "start"), genes


def _claim_name(name: str, source: str, sources: dict[str, str]) -> None:
    hint = "give each sample its own name, with --name when calling."
    if name in sources:
        raise InputError(f'{sources[name]} and {source} both have a sample named "{name}".', hint)
    if name in tables.OWN_COLUMNS:
        raise InputError(f'{source} has a sample named "{name}", as is a column of the tables.', hint)
    sources[name] = source


def _check_size(samples: int, bins: int, genes: int) -> None:
    if bins > MAX_BINS or samples * max(bins, genes) > MAX_VALUES:
        raise UsageError(
            f"{samples:,} samples with {bins:,} bins and {genes:,} genes are over the limits of {MAX_BINS:,} "
            f"bins, and {MAX_VALUES:,} values in a table.",
            "give a larger --bin-size, or fewer --genes.",
        )


def _changes(profiles: tables.Profiles, members: list[Member]) -> pl.DataFrame:
    slack = SLACK_BINS * max(member.bin_size for member in members)
    pieces = Pieces.of(list(profiles.values()), slack=slack)
    return pieces.changes(*pieces.states).rename(lambda name: name.replace("parent_", "first_"))
