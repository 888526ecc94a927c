"""Calls single cells, from their counts to a run."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from numbers import Real
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall.cells import quality, summary
from depthcall.cells.arrays import Floats, Ints
from depthcall.cells.batches import gather, map_batches
from depthcall.cells.cohort import Cohort, study_cohort
from depthcall.cells.coverage import mark_usable
from depthcall.cells.fitting import refit_cells
from depthcall.cells.imputation import Imputer
from depthcall.cells.integers import call_fitted
from depthcall.cells.layout import Layout
from depthcall.cells.scales import PUBLISHED_RANGE, ploidy_grid
from depthcall.cells.settings import Settings
from depthcall.cells.tree import link_cells
from depthcall.errors import InputError, UsageError
from depthcall.genome.contigs import list_names, mark_baseline
from depthcall.genome.sex import sex_chromosomes
from depthcall.inputs.counts import Counts
from depthcall.inputs.lists import read_ploidies
from depthcall.inputs.loading import load_counts
from depthcall.inputs.regions import read_regions
from depthcall.model.confidence import phred
from depthcall.model.ploidy import DEFAULT_RANGE, ploidy_bounds
from depthcall.runs.cells import CellRun
from depthcall.staging import PathLike

_logger = logging.getLogger(__name__)

Table = pl.DataFrame | PathLike


def call_cells(
    source: Counts | pl.DataFrame | pl.LazyFrame | PathLike | Sequence[PathLike],
    *,
    ploidy: float | Table | None = None,
    ploidy_range: tuple[float, float] | None = None,
    sex: str | None = None,
    exclude: Table | None = None,
    as_published: bool = False,
    min_mappability: float = 0.7,
    window_reads: float = 200,
    llr_threshold: float | None = None,
    max_imputed: int = 500_000,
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
        The mean copy numbers to allow: by default 1.5 to 8, and 1 to 8 as published.
    sex
        ``"female"`` or ``"male"``, in place of the sex inferred for each cell. It changes no call.
    exclude
        Regions to leave uncalled, as a BED or a frame.
    as_published
        Use Cell Ranger DNA's method, with none of the additions.
    min_mappability
        A bin is used if its mappability is above this.
    window_reads
        The mean reads in the window over which breakpoints are first sought.
    llr_threshold
        The log-likelihood ratio that a breakpoint needs: by default the log of the bins, and 5 as published.
    max_imputed
        An unusable stretch of fewer bases takes the copy number of its flanks, if they agree.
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
    settings = Settings(
        as_published=as_published,
        min_mappability=min_mappability,
        window_reads=window_reads,
        llr_threshold=llr_threshold,
        max_imputed=max_imputed,
    )
    if sex not in (None, "female", "male"):
        raise UsageError(f"the sex is {sex!r}.", 'give "female" or "male".')
    stated = ploidy if ploidy is None or isinstance(ploidy, Real | float) else read_ploidies(ploidy)
    grid = _grid(stated, ploidy_range, settings)
    inputs = _paths(source)
    name = inputs[0] if len(inputs) == 1 else "the input"

    counts = load_counts(source, **reading)
    contigs = mark_baseline(counts.contigs)
    names = pl.Series("cell", counts.cells, pl.String)
    given = _given_ploidies(stated, names)
    # Working in the order of the names makes the result independent of the input's order.
    order = names.arg_sort().cast(pl.Int64).to_numpy()
    regions = None if exclude is None else read_regions(exclude, contigs)
    bins, warnings = mark_usable(
        counts.bins,
        contigs,
        _bin_totals(counts, order),
        min_mappability=min_mappability,
        exclude=regions,
        source=name,
    )
    layout = Layout.of(bins)
    notes = _tell(warnings, contigs.filter(~pl.col("is_baseline"))["chrom"].to_list())

    reads, spread_reads = _cell_reads(counts, layout)
    cells = order[spread_reads[order] >= quality.FEWEST_READS]
    if not len(cells):
        raise InputError(
            f"{name} has no cell with {quality.FEWEST_READS} reads in separate bins.",
            "check that it holds counts of reads.",
        )
    cohort = study_cohort(counts, cells, reads[cells], layout, settings, grid=grid, given=given[cells])
    imputer = Imputer(cohort.layout, max_imputed)
    segments, table, profiles = _call_each(counts, cells, cohort, imputer, settings)

    uncalled = names.filter(spread_reads < quality.FEWEST_READS)
    segments = pl.concat([segments, imputer.table(uncalled, [None] * len(uncalled))])
    curves = names.to_frame().join(
        table.select("cell", "coefficients"), on="cell", how="left", maintain_order="left"
    )
    table = summary.cells_table(names, reads, table, quality.has_too_few_reads(reads, layout))
    all_profiles = np.zeros((len(names), profiles.shape[1]), np.uint8)
    all_profiles[cells] = profiles
    options = {
        "ploidy": stated if not isinstance(stated, pl.DataFrame) else "per cell",
        "ploidy_range": [grid[0], grid[-1]],
        "sex": sex,
        "exclude": None if exclude is None else (_paths(exclude) or ["a frame"])[0],
        **asdict(settings),
        **{
            key: value if isinstance(value, int | None) else (_paths(value) or ["given"])[0]
            for key, value in reading.items()
        },
    }
    fitted = {
        "bin_size": layout.bin_size,
        "usable_bins": len(cohort.layout),
        "outlier_bins": len(layout) - len(cohort.layout),
    }
    sample = Path(inputs[0]).name.split(".")[0] if len(inputs) == 1 else "cells"
    return CellRun(
        info={
            "sample": sample or "cells",
            "inputs": inputs,
            "options": options,
            "fitted": fitted,
            "notes": notes,
        },
        contigs=contigs,
        segments=_in_order(segments, names),
        solutions=_in_order(summary.solutions_table(names.gather(cells), cohort.solutions), names),
        cells=summary.with_sex(table, segments, sex_chromosomes(contigs), sex),
        clones=_clones_table(cohort, imputer),
        tree=link_cells(all_profiles[order], order),
        bins=cohort.layout.bins,
        curves=curves,
        counts=counts,
    )


def _paths(source: object) -> list[str]:
    sources = source if isinstance(source, list | tuple) else [source]
    return [str(path) for path in sources if isinstance(path, str | OsPath)]


def _grid(
    stated: float | pl.DataFrame | None, ploidy_range: tuple[float, float] | None, settings: Settings
) -> Floats:
    values = stated["ploidy"].unique().to_list() if isinstance(stated, pl.DataFrame) else [stated]
    default = PUBLISHED_RANGE if settings.as_published else DEFAULT_RANGE
    lows, highs = zip(*(ploidy_bounds(value, ploidy_range, default=default) for value in values), strict=True)
    return ploidy_grid((min(lows), max(highs)))


def _given_ploidies(stated: float | pl.DataFrame | None, names: pl.Series) -> Floats:
    if not isinstance(stated, pl.DataFrame):
        return np.full(len(names), np.nan if stated is None else stated, np.float64)
    unknown = stated.filter(~pl.col("cell").is_in(names.implode()))["cell"].to_list()
    if len(unknown) == len(stated):
        raise InputError(
            f"the ploidy table has {list_names(unknown)}, but the cells are {list_names(names.to_list())}.",
            "name the cells as the counts do.",
        )
    if unknown:
        _logger.warning("the ploidy table has cells that the counts lack: %s.", list_names(unknown))
    return names.to_frame().join(stated, on="cell", how="left", maintain_order="left")["ploidy"].to_numpy()


def _bin_totals(counts: Counts, order: Ints) -> Floats:
    def work(batch: Ints) -> Floats:
        return np.asarray(counts.matrix(batch.tolist()).sum(axis=0), np.float64)

    return sum(
        map_batches(work, order, bins=len(counts.bins), description="Checking coverage"),
        np.zeros(len(counts.bins)),
    )


def _cell_reads(counts: Counts, layout: Layout) -> tuple[Floats, Floats]:
    """Return each cell's reads in the usable bins, and those that are left if most lie in a single bin."""

    def work(batch: Ints) -> Floats:
        matrix = gather(counts, batch, layout.index)
        reads, most = matrix.sum(axis=1).astype(np.float64), matrix.max(axis=1)
        return np.stack([reads, np.where((most > 0.9 * reads) & (len(layout) > 10), 0, reads)])

    cells = np.arange(len(counts.cells))
    reads, spread = np.hstack(list(map_batches(work, cells, bins=len(layout), description="Counting reads")))
    return reads, spread


def _tell(warnings: list[str], skipped: list[str]) -> list[str]:
    """Log the warnings and the skipped contigs, and return them as the run's notes."""
    notes = [f"Left uncalled as no chromosome of the nucleus: {list_names(skipped)}."] if skipped else []
    for level, sentences in ((logging.WARNING, warnings), (logging.INFO, notes)):
        for sentence in sentences:
            _logger.log(level, "%s", sentence[0].lower() + sentence[1:])
    return warnings + notes


def _call_each(
    counts: Counts, cells: Ints, cohort: Cohort, imputer: Imputer, settings: Settings
) -> tuple[pl.DataFrame, pl.DataFrame, NDArray[np.uint8]]:
    """Return the cells' segments, their rows of the cells table, and their copy numbers in blocks."""
    layout, names = cohort.layout, pl.Series("cell", counts.cells, pl.String).gather(cells)
    scale_errors = summary.scale_log_errors(cohort.solutions)
    centres = (layout.block_edges[:-1] + layout.block_edges[1:]) // 2

    def work(batch: Ints) -> tuple[pl.DataFrame, pl.DataFrame, NDArray[np.uint8]]:
        guides = [
            cohort.clones[label] if label >= 0 and not settings.as_published else None
            for label in cohort.labels[batch]
        ]
        edges = [
            np.union1d(cohort.edges[cell], guide.profile.edges) if guide else cohort.edges[cell]
            for cell, guide in zip(batch, guides, strict=True)
        ]
        noise = [cohort.noise[cell] for cell in batch]
        fit = refit_cells(
            gather(counts, cells[batch], layout.index), layout, settings, cohort.curves[batch], edges, noise
        )
        ploidies = [cohort.solutions[cell].ploidies[0] for cell in batch]
        calls = call_fitted(fit, ploidies, layout, settings, guides=guides)
        if not settings.as_published:
            calls = [
                replace(call, log_errors=np.logaddexp(call.log_errors, scale_errors[cell]))
                for cell, call in zip(batch, calls, strict=True)
            ]
        profiles = np.minimum([call.profile.at(centres) for call in calls], 32).astype(np.uint8)
        return (
            imputer.table(names.gather(batch), calls),
            summary.measures(fit, calls, layout, settings),
            profiles,
        )

    parts = map_batches(work, np.arange(len(cells)), bins=len(layout), description="Calling cells")
    segments, measures, profiles = zip(*parts, strict=True)
    table = pl.concat(measures).with_columns(
        names,
        clone=pl.Series(cohort.labels + 1, dtype=pl.Int32).replace(0, None),
        noisy_reason=pl.Series(cohort.reasons, dtype=pl.String),
        ploidy_confidence=pl.lit(None, pl.UInt8) if settings.as_published else phred(scale_errors),
        is_scale_assumed=pl.Series([own.is_assumed for own in cohort.solutions]),
    )
    return pl.concat(segments), table, np.concatenate(profiles)


def _clones_table(cohort: Cohort, imputer: Imputer) -> pl.DataFrame:
    numbers = pl.Series("clone", range(1, len(cohort.clones) + 1), pl.Int32)
    sizes = np.bincount(cohort.labels + 1)
    table = imputer.table(numbers, cohort.clones)
    return table.insert_column(1, pl.Series("cells", sizes[table["clone"].to_numpy()]))


def _in_order(table: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    return names.to_frame().join(table, on="cell", maintain_order="left_right")
