"""A cohort's tables, in memory and as a folder."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import polars as pl

from depthcall.export.tsv import write_plain
from depthcall.genes.labels import chromosome_labels
from depthcall.genome.builds import recognise_build
from depthcall.runs.manifest import listed_files, write_manifest
from depthcall.runs.wording import counted
from depthcall.staging import PathLike, Sourced, check_folder, guards_inputs, staged_folder

_MANIFEST = "cohort.json"
_TABLES = ("samples", "bins", "frequencies", "arms", "genes", "changes")
# Arms that the summary names as gained, and as lost.
_LISTED_ARMS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Cohort(Sourced):
    """Samples of one build, side by side. Gains and losses are relative to each sample's ploidy.

    Attributes
    ----------
    samples
        ``sample kind purity tumour_fraction ploidy is_doubled sex flags share_called share_altered
        share_gained share_lost share_loh``, and then `metadata_columns`.
    contigs
        ``chrom length is_baseline``.
    segments
        ``sample chrom start end copy_number minor_copy_number baseline call log2_ratio bins``: the called
        segments that pass the filters.
    bins
        ``chrom start end``, and each sample's mean log2 ratio.
    frequencies
        ``chrom start end samples gained lost`` for those bins: the samples called, and shares of them.
    arms
        ``arm chrom start end samples gained lost``, and each sample's call. None but for a human build.
    genes
        ``gene chrom start end samples gained lost amplified deleted``, and each sample's copy number. None
        without an `annotation`.
    changes
        In a cohort of two samples, the stretches in which the second differs from the first. Else None.
    build
        Its name, if it is a known one.
    """

    samples: pl.DataFrame
    metadata_columns: list[str]
    contigs: pl.DataFrame
    segments: pl.DataFrame
    bins: pl.DataFrame
    frequencies: pl.DataFrame
    arms: pl.DataFrame | None
    genes: pl.DataFrame | None
    changes: pl.DataFrame | None
    annotation: pl.DataFrame | None
    build: str | None

    def __repr__(self) -> str:
        tables = " .".join(self._tables())
        return f"<Cohort: {counted(len(self.samples), 'sample')}; .{tables} .segments>"

    def summary(self) -> dict[str, str]:
        """Return what was read and found: a short line of text under each heading."""
        lines = {"Read": f"{counted(len(self.samples), 'sample')} of {self.build or 'an unknown build'}"}
        if self.arms is not None:
            lines |= {column.title(): _commonest(self.arms, column) for column in ("gained", "lost")}
        if self.changes is not None:
            first, second = self.samples["sample"]
            lines["Changed"] = f"{counted(len(self.changes), 'region')} from {first} to {second}"
        flagged = [flags.split(";") for flags in self.samples["flags"] if flags != "none"]
        reasons = ", ".join(f"{count:,} {flag}" for flag, count in Counter(chain(*flagged)).most_common())
        return lines | {
            "Flagged": f"{counted(len(flagged), 'sample')}: {reasons}" if flagged else "no sample"
        }

    @guards_inputs(output="path")
    def write(
        self, path: PathLike, *, force: bool = False, extras: Callable[[Self, Path], None] | None = None
    ) -> None:
        """Write the tables and ``cohort.seg`` in a folder, which appears whole or not at all.

        Parameters
        ----------
        force
            Replace an earlier cohort. Any other folder is never replaced.
        extras
            Called with the cohort and the unfinished folder, to add files such as the report.
        """
        with staged_folder(path, _cohort_files, force=force) as folder:
            for name, table in self._tables().items():
                write_plain(folder / f"{name}.tsv", table)
            write_plain(folder / "cohort.seg", self._seg())
            if extras:
                extras(self, folder)
            write_manifest(folder / _MANIFEST, {"build": self.build})

    def _tables(self) -> dict[str, pl.DataFrame]:
        return {name: table for name in _TABLES if (table := getattr(self, name)) is not None}

    def _seg(self) -> pl.DataFrame:
        """GISTIC and cBioPortal know a build's chromosomes as 1 to 22, X and Y."""
        build = recognise_build(self.contigs)
        columns = {
            "ID": pl.col("sample"),
            "chrom": chromosome_labels(build) if build else pl.col("chrom"),
            "loc.start": pl.col("start") + 1,
            "loc.end": pl.col("end"),
            "num.mark": pl.col("bins"),
            "seg.mean": pl.col("log2_ratio"),
        }
        return self.segments.select(**columns).drop_nulls()


def check_cohort_path(path: PathLike, *, force: bool) -> None:
    """Raise unless a cohort may be written at `path`. Call it before long work, to fail early."""
    check_folder(path, _cohort_files, force=force)


def _commonest(arms: pl.DataFrame, column: str) -> str:
    """An arm that few samples have a call for, such as Y's among women, would lead by chance."""
    is_common = 2 * pl.col("samples") > pl.col("samples").max()
    altered = arms.select("arm", column, "samples").filter(pl.col(column) > 0, is_common)
    rows = altered.sort(column, descending=True, maintain_order=True).head(_LISTED_ARMS).iter_rows()
    return ", ".join(f"{arm} in {share:.0%}" for arm, share, _ in rows) or "no arm"


def _cohort_files(folder: Path) -> Sequence[str] | None:
    return listed_files(_MANIFEST, folder)
