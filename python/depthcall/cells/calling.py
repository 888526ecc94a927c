"""Calls single cells, from their counts to a run."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from numbers import Real
from os import PathLike as OsPath
from typing import Any

import numpy as np
import polars as pl

from depthcall.cells import summary
from depthcall.cells.calls.imputation import on_genome
from depthcall.cells.clones.tree import heatmap_rows, link_cells
from depthcall.cells.cohort import call_cohort
from depthcall.cells.layout import Layout, contig_runs
from depthcall.cells.methods import method_for
from depthcall.cells.scale.stated import given_ploidies, search_range
from depthcall.cells.settings import Settings
from depthcall.cells.signal.baseline import Karyotype
from depthcall.cells.signal.coverage import bin_totals, mark_usable
from depthcall.errors import InputError, UsageError
from depthcall.genes.reading import GeneSource, read_genes
from depthcall.genome.contigs import list_names, mark_baseline
from depthcall.genome.sex import warn_if_unusable
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.formats import detect_format
from depthcall.inputs.loading import load_counts
from depthcall.inputs.naming import sample_name
from depthcall.inputs.reference.bins import as_fasta
from depthcall.inputs.sizes import Size, parse_size
from depthcall.inputs.tables.lists import read_ploidies
from depthcall.inputs.tables.metadata import MetadataSource, read_metadata
from depthcall.inputs.tables.regions import read_regions
from depthcall.inputs.threads import meanwhile
from depthcall.normals.panel import Panel, open_panel
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import basis_table
from depthcall.staging import PathLike, guards_inputs

_logger = logging.getLogger(__name__)

Table = pl.DataFrame | PathLike


@guards_inputs()
def call_cells(
    source: Counts | pl.DataFrame | pl.LazyFrame | PathLike | Sequence[PathLike],
    *,
    ploidy: float | Table | None = None,
    ploidy_range: tuple[float, float] | None = None,
    sex: str | None = None,
    exclude: Table | None = None,
    pon: Panel | PathLike | None = None,
    snps: Table | None = None,
    as_published: bool = False,
    min_mappability: float = 0.7,
    window_reads: float = 200,
    llr_threshold: float | None = None,
    max_imputed: Size = 500_000,
    name: str | None = None,
    genes: GeneSource | None = None,
    metadata: MetadataSource | None = None,
    **reading: Any,
) -> CellRun:
    """Return the integer copy number of each cell, with its ploidy, clone and quality.

    Parameters
    ----------
    source
        Counts, or the files to count: tables, alignments or BEDs of reads.
    ploidy
        The expected mean copy number, or a table ``cell ploidy``. The nearest solution is chosen.
    ploidy_range
        The mean copy numbers to allow: by default 1 to 8.
    sex
        ``"female"`` or ``"male"``, in place of the sex inferred for each cell. It sets the baseline.
    exclude
        Regions to leave uncalled, as a BED or a frame.
    pon
        A panel of normals, which shows the bias that the cells share. Normal cells in the sample need none.
    snps
        The cells' allele counts; or with alignments, the sites at which to count them. Calls are then by
        haplotype. `Counts` that hold alleles need none.
    as_published
        Use Cell Ranger DNA's method, with none of the additions.
    min_mappability
        A bin is used if its mappability is above this.
    window_reads
        The mean reads in the window over which breakpoints are first sought.
    llr_threshold
        The log-likelihood ratio that a breakpoint needs: by default 8.3 in 20 kb bins, and 5 as published.
    max_imputed
        An unusable stretch of fewer bases takes the copy number of its flanks, if they agree.
    name
        The sample's name: by default the reads' ``SM``, else the file's name.
    genes, metadata
        For the run to keep: a GTF, GFF3 or BED, and a table by ``cell`` or by ``sample``.
    **reading
        The options of `load_counts`: ``reference``, ``barcodes``, ``barcode_tag``, ``bin_size``,
        ``input_format`` and ``mappability``.

    Raises
    ------
    InputError
        If the input cannot be read, has no GC content, has no reads, or does not cover a whole genome.
    UsageError
        If an option is out of range.
    """
    max_imputed = parse_size(max_imputed, "max_imputed") if isinstance(max_imputed, str) else max_imputed
    genes = None if genes is None else read_genes(genes)
    metadata = None if metadata is None else read_metadata(metadata)
    settings = Settings(
        as_published=as_published,
        min_mappability=min_mappability,
        window_reads=window_reads,
        llr_threshold=llr_threshold,
        max_imputed=max_imputed,
    )
    if sex not in (None, "female", "male"):
        raise UsageError(f"the sex is {sex!r}.", 'give "female" or "male".')
    for option, value, what in (("pon", pon, "panel of normals"), ("snps", snps, "alleles")):
        if as_published and value is not None:
            raise UsageError(
                f"the published method has no {what}.", f"leave out --{option} or --as-published."
            )
    panel = None if pon is None else open_panel(pon)
    stated = ploidy if ploidy is None or isinstance(ploidy, Real | float) else read_ploidies(ploidy)
    method_type = method_for(settings)
    bounds = search_range(stated, ploidy_range, method_type.ploidy_range)
    inputs = _paths(source)
    origin = inputs[0] if len(inputs) == 1 else "the input"
    has_bins = any(reading.get(option) is not None for option in ("reference", "bins"))
    if inputs and not has_bins and detect_format(inputs[0], reading.get("input_format")) == "alignments":
        # Counting them first would take minutes, to no end.
        raise InputError(
            f"{inputs[0]} holds reads, which give no GC content.", "give the genome with --reference."
        )

    counts = load_counts(source, snps=snps, **reading)
    counts = replace(counts, alleles=None) if as_published else counts
    counts.copy_ahead()
    name = sample_name(name, counts.sample, inputs[0] if len(inputs) == 1 else None, unnamed="cells")
    contigs = mark_baseline(counts.contigs)
    names = pl.Series("cell", counts.cells, pl.String)
    given = given_ploidies(stated, names)
    has_true_lengths = counts.tallies is not None or as_fasta(reading.get("reference")) is not None
    regions = None if exclude is None else read_regions(exclude, contigs, has_true_lengths=has_true_lengths)
    totals, runs = bin_totals(counts), contig_runs(counts.bins)
    bins, warnings = mark_usable(
        counts.bins,
        runs,
        contigs,
        totals,
        min_mappability=min_mappability,
        exclude=regions,
        source=origin,
    )
    layout = Layout.of(bins, runs)
    if panel is not None:
        from depthcall.cells.signal.panel import with_panel

        layout = with_panel(layout, contigs, totals, panel, origin)
    notes = _tell(warnings, contigs["chrom"].filter(~contigs["is_baseline"]).to_list())
    notes += warn_if_unusable(contigs, sex)

    karyotype = Karyotype.of(contigs, sex, 1 if isinstance(stated, Real | float) and stated == 1 else 2)
    method = method_type(settings, karyotype)
    cohort = call_cohort(counts, layout, method, bounds=bounds, given=given, source=origin)
    samples = pl.Series("sample", counts.cell_samples or [None] * len(names), pl.String).fill_null(name)

    def tree_and_basis() -> tuple[pl.DataFrame, pl.DataFrame]:
        called = cohort.layout
        basis = basis_table(len(bins), called.index, called.exposure, method.terms(called))
        return link_cells(*summary.block_profiles(cohort)), basis

    with meanwhile(tree_and_basis) as beside:
        table = summary.cells_table(names, cohort, karyotype, settings.penalty(layout)).with_columns(samples)
        calls = cohort.calls.with_columns(owner=cohort.cells[cohort.calls["owner"].to_numpy()])
        segments = on_genome(calls, names, cohort.layout, max_imputed)
        sizes = table["clone"].drop_nulls().value_counts(name="cells").sort("clone")
        clones = on_genome(cohort.clones, sizes["clone"], cohort.layout, max_imputed)
    tree, basis = beside.result()

    options: dict[str, object] = {"ploidy": ploidy, "sex": sex, "exclude": exclude, "pon": pon, "snps": snps}
    options |= asdict(settings) | reading
    options = {name: _recorded(value) for name, value in options.items()}
    options["ploidy_range"] = [float(bound) for bound in bounds]
    fitted = {
        "bin_size": layout.bin_size,
        "baseline": karyotype.autosomal,
        "usable_bins": len(cohort.layout),
        "outlier_bins": len(layout) - len(cohort.layout),
    }
    run = CellRun(
        info={
            "sample": name,
            "inputs": inputs,
            "options": options,
            "fitted": fitted,
            "notes": notes,
        },
        contigs=contigs,
        segments=segments,
        solutions=summary.solutions_table(names, cohort),
        cells=table.drop("coefficients").with_columns(heatmap_row=heatmap_rows(tree, table["clone"])),
        clones=sizes.join(clones, on="clone", maintain_order="left_right"),
        tree=tree,
        bins=cohort.layout.bins,
        curves=table.select("cell", "coefficients"),
        counts=counts,
        alleles=summary.alleles_table(names, cohort),
        basis=basis,
    )
    return run.with_genes(genes).with_metadata(metadata)


def _paths(source: object) -> list[str]:
    sources = source if isinstance(source, list | tuple) else [source]
    return [str(path) for path in sources if isinstance(path, str | OsPath)]


def _recorded(option: object) -> object:
    """Return an option as ``run.json`` can hold it."""
    if isinstance(option, str | OsPath):
        return str(option)
    if isinstance(option, np.generic):
        return option.item()
    return option if isinstance(option, int | float | None) else "given in memory"


def _tell(warnings: list[str], skipped: list[str]) -> list[str]:
    """Log the warnings and the skipped contigs, and return them as the run's notes."""
    notes = (
        [f"Left uncalled as organelles, alts, decoys or tiny contigs: {list_names(skipped)}."]
        if skipped
        else []
    )
    for level, sentences in ((logging.WARNING, warnings), (logging.INFO, notes)):
        for sentence in sentences:
            _logger.log(level, "%s", sentence[0].lower() + sentence[1:])
    return warnings + notes
