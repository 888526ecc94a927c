"""Calls a bulk sample, from its depth to a run."""

import os
from dataclasses import asdict

from depthcall import progress
from depthcall.bulk.alleles.genotypes import alleles_of
from depthcall.bulk.alleles.states import allele_table
from depthcall.bulk.bias.correction import Bias, Controls, correct_bias
from depthcall.bulk.fitting import fit_default, fit_published
from depthcall.bulk.options import Options
from depthcall.bulk.results.summary import describe
from depthcall.bulk.results.tables import depth_table, segment_table
from depthcall.bulk.signal.sample import prepare_sample
from depthcall.bulk.targets.preparing import prepare_targets
from depthcall.bulk.targets.table import finished_table, with_target_counts
from depthcall.errors import InputError, UsageError
from depthcall.genes.reading import GeneSource, read_genes
from depthcall.genome.sequence import open_genome
from depthcall.genome.sex import warn_if_unusable
from depthcall.inputs.alignments.options import as_sites
from depthcall.inputs.depth.values import BaseDepth, BinnedDepth, Depth
from depthcall.inputs.formats import detect_format
from depthcall.inputs.loading import load_depth
from depthcall.inputs.naming import sample_name
from depthcall.inputs.normal import load_normal
from depthcall.inputs.reference.bins import as_fasta, load_bins
from depthcall.inputs.sizes import Size, optional_size
from depthcall.inputs.tables.text import TableSource
from depthcall.normals.panel import Panel, open_panel
from depthcall.runs.bulk import BulkRun
from depthcall.staging import PathLike, guards_inputs

# The share of a panel's bias that a sample has to show for the panel to count as its own kind.
_FITTING_PANEL = 0.7
# Copy numbers are stored in 32 bits.
_MOST_COPIES = 2_000_000_000


@guards_inputs()
def call_bulk(
    source: Depth | TableSource,
    *,
    reference: TableSource | None = None,
    mappability: PathLike | None = None,
    normal: Depth | TableSource | None = None,
    normal_sample: str | int | None = None,
    pon: Panel | PathLike | None = None,
    targets: TableSource | None = None,
    amplicons: bool | None = None,
    snps: TableSource | None = None,
    exclude: TableSource | None = None,
    ploidy: float | None = None,
    ploidy_range: tuple[float, float] | None = None,
    purity: float | None = None,
    germline: bool = False,
    solution: int | None = None,
    sex: str | None = None,
    min_length: Size | None = None,
    search: str = "network",
    as_published: bool = False,
    jump_prior: float | None = None,
    depth_per_copy: float | None = None,
    sigma: float | None = None,
    gamma: float | None = None,
    max_copy_number: int | None = None,
    input_format: str | None = None,
    sample: str | int | None = None,
    min_mapq: int | None = None,
    name: str | None = None,
    genes: GeneSource | None = None,
) -> BulkRun:
    """Return the integer copy number of one bulk sample. What is left at None comes from the data.

    Parameters
    ----------
    source, input_format, sample, min_mapq
        Alignments, a depth file or a frame, as for `load_depth`.
    reference
        The genome's FASTA, for its GC and its gaps; or a table of bins, or a WIG of their GC.
    mappability
        A track to use in place of the reference's mappability, for input in bins.
    name
        The sample's name: by default the column picked, else the reads' ``SM``, else the file's name.
    normal, normal_sample
        A matched normal or another control, in any form that `source` may have, and which of its samples.
    pon
        A panel of normals, from `build_panel` or its file.
    targets, amplicons
        The BED or a frame of an exome's or a gene panel's targets, and whether its reads are amplicons.
    snps
        With alignments, a VCF or BCF of sites at which to count alleles. Otherwise the allele counts.
    exclude
        A BED file or a frame of regions to leave uncalled.
    ploidy, ploidy_range
        The expected mean copy number, and the lowest and highest to allow (1 to 8).
    purity
        The share of tumour cells.
    germline
        The sample holds no tumour, and `ploidy` (2) is the organism's. A `ploidy` of 1 implies it.
    solution
        The rank of the solution to use, as an earlier run with the same options lists it.
    sex
        ``"female"`` or ``"male"``.
    min_length
        `L`, the shortest segment in bases.
    search
        ``"network"`` for the best path, or ``"scan"`` for the greedy search.
    as_published
        Use Deforester's likelihood table on every base, and none of the additions.
    jump_prior
        α, the log-prior of an edge with no step. As published it is -4.
    depth_per_copy
        ν, which replaces the search for the ploidy.
    sigma, gamma, max_copy_number
        σ, γ and the highest state of the published table.
    genes
        A GTF, GFF3 or BED, whose genes the run keeps.

    Raises
    ------
    InputError
        If an input cannot be read, does not fit the others, or is not of a whole genome.
    UsageError
        If an option is out of range, or does not fit the others.
    """
    min_length = optional_size(min_length, "--min-length")
    genes = None if genes is None else read_genes(genes)
    options = Options(
        ploidy=ploidy,
        ploidy_range=ploidy_range,
        purity=purity,
        germline=germline,
        solution=solution,
        sex=sex,
        min_length=min_length,
        search=search,
        as_published=as_published,
        jump_prior=jump_prior,
        depth_per_copy=depth_per_copy,
        sigma=sigma,
        gamma=gamma,
        max_copy_number=max_copy_number,
    )
    if as_published and any(file is not None for file in (normal, pon, targets)):
        raise UsageError(
            "the published method has no place for a control or for targets.",
            "leave out --normal, --pon and --targets, or --as-published.",
        )
    if targets is not None and (min_length is not None or search == "scan"):
        raise UsageError(
            "with --targets every target is a place for a breakpoint, and the search is exact.",
            "leave out --min-length and --search, and filter the segments by their `targets`.",
        )
    if normal is None and normal_sample is not None:
        raise UsageError("--normal-sample picks from a normal.", "give its file as --normal.")
    panel = None if pon is None else open_panel(pon)
    if snps is not None and (as_published or options.baseline == 1):
        raise UsageError(
            "alleles tell nothing to the published method, nor of a haploid sample.", "leave out --snps."
        )
    genome = open_genome(fasta) if (fasta := as_fasta(reference)) else None
    depth = load_depth(
        source,
        reference=reference,
        mappability=mappability,
        input_format=input_format,
        sample=sample,
        snps=snps,
        normal_name=None
        if normal is None
        else str(normal_sample or getattr(normal, "sample", None) or _name(normal)),
        min_mapq=min_mapq,
        targets=targets,
        bins=panel.target_bins if panel and targets is not None else None,
        amplicons=amplicons,
    )
    name = sample_name(name, depth.sample, source)
    bins = reference if isinstance(depth, BaseDepth) and genome is None else None
    controls = Controls(
        None if bins is None else load_bins(bins, mappability=mappability),
        None
        if normal is None
        else load_normal(
            normal,
            normal_sample,
            depth,
            reference=fasta,
            snps=as_sites(snps) if _is_in(normal, "alignments") else None,
            min_mapq=min_mapq,
            targets=targets,
            bins=depth.bins if isinstance(depth, BinnedDepth) and targets is not None else None,
            amplicons=amplicons,
        ),
        panel,
    )
    if targets is None:
        prepared = prepare_sample(depth, genome, exclude=exclude, min_length=min_length)
        options.check_spreads(prepared.first_pass.depth)
        prepared, bias = (prepared, Bias()) if as_published else correct_bias(prepared, controls)
    else:
        prepared, bias = prepare_targets(depth, targets, genome, exclude, controls)
    prepared = prepared.sexed(sex, bias.normal_sex, is_germline=options.germline)
    unusable = warn_if_unusable(prepared.regions.contigs, sex)

    with progress.task("Calling copy number"):
        if as_published:
            fit = fit_published(prepared, options)
        else:
            alleles = alleles_of(depth, controls.normal, depth.source if snps is None else _name(snps))
            has_panel = (bias.panel_share or 0) > _FITTING_PANEL
            fit = fit_default(
                prepared, options, alleles if options.baseline > 1 else None, has_panel=has_panel
            )
        if fit.calls.segments.copies.max(initial=0) > _MOST_COPIES:
            raise InputError(
                f"part of {depth.source} has the depth of over {_MOST_COPIES / 1e9:g} billion copies.",
                "check that the values are depths, or leave that part out with --exclude.",
            )
        segments = segment_table(fit.model, fit.calls, is_empty_a_loss=as_published)
    if segments["copy_number"].is_null().all():
        raise InputError(
            f"no part of {depth.source} can be called, at a median depth of {prepared.first_pass.depth:.3g} "
            f"and a shortest segment of {prepared.first_pass.min_length:,} bases.",
            "check that it is of a whole genome, and that any --min-length or --depth-per-copy suits it.",
        )
    solutions, fitted, notes = describe(fit, segments, options, has_gc=bias.has_gc)
    files = {
        "reference": reference,
        "mappability": mappability,
        "normal": normal,
        "pon": pon,
        "targets": targets,
        "snps": snps,
        "exclude": exclude,
    }
    info = {
        "sample": name,
        "inputs": {"depth": depth.source}
        | {role: _name(file) for role, file in files.items() if file is not None},
        "options": asdict(options),
        "fitted": fitted | bias.fitted,
        "notes": [*prepared.notes, *bias.notes, *unusable, *notes],
    }
    tables = with_target_counts(segments, prepared), solutions, depth_table(fit.model)
    return BulkRun(
        info,
        prepared.regions.contigs,
        *tables,
        alleles=None if fit.model.sites is None else allele_table(fit.model.sites, prepared),
        surface=fit.choice.surface,
        targets=finished_table(prepared, options.baseline),
    ).with_genes(genes)


def _is_in(source: Depth | TableSource | None, file_format: str) -> bool:
    return isinstance(source, str | os.PathLike) and detect_format(source) == file_format


def _name(source: Depth | Panel | TableSource) -> str:
    return (
        os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "source", "a frame")
    )
