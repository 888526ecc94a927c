"""What the runs of both callers share, and how a run becomes a folder."""

import html
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import polars as pl

from depthcall.errors import UsageError
from depthcall.genes.annotation import fit_genes, pick_genes
from depthcall.genes.reading import GeneSource, read_genes
from depthcall.runs.manifest import listed_files, manifest_at, write_manifest
from depthcall.runs.schema import NULLABLE_COLUMNS, NULLABLE_FITTED, with_nulls
from depthcall.staging import PathLike, Sourced, check_folder, guards_inputs, staged_folder

FORMAT_VERSION = 2
"""Raise it only when something changes its meaning, and not for a new column, optional table or key."""
MANIFEST = "run.json"
FOLDER_KEYS = ("format_version", "program", "program_version", "kind", "files")
"""What the manifest says of the folder. Its other keys are the run's `info`."""

# What the commands add to a run. Under these names, an earlier sample's files would pass for this one's.
_DERIVED_FILES = (
    "report.html",
    "uncallable_targets.bed",
    "calls.bed",
    "calls.vcf.gz",
    "calls.vcf.gz.tbi",
    "calls.vcf.gz.csi",
)


@dataclass(frozen=True, repr=False, eq=False)
class Run(Sourced):
    """The result of a call. Each frame is stored as a Parquet file of the same name.

    Attributes
    ----------
    info
        What ``run.json`` holds: the ``sample`` name, the ``inputs``, the ``options``, the ``fitted``
        parameters, and ``notes``, a list of sentences on what the user should know.
    contigs
        ``chrom length is_baseline``. The baseline contigs are those that the scale was fitted on.
    annotation
        ``chrom start end gene`` of the genes that were given, or None.
    other_tables
        Tables that a later version of depthcall stored, by name. They are written back as they are.
    """

    kind: ClassVar[str]

    info: dict[str, Any]
    contigs: pl.DataFrame
    segments: pl.DataFrame
    solutions: pl.DataFrame
    annotation: pl.DataFrame | None = field(default=None, kw_only=True)
    other_tables: dict[str, pl.DataFrame] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        for name, columns in NULLABLE_COLUMNS[self.kind].items():
            object.__setattr__(self, name, with_nulls(getattr(self, name), columns))
        fitted = self.info["fitted"]
        if missing := [key for key in NULLABLE_FITTED[self.kind] if key not in fitted]:
            object.__setattr__(self, "info", self.info | {"fitted": fitted | dict.fromkeys(missing)})

    def summary(self) -> dict[str, str]:
        """Return what was read, found and flagged: a short line of text under each heading."""
        raise NotImplementedError

    def relative_segments(self, by: str | None = None) -> pl.DataFrame:
        """Return the segments with ``baseline ploidy neutral_copy_number call``.

        ``call`` is ``deletion``, ``loss``, ``neutral``, ``gain`` or ``amplification``, relative to the
        ploidy. In a run of cells, `by` is ``"cells"``, the default, or ``"clones"``.
        """
        raise NotImplementedError

    @guards_inputs()
    def with_genes(self, genes: GeneSource | None) -> Self:
        """Return the run with the genes of a GTF, GFF3, BED or frame, which must be of its build."""
        if genes is None:
            return self
        file = read_genes(genes)
        annotation = fit_genes(file, self.contigs, measured=self._measured())
        return replace(self, annotation=annotation, info=self.info | {"genes": file.source})

    def genes(
        self,
        genes: GeneSource | None = None,
        *,
        only: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> pl.DataFrame:
        """Return the copy number and call of each gene, in the sample or in each cell or clone.

        The columns are ``gene chrom start end [cell|clone] copy_number min_copy_number max_copy_number
        fractional_copy_number minor_copy_number call event_confidence filter is_cut``, and for clones ``cells
        share_of_cells``.

        Parameters
        ----------
        genes
            An annotation in place of the run's own.
        only
            The names of the genes to report.
        by
            For a run of cells: ``"cells"``, the default, or ``"clones"``.
        """
        annotation = self.with_genes(genes).annotation
        if annotation is None:
            raise UsageError("the run has no genes.", "give a GTF, GFF3 or BED with --genes.")
        return self._gene_table(annotation if only is None else pick_genes(annotation, only), by).drop(
            "position"
        )

    def _gene_table(self, annotation: pl.DataFrame, by: str | None) -> pl.DataFrame:
        raise NotImplementedError

    def _measured(self) -> pl.DataFrame:
        """``chrom start end`` of where the input had data."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        tables = ", ".join(f".{name} ({len(getattr(self, name)):,})" for name in self._table_names())
        lines = [
            *self.summary().items(),
            *(("Note", note) for note in self.info["notes"]),
            ("Tables", tables),
        ]
        left = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {left}>{head}</th><td {left}>{html.escape(text)}</td></tr>" for head, text in lines
        )
        title = f"{type(self).__name__} {html.escape(self.info['sample'])}"
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore"><caption {left}>{title}</caption>{rows}</table>'

    @guards_inputs(output="path")
    def write(
        self, path: PathLike, *, force: bool = False, extras: Callable[[Self, Path], None] | None = None
    ) -> None:
        """Write the run as a folder, which appears whole or not at all.

        Parameters
        ----------
        force
            Replace an earlier run. A folder that is not a run is never replaced, nor one of the run's inputs.
        extras
            Called with the run and the unfinished folder, to add files such as the report.
        """
        with staged_folder(path, _run_files, force=force, reserved=_DERIVED_FILES) as folder:
            self._write_tables(folder)
            if extras:
                extras(self, folder)
            write_manifest(
                folder / MANIFEST, {"format_version": FORMAT_VERSION, "kind": self.kind, **self.info}
            )

    @classmethod
    def _table_fields(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.type in (pl.DataFrame, pl.DataFrame | None)]

    def _table_names(self) -> list[str]:
        return [name for name in self._table_fields() if getattr(self, name) is not None]

    def _write_tables(self, folder: Path) -> None:
        tables = self.other_tables | {name: getattr(self, name) for name in self._table_names()}
        for name, table in tables.items():
            table.write_parquet(folder / f"{name}.parquet")

    @classmethod
    def _read_tables(cls, folder: Path, names: Collection[str]) -> dict[str, Any]:
        tables = {name: pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in names}
        known = {name: tables.pop(name) for name in cls._table_fields() if name in tables}
        return known | {"other_tables": tables}


def check_run_path(path: PathLike, *, force: bool) -> None:
    """Raise unless a run may be written at `path`. Call it before long work, to fail early."""
    check_folder(path, _run_files, force=force)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return the content of the folder's ``run.json``, or None if depthcall did not write it."""
    return manifest_at(folder / MANIFEST)


def _run_files(folder: Path) -> list[str] | None:
    return listed_files(MANIFEST, folder)
