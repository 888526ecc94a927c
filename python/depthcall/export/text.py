"""Writes delimited text in which a name is never taken for a formula, a comment or a separator."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from depthcall import _core

INDEX_SUFFIXES = (".tbi", ".csi")

_BREAKS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
# A spreadsheet strips quotes before the sign. Apostrophes count too, so that two names never become one.
_ACTIVE_START = r"""^['"]*[=+@#-]"""


def is_compressed(path: Path) -> bool:
    """Return whether the name asks for compression."""
    return path.suffix.lower() in (".gz", ".bgz")


def on_one_line(names: pl.Expr) -> pl.Expr:
    """Spell out tabs and line breaks."""
    return names.str.replace_many(_BREAKS)


def inert(names: pl.Expr) -> pl.Expr:
    """Return names that are safe as fields. A spreadsheet reads what follows an apostrophe as text."""
    return on_one_line(names).str.replace(_ACTIVE_START, "'$0")


def inert_name(name: str) -> str:
    """Return `inert` of one name."""
    return str(pl.select(inert(pl.lit(name))).item())


def write_table(
    path: Path, parts: Iterable[pl.DataFrame], *, separator: str = "\t", null: str = "NA", preamble: str = ""
) -> None:
    """Write `parts` as one table, gzipped if the name asks. The header is `preamble`, or the first part's."""
    with path.open("wb") as file:
        file.write(preamble.encode())
        for number, part in enumerate(parts):
            _with_inert_text(part).write_csv(
                file,
                include_header=number == 0 and not preamble,
                separator=separator,
                null_value=null,
                float_scientific=False,
                compression="gzip" if is_compressed(path) else "uncompressed",
                check_extension=False,
            )


def spelt_rows(table: pl.DataFrame, separator: str) -> list[str]:
    """Return each row as `write_table` spells it, with no line break."""
    safe = _with_inert_text(table)
    return safe.write_csv(include_header=False, separator=separator, null_value="NA").split("\n")[:-1]


def _with_inert_text(table: pl.DataFrame) -> pl.DataFrame:
    """Long tables repeat a few names, which seldom need a change. So only the distinct ones are looked at."""
    changed = table.select((inert(names := pl.col(pl.String).unique(maintain_order=True)) != names).any())
    return table.with_columns(inert(pl.nth(table.get_column_index(it.name))) for it in changed if it.any())


def write_located(
    path: Path, preamble: str, rows: pl.DataFrame, contigs: Sequence[str], *, is_vcf: bool
) -> None:
    """Write sorted rows ``line contig start end``: plain, or bgzipped and indexed if the name asks.

    ``contig`` is a position in `contigs`.
    """
    if is_compressed(path):
        spans = rows.select("line", "contig", "start", "end").rows()
        _core.write_indexed(os.fspath(path), preamble, spans, contigs, is_vcf)
    else:
        with path.open("wb") as file:
            file.write(preamble.encode())
            rows.select("line").write_csv(file, include_header=False, quote_style="never")


def in_genome_order(table: pl.DataFrame, contigs: pl.DataFrame) -> pl.DataFrame:
    """Sort by position, and add ``contig``, the row of ``chrom`` in `contigs`."""
    contig = pl.col("chrom").cast(pl.Enum(contigs["chrom"])).to_physical()
    return table.with_columns(contig=contig).sort("contig", "start", "end", maintain_order=True)
