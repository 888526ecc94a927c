"""CNbins for signals: a row for each called cell and usable bin, with its haplotypes if the run has them."""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from depthcall import _core, progress
from depthcall.cells.profiles import bin_spans
from depthcall.export.bins import check_wider, grid_size, on_baseline
from depthcall.export.owners import has_values
from depthcall.export.text import is_compressed, spelt_rows
from depthcall.genome.axis import expand
from depthcall.inputs.threads import in_threads
from depthcall.runs.cells import CellRun
from depthcall.runs.curves import Curves

# signals names an allele-specific state only up to this many copies.
_MOST_NAMED_COPIES = 4


def write(run: CellRun, path: Path, *, bin_size: int | None = None) -> None:
    """Write the table, with tabs if the name has ``.tsv`` and otherwise with commas."""
    check_wider(run, bin_size)
    separator = "\t" if ".tsv" in path.name.lower() else ","
    usable = on_baseline(run).filter("is_usable")
    places, firsts = _places(usable, bin_size or grid_size(run.bins))
    members = np.diff(firsts, append=len(usable))
    haplotypes = _haplotype_columns() if has_values(run.segments, "a_copy_number") else {}
    middles = usable[firsts + members // 2]
    stretches = _Stretches(run, middles, haplotypes, separator)
    fractions = None if run.alleles is None else _allele_fractions(run.alleles, run.cells, middles)
    rows = _core.BinRows(spelt_rows(places, separator), separator, is_compressed(path))
    curves = Curves.of(run, usable["index"].cast(pl.Int64).to_numpy())

    def spell(cell: int, counts: NDArray[Any]) -> bytes:
        copies = curves.corrected(cell, counts)
        if len(places) < len(usable):
            copies = (np.add.reduceat(copies, firsts) / members).astype(np.float32)
        values = copies[np.newaxis] if fractions is None else np.stack([copies, fractions(cell)])
        return rows.spell(list(stretches.of(cell)), values)

    called = run.cells["ploidy"].is_not_null().arg_true().to_list()
    names = [*places.columns, "cell_id", "state", "copy", *(["BAF"] if fractions else []), *haplotypes]
    header = (separator.join(names) + "\n").encode()
    with path.open("wb") as file, progress.task("Writing cells", len(called)) as advance:
        file.write(gzip.compress(header, mtime=0) if is_compressed(path) else header)
        cells = zip(called, run.counts.arrays(called), strict=True)
        for text in in_threads(lambda cell: spell(*cell), cells, is_kernel=True):
            file.write(text)
            advance(1)


def _places(usable: pl.DataFrame, size: int | None) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """Return ``chr start end`` of the table's bins, and the first of the `usable` bins in each."""
    places = usable.select("chrom", "start", "end")
    # signals finds a bin by its start and end, so even a contig's last bin has the full width.
    if size:
        start = (pl.col("start") + pl.col("end")) // 2 // size * size
        places = usable.select("chrom", start=start, end=start + size)
    firsts = places.select(pl.struct(pl.all()).is_first_distinct().arg_true()).to_series().cast(pl.Int64)
    named = pl.col("chrom").str.strip_prefix("chr").alias("chr")
    return places[firsts].select(named, pl.col("start") + 1, "end"), firsts.to_numpy()


def _allele_fractions(
    alleles: pl.DataFrame, cells: pl.DataFrame, bins: pl.DataFrame
) -> Callable[[int], NDArray[np.float32]]:
    """Return what gives a cell's share of reads from haplotype B, around each of `bins`."""
    a, b = (pl.col(name).cast(pl.Float32) for name in ("a_count", "b_count"))
    rows = alleles.cast({"cell": pl.String}).join(cells.select("cell").with_row_index("row"), "cell")
    spans = bin_spans(rows, bins).sort("row")
    edges = spans["row"].to_numpy().searchsorted(np.arange(len(cells) + 1))
    first, last, shares = (part.to_numpy() for part in spans.select("first", "last", b / (a + b)))

    def fractions(cell: int) -> NDArray[np.float32]:
        own, values = slice(*edges[cell : cell + 2]), np.full(len(bins), np.nan, np.float32)
        span, index = expand(first[own], last[own] - first[own])
        values[index] = shares[own][span]
        return values

    return fractions


def _haplotype_columns() -> dict[str, pl.Expr]:
    """The columns by which signals draws haplotype-specific states."""
    a, b, total = pl.col("a_copy_number"), pl.col("b_copy_number"), pl.col("copy_number")
    major, minor = pl.when(a >= b).then(a).otherwise(b), pl.when(a >= b).then(b).otherwise(a)
    phase = (a - b).sign().replace_strict({1: "A", -1: "B", 0: "Balanced"}, return_dtype=pl.String)
    kind = pl.when(a == b).then(pl.lit("")).when(minor == 0).then(pl.lit("-Hom")).otherwise(pl.lit("-Gained"))
    unphased = pl.format("{}|{}", major, minor)
    return {
        "A": a,
        "B": b,
        "state_AS_phased": pl.format("{}|{}", a, b),
        "state_AS": pl.when(total > _MOST_NAMED_COPIES).then(total.cast(pl.String)).otherwise(unphased),
        "LOH": (minor == 0).replace_strict({True: "LOH", False: "NO"}, return_dtype=pl.String),
        "phase": phase,
        "state_phase": phase + kind,
        "state_BAF": (b / total).fill_nan(0.5).round(1),
    }


class _Stretches:
    """The text of each cell's segments, which all their bins repeat."""

    def __init__(
        self, run: CellRun, bins: pl.DataFrame, haplotypes: dict[str, pl.Expr], separator: str
    ) -> None:
        cells = run.cells.select("cell").with_row_index("row")
        # An empty stretch at the end of each cell has the text of a bin with no segment.
        blanks = cells.with_columns(first=len(bins), last=len(bins))
        spans = bin_spans(run.segments, bins).join(cells, "cell")
        spans = pl.concat([spans, blanks], how="diagonal_relaxed").sort("row", "first")
        self._edges = spans["row"].to_numpy().searchsorted(np.arange(len(cells) + 1))
        self._spans = spans.select("first", "last").to_numpy()
        self._before = spelt_rows(spans.select("cell", "copy_number"), separator)
        self._after = spelt_rows(spans.select(**haplotypes), separator) if haplotypes else None
        self._separator = separator

    def of(self, cell: int) -> Iterator[tuple[int, str, str]]:
        """Yield the bin before which each stretch ends, with its text before and after the values."""
        rows = range(*self._edges[cell : cell + 2])
        blank = self._text(rows[-1])
        for row, (first, last) in zip(rows, self._spans[rows].tolist(), strict=True):
            yield first, *blank
            yield last, *self._text(row)

    def _text(self, row: int) -> tuple[str, str]:
        after = self._separator + self._after[row] if self._after else ""
        return self._separator + self._before[row], after + "\n"
