"""The result of calling single cells."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.table import gene_table, with_cell_shares
from depthcall.inputs.counts.matrix import Counts
from depthcall.inputs.counts.tables import stored_counts
from depthcall.inputs.tables.metadata import MetadataSource, read_metadata
from depthcall.runs.folder import Run
from depthcall.runs.relative import relative_to_ploidy
from depthcall.runs.wording import bases, counted, source
from depthcall.staging import guards_inputs

_LISTED_CLONES = 8


@dataclass(frozen=True, repr=False, eq=False)
class CellRun(Run):
    """The copy number of each cell, with its clones and quality.

    Attributes
    ----------
    segments
        ``cell chrom start end copy_number confidence fractional_copy_number imputed_bases``. Each cell's
        rows tile the bins. A null copy number is a no-call. A segment spans the unusable bins imputed in it.
    solutions
        ``cell rank ploidy probability``. Rank 1 is the one used. As published, there is no probability.
    cells
        One row for each input cell, in the order of `counts`: ``cell ploidy clone is_noisy noisy_reason
        ploidy_confidence is_scale_assumed reads reads_per_copy raw_mapd mapd raw_dimapd dimapd dispersion
        gc_linear gc_quadratic breakpoints smallest_event sex x_copies y_copies``. What cannot be
        measured is null. Clones count from 1, roughly by size, and a cell that fits none has a null.
    clones
        Each clone's pooled profile: ``clone cells``, then the columns of `segments` after ``cell``.
    tree
        SciPy's linkage over all rows of `cells`: ``left right distance size``.
    bins
        The bins of `counts`, with ``is_excluded``, ``is_usable`` and the ``bias`` that the cells share.
    curves
        ``cell coefficients``: each cell's fitted GC curve, which `corrected_counts` applies.
    counts
        The counts that were called.
    basis
        ``exposure term_1 term_2 ...`` for each row of `bins`, null where it is unusable. A cell expects
        counts in proportion to ``exposure * exp(coefficients @ terms)``, or as published to
        ``exposure * max(1 + coefficients @ terms, 0.05)``.
    alleles
        With ``snps``, ``cell chrom start end a_count b_count``: each cell's reads of the haplotypes that
        `segments` calls A and B, in bins of about 2 Mb.
    """

    kind = "cells"

    cells: pl.DataFrame
    clones: pl.DataFrame
    tree: pl.DataFrame
    bins: pl.DataFrame
    curves: pl.DataFrame
    counts: Counts
    basis: pl.DataFrame
    alleles: pl.DataFrame | None = None

    @property
    def metadata_columns(self) -> list[str]:
        """The columns of `cells` that are the user's own."""
        return list(self.info.get("metadata_columns", []))

    @guards_inputs()
    def with_metadata(self, metadata: MetadataSource | None) -> Self:
        """Return the run with a table's columns in `cells`, joined by ``cell``, or else by ``sample``.

        A table by cell may give each cell's ``sample``. What matched nothing is logged, and noted in `info`.
        """
        if metadata is None:
            return self
        cells = self.cells.with_columns(pl.col("sample").fill_null(self.info["sample"]))
        added, notes = read_metadata(metadata).joined(cells.drop(self.metadata_columns))
        if "sample" in added:
            added = added.with_columns(pl.col("sample").fill_null(cells["sample"]))
        names = dict.fromkeys(name for name in [*self.metadata_columns, *added.columns] if name != "sample")
        info = self.info | {"metadata_columns": list(names), "notes": [*self.info["notes"], *notes]}
        return replace(self, cells=cells.with_columns(added), info=info)

    def relative_segments(self, by: str | None = None) -> pl.DataFrame:
        if by not in (None, "cells", "clones"):
            raise UsageError(f"--by is {by!r}.", 'give "cells" or "clones".')
        segments, owner = (self.clones, "clone") if by == "clones" else (self.segments, "cell")
        autosomal = 1 if self.info["options"].get("ploidy") == 1 else 2
        return relative_to_ploidy(segments, owner, self.cells, self.clones, self.contigs, autosomal=autosomal)

    def _gene_table(self, annotation: pl.DataFrame, by: str | None) -> pl.DataFrame:
        if by != "clones":
            return gene_table(self.relative_segments(by), annotation, self.cells["cell"])
        table = gene_table(self.relative_segments(by), annotation, self.clones["clone"].unique().sort())
        return with_cell_shares(table, self.relative_segments(), self.cells)

    def _measured(self) -> pl.DataFrame:
        return self.bins

    def summary(self) -> dict[str, str]:
        """Return what was read, found and flagged: a short line of text under each heading."""
        cells, called = self.cells, self.cells.drop_nulls("ploidy")
        low, middle, high = (called["ploidy"].quantile(share, "linear") for share in (0.05, 0.5, 0.95))
        ploidy = f"median {middle:.2f}, and {low:.2f} to {high:.2f} in 90% of cells"
        if assumed := int(called["is_scale_assumed"].sum()):
            ploidy += f"; assumed in {assumed:,} with no levels to fit"

        sizes = self.clones.unique("clone", maintain_order=True)["cells"].to_list()
        listed = ", ".join(f"{size:,}" for size in sizes[:_LISTED_CLONES]) + ", ..." * (
            len(sizes) > _LISTED_CLONES
        )
        clones = f"{len(sizes)} ({listed} cell{'s' * (sizes != [1])})" if sizes else "none"
        if sizes and (loose := cells["clone"].null_count()):
            clones += f"; {counted(loose, 'cell')} unassigned"

        reasons = (
            cells["noisy_reason"].drop_nulls().value_counts().sort("count", "noisy_reason", descending=True)
        )
        flagged = ", ".join(f"{count:,} {reason}" for reason, count in reasons.iter_rows())
        return {
            "Read": f"{counted(len(cells), 'cell')}{source(self.info['inputs'])}, "
            f"with a median of {cells['reads'].quantile(0.5, 'linear'):,.0f} reads",
            "Bins": f"{self.bins['is_usable'].sum():,} usable of {len(self.bins):,}, "
            f"at {bases(self.info['fitted']['bin_size'])}",
            "Ploidy": ploidy,
            "Clones": clones,
            "Flagged": f"{counted(int(reasons['count'].sum()), 'cell')}: {flagged}" if flagged else "no cell",
        }

    def __repr__(self) -> str:
        return (
            f"<CellRun {self.info['sample']!r}: {len(self.cells):,} cells, "
            f"{self.cells['is_noisy'].sum():,} noisy, {self.clones['clone'].n_unique()} clones, "
            f"{len(self.bins):,} bins; .{' .'.join(self._table_names())} .counts>"
        )

    def _write_tables(self, folder: Path) -> None:
        super()._write_tables(folder)
        self.counts.write(folder / "counts.parquet")

    @classmethod
    def _read_tables(cls, folder: Path, names: Collection[str]) -> dict[str, Any]:
        frames = super()._read_tables(folder, [name for name in names if name != "counts"])
        return frames | {"counts": stored_counts(folder / "counts.parquet", frames["cells"]["cell"])}
